/* Pools, and the "unpools" that are their gradients. An unpool's last input is like the pool's input. */
#include "base/shape.h"
#include "ops/elementwise.h"
#include "ops/window.h"

#include <glia/sequence.h>

/* With `largest`, the second output is the tap of the first largest value. */
PORTABLE void pool_window(const operands *k, int64_t item, bool largest) {
    const view *x = &k->in[0];
    position p = position_of(&k->out[0].shape, item);
    int64_t width = k->attr.ints[WINDOW_SIZE + 1], chosen = 0;
    float result = largest ? -INFINITY : 0;
    for (int64_t tap = 0; tap < k->attr.ints[WINDOW_SIZE] * width; tap++) {
        int64_t row = window_input(&k->attr, 0, p.at[2], tap / width);
        int64_t column = window_input(&k->attr, 1, p.at[3], tap % width);
        if (row < 0 || row >= x->shape.dims[2] || column < 0 || column >= x->shape.dims[3])
            continue;
        float value = *float_at4(x, p.at[0], p.at[1], row, column);
        if (!largest) {
            result += value;
        } else if (value > result || value != value) {
            result = value;
            chosen = tap;
        }
    }
    *float_at(&k->out[0], &p) = result;
    if (largest)
        *float_at(&k->out[1], &p) = (float)chosen;
}

typedef struct {
    int64_t first, end;
} span;

/* For an unpool: along height (0) or width (1), the windows that hold an input. */
PORTABLE span windows_over(const operands *k, int along, int64_t input) {
    int64_t at = input + k->attr.ints[WINDOW_PAD + along], size = k->attr.ints[WINDOW_SIZE + along];
    int64_t stride = k->attr.ints[WINDOW_STRIDE + along], windows = k->in[0].shape.dims[2 + along];
    span s = {at < size ? 0 : (at - size) / stride + 1, at / stride < windows ? at / stride + 1 : windows};
    return s;
}

/* With `largest`, the second input says which tap of each window gets its gradient. */
PORTABLE void unpool_window(const operands *k, int64_t item, bool largest) {
    const view *g = &k->in[0];
    position p = position_of(&k->out[0].shape, item);
    int64_t width = k->attr.ints[WINDOW_SIZE + 1];
    float sum = 0;
    span rows = windows_over(k, 0, p.at[2]), columns = windows_over(k, 1, p.at[3]);
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t column = columns.first; column < columns.end; column++) {
            int64_t tap =
                (p.at[2] - window_input(&k->attr, 0, row, 0)) * width + p.at[3] - window_input(&k->attr, 1, column, 0);
            if (!largest || *float_at4(&k->in[1], p.at[0], p.at[1], row, column) == (float)tap)
                sum += *float_at4(g, p.at[0], p.at[1], row, column);
        }
    *float_at(&k->out[0], &p) = sum;
}

PORTABLE void max_pool_kernel(const operands *k, int64_t item) {
    pool_window(k, item, true);
}

PORTABLE void sum_pool_kernel(const operands *k, int64_t item) {
    pool_window(k, item, false);
}

PORTABLE void max_unpool_kernel(const operands *k, int64_t item) {
    unpool_window(k, item, true);
}

PORTABLE void sum_unpool_kernel(const operands *k, int64_t item) {
    unpool_window(k, item, false);
}

/* pool_area(like x): for each window, its taps that are within the input or its padding. */
PORTABLE void pool_area_kernel(const operands *k, int64_t item) {
    position p = position_of(&k->out[0].shape, item);
    int64_t area = 1;
    for (int along = 0; along < 2; along++) {
        int64_t size = k->attr.ints[WINDOW_SIZE + along];
        int64_t room = k->in[0].shape.dims[2 + along] + k->attr.ints[WINDOW_PAD + along] -
                       window_input(&k->attr, along, p.at[2 + along], 0);
        area *= room < size ? room : size;
    }
    *float_at(&k->out[0], &p) = (float)area;
}

/* Which of `many` cells overlap cell `index` of `few` that cover the same length, whichever number is the larger. */
PORTABLE span overlap(int64_t index, int64_t few, int64_t many) {
    span s = {index * many / few, ((index + 1) * many + few - 1) / few};
    return s;
}

