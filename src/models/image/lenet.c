/* LeNet-5 (LeCun et al., 1998), with sigmoids, plain average pooling, a fully connected C3 and a linear output. */
#include "models/image/parts.h"

/* A sigmoid's slope is a quarter, so weights four times Glorot's keep the signal's size. */
enum { SIGMOID_GAIN = 4 };

static glia_tensor *convolve(glia_scope s, const char *name, glia_tensor *x, int out, int pad) {
    glia_conv conv = {
        .out = out, .size = 5, .pad = pad, .bias = true, .weights = GLIA_WEIGHTS_GLOROT, .gain = SIGMOID_GAIN};
    return glia_sigmoid(glia_conv2d(s, name, x, conv));
}

static glia_tensor *connect(glia_scope s, const char *name, glia_tensor *x, int out) {
    return glia_sigmoid(glia_linear(s, name, x, (glia_dense){.out = out, .weights = GLIA_WEIGHTS_GLOROT}));
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    glia_built built = {0};
    glia_pool subsample = {.size = 2};
    int margin = blueprint->problem.height < 32 || blueprint->problem.width < 32 ? 2 : 0; /* as the paper pads 28 */
    x = built.maps[0] = convolve(s, "conv1", x, glia_widen(blueprint, 6), margin);
    x = built.maps[1] = convolve(s, "conv2", glia_average_pool(x, subsample), glia_widen(blueprint, 16), 0);
    x = built.maps[2] = glia_average_pool(x, subsample);
    if (blueprint->maps_only)
        return built;
    x = connect(s, "fc1", glia_flatten(x), glia_widen(blueprint, 120));
    built.features = connect(s, "fc2", x, glia_widen(blueprint, 84));
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_recipe_size(recipe, &blueprint->problem, 28, 32);
    if (blueprint->problem.pretrained)
        return;
    recipe->epochs *= 4; /* sigmoids learn slowly, and an epoch is cheap */
    recipe->schedule.peak = 1e-2F;
    recipe->optimizer.beta2 = 0.99F;
    recipe->optimizer.weight_decay = 0.01F;
}

const glia_network glia_lenet5_network = {
    IMAGE_CLASSIFIER(1, 32, 10),
    .name = "lenet5",
    .summary = "two convolutions and three dense layers, with sigmoids",
    .paper = "LeCun et al. 1998, Gradient-Based Learning Applied to Document Recognition",
    .fixed_size = true,
    .smallest_size = 12,
    .settings = glia_image_settings,
    .build = build,
    .head = "fc3",
    .tune = tune,
};
