/* What the rows of the elementwise table share. */
#include "ops/elementwise.h"

#include <string.h>

#define EXP expf
#define LOG logf
#define TANH tanhf
#define ERF erff

PORTABLE float elementwise_value(int code, float a, float b, float c, float p, float q) {
#define VALUE_CASE(name, inputs, p_name, q_name, costly, low, value, gradient, onnx) \
    case ELEMENTWISE_##name: \
        return value;
    switch (code) { ELEMENTWISE(VALUE_CASE) }
    return 0;
}

PORTABLE void elementwise_kernel(int code, const operands *k, int64_t item) {
    const view *out = &k->out[0];
    position at = position_of(&out->shape, item);
    if (out->type != GLIA_FLOAT32) { /* only a copy takes other types */
        size_t size = out->type == GLIA_INT32 ? 4 : out->type == GLIA_UINT8 || out->type == GLIA_BOOL ? 1 : 8;
        memcpy((char *)out->data + size * offset_of(out, &at, out->shape.rank),
               (char *)k->in[0].data + size * offset_of(&k->in[0], &at, out->shape.rank), size);
        return;
    }
    float x[3] = {0};
    for (int i = 0; i < k->input_count; i++)
        x[i] = ((float *)k->in[i].data)[offset_of(&k->in[i], &at, out->shape.rank)];
    *float_at(out, &at) = elementwise_value(code, x[0], x[1], x[2], k->attr.floats[0], k->attr.floats[1]);
}

#ifndef __CUDACC__

static bool broadcast_shape(node *n) {
    glia_shape *out = &n->out[0]->shape;
    for (int i = 0; i < n->input_count; i++)
        out->rank = (int)max64(out->rank, n->in[i]->shape.rank);
    for (int from_end = 1; from_end <= out->rank; from_end++) {
        int64_t *dim = &out->dims[out->rank - from_end];
        *dim = 1;
        for (int i = 0; i < n->input_count; i++) {
            int64_t next = glia_dim(n->in[i], -from_end);
            if (next != 1 && *dim != 1 && !dims_agree(next, *dim))
                return glia_refuse(n, "the shapes do not broadcast");
            *dim = *dim == 1 || next > 1 ? next : *dim;
        }
    }
    n->out[0]->type = n->in[0]->type;
    return true;
}

static void differentiate(const node *n, glia_tensor *const *gradients, glia_tensor **d) {
    glia_tensor *a = n->in[0], *b = n->in[1], *c = n->in[2], *y = n->out[0], *g = gradients[0];
    float p = n->attr.floats[0], q = n->attr.floats[1];
#define GRADIENT_CASE(name, inputs, p_name, q_name, costly, low, value, gradient, onnx) \
    case ELEMENTWISE_##name: \
        gradient; /* NOLINT(bugprone-macro-parentheses): a statement */ \
        break;
    switch (n->op->code) { ELEMENTWISE(GRADIENT_CASE) }
    for (int i = 0; i < n->input_count && n->input_count > 1; i++)
        d[i] = d[i] ? glia_sum_like(d[i], n->in[i]) : NULL;
}

static const char *to_onnx(const node *n, onnx_writer *w) {
    const char *a = w->in[0], *b = w->in[1], *c = w->in[2];
    float p = n->attr.floats[0], q = n->attr.floats[1];
#define ONNX_CASE(name, inputs, p_name, q_name, costly, low, value, gradient, onnx) \
    case ELEMENTWISE_##name: \
        return onnx;
    switch (n->op->code) { ELEMENTWISE(ONNX_CASE) }
    return NULL;
}

static glia_tensor *sample(sampler *s, const op *what, float low) {
    glia_shape whole = glia_sample_shape(s, sample_int(s, 1, 4));
    glia_tensor *inputs[3];
    for (int i = 0; i < what->least_inputs; i++) {
        glia_shape shape = whole;
        bool broadcast = sample_int(s, 0, 1);
        for (int axis = 0; broadcast && axis < shape.rank; axis++)
            shape.dims[axis] = sample_int(s, 0, 1) ? shape.dims[axis] : 1;
        inputs[i] = s->input(s, shape, low, low + 2);
    }
    return glia_apply(what, inputs, (size_t)what->least_inputs, FLOATS(-0.4F, 0.7F));
}

#define FUNCTIONS(name, inputs, p_name, q_name, costly, low, value, gradient, onnx) \
    static void name##_kernel(const operands *k, int64_t item) { \
        elementwise_kernel(ELEMENTWISE_##name, k, item); \
    } \
    static glia_tensor *name##_sample(sampler *s) { \
        return sample(s, &glia_elementwise_ops[ELEMENTWISE_##name], low); \
    }
ELEMENTWISE(FUNCTIONS)

#define DESCRIPTOR(id, inputs, p_name, q_name, is_costly, ...) \
    {.name = #id, \
     .kind = OP_POINTWISE, \
     .code = ELEMENTWISE_##id, \
     .least_inputs = (inputs), \
     .any_type = ELEMENTWISE_##id == ELEMENTWISE_copy, \
     .costly = (is_costly), \
     .floats = {p_name, q_name}, \
     .shape = broadcast_shape, \
     .kernel = id##_kernel, \
     .gradient = differentiate, \
     .onnx = to_onnx, \
     .sample = id##_sample},
const op glia_elementwise_ops[ELEMENTWISE_COUNT] = {ELEMENTWISE(DESCRIPTOR)};

/* NOLINTBEGIN(bugprone-macro-parentheses): these stars declare pointers */
#define UNARY(name) \
    glia_tensor *glia_##name(glia_tensor *x) { \
        return EW(name, x); \
    }
#define BINARY(name) \
    glia_tensor *glia_##name(glia_tensor *a, glia_tensor *b) { \
        return EW(name, a, b); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format off */
UNARY(copy) UNARY(abs) UNARY(square) UNARY(sqrt) UNARY(exp) UNARY(log)
UNARY(relu) UNARY(sigmoid) UNARY(tanh) UNARY(softplus)
BINARY(add) BINARY(subtract) BINARY(multiply) BINARY(divide) BINARY(maximum) BINARY(minimum)

glia_tensor *glia_multiply_add(glia_tensor *a, glia_tensor *b, glia_tensor *c) {
    return EW(multiply_add, a, b, c);
}
/* clang-format on */

glia_tensor *glia_scale(glia_tensor *x, float factor) {
    return EW_WITH(affine, factor, 0, x);
}

glia_tensor *glia_negate(glia_tensor *x) {
    return glia_scale(x, -1);
}

glia_tensor *glia_relu6(glia_tensor *x) {
    return EW_WITH(clamp, 0, 6, x);
}

glia_tensor *glia_leaky_relu(glia_tensor *x, float slope) {
    return EW_WITH(leaky_relu, slope, 0, x);
}

#endif
