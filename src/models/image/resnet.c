/* ResNet (He et al., 2016) as in torchvision: projection shortcuts, and a bottleneck's stride on its 3x3. */
#include "models/image/parts.h"

/* `conv` is its 3x3 convolution. */
typedef glia_tensor *block_function(glia_scope s, glia_tensor *x, glia_conv conv);

/* The last layer of a branch, whose scale starts at zero, and the shortcut from `x` round it. */
static glia_tensor *join(glia_scope s, int number, glia_tensor *branch, glia_conv conv, glia_tensor *x, int stride) {
    branch = glia_conv2d(s, glia_numbered("conv", number).text, branch, conv);
    branch = glia_batch_norm_with(s, glia_numbered("bn", number).text, branch, (glia_norm){.zero_scale = true});
    if (stride != 1 || glia_dim(x, 1) != conv.out)
        x = glia_conv_norm(s, "downsample.0", "downsample.1", x,
                           (glia_conv){.out = conv.out, .size = 1, .stride = stride});
    return glia_relu(glia_add(branch, x));
}

static glia_tensor *basic_block(glia_scope s, glia_tensor *x, glia_conv conv) {
    glia_tensor *y = glia_relu(glia_conv_norm(s, "conv1", "bn1", x, conv));
    return join(s, 2, y, (glia_conv){.out = conv.out, .size = 3, .pad = conv.dilation, .dilation = conv.dilation}, x,
                conv.stride);
}

static glia_tensor *bottleneck(glia_scope s, glia_tensor *x, glia_conv conv) {
    glia_tensor *y = glia_relu(glia_conv_norm(s, "conv1", "bn1", x, (glia_conv){.out = conv.out, .size = 1}));
    y = glia_relu(glia_conv_norm(s, "conv2", "bn2", y, conv));
    return join(s, 3, y, (glia_conv){.out = 4 * conv.out, .size = 1}, x, conv.stride);
}

/* `depths` ends with 0. Three stages make the network for CIFAR, whose stem keeps the size. */
static glia_built resnet(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint, block_function *block,
                         const int *depths) {
    glia_built built = {0};
    bool cifar = !depths[3];
    int channels = cifar ? 16 : 64, level = cifar ? 0 : 2;
    glia_conv stem = {.out = glia_widen(blueprint, channels), .size = cifar ? 3 : 7, .stride = cifar ? 1 : 2};
    x = glia_relu(glia_conv_norm(s, "conv1", "bn1", x, stem));
    if (!cifar) {
        built.maps[1] = x;
        x = glia_max_pool(x, (glia_pool){.size = 3, .stride = 2, .pad = 1});
    }
    for (int stage = 0, dilation = 1; depths[stage]; stage++) {
        bool shrinks = stage > 0 && (!blueprint->most_stride || 1 << level < blueprint->most_stride);
        glia_conv conv = {
            .out = glia_widen(blueprint, channels << stage), .size = 3, .stride = 1 + shrinks, .dilation = dilation};
        dilation *= stage > 0 && !shrinks ? 2 : 1;
        for (int i = 0; i < depths[stage]; i++, conv.stride = 1, conv.dilation = dilation)
            x = block(glia_nest(s, "layer%d.%d", stage + 1, i), x, conv);
        built.maps[level += shrinks] = x;
    }
    built.features = glia_global_average_pool(x);
    return built;
}

static void tune_cifar(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_recipe_size(recipe, &blueprint->problem, 0, 64);
    if (!blueprint->problem.pretrained)
        recipe->schedule.peak = 1e-2F;
}

#define RESNET(layers, block, depths, ...) \
    static glia_built build##layers(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) { \
        return resnet(s, x, blueprint, block, (const int[5])depths); \
    } \
    const glia_network glia_resnet##layers##_network = { \
        __VA_ARGS__, \
        .name = "resnet" #layers, \
        .paper = "He et al. 2016, Deep Residual Learning for Image Recognition", \
        .settings = glia_image_settings, \
        .build = build##layers, \
        .head = "fc", \
    }
#define DEPTHS(...) {__VA_ARGS__}
#define FOR_IMAGENET(layers) \
    IMAGENET_CLASSIFIER, .summary = #layers " layers with shortcuts round every few", \
        .pretrained = {"hf:timm/resnet" #layers ".a1_in1k"}, .tune = glia_tune_strided

RESNET(20, basic_block, DEPTHS(3, 3, 3), IMAGE_CLASSIFIER(3, 32, 10),
       .summary = "the residual network for small images", .tune = tune_cifar);
RESNET(18, basic_block, DEPTHS(2, 2, 2, 2), FOR_IMAGENET(18));
RESNET(34, basic_block, DEPTHS(3, 4, 6, 3), FOR_IMAGENET(34));
RESNET(50, bottleneck, DEPTHS(3, 4, 6, 3), FOR_IMAGENET(50));
RESNET(101, bottleneck, DEPTHS(3, 4, 23, 3), FOR_IMAGENET(101));
RESNET(152, bottleneck, DEPTHS(3, 8, 36, 3), FOR_IMAGENET(152));
