/* token_loss(logits, labels) gives each row's loss, and its gradient as a second output. A work item is one row. */
#include "ops/plain_loops.h"

#include "ops/token_loss.h"

PORTABLE void token_loss_kernel(const operands *k, int64_t row) {
    row_loss(k, row, false);
}

#ifndef __CUDACC__

#include <glia/attention.h>

static bool token_loss_shape(node *n) {
    const glia_tensor *logits = n->in[0], *labels = n->in[1];
    if (logits->shape.rank != 2 || labels->type != GLIA_INT32 || labels->shape.rank != 1 ||
        !dims_agree(glia_dim(logits, 0), glia_dim(labels, 0)))
        return glia_refuse(n, "expected logits of [rows, classes] and int32 labels of [rows]");
    n->out[0]->shape = (glia_shape){1, {glia_dim(logits, 0)}};
    n->out[1]->shape = logits->shape;
    return true;
}

static double token_loss_operations(const node *n) {
    return 20 * (double)count_of(n->in[0]);
}

static void token_loss_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = glia_multiply(n->out[1], glia_reshape(g[0], (glia_shape){2, {GLIA_FREE, 1}}, NULL));
}

static glia_tensor *token_loss_sample(sampler *s) {
    int64_t rows = sample_int(s, 1, 4 * s->scale), classes = sample_int(s, 2, 4 * s->scale * s->scale);
    glia_tensor *logits = s->input(s, (glia_shape){2, {rows, classes}}, -2, 2);
    glia_tensor *labels = glia_sample_integers(s, (glia_shape){1, {rows}}, -1, classes);
    return glia_token_loss(logits, labels, 0.1F * (float)sample_int(s, 0, 2));
}

const op glia_token_loss_op = {"token_loss",
                               .least_inputs = 2,
                               .extra_outputs = 1,
                               .any_type = 2,
                               .row_major_outputs = true,
                               .floats = {"smoothing"},
                               .shape = token_loss_shape,
                               .kernel = token_loss_kernel,
                               .items = glia_item_per_row,
                               .operations = token_loss_operations,
                               .gradient = token_loss_gradient,
                               .sample = token_loss_sample};

glia_tensor *glia_token_loss(glia_tensor *logits, glia_tensor *labels, float smoothing) {
    return APPLY(&glia_token_loss_op, FLOATS(smoothing), logits, labels);
}

#endif
