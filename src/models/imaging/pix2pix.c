/* pix2pix (Isola et al., 2017). Its batch norm over one image is instance norm here, and dropout is only for training.
 * A width of 4 gives the paper's channels. Its adversarial weight, 1, leaves grain in a short run. */
#include "models/imaging/parts.h"

#include <math.h>

enum { MOST_LEVELS = 8, WIDEST_LEVEL = 3, DROPPING_LEVEL = 4 };

static int level_width(const glia_blueprint *blueprint, int level) {
    return glia_widen(blueprint, 16 << (level < WIDEST_LEVEL ? level : WIDEST_LEVEL));
}

static glia_tensor *generate(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    const glia_problem *p = &blueprint->problem;
    int last = (int)fmin(fmax(log2(fmin(p->height, p->width)), 2), MOST_LEVELS) - 1;
    glia_tensor *maps[MOST_LEVELS] = {0}, *x = input;
    for (int level = 0; level <= last; level++) {
        bool norm = level && level < last;
        x = glia_halve(s, glia_numbered("down", level).text, x, level_width(blueprint, level), !norm);
        x = glia_leak(maps[level] = norm ? glia_instance_norm(x) : x);
    }
    x = glia_relu(maps[last]);
    for (int level = last - 1; level >= 0; level--) {
        x = glia_double(s, glia_numbered("up", level + 1).text, x, maps[level], level_width(blueprint, level), false);
        x = glia_dropout(s, glia_instance_norm(x), level >= DROPPING_LEVEL ? 0.5F : 0);
        x = glia_concat((glia_tensor *[]){glia_relu(maps[level]), glia_relu(x)}, 2, 1);
    }
    return glia_tanh(glia_double(s, "up0", x, input, p->channels, true));
}

static glia_loss judge(glia_scope s, glia_tensor *input, glia_tensor *output, bool real,
                       const glia_blueprint *blueprint) {
    glia_tensor *pair = glia_concat((glia_tensor *[]){input, output}, 2, 1);
    return glia_verdict_loss(glia_patch_scores(glia_nest(s, "discriminator"), pair, blueprint), real);
}

static glia_built build(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    glia_tensor *fake = generate(glia_nest(s, "generator"), input, blueprint);
    glia_built built = {glia_as_picture(fake)};
    if (!s.training)
        return built;
    glia_tensor *target = glia_target_input(s, blueprint);
    double adversarial = glia_settings_number(blueprint->settings, "adversarial", 0);
    built.loss = glia_absolute_loss(fake, target);
    built.loss.sum = glia_scale(built.loss.sum, (float)glia_settings_number(blueprint->settings, "l1", 0));
    if (adversarial == 0)
        return built;
    built.loss = glia_add_term(built.loss, adversarial, judge(s, input, fake, true, blueprint));
    built.rival = judge(s, input, target, true, blueprint);
    built.rival = glia_add_term(built.rival, 1, judge(s, input, glia_hand_over("fake", fake), false, blueprint));
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_imaging(recipe, &blueprint->problem, 128, 4000, 4, 1e-3F);
    glia_tune_adversaries(recipe);
    recipe->shift = 0.06F;
}

static const glia_setting settings[] = {
    WIDTH_SETTING,
    {"l1", GLIA_SETTING_NUMBER, "100", "the weight of the mean absolute error", 0, 1e6},
    {"adversarial", GLIA_SETTING_NUMBER, "0.1", "the weight of the discriminator's verdict; 0 for none", 0, 1e6},
    {0},
};

const glia_network glia_pix2pix_network = {
    IMAGE_TRANSFORMER(3, 256),
    .name = "pix2pix",
    .summary = "turns one kind of image into another, from pairs",
    .paper = "Isola et al. 2017, Image-to-Image Translation with Conditional Adversarial Networks",
    .settings = settings,
    .build = build,
    .tune = tune,
};