PORTABLE void adapt(const operands *k, int64_t item, bool backward) {
    const view *from = &k->in[0], *to = &k->out[0];
    const int64_t *ins = from->shape.dims, *outs = to->shape.dims;
    position p = position_of(&to->shape, item);
    span rows = overlap(p.at[2], outs[2], ins[2]), columns = overlap(p.at[3], outs[3], ins[3]);
    float sum = 0;
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t column = columns.first; column < columns.end; column++) {
            span height = backward ? overlap(row, ins[2], outs[2]) : rows;
            span width = backward ? overlap(column, ins[3], outs[3]) : columns;
            sum += *float_at4(from, p.at[0], p.at[1], row, column) /
                   (float)((height.end - height.first) * (width.end - width.first));
        }
    *float_at(to, &p) = sum;
}

PORTABLE void adaptive_average_pool_kernel(const operands *k, int64_t item) {
    adapt(k, item, false);
}

PORTABLE void adaptive_average_unpool_kernel(const operands *k, int64_t item) {
    adapt(k, item, true);
}

#ifndef __CUDACC__

static bool pooled_shape(node *n, const glia_tensor *x, glia_shape *y) {
    const int64_t *ints = n->attr.ints;
    if (!glia_window_shape(n, x, y))
        return false;
    for (int along = 0; along < 2; along++)
        if (2 * ints[WINDOW_PAD + along] > ints[WINDOW_SIZE + along] || ints[WINDOW_DILATION + along] != 1 ||
            ints[WINDOW_CAUSAL])
            return glia_refuse(n, "a pool's padding is at most half its size, and it has no dilation");
    return true;
}

static bool pool_shape(node *n) {
    bool ok = pooled_shape(n, n->in[0], &n->out[0]->shape);
    n->out[output_count(n) - 1]->shape = n->out[0]->shape;
    return ok;
}

static bool unpool_shape(node *n) {
    glia_shape y;
    return pooled_shape(n, n->in[n->input_count - 1], &y) && glia_check_gradient(n, n->in[0], y) &&
           glia_check_gradient(n, n->in[n->input_count - 2], y) && glia_shape_of_last(n);
}

static bool area_shape(node *n) {
    bool ok = pool_shape(n);
    n->out[0]->shape.dims[0] = n->out[0]->shape.dims[1] = 1;
    return ok;
}

static attributes pool_attributes(glia_pool o) {
    int stride = o.stride ? o.stride : o.size;
    return INTS(stride, stride, o.pad, o.pad, 1, 1, o.size, o.size, 1, o.ceil);
}

/* When rounding up, this opset keeps a last window that starts past the input, and ONNX Runtime's average counts an
 * overhang wherever it counts padding. A pool that could meet either has no form. */
static const char *pool_onnx(const node *n, onnx_writer *w) {
    const int64_t *ints = n->attr.ints;
    bool average = n->op == &glia_average_pool_op, padded = ints[WINDOW_PAD] || ints[WINDOW_PAD + 1];
    for (int along = 0; along < 2 && ints[WINDOW_CEIL]; along++)
        if ((average && padded) || ints[WINDOW_SIZE + along] < ints[WINDOW_STRIDE + along] + ints[WINDOW_PAD + along])
            return NULL;
    onnx_attribute ceil_mode = INT_ATTRIBUTE("ceil_mode", ints[WINDOW_CEIL] != 0);
    if (!average)
        return ONNX_WITH("MaxPool", (ONNX_WINDOW(ints), ceil_mode), w->in[0]);
    return ONNX_WITH("AveragePool", (ONNX_WINDOW(ints), ceil_mode, INT_ATTRIBUTE("count_include_pad", padded)),
                     w->in[0]);
}

static glia_tensor *sample_with(sampler *s, const op *what) {
    glia_pool o = {.size = sample_int(s, 1, 3)};
    o.stride = sample_int(s, 1, 3);
    o.pad = sample_int(s, 0, o.size / 2);
    o.ceil = sample_int(s, 0, 1);
    glia_shape shape = glia_sample_shape(s, 4);
    shape.dims[2] += o.size - 1;
    shape.dims[3] += o.size - 1;
    return APPLY(what, pool_attributes(o), glia_sample(s, shape));
}

/* ---- Max ---- */

static void max_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = g[0] ? APPLY(&glia_max_unpool_op, n->attr, g[0], n->out[1], n->in[0]) : NULL;
}

static glia_tensor *max_sample(sampler *s) {
    return sample_with(s, &glia_max_pool_op);
}

/* Windows do not overlap, so each one's sum picks out the tap that it chose. */
static void unpool_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *ones = glia_expand_like(glia_scalar(n->in[0]->graph, 1), n->in[0]);
    d[0] = APPLY(&glia_sum_pool_op, n->attr, glia_multiply(g[0], APPLY(n->op, n->attr, ones, n->in[1], n->in[2])));
}

