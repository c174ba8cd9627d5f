/* Connectionist temporal classification (Graves, Fernández, Gomez and Schmidhuber, 2006). A work item is one sequence.
 */
#include "ops/plain_loops.h"

#include "ops/alignments.h"

PORTABLE void ctc_loss_kernel(const operands *k, int64_t example) {
    align(k, example, false);
}

#ifndef __CUDACC__

static bool ctc_shape(node *n) {
    const glia_tensor *x = n->in[CTC_LOGITS], *labels = n->in[CTC_LABELS];
    if (!glia_check_sequences(n, x, n->in[CTC_LENGTHS]))
        return false;
    int64_t batch = glia_dim(x, 0), time = glia_dim(x, 1), longest = glia_dim(labels, 1), room = GLIA_FREE;
    if (labels->type != GLIA_INT32 || labels->shape.rank != 2 || !dims_agree(glia_dim(labels, 0), batch))
        return glia_refuse(n, "expected int32 labels of [batch, longest]");
    if (time != GLIA_FREE && longest != GLIA_FREE &&
        __builtin_mul_overflow(time + CTC_SPARE_ROWS, row_size(longest), &room))
        return glia_refuse(n, "the sequences are too long");
    n->out[0]->shape = (glia_shape){1, {batch}};
    n->out[1]->shape = (glia_shape){2, {batch, time == GLIA_FREE ? GLIA_FREE : time * glia_dim(x, 2)}};
    n->out[2]->shape = (glia_shape){2, {batch, room}};
    return true;
}

static double ctc_operations(const node *n) {
    return 20 * (double)count_of(n->out[1]) + 100 * (double)count_of(n->out[2]);
}

static void ctc_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *scaled = glia_multiply(n->out[1], glia_reshape(g[0], (glia_shape){2, {GLIA_FREE, 1}}, NULL));
    d[CTC_LOGITS] =
        glia_reshape(scaled, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), GLIA_DIM_OF(2)}}, n->in[CTC_LOGITS]);
}

static glia_tensor *ctc_sample(sampler *s) {
    int64_t batch = sample_int(s, 1, 4), longest = sample_int(s, 1, 2 * s->scale * s->scale);
    int64_t time = 2 * longest + sample_int(s, 0, 3), classes = sample_int(s, 2, 4 * s->scale * s->scale);
    glia_tensor *x = s->input(s, (glia_shape){3, {batch, time, classes}}, -2, 2);
    glia_tensor *labels = glia_sample_integers(s, (glia_shape){2, {batch, longest}}, 0, classes - 1);
    return glia_ctc_loss(x, labels, glia_sample_integers(s, (glia_shape){1, {batch}}, 2 * longest, time + 1));
}

const op glia_ctc_loss_op = {"ctc_loss",
                             .least_inputs = 3,
                             .extra_outputs = 2,
                             .any_type = 1U << CTC_LABELS | 1U << CTC_LENGTHS,
                             .row_major_outputs = true,
                             .shape = ctc_shape,
                             .kernel = ctc_loss_kernel,
                             .items = glia_item_per_row,
                             .operations = ctc_operations,
                             .gradient = ctc_gradient,
                             .sample = ctc_sample};

glia_tensor *glia_ctc_loss(glia_tensor *logits, glia_tensor *labels, glia_tensor *lengths) {
    return APPLY(&glia_ctc_loss_op, NO_ATTRIBUTES, logits, labels, glia_lengths_or_whole(lengths, logits));
}

#endif
