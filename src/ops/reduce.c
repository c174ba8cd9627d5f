/* Reductions over a set of axes, their gradients, and softmax. */
#include "base/shape.h"
#include "ops/elementwise.h"

enum { REDUCED_AXES, KEEP_AXES, AVERAGE };

/* The elements that reduce to one output. */
typedef struct {
    position first, output;
    glia_shape shape; /* 1 along the axes that stay */
    int64_t count;
} reduction;

PORTABLE reduction reduction_of(const operands *k, int64_t item) {
    reduction r = {{{0}}, position_of(&k->out[0].shape, item), k->in[0].shape, 1};
    for (int axis = 0, to = 0; axis < r.shape.rank; axis++) {
        bool reduced = k->attr.ints[REDUCED_AXES] >> axis & 1;
        r.first.at[axis] = reduced ? 0 : r.output.at[to];
        r.shape.dims[axis] = reduced ? r.shape.dims[axis] : 1;
        r.count *= r.shape.dims[axis];
        to += !reduced || k->attr.ints[KEEP_AXES];
    }
    return r;
}

PORTABLE float reduced_element(const view *x, const reduction *r, int64_t index) {
    position at = position_of(&r->shape, index);
    return float_at(x, &r->first)[offset_of(x, &at, x->shape.rank)];
}

PORTABLE double reduced_sum(const view *x, const reduction *r) {
    double sum = 0;
    for (int64_t i = 0; i < r->count; i++)
        sum += reduced_element(x, r, i);
    return sum;
}

PORTABLE void sum_kernel(const operands *k, int64_t item) {
    reduction r = reduction_of(k, item);
    *float_at(&k->out[0], &r.output) = (float)reduced_sum(&k->in[0], &r);
}

PORTABLE void max_kernel(const operands *k, int64_t item) {
    reduction r = reduction_of(k, item);
    float largest = -INFINITY;
    for (int64_t i = 0; i < r.count; i++)
        largest = fmaxf(largest, reduced_element(&k->in[0], &r, i));
    *float_at(&k->out[0], &r.output) = largest;
}

PORTABLE void moments_kernel(const operands *k, int64_t item) {
    reduction r = reduction_of(k, item);
    double mean = reduced_sum(&k->in[0], &r) / (double)r.count, other = reduced_sum(&k->in[1], &r) / (double)r.count;
    double sum = 0;
    for (int64_t i = 0; i < r.count; i++)
        sum += (reduced_element(&k->in[0], &r, i) - mean) * (reduced_element(&k->in[1], &r, i) - other);
    *float_at(&k->out[0], &r.output) = (float)mean;
    *float_at(&k->out[1], &r.output) = (float)(sum / (double)r.count);
}

#ifndef __CUDACC__

static bool check_axes(node *n, int rank) {
    int64_t *axes = &n->attr.ints[REDUCED_AXES], all = (1 << rank) - 1;
    *axes = *axes == GLIA_ALL_AXES ? all : *axes;
    return !(*axes & ~all) || glia_refuse(n, "it has no such axes");
}

static bool reduced_shape(node *n) {
    glia_shape from = n->in[0]->shape, to = {0};
    if (!check_axes(n, from.rank))
        return false;
    for (int axis = 0; axis < from.rank; axis++)
        if (!(n->attr.ints[REDUCED_AXES] >> axis & 1))
            to.dims[to.rank++] = from.dims[axis];
        else if (n->attr.ints[KEEP_AXES])
            to.dims[to.rank++] = 1;
    for (int i = 0; i < output_count(n); i++)
        n->out[i]->shape = to;
    return true;
}

static float reduced_count(const glia_tensor *x, int64_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < x->shape.rank; axis++)
        count *= axes >> axis & 1 ? x->shape.dims[axis] : 1;
    return (float)count;
}

static void no_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    (void)n, (void)g, (void)d;
}

static glia_tensor *sample_with(sampler *s, const op *what) {
    glia_tensor *x = glia_sample(s, glia_sample_shape(s, sample_int(s, 1, 4)));
    int axes = sample_int(s, 0, (1 << x->shape.rank) - 1);
    return APPLY(what, INTS(axes, sample_int(s, 0, 1)), x);
}

/* ---- sum and mean ---- */

static glia_tensor *sum_lower(const node *n) {
    return count_of(n->in[0]) == count_of(n->out[0]) ? glia_reshape(n->in[0], n->out[0]->shape, NULL) : n->out[0];
}

