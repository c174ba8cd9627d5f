/* The 2-channel network (Zagoruyko and Komodakis, 2015), which reads a pair as one image. It is narrower than the
 * paper's, and has batch norm, and a sigmoid for the hinge. */
#include "models/match/parts.h"

#include <math.h>

enum { PYRAMID_LEVELS = 3, LARGEST_GRID = 5 };

static glia_tensor *unit(glia_scope s, int number, glia_tensor *x, glia_conv conv) {
    return glia_relu(glia_conv_norm(s, glia_numbered("conv", number).text, glia_numbered("bn", number).text, x, conv));
}

/* `side` is that of x in training. */
static glia_tensor *stream(glia_scope s, glia_tensor *x, double side, int stride, const glia_blueprint *blueprint) {
    glia_pool half = {.size = 2, .ceil = true};
    glia_conv conv = {.out = glia_widen(blueprint, 64), .size = 3};
    x = unit(s, 1, x, (glia_conv){.out = glia_widen(blueprint, 32), .size = 1 + 2 * stride, .stride = stride});
    x = unit(s, 3, unit(s, 2, glia_max_pool(x, half), conv), conv);
    int number = 4;
    for (int cells = (int)(side / stride / 2); number == 4 || cells > LARGEST_GRID; cells /= 2)
        x = unit(s, number++, glia_max_pool(x, half), conv);
    return glia_settings_flag(blueprint->settings, "pyramid", false) ? glia_pyramid_pool(x, PYRAMID_LEVELS)
                                                                     : glia_flatten(x);
}

/* The middle half of each side, at the resolution of training. */
static glia_tensor *centre_of(glia_tensor *x, int height, int width) {
    if (glia_dim(x, 2) == GLIA_FREE)
        x = glia_adaptive_average_pool(x, height, width);
    return glia_slice(glia_slice(x, 2, height / 4, height / 2), 3, width / 4, width / 2);
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    int height = blueprint->problem.height, width = blueprint->problem.width;
    double side = sqrt((double)height * width);
    if (glia_settings_flag(blueprint->settings, "central_surround", false)) {
        glia_tensor *streams[2];
        streams[0] = stream(glia_nest(s, "central"), centre_of(x, height, width), side / 2, 1, blueprint);
        streams[1] =
            stream(glia_nest(s, "surround"), glia_average_pool(x, (glia_pool){.size = 2}), side / 2, 1, blueprint);
        x = glia_concat(streams, 2, 1);
    } else {
        x = stream(s, x, side, 2, blueprint);
    }
    x = glia_linear(s, "hidden", x, (glia_dense){.out = glia_widen(blueprint, 128), .no_bias = true});
    return (glia_built){.features = glia_relu(glia_batch_norm(s, "neck", x))};
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_matcher_size(recipe, &blueprint->problem);
    recipe->batch = 128;
    recipe->shift = 0.05F;
    if (!blueprint->problem.pretrained)
        recipe->schedule.peak = 5e-3F;
}

static const glia_setting settings[] = {
    WIDTH_SETTING,
    {"central_surround", GLIA_SETTING_FLAG, "0",
     "two streams: the middle in detail, and the whole at half the resolution"},
    {"pyramid", GLIA_SETTING_FLAG, "0", "spatial pyramid pooling, so that pairs are scored at their own size"},
    {0},
};

const glia_network glia_two_channel_network = {
    MATCHER(64, 1),
    .name = "two-channel",
    .summary = "scores a pair as one image; it gives no vectors, so a search runs it on every pair",
    .paper = "Zagoruyko and Komodakis 2015, Learning to Compare Image Patches via Convolutional Neural Networks",
    .smallest_size = 16,
    .settings = settings,
    .build = build,
    .tune = tune,
};
