#include "models/imaging/parts.h"

#include <math.h>
#include <stdio.h>

glia_tensor *glia_noise_input(glia_scope s, const glia_blueprint *blueprint) {
    int latent = (int)glia_settings_integer(blueprint->settings, "latent", 1);
    return glia_input(s.graph, "noise", GLIA_FLOAT32, glia_numbered("batch,", latent).text);
}

glia_tensor *glia_target_input(glia_scope s, const glia_blueprint *blueprint) {
    const glia_problem *p = &blueprint->problem;
    char dims[64];
    (void)snprintf(dims, sizeof dims, "batch,%d,%d,%d", p->height, p->width, p->channels);
    glia_tensor *x = glia_permute(glia_input(s.graph, "target", GLIA_FLOAT32, dims), (int[]){0, 3, 1, 2});
    return glia_multiply_add(x, glia_scalar(s.graph, 2), glia_scalar(s.graph, -1));
}

glia_tensor *glia_as_picture(glia_tensor *x) {
    glia_tensor *half = glia_scalar(glia_graph_of(x), 0.5F);
    return glia_multiply_add(x, half, half);
}

glia_tensor *glia_halve(glia_scope s, const char *name, glia_tensor *x, int channels, bool bias) {
    return glia_conv2d(s, name, x, (glia_conv){channels, .size = 4, .stride = 2, .pad = 1, .bias = bias});
}

/* The default weights would count the few channels that go out, and so saturate a picture from the start. */
glia_tensor *glia_double(glia_scope s, const char *name, glia_tensor *x, glia_tensor *like, int channels, bool bias) {
    return glia_conv_transposed2d(
        s, name, x, like,
        (glia_conv){channels, .size = 4, .stride = 2, .pad = 1, .bias = bias, .weights = GLIA_WEIGHTS_GLOROT});
}

glia_tensor *glia_leak(glia_tensor *x) {
    return glia_leaky_relu(x, 0.2F);
}

/* How often the shorter side can be halved before it falls below `least`. */
static int halvings(const glia_problem *problem, int least) {
    return (int)fmax(1, log2(fmin(problem->height, problem->width) / least));
}

static int level_width(const glia_blueprint *blueprint, int level) {
    return glia_widen(blueprint, 32 << (level < 3 ? level : 3));
}

glia_tensor *glia_contract(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint, bool norm) {
    for (int level = 0; level < halvings(&blueprint->problem, 4); level++) {
        x = glia_halve(s, glia_numbered("conv", level).text, x, level_width(blueprint, level), !norm || !level);
        if (norm && level)
            x = glia_batch_norm_with(s, glia_numbered("norm", level).text, x, (glia_norm){.untracked = true});
        x = glia_leak(x);
    }
    return glia_flatten(glia_permute(x, (int[]){0, 2, 3, 1}));
}

glia_tensor *glia_expand(glia_scope s, glia_tensor *code, const glia_blueprint *blueprint, bool norm) {
    const glia_problem *p = &blueprint->problem;
    int levels = halvings(p, 4), height = ((p->height - 1) >> levels) + 1, width = ((p->width - 1) >> levels) + 1;
    int channels = level_width(blueprint, levels - 1);
    glia_tensor *x = glia_linear(s, "project", code, (glia_dense){height * width * channels, .no_bias = norm});
    x = glia_permute(glia_reshape(x, (glia_shape){4, {GLIA_FREE, height, width, channels}}, NULL), (int[]){0, 3, 1, 2});
    for (int level = levels - 1; level >= 0; level--) {
        x = glia_relu(norm ? glia_batch_norm(s, glia_numbered("norm", level).text, x) : x);
        x = glia_double(s, glia_numbered("conv", level).text, x, NULL,
                        level ? level_width(blueprint, level - 1) : p->channels, !norm || !level);
    }
    x = glia_dim(x, 2) > p->height ? glia_slice(x, 2, 0, p->height) : x;
    return glia_dim(x, 3) > p->width ? glia_slice(x, 3, 0, p->width) : x;
}

glia_tensor *glia_patch_scores(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    int strided = (int)fmin(3, halvings(&blueprint->problem, 12));
    for (int level = 0; level <= strided; level++) {
        glia_conv conv = {glia_widen(blueprint, 16 << level), .size = 4, .stride = level < strided ? 2 : 1, .pad = 1,
                          .bias = !level};
        x = glia_conv2d(s, glia_numbered("conv", level).text, x, conv);
        x = glia_leak(level ? glia_instance_norm(x) : x);
    }
    return glia_conv2d(s, "score", x, (glia_conv){1, .size = 4, .pad = 1, .bias = true});
}

glia_loss glia_verdict_loss(glia_tensor *logits, bool real) {
    return glia_loss_of(glia_softplus(real ? glia_negate(logits) : logits));
}

glia_loss glia_absolute_loss(glia_tensor *a, glia_tensor *b) {
    return glia_loss_of(glia_abs(glia_subtract(a, b)));
}

glia_loss glia_add_term(glia_loss loss, double weight, glia_loss term) {
    if (weight != 0)
        loss.sum = glia_multiply_add(glia_scale(loss.count, (float)weight), glia_loss_mean(term), loss.sum);
    return loss;
}

void glia_tune_imaging(glia_recipe *recipe, const glia_problem *problem, int most_side, double effort, int batch,
                       float rate) {
    *recipe = (glia_recipe){
        .epochs = (int)fmin(fmax(round(effort / pow(fmax(1, (double)problem->examples), 0.75)), 2), 500),
        .batch = batch,
        .optimizer = {.method = GLIA_ADAMW, .beta2 = 0.99F},
        .schedule = {.peak = rate, .warmup = 0.02F, .decay = GLIA_DECAY_LINEAR},
    };
    glia_recipe_size(recipe, problem, 0, most_side);
}

void glia_tune_adversaries(glia_recipe *recipe) {
    recipe->optimizer = (glia_optimizer){.method = GLIA_ADAMW, .momentum = 0.5F, .average = 0.05F};
}
