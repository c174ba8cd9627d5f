/* Ops that only change how memory is read: reshape, permute, slice and expand. */
#include "base/shape.h"
#include "ops/list.h"

#include <inttypes.h>
#include <string.h>

/* ---- reshape(x, like): the attributes are the rank, then the dimensions as glia_reshape takes them ---- */

static bool reshape_shape(node *n) {
    const int64_t *ints = n->attr.ints;
    glia_shape like = n->in[1]->shape, *out = &n->out[0]->shape, from = n->in[0]->shape;
    if (ints[0] < 0 || ints[0] > GLIA_MAX_RANK)
        return glia_refuse(n, "a shape has at most %d axes", GLIA_MAX_RANK);
    n->out[0]->type = n->in[0]->type;
    out->rank = (int)ints[0];
    glia_shape others = *out; /* without the dimension that takes what is left */
    int rest = -1;
    for (int axis = 0; axis < out->rank; axis++) {
        int64_t dim = ints[1 + axis], source = dim < GLIA_FREE ? -2 - dim : -1;
        if (!dim || source >= like.rank || (dim == GLIA_FREE && rest >= 0))
            return glia_refuse(n, "dimension %d of the new shape is not valid", axis);
        rest = dim == GLIA_FREE ? axis : rest;
        out->dims[axis] = source >= 0 ? like.dims[source] : dim;
        others.dims[axis] = dim == GLIA_FREE ? 1 : out->dims[axis];
        if (source >= 0 && n->in[1] == n->in[0] && from.dims[source] == GLIA_FREE)
            from.dims[source] = others.dims[axis] = 1; /* the same free dimension on both sides cancels */
    }
    int64_t have = glia_shape_count(from), taken = glia_shape_count(others);
    if (have == GLIA_FREE || (taken == GLIA_FREE && !n->in[0]->graph->bound))
        return true;
    if (taken <= 0 || (rest < 0 ? have != taken : have % taken != 0))
        return glia_refuse(n, "it cannot take the shape %s", glia_shape_text(*out).text);
    if (rest >= 0)
        out->dims[rest] = have / taken;
    return true;
}

static glia_tensor *reshape_lower(const node *n) {
    return glia_shape_equal(n->in[0]->shape, n->out[0]->shape) ? n->in[0] : n->out[0];
}

/* From the fastest axis up, each new axis takes its elements from a run of old ones that are evenly spaced. */
static bool reshape_view(const node *n, const int64_t *from, int64_t *strides, int64_t *offset) {
    const glia_shape *old = &n->in[0]->shape, *shape = &n->out[0]->shape;
    int next = old->rank - 1;
    int64_t run = 1, stride = 1;
    (void)offset;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        for (; run % shape->dims[axis] && next >= 0; run *= old->dims[next--]) {
            if (old->dims[next] > 1 && run > 1 && from[next] != stride * run)
                return false;
            stride = run == 1 ? from[next] : stride;
        }
        strides[axis] = stride;
        stride *= shape->dims[axis];
        run /= shape->dims[axis];
    }
    return true;
}

static void reshape_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_shape shape = n->in[0]->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = GLIA_DIM_OF(axis);
    d[0] = glia_reshape(g[0], shape, n->in[0]);
}

static const char *reshape_onnx(const node *n, onnx_writer *w) {
    const glia_shape *out = &n->out[0]->shape;
    int64_t places[GLIA_MAX_RANK]; /* of each dimension, among the attributes and then the dimensions of `like` */
    int free_count = 0;
    for (int axis = 0; axis < out->rank; axis++) {
        int64_t dim = n->attr.ints[1 + axis];
        places[axis] = dim < GLIA_FREE ? out->rank - 2 - dim : axis;
        free_count += out->dims[axis] == GLIA_FREE;
    }
    if (free_count <= 1) /* -1 takes what is left over in ONNX too */
        return ONNX("Reshape", w->in[0], onnx_integers(w, out->dims, out->rank));
    const char *given = onnx_integers(w, n->attr.ints + 1, out->rank);
    const char *dims = ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 0)), given, ONNX("Shape", w->in[1]));
    return ONNX("Reshape", w->in[0], ONNX("Gather", dims, onnx_integers(w, places, out->rank)));
}

static glia_tensor *reshape_sample(sampler *s) {
    glia_tensor *x = glia_sample(s, glia_sample_shape(s, 4));
    return sample_int(s, 0, 1) ? glia_flatten(x)
                               : glia_reshape(x, (glia_shape){4, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), 1, GLIA_FREE}}, NULL);
}

