/* Normalisations. They have no kernels: they become pointwise work and moments, which fuse with their neighbours. */
#include "ops/elementwise.h"

/* ---- batch_norm(x, weight, bias, mean, variance) ----
 *
 * The attribute `own` says that the statistics are x's own, so that x's gradient takes their share too. They get none
 * themselves. */

enum { X, WEIGHT, BIAS, MEAN, VARIANCE };

static bool batch_norm_shape(node *n) {
    bool valid = n->in[X]->shape.rank >= 2;
    for (int i = WEIGHT; i <= VARIANCE; i++)
        valid = valid && n->in[i]->shape.rank == 1 && dims_agree(glia_dim(n->in[i], 0), glia_dim(n->in[X], 1));
    return valid ? glia_shape_of_first(n) : glia_refuse(n, "expected one value of each kind for each channel");
}

static glia_tensor *inverse_deviation(const node *n) {
    return EW_WITH(inverse_root, n->attr.floats[0], 0, n->in[VARIANCE]);
}

static glia_tensor *per_channel_affine(glia_tensor *x, glia_tensor *scale, glia_tensor *shift) {
    return glia_multiply_add(x, glia_per_channel(scale, x), glia_per_channel(shift, x));
}

static glia_tensor *batch_norm_lower(const node *n) {
    glia_tensor *scale = glia_multiply(n->in[WEIGHT], inverse_deviation(n));
    return per_channel_affine(n->in[X], scale, glia_subtract(n->in[BIAS], glia_multiply(n->in[MEAN], scale)));
}

static void batch_norm_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *x = n->in[X], *mean = glia_moments(g[0], x), *covariance = sibling(mean, 1);
    int others = ((1 << x->shape.rank) - 1) & ~GLIA_AXIS(1);
    glia_tensor *count = glia_count(x, others), *inverse = inverse_deviation(n);
    if (!n->attr.ints[0]) /* about the given mean, not x's own */
        covariance = glia_multiply_add(mean, glia_subtract(glia_moments(x, x), n->in[MEAN]), covariance);
    glia_tensor *correlation = glia_multiply(covariance, inverse), *scale = glia_multiply(n->in[WEIGHT], inverse);
    d[WEIGHT] = glia_multiply(correlation, count);
    d[BIAS] = glia_multiply(mean, count);
    if (!n->attr.ints[0]) {
        d[X] = glia_multiply(g[0], glia_per_channel(scale, x));
        return;
    }
    glia_tensor *slope = glia_negate(glia_multiply(glia_multiply(correlation, inverse), scale));
    glia_tensor *shift = glia_negate(glia_multiply_add(slope, n->in[MEAN], glia_multiply(mean, scale)));
    glia_tensor *statistics = per_channel_affine(x, slope, shift);
    d[X] = glia_multiply_add(g[0], glia_per_channel(scale, x), statistics);
}

static const char *batch_norm_onnx(const node *n, onnx_writer *w) {
    return w->node(w, "BatchNormalization", w->in,
                   (onnx_attribute[]){FLOAT_ATTRIBUTE("epsilon", n->attr.floats[0]), {0}});
}

static glia_tensor *batch_norm_sample(sampler *s) {
    glia_shape shape = glia_sample_shape(s, sample_int(s, 2, 4)), channels = {1, {shape.dims[1]}};
    shape.dims[0] += 5;
    glia_tensor *x = s->input(s, shape, -1, 3), *weight = glia_sample(s, channels), *bias = glia_sample(s, channels);
    bool own = sample_int(s, 0, 1);
    glia_tensor *mean = own ? glia_moments(x, x) : glia_scale(glia_reshape(glia_indices(x, 1), channels, NULL), 0.1F);
    glia_tensor *variance = own ? sibling(mean, 1) : EW_WITH(affine, 1, 0.5F, mean);
    return APPLY(&glia_batch_norm_op, ((attributes){{own}, {1e-2F}}), x, weight, bias, mean, variance);
}

const op glia_batch_norm_op = {"batch_norm",
                               .least_inputs = 5,
                               .ints = {"own"},
                               .floats = {"epsilon"},
                               .shape = batch_norm_shape,
                               .lower = batch_norm_lower,
                               .gradient = batch_norm_gradient,
                               .sample = batch_norm_sample,
                               .onnx = batch_norm_onnx};

/* ---- instance_norm(x, mean, variance): the statistics are those of each of x's planes, and get no gradient ---- */

enum { PLANE_MEAN = 1, PLANE_VARIANCE };

static glia_tensor *plane_mean(glia_tensor *x) {
    return glia_mean(x, GLIA_AXIS(2) | GLIA_AXIS(3), true);
}

static glia_tensor *instance_norm_lower(const node *n) {
    glia_tensor *inverse = EW_WITH(inverse_root, n->attr.floats[0], 0, n->in[PLANE_VARIANCE]);
    return glia_multiply_add(n->in[X], inverse, glia_negate(glia_multiply(n->in[PLANE_MEAN], inverse)));
}

static void instance_norm_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *x = n->in[X], *mean = n->in[PLANE_MEAN], *mean_gradient = plane_mean(g[0]);
    glia_tensor *covariance = plane_mean(glia_multiply(g[0], glia_subtract(x, mean)));
    glia_tensor *inverse = EW_WITH(inverse_root, n->attr.floats[0], 0, n->in[PLANE_VARIANCE]);
    glia_tensor *slope = glia_negate(glia_multiply(glia_multiply(covariance, inverse), glia_square(inverse)));
    glia_tensor *shift = glia_negate(glia_multiply_add(slope, mean, glia_multiply(mean_gradient, inverse)));
    d[X] = glia_multiply_add(g[0], inverse, glia_multiply_add(x, slope, shift));
}

