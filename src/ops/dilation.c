/* A dilated 3x3 convolution is an ordinary one over each phase of its input: the pixels that are a dilation apart. With
 * the phases as a larger batch, Winograd's method applies to all three passes. */
#include "ops/window.h"

#ifndef __CUDACC__

enum { FEWEST_PRODUCTS = 64 * 64, TILE = 4 };

static bool is_worth_splitting(const node *n, const glia_tensor *x, const glia_tensor *weight) {
    const int64_t *ints = n->attr.ints, apart = ints[WINDOW_DILATION];
    int64_t pixels = 1, tiled = 1; /* the second includes what padding and partial tiles add */
    for (int along = 0; along < 2; along++) {
        int64_t side = glia_dim(x, 2 + along);
        if (ints[WINDOW_SIZE + along] != 3 || ints[WINDOW_STRIDE + along] != 1 || ints[WINDOW_PAD + along] != apart ||
            ints[WINDOW_DILATION + along] != apart || apart == 1 || side < apart || ints[WINDOW_CAUSAL])
            return false;
        pixels *= side;
        tiled *= round_up(side, apart * TILE);
    }
    return tiled < 2 * pixels && glia_dim(weight, 0) * glia_dim(weight, 1) >= FEWEST_PRODUCTS * ints[WINDOW_GROUPS];
}

static glia_tensor *to_phases(glia_tensor *x, int64_t apart) {
    for (int axis = 2; axis < 4; axis++) {
        int64_t lacking = round_up(glia_dim(x, axis), apart) - glia_dim(x, axis);
        if (lacking) {
            glia_tensor *zeros = glia_expand_like(glia_scalar(x->graph, 0), x);
            x = glia_concat((glia_tensor *[]){x, glia_slice(zeros, axis, 0, lacking)}, 2, axis);
        }
    }
    int64_t batch = glia_dim(x, 0), channels = glia_dim(x, 1);
    int64_t height = glia_dim(x, 2) / apart, width = glia_dim(x, 3) / apart;
    x = glia_reshape(x, (glia_shape){6, {batch, channels, height, apart, width, apart}}, NULL);
    x = glia_permute(x, (int[]){0, 3, 5, 2, 4, 1});
    x = glia_reshape(x, (glia_shape){4, {batch * apart * apart, height, width, channels}}, NULL);
    return glia_permute(x, (int[]){0, 3, 1, 2});
}

static glia_tensor *from_phases(glia_tensor *y, int64_t apart, glia_shape shape) {
    int64_t batch = shape.dims[0], channels = shape.dims[1], height = glia_dim(y, 2), width = glia_dim(y, 3);
    y = glia_reshape(y, (glia_shape){6, {batch, apart, apart, channels, height, width}}, NULL);
    y = glia_permute(y, (int[]){0, 4, 1, 5, 2, 3});
    y = glia_reshape(y, (glia_shape){4, {batch, height * apart, width * apart, channels}}, NULL);
    y = glia_permute(y, (int[]){0, 3, 1, 2});
    bool padded = glia_dim(y, 2) != shape.dims[2] || glia_dim(y, 3) != shape.dims[3];
    return padded ? glia_copy(glia_slice(glia_slice(y, 2, 0, shape.dims[2]), 3, 0, shape.dims[3])) : y;
}

glia_tensor *glia_split_dilation(const node *n) {
    bool learns = n->op == &glia_convolve_weights_op;
    int64_t apart = n->attr.ints[WINDOW_DILATION];
    if (!is_worth_splitting(n, n->in[0], n->in[1 + learns]))
        return n->out[0];
    attributes plain = n->attr;
    plain.ints[WINDOW_PAD] = plain.ints[WINDOW_PAD + 1] = plain.ints[WINDOW_DILATION] =
        plain.ints[WINDOW_DILATION + 1] = 1;
    glia_tensor *x = to_phases(n->in[0], apart);
    if (learns)
        return APPLY(n->op, plain, x, to_phases(n->in[1], apart), n->in[2]);
    glia_tensor *y =
        n->op == &glia_convolve_op ? APPLY(n->op, plain, x, n->in[1]) : APPLY(n->op, plain, x, n->in[1], x);
    return from_phases(y, apart, n->out[0]->shape);
}

#endif
