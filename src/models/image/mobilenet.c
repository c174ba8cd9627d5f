/* MobileNet (Howard et al., 2017) under timm's names, and MobileNetV2 (Sandler et al., 2018) under torchvision's. Both
 * use ReLU6, as their authors' code does. */
#include "models/image/parts.h"

#include <math.h>

typedef struct {
    int width, depth, stride, expansion;
} stage;

static glia_conv depthwise(const glia_tensor *x, int stride) {
    int channels = (int)glia_dim(x, 1);
    return (glia_conv){.out = channels, .size = 3, .stride = stride, .groups = channels};
}

static glia_built build_first(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const stage stages[] = {{64, 1, 1}, {128, 2, 2}, {256, 2, 2}, {512, 6, 2}, {1024, 2, 2}};
    glia_built built = {0};
    glia_conv stem = {.out = glia_widen(blueprint, 32), .size = 3, .stride = 2};
    x = glia_relu6(glia_conv_norm(s, "conv_stem", "bn1", x, stem));
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < stages[i].depth; j++) {
            glia_scope block = glia_nest(s, "blocks.%d.%d", i, j);
            glia_conv pointwise = {.out = glia_widen(blueprint, stages[i].width), .size = 1};
            x = glia_relu6(glia_conv_norm(block, "conv_dw", "bn1", x, depthwise(x, j ? 1 : stages[i].stride)));
            x = built.maps[i + 1] = glia_relu6(glia_conv_norm(block, "conv_pw", "bn2", x, pointwise));
        }
    built.features = glia_global_average_pool(x);
    return built;
}

static glia_tensor *unit(glia_scope s, int number, glia_tensor *x, glia_conv conv) {
    return glia_relu6(glia_conv_norm(glia_nest(s, "%d", number), "0", "1", x, conv));
}

static glia_tensor *inverted_residual(glia_scope s, glia_tensor *x, int out, int stride, int expansion) {
    glia_tensor *y = x;
    int number = 0;
    bool shortcut = stride == 1 && glia_dim(x, 1) == out;
    if (expansion > 1)
        y = unit(s, number++, y, (glia_conv){.out = (int)glia_dim(x, 1) * expansion, .size = 1});
    y = unit(s, number, y, depthwise(y, stride));
    y = glia_conv2d(s, glia_numbered("", number + 1).text, y, (glia_conv){.out = out, .size = 1});
    y = glia_batch_norm_with(s, glia_numbered("", number + 2).text, y, (glia_norm){.zero_scale = shortcut});
    return shortcut ? glia_add(y, x) : y;
}

static glia_built build_second(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const stage stages[] = {{16, 1, 1, 1}, {24, 2, 2, 6},  {32, 3, 2, 6}, {64, 4, 2, 6},
                                   {96, 3, 1, 6}, {160, 3, 2, 6}, {320, 1, 1, 6}};
    glia_built built = {0};
    int number = 0, level = 1;
    s = glia_nest(s, "features");
    x = unit(s, number++, x, (glia_conv){.out = glia_widen(blueprint, 32), .size = 3, .stride = 2});
    for (int i = 0; i < 7; i++) {
        for (int j = 0; j < stages[i].depth; j++)
            x = inverted_residual(glia_nest(s, "%d.conv", number++), x, glia_widen(blueprint, stages[i].width),
                                  j ? 1 : stages[i].stride, stages[i].expansion);
        level += stages[i].stride - 1;
        built.maps[level] = x;
    }
    int last = (int)fmax(1280, glia_widen(blueprint, 1280)); /* the paper never narrows this layer */
    x = built.maps[level] = unit(s, number, x, (glia_conv){.out = last, .size = 1});
    built.features = glia_global_average_pool(x);
    return built;
}

const glia_network glia_mobilenet_network = {
    IMAGENET_CLASSIFIER,
    .name = "mobilenet",
    .summary = "13 separable convolutions, for small devices",
    .paper = "Howard et al. 2017, MobileNets: Efficient Convolutional Neural Networks for Mobile Vision Applications",
    .settings = glia_image_settings,
    .pretrained = {"hf:timm/mobilenetv1_100.ra4_e3600_r224_in1k"},
    .build = build_first,
    .head = "classifier",
    .tune = glia_tune_strided,
};

static const glia_setting second_settings[] = {WIDTH_SETTING, DROPOUT_SETTING("0.2"), {0}};

const glia_network glia_mobilenetv2_network = {
    IMAGENET_CLASSIFIER,
    .name = "mobilenetv2",
    .summary = "separable convolutions with shortcuts between linear bottlenecks",
    .paper = "Sandler et al. 2018, MobileNetV2: Inverted Residuals and Linear Bottlenecks",
    .settings = second_settings,
    .build = build_second,
    .head = "classifier.1",
    .tune = glia_tune_strided,
};
