/* The general recipe, which follows from how many examples there are and how large they are. */
#include "models/recipe.h"

#include <math.h>

enum {
    FEW = 2000,        /* examples */
    MANY = 20000,      /* examples */
    PHOTO_SIDE = 64,   /* larger images are cropped at random; smaller ones are shifted */
    SCRATCH_SIDE = 128 /* more pixels than this rarely pay for themselves without pretrained weights */
};

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

static double side_of(int height, int width) {
    return sqrt((double)height * width);
}

void glia_recipe_size(glia_recipe *recipe, const glia_problem *problem, int least, int most) {
    double side = side_of(problem->height, problem->width), wanted = clamp(side, least, most);
    recipe->height = problem->height;
    recipe->width = problem->width;
    if (problem->size_chosen || wanted == side || side == 0)
        return;
    recipe->height = 4 * (int)fmax(1, round(problem->height * wanted / side / 4));
    recipe->width = 4 * (int)fmax(1, round(problem->width * wanted / side / 4));
}

/* The number of images seen grows as the square root of the data: small sets need many passes, large ones few. */
static int epochs_for(const glia_problem *problem, double effort, int least, int most) {
    return (int)clamp(round(effort / sqrt(fmax(1, (double)problem->examples))), least, most);
}

static glia_recipe from_scratch(const glia_problem *problem) {
    return (glia_recipe){
        .epochs = epochs_for(problem, 1200, 4, 60),
        .batch = problem->examples < FEW    ? 32
                 : problem->examples < MANY ? 64
                                            : 128,
        .optimizer = {.method = GLIA_ADAMW, .weight_decay = 0.05F},
        .schedule = {.peak = 3e-3F, .warmup = 0.15F, .decay = GLIA_DECAY_LINEAR},
    };
}

static glia_recipe fine_tuning(const glia_problem *problem) {
    if (problem->head_only)
        return (glia_recipe){
            .epochs = epochs_for(problem, 2000, 10, 100),
            .batch = 32,
            .optimizer = {.method = GLIA_ADAMW, .weight_decay = 0.05F},
            .schedule = {.peak = 5e-3F, .warmup = 0.05F},
        };
    return (glia_recipe){
        .epochs = epochs_for(problem, 150, 2, 12),
        .batch = problem->examples < FEW ? 16 : 32,
        .optimizer = {.method = GLIA_ADAMW, .weight_decay = 0.05F},
        .schedule = {.peak = 5e-4F, .warmup = 0.15F},
    };
}

static void suit_images(glia_recipe *recipe, const glia_network *network, const glia_problem *problem) {
    int paper_side = network->paper_problem.height;
    if (problem->pretrained && network->pretrained.source)
        glia_recipe_size(recipe, problem, paper_side / 2, paper_side);
    else
        glia_recipe_size(recipe, problem, 0, SCRATCH_SIDE);
    if (problem->head_only)
        return; /* its features are computed once, so they cannot vary */
    recipe->smoothing = 0.1F;
    if (side_of(problem->height, problem->width) > PHOTO_SIDE) {
        recipe->crop = 0.5F;
        recipe->batch = recipe->batch < 32 ? recipe->batch : 32;
    } else if (problem->examples < MANY) {
        recipe->shift = 0.1F;
    }
}

glia_recipe glia_network_recipe(const glia_network *network, glia_blueprint blueprint) {
    const glia_problem *problem = &blueprint.problem;
    glia_recipe recipe = problem->pretrained ? fine_tuning(problem) : from_scratch(problem);
    if (network->input == GLIA_INPUT_IMAGE)
        suit_images(&recipe, network, problem);
    if (network->tune)
        network->tune(&recipe, &blueprint);
    if (!problem->size_chosen) {
        recipe.height = (int)fmax(recipe.height, network->smallest_size);
        recipe.width = (int)fmax(recipe.width, network->smallest_size);
    }
    return recipe;
}
