/* Ops for shapes and products that attention and imported graphs need. */
#include "ops/list.h"

PORTABLE void zeros_kernel(const operands *k, int64_t item) {
    position at = position_of(&k->out[0].shape, item);
    *float_at(&k->out[0], &at) = 0;
}

PORTABLE void batch_matmul_kernel(const operands *k, int64_t item) {
    position at = position_of(&k->out[0].shape, item), a = at, b = at;
    double sum = 0;
    for (a.at[2] = b.at[1] = 0; a.at[2] < k->in[0].shape.dims[2]; a.at[2]++, b.at[1]++)
        sum += (double)*float_at(&k->in[0], &a) * *float_at(&k->in[1], &b);
    *float_at(&k->out[0], &at) = (float)sum;
}

#ifndef __CUDACC__

/* ---- zeros(like): the attributes are the rank, then numbers or GLIA_DIM_OF(axis) ---- */

static bool zeros_shape(node *n) {
    const int64_t *ints = n->attr.ints;
    glia_shape *out = &n->out[0]->shape;
    if (ints[0] < 0 || ints[0] > GLIA_MAX_RANK)
        return glia_refuse(n, "a shape has at most %d axes", GLIA_MAX_RANK);
    for (out->rank = 0; out->rank < ints[0]; out->rank++) {
        int64_t dim = ints[1 + out->rank];
        if (dim < 1 && (dim >= GLIA_FREE || -2 - dim >= n->in[0]->shape.rank))
            return glia_refuse(n, "dimension %d of the new shape is not valid", out->rank);
        out->dims[out->rank] = dim < 1 ? n->in[0]->shape.dims[-2 - dim] : dim;
    }
    return true;
}

const op glia_zeros_op = {"zeros",
                          .least_inputs = 1,
                          .shape_only = 1,
                          .ints = {"rank", "dim0", "dim1", "dim2", "dim3", "dim4", "dim5"},
                          .shape = zeros_shape,
                          .kernel = zeros_kernel};

glia_tensor *glia_zeros(glia_shape shape, glia_tensor *like) {
    const int64_t *d = shape.dims;
    return APPLY(&glia_zeros_op, INTS(shape.rank, d[0], d[1], d[2], d[3], d[4], d[5]), like);
}

/* ---- batch_matmul([batch, rows, inner], [batch, inner, columns]) ---- */

static bool batch_shape(node *n) {
    const glia_tensor *a = n->in[0], *b = n->in[1];
    if (a->shape.rank != 3 || b->shape.rank != 3 || !dims_agree(glia_dim(a, 0), glia_dim(b, 0)) ||
        !dims_agree(glia_dim(a, 2), glia_dim(b, 1)))
        return glia_refuse(n, "expected two batches of matrices that can be multiplied");
    n->out[0]->shape = (glia_shape){3, {glia_dim(a, 0), glia_dim(a, 1), glia_dim(b, 2)}};
    return true;
}

static glia_tensor *matrix_at(glia_tensor *x, int64_t index) {
    return glia_reshape(glia_slice(x, 0, index, 1), (glia_shape){2, {glia_dim(x, 1), glia_dim(x, 2)}}, NULL);
}

static double batch_operations(const node *n) {
    return 2 * (double)count_of(n->out[0]) * (double)glia_dim(n->in[0], 2);
}

/* Large matrices are worth a product each, which threads share. */
static glia_tensor *batch_lower(const node *n) {
    enum { SMALL_MATRIX = 1 << 17, SMALL_PRODUCT = 1 << 24 };
    int64_t matrix = count_of(n->in[1]) / glia_dim(n->in[1], 0);
    if (matrix <= SMALL_MATRIX && glia_dim(n->in[0], 1) <= SMALL_PRODUCT / matrix)
        return n->out[0];
    glia_tensor *all = NULL;
    for (int64_t i = 0; i < glia_dim(n->in[0], 0) && (all || !i); i++) {
        glia_tensor *next = glia_matmul(matrix_at(n->in[0], i), matrix_at(n->in[1], i), false, false);
        all = i ? glia_concat((glia_tensor *[]){all, next}, 2, 0) : next;
    }
    return glia_reshape(all, n->out[0]->shape, NULL);
}

static void batch_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    const int swapped[] = {0, 2, 1};
    d[0] = APPLY(n->op, NO_ATTRIBUTES, g[0], glia_permute(n->in[1], swapped));
    d[1] = APPLY(n->op, NO_ATTRIBUTES, glia_permute(n->in[0], swapped), g[0]);
}

static const char *batch_onnx(const node *n, onnx_writer *w) {
    (void)n;
    return ONNX("MatMul", w->in[0], w->in[1]);
}

static glia_tensor *batch_sample(sampler *s) {
    glia_shape shape = glia_sample_shape(s, 3);
    glia_tensor *a = glia_sample(s, shape);
    shape = (glia_shape){3, {shape.dims[0], shape.dims[2], sample_int(s, 1, 5 * s->scale)}};
    return APPLY(&glia_batch_matmul_op, NO_ATTRIBUTES, a, glia_sample(s, shape));
}

const op glia_batch_matmul_op = {"batch_matmul",
                                 .least_inputs = 2,
                                 .shape = batch_shape,
                                 .lower = batch_lower,
                                 .gradient = batch_gradient,
                                 .onnx = batch_onnx,
                                 .sample = batch_sample,
                                 .kernel = batch_matmul_kernel,
                                 .operations = batch_operations,
                                 .row_major_outputs = true};

#endif
