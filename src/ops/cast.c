/* Conversion between types, and tensors made from nothing. */
#include "base/shape.h"
#include "ops/list.h"

/* Towards zero, saturating, with NaN as 0. */
PORTABLE int64_t to_integer(double x, double low, double high) {
    return x != x ? 0 : (int64_t)(x < low ? low : x > high ? high : x);
}

PORTABLE void cast_kernel(const operands *k, int64_t item) {
    const view *in = &k->in[0], *out = &k->out[0];
    position at = position_of(&out->shape, item);
    int64_t from = offset_of(in, &at, in->shape.rank), to = offset_of(out, &at, out->shape.rank);
    double x = in->type == GLIA_FLOAT32   ? ((float *)in->data)[from]
               : in->type == GLIA_FLOAT64 ? ((double *)in->data)[from]
               : in->type == GLIA_INT32   ? (double)((int32_t *)in->data)[from]
               : in->type == GLIA_INT64   ? (double)((int64_t *)in->data)[from]
                                          : (double)((uint8_t *)in->data)[from];
    if (out->type == GLIA_FLOAT32)
        ((float *)out->data)[to] = (float)x;
    else if (out->type == GLIA_FLOAT64)
        ((double *)out->data)[to] = x;
    else if (out->type == GLIA_INT32)
        ((int32_t *)out->data)[to] = (int32_t)to_integer(x, INT32_MIN, INT32_MAX);
    else if (out->type == GLIA_INT64)
        ((int64_t *)out->data)[to] = to_integer(x, -9e18, 9e18);
    else
        ((uint8_t *)out->data)[to] = out->type == GLIA_BOOL ? x != 0 : (uint8_t)to_integer(x, 0, UINT8_MAX);
}

PORTABLE void constant_kernel(const operands *k, int64_t item) {
    ((float *)k->out[0].data)[item] = k->attr.floats[0];
}

PORTABLE void indices_kernel(const operands *k, int64_t item) {
    position at = position_of(&k->out[0].shape, item);
    *float_at(&k->out[0], &at) = (float)item;
}

#ifndef __CUDACC__

static bool cast_shape(node *n) {
    if (n->attr.ints[0] < 0 || n->attr.ints[0] >= TYPE_COUNT)
        return glia_refuse(n, "there is no such type");
    n->out[0]->shape = n->in[0]->shape;
    n->out[0]->type = (glia_type)n->attr.ints[0];
    return true;
}

static glia_tensor *cast_lower(const node *n) {
    return n->in[0]->type == n->out[0]->type ? n->in[0] : n->out[0];
}

static void cast_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = n->in[0]->type == GLIA_FLOAT32 ? g[0] : NULL;
}

static const char *cast_onnx(const node *n, onnx_writer *w) {
    const char *x = w->in[0];
    if (n->out[0]->type == GLIA_UINT8) /* ONNX does not saturate */
        x = ONNX("Clip", onnx_cast(w, x, GLIA_FLOAT32), onnx_scalar(w, 0), onnx_scalar(w, UINT8_MAX));
    return onnx_cast(w, x, n->out[0]->type);
}

static glia_tensor *cast_sample(sampler *s) {
    glia_tensor *x = s->input(s, glia_sample_shape(s, sample_int(s, 1, 4)), -3, 3);
    return glia_add(x, glia_cast(glia_cast(x, (glia_type)sample_int(s, GLIA_FLOAT32, GLIA_BOOL)), GLIA_FLOAT32));
}

const op glia_cast_op = {"cast",
                         .least_inputs = 1,
                         .any_type = 1,
                         .ints = {"type"},
                         .shape = cast_shape,
                         .lower = cast_lower,
                         .kernel = cast_kernel,
                         .gradient = cast_gradient,
                         .sample = cast_sample,
                         .onnx = cast_onnx};

glia_tensor *glia_cast(glia_tensor *x, glia_type type) {
    return APPLY(&glia_cast_op, INTS(type), x);
}

static bool scalar_shape(node *n) {
    n->out[0]->shape.rank = 0;
    return true;
}

static const char *constant_onnx(const node *n, onnx_writer *w) {
    return onnx_scalar(w, n->attr.floats[0]);
}

const op glia_constant_op = {"constant", .floats = {"value"}, .shape = scalar_shape, .kernel = constant_kernel,
                             .onnx = constant_onnx};

glia_tensor *glia_scalar(glia_graph *graph, float value) {
    return glia_append(graph, &(node){.op = &glia_constant_op, .attr = FLOATS(value)});
}

static bool indices_shape(node *n) {
    glia_shape shape = n->in[0]->shape;
    if (!glia_check_axis(n, &n->attr.ints[0], shape.rank))
        return false;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == n->attr.ints[0] ? shape.dims[axis] : 1;
    n->out[0]->shape = shape;
    return true;
}

static const char *indices_onnx(const node *n, onnx_writer *w) {
    int64_t dims[GLIA_MAX_RANK] = {1, 1, 1, 1, 1, 1};
    dims[n->attr.ints[0]] = -1;
    const char *values = onnx_cast(w, onnx_range(w, w->in[0], n->attr.ints[0]), GLIA_FLOAT32);
    return ONNX("Reshape", values, onnx_integers(w, dims, n->in[0]->shape.rank));
}

static glia_tensor *indices_sample(sampler *s) {
    glia_tensor *x = glia_sample(s, glia_sample_shape(s, 3));
    return glia_multiply(x, glia_indices(x, sample_int(s, -3, 2)));
}

const op glia_indices_op = {"indices",
                            .least_inputs = 1,
                            .shape_only = 1,
                            .ints = {"axis"},
                            .shape = indices_shape,
                            .kernel = indices_kernel,
                            .onnx = indices_onnx,
                            .sample = indices_sample};

glia_tensor *glia_indices(glia_tensor *x, int axis) {
    return APPLY(&glia_indices_op, INTS(axis), x);
}

#endif
