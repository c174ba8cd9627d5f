/* A linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001). A work item is one sequence. */
#include "ops/plain_loops.h"

#include "ops/chains.h"

PORTABLE void crf_loss_kernel(const operands *k, int64_t example) {
    chain_loss(k, example, false);
}

PORTABLE void crf_decode_kernel(const operands *k, int64_t example) {
    chain_decode(k, example, false);
}

#ifndef __CUDACC__

static glia_shape per_example(const node *n, int64_t values) {
    return (glia_shape){2, {glia_dim(n->in[CRF_EMISSIONS], 0), values}};
}

/* Both ops' second output has a value for each emission. */
static bool check_chain(node *n) {
    const glia_tensor *e = n->in[CRF_EMISSIONS], *t = n->in[CRF_TRANSITIONS];
    if (!glia_check_sequences(n, e, n->in[CRF_LENGTHS]))
        return false;
    n->out[1]->shape = per_example(n, glia_dim(e, 1) == GLIA_FREE ? GLIA_FREE : glia_dim(e, 1) * glia_dim(e, 2));
    return (t->shape.rank == 2 && glia_dim(t, 0) == glia_dim(e, 2) + 1 && glia_dim(t, 1) == glia_dim(t, 0)) ||
           glia_refuse(n, "expected transitions of [tags + 1, tags + 1]");
}

static bool crf_loss_shape(node *n) {
    const glia_tensor *e = n->in[CRF_EMISSIONS], *tags = n->in[CRF_TAGS];
    if (!check_chain(n))
        return false;
    n->out[0]->shape = (glia_shape){1, {glia_dim(e, 0)}};
    n->out[2]->shape = per_example(n, count_of(n->in[CRF_TRANSITIONS]));
    n->out[3]->shape = per_example(n, 2 * glia_dim(e, 2));
    return (tags->type == GLIA_INT32 && tags->shape.rank == 2 && dims_agree(glia_dim(tags, 0), glia_dim(e, 0)) &&
            dims_agree(glia_dim(tags, 1), glia_dim(e, 1))) ||
           glia_refuse(n, "expected int32 tags of [batch, time]");
}

static bool crf_decode_shape(node *n) {
    n->out[0]->shape = per_example(n, glia_dim(n->in[CRF_EMISSIONS], 1));
    n->out[0]->type = GLIA_INT32;
    return check_chain(n);
}

static double crf_operations(const node *n) {
    return (n->op == &glia_crf_loss_op ? 6 : 2) * (double)count_of(n->in[0]) * (double)glia_dim(n->in[0], 2);
}

static void crf_loss_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *each = glia_reshape(g[0], (glia_shape){2, {GLIA_FREE, 1}}, NULL);
    glia_shape steps = {3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), GLIA_DIM_OF(2)}};
    d[CRF_EMISSIONS] = glia_reshape(glia_multiply(n->out[1], each), steps, n->in[CRF_EMISSIONS]);
    d[CRF_TRANSITIONS] = glia_reshape(glia_sum(glia_multiply(n->out[2], each), GLIA_AXIS(0), false),
                                      n->in[CRF_TRANSITIONS]->shape, NULL);
}

/* The decoded path is scored too, so that both ops are sampled. */
static glia_tensor *crf_sample(sampler *s) {
    int64_t batch = sample_int(s, 1, 4), time = sample_int(s, 1, 5), tags = sample_int(s, 1, 3 * s->scale * s->scale);
    glia_tensor *e = s->input(s, (glia_shape){3, {batch, time, tags}}, -2, 2);
    glia_tensor *transitions = glia_sample(s, (glia_shape){2, {tags + 1, tags + 1}});
    glia_tensor *lengths = glia_sample_integers(s, (glia_shape){1, {batch}}, 0, time + 1);
    glia_tensor *path = sample_int(s, 0, 1) ? glia_crf_decode(e, transitions, lengths)
                                            : glia_sample_integers(s, (glia_shape){2, {batch, time}}, 0, tags - 1);
    return glia_crf_loss(e, transitions, path, lengths);
}

#define CHAIN \
    .row_major_outputs = true, .any_type = 1U << CRF_LENGTHS | 1U << CRF_TAGS, .items = glia_item_per_row, \
    .operations = crf_operations
const op glia_crf_loss_op = {"crf_loss",
                             CHAIN,
                             .least_inputs = 4,
                             .extra_outputs = 3,
                             .shape = crf_loss_shape,
                             .kernel = crf_loss_kernel,
                             .gradient = crf_loss_gradient,
                             .sample = crf_sample};
const op glia_crf_decode_op = {
    "crf_decode", CHAIN, .least_inputs = 3, .extra_outputs = 1, .shape = crf_decode_shape, .kernel = crf_decode_kernel};

glia_tensor *glia_crf_loss(glia_tensor *emissions, glia_tensor *transitions, glia_tensor *tags, glia_tensor *lengths) {
    return APPLY(&glia_crf_loss_op, NO_ATTRIBUTES, emissions, glia_exp(transitions),
                 glia_lengths_or_whole(lengths, emissions), tags);
}

glia_tensor *glia_crf_decode(glia_tensor *emissions, glia_tensor *transitions, glia_tensor *lengths) {
    return APPLY(&glia_crf_decode_op, NO_ATTRIBUTES, emissions, transitions, glia_lengths_or_whole(lengths, emissions));
}

#endif
