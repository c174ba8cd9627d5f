/* Xception (Chollet, 2017), padded and named as timm's legacy_xception. */
#include "models/image/parts.h"

static glia_tensor *separable(glia_scope s, const char *name, const char *norm_name, glia_tensor *x, int out) {
    glia_scope inner = glia_nest(s, "%s", name);
    int channels = (int)glia_dim(x, 1);
    x = glia_conv2d(inner, "conv1", x, (glia_conv){.out = channels, .size = 3, .pad = 1, .groups = channels});
    return glia_batch_norm(s, norm_name, glia_conv2d(inner, "pointwise", x, (glia_conv){.out = out, .size = 1}));
}

/* Two separable convolutions that end in pooling; or, in the middle flow, three that keep the shape. */
static glia_tensor *block(glia_scope s, int number, glia_tensor *x, int inner, int out) {
    bool middle = number >= 4 && number <= 11;
    glia_tensor *y = x;
    s = glia_nest(s, "block%d", number);
    for (int i = 0; i < (middle ? 3 : 2); i++) {
        int place = 3 * i + (number > 1); /* the first block's input has had its ReLU */
        y = separable(s, glia_numbered("rep.", place).text, glia_numbered("rep.", place + 1).text,
                      place ? glia_relu(y) : y, i ? out : inner);
    }
    if (middle)
        return glia_add(y, x);
    y = glia_max_pool(y, (glia_pool){.size = 3, .stride = 2, .pad = 1});
    return glia_add(glia_conv_norm(s, "skip", "skipbn", x, (glia_conv){.out = out, .size = 1, .stride = 2}), y);
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const int entry_widths[] = {128, 256, 728};
    glia_built built = {0};
    x = glia_conv2d(s, "conv1", x, (glia_conv){.out = glia_widen(blueprint, 32), .size = 3, .stride = 2});
    x = glia_relu(glia_batch_norm(s, "bn1", x));
    x = glia_conv2d(s, "conv2", x, (glia_conv){.out = glia_widen(blueprint, 64), .size = 3});
    x = built.maps[1] = glia_relu(glia_batch_norm(s, "bn2", x));
    for (int number = 1; number <= 11; number++) {
        int stage = number < 3 ? number : 3, width = glia_widen(blueprint, entry_widths[stage - 1]);
        x = built.maps[stage + 1] = block(s, number, x, width, width);
    }
    x = block(s, 12, x, glia_widen(blueprint, 728), glia_widen(blueprint, 1024));
    x = glia_relu(separable(s, "conv3", "bn3", x, glia_widen(blueprint, 1536)));
    x = built.maps[5] = glia_relu(separable(s, "conv4", "bn4", x, glia_widen(blueprint, 2048)));
    built.features = glia_global_average_pool(x);
    return built;
}

const glia_network glia_xception_network = {
    IMAGE_CLASSIFIER(3, 299, 1000),
    .name = "xception",
    .summary = "36 separable convolutions with shortcuts",
    .paper = "Chollet 2017, Xception: Deep Learning with Depthwise Separable Convolutions",
    .smallest_size = 8,
    .settings = glia_image_settings,
    .build = build,
    .head = "fc",
    .tune = glia_tune_strided,
};
