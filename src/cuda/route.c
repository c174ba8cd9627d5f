#include "cuda/route.h"

#include "ops/sequence.h"
#include "ops/window.h"

enum { SHORTEST_TEAM_REDUCTION = 64 };

convolution_pass glia_convolution_pass(const node *n) {
    return is_op(n, "convolve")              ? MAKES_OUTPUT
           : is_op(n, "convolve_transposed") ? MAKES_INPUT
           : is_op(n, "convolve_weights")    ? MAKES_WEIGHT
                                             : NO_CONVOLUTION;
}

static bool sees_one_pixel(const int64_t *window) {
    bool one = window[WINDOW_GROUPS] == 1;
    for (int along = 0; along < 2; along++)
        one &= window[WINDOW_SIZE + along] == 1 && window[WINDOW_STRIDE + along] == 1 && !window[WINDOW_PAD + along];
    return one;
}

route glia_route(const plan *p, const node *n) {
    if (!n)
        return BY_PROGRAM;
    if (n->op->kind == OP_HOST)
        return BY_HOST;
    if (p->reference)
        return BY_REFERENCE;
    if (glia_convolution_pass(n) != NO_CONVOLUTION && !n->attr.ints[WINDOW_CAUSAL])
        return sees_one_pixel(n->attr.ints) ? BY_PRODUCT : BY_CONVOLUTION;
    if (is_op(n, "matmul"))
        return BY_PRODUCT;
    bool reduces = n->op->kind == OP_SUM || n->op->kind == OP_MOMENTS || is_op(n, "max");
    return reduces && count_of(n->in[0]) >= SHORTEST_TEAM_REDUCTION * count_of(n->out[0]) ? BY_TEAM : BY_REFERENCE;
}

/* cuBLAS takes a matrix either way round. */
static axis_order matrix_order(const glia_tensor *t) {
    return t->place.order.known && t->shape.rank == 2 ? t->place.order : glia_row_major(2);
}

void glia_cuda_wish(const node *n, wishes *w) {
    if (glia_convolution_pass(n) != NO_CONVOLUTION) {
        w->in[0] = w->in[1] = w->out[0] = glia_order("0231");
        w->dense = 3;
        w->epilogue = true;
    } else if (is_op(n, "matmul")) {
        for (int i = 0; i < 2; i++)
            w->in[i] = matrix_order(n->in[i]);
        w->out[0] = matrix_order(n->input_count > 2 ? n->in[2] : n->out[0]);
        w->epilogue = true;
    } else if (is_op(n, "recur") || is_op(n, "unrecur")) { /* neighbouring units read neighbouring weights */
        w->in[RECUR_WEIGHT] = glia_order(is_op(n, "recur") ? "10" : "01");
    }
}

static matrix transposed(matrix m, bool indeed) {
    return indeed ? (matrix){m.data, m.columns, m.rows, m.stride, !m.by_columns} : m;
}

/* Images and 1 x 1 weights have a column for each channel. A result is dense, whatever its tensor's strides. */
static matrix matrix_of(const glia_tensor *t, float *result) {
    axis_order order = t->shape.rank == 2 ? t->place.order : glia_order("0231");
    grid size = glia_grid(t->shape, order), strides = {.rows = size.columns};
    if (!result && t->shape.rank == 2)
        glia_grid_strides(t->shape, t->place.strides, t->shape, order, &strides);
    matrix m = {result ? result : t->place.data, size.images * size.rows, size.columns, strides.rows};
    return transposed(m, axis_at(&order, 0) == 1);
}

/* A result that lies by rows is made as its transpose. */
product glia_product_of(const node *n, float *result) {
    convolution_pass pass = glia_convolution_pass(n);
    bool plain = pass == NO_CONVOLUTION, learns = pass == MAKES_WEIGHT;
    matrix left = transposed(matrix_of(n->in[learns], NULL), plain ? n->attr.ints[TRANSPOSE_A] : learns);
    matrix right =
        transposed(matrix_of(n->in[!learns], NULL), plain ? n->attr.ints[TRANSPOSE_B] : pass == MAKES_OUTPUT);
    matrix out = matrix_of(n->out[0], result);
    bool flip = !out.by_columns;
    return (product){transposed(flip ? right : left, flip), transposed(flip ? left : right, flip),
                     transposed(out, flip)};
}

void glia_step_operands(const step *s, float *result, operands *k) {
    glia_operands(s->node, k);
    if (s->epilogue) {
        k->out[0].data = result;
        glia_dense_strides(k->out[0].shape, s->epilogue->order, k->out[0].strides);
    }
}
