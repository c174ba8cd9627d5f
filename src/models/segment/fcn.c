/* FCN-8s (Long et al., 2015), with its enlarging fixed as bilinear. In place of VGG's dense layers, each map passes
 * through a 3x3 convolution before it is scored. */
#include "models/segment/parts.h"

static const char *const heads[] = {"head", "skip1", "skip2"};

static glia_built build(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    encoding e = glia_encode(&s, input, blueprint, 0);
    glia_tensor *sum = NULL;
    for (int i = 0; i < 3 && i <= e.deepest && e.maps[e.deepest - i]; i++) {
        glia_conv conv = {.out = glia_widen(blueprint, 128), .size = 3};
        glia_tensor *x = glia_unit(s, glia_numbered("decoder.", i).text, e.maps[e.deepest - i], conv);
        x = glia_pixel_scores(s, heads[i], x, blueprint);
        sum = i ? glia_add(x, glia_resize(sum, x, GLIA_BILINEAR)) : x;
    }
    return (glia_built){.logits = glia_resize(sum, input, GLIA_BILINEAR)};
}

const glia_network glia_fcn_network = {
    SEGMENTER(3, 500, 500, 21),
    .name = "fcn",
    .summary = "scores from a classifier's last three maps, enlarged and added",
    .paper = "Long et al. 2015, Fully Convolutional Networks for Semantic Segmentation",
    .settings = glia_backboned_settings,
    .build = build,
    .side_heads = {"skip1", "skip2"},
};
