/* Reductions, and the ops that are built on one. */
#include "formats/onnx/lowering.h"

static glia_tensor *largest(glia_tensor *x, int axes, bool keep) {
    return APPLY(&glia_max_op, INTS(axes, keep), x);
}

static glia_tensor *reduce(int code, glia_tensor *x, int axes, bool keep) {
    switch (code) {
    case REDUCE_SUM:
        return glia_sum(x, axes, keep);
    case REDUCE_MEAN:
        return glia_mean(x, axes, keep);
    case REDUCE_MAX:
        return largest(x, axes, keep);
    case REDUCE_MIN:
        return glia_negate(largest(glia_negate(x), axes, keep));
    case REDUCE_L1:
        return glia_sum(glia_abs(x), axes, keep);
    case REDUCE_L2:
        return glia_sqrt(glia_sum(glia_square(x), axes, keep));
    case REDUCE_LOG_SUM:
        return glia_log(glia_sum(x, axes, keep));
    case REDUCE_SUM_SQUARE:
        return glia_sum(glia_square(x), axes, keep);
    default: {
        glia_tensor *shift = EW_WITH(clamp, -FLT_MAX, FLT_MAX, glia_max(x, axes));
        glia_tensor *rest = glia_log(glia_sum(glia_exp(glia_subtract(x, shift)), axes, true));
        return glia_sum(glia_add(shift, rest), axes, keep);
    }
    }
}

void glia_lower_reduce(lowering *l) {
    int axes = (int)glia_axes(l, glia_numbers(l, "axes", 1), l->in[0].shape.rank);
    bool keep = glia_int_attribute(l, "keepdims", 1),
         nothing = glia_int_attribute(l, "noop_with_empty_axes", 0) && !axes;
    if (l->in[0].type != AS_FLOAT && l->code != REDUCE_SUM && l->code != REDUCE_MAX && l->code != REDUCE_MIN)
        REFUSE(l, "it is supported only for float32");
    else if (nothing && l->code > REDUCE_MIN)
        REFUSE(l, "it is not supported over no axes");
    else
        give(l, nothing ? input(l, 0) : reduce(l->code, input(l, 0), axes, keep));
}

void glia_lower_global_pool(lowering *l) {
    int axes = ((1 << l->in[0].shape.rank) - 1) & ~(GLIA_AXIS(0) | GLIA_AXIS(1));
    give(l, axes ? reduce(l->code, input(l, 0), axes, true) : input(l, 0));
}

/* Among the places of the largest value, the first is the one whose negated index is largest. */
void glia_lower_arg(lowering *l) {
    int axis = glia_axis(l, glia_int_attribute(l, "axis", 0), l->in[0].shape.rank);
    float way = glia_int_attribute(l, "select_last_index", 0) ? 1 : -1;
    glia_tensor *x = l->code == REDUCE_MAX ? input(l, 0) : glia_negate(input(l, 0));
    glia_tensor *short_of_it = EW(greater, glia_max(x, GLIA_AXIS(axis)), x);
    glia_tensor *places = EW(select, short_of_it, scalar(l, -FLT_MAX), glia_scale(glia_indices(x, axis), way));
    l->out[0] =
        value_of(glia_scale(largest(places, GLIA_AXIS(axis), glia_int_attribute(l, "keepdims", 1)), way), AS_INT64);
}

/* Before opset 13 it is over all axes from the one named. */
void glia_lower_softmax(lowering *l) {
    int rank = l->in[0].shape.rank, axis = glia_axis(l, glia_int_attribute(l, "axis", l->opset < 13 ? 1 : -1), rank);
    int axes = l->opset < 13 ? (1 << rank) - (1 << axis) : GLIA_AXIS(axis);
    glia_tensor *x = input(l, 0);
    if (!l->code && axes == GLIA_AXIS(axis)) {
        give(l, glia_softmax(x, axis));
        return;
    }
    glia_tensor *shifted = glia_subtract(x, glia_max(x, axes)), *powers = glia_exp(shifted),
                *sum = glia_sum(powers, axes, true);
    give(l, l->code ? glia_subtract(shifted, glia_log(sum)) : glia_divide(powers, sum));
}
