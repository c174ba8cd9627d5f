/* What convolutions and pools share: a window that slides over [batch, channels, height, width]. */
#ifndef GLIA_OPS_WINDOW_H
#define GLIA_OPS_WINDOW_H

#include "ops/list.h"

GLIA_BEGIN

/* The attributes. The first four are pairs, for height then width. A convolution's size is its weight's. A causal
 * window has no padding below the input. */
enum { WINDOW_STRIDE = 0, WINDOW_PAD = 2, WINDOW_DILATION = 4, WINDOW_SIZE = 6 };
enum { WINDOW_GROUPS = 8, WINDOW_CEIL, WINDOW_CAUSAL };
#define WINDOW_NAMES \
    .ints = {"stride_y", "stride_x", "pad_y",  "pad_x", "dilation_y", "dilation_x", \
             "size_y",   "size_x",   "groups", "ceil",  "causal"}

/* The attributes that ONNX's convolutions and pools share. */
#define ONNX_WINDOW(ints) \
    INTS_ATTRIBUTE("kernel_shape", 2, (ints)[WINDOW_SIZE], (ints)[WINDOW_SIZE + 1]), \
        INTS_ATTRIBUTE("strides", 2, (ints)[WINDOW_STRIDE], (ints)[WINDOW_STRIDE + 1]), \
        INTS_ATTRIBUTE("pads", 4, (ints)[WINDOW_PAD], (ints)[WINDOW_PAD + 1], \
                       (ints)[WINDOW_CAUSAL] ? 0 : (ints)[WINDOW_PAD], (ints)[WINDOW_PAD + 1])

/* Along height (0) or width (1): the input that an output reads with one tap. It may lie outside the input. */
PORTABLE int64_t window_input(const attributes *a, int along, int64_t output, int64_t tap) {
    return output * a->ints[WINDOW_STRIDE + along] - a->ints[WINDOW_PAD + along] +
           tap * a->ints[WINDOW_DILATION + along];
}

/* The output, of `outputs`, that reads an input with one tap; -1 if none does. */
PORTABLE int64_t window_output(const attributes *a, int along, int64_t input, int64_t tap, int64_t outputs) {
    int64_t distance = input - window_input(a, along, 0, tap), stride = a->ints[WINDOW_STRIDE + along];
    return distance >= 0 && distance % stride == 0 && distance / stride < outputs ? distance / stride : -1;
}

/* For shape rules: checks the attributes, and gives the shape that the window makes of `input`, with its channels. */
bool glia_window_shape(node *n, const glia_tensor *input, glia_shape *output);

/* For shape rules: whether `gradient` can have the shape `expected`. */
bool glia_check_gradient(node *n, const glia_tensor *gradient, glia_shape expected);

/* The `lower` rule of a convolution and its two gradients. */
glia_tensor *glia_split_dilation(const node *n);

/* matmul(a, b, like) may name a tensor whose order in memory suits its result. */
enum { TRANSPOSE_A, TRANSPOSE_B };

GLIA_END
#endif
