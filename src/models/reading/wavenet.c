/* WaveNet (van den Oord and others, 2016). Its first layer reads the last code as a class, and the latest few as
 * numbers. The skip connections' 1x1 convolutions and their sum are one convolution of all the layers' outputs.
 *
 * It takes int32 [batch, time], the code before each one to predict, and the graph's input "label" if there is one. For
 * inference it adds one step with the same weights: from "latest" [batch, taps] and "past" [batch, layers * channels],
 * which holds each layer's input from a dilation ago, to "step", which holds the logits and then each layer's input
 * now. */
#include "models/reading/parts.h"

#include <math.h>
#include <stdio.h>

enum { CODES = 256, MOST_DEPTH = 14, MOST_STACKS = 8 };

typedef struct {
    int channels, depth, layers, classes;
    glia_tensor *label;
    int taps;
} plan;

/* All else is [batch, channels, time, 1]. */
static glia_tensor *as_image(glia_tensor *steps) {
    glia_shape shape = {4, {GLIA_DIM_OF(0), GLIA_FREE, 1, glia_dim(steps, -1)}};
    return glia_permute(glia_reshape(steps, shape, NULL), (int[]){0, 3, 1, 2});
}

static glia_tensor *pointwise(glia_scope s, const char *name, glia_tensor *x, int out) {
    return glia_conv2d(s, name, x, (glia_conv){.out = out, .size = 1, .bias = true});
}

/* For one step, `codes` are the latest `taps`. The hyperbolic sine all but undoes the µ-law. */
static glia_tensor *embed(glia_scope s, glia_tensor *codes, bool one_step, const plan *p) {
    glia_shape column = {4, {GLIA_DIM_OF(0), 1, GLIA_DIM_OF(1), 1}};
    glia_tensor *level = glia_subtract(glia_cast(codes, GLIA_FLOAT32), glia_scalar(s.graph, CODES / 2.0F));
    level = glia_scale(glia_reshape(level, column, NULL), 2 * logf(CODES) / CODES);
    glia_tensor *amplitude = glia_scale(glia_subtract(glia_exp(level), glia_exp(glia_negate(level))), 1.0F / 32);
    glia_tensor *x = glia_concat((glia_tensor *[]){level, amplitude}, 2, 1);
    glia_init init = {GLIA_INIT_UNIFORM, 1 / sqrtf((float)p->taps)};
    glia_tensor *weight = glia_parameter(s, "input.weight", (glia_shape){4, {p->channels, 2, p->taps, 1}}, init);
    x = one_step ? glia_convolve(x, weight, (glia_convolve_options){0}) : glia_convolve_causal(x, weight, 1);
    codes = one_step ? glia_slice(codes, 1, p->taps - 1, 1) : codes;
    return glia_add(x,
                    as_image(glia_embedding(s, "codes", codes, (glia_embed){CODES, p->channels, .deviation = 0.1F})));
}

/* With no dilation, x holds just the two steps that the filter reads. */
static glia_tensor *causal(glia_scope s, glia_tensor *x, int dilation, const plan *p) {
    glia_init init = {GLIA_INIT_UNIFORM, sqrtf(1.5F / (float)p->channels)};
    glia_tensor *weight = glia_parameter(s, "weight", (glia_shape){4, {p->channels, p->channels, 2, 1}}, init);
    glia_tensor *bias = p->label
                            ? glia_embedding(s, "label", p->label, (glia_embed){p->classes, p->channels, false, 0.01F})
                            : glia_parameter(s, "bias", (glia_shape){2, {1, p->channels}}, (glia_init){0});
    bias = as_image(bias);
    return glia_add(dilation ? glia_convolve_causal(x, weight, dilation)
                             : glia_convolve(x, weight, (glia_convolve_options){0}),
                    bias);
}

/* Gives [batch, CODES, time, 1], and each layer's input. With `past` it takes one step. */
static glia_tensor *run(glia_scope s, glia_tensor *codes, glia_tensor *past, const plan *p, glia_tensor **inputs) {
    glia_tensor *x = embed(s, codes, past != NULL, p), *outputs[MOST_DEPTH * MOST_STACKS];
    for (int i = 0; i < p->layers; i++) {
        glia_scope layer = glia_nest(s, "layers.%d", i);
        int dilation = past ? 0 : 1 << i % p->depth;
        glia_tensor *read = inputs[i] = x;
        if (past)
            read = glia_concat((glia_tensor *[]){glia_slice(past, 1, (int64_t)i * p->channels, p->channels), x}, 2, 2);
        glia_tensor *filter = glia_tanh(causal(glia_nest(layer, "filter"), read, dilation, p));
        outputs[i] = glia_multiply(filter, glia_sigmoid(causal(glia_nest(layer, "gate"), read, dilation, p)));
        if (i + 1 < p->layers)
            x = glia_add(x, pointwise(layer, "residual", outputs[i], p->channels));
    }
    x = glia_relu(pointwise(s, "skip", glia_concat(outputs, (size_t)p->layers, 1), 2 * p->channels));
    return pointwise(s, "out", glia_relu(pointwise(s, "hidden", x, 2 * p->channels)), CODES);
}

static glia_built build(glia_scope s, glia_tensor *codes, const glia_blueprint *blueprint) {
    int depth = (int)glia_settings_integer(blueprint->settings, "depth", 10);
    plan p = {glia_widen(blueprint, 32),
              depth,
              depth * (int)glia_settings_integer(blueprint->settings, "stacks", 1),
              blueprint->problem.outputs,
              glia_find_input(s.graph, "label"),
              (int)glia_settings_integer(blueprint->settings, "taps", 1)};
    glia_tensor *parts[1 + MOST_DEPTH * MOST_STACKS];
    glia_tensor *logits = glia_permute(run(s, codes, NULL, &p, parts), (int[]){0, 2, 3, 1});
    if (!s.training) {
        char dims[32];
        (void)snprintf(dims, sizeof dims, "batch,%d", p.taps);
        glia_tensor *code = glia_input(s.graph, "latest", GLIA_INT32, dims);
        (void)snprintf(dims, sizeof dims, "batch,%d", p.layers * p.channels);
        parts[0] = run(s, code, as_image(glia_input(s.graph, "past", GLIA_FLOAT32, dims)), &p, parts + 1);
        glia_output("step", glia_flatten(glia_concat(parts, 1 + (size_t)p.layers, 1)));
    }
    return (glia_built){glia_reshape(logits, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), CODES}}, NULL)};
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_strips(recipe, &blueprint->problem, 9, 1, 30);
    recipe->schedule.peak *= 1.5F;
    recipe->batch = 2;
    recipe->optimizer.weight_decay = 0.01F;
}

static const glia_setting settings[] = {
    WIDTH_SETTING,
    {"stacks", GLIA_SETTING_INTEGER, "1", "runs of layers whose dilation doubles from 1", 1, MOST_STACKS},
    {"depth", GLIA_SETTING_INTEGER, NULL, "the layers in each; by default enough to hear 250 ms", 1, MOST_DEPTH},
    {"taps", GLIA_SETTING_INTEGER, "16", "the latest samples that the first layer reads", 1, 256},
    {0},
};

const glia_network glia_wavenet_network = {
    .task = "generate",
    .name = "wavenet",
    .input = GLIA_INPUT_AUDIO,
    .summary = "dilated causal convolutions that predict each sample of a sound from those before",
    .paper = "van den Oord and others 2016, WaveNet: A Generative Model for Raw Audio",
    .paper_problem = {.channels = 1, .height = 1, .width = 4096},
    .settings = settings,
    .build = build,
    .tune = tune,
};
