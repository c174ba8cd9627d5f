/* Constants, shapes, and ops that only change a shape. */
#include "formats/onnx/lowering.h"

void glia_lower_constant(lowering *l) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, "value");
    const char *name = l->message->n_output ? glia_graph_format(l->graph, "%s", l->message->output[0]) : NULL;
    int64_t count = 0;
    tensor_message list = {.dims = &count};
    if (a && a->t) {
        list = *a->t;
    } else if ((a = glia_attribute(l, "value_ints")) || (a = glia_attribute(l, "value_int"))) {
        list.data_type = AS_INT64;
        list.n_dims = !a->has_i;
        list.int64_data = a->has_i ? (int64_t *)&a->i : a->ints;
        count = (int64_t)(list.n_int64_data = a->has_i ? 1 : a->n_ints);
    } else if ((a = glia_attribute(l, "value_floats")) || (a = glia_attribute(l, "value_float"))) {
        list.data_type = AS_FLOAT;
        list.n_dims = !a->has_f;
        list.float_data = a->has_f ? (float *)&a->f : a->floats;
        count = (int64_t)(list.n_float_data = a->has_f ? 1 : a->n_floats);
    }
    if (a)
        l->out[0] = glia_read_constant(l->graph, l->file, &list, name);
}

/* The rank of a shape that is given as an input, or -1 after refusing it. */
static int shape_input(lowering *l, int index) {
    if (l->in[index].known && value_count(l->in[index]) <= GLIA_MAX_RANK)
        return (int)value_count(l->in[index]);
    REFUSE(l, "the shape must follow from constants and the inputs' shapes, and have at most %d axes", GLIA_MAX_RANK);
    return -1;
}

/* v broadcast to `dims`. Small whole numbers stay known. */
static value broadcast(lowering *l, value v, const element *dims, int rank) {
    glia_shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = dims[axis].of ? GLIA_FREE : whole_number(dims[axis].number);
    int64_t count = glia_shape_count(shape);
    if (!v.known || count < 0 || count > (v.type == AS_FLOAT ? 2 * GLIA_MAX_RANK : MOST_KNOWN))
        return value_of(glia_expand_like(glia_tensor_of(l->graph, v), glia_outline(l->graph, dims, rank)), v.type);
    value result = glia_new_known(l->graph, v.type, shape);
    for (int64_t i = 0; result.known && i < count; i++)
        result.known[i] = v.known[glia_broadcast_index(v, shape, i)];
    return result;
}

void glia_lower_constant_of_shape(lowering *l) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, "value");
    value fill = a && a->t ? glia_read_constant(l->graph, l->file, a->t, NULL)
                           : glia_new_known(l->graph, AS_FLOAT, (glia_shape){0});
    int rank = shape_input(l, 0);
    fill = glia_value_reshape(l->graph, fill, l->in[0].known, 0);
    if (rank >= 0)
        l->out[0] = broadcast(l, fill, l->in[0].known, rank);
}

void glia_lower_expand(lowering *l) {
    value x = l->in[0];
    int given = shape_input(l, 1), rank = (int)max64(given, x.shape.rank);
    element dims[GLIA_MAX_RANK] = {{0}};
    for (int from_end = 1; given >= 0 && from_end <= rank; from_end++) {
        element own = from_end <= x.shape.rank ? glia_dim_element(x, x.shape.rank - from_end) : (element){1};
        element wanted = from_end <= given ? l->in[1].known[given - from_end] : (element){1};
        dims[rank - from_end] = wanted.of || wanted.number != 1 ? wanted : own;
        if (!own.of && own.number != 1 && (wanted.of ? x.known != NULL : dims[rank - from_end].number != own.number))
            REFUSE(l, "the shapes do not broadcast");
    }
    if (!l->graph->error.status)
        l->out[0] = broadcast(l, x, dims, rank);
}

void glia_lower_range(lowering *l) {
    for (int i = 0; i < 3; i++)
        if (!l->in[i].known || value_count(l->in[i]) != 1 || (i != 1 && l->in[i].known->of)) {
            REFUSE(l, "its limits and step must be constants");
            return;
        }
    double start = l->in[0].known->number, delta = l->in[2].known->number;
    element limit = *l->in[1].known;
    if (limit.of && (start != 0 || delta != 1)) {
        REFUSE(l, "a range over a free dimension must count from 0 by 1");
    } else if (limit.of) {
        give(l, glia_indices(glia_outline(l->graph, &limit, 1), 0));
    } else {
        value y = l->out[0] = glia_new_known(
            l->graph, l->in[0].type, (glia_shape){1, {max64(0, whole_number(ceil((limit.number - start) / delta)))}});
        for (int64_t i = 0; y.known && i < value_count(y); i++)
            y.known[i].number = start + (double)i * delta;
    }
}

void glia_lower_shape(lowering *l) {
    int rank = l->in[0].shape.rank;
    int64_t ends[] = {glia_int_attribute(l, "start", 0), glia_int_attribute(l, "end", rank)};
    for (int i = 0; i < 2; i++)
        ends[i] = max64(0, min64(ends[i] < 0 ? ends[i] + rank : ends[i], rank));
    value y = l->out[0] = glia_new_known(l->graph, AS_INT64, (glia_shape){1, {max64(0, ends[1] - ends[0])}});
    for (int i = 0; y.known && i < value_count(y); i++)
        y.known[i] = glia_dim_element(l->in[0], (int)ends[0] + i);
}

