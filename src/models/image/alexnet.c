/* AlexNet (Krizhevsky et al., 2012). torchvision's variant has other widths, no groups and no normalisation. */
#include "models/image/parts.h"

static glia_tensor *normalise(glia_tensor *x, bool paper) {
    return paper ? glia_local_response_norm(x, 5, 5 * 1e-4F, 0.75F, 2) : x; /* the paper sums where the op averages */
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    glia_built built = {0};
    bool paper = !glia_is_torchvision(blueprint);
    int groups = paper ? 2 : 1;
    glia_pool pool = {.size = 3, .stride = 2};

    glia_conv first = {.out = glia_widen(blueprint, paper ? 96 : 64), .size = 11, .stride = 4, .pad = 2};
    x = built.maps[2] = normalise(glia_conv_relu(s, "features.0", x, first), paper);
    glia_conv second = {.out = glia_widen(blueprint, paper ? 256 : 192), .size = 5, .groups = groups};
    x = built.maps[3] = normalise(glia_conv_relu(s, "features.3", glia_max_pool(x, pool), second), paper);
    x = glia_max_pool(x, pool);
    x = glia_conv_relu(s, "features.6", x, (glia_conv){.out = glia_widen(blueprint, 384), .size = 3});
    x = glia_conv_relu(s, "features.8", x,
                       (glia_conv){.out = glia_widen(blueprint, paper ? 384 : 256), .size = 3, .groups = groups});
    x = built.maps[4] = glia_conv_relu(s, "features.10", x,
                                       (glia_conv){.out = glia_widen(blueprint, 256), .size = 3, .groups = groups});
    x = built.maps[5] = glia_max_pool(x, pool);
    built.features = glia_dense_layers(s, 1, x, 6, blueprint);
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_strided(recipe, blueprint);
    glia_tune_plain(recipe, blueprint);
}

static const glia_setting settings[] = {WIDTH_SETTING, VARIANT_SETTING, DROPOUT_SETTING("0.5"), GRID_SETTING, {0}};

const glia_network glia_alexnet_network = {
    IMAGENET_CLASSIFIER,
    .name = "alexnet",
    .summary = "five convolutions in two groups, local response normalisation and dropout",
    .paper = "Krizhevsky et al. 2012, ImageNet Classification with Deep Convolutional Neural Networks",
    .fixed_size = true,
    .smallest_size = 63,
    .settings = settings,
    .build = build,
    .head = "classifier.6",
    .tune = tune,
};
