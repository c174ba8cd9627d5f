/* Products and normalisations. */
#include "formats/onnx/lowering.h"

static glia_tensor *scaled(glia_tensor *x, float factor) {
    return factor == 1 ? x : glia_scale(x, factor);
}

void glia_lower_gemm(lowering *l) {
    bool transpose_a = glia_int_attribute(l, "transA", 0), transpose_b = glia_int_attribute(l, "transB", 0);
    float alpha = glia_float_attribute(l, "alpha", 1), beta = glia_float_attribute(l, "beta", 1);
    glia_tensor *a = input(l, 0), *y = scaled(glia_matmul(a, weight(l, 1), transpose_a, transpose_b), alpha);
    glia_attribute(l, "broadcast");
    give(l, l->in[2].type ? glia_add(y, scaled(weight(l, 2), beta)) : y);
}

/* `x` as one batch of matrices, with the leading dimensions `dims`. */
static glia_tensor *batched(lowering *l, value x, element *dims, int leading) {
    for (int i = 0; i < 2; i++)
        dims[leading + i] = glia_dim_element(x, x.shape.rank - 2 + i);
    glia_tensor *whole = glia_expand_like(x.tensor, glia_outline(l->graph, dims, leading + 2));
    return glia_reshape(whole, (glia_shape){3, {GLIA_FREE, GLIA_DIM_OF(leading), GLIA_DIM_OF(leading + 1)}}, NULL);
}

static value multiply(lowering *l, value a, value b) {
    int rank = (int)max64(a.shape.rank, b.shape.rank);
    element dims[GLIA_MAX_RANK];
    for (int from_end = 3; from_end <= rank; from_end++) {
        bool from_a =
            from_end <= a.shape.rank && (from_end > b.shape.rank || a.shape.dims[a.shape.rank - from_end] != 1);
        dims[rank - from_end] = from_a                     ? glia_dim_element(a, a.shape.rank - from_end)
                                : from_end <= b.shape.rank ? glia_dim_element(b, b.shape.rank - from_end)
                                                           : (element){1};
    }
    glia_tensor *y;
    if (b.shape.rank == 2) {
        glia_shape rows = {2, {GLIA_FREE, GLIA_DIM_OF(rank - 1)}};
        y = glia_matmul(rank == 2 ? a.tensor : glia_reshape(a.tensor, rows, NULL), b.tensor, false, false);
    } else {
        glia_tensor *left = batched(l, a, dims, rank - 2);
        y = APPLY(&glia_batch_matmul_op, NO_ATTRIBUTES, left, batched(l, b, dims, rank - 2));
    }
    dims[rank - 2] = glia_dim_element(a, a.shape.rank - 2);
    dims[rank - 1] = glia_dim_element(b, b.shape.rank - 1);
    return rank == 2 ? value_of(y, a.type) : glia_value_reshape(l->graph, value_of(y, a.type), dims, rank);
}

/* A vector is a row on the left and a column on the right. */
void glia_lower_matmul(lowering *l) {
    value a = value_of(weight(l, 0), l->in[0].type), b = value_of(weight(l, 1), l->in[1].type);
    bool row = a.shape.rank == 1, column = b.shape.rank == 1;
    a = row ? glia_value_unsqueeze(l->graph, a, 1) : a;
    b = column ? glia_value_unsqueeze(l->graph, b, 2) : b;
    if (a.shape.rank < 2 || b.shape.rank < 2 || a.type != AS_FLOAT) {
        REFUSE(l, "it multiplies float32 vectors and matrices");
        return;
    }
    value y = multiply(l, a, b);
    if (y.type && (row || column))
        y = glia_value_squeeze(l->graph, y, (unsigned)(2 * row + column) << (y.shape.rank - 1) >> 1);
    l->out[0] = y;
}

void glia_lower_batch_norm(lowering *l) {
    glia_attribute(l, "momentum");
    if (glia_int_attribute(l, "training_mode", 0) || !glia_int_attribute(l, "is_test", l->opset >= 7) ||
        !glia_int_attribute(l, "spatial", 1) || l->message->n_output > 1)
        REFUSE(l, "only its form for inference is supported");
    glia_tensor *inputs[5];
    for (int i = 0; i < 5; i++)
        inputs[i] = i == 1 || i == 2 ? weight(l, i) : input(l, i);
    give(l, glia_apply(&glia_batch_norm_op, inputs, 5, FLOATS(glia_float_attribute(l, "epsilon", 1e-5F))));
}

/* Gives the normalised values, then their mean and inverse deviation. */
static void standardise(lowering *l, glia_tensor *x, int first_axis) {
    int axes = (1 << glia_shape_of(x).rank) - (1 << first_axis);
    if (axes <= 0)
        REFUSE(l, "the input has too few axes");
    glia_tensor *mean = glia_mean(x, axes, true), *centred = glia_subtract(x, mean);
    glia_tensor *inverse = EW_WITH(inverse_root, glia_float_attribute(l, "epsilon", 1e-5F), 0,
                                   glia_mean(glia_square(centred), axes, true));
    give(l, glia_multiply(centred, inverse));
    l->out[1] = value_of(mean, AS_FLOAT);
    l->out[2] = value_of(inverse, AS_FLOAT);
}

static glia_tensor *scale_and_shift(lowering *l, glia_tensor *y, bool per_channel) {
    for (int i = 1; i <= 2 && l->in[i].type; i++)
        y = (i == 1 ? glia_multiply : glia_add)(y, per_channel ? glia_per_channel(weight(l, i), y) : weight(l, i));
    return y;
}

/* Before opset 21 a group's channels share their scale and shift. */
static glia_tensor *normalise_groups(lowering *l, glia_tensor *x) {
    glia_shape own = l->in[0].shape;
    standardise(
        l,
        glia_reshape(x, (glia_shape){3, {GLIA_DIM_OF(0), max64(0, glia_int_attribute(l, "num_groups", 0)), GLIA_FREE}},
                     NULL),
        2);
    for (int axis = 0; axis < own.rank; axis++)
        own.dims[axis] = GLIA_DIM_OF(axis);
    glia_tensor *y =
        glia_reshape(l->opset < 21 ? scale_and_shift(l, l->out[0].tensor, true) : l->out[0].tensor, own, x);
    return l->opset < 21 ? y : scale_and_shift(l, y, true);
}

void glia_lower_normalize(lowering *l) {
    bool layer = l->code == NORMALIZE_LAYER;
    glia_attribute(l, "stash_type");
    if (l->code == NORMALIZE_GROUP) {
        give(l, normalise_groups(l, input(l, 0)));
        return;
    }
    standardise(l, input(l, 0), layer ? glia_axis(l, glia_int_attribute(l, "axis", -1), l->in[0].shape.rank) : 2);
    give(l, scale_and_shift(l, l->out[0].tensor, !layer));
}

void glia_lower_lrn(lowering *l) {
    int size = (int)min64(glia_int_attribute(l, "size", 0), INT32_MAX);
    float alpha = glia_float_attribute(l, "alpha", 1e-4F), beta = glia_float_attribute(l, "beta", 0.75F);
    if (size % 2 == 0)
        REFUSE(l, "an even size is not supported");
    give(l, glia_local_response_norm(input(l, 0), size, alpha, beta, glia_float_attribute(l, "bias", 1)));
}
