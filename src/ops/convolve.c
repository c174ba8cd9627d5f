/* Products: matmul, convolution, and convolution's two gradients. The reference kernels sum in float64. */
#include "ops/window.h"

#include <glia/sequence.h>

PORTABLE void matmul_kernel(const operands *k, int64_t item) {
    const view *a = &k->in[0], *b = &k->in[1];
    int ta = k->attr.ints[TRANSPOSE_A] != 0, tb = k->attr.ints[TRANSPOSE_B] != 0;
    position at = position_of(&k->out[0].shape, item);
    double sum = 0;
    for (int64_t i = 0; i < a->shape.dims[!ta]; i++)
        sum += (double)((float *)a->data)[at.at[0] * a->strides[ta] + i * a->strides[!ta]] *
               ((float *)b->data)[i * b->strides[tb] + at.at[1] * b->strides[!tb]];
    *float_at(&k->out[0], &at) = (float)sum;
}

/* convolve(x, weight) */
PORTABLE void convolve_kernel(const operands *k, int64_t item) {
    const view *x = &k->in[0], *w = &k->in[1];
    position p = position_of(&k->out[0].shape, item);
    int64_t channels = w->shape.dims[1], group = p.at[1] / (w->shape.dims[0] / k->attr.ints[WINDOW_GROUPS]);
    double sum = 0;
    for (int64_t r = 0; r < w->shape.dims[2]; r++)
        for (int64_t s = 0; s < w->shape.dims[3]; s++) {
            int64_t row = window_input(&k->attr, 0, p.at[2], r), column = window_input(&k->attr, 1, p.at[3], s);
            if (row >= 0 && row < x->shape.dims[2] && column >= 0 && column < x->shape.dims[3])
                for (int64_t c = 0; c < channels; c++)
                    sum += (double)*float_at4(x, p.at[0], group * channels + c, row, column) *
                           *float_at4(w, p.at[1], c, r, s);
        }
    *float_at(&k->out[0], &p) = (float)sum;
}

/* convolve_transposed(g, weight[, like x]): the gradient of x. */
PORTABLE void convolve_transposed_kernel(const operands *k, int64_t item) {
    const view *g = &k->in[0], *w = &k->in[1];
    position p = position_of(&k->out[0].shape, item);
    int64_t outs = w->shape.dims[0] / k->attr.ints[WINDOW_GROUPS], first = p.at[1] / w->shape.dims[1] * outs;
    double sum = 0;
    for (int64_t r = 0; r < w->shape.dims[2]; r++)
        for (int64_t s = 0; s < w->shape.dims[3]; s++) {
            int64_t row = window_output(&k->attr, 0, p.at[2], r, g->shape.dims[2]);
            int64_t column = window_output(&k->attr, 1, p.at[3], s, g->shape.dims[3]);
            for (int64_t o = first; row >= 0 && column >= 0 && o < first + outs; o++)
                sum +=
                    (double)*float_at4(g, p.at[0], o, row, column) * *float_at4(w, o, p.at[1] % w->shape.dims[1], r, s);
        }
    *float_at(&k->out[0], &p) = (float)sum;
}

/* convolve_weights(x, g, like weight): the gradient of the weight. */
PORTABLE void convolve_weights_kernel(const operands *k, int64_t item) {
    const view *x = &k->in[0], *g = &k->in[1], *w = &k->out[0];
    position p = position_of(&w->shape, item);
    int64_t channel = p.at[0] / (w->shape.dims[0] / k->attr.ints[WINDOW_GROUPS]) * w->shape.dims[1] + p.at[1];
    double sum = 0;
    for (int64_t image = 0; image < g->shape.dims[0]; image++)
        for (int64_t i = 0; i < g->shape.dims[2]; i++)
            for (int64_t j = 0; j < g->shape.dims[3]; j++) {
                int64_t row = window_input(&k->attr, 0, i, p.at[2]), column = window_input(&k->attr, 1, j, p.at[3]);
                if (row >= 0 && row < x->shape.dims[2] && column >= 0 && column < x->shape.dims[3])
                    sum += (double)*float_at4(x, image, channel, row, column) * *float_at4(g, image, p.at[0], i, j);
            }
    *float_at(w, &p) = (float)sum;
}

#ifndef __CUDACC__

