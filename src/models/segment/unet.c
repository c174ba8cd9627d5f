/* U-Net (Ronneberger et al., 2015), with padding and batch norm. A width of 4 gives the paper's channels. */
#include "models/segment/parts.h"

static glia_built build(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    encoding e = glia_encode(&s, input, blueprint, 0);
    glia_tensor *x = e.maps[e.deepest];
    for (int level = e.deepest - 1; level >= 0; level--) {
        glia_scope up = glia_nest(s, "decoder.%d", level);
        glia_tensor *skip = e.maps[level];
        glia_conv conv = {.out = glia_level_width(blueprint, level), .size = 3};
        x = glia_conv_transposed2d(up, "up", x, NULL,
                                   (glia_conv){.out = conv.out, .size = 2, .stride = 2, .bias = true});
        x = glia_resize(x, skip ? skip : input, GLIA_BILINEAR); /* which does nothing unless a side was odd */
        if (skip)
            x = glia_concat((glia_tensor *[]){skip, x}, 2, 1);
        x = glia_unit(up, "1", glia_unit(up, "0", x, conv), conv);
    }
    return (glia_built){.logits = glia_pixel_scores(s, "head", x, blueprint)};
}

const glia_network glia_unet_network = {
    SEGMENTER(1, 512, 512, 2),
    .name = "unet",
    .summary = "a decoder that reads the encoder's maps at every size",
    .paper = "Ronneberger et al. 2015, U-Net: Convolutional Networks for Biomedical Image Segmentation",
    .settings = glia_encoder_settings,
    .build = build,
};
