/* Linear and logistic regression: one layer, from the columns straight to the outputs. */
#include <glia/catalogue.h>

#include <math.h>

#define INTERCEPT_SETTING {"intercept", GLIA_SETTING_FLAG, "1", "whether to add a constant term"}

static glia_tensor *weigh(glia_scope s, glia_tensor *x, int outputs, const glia_settings *settings) {
    bool intercept = glia_settings_flag(settings, "intercept", true);
    s.frozen = false; /* the one layer is the head */
    return glia_linear(s, "head", x, (glia_dense){.out = outputs, .no_bias = !intercept, .weights = GLIA_WEIGHTS_ZERO});
}

static glia_built build_linear(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    return (glia_built){.logits = weigh(s, x, blueprint->problem.outputs, blueprint->settings)};
}

/* Two classes have one set of weights: the softmax of (0, z) is the sigmoid of z. */
static glia_built build_logistic(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    if (blueprint->problem.outputs != 2)
        return build_linear(s, x, blueprint);
    glia_tensor *z = weigh(s, x, 1, blueprint->settings);
    return (glia_built){.logits = glia_concat((glia_tensor *[]){glia_scale(z, 0), z}, 2, 1)};
}

/* The loss is convex, so what counts is enough steps, at a rate that falls to zero. */
static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    double examples = fmax(1, (double)blueprint->problem.examples);
    recipe->batch = examples < 10000 ? 64 : 256;
    recipe->epochs = (int)fmin(fmax(ceil(4000 / ceil(examples / recipe->batch)), 5), 500);
    recipe->optimizer = (glia_optimizer){.method = GLIA_ADAMW};
    recipe->schedule =
        (glia_schedule){.peak = (float)fmin(0.05, 0.2 / sqrt(blueprint->problem.channels)), .warmup = 0.02F};
}

const glia_network glia_linear_network = {
    .task = "regress",
    .name = "linear",
    .input = GLIA_INPUT_TABLE,
    .summary = "a weighted sum of the columns, by exact least squares or gradient descent",
    .paper = "Legendre 1805, Nouvelles méthodes pour la détermination des orbites des comètes",
    .paper_problem = {.channels = 2, .outputs = 1},
    .settings = (const glia_setting[]){INTERCEPT_SETTING,
                                       {"solver", GLIA_SETTING_TEXT, NULL,
                                        "exact least squares, the default for a table, or gradient descent",
                                        .choices = "exact|sgd"},
                                       {0}},
    .build = build_linear,
    .tune = tune,
};

const glia_network glia_logistic_network = {
    .task = "classify",
    .name = "logistic",
    .input = GLIA_INPUT_TABLE,
    .summary = "a weighted sum of the columns for each class",
    .paper = "Cox 1958, The Regression Analysis of Binary Sequences",
    .paper_problem = {.channels = 2, .outputs = 2},
    .settings = (const glia_setting[]){INTERCEPT_SETTING, {0}},
    .build = build_logistic,
    .tune = tune,
};