static glia_tensor *mean_lower(const node *n) {
    return glia_scale(APPLY(&glia_sum_op, n->attr, n->in[0]), 1 / reduced_count(n->in[0], n->attr.ints[REDUCED_AXES]));
}

static void sum_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    attributes attr = n->attr;
    attr.ints[AVERAGE] = n->op == &glia_mean_op;
    d[0] = APPLY(&glia_spread_op, attr, g[0], n->in[0]);
}

static const char *sum_onnx(const node *n, onnx_writer *w) {
    onnx_attribute axes = {"axes", ONNX_INTS}, keep = INT_ATTRIBUTE("keepdims", n->attr.ints[KEEP_AXES] != 0);
    for (int axis = 0; axis < n->in[0]->shape.rank; axis++)
        if (n->attr.ints[REDUCED_AXES] >> axis & 1)
            axes.ints[axes.count++] = axis;
    if (!axes.count)
        return w->in[0];
    if (n->op != &glia_sum_op) /* in this opset only a sum takes its axes as an input */
        return ONNX_WITH(n->op == &glia_max_op ? "ReduceMax" : "ReduceMean", (axes, keep), w->in[0]);
    return ONNX_WITH("ReduceSum", (keep), w->in[0], onnx_integers(w, axes.ints, (int64_t)axes.count));
}

static glia_tensor *sum_sample(sampler *s) {
    return sample_with(s, &glia_sum_op);
}

static glia_tensor *mean_sample(sampler *s) {
    return sample_with(s, &glia_mean_op);
}

#define REDUCTION .least_inputs = 1, .ints = {"axes", "keep"}, .shape = reduced_shape
const op glia_sum_op = {"sum",
                        OP_SUM,
                        REDUCTION,
                        .lower = sum_lower,
                        .kernel = sum_kernel,
                        .gradient = sum_gradient,
                        .sample = sum_sample,
                        .onnx = sum_onnx};
const op glia_mean_op = {
    "mean", REDUCTION, .lower = mean_lower, .gradient = sum_gradient, .sample = mean_sample, .onnx = sum_onnx};

glia_tensor *glia_sum(glia_tensor *x, int axes, bool keep) {
    return APPLY(&glia_sum_op, INTS(axes, keep), x);
}

glia_tensor *glia_mean(glia_tensor *x, int axes, bool keep) {
    return APPLY(&glia_mean_op, INTS(axes, keep), x);
}

glia_tensor *glia_global_average_pool(glia_tensor *x) {
    return glia_mean(x, GLIA_AXIS(2) | GLIA_AXIS(3), false);
}

/* ---- spread(x, like): the reverse of a sum or a mean ---- */

static bool spread_shape(node *n) {
    return check_axes(n, n->in[1]->shape.rank) && glia_shape_of_last(n);
}

static glia_tensor *spread_lower(const node *n) {
    glia_tensor *x = n->in[0], *like = n->in[1];
    glia_shape kept = like->shape;
    for (int axis = 0; axis < kept.rank; axis++)
        kept.dims[axis] = n->attr.ints[REDUCED_AXES] >> axis & 1 ? 1 : kept.dims[axis];
    if (n->attr.ints[AVERAGE])
        x = glia_scale(x, 1 / reduced_count(like, n->attr.ints[REDUCED_AXES]));
    return glia_expand_like(glia_reshape(x, kept, NULL), like);
}

const op glia_spread_op = {"spread",
                           .least_inputs = 2,
                           .shape_only = 2,
                           .ints = {"axes", "keep", "average"},
                           .shape = spread_shape,
                           .lower = spread_lower};

/* ---- sum_like(x, like) ---- */

static glia_tensor *sum_like_lower(const node *n) {
    glia_tensor *x = n->in[0];
    int axes = 0;
    for (int axis = 0; axis < x->shape.rank; axis++)
        axes |= (x->shape.dims[axis] != glia_dim(n->in[1], axis - x->shape.rank)) << axis;
    return glia_reshape(axes ? glia_sum(x, axes, true) : x, n->in[1]->shape, NULL);
}

static void sum_like_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = glia_expand_like(g[0], n->in[0]);
}

const op glia_sum_like_op = {"sum_like",
                             .least_inputs = 2,
                             .shape_only = 2,
                             .shape = glia_shape_of_last,
                             .lower = sum_like_lower,
                             .gradient = sum_like_gradient};

glia_tensor *glia_sum_like(glia_tensor *x, glia_tensor *like) {
    return APPLY(&glia_sum_like_op, NO_ATTRIBUTES, x, like);
}

