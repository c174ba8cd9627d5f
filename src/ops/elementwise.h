/* The elementwise ops, one row each. Reference kernels, vector kernels and gradient rules are all made from it. */
#ifndef GLIA_OPS_ELEMENTWISE_H
#define GLIA_OPS_ELEMENTWISE_H

#include "ops/list.h"

#include <float.h>

GLIA_BEGIN

/* ROW(name, inputs, names of the attributes p and q, costly, lowest sample, value, gradient, ONNX form).
 *
 * The value is an expression of the floats a, b, c, p and q, in which NaN passes through; EXP, LOG, TANH and ERF are
 * the includer's. The gradient sets d[] from the tensors a, b and c, the result y and its gradient g, before any sum
 * over broadcast axes. The ONNX form is made from the names a, b and c; an op that only training uses has none. */
/* clang-format off */
#define ELEMENTWISE(ROW) \
    ROW(copy, 1, 0, 0, 0, -1, a, (d[0] = g), a) \
    ROW(add, 2, 0, 0, 0, -1, a + b, (d[0] = d[1] = g), ONNX("Add", a, b)) \
    ROW(subtract, 2, 0, 0, 0, -1, a - b, (d[0] = g, d[1] = glia_negate(g)), ONNX("Sub", a, b)) \
    ROW(multiply, 2, 0, 0, 0, -1, a * b, (d[0] = glia_multiply(g, b), d[1] = glia_multiply(g, a)), ONNX("Mul", a, b)) \
    ROW(divide, 2, 0, 0, 1, 0.5F, a / b, (d[0] = glia_divide(g, b), d[1] = glia_negate(glia_multiply(d[0], y))), \
        ONNX("Div", a, b)) \
    ROW(divide_or_zero, 2, 0, 0, 1, 0.5F, b == 0 ? 0 : a / b, \
        (d[0] = EW(divide_or_zero, g, b), d[1] = glia_negate(glia_multiply(d[0], y))), NULL) \
    ROW(multiply_add, 3, 0, 0, 0, -1, a * b + c, (d[0] = glia_multiply(g, b), d[1] = glia_multiply(g, a), d[2] = g), \
        ONNX("Add", ONNX("Mul", a, b), c)) \
    ROW(affine, 1, "factor", "offset", 0, -1, p * a + q, (d[0] = glia_scale(g, p)), \
        ONNX("Add", ONNX("Mul", a, onnx_scalar(w, p)), onnx_scalar(w, q))) \
    ROW(blend, 2, "first", "second", 0, -1, p * a + q * b, (d[0] = glia_scale(g, p), d[1] = glia_scale(g, q)), NULL) \
    ROW(blend_square, 2, "first", "second", 0, -1, p * a + q * b * b, \
        (d[0] = glia_scale(g, p), d[1] = glia_scale(glia_multiply(g, b), 2 * q)), NULL) \
    ROW(maximum, 2, 0, 0, 0, -1, ((a < b) | (b != b)) ? b : a, \
        (d[1] = glia_multiply(g, EW(greater, b, a)), d[0] = glia_subtract(g, d[1])), ONNX("Max", a, b)) \
    ROW(minimum, 2, 0, 0, 0, -1, ((b < a) | (b != b)) ? b : a, \
        (d[1] = glia_multiply(g, EW(greater, a, b)), d[0] = glia_subtract(g, d[1])), ONNX("Min", a, b)) \
    ROW(greater, 2, 0, 0, 0, -1, a > b ? 1.0F : 0.0F, (void)0, onnx_cast(w, ONNX("Greater", a, b), GLIA_FLOAT32)) \
    ROW(sign, 1, 0, 0, 0, -1, a > 0 ? 1.0F : a < 0 ? -1.0F : 0.0F, (void)0, NULL) \
    ROW(abs, 1, 0, 0, 0, -1, fabsf(a), (d[0] = glia_multiply(g, EW(sign, a))), ONNX("Abs", a)) \
    ROW(square, 1, 0, 0, 0, -1, a * a, (d[0] = glia_scale(glia_multiply(g, a), 2)), ONNX("Mul", a, a)) \
    ROW(sqrt, 1, 0, 0, 1, 0.5F, sqrtf(a), (d[0] = glia_scale(glia_divide(g, y), 0.5F)), ONNX("Sqrt", a)) \
    ROW(inverse_root, 1, "epsilon", 0, 1, 1.5F, 1 / sqrtf(a + p), \
        (d[0] = glia_multiply(glia_scale(g, -0.5F), glia_multiply(y, glia_square(y)))), NULL) \
    ROW(over_root, 3, 0, 0, 1, 0.5F, a / (sqrtf(b) + c), \
        (d[0] = EW(over_root, g, b, c), d[2] = glia_negate(glia_multiply(d[0], y)), \
         d[1] = glia_scale(glia_divide(d[2], glia_sqrt(b)), 0.5F)), NULL) \
    ROW(exp, 1, 0, 0, 1, -1, EXP(a), (d[0] = glia_multiply(g, y)), ONNX("Exp", a)) \
    ROW(log, 1, 0, 0, 1, 0.5F, LOG(a), (d[0] = glia_divide(g, a)), ONNX("Log", a)) \
    ROW(power, 1, "exponent", 0, 1, 0.5F, EXP(p * LOG(a)), (d[0] = glia_multiply(glia_scale(g, p), glia_divide(y, a))), \
        NULL) \
    ROW(relu, 1, 0, 0, 0, -1, a < 0 ? 0 : a, (d[0] = EW_WITH(gate, 0, FLT_MAX, g, y)), ONNX("Relu", a)) \
    ROW(clamp, 1, "low", "high", 0, -1, a < p ? p : a > q ? q : a, (d[0] = EW_WITH(gate, p, q, g, y)), \
        ONNX("Clip", a, onnx_scalar(w, p), onnx_scalar(w, q))) \
    ROW(gate, 2, "low", "high", 0, -1, ((b > p) & (b < q)) ? a : 0, (d[0] = EW_WITH(gate, p, q, g, b)), NULL) \
    ROW(where_equal, 3, 0, 0, 0, -1, b == c ? a : 0, (d[0] = EW(where_equal, g, b, c)), NULL) \
    ROW(select, 3, 0, 0, 0, -1, a != 0 ? b : c, \
        (d[2] = EW(where_equal, g, a, glia_scalar(glia_graph_of(a), 0)), d[1] = glia_subtract(g, d[2])), \
        ONNX("Where", onnx_cast(w, a, GLIA_BOOL), b, c)) \
    ROW(floor, 1, 0, 0, 0, -1, floorf(a), (void)0, ONNX("Floor", a)) \
    ROW(erf, 1, 0, 0, 1, -1, ERF(a), \
        (d[0] = glia_multiply(glia_scale(g, 1.12837917F), glia_exp(glia_negate(glia_square(a))))), ONNX("Erf", a)) \
    ROW(leaky_relu, 1, "slope", 0, 0, -1, a > 0 ? a : p * a, (d[0] = EW_WITH(leaky_gate, p, 0, g, p > 0 ? y : a)), \
        ONNX_WITH("LeakyRelu", (FLOAT_ATTRIBUTE("alpha", p)), a)) \
    ROW(leaky_gate, 2, "slope", 0, 0, -1, b > 0 ? a : p * a, (d[0] = EW_WITH(leaky_gate, p, 0, g, b)), NULL) \
    ROW(sigmoid, 1, 0, 0, 1, -1, 1 / (1 + EXP(-a)), (d[0] = EW(sigmoid_slope, g, y)), ONNX("Sigmoid", a)) \
    ROW(sigmoid_slope, 2, 0, 0, 0, -1, a * b * (1 - b), \
        (d[0] = EW(sigmoid_slope, g, b), d[1] = glia_multiply(glia_multiply(g, a), EW_WITH(affine, -2, 1, b))), NULL) \
    ROW(tanh, 1, 0, 0, 1, -1, TANH(a), (d[0] = EW(tanh_slope, g, y)), ONNX("Tanh", a)) \
    ROW(tanh_slope, 2, 0, 0, 0, -1, a * (1 - b * b), \
        (d[0] = EW(tanh_slope, g, b), d[1] = glia_multiply(glia_multiply(g, a), glia_scale(b, -2))), NULL) \
    ROW(softplus, 1, 0, 0, 1, -1, (a < 0 ? 0 : a) + LOG(1 + EXP(-fabsf(a))), \
        (d[0] = glia_multiply(g, glia_sigmoid(a))), ONNX("Softplus", a))
/* clang-format on */

#define ELEMENTWISE_CODE(name, ...) ELEMENTWISE_##name,
enum { ELEMENTWISE(ELEMENTWISE_CODE) ELEMENTWISE_COUNT };
#undef ELEMENTWISE_CODE

extern const op glia_elementwise_ops[ELEMENTWISE_COUNT];

/* Append an elementwise op by name, without or with its attributes. */
#define EW(name, ...) APPLY(&glia_elementwise_ops[ELEMENTWISE_##name], NO_ATTRIBUTES, __VA_ARGS__)
#define EW_WITH(name, p, q, ...) APPLY(&glia_elementwise_ops[ELEMENTWISE_##name], FLOATS(p, q), __VA_ARGS__)

GLIA_END
#endif
