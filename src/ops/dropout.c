/* dropout(x, clock). Its mask is a function of the clock and the attribute `stream`, so the gradient draws it again. */
#include "ops/list.h"

enum { MASK_BLOCK = 64 }; /* elements in a work item */

/* dropout_mask(clock, like x) is [examples, the elements of one]. */
PORTABLE void dropout_mask_kernel(const operands *k, int64_t item) {
    const view *mask = &k->out[0];
    const int64_t *clock = (const int64_t *)k->in[0].data;
    int64_t length = mask->shape.dims[1], blocks = (length + MASK_BLOCK - 1) / MASK_BLOCK, example = item / blocks;
    uint64_t key = random_key(random_key(random_key(clock[CLOCK_SEED], clock[CLOCK_STEP]), k->attr.ints[0]),
                              (uint64_t)clock[CLOCK_FIRST_EXAMPLE] + example);
    float rate = k->attr.floats[0], values[] = {0, 1 / (1 - rate)},
          *row = (float *)mask->data + example * mask->strides[0];
    int64_t first = item % blocks * MASK_BLOCK, end = first + MASK_BLOCK < length ? first + MASK_BLOCK : length;
    uint64_t bits = 0, limit = (uint64_t)(rate * 65536);
    for (int64_t i = first; i < end; i++) { /* sixteen bits for each, and no branch on them */
        bits = i % 4 ? bits >> 16 : random_mix(key + (uint64_t)i * 0x9e3779b97f4a7c15ULL);
        row[i * mask->strides[1]] = values[(bits & 0xffff) >= limit];
    }
}

#ifndef __CUDACC__

static bool mask_shape(node *n) {
    int64_t examples = glia_dim(n->in[1], 0), count = count_of(n->in[1]);
    n->out[0]->shape = (glia_shape){2, {examples, count == GLIA_FREE ? GLIA_FREE : count / examples}};
    return glia_check_clock(n, n->in[0]);
}

static int64_t mask_items(const node *n) {
    return glia_dim(n->out[0], 0) * divide_up(glia_dim(n->out[0], 1), MASK_BLOCK);
}

#define DROPOUT .least_inputs = 2, .ints = {"stream"}, .floats = {"rate"}
const op glia_dropout_mask_op = {
    "dropout_mask",     DROPOUT, .shape_only = 2, .any_type = 1, .shape = mask_shape, .kernel = dropout_mask_kernel,
    .items = mask_items};

static bool dropout_shape(node *n) {
    if (!(n->attr.floats[0] >= 0 && n->attr.floats[0] < 1))
        return glia_refuse(n, "the rate must be at least 0 and below 1");
    return glia_shape_of_first(n);
}

/* An image's mask is drawn with channels fastest, as images lie in memory. */
static glia_tensor *dropout_lower(const node *n) {
    glia_tensor *x = n->in[0], *mask = APPLY(&glia_dropout_mask_op, n->attr, n->in[1], x);
    const int64_t *dims = x->shape.dims;
    if (x->shape.rank != 4)
        return glia_multiply(x, glia_reshape(mask, x->shape, NULL));
    mask = glia_reshape(mask, (glia_shape){4, {dims[0], dims[2], dims[3], dims[1]}}, NULL);
    return glia_multiply(x, glia_permute(mask, (int[]){0, 3, 1, 2}));
}

static void dropout_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(n->op, n->attr, g[0], n->in[1]);
}

static glia_tensor *dropout_sample(sampler *s) {
    glia_tensor *x = glia_sample(s, glia_sample_shape(s, sample_int(s, 1, 4)));
    return APPLY(&glia_dropout_op, FLOATS(0.3F), x, glia_clock(s->graph));
}

const op glia_dropout_op = {"dropout",
                            DROPOUT,
                            .any_type = 2,
                            .shape = dropout_shape,
                            .lower = dropout_lower,
                            .gradient = dropout_gradient,
                            .sample = dropout_sample};

#endif