const op glia_reshape_op = {"reshape",
                            OP_VIEW,
                            .least_inputs = 2,
                            .shape_only = 2,
                            .any_type = 1,
                            .merges_axes = true,
                            .ints = {"rank", "dim0", "dim1", "dim2", "dim3", "dim4", "dim5"},
                            .shape = reshape_shape,
                            .lower = reshape_lower,
                            .view = reshape_view,
                            .gradient = reshape_gradient,
                            .sample = reshape_sample,
                            .onnx = reshape_onnx};

glia_tensor *glia_reshape(glia_tensor *x, glia_shape shape, glia_tensor *like) {
    attributes attr = INTS(shape.rank);
    for (int axis = 0; axis < shape.rank && axis < GLIA_MAX_RANK; axis++)
        attr.ints[1 + axis] = shape.dims[axis];
    return APPLY(&glia_reshape_op, attr, x, like ? like : x);
}

glia_tensor *glia_flatten(glia_tensor *x) {
    return glia_reshape(x, (glia_shape){2, {GLIA_DIM_OF(0), GLIA_FREE}}, NULL);
}

glia_tensor *glia_per_channel(glia_tensor *vector, const glia_tensor *x) {
    return glia_reshape(vector, (glia_shape){glia_shape_of(x).rank, {1, GLIA_FREE, 1, 1, 1, 1}}, NULL);
}

/* ---- permute ---- */

static bool permute_shape(node *n) {
    glia_shape_of_first(n);
    unsigned seen = 0;
    for (int axis = 0; axis < n->in[0]->shape.rank; axis++) {
        int64_t *from = &n->attr.ints[axis];
        if (!glia_check_axis(n, from, n->in[0]->shape.rank))
            return false;
        if (seen >> *from & 1)
            return glia_refuse(n, "axis %" PRId64 " is named twice", *from);
        seen |= 1U << *from;
        n->out[0]->shape.dims[axis] = n->in[0]->shape.dims[*from];
    }
    return true;
}

static bool permute_view(const node *n, const int64_t *from, int64_t *strides, int64_t *offset) {
    (void)offset;
    for (int axis = 0; axis < n->out[0]->shape.rank; axis++)
        strides[axis] = from[n->attr.ints[axis]];
    return true;
}

static void permute_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    attributes inverse = NO_ATTRIBUTES;
    for (int axis = 0; axis < n->out[0]->shape.rank; axis++)
        inverse.ints[n->attr.ints[axis]] = axis;
    d[0] = APPLY(&glia_permute_op, inverse, g[0]);
}

static const char *permute_onnx(const node *n, onnx_writer *w) {
    onnx_attribute order = INTS_ATTRIBUTE("perm", (size_t)n->out[0]->shape.rank, 0);
    memcpy(order.ints, n->attr.ints, sizeof order.ints);
    return order.count ? ONNX_WITH("Transpose", (order), w->in[0]) : w->in[0];
}

static glia_tensor *permute_sample(sampler *s) {
    size_t axes[] = {0, 1, 2, 3};
    random_shuffle(&s->random, axes, 4);
    return glia_permute(glia_sample(s, glia_sample_shape(s, 4)), (int[]){axes[0], axes[1], axes[2], axes[3]});
}

const op glia_permute_op = {"permute",
                            OP_VIEW,
                            .least_inputs = 1,
                            .any_type = 1,
                            .ints = {"axis0", "axis1", "axis2", "axis3", "axis4", "axis5"},
                            .shape = permute_shape,
                            .view = permute_view,
                            .gradient = permute_gradient,
                            .sample = permute_sample,
                            .onnx = permute_onnx};

glia_tensor *glia_permute(glia_tensor *x, const int *axes) {
    attributes attr = NO_ATTRIBUTES;
    for (int axis = 0; axes && axis < glia_shape_of(x).rank; axis++)
        attr.ints[axis] = axes[axis];
    return APPLY(&glia_permute_op, attr, x);
}

/* ---- slice, and unslice(x, like), which puts x back among zeros ---- */

enum { AXIS, START, LENGTH };

static bool slice_shape(node *n) {
    int64_t *ints = n->attr.ints;
    if (!glia_check_axis(n, &ints[AXIS], n->in[0]->shape.rank))
        return false;
    int64_t dim = n->in[0]->shape.dims[ints[AXIS]];
    if (ints[START] < 0 || ints[LENGTH] < 1 || (dim != GLIA_FREE && ints[START] > dim - ints[LENGTH]))
        return glia_refuse(n, "axis %" PRId64 " has no %" PRId64 " elements from %" PRId64, ints[AXIS], ints[LENGTH],
                           ints[START]);
    glia_shape_of_first(n);
    n->out[0]->shape.dims[ints[AXIS]] = ints[LENGTH];
    return true;
}

