/* GoogLeNet (Szegedy et al., 2015). torchvision's variant has batch norm, 3x3 in place of 5x5, no local response
 * normalisation, and here no side classifiers. */
#include "models/image/parts.h"

#include <math.h>

typedef struct {
    const char *name;
    int direct, reduce3, conv3, reduce5, conv5, projection;
} module_widths;

static const module_widths modules[] = {
    {"3a", 64, 96, 128, 16, 32, 32},     {"3b", 128, 128, 192, 32, 96, 64},   {"4a", 192, 96, 208, 16, 48, 64},
    {"4b", 160, 112, 224, 24, 64, 64},   {"4c", 128, 128, 256, 24, 64, 64},   {"4d", 112, 144, 288, 32, 64, 64},
    {"4e", 256, 160, 320, 32, 128, 128}, {"5a", 256, 160, 320, 32, 128, 128}, {"5b", 384, 192, 384, 48, 128, 128},
};

static glia_tensor *unit(glia_scope s, const char *name, glia_tensor *x, const glia_blueprint *blueprint, int out,
                         int size) {
    glia_conv conv = {.out = glia_widen(blueprint, out), .size = size, .stride = size == 7 ? 2 : 1, .pad = size / 2};
    s = glia_nest(s, "%s", name);
    if (!glia_is_torchvision(blueprint))
        return glia_conv_relu(s, "conv", x, conv);
    return glia_relu(glia_batch_norm_with(s, "bn", glia_conv2d(s, "conv", x, conv), (glia_norm){.epsilon = 1e-3F}));
}

static glia_tensor *inception(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint, module_widths widths) {
    glia_tensor *branches[4];
    s = glia_nest(s, "inception%s", widths.name);
    branches[0] = unit(s, "branch1", x, blueprint, widths.direct, 1);
    branches[1] =
        unit(s, "branch2.1", unit(s, "branch2.0", x, blueprint, widths.reduce3, 1), blueprint, widths.conv3, 3);
    branches[2] = unit(s, "branch3.1", unit(s, "branch3.0", x, blueprint, widths.reduce5, 1), blueprint, widths.conv5,
                       glia_is_torchvision(blueprint) ? 3 : 5);
    x = glia_max_pool(x, (glia_pool){.size = 3, .stride = 1, .pad = 1});
    branches[3] = unit(s, "branch4.1", x, blueprint, widths.projection, 1);
    return glia_concat(branches, 4, 1);
}

static glia_tensor *side_classifier(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    int grid = (int)fmin(4, fmax(1, fmin(blueprint->problem.height, blueprint->problem.width) / 32));
    x = glia_flatten(unit(s, "conv", glia_adaptive_average_pool(x, grid, grid), blueprint, 128, 1));
    x = glia_relu(
        glia_linear(s, "fc1", x, (glia_dense){.out = glia_widen(blueprint, 1024), .weights = GLIA_WEIGHTS_HE}));
    return glia_linear(s, "fc2", glia_dropout(s, x, 0.7F), (glia_dense){.out = blueprint->problem.outputs});
}

static glia_tensor *halve(glia_tensor *x, int size) {
    return glia_max_pool(x, (glia_pool){.size = size, .stride = 2, .ceil = true});
}

static glia_tensor *normalise(glia_tensor *x, bool paper) {
    return paper ? glia_local_response_norm(x, 5, 1e-4F, 0.75F, 1) : x;
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    glia_built built = {0};
    bool paper = !glia_is_torchvision(blueprint);
    x = built.maps[1] = unit(s, "conv1", x, blueprint, 64, 7);
    x = unit(s, "conv2", normalise(halve(x, 3), paper), blueprint, 64, 1);
    x = built.maps[2] = normalise(unit(s, "conv3", x, blueprint, 192, 3), paper);

    bool sides = paper && s.training && !s.frozen && !blueprint->maps_only;
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++) {
        int level = modules[i].name[0] - '0';
        char letter = modules[i].name[1];
        if (letter == 'a')
            x = halve(x, level == 5 && !paper ? 2 : 3);
        x = built.maps[level] = inception(s, x, blueprint, modules[i]);
        if (sides && level == 4 && (letter == 'a' || letter == 'd')) {
            int side = letter == 'd';
            built.sides[side].logits = side_classifier(glia_nest(s, "aux%d", side + 1), x, blueprint);
            built.sides[side].weight = 0.3F;
        }
    }
    built.features = glia_global_average_pool(x);
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_strided(recipe, blueprint);
    if (!glia_is_torchvision(blueprint))
        glia_tune_plain(recipe, blueprint);
}

static const glia_setting settings[] = {WIDTH_SETTING, VARIANT_SETTING, DROPOUT_SETTING("0.4"), {0}};

const glia_network glia_googlenet_network = {
    IMAGENET_CLASSIFIER,
    .name = "googlenet",
    .summary = "nine modules of parallel convolutions, with side classifiers while training",
    .paper = "Szegedy et al. 2015, Going Deeper with Convolutions",
    .smallest_size = 32,
    .settings = settings,
    .build = build,
    .head = "fc",
    .side_heads = {"aux1.fc2", "aux2.fc2"},
    .tune = tune,
};
