/* Ops: functions of tensors that hold no parameters. Semantics, axes and broadcasting are PyTorch's. A negative axis
 * counts from the end. */
#ifndef GLIA_OPS_H
#define GLIA_OPS_H

#include <glia/graph.h>

GLIA_BEGIN

/* ---- Elementwise ---- */

GLIA_API glia_tensor *glia_scalar(glia_graph *graph, float value);
GLIA_API glia_tensor *glia_cast(glia_tensor *x, glia_type type);

GLIA_API glia_tensor *glia_add(glia_tensor *a, glia_tensor *b);
GLIA_API glia_tensor *glia_subtract(glia_tensor *a, glia_tensor *b);
GLIA_API glia_tensor *glia_multiply(glia_tensor *a, glia_tensor *b);
GLIA_API glia_tensor *glia_divide(glia_tensor *a, glia_tensor *b);
GLIA_API glia_tensor *glia_maximum(glia_tensor *a, glia_tensor *b);
GLIA_API glia_tensor *glia_minimum(glia_tensor *a, glia_tensor *b);
GLIA_API glia_tensor *glia_multiply_add(glia_tensor *a, glia_tensor *b, glia_tensor *c); /* a * b + c */
GLIA_API glia_tensor *glia_scale(glia_tensor *x, float factor);

GLIA_API glia_tensor *glia_negate(glia_tensor *x);
GLIA_API glia_tensor *glia_abs(glia_tensor *x);
GLIA_API glia_tensor *glia_square(glia_tensor *x);
GLIA_API glia_tensor *glia_sqrt(glia_tensor *x);
GLIA_API glia_tensor *glia_exp(glia_tensor *x);
GLIA_API glia_tensor *glia_log(glia_tensor *x);

GLIA_API glia_tensor *glia_relu(glia_tensor *x);
GLIA_API glia_tensor *glia_relu6(glia_tensor *x);
GLIA_API glia_tensor *glia_leaky_relu(glia_tensor *x, float slope);
GLIA_API glia_tensor *glia_sigmoid(glia_tensor *x);
GLIA_API glia_tensor *glia_tanh(glia_tensor *x);
GLIA_API glia_tensor *glia_softplus(glia_tensor *x);

/* ---- Shapes. These are views of their input wherever its order in memory allows. ---- */

/* In `shape`, one GLIA_FREE takes what is left over, and GLIA_DIM_OF(axis) is that dimension of `like`, which is x
 * itself if NULL. */
#define GLIA_DIM_OF(axis) (-2 - (axis))
GLIA_API glia_tensor *glia_reshape(glia_tensor *x, glia_shape shape, glia_tensor *like);

/* [batch, ...] to [batch, features], with channels slowest as in PyTorch. */
GLIA_API glia_tensor *glia_flatten(glia_tensor *x);

/* Axis i of the result is axis axes[i] of x. (int[]){0, 3, 1, 2} turns interleaved pixels into an image batch. */
GLIA_API glia_tensor *glia_permute(glia_tensor *x, const int *axes);
GLIA_API glia_tensor *glia_slice(glia_tensor *x, int axis, int64_t start, int64_t length);
GLIA_API glia_tensor *glia_concat(glia_tensor *const *parts, size_t count, int axis);

/* x, with no gradient flowing back through it. */
GLIA_API glia_tensor *glia_stop_gradient(glia_tensor *x);

/* ---- Reductions ---- */

/* `axes` is a set of GLIA_AXIS(i), for i from 0, or GLIA_ALL_AXES. With `keep`, they stay, as dimensions of 1. */
#define GLIA_AXIS(axis) (1 << (axis))
#define GLIA_ALL_AXES 0
GLIA_API glia_tensor *glia_sum(glia_tensor *x, int axes, bool keep);
GLIA_API glia_tensor *glia_mean(glia_tensor *x, int axes, bool keep);
GLIA_API glia_tensor *glia_softmax(glia_tensor *x, int axis);

/* [rows, inner] times [inner, columns]. A flag says that its operand is stored the other way round. */
GLIA_API glia_tensor *glia_matmul(glia_tensor *a, glia_tensor *b, bool transpose_a, bool transpose_b);

/* ---- Windows over [batch, channels, height, width] ---- */

/* Pairs are {height, width}. */
typedef struct {
    int stride[2]; /* default 1 */
    int pad[2];
    int dilation[2]; /* default 1 */
    int groups;      /* default 1 */
} glia_convolve_options;

/* `weight` is [out, channels / groups, height, width]. */
GLIA_API glia_tensor *glia_convolve(glia_tensor *x, glia_tensor *weight, glia_convolve_options options);

/* `weight` is [channels, out / groups, height, width]. With a stride, several sizes convolve to x's: the result has the
 * height and width of `like`, or the least of them if that is NULL. */
GLIA_API glia_tensor *glia_convolve_transposed(glia_tensor *x, glia_tensor *weight, glia_tensor *like,
                                               glia_convolve_options options);

typedef struct {
    int size;
    int stride; /* default: size */
    int pad;
    bool ceil; /* keep a last window that overhangs the edge */
} glia_pool;

GLIA_API glia_tensor *glia_max_pool(glia_tensor *x, glia_pool options);

/* Puts each value of x, among zeros, where the pool that gave `pooled` found its largest. x has `pooled`'s shape, and
 * the pool's windows must not overlap. */
GLIA_API glia_tensor *glia_max_unpool(glia_tensor *x, glia_tensor *pooled);

/* Padding counts as zeros; an overhang does not count. */
GLIA_API glia_tensor *glia_average_pool(glia_tensor *x, glia_pool options);
GLIA_API glia_tensor *glia_adaptive_average_pool(glia_tensor *x, int height, int width);

/* To [batch, channels]. */
GLIA_API glia_tensor *glia_global_average_pool(glia_tensor *x);

typedef enum { GLIA_BILINEAR, GLIA_NEAREST } glia_filter;

/* x at the height and width of `like`, as PyTorch's interpolate gives it by default: corners are not aligned. */
GLIA_API glia_tensor *glia_resize(glia_tensor *x, glia_tensor *like, glia_filter filter);

/* x with `pad` more pixels on every side, which mirror those inside the edge. Its sides must be longer than that. */
GLIA_API glia_tensor *glia_reflect_pad(glia_tensor *x, int pad);

/* Gives each channel of each example a mean of 0 and a variance of 1. */
GLIA_API glia_tensor *glia_instance_norm(glia_tensor *x);

/* x / (k + alpha / size * sum of squares over `size` neighbouring channels) ^ beta. */
GLIA_API glia_tensor *glia_local_response_norm(glia_tensor *x, int size, float alpha, float beta, float k);

/* ---- An op of one's own ---- */

/* Its functions run on the host, on the thread that called glia_run, over dense row-major arrays, and return false to
 * fail the run. A graph that holds one cannot be saved. */
typedef struct {
    const char *name;
    /* The float32 result's shape, which passes GLIA_FREE on while the graph is being built. NULL: the first input's. */
    bool (*shape)(const glia_shape *inputs, glia_shape *output, void *user);
    bool (*forward)(const glia_array *inputs, float *output, void *user);
    /* Writes the gradient with respect to inputs[which]. NULL if the op has none. */
    bool (*backward)(const glia_array *inputs, const glia_array *output, const glia_array *output_gradient,
                     size_t which, float *gradient, void *user);
    void *user;
} glia_custom_op;

/* `op` must outlive the graph. It takes 1 to 8 inputs. */
GLIA_API glia_tensor *glia_custom(const glia_custom_op *op, glia_tensor *const *inputs, size_t count);

GLIA_END
#endif
