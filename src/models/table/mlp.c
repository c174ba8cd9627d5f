/* The multilayer perceptron (Rumelhart, Hinton and Williams, 1986), with ReLU in place of the sigmoid by default. */
#include <glia/catalogue.h>

#include <math.h>
#include <string.h>

enum { MAX_LAYERS = 32, MANY = 100000 /* examples */ };

static const glia_setting settings[] = {
    {"hidden", GLIA_SETTING_NUMBERS, NULL, "the units in each hidden layer, such as 256,128", 1, 65536},
    {"width", GLIA_SETTING_NUMBER, "1", "multiplies the units of every layer", 0.01, 16},
    {"activation", GLIA_SETTING_TEXT, "relu", "of the hidden layers", .choices = "relu|tanh|sigmoid"},
    {"dropout", GLIA_SETTING_NUMBER, "0", "the share of each hidden layer dropped while training", 0, 0.95},
    {0},
};

/* With no data in view it is the textbook 784-256-10. */
static size_t hidden_layers(const glia_blueprint *blueprint, double units[MAX_LAYERS]) {
    size_t count = glia_settings_numbers(blueprint->settings, "hidden", units, MAX_LAYERS);
    int64_t examples = blueprint->problem.examples;
    if (count)
        return count;
    units[0] = units[1] = units[2] = examples && examples < MANY ? 128 : 256;
    return examples ? 3 : 1;
}

static glia_tensor *activate(glia_tensor *x, const char *name) {
    return !strcmp(name, "tanh") ? glia_tanh(x) : !strcmp(name, "sigmoid") ? glia_sigmoid(x) : glia_relu(x);
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    double units[MAX_LAYERS], width = glia_settings_number(blueprint->settings, "width", 1);
    float dropout = (float)glia_settings_number(blueprint->settings, "dropout", 0);
    size_t layers = hidden_layers(blueprint, units);
    if (layers > MAX_LAYERS)
        return (glia_built){glia_graph_fail(s.graph, "mlp takes at most %d hidden layers", MAX_LAYERS)};
    for (size_t i = 0; i < layers; i++) {
        if (i && dropout > 0) /* the head drops for the last layer */
            x = glia_dropout(s, x, dropout);
        x = glia_linear(glia_nest(s, "hidden.%zu", i), "dense", x, (glia_dense){.out = (int)ceil(units[i] * width)});
        x = activate(x, glia_settings_text(blueprint->settings, "activation", "relu"));
    }
    return (glia_built){.features = x};
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    double examples = fmax(1, (double)blueprint->problem.examples);
    recipe->batch = examples < 1000 ? 32 : examples < 10000 ? 64 : examples < MANY ? 128 : 256;
    recipe->epochs = (int)fmin(fmax(round(4000 / sqrt(examples)), 10), 200);
    /* Decay acts once a step, so a long run needs less of it. */
    double steps = recipe->epochs * examples / recipe->batch;
    recipe->optimizer =
        (glia_optimizer){.method = GLIA_ADAMW, .beta2 = 0.99F, .weight_decay = (float)fmin(1, 5000 / steps)};
    recipe->schedule = (glia_schedule){.peak = 3e-3F, .warmup = 0.05F};
}

#define MLP \
    .name = "mlp", .input = GLIA_INPUT_TABLE, .summary = "dense hidden layers over the columns", \
    .paper = "Rumelhart, Hinton and Williams 1986, Learning Representations by Back-Propagating Errors", \
    .settings = settings, .build = build, .tune = tune

const glia_network glia_mlp_classify_network = {MLP, .task = "classify",
                                                .paper_problem = {.channels = 784, .outputs = 10}};
const glia_network glia_mlp_regress_network = {MLP, .task = "regress",
                                               .paper_problem = {.channels = 784, .outputs = 1}};