static bool matmul_shape(node *n) {
    int ta = n->attr.ints[TRANSPOSE_A] != 0, tb = n->attr.ints[TRANSPOSE_B] != 0;
    if (n->in[0]->shape.rank != 2 || n->in[1]->shape.rank != 2)
        return glia_refuse(n, "expected two matrices");
    if (!dims_agree(glia_dim(n->in[0], !ta), glia_dim(n->in[1], tb)))
        return glia_refuse(n, "the inner dimensions differ");
    n->out[0]->shape = (glia_shape){2, {glia_dim(n->in[0], ta), glia_dim(n->in[1], !tb)}};
    return true;
}

static double matmul_operations(const node *n) {
    return 2 * (double)count_of(n->out[0]) * (double)glia_dim(n->in[0], !n->attr.ints[TRANSPOSE_A]);
}

static void matmul_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *a = n->in[0], *b = n->in[1];
    bool ta = n->attr.ints[TRANSPOSE_A], tb = n->attr.ints[TRANSPOSE_B];
    d[0] = ta ? APPLY(n->op, INTS(tb, true), b, g[0], a) : APPLY(n->op, INTS(false, !tb), g[0], b, a);
    d[1] = tb ? APPLY(n->op, INTS(true, ta), g[0], a, b) : APPLY(n->op, INTS(!ta, false), a, g[0], b);
}

static const char *matmul_onnx(const node *n, onnx_writer *w) {
    bool ta = n->attr.ints[TRANSPOSE_A], tb = n->attr.ints[TRANSPOSE_B];
    return ONNX_WITH("Gemm", (INT_ATTRIBUTE("transA", ta), INT_ATTRIBUTE("transB", tb)), w->in[0], w->in[1]);
}

static glia_tensor *matmul_sample(sampler *s) {
    int64_t most = 4 * s->scale * s->scale * s->scale, dims[3];
    for (int i = 0; i < 3; i++)
        dims[i] = sample_int(s, 1, sample_int(s, 0, 2) ? most : 4);
    bool ta = sample_int(s, 0, 1), tb = sample_int(s, 0, 1);
    glia_tensor *a = glia_sample(s, (glia_shape){2, {dims[ta], dims[!ta]}});
    return glia_matmul(a, glia_sample(s, (glia_shape){2, {dims[1 + tb], dims[2 - tb]}}), ta, tb);
}

const op glia_matmul_op = {"matmul",
                           .least_inputs = 2,
                           .most_inputs = 3,
                           .shape_only = 4,
                           .ints = {"transpose_a", "transpose_b"},
                           .shape = matmul_shape,
                           .kernel = matmul_kernel,
                           .operations = matmul_operations,
                           .gradient = matmul_gradient,
                           .sample = matmul_sample,
                           .onnx = matmul_onnx};

glia_tensor *glia_matmul(glia_tensor *a, glia_tensor *b, bool transpose_a, bool transpose_b) {
    return APPLY(&glia_matmul_op, INTS(transpose_a, transpose_b), a, b);
}

static bool convolved_shape(node *n, const glia_tensor *x, const glia_tensor *w, glia_shape *y) {
    int64_t *ints = n->attr.ints;
    if (w->shape.rank != 4 || count_of(w) == GLIA_FREE)
        return glia_refuse(n, "expected a weight of [out, channels, height, width]");
    ints[WINDOW_SIZE] = w->shape.dims[2];
    ints[WINDOW_SIZE + 1] = w->shape.dims[3];
    ints[WINDOW_CEIL] = false;
    if (!glia_window_shape(n, x, y))
        return false;
    if (w->shape.dims[0] % ints[WINDOW_GROUPS] || !dims_agree(y->dims[1], w->shape.dims[1] * ints[WINDOW_GROUPS]))
        return glia_refuse(n, "the channels do not suit the weight in %d group(s)", (int)ints[WINDOW_GROUPS]);
    y->dims[1] = w->shape.dims[0];
    return true;
}

static bool convolve_shape(node *n) {
    return convolved_shape(n, n->in[0], n->in[1], &n->out[0]->shape);
}

static bool transposed_shape(node *n) {
    const glia_tensor *g = n->in[0], *w = n->in[1];
    const int64_t *ints = n->attr.ints;
    glia_tensor *x = n->out[0];
    glia_shape y = {0};
    x->shape = (glia_shape){4, {glia_dim(g, 0), GLIA_FREE, GLIA_FREE, GLIA_FREE}};
    if (!convolved_shape(n, x, w, &y)) /* which checks the attributes before they are used */
        return false;
    if (g->shape.rank != 4 || n->in[n->input_count - 1]->shape.rank != 4)
        return glia_refuse(n, "expected [batch, channels, height, width]");
    x->shape.dims[1] = w->shape.dims[1] * ints[WINDOW_GROUPS];
    for (int along = 0; along < 2; along++) {
        int64_t *side = &x->shape.dims[2 + along], given = glia_dim(g, 2 + along);
        if (n->input_count > 2)
            *side = glia_dim(n->in[2], 2 + along);
        else if (given != GLIA_FREE)
            *side = max64(0, window_input(&n->attr, along, min64(given, INT32_MAX) - 1, ints[WINDOW_SIZE + along] - 1) +
                                 1 - ints[WINDOW_PAD + along]);
        if (!*side)
            return glia_refuse(n, "the padding leaves nothing");
    }
    return convolved_shape(n, x, w, &y) && glia_check_gradient(n, g, y);
}

