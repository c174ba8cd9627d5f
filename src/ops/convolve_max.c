/* convolve_max(x, weight, lengths): a convolution over time and then each filter's maximum, with the step that has it.
 * It is lowered to those two. Its gradient is its own, because only one step counts for each filter. */
#include "ops/sequence.h"

/* unconvolve_max(x, weight [filters, size, features], g, steps) gives the first two's gradients. A work item is one
 * example of the first, or one filter of the second. */
PORTABLE void unconvolve_max_kernel(const operands *k, int64_t item) {
    int64_t batch = k->in[0].shape.dims[0];
    int side = item >= batch;
    const view *to = &k->out[side], *from = &k->in[!side];
    int64_t own = item - side * batch, features = to->shape.dims[2];
    for (int64_t i = 0; i < to->shape.dims[1]; i++)
        TEAM_FOR (feature, features)
            *float_at3(to, own, i, feature) = 0;
    for (int64_t other = 0; other < from->shape.dims[0]; other++) {
        peak_window p = peak_window_of(k, side ? other : own, side ? own : other);
        for (int64_t i = 0; i < p.count; i++)
            TEAM_FOR (feature, features)
                *float_at3(to, own, p.first[side] + i, feature) +=
                    p.gradient * *float_at3(from, other, p.first[!side] + i, feature);
    }
}

#ifndef __CUDACC__

static bool convolve_max_shape(node *n) {
    const glia_tensor *w = n->in[1];
    n->out[0]->shape = n->out[1]->shape = (glia_shape){2, {glia_dim(n->in[0], 0), glia_dim(w, 0)}};
    return glia_check_sequences(n, n->in[0], n->in[2]) &&
           ((w->shape.rank == 3 && count_of(w) != GLIA_FREE && glia_dim(w, 1) == glia_dim(n->in[0], 2)) ||
            glia_refuse(n, "expected a weight of [filters, features, size]"));
}

glia_tensor *glia_convolve_over_time(glia_tensor *x, glia_tensor *weight, glia_convolve_options options) {
    x = glia_reshape(x, (glia_shape){4, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), 1, GLIA_DIM_OF(2)}}, NULL);
    weight = glia_reshape(weight, (glia_shape){4, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), GLIA_DIM_OF(2), 1}}, NULL);
    glia_tensor *y =
        glia_permute(glia_convolve(glia_permute(x, (int[]){0, 3, 1, 2}), weight, options), (int[]){0, 2, 3, 1});
    return glia_reshape(y, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), GLIA_DIM_OF(3)}}, NULL);
}

static glia_tensor *convolve_max_lower(const node *n) {
    glia_convolve_options centred = {.pad = {(int)(glia_dim(n->in[1], 2) / 2)}};
    glia_tensor *y = glia_convolve_over_time(n->in[0], n->in[1], centred);
    return glia_max_over_time(glia_slice(y, 1, 0, glia_dim(n->in[0], 1)), n->in[2]);
}

static double convolve_max_operations(const node *n) {
    int64_t steps = n->op == &glia_convolve_max_op ? glia_dim(n->in[0], 1) : 2;
    return 2 * (double)glia_dim(n->in[0], 0) * (double)steps * (double)count_of(n->in[1]);
}

static void convolve_max_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    static const int swap[] = {0, 2, 1};
    d[0] = APPLY(&glia_unconvolve_max_op, NO_ATTRIBUTES, n->in[0], glia_permute(n->in[1], swap), g[0], n->out[1]);
    d[1] = glia_permute(sibling(d[0], 1), swap);
}

static const char *convolve_max_onnx(const node *n, onnx_writer *w) {
    int64_t size = glia_dim(n->in[1], 2);
    onnx_attribute swap = INTS_ATTRIBUTE("perm", 3, 0, 2, 1);
    const char *y = ONNX_WITH("Conv", (INTS_ATTRIBUTE("pads", 2, size / 2, (size - 1) / 2)),
                              ONNX_WITH("Transpose", (swap), w->in[0]), w->in[1]);
    return glia_onnx_max_over_time(w, ONNX_WITH("Transpose", (swap), y), w->in[2]);
}

static glia_tensor *convolve_max_sample(sampler *s) {
    int64_t batch = sample_int(s, 1, 3), time = sample_int(s, 1, 5),
            features = sample_int(s, 1, 2 * s->scale * s->scale);
    glia_tensor *x = glia_sample(s, (glia_shape){3, {batch, time, features}});
    glia_tensor *weight =
        glia_sample(s, (glia_shape){3, {sample_int(s, 1, 3 * s->scale), features, sample_int(s, 1, 4)}});
    return APPLY(&glia_convolve_max_op, NO_ATTRIBUTES, x, weight,
                 glia_sample_integers(s, (glia_shape){1, {batch}}, 0, time + 1));
}

const op glia_convolve_max_op = {"convolve_max",
                                 .least_inputs = 3,
                                 .extra_outputs = 1,
                                 .any_type = 4,
                                 .shape = convolve_max_shape,
                                 .lower = convolve_max_lower,
                                 .operations = convolve_max_operations,
                                 .gradient = convolve_max_gradient,
                                 .onnx = convolve_max_onnx,
                                 .sample = convolve_max_sample};

static bool unconvolve_max_shape(node *n) {
    const glia_tensor *x = n->in[0], *w = n->in[1];
    bool fits = x->shape.rank == 3 && w->shape.rank == 3 && glia_dim(x, 2) == glia_dim(w, 2);
    for (int i = 0; i < 2; i++) {
        const glia_tensor *t = n->in[2 + i];
        n->out[i]->shape = n->in[i]->shape;
        fits &= t->shape.rank == 2 && dims_agree(glia_dim(t, 0), glia_dim(x, 0)) && glia_dim(t, 1) == glia_dim(w, 0);
    }
    return fits || glia_refuse(n, "these are not a convolution's inputs and its maxima's gradient and steps");
}

static int64_t unconvolve_max_items(const node *n) {
    return glia_dim(n->in[0], 0) + glia_dim(n->in[1], 0);
}

const op glia_unconvolve_max_op = {"unconvolve_max",
                                   .least_inputs = 4,
                                   .extra_outputs = 1,
                                   .shape = unconvolve_max_shape,
                                   .kernel = unconvolve_max_kernel,
                                   .items = unconvolve_max_items,
                                   .team = 128,
                                   .operations = convolve_max_operations};

#endif
