/* CycleGAN (Zhu et al., 2017). A width of 4 gives the paper's channels. Two departures serve short runs. Its generators
 * enlarge by resizing and then convolving (Odena et al., 2016), as transposed convolutions leave a grid. And shortcuts
 * spare them learning to copy a picture before they can change it. */
#include "models/imaging/parts.h"

#include <math.h>

static glia_tensor *reflected(glia_scope s, const char *name, glia_tensor *x, int channels, int size) {
    return glia_instance_norm(glia_conv2d(s, name, glia_reflect_pad(x, size / 2), (glia_conv){channels, size}));
}

/* The paper has 6 at 128 pixels and 9 at 256. */
static int block_count(const glia_blueprint *blueprint) {
    double side = sqrt((double)blueprint->problem.height * blueprint->problem.width);
    return (int)glia_settings_integer(blueprint->settings, "blocks", lround(fmin(fmax(3 * log2(side / 32), 3), 9)));
}

static glia_tensor *generate(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    bool shortcuts = glia_settings_flag(blueprint->settings, "shortcuts", false);
    glia_tensor *maps[2], *x = glia_relu(reflected(s, "first", input, glia_widen(blueprint, 16), 7));
    for (int level = 0; level < 2; level++) {
        glia_conv down = {glia_widen(blueprint, 32 << level), .size = 3, .stride = 2, .pad = 1};
        x = glia_relu(glia_instance_norm(glia_conv2d(s, glia_numbered("down", level).text, maps[level] = x, down)));
    }
    for (int i = 0; i < block_count(blueprint); i++) {
        glia_scope block = glia_nest(s, "block%d", i);
        int channels = (int)glia_dim(x, 1);
        x = glia_add(x, reflected(block, "conv2", glia_relu(reflected(block, "conv1", x, channels, 3)), channels, 3));
    }
    for (int level = 1; level >= 0; level--) {
        x = glia_resize(x, maps[level], GLIA_NEAREST);
        x = glia_relu(reflected(s, glia_numbered("up", level).text, x, glia_widen(blueprint, 16 << level), 3));
        x = shortcuts ? glia_add(x, maps[level]) : x;
    }
    /* The paper's 7x7 convolution with its weights mirrored, in which form their gradient fills the vectors. */
    glia_conv last = {blueprint->problem.channels, .size = 7, .pad = 6, .bias = true, .gain = 0.1F};
    x = glia_conv_transposed2d(s, "last", glia_reflect_pad(x, 3), NULL, last);
    return glia_tanh(shortcuts ? glia_add(x, input) : x);
}

/* By least squares (Mao et al., 2017). */
static glia_loss judge(glia_scope s, glia_tensor *x, bool real, const glia_blueprint *blueprint) {
    glia_tensor *scores = glia_patch_scores(s, x, blueprint);
    return glia_loss_of(glia_square(glia_subtract(scores, glia_scalar(s.graph, real))));
}

static glia_loss plus(glia_loss loss, glia_loss term) {
    return loss.sum ? glia_add_term(loss, 1, term) : term;
}

static glia_built build(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    static const char *const names[] = {"a", "b"}; /* a generator is named for what it makes */
    glia_scope makers[] = {glia_nest(s, "generator_a"), glia_nest(s, "generator_b")};
    glia_tensor *reals[] = {input, s.training ? glia_target_input(s, blueprint) : input};
    glia_tensor *fakes[] = {generate(makers[0], reals[1], blueprint), generate(makers[1], reals[0], blueprint)};
    glia_built built = {glia_as_picture(fakes[1])};
    glia_output("reversed", glia_as_picture(fakes[0]));
    if (!s.training)
        return built;
    glia_tensor *slots = glia_input(s.graph, "slots", GLIA_FLOAT32, "batch,1");
    double cycle = glia_settings_number(blueprint->settings, "cycle", 0);
    double identity = glia_settings_number(blueprint->settings, "identity", 0);
    int pool = (int)glia_settings_integer(blueprint->settings, "pool", 0);
    for (int i = 0; i < 2; i++) {
        glia_scope critic = glia_nest(s, "discriminator_%s", names[i]);
        glia_tensor *back = generate(makers[i], fakes[!i], blueprint), *same = generate(makers[i], reals[i], blueprint);
        built.loss = plus(built.loss, judge(critic, fakes[i], true, blueprint));
        built.loss = glia_add_term(built.loss, cycle, glia_absolute_loss(back, reals[i]));
        built.loss = glia_add_term(built.loss, identity, glia_absolute_loss(same, reals[i]));
        glia_tensor *past = glia_image_pool(s, names[i], glia_hand_over(names[i], fakes[i]), slots, pool);
        built.rival = plus(built.rival, judge(critic, reals[i], true, blueprint));
        built.rival = plus(built.rival, judge(critic, past, false, blueprint));
    }
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_imaging(recipe, &blueprint->problem, 64, 4800, 1, 6e-4F);
    glia_tune_adversaries(recipe);
    recipe->shift = 0.1F;
}

static const glia_setting settings[] = {
    WIDTH_SETTING,
    {"blocks", GLIA_SETTING_INTEGER, NULL, "residual blocks in each generator; from 3 to 9 by the size", 1, 32},
    {"shortcuts", GLIA_SETTING_FLAG, "1",
     "let detail and colour pass round each generator's middle; 0 as in the paper"},
    {"cycle", GLIA_SETTING_NUMBER, "1", "the weight of the error after going there and back", 0, 1e6},
    {"identity", GLIA_SETTING_NUMBER, "0.1", "the weight of the change to an image that is already right", 0, 1e6},
    {"pool", GLIA_SETTING_INTEGER, "50", "earlier images that each discriminator may see again", 1, 4096},
    {0},
};

const glia_network glia_cyclegan_network = {
    IMAGE_TRANSFORMER(3, 128),
    .name = "cyclegan",
    .summary = "turns two kinds of image into each other, with no pairs",
    .paper = "Zhu et al. 2017, Unpaired Image-to-Image Translation using Cycle-Consistent Adversarial Networks",
    .settings = settings,
    .build = build,
    .tune = tune,
};