static bool weights_shape(node *n) {
    glia_shape y = {0};
    return convolved_shape(n, n->in[0], n->in[2], &y) && glia_check_gradient(n, n->in[1], y) && glia_shape_of_last(n);
}

static double convolve_operations(const node *n) {
    const glia_tensor *y = n->op == &glia_convolve_op ? n->out[0] : n->in[n->op == &glia_convolve_weights_op];
    const glia_tensor *w = n->in[1 + (n->op == &glia_convolve_weights_op)];
    return 2 * (double)count_of(y) * (double)count_of(w) / (double)glia_dim(w, 0);
}

/* The input's gradient comes first, so that the weight's update can follow the weight's gradient at once. */
static void convolve_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_convolve_transposed_op, n->attr, g[0], n->in[1], n->in[0]);
    d[1] = APPLY(&glia_convolve_weights_op, n->attr, n->in[0], g[0], n->in[1]);
}

static void transposed_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_convolve_op, n->attr, g[0], n->in[1]);
    d[1] = APPLY(&glia_convolve_weights_op, n->attr, g[0], n->in[0], n->in[1]);
}

/* Another tensor's size may be known only in a run. So the far edges are left whole, then cut or padded to it. */
static const char *transposed_onnx(const node *n, onnx_writer *w) {
    const int64_t *ints = n->attr.ints, *pad = ints + WINDOW_PAD;
    bool sized = n->input_count > 2;
    const char *y = ONNX_WITH("ConvTranspose",
                              (INTS_ATTRIBUTE("strides", 2, ints[WINDOW_STRIDE], ints[WINDOW_STRIDE + 1]),
                               INTS_ATTRIBUTE("pads", 4, pad[0], pad[1], sized ? 0 : pad[0], sized ? 0 : pad[1]),
                               INTS_ATTRIBUTE("dilations", 2, ints[WINDOW_DILATION], ints[WINDOW_DILATION + 1]),
                               INT_ATTRIBUTE("group", ints[WINDOW_GROUPS])),
                              w->in[0], w->in[1]);
    if (!sized)
        return y;
    onnx_attribute sides = INT_ATTRIBUTE("start", 2);
    const char *lacking = ONNX("Sub", ONNX_WITH("Shape", (sides), w->in[2]), ONNX_WITH("Shape", (sides), y));
    return ONNX("Pad", y,
                ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 0)), onnx_integers(w, (int64_t[6]){0}, 6), lacking));
}

static const char *convolve_onnx(const node *n, onnx_writer *w) {
    const int64_t *ints = n->attr.ints;
    onnx_attribute dilations = INTS_ATTRIBUTE("dilations", 2, ints[WINDOW_DILATION], ints[WINDOW_DILATION + 1]);
    return ONNX_WITH("Conv", (ONNX_WINDOW(ints), dilations, INT_ATTRIBUTE("group", ints[WINDOW_GROUPS])), w->in[0],
                     w->in[1]);
}