/* ONNX's indices count through the pool's whole input. */
static const char *unpool_onnx(const node *n, onnx_writer *w) {
    (void)n;
    const char *shape = ONNX("Shape", w->in[2]), *flat = onnx_integers(w, (int64_t[]){-1}, 1);
    const char *zeros = ONNX("Reshape", ONNX("ConstantOfShape", shape), flat);
    return ONNX("Reshape",
                ONNX("ScatterElements", zeros, ONNX("Reshape", w->in[1], flat), ONNX("Reshape", w->in[0], flat)),
                shape);
}

static glia_tensor *unpool_sample(sampler *s) {
    glia_pool o = {.size = sample_int(s, 1, 3), .ceil = true};
    glia_tensor *pooled = glia_max_pool(glia_sample(s, glia_sample_shape(s, 4)), o);
    return glia_max_unpool(glia_sample(s, glia_shape_of(pooled)), pooled);
}

#define POOL WINDOW_NAMES, .least_inputs = 1, .shape = pool_shape
#define UNPOOL(inputs) WINDOW_NAMES, .least_inputs = (inputs), .shape_only = 1 << ((inputs) - 1), .shape = unpool_shape
const op glia_max_pool_op = {"max_pool",
                             POOL,
                             .extra_outputs = 1,
                             .kernel = max_pool_kernel,
                             .gradient = max_gradient,
                             .sample = max_sample,
                             .onnx = pool_onnx};
const op glia_max_unpool_op = {
    "max_unpool",       UNPOOL(3), .kernel = max_unpool_kernel, .gradient = unpool_gradient, .sample = unpool_sample,
    .onnx = unpool_onnx};

glia_tensor *glia_max_pool(glia_tensor *x, glia_pool options) {
    return APPLY(&glia_max_pool_op, pool_attributes(options), x);
}

glia_tensor *glia_max_pool_by(glia_tensor *x, int time, int width) {
    return APPLY(&glia_max_pool_op, INTS(time, width, 0, 0, 1, 1, time, width, 1), x);
}

glia_tensor *glia_max_unpool(glia_tensor *x, glia_tensor *pooled) {
    const node *pool = pooled ? pooled->node : NULL;
    if (pool && pool->op == &glia_max_pool_op && pool->attr.ints[WINDOW_STRIDE] >= pool->attr.ints[WINDOW_SIZE])
        return APPLY(&glia_max_unpool_op, pool->attr, x, pool->out[1], pool->in[0]);
    return x ? glia_graph_fail(x->graph, "unpooling needs the result of a max pool whose windows do not overlap")
             : NULL;
}

/* ---- Average ---- */

/* `sums` has one value for each window over x. */
static glia_tensor *over_area(glia_tensor *sums, glia_tensor *x, attributes a) {
    if (a.ints[WINDOW_CEIL])
        return glia_divide(sums, APPLY(&glia_pool_area_op, a, x));
    return glia_scale(sums, 1 / (float)(a.ints[WINDOW_SIZE] * a.ints[WINDOW_SIZE + 1]));
}

static glia_tensor *average_lower(const node *n) {
    return over_area(APPLY(&glia_sum_pool_op, n->attr, n->in[0]), n->in[0], n->attr);
}

static glia_tensor *average_unpool_lower(const node *n) {
    return APPLY(&glia_sum_unpool_op, n->attr, over_area(n->in[0], n->in[1], n->attr), n->in[1]);
}

static void average_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_average_unpool_op, n->attr, g[0], n->in[0]);
}

static glia_tensor *average_sample(sampler *s) {
    return sample_with(s, &glia_average_pool_op);
}

const op glia_sum_pool_op = {"sum_pool", POOL, .kernel = sum_pool_kernel};
const op glia_sum_unpool_op = {"sum_unpool", UNPOOL(2), .kernel = sum_unpool_kernel};
const op glia_pool_area_op = {"pool_area",     WINDOW_NAMES,        .least_inputs = 1,
                              .shape_only = 1, .shape = area_shape, .kernel = pool_area_kernel};
const op glia_average_pool_op = {"average_pool",           POOL,
                                 .lower = average_lower,   .gradient = average_gradient,
                                 .sample = average_sample, .onnx = pool_onnx};
const op glia_average_unpool_op = {"average_unpool", UNPOOL(2), .lower = average_unpool_lower};

glia_tensor *glia_average_pool(glia_tensor *x, glia_pool options) {
    return APPLY(&glia_average_pool_op, pool_attributes(options), x);
}