static const char *instance_norm_onnx(const node *n, onnx_writer *w) {
    const char *deviation = ONNX("Sqrt", ONNX("Add", w->in[PLANE_VARIANCE], onnx_scalar(w, n->attr.floats[0])));
    return ONNX("Div", ONNX("Sub", w->in[X], w->in[PLANE_MEAN]), deviation);
}

static glia_tensor *instance_norm_sample(sampler *s) {
    glia_shape shape = glia_sample_shape(s, 4);
    shape.dims[2] += 5;
    return glia_instance_norm(s->input(s, shape, -1, 3));
}

const op glia_instance_norm_op = {"instance_norm",
                                  .least_inputs = 3,
                                  .floats = {"epsilon"},
                                  .shape = glia_shape_of_first,
                                  .lower = instance_norm_lower,
                                  .gradient = instance_norm_gradient,
                                  .sample = instance_norm_sample,
                                  .onnx = instance_norm_onnx};

glia_tensor *glia_instance_norm(glia_tensor *x) {
    glia_tensor *mean = plane_mean(x);
    return APPLY(&glia_instance_norm_op, FLOATS(1e-5F), x, mean, plane_mean(glia_square(glia_subtract(x, mean))));
}

/* ---- track(running, statistic, like x): a running statistic's next value ---- */

static glia_tensor *track_lower(const node *n) {
    double values = (double)count_of(n->in[2]) / (double)glia_dim(n->in[2], 1);
    float momentum = values > 1 ? n->attr.floats[0] : 0;
    double correction = n->attr.ints[0] && values > 1 ? values / (values - 1) : 1;
    return EW_WITH(blend, 1 - momentum, (float)(momentum * correction), n->in[0], n->in[1]);
}

const op glia_track_op = {"track",
                          .least_inputs = 3,
                          .shape_only = 4,
                          .ints = {"unbiased"},
                          .floats = {"momentum"},
                          .shape = glia_shape_of_first,
                          .lower = track_lower};

/* ---- local_response_norm ---- */

enum { ALPHA, BETA, K };
enum { WIDEST_RESPONSE = 255 };

static bool response_shape(node *n) {
    if (n->in[0]->shape.rank < 2 || glia_dim(n->in[0], 1) == GLIA_FREE || n->attr.ints[0] < 1 ||
        n->attr.ints[0] > WIDEST_RESPONSE)
        return glia_refuse(n, "expected a fixed number of channels and a size from 1 to %d", WIDEST_RESPONSE);
    return glia_shape_of_first(n);
}

/* For each channel, the sum of `size` channels that start `before` it. */
static glia_tensor *neighbourhood(glia_tensor *x, glia_tensor *like, int64_t size, int64_t before) {
    glia_tensor *zero = glia_slice(glia_expand_like(glia_scalar(like->graph, 0), like), 1, 0, 1),
                *parts[WIDEST_RESPONSE];
    for (int64_t i = 0; i < size; i++)
        parts[i] = i == before ? x : zero;
    glia_tensor *padded = glia_concat(parts, (size_t)size, 1), *sum = glia_slice(padded, 1, 0, glia_dim(like, 1));
    for (int64_t i = 1; i < size; i++)
        sum = glia_add(sum, glia_slice(padded, 1, i, glia_dim(like, 1)));
    return sum;
}

static glia_tensor *response(const node *n) {
    int64_t size = n->attr.ints[0];
    glia_tensor *energy = neighbourhood(glia_square(n->in[0]), n->in[0], size, size / 2);
    return EW_WITH(affine, n->attr.floats[ALPHA] / (float)size, n->attr.floats[K], energy);
}

static glia_tensor *response_lower(const node *n) {
    return glia_multiply(n->in[0], EW_WITH(power, -n->attr.floats[BETA], 0, response(n)));
}

static void response_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    int64_t size = n->attr.ints[0];
    float beta = n->attr.floats[BETA];
    glia_tensor *x = n->in[0], *base = response(n);
    glia_tensor *shares = neighbourhood(glia_divide(glia_multiply(g[0], n->out[0]), base), x, size, (size - 1) / 2);
    glia_tensor *direct = glia_multiply(g[0], EW_WITH(power, -beta, 0, base));
    d[0] = EW_WITH(blend, 1, -2 * n->attr.floats[ALPHA] * beta / (float)size, direct, glia_multiply(x, shares));
}

static const char *response_onnx(const node *n, onnx_writer *w) {
    const float *floats = n->attr.floats;
    if (n->attr.ints[0] % 2 == 0)
        return NULL; /* ONNX leans an even window the other way */
    return ONNX_WITH("LRN",
                     (INT_ATTRIBUTE("size", n->attr.ints[0]), FLOAT_ATTRIBUTE("alpha", floats[ALPHA]),
                      FLOAT_ATTRIBUTE("beta", floats[BETA]), FLOAT_ATTRIBUTE("bias", floats[K])),
                     w->in[0]);
}

static glia_tensor *response_sample(sampler *s) {
    int size = sample_int(s, 1, 5);
    return glia_local_response_norm(glia_sample(s, glia_sample_shape(s, 4)), size, 0.8F, 0.75F, 2);
}

const op glia_local_response_norm_op = {"local_response_norm",
                                        .least_inputs = 1,
                                        .ints = {"size"},
                                        .floats = {"alpha", "beta", "k"},
                                        .shape = response_shape,
                                        .lower = response_lower,
                                        .gradient = response_gradient,
                                        .sample = response_sample,
                                        .onnx = response_onnx};

glia_tensor *glia_local_response_norm(glia_tensor *x, int size, float alpha, float beta, float k) {
    return APPLY(&glia_local_response_norm_op, ((attributes){{size}, {alpha, beta, k}}), x);
}