/* ---- count, max and moments ---- */

static bool count_shape(node *n) {
    return check_axes(n, n->in[0]->shape.rank);
}

static glia_tensor *count_lower(const node *n) {
    return glia_scalar(n->in[0]->graph, reduced_count(n->in[0], n->attr.ints[REDUCED_AXES]));
}

static const char *count_onnx(const node *n, onnx_writer *w) {
    const char *count = onnx_integer(w, 1);
    for (int axis = 0; axis < n->in[0]->shape.rank; axis++)
        if (n->attr.ints[REDUCED_AXES] >> axis & 1)
            count = ONNX("Mul", count, ONNX("Gather", ONNX("Shape", w->in[0]), onnx_integer(w, axis)));
    return onnx_cast(w, count, GLIA_FLOAT32);
}

const op glia_count_op = {"count",          .onnx = count_onnx,   .least_inputs = 1,   .shape_only = 1,
                          .ints = {"axes"}, .shape = count_shape, .lower = count_lower};

glia_tensor *glia_count(glia_tensor *x, int axes) {
    return APPLY(&glia_count_op, INTS(axes), x);
}

/* Equal maxima share the gradient. */
static void max_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *x = n->in[0], *largest = APPLY(&glia_spread_op, n->attr, n->out[0], x);
    glia_tensor *ties = APPLY(&glia_sum_op, n->attr, EW(where_equal, glia_scalar(x->graph, 1), x, largest));
    d[0] = EW(where_equal, APPLY(&glia_spread_op, n->attr, glia_divide(g[0], ties), x), x, largest);
}

static glia_tensor *max_sample(sampler *s) {
    return sample_with(s, &glia_max_op);
}

const op glia_max_op = {
    "max", REDUCTION, .kernel = max_kernel, .gradient = max_gradient, .sample = max_sample, .onnx = sum_onnx};

glia_tensor *glia_max(glia_tensor *x, int axes) {
    return glia_stop_gradient(APPLY(&glia_max_op, INTS(axes, true), x));
}

static bool moments_shape(node *n) {
    if (n->in[0]->graph->bound && !glia_shape_equal(n->in[0]->shape, n->in[1]->shape))
        return glia_refuse(n, "the shapes differ");
    return reduced_shape(n);
}

const op glia_moments_op = {"moments",
                            OP_MOMENTS,
                            .least_inputs = 2,
                            .extra_outputs = 1,
                            .ints = {"axes", "keep"},
                            .shape = moments_shape,
                            .kernel = moments_kernel,
                            .gradient = no_gradient};

glia_tensor *glia_moments(glia_tensor *a, glia_tensor *b) {
    return APPLY(&glia_moments_op, INTS(((1 << glia_shape_of(a).rank) - 1) & ~GLIA_AXIS(1)), a, b);
}

/* ---- softmax ---- */

static bool softmax_shape(node *n) {
    return glia_check_axis(n, &n->attr.ints[0], n->in[0]->shape.rank) && glia_shape_of_first(n);
}

static glia_tensor *softmax_lower(const node *n) {
    int axis = GLIA_AXIS(n->attr.ints[0]);
    glia_tensor *powers = glia_exp(glia_subtract(n->in[0], glia_max(n->in[0], axis)));
    return glia_divide(powers, glia_sum(powers, axis, true));
}

static void softmax_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *y = n->out[0];
    d[0] = glia_multiply(y, glia_subtract(g[0], glia_sum(glia_multiply(g[0], y), GLIA_AXIS(n->attr.ints[0]), true)));
}

static const char *softmax_onnx(const node *n, onnx_writer *w) {
    return ONNX_WITH("Softmax", (INT_ATTRIBUTE("axis", n->attr.ints[0])), w->in[0]);
}

static glia_tensor *softmax_sample(sampler *s) {
    glia_tensor *x = s->input(s, glia_sample_shape(s, sample_int(s, 2, 4)), -3, 3);
    return glia_softmax(x, sample_int(s, -2, 1));
}

const op glia_softmax_op = {"softmax",
                            .least_inputs = 1,
                            .ints = {"axis"},
                            .shape = softmax_shape,
                            .lower = softmax_lower,
                            .gradient = softmax_gradient,
                            .sample = softmax_sample,
                            .onnx = softmax_onnx};

glia_tensor *glia_softmax(glia_tensor *x, int axis) {
    return APPLY(&glia_softmax_op, INTS(axis), x);
}

#endif
