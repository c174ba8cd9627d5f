/* Network in Network (Lin et al., 2014) for CIFAR. The last 1x1 convolution has no ReLU, so it commutes with the global
 * average and runs after it, as the head. */
#include "models/image/parts.h"

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const struct {
        int size, widths[3];
    } blocks[] = {{5, {192, 160, 96}}, {5, {192, 192, 192}}, {3, {192, 192}}};
    glia_built built = {0};
    float dropout = (float)glia_settings_number(blueprint->settings, "pool_dropout", 0);
    for (int block = 0; block < 3; block++) {
        if (block > 0)
            x = glia_dropout(s, glia_max_pool(x, (glia_pool){.size = 3, .stride = 2, .ceil = true}), dropout);
        for (int i = 0; i < 3 && blocks[block].widths[i]; i++) {
            glia_conv conv = {.out = glia_widen(blueprint, blocks[block].widths[i]),
                              .size = i ? 1 : blocks[block].size};
            x = glia_conv_relu(glia_nest(s, "block%d", block + 1), glia_numbered("conv", i + 1).text, x, conv);
        }
        built.maps[block] = x;
    }
    built.features = glia_global_average_pool(x);
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_recipe_size(recipe, &blueprint->problem, 0, 48);
    glia_tune_plain(recipe, blueprint);
    recipe->schedule.peak *= 3; /* it is shallow and narrow beside the other plain networks */
}

static const glia_setting settings[] = {
    WIDTH_SETTING,
    {"pool_dropout", GLIA_SETTING_NUMBER, "0.5", "the share dropped after each pooling while training", 0, 0.95},
    {0},
};

const glia_network glia_nin_network = {
    IMAGE_CLASSIFIER(3, 32, 10),
    .name = "nin",
    .summary = "1x1 convolutions and a global average in place of dense layers",
    .paper = "Lin et al. 2014, Network In Network",
    .smallest_size = 8,
    .settings = settings,
    .build = build,
    .head = "classifier",
    .tune = tune,
};