/* ---- Adaptive average ---- */

static bool adaptive_shape(node *n) {
    if (n->in[0]->shape.rank != 4 || n->attr.ints[0] < 1 || n->attr.ints[1] < 1)
        return glia_refuse(n, "expected [batch, channels, height, width] and a positive size");
    n->out[0]->shape =
        (glia_shape){4, {glia_dim(n->in[0], 0), glia_dim(n->in[0], 1), n->attr.ints[0], n->attr.ints[1]}};
    return true;
}

static bool adaptive_unpool_shape(node *n) {
    glia_shape pooled = {4, {glia_dim(n->in[1], 0), glia_dim(n->in[1], 1), GLIA_FREE, GLIA_FREE}};
    return glia_check_gradient(n, n->in[0], pooled) && glia_check_gradient(n, n->in[1], pooled) &&
           glia_shape_of_last(n);
}

/* Where the cells divide the input evenly, it is a plain pool. */
static glia_tensor *adaptive_lower(const node *n) {
    bool forward = n->op == &glia_adaptive_average_pool_op;
    glia_shape large = (forward ? n->in[0] : n->out[0])->shape, small = (forward ? n->out[0] : n->in[0])->shape;
    int64_t height = large.dims[2] / small.dims[2], width = large.dims[3] / small.dims[3];
    if (glia_shape_equal(large, small))
        return n->in[0];
    if (large.dims[2] % small.dims[2] || large.dims[3] % small.dims[3])
        return n->out[0];
    return glia_apply(forward ? &glia_average_pool_op : &glia_average_unpool_op, n->in, (size_t)n->input_count,
                      INTS(height, width, 0, 0, 1, 1, height, width));
}

static void adaptive_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_adaptive_average_unpool_op, NO_ATTRIBUTES, g[0], n->in[0]);
}

/* [cells, length]: the matrix that averages one axis. Cell i overlaps element j if -cells < j cells - i length <
 * length. */
static const char *averaging_matrix(onnx_writer *w, int axis, int64_t cell_count) {
    const char *zero = onnx_scalar(w, 0), *one = onnx_scalar(w, 1), *cells = onnx_scalar(w, (float)cell_count);
    const char *second_axis = onnx_integers(w, (int64_t[]){1}, 1);
    const char *length = ONNX_WITH("Shape", (INT_ATTRIBUTE("start", axis), INT_ATTRIBUTE("end", axis + 1)), w->in[0]);
    length = onnx_cast(w, ONNX("Squeeze", length), GLIA_FLOAT32);
    const char *i = ONNX("Unsqueeze", ONNX("Range", zero, cells, one), second_axis);
    const char *j = ONNX("Range", zero, length, one);
    const char *gap = ONNX("Sub", ONNX("Mul", j, cells), ONNX("Mul", i, length));
    const char *overlaps = ONNX("And", ONNX("Less", ONNX("Neg", cells), gap), ONNX("Less", gap, length));
    overlaps = onnx_cast(w, overlaps, GLIA_FLOAT32);
    return ONNX("Div", overlaps, ONNX("ReduceSum", overlaps, second_axis));
}

/* ONNX has no such pool. */
static const char *adaptive_onnx(const node *n, onnx_writer *w) {
    const char *rows = ONNX("MatMul", averaging_matrix(w, 2, n->attr.ints[0]), w->in[0]);
    return ONNX("MatMul", rows, ONNX("Transpose", averaging_matrix(w, 3, n->attr.ints[1])));
}

static glia_tensor *adaptive_sample(sampler *s) {
    int height = sample_int(s, 1, 3), width = sample_int(s, 1, 3);
    return glia_adaptive_average_pool(glia_sample(s, glia_sample_shape(s, 4)), height, width);
}

const op glia_adaptive_average_pool_op = {
    "adaptive_average_pool",       .least_inputs = 1,         .ints = {"height", "width"},
    .shape = adaptive_shape,       .lower = adaptive_lower,   .kernel = adaptive_average_pool_kernel,
    .gradient = adaptive_gradient, .sample = adaptive_sample, .onnx = adaptive_onnx};
const op glia_adaptive_average_unpool_op = {"adaptive_average_unpool", .least_inputs = 2,
                                            .shape_only = 2,           .shape = adaptive_unpool_shape,
                                            .lower = adaptive_lower,   .kernel = adaptive_average_unpool_kernel};

glia_tensor *glia_adaptive_average_pool(glia_tensor *x, int height, int width) {
    return APPLY(&glia_adaptive_average_pool_op, INTS(height, width), x);
}

#endif
