/* DeepLabv3+ (Chen et al., 2018) at an output stride of 16, with half the paper's channels in the pyramid and a quarter
 * in the decoder. The pyramid's rates, 6, 12 and 18 at the paper's size, shrink with the training size. */
#include "models/segment/parts.h"

#include <math.h>

enum { STRIDE = 16, PAPER_SIDE = 513, PAPER_RATE = 6 };

/* The paper pools the whole image. This pools a training window round each pixel, so a larger image or a tile of one is
 * seen as in training. */
static glia_tensor *surroundings(glia_scope s, glia_tensor *x, int width, int side) {
    glia_pool window = {.size = side / 2 * 2 + 1, .stride = 1, .pad = side / 2};
    x = glia_conv2d(s, "pool", x, (glia_conv){.out = width, .size = 1, .bias = true});
    glia_tensor *zeros = glia_scale(glia_stop_gradient(glia_slice(x, 1, 0, 1)), 0);
    glia_tensor *inside = glia_average_pool(glia_add(zeros, glia_scalar(s.graph, 1)), window);
    return glia_relu(glia_divide(glia_average_pool(x, window), inside));
}

static glia_tensor *pyramid(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    double side = fmin(sqrt((double)blueprint->problem.height * blueprint->problem.width), PAPER_SIDE);
    int width = glia_widen(blueprint, 128), rate = (int)fmax(1, round(PAPER_RATE * side / PAPER_SIDE));
    glia_tensor *branches[5];
    for (int i = 0; i < 4; i++)
        branches[i] = glia_unit(s, glia_numbered("", i).text, x,
                                (glia_conv){.out = width, .size = i ? 3 : 1, .dilation = i * rate});
    branches[4] = surroundings(s, x, width, (int)(side / STRIDE));
    return glia_unit(s, "project", glia_concat(branches, 5, 1), (glia_conv){.out = width, .size = 1});
}

static glia_built build(glia_scope s, glia_tensor *input, const glia_blueprint *blueprint) {
    encoding e = glia_encode(&s, input, blueprint, STRIDE);
    glia_scope decoder = glia_nest(s, "decoder");
    glia_tensor *x = pyramid(glia_nest(s, "pyramid"), e.maps[e.deepest], blueprint);
    glia_tensor *detail = glia_unit(decoder, "detail", e.maps[e.deepest < 2 ? e.deepest : 2],
                                    (glia_conv){.out = glia_widen(blueprint, 32), .size = 1});
    glia_conv conv = {.out = glia_widen(blueprint, 64), .size = 3};
    x = glia_concat((glia_tensor *[]){detail, glia_resize(x, detail, GLIA_BILINEAR)}, 2, 1);
    x = glia_unit(decoder, "1", glia_unit(decoder, "0", x, conv), conv);
    return (glia_built){.logits = glia_resize(glia_pixel_scores(s, "head", x, blueprint), input, GLIA_BILINEAR)};
}

const glia_network glia_deeplab_network = {
    SEGMENTER(3, PAPER_SIDE, PAPER_SIDE, 21),
    .name = "deeplab",
    .summary = "atrous convolutions and a pyramid of them, with a small decoder",
    .paper = "Chen et al. 2018, Encoder-Decoder with Atrous Separable Convolution for Semantic Image Segmentation",
    .settings = glia_backboned_settings,
    .build = build,
};
