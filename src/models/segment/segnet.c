/* SegNet (Badrinarayanan et al., 2017), with two convolutions at each size. Where a backbone shrinks by striding, the
 * indices are those of a max pool over its map. */
#include "models/segment/parts.h"

#include <math.h>

static glia_built build(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    encoding e = glia_encode(&s, input, blueprint, 0);
    glia_tensor *x = e.maps[e.deepest];
    for (int level = e.deepest - 1; level >= 0 && e.maps[level]; level--) {
        glia_scope up = glia_nest(s, "decoder.%d", level);
        glia_tensor *pooled = e.pooled[level] ? e.pooled[level] : glia_max_pool(e.maps[level], (glia_pool){.size = 2});
        glia_conv conv = {.out = (int)glia_dim(pooled, 1), .size = 3};
        x = glia_max_unpool(glia_resize(glia_unit(up, "0", x, conv), pooled, GLIA_BILINEAR), pooled);
        conv.out = (int)fmin(conv.out, glia_level_width(blueprint, level));
        x = glia_unit(up, "1", x, conv);
    }
    return (glia_built){.logits = glia_resize(glia_pixel_scores(s, "head", x, blueprint), input, GLIA_BILINEAR)};
}

const glia_network glia_segnet_network = {
    SEGMENTER(3, 480, 360, 11),
    .name = "segnet",
    .summary = "a decoder that puts values back where the encoder's pools found them",
    .paper = "Badrinarayanan et al. 2017, SegNet: A Deep Convolutional Encoder-Decoder Architecture for Image "
             "Segmentation",
    .settings = glia_encoder_settings,
    .build = build,
};
