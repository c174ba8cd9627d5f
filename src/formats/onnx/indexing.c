/* Ops that pick elements out of tensors or put tensors together. */
#include "formats/onnx/lowering.h"

/* The size of an axis that must be fixed, or 0 after refusing it. */
static int64_t fixed_size(lowering *l, value x, int axis) {
    if (x.shape.dims[axis] == GLIA_FREE)
        REFUSE(l, "axis %d must have a fixed size", axis);
    return l->graph->error.status ? 0 : x.shape.dims[axis];
}

void glia_lower_concat(lowering *l) {
    int axis = glia_axis(l, glia_int_attribute(l, "axis", 1), l->in[0].shape.rank);
    if (!l->graph->error.status)
        l->out[0] = glia_value_concat(l->graph, l->in, l->message->n_input, axis);
}

void glia_lower_split(lowering *l) {
    value x = l->in[0], sizes = l->in[1];
    const GliaOnnx__AttributeProto *listed = glia_attribute(l, "split");
    int axis = glia_axis(l, glia_int_attribute(l, "axis", 0), x.shape.rank);
    int64_t parts = (int64_t)l->message->n_output, size = fixed_size(l, x, axis), start = 0;
    glia_attribute(l, "num_outputs");
    if (listed ? (int64_t)listed->n_ints != parts
               : sizes.type && (!glia_is_fixed(sizes) || value_count(sizes) != parts))
        REFUSE(l, "the sizes must be constants, one for each output");
    for (int64_t i = 0; i < parts && !l->graph->error.status; i++) {
        int64_t count = listed       ? listed->ints[i]
                        : sizes.type ? whole_number(sizes.known[i].number)
                                     : min64(divide_up(size, parts), size - start);
        l->out[i] = glia_value_slice(l->graph, x, axis, start, count, 1);
        start += l->graph->error.status ? 0 : count;
    }
}

/* Along a free axis it can take everything, the last element, or a part whose ends both count from the start. */
static value slice_axis(lowering *l, value x, int axis, int64_t start, int64_t end, int64_t stride) {
    int64_t size = x.shape.dims[axis];
    bool to_end = end >= INT32_MAX;
    if (size == GLIA_FREE && stride == 1 && to_end && (start == 0 || start == -1)) {
        value last = glia_new_known(l->graph, AS_INT64, (glia_shape){1, {1}});
        if (last.known)
            last.known->number = -1;
        return start ? glia_value_take(l->graph, x, axis, last) : x;
    }
    size = size == GLIA_FREE && start >= 0 && end >= 0 && !to_end && stride > 0 ? end : fixed_size(l, x, axis);
    if (!stride)
        REFUSE(l, "a step is 0");
    if (l->graph->error.status)
        return (value){0};
    start = max64(0, min64(start < 0 ? start + size : start, stride > 0 ? size : size - 1));
    end = max64(stride > 0 ? 0 : -1, min64(end < 0 ? end + size : end, stride > 0 ? size : size - 1));
    int64_t count = stride > 0 ? divide_up(end - start, stride) : divide_up(start - end, -stride);
    return glia_value_slice(l->graph, x, axis, start, size ? max64(0, count) : 0, stride);
}

void glia_lower_slice(lowering *l) {
    numbers starts = glia_numbers(l, "starts", 1), ends = glia_numbers(l, "ends", 2);
    numbers axes = glia_numbers(l, "axes", 3), strides = glia_numbers(l, "steps", 4);
    value x = l->in[0];
    for (int i = 0; i < starts.count; i++) {
        int axis = glia_axis(l, axes.count < 0 ? i : axes.at[i], x.shape.rank);
        x = slice_axis(l, x, axis, starts.at[i], ends.at[i], strides.count < 0 ? 1 : strides.at[i]);
    }
    l->out[0] = x;
}

void glia_lower_gather(lowering *l) {
    int axis = glia_axis(l, glia_int_attribute(l, "axis", 0), l->in[0].shape.rank);
    if (l->in[0].type == AS_FLOAT && !l->in[1].known)
        weight(l, 0);
    if (!l->graph->error.status)
        l->out[0] = glia_value_take(l->graph, l->in[0], axis, l->in[1]);
}

/* Each axis becomes two, of which the first is broadcast. */
void glia_lower_tile(lowering *l) {
    value x = l->in[0], repeats = l->in[1];
    if (!repeats.known || value_count(repeats) != x.shape.rank)
        REFUSE(l, "the repeats must be constants, one for each axis");
    for (int axis = 0; repeats.known && axis < x.shape.rank && !l->graph->error.status; axis++) {
        element times = repeats.known[axis], dims[GLIA_MAX_RANK + 1];
        if (!times.of && times.number == 1)
            continue;
        value split = glia_value_unsqueeze(l->graph, x, 1U << axis);
        for (int i = 0; i < split.shape.rank; i++)
            dims[i] = i == axis ? times : glia_dim_element(split, i);
        glia_tensor *tiled =
            glia_expand_like(glia_tensor_of(l->graph, split), glia_outline(l->graph, dims, split.shape.rank));
        for (int i = 0; i < x.shape.rank; i++)
            dims[i] = i != axis ? glia_dim_element(x, i) : x.shape.dims[i] == 1 ? times : (element){-1};
        x = glia_value_reshape(l->graph, value_of(tiled, x.type), dims, x.shape.rank);
    }
    l->out[0] = x;
}

enum { CONSTANT, REFLECT, EDGE, WRAP };

static value pad_by_index(lowering *l, value x, int axis, int64_t before, int64_t after, int mode) {
    int64_t size = fixed_size(l, x, axis), period = mode == WRAP ? size : max64(1, 2 * size - 2);
    value indices = glia_new_known(l->graph, AS_INT64, (glia_shape){1, {size ? before + size + after : -1}});
    for (int64_t i = 0; indices.known && size && i < value_count(indices); i++) {
        int64_t wrapped = ((i - before) % period + period) % period;
        indices.known[i].number = (double)(mode == EDGE     ? max64(0, min64(i - before, size - 1))
                                           : wrapped < size ? wrapped
                                                            : period - wrapped);
    }
    return glia_value_take(l->graph, x, axis, indices);
}

void glia_lower_pad(lowering *l) {
    value x = l->in[0];
    numbers pads = glia_numbers(l, "pads", 1), axes = glia_numbers(l, "axes", 3);
    int mode = glia_choice_attribute(l, "mode", "constant reflect edge wrap"),
        count = axes.count < 0 ? x.shape.rank : axes.count;
    float fallback = glia_float_attribute(l, "value", 0);
    glia_tensor *fill = l->in[2].type ? glia_reshape(input(l, 2), (glia_shape){0}, NULL) : scalar(l, fallback);
    if (pads.count != 2 * count)
        REFUSE(l, "it needs two pads for each axis");
    for (int i = 0; i < count && !l->graph->error.status; i++) {
        int axis = glia_axis(l, axes.count < 0 ? i : axes.at[i], x.shape.rank);
        int64_t before = pads.at[i], after = pads.at[count + i];
        if (before || after)
            x = mode == CONSTANT
                    ? value_of(glia_pad_axis(glia_tensor_of(l->graph, x), axis, before, after, fill), x.type)
                    : pad_by_index(l, x, axis, before, after, mode);
    }
    l->out[0] = x;
}