static glia_tensor *convolve_sample(sampler *s) {
    enum { ANY, SQUARE, POINT, GROUPED, DEPTHWISE } kind = sample_int(s, ANY, DEPTHWISE);
    int64_t wide = 3 * s->scale * s->scale, size[2], side[2];
    int64_t in = kind == DEPTHWISE ? 1 : sample_int(s, 1, wide), out = kind == DEPTHWISE ? 1 : sample_int(s, 1, wide);
    if (s->scale > 1 && kind != DEPTHWISE && !sample_int(s, 0, 3)) { /* to or from a picture's few channels */
        int64_t ends[] = {sample_int(s, 1, 3), 16 * sample_int(s, 1, s->scale)}, turned = sample_int(s, 0, 1);
        in = ends[turned];
        out = ends[!turned];
    }
    glia_convolve_options options = {.groups = kind == DEPTHWISE ? sample_int(s, 2, wide) : kind == GROUPED ? 2 : 1};
    for (int i = 0; i < 2; i++) {
        bool plain = kind == SQUARE || kind == POINT;
        size[i] = kind == POINT ? 1 : kind != SQUARE ? sample_int(s, 1, 4) : i ? size[0] : sample_int(s, 0, 2) ? 3 : 5;
        options.stride[i] = plain ? 1 : sample_int(s, 1, 3);
        options.dilation[i] = plain ? 1 : sample_int(s, 1, 2);
        options.pad[i] = kind == POINT ? 0 : sample_int(s, 0, 2);
        side[i] =
            max64(1, (size[i] - 1) * options.dilation[i] + 1 - 2 * options.pad[i]) + sample_int(s, 0, 3 * s->scale);
    }
    glia_tensor *x =
        glia_sample(s, (glia_shape){4, {sample_int(s, 1, 1 + s->scale), in * options.groups, side[0], side[1]}});
    glia_tensor *weight = glia_sample(s, (glia_shape){4, {out * options.groups, in, size[0], size[1]}});
    if (kind == ANY && size[1] <= side[1] && !sample_int(s, 0, 2))
        return glia_convolve_causal(x, weight, sample_int(s, 1, 4 * s->scale));
    return glia_convolve(x, weight, options);
}

static glia_tensor *transposed_sample(sampler *s) {
    int64_t wide = 3 * s->scale * s->scale, size = sample_int(s, 2, 4), groups = sample_int(s, 1, 2);
    int stride = sample_int(s, 1, 3), pad = sample_int(s, 0, size / 2 - 1);
    glia_shape shape = {4, {sample_int(s, 1, 2), groups * sample_int(s, 1, wide)}}, like = {4, {1, 1}};
    for (int axis = 2; axis < 4; axis++) {
        shape.dims[axis] = sample_int(s, 1, 2 * s->scale);
        like.dims[axis] = (shape.dims[axis] - 1) * stride - 2 * pad + size + sample_int(s, 0, stride - 1);
    }
    glia_tensor *x = glia_sample(s, shape);
    glia_tensor *weight = glia_sample(s, (glia_shape){4, {shape.dims[1], sample_int(s, 1, wide), size, size}});
    return glia_convolve_transposed(x, weight, sample_int(s, 0, 1) ? glia_sample(s, like) : NULL,
                                    (glia_convolve_options){{stride, stride}, {pad, pad}, .groups = (int)groups});
}

#define CONVOLUTION WINDOW_NAMES, .shape_only = 4, .operations = convolve_operations, .lower = glia_split_dilation
const op glia_convolve_op = {"convolve",
                             CONVOLUTION,
                             .least_inputs = 2,
                             .shape = convolve_shape,
                             .kernel = convolve_kernel,
                             .gradient = convolve_gradient,
                             .sample = convolve_sample,
                             .onnx = convolve_onnx};
const op glia_convolve_transposed_op = {"convolve_transposed",
                                        CONVOLUTION,
                                        .least_inputs = 2,
                                        .most_inputs = 3,
                                        .shape = transposed_shape,
                                        .kernel = convolve_transposed_kernel,
                                        .gradient = transposed_gradient,
                                        .sample = transposed_sample,
                                        .onnx = transposed_onnx};
const op glia_convolve_weights_op = {"convolve_weights", CONVOLUTION, .least_inputs = 3, .shape = weights_shape,
                                     .kernel = convolve_weights_kernel};

static attributes convolve_attributes(glia_convolve_options o) {
    return INTS(o.stride[0], o.stride[1], o.pad[0], o.pad[1], o.dilation[0], o.dilation[1], 0, 0, o.groups);
}

glia_tensor *glia_convolve(glia_tensor *x, glia_tensor *weight, glia_convolve_options options) {
    return APPLY(&glia_convolve_op, convolve_attributes(options), x, weight);
}

glia_tensor *glia_convolve_causal(glia_tensor *x, glia_tensor *weight, int dilation) {
    attributes attr = convolve_attributes((glia_convolve_options){.dilation = {dilation}});
    attr.ints[WINDOW_PAD] = (glia_dim(weight, 2) - 1) * max64(dilation, 1);
    attr.ints[WINDOW_CAUSAL] = true;
    return APPLY(&glia_convolve_op, attr, x, weight);
}

glia_tensor *glia_convolve_transposed(glia_tensor *x, glia_tensor *weight, glia_tensor *like,
                                      glia_convolve_options options) {
    return glia_apply(&glia_convolve_transposed_op, (glia_tensor *[]){x, weight, like}, like ? 3 : 2,
                      convolve_attributes(options));
}

#endif
