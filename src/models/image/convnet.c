/* glia's default for images: a shallow residual network with as many stages as the image's size calls for. */
#include "models/image/parts.h"

#include <math.h>

enum { MOST_STAGES = 6, LARGEST_FINAL_SIDE = 8, LARGEST_FULL_STEM = 48 };

static glia_tensor *stage(glia_scope s, glia_tensor *x, int width) {
    glia_conv conv = {.out = width, .size = 3};
    x = glia_max_pool(x, (glia_pool){.size = 2, .ceil = true});
    x = glia_relu(glia_conv_norm(s, "conv1", "bn1", x, conv));
    return glia_relu(glia_add(glia_conv_norm(s, "conv2", "bn2", x, conv), x));
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const int widths[MOST_STAGES] = {64, 128, 192, 256, 256, 256};
    glia_built built = {0};
    double side = sqrt(fmax(1, (double)blueprint->problem.height * blueprint->problem.width));
    int stride = (int)glia_settings_integer(blueprint->settings, "stride", side > LARGEST_FULL_STEM ? 2 : 1);
    int needed = (int)fmin(fmax(ceil(log2(side / stride / LARGEST_FINAL_SIDE)), 1), MOST_STAGES);
    int stages = (int)glia_settings_integer(blueprint->settings, "stages", needed);

    glia_conv stem = {.out = glia_widen(blueprint, 32), .size = 3, .stride = stride};
    x = built.maps[stride - 1] = glia_relu(glia_conv_norm(s, "conv1", "bn1", x, stem));
    for (int i = 0; i < stages && i < MOST_STAGES; i++)
        x = built.maps[stride + i] = stage(glia_nest(s, "stage%d", i + 1), x, glia_widen(blueprint, widths[i]));
    built.features = glia_global_average_pool(x);
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_recipe_size(recipe, &blueprint->problem, 0, 96);
    if (!blueprint->problem.pretrained)
        recipe->schedule.peak *= 2;
}

static const glia_setting settings[] = {
    WIDTH_SETTING,
    DROPOUT_SETTING("0"),
    {"stride", GLIA_SETTING_INTEGER, NULL, "of the first convolution; 2 for images over 48 pixels a side", 1, 2},
    {"stages", GLIA_SETTING_INTEGER, NULL, "each halves the map; enough to reach 8 cells a side", 1, MOST_STAGES},
    {0},
};

const glia_network glia_convnet_network = {
    IMAGE_CLASSIFIER(3, 32, 10),
    .name = "convnet",
    .summary = "the default for images: a small residual network that grows with their size",
    .paper = "after He et al. 2016, Deep Residual Learning for Image Recognition",
    .settings = settings,
    .build = build,
    .head = "fc",
    .tune = tune,
};
