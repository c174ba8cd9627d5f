/* DenseNet-121 (Huang et al., 2017), with bottlenecks and compression. */
#include "models/image/parts.h"

static glia_tensor *norm_conv(glia_scope s, const char *norm_name, const char *conv_name, glia_tensor *x, int out,
                              int size) {
    x = glia_relu(glia_batch_norm(s, norm_name, x));
    return glia_conv2d(s, conv_name, x, (glia_conv){.out = out, .size = size, .pad = size / 2});
}

static glia_tensor *dense_block(glia_scope s, glia_tensor *x, int depth, int growth) {
    for (int i = 1; i <= depth; i++) {
        glia_scope layer = glia_nest(s, "denselayer%d", i);
        glia_tensor *y = norm_conv(layer, "norm1", "conv1", x, 4 * growth, 1);
        y = norm_conv(layer, "norm2", "conv2", y, growth, 3);
        x = glia_concat((glia_tensor *[]){x, y}, 2, 1);
    }
    return x;
}

static glia_built build(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const int depths[] = {6, 12, 24, 16};
    glia_built built = {0};
    int growth = glia_widen(blueprint, 32);
    s = glia_nest(s, "features");
    x = glia_conv_norm(s, "conv0", "norm0", x, (glia_conv){.out = 2 * growth, .size = 7, .stride = 2});
    x = built.maps[1] = glia_relu(x);
    x = glia_max_pool(x, (glia_pool){.size = 3, .stride = 2, .pad = 1});
    for (int i = 0; i < 4; i++) {
        if (i > 0) {
            x = norm_conv(glia_nest(s, "transition%d", i), "norm", "conv", x, (int)glia_dim(x, 1) / 2, 1);
            x = glia_average_pool(x, (glia_pool){.size = 2});
        }
        x = built.maps[i + 2] = dense_block(glia_nest(s, "denseblock%d", i + 1), x, depths[i], growth);
    }
    x = built.maps[5] = glia_relu(glia_batch_norm(s, "norm5", x));
    built.features = glia_global_average_pool(x);
    return built;
}

const glia_network glia_densenet121_network = {
    IMAGENET_CLASSIFIER,
    .name = "densenet121",
    .summary = "each layer reads every earlier one in its block",
    .paper = "Huang et al. 2017, Densely Connected Convolutional Networks",
    .smallest_size = 29,
    .settings = glia_image_settings,
    .pretrained = {"hf:timm/densenet121.tv_in1k"},
    .build = build,
    .head = "classifier",
    .tune = glia_tune_strided,
};