/* The product of some dimensions, or -1 if two of them are free. */
static element product(value x, int first, int end) {
    element all = {1};
    for (int axis = first; axis < end; axis++) {
        element next = glia_dim_element(x, axis);
        if (all.of && next.of)
            return (element){-1};
        all = (element){all.number * next.number, all.of ? all.of : next.of, all.of ? all.axis : next.axis};
    }
    return all;
}

void glia_lower_size(lowering *l) {
    element all = product(l->in[0], 0, l->in[0].shape.rank);
    l->out[0] = all.number < 0 ? value_of(glia_count(input(l, 0), GLIA_ALL_AXES), AS_INT64)
                               : glia_new_known(l->graph, AS_INT64, (glia_shape){0});
    if (l->out[0].known)
        *l->out[0].known = all;
}

void glia_lower_identity(lowering *l) {
    l->out[0] = l->in[0];
}

void glia_lower_dropout(lowering *l) {
    glia_attribute(l, "ratio");
    glia_attribute(l, "seed");
    glia_attribute(l, "is_test");
    if (l->in[2].type && (!glia_is_fixed(l->in[2]) || l->in[2].known->number != 0))
        REFUSE(l, "training mode is not supported");
    l->out[0] = l->in[0];
}

void glia_lower_reshape(lowering *l) {
    value x = l->in[0];
    bool zero_is_zero = glia_int_attribute(l, "allowzero", 0);
    int rank = shape_input(l, 1);
    element dims[GLIA_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        element dim = l->in[1].known[axis];
        bool batch = !axis && x.shape.rank && x.shape.dims[0] == GLIA_FREE && !dim.of && l->batch &&
                     dim.number == (double)l->batch;
        dims[axis] =
            batch || (dim.number == 0 && !zero_is_zero && axis < x.shape.rank) ? glia_dim_element(x, axis) : dim;
    }
    if (rank >= 0)
        l->out[0] = glia_value_reshape(l->graph, x, dims, rank);
}

void glia_lower_flatten(lowering *l) {
    value x = l->in[0];
    int64_t given = glia_int_attribute(l, "axis", 1);
    int axis = given == x.shape.rank ? x.shape.rank : glia_axis(l, given, x.shape.rank);
    l->out[0] = glia_value_reshape(l->graph, x, (element[]){product(x, 0, axis), product(x, axis, x.shape.rank)}, 2);
}

void glia_lower_squeeze(lowering *l) {
    value x = l->in[0];
    numbers given = glia_numbers(l, "axes", 1);
    unsigned axes = glia_axes(l, given, x.shape.rank);
    for (int axis = 0; given.count <= 0 && axis < x.shape.rank; axis++) {
        axes |= (unsigned)(x.shape.dims[axis] == 1) << axis;
        if (x.shape.dims[axis] == GLIA_FREE)
            REFUSE(l, "with a free dimension, the axes must be named");
    }
    l->out[0] = glia_value_squeeze(l->graph, x, axes);
}

void glia_lower_unsqueeze(lowering *l) {
    numbers given = glia_numbers(l, "axes", 1);
    l->out[0] = glia_value_unsqueeze(l->graph, l->in[0], glia_axes(l, given, l->in[0].shape.rank + given.count));
}

void glia_lower_transpose(lowering *l) {
    int rank = l->in[0].shape.rank, axes[GLIA_MAX_RANK];
    numbers given = glia_numbers(l, "perm", -1);
    if (given.count >= 0 && glia_axes(l, given, rank) != (1U << rank) - 1)
        REFUSE(l, "perm must name each axis");
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = given.count < 0 ? rank - 1 - axis : glia_axis(l, given.at[axis], rank);
    if (!l->graph->error.status)
        l->out[0] = glia_value_permute(l->graph, l->in[0], axes);
}

/* DepthToSpace if the code is set, otherwise SpaceToDepth. */
void glia_lower_blocks(lowering *l) {
    value x = l->in[0];
    double side = (double)glia_int_attribute(l, "blocksize", 0);
    bool channels_first = l->code && glia_choice_attribute(l, "mode", "DCR CRD");
    if (x.shape.rank != 4 || side < 1 || x.shape.dims[1] == GLIA_FREE || x.shape.dims[2] == GLIA_FREE ||
        x.shape.dims[3] == GLIA_FREE) {
        REFUSE(l, "it needs images of a fixed size and a block size");
        return;
    }
    double scale = l->code ? side : 1 / side;
    element batch = glia_dim_element(x, 0), block = {side}, channels = {round((double)x.shape.dims[1] / scale / scale)};
    element height = {(double)x.shape.dims[2]}, width = {(double)x.shape.dims[3]};
    element result[] = {batch, channels, {round(height.number * scale)}, {round(width.number * scale)}};
    element splits[][GLIA_MAX_RANK] = {{batch, glia_dim_element(x, 1), result[2], block, result[3], block},
                                       {batch, block, block, channels, height, width},
                                       {batch, channels, block, block, height, width}};
    static const int orders[][GLIA_MAX_RANK] = {{0, 3, 5, 1, 2, 4}, {0, 3, 4, 1, 5, 2}, {0, 1, 4, 2, 5, 3}};
    int form = l->code + channels_first;
    x = glia_value_reshape(l->graph, x, splits[form], GLIA_MAX_RANK);
    l->out[0] = glia_value_reshape(l->graph, glia_value_permute(l->graph, x, orders[form]), result, 4);
}
