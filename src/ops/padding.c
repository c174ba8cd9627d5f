/* Padded sequences: their lengths, and the largest value over time. */
#include "ops/sequence.h"

/* max_over_time(x, lengths) also gives the first step that has each maximum. */
PORTABLE void max_over_time_kernel(const operands *k, int64_t item) {
    const view *x = &k->in[0];
    int64_t example = item / x->shape.dims[2], feature = item % x->shape.dims[2];
    float largest = 0, step = -1;
    for (int64_t t = 0; t < length_at(&k->in[1], example, x->shape.dims[1]); t++) {
        float value = *float_at3(x, example, t, feature);
        if (!t || value > largest || value != value) {
            largest = value;
            step = (float)t;
        }
    }
    *float_at2(&k->out[0], example, feature) = largest;
    *float_at2(&k->out[1], example, feature) = step;
}

#ifndef __CUDACC__

#include "ops/elementwise.h"

bool glia_check_sequences(node *n, const glia_tensor *x, const glia_tensor *lengths) {
    return (x->shape.rank == 3 && glia_dim(x, 2) != GLIA_FREE && lengths->type == GLIA_INT32 &&
            lengths->shape.rank == 1 && dims_agree(glia_dim(x, 0), glia_dim(lengths, 0))) ||
           glia_refuse(n, "expected [batch, time, features] with fixed features, and int32 lengths of [batch]");
}

int64_t glia_item_per_row(const node *n) {
    return glia_dim(n->out[0], 0);
}

glia_tensor *glia_sample_integers(sampler *s, glia_shape shape, int64_t low, int64_t high) {
    return glia_cast(s->input(s, shape, (float)low - (low < 0 ? 0.99F : 0), (float)high + 0.99F), GLIA_INT32);
}

glia_tensor *glia_lengths_or_whole(glia_tensor *lengths, glia_tensor *x) {
    if (lengths)
        return lengths;
    glia_tensor *examples = glia_reshape(glia_indices(x, 0), (glia_shape){1, {GLIA_FREE}}, NULL);
    return glia_cast(glia_expand_like(glia_count(x, GLIA_AXIS(1)), examples), GLIA_INT32);
}

glia_tensor *glia_lengths(glia_tensor *ids) {
    glia_tensor *present = EW(greater, glia_cast(ids, GLIA_FLOAT32), glia_scalar(glia_graph_of(ids), -1));
    return glia_cast(glia_sum(present, GLIA_AXIS(1), false), GLIA_INT32);
}

glia_tensor *glia_clear_padding(glia_tensor *x, glia_tensor *lengths) {
    if (!lengths)
        return x;
    glia_tensor *ends = glia_reshape(glia_cast(lengths, GLIA_FLOAT32), (glia_shape){3, {GLIA_FREE, 1, 1}}, NULL);
    return glia_multiply(x, EW(greater, ends, glia_indices(x, 1)));
}

static bool max_over_time_shape(node *n) {
    n->out[0]->shape = n->out[1]->shape = (glia_shape){2, {glia_dim(n->in[0], 0), glia_dim(n->in[0], 2)}};
    return glia_check_sequences(n, n->in[0], n->in[1]);
}

static void max_over_time_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_shape one_step = {3, {GLIA_DIM_OF(0), 1, GLIA_DIM_OF(1)}};
    d[0] = EW(where_equal, glia_reshape(g[0], one_step, NULL), glia_reshape(n->out[1], one_step, NULL),
              glia_indices(n->in[0], 1));
}

const char *glia_onnx_present(onnx_writer *w, const char *x, const char *lengths) {
    const char *steps = ONNX("Reshape", onnx_range(w, x, 1), onnx_integers(w, (int64_t[]){1, -1, 1}, 3));
    return ONNX("Less", steps,
                ONNX("Reshape", onnx_cast(w, lengths, GLIA_INT64), onnx_integers(w, (int64_t[]){-1, 1, 1}, 3)));
}

const char *glia_onnx_max_over_time(onnx_writer *w, const char *x, const char *lengths) {
    const char *values = ONNX("Where", glia_onnx_present(w, x, lengths), x, onnx_scalar(w, -INFINITY));
    const char *largest = ONNX_WITH("ReduceMax", (INTS_ATTRIBUTE("axes", 1, 1), INT_ATTRIBUTE("keepdims", 0)), values);
    return ONNX("Where", ONNX("Equal", largest, onnx_scalar(w, -INFINITY)), onnx_scalar(w, 0), largest);
}

static const char *max_over_time_onnx(const node *n, onnx_writer *w) {
    (void)n;
    return glia_onnx_max_over_time(w, w->in[0], w->in[1]);
}

static glia_tensor *max_over_time_sample(sampler *s) {
    glia_shape shape = {3, {sample_int(s, 1, 4), sample_int(s, 1, 5), sample_int(s, 1, 3 * s->scale * s->scale)}};
    glia_tensor *x = glia_sample(s, shape);
    glia_tensor *lengths = glia_sample_integers(s, (glia_shape){1, {shape.dims[0]}}, 0, shape.dims[1] + 1);
    return glia_max_over_time(sample_int(s, 0, 1) ? glia_clear_padding(x, lengths) : x, lengths);
}

const op glia_max_over_time_op = {"max_over_time",
                                  .least_inputs = 2,
                                  .extra_outputs = 1,
                                  .any_type = 2,
                                  .shape = max_over_time_shape,
                                  .kernel = max_over_time_kernel,
                                  .gradient = max_over_time_gradient,
                                  .onnx = max_over_time_onnx,
                                  .sample = max_over_time_sample};

glia_tensor *glia_max_over_time(glia_tensor *x, glia_tensor *lengths) {
    return APPLY(&glia_max_over_time_op, NO_ATTRIBUTES, x, glia_lengths_or_whole(lengths, x));
}

#endif