static bool slice_view(const node *n, const int64_t *from, int64_t *strides, int64_t *offset) {
    for (int axis = 0; axis < n->out[0]->shape.rank; axis++)
        strides[axis] = from[axis];
    *offset += n->attr.ints[START] * from[n->attr.ints[AXIS]];
    return true;
}

static void slice_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_unslice_op, n->attr, g[0], n->in[0]);
}

static const char *slice_onnx(const node *n, onnx_writer *w) {
    const int64_t *ints = n->attr.ints, end = ints[START] + ints[LENGTH];
    const char *starts = onnx_integers(w, ints + START, 1), *ends = onnx_integers(w, &end, 1);
    return ONNX("Slice", w->in[0], starts, ends, onnx_integers(w, ints + AXIS, 1));
}

static glia_tensor *slice_sample(sampler *s) {
    glia_tensor *x = glia_sample(s, glia_sample_shape(s, 4));
    int axis = sample_int(s, 0, 3), start = sample_int(s, 0, glia_dim(x, axis) - 1);
    return glia_slice(x, axis, start, sample_int(s, 1, glia_dim(x, axis) - start));
}

const op glia_slice_op = {"slice",
                          OP_VIEW,
                          .least_inputs = 1,
                          .any_type = 1,
                          .ints = {"axis", "start", "length"},
                          .shape = slice_shape,
                          .lower = reshape_lower,
                          .view = slice_view,
                          .gradient = slice_gradient,
                          .sample = slice_sample,
                          .onnx = slice_onnx};

glia_tensor *glia_slice(glia_tensor *x, int axis, int64_t start, int64_t length) {
    return APPLY(&glia_slice_op, INTS(axis, start, length), x);
}

static bool unslice_shape(node *n) {
    if (n->attr.ints[START] < 0)
        return glia_refuse(n, "the start is negative");
    return glia_check_axis(n, &n->attr.ints[AXIS], n->in[1]->shape.rank) && glia_shape_of_last(n);
}

static glia_tensor *unslice_lower(const node *n) {
    glia_tensor *x = n->in[0], *zeros = glia_expand_like(glia_scalar(x->graph, 0), n->in[1]), *parts[3];
    int axis = (int)n->attr.ints[AXIS];
    int64_t before = n->attr.ints[START], after = glia_dim(zeros, axis) - glia_dim(x, axis);
    size_t count = 0;
    if (before)
        parts[count++] = glia_slice(zeros, axis, 0, before);
    parts[count++] = x;
    if (after > before)
        parts[count++] = glia_slice(zeros, axis, 0, after - before);
    return glia_concat(parts, count, axis);
}

const op glia_unslice_op = {"unslice",
                            .least_inputs = 2,
                            .shape_only = 2,
                            .ints = {"axis", "start"},
                            .shape = unslice_shape,
                            .lower = unslice_lower};

/* ---- expand(x, like) ---- */

static bool expand_shape(node *n) {
    for (int from_end = 1; from_end <= n->in[0]->shape.rank; from_end++)
        if (from_end > n->in[1]->shape.rank ||
            (glia_dim(n->in[0], -from_end) != 1 &&
             !dims_agree(glia_dim(n->in[0], -from_end), glia_dim(n->in[1], -from_end))))
            return glia_refuse(n, "the first shape does not broadcast to the second");
    return glia_shape_of_last(n);
}

static bool expand_view(const node *n, const int64_t *from, int64_t *strides, int64_t *offset) {
    (void)offset;
    for (int axis = 0, added = n->out[0]->shape.rank - n->in[0]->shape.rank; axis < n->out[0]->shape.rank; axis++)
        strides[axis] = axis >= added && n->in[0]->shape.dims[axis - added] > 1 ? from[axis - added] : 0;
    return true;
}

static void expand_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = glia_sum_like(g[0], n->in[0]);
}

static const char *expand_onnx(const node *n, onnx_writer *w) {
    (void)n;
    return ONNX("Expand", w->in[0], ONNX("Shape", w->in[1]));
}

static glia_tensor *expand_sample(sampler *s) {
    glia_shape whole = glia_sample_shape(s, 3);
    return glia_expand_like(glia_sample(s, (glia_shape){2, {whole.dims[1], 1}}), glia_sample(s, whole));
}

const op glia_expand_op = {"expand",
                           OP_VIEW,
                           .least_inputs = 2,
                           .shape_only = 2,
                           .shape = expand_shape,
                           .lower = reshape_lower,
                           .view = expand_view,
                           .gradient = expand_gradient,
                           .onnx = expand_onnx,
                           .sample = expand_sample};

glia_tensor *glia_expand_like(glia_tensor *x, glia_tensor *like) {
    return APPLY(&glia_expand_op, NO_ATTRIBUTES, x, like);
}
