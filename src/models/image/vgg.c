/* VGG (Simonyan and Zisserman, 2015), configurations D and E, trained in one go from He's initialisation. */
#include "models/image/parts.h"

static glia_built vgg(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint, int late_depth) {
    static const int widths[] = {64, 128, 256, 512, 512};
    glia_built built = {0};
    int number = 0; /* torchvision counts each ReLU and pooling too */
    for (int stage = 0; stage < 5; stage++, number++) {
        glia_conv conv = {.out = glia_widen(blueprint, widths[stage]), .size = 3};
        for (int i = 0; i < (stage < 2 ? 2 : late_depth); i++, number += 2)
            x = glia_conv_relu(s, glia_numbered("features.", number).text, x, conv);
        built.maps[stage] = x;
        x = glia_max_pool(x, (glia_pool){.size = 2});
    }
    built.maps[5] = x;
    built.features = glia_dense_layers(s, 0, x, 7, blueprint);
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_recipe_size(recipe, &blueprint->problem, 32, blueprint->problem.pretrained ? 224 : 64);
    glia_tune_plain(recipe, blueprint);
}

static const glia_setting settings[] = {WIDTH_SETTING, DROPOUT_SETTING("0.5"), GRID_SETTING, {0}};

#define VGG(layers, late_depth) \
    static glia_built build##layers(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) { \
        return vgg(s, x, blueprint, late_depth); \
    } \
    const glia_network glia_vgg##layers##_network = { \
        IMAGENET_CLASSIFIER, \
        .name = "vgg" #layers, \
        .summary = #layers " layers: 3x3 convolutions, then three dense ones", \
        .paper = "Simonyan and Zisserman 2015, Very Deep Convolutional Networks for Large-Scale Image Recognition", \
        .fixed_size = true, \
        .smallest_size = 32, \
        .settings = settings, \
        .build = build##layers, \
        .head = "classifier.6", \
        .tune = tune, \
    }

VGG(16, 3);
VGG(19, 4);
