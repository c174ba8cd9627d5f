#include "formats/onnx/values.h"

#include "base/error.h"
#include "base/shape.h"
#include "graph/store.h"

#include <glia/sequence.h>
#include <stdlib.h>
#include <string.h>

static value refuse(glia_graph *graph, const char *reason) {
    glia_graph_fail(graph, "%s", reason);
    return (value){0};
}

value glia_new_known(glia_graph *graph, int type, glia_shape shape) {
    int64_t count = glia_shape_count(shape);
    if (count < 0 || count > MOST_KNOWN)
        return refuse(graph, "a constant that it computes has a bad shape or is too large");
    element *known = graph->error.status ? NULL : glia_graph_allocate(graph, (size_t)count + 1, sizeof *known);
    return known ? (value){type, shape, known} : (value){0};
}

glia_tensor *glia_new_buffer(glia_graph *graph, const char *name, glia_shape shape, const float *values) {
    for (int copy = 1; !name || glia_store_find(graph->store, name, NULL); copy++) /* the store may hold other models */
        if (!*(name = glia_graph_format(graph, "constant.%zu.%d", glia_store_count(graph->store), copy)))
            return NULL;
    if (graph->error.status ||
        !glia_store_write(graph->store, name, (glia_array){GLIA_FLOAT32, shape, values}, &graph->error))
        return NULL;
    return glia_stored(graph, name, shape, (glia_init){0}, GLIA_BUFFER);
}

value glia_read_constant(glia_graph *graph, const onnx_file *file, const tensor_message *message, const char *name) {
    enum { MOST_KNOWN_FLOATS = 2 * GLIA_MAX_RANK };
    glia_shape shape;
    if (graph->error.status || !glia_onnx_shape(message, &shape, &graph->error))
        return (value){0};
    int64_t count = glia_shape_count(shape);
    bool known = count <= (message->data_type == AS_FLOAT ? MOST_KNOWN_FLOATS : MOST_KNOWN);
    void *values = glia_onnx_values(file, message, known ? GLIA_FLOAT64 : GLIA_FLOAT32, &graph->error);
    value v = !values ? (value){0}
              : known ? glia_new_known(graph, message->data_type, shape)
                      : value_of(glia_new_buffer(graph, name, shape, values), message->data_type);
    for (int64_t i = 0; values && v.known && i < count; i++)
        v.known[i].number = ((double *)values)[i];
    free(values);
    v.name = name;
    return v;
}

bool glia_is_fixed(value v) {
    for (int64_t i = 0; v.known && i < value_count(v); i++)
        if (v.known[i].of)
            return false;
    return v.known;
}

static glia_tensor *element_tensor(glia_graph *graph, element e) {
    return e.of ? glia_scale(glia_count(e.of, GLIA_AXIS(e.axis)), (float)e.number)
                : glia_scalar(graph, (float)e.number);
}

/* The element after the last remembers the tensor, so that a constant that is used twice is one entry of the store. */
glia_tensor *glia_tensor_of(glia_graph *graph, value v) {
    if (!v.known)
        return v.tensor ? v.tensor : glia_graph_fail(graph, "an input is missing");
    int64_t count = value_count(v);
    glia_tensor **made = &v.known[count].of;
    if (*made && glia_shape_equal((*made)->shape, v.shape))
        return *made;
    if (!count)
        return glia_graph_fail(graph, "glia has no empty tensors");
    if (!v.shape.rank)
        return element_tensor(graph, *v.known);
    if (!glia_is_fixed(v)) {
        glia_tensor **parts = glia_graph_allocate(graph, (size_t)count, sizeof(glia_tensor *));
        for (int64_t i = 0; parts && i < count; i++)
            parts[i] = glia_reshape(element_tensor(graph, v.known[i]), (glia_shape){1, {1}}, NULL);
        return parts ? glia_reshape(glia_concat(parts, (size_t)count, 0), v.shape, NULL) : NULL;
    }
    float *values = glia_graph_allocate(graph, (size_t)count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)v.known[i].number;
    return values ? *made = glia_new_buffer(graph, v.name, v.shape, values) : NULL;
}

glia_tensor *glia_weight_of(glia_graph *graph, value v) {
    glia_tensor *t = glia_tensor_of(graph, v), *source = t;
    while (source && source->node->op->kind == OP_VIEW)
        source = source->node->in[0];
    if (source && source->node->entry)
        glia_parameter((glia_scope){graph}, source->node->entry->about.name, source->shape, (glia_init){0});
    return t;
}

element glia_dim_element(value v, int axis) {
    return v.shape.dims[axis] == GLIA_FREE ? (element){1, v.tensor, axis} : (element){(double)v.shape.dims[axis]};
}

glia_tensor *glia_outline(glia_graph *graph, const element *dims, int rank) {
    glia_shape fixed = {rank, {1, 1, 1, 1, 1, 1}}, ones = fixed;
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis].of ? dims[axis].number != 1 : dims[axis].number < 1)
            return glia_graph_fail(graph, "dimension %d of a shape is empty, or is computed from a free one", axis);
        fixed.dims[axis] = dims[axis].of ? 1 : whole_number(dims[axis].number);
    }
    glia_tensor *outline = glia_zeros(fixed, glia_scalar(graph, 0));
    for (int axis = 0; axis < rank; axis++)
        if (dims[axis].of) {
            glia_shape along = ones;
            along.dims[axis] = GLIA_DIM_OF(dims[axis].axis);
            outline = glia_add(outline, glia_zeros(along, dims[axis].of));
        }
    return outline;
}

int64_t glia_broadcast_index(value v, glia_shape whole, int64_t index) {
    view own = {.shape = v.shape};
    position at = position_of(&whole, index);
    glia_dense_strides(v.shape, glia_row_major(v.shape.rank), own.strides);
    return offset_of(&own, &at, whole.rank);
}

/* Works out the dimension that takes what is left, wherever that is the same for any size of the free ones: that is,
 * where both shapes have equally many. A plan checks the result. */
static void settle_rest(value v, element *dims, int rank) {
    double left = 1;
    int free = 0, rest = -1;
    for (int axis = 0; axis < v.shape.rank; axis++) {
        free += v.shape.dims[axis] == GLIA_FREE;
        left *= v.shape.dims[axis] == GLIA_FREE ? 1 : (double)v.shape.dims[axis];
    }
    for (int axis = 0; axis < rank; axis++) {
        free -= dims[axis].of != NULL;
        if (dims[axis].number == -1)
            rest = axis;
        else
            left /= dims[axis].number;
    }
    if (rest >= 0 && !free && left >= 0 && fabs(left - round(left)) < 1e-6)
        dims[rest].number = round(left);
}

value glia_value_reshape(glia_graph *graph, value v, const element *given, int rank) {
    element dims[GLIA_MAX_RANK];
    if (rank > GLIA_MAX_RANK)
        return refuse(graph, "the result has more than six axes");
    for (int i = 0; i < rank; i++)
        dims[i] = given[i];
    settle_rest(v, dims, rank);
    glia_shape shape = {rank};
    bool fixed = true;
    for (int axis = 0; axis < rank; axis++) {
        bool rest = dims[axis].number == -1 || (dims[axis].of && dims[axis].number != 1);
        shape.dims[axis] = rest            ? GLIA_FREE
                           : dims[axis].of ? GLIA_DIM_OF(axis)
                                           : max64(0, whole_number(dims[axis].number));
        fixed &= rest || !dims[axis].of;
        dims[axis] = rest ? (element){1} : dims[axis];
    }
    if (v.known && glia_shape_count(shape) == value_count(v))
        return (value){v.type, shape, v.known, .name = v.name};
    glia_tensor *x = glia_tensor_of(graph, v);
    bool own = true;
    for (int axis = 0; axis < rank; axis++)
        own &= !dims[axis].of || dims[axis].of == x;
    for (int axis = 0; own && axis < rank; axis++)
        shape.dims[axis] = dims[axis].of ? GLIA_DIM_OF(dims[axis].axis) : shape.dims[axis];
    return value_of(glia_reshape(x, shape, fixed || own ? NULL : glia_outline(graph, dims, rank)), v.type);
}

value glia_value_permute(glia_graph *graph, value v, const int *axes) {
    if (!v.known)
        return value_of(glia_permute(glia_tensor_of(graph, v), axes), v.type);
    int64_t strides[GLIA_MAX_RANK];
    view from = {.shape = v.shape};
    glia_dense_strides(v.shape, glia_row_major(v.shape.rank), strides);
    for (int axis = 0; axis < v.shape.rank; axis++) {
        from.shape.dims[axis] = v.shape.dims[axes[axis]];
        from.strides[axis] = strides[axes[axis]];
    }
    value result = glia_new_known(graph, v.type, from.shape);
    for (int64_t i = 0; result.known && i < value_count(result); i++) {
        position at = position_of(&from.shape, i);
        result.known[i] = v.known[offset_of(&from, &at, v.shape.rank)];
    }
    return result;
}

/* The elements in each step along `axis`, with all later axes. */
static int64_t inner_count(glia_shape shape, int axis) {
    for (int i = 0; i <= axis; i++)
        shape.dims[i] = 1;
    return glia_shape_count(shape);
}

value glia_value_concat(glia_graph *graph, const value *parts, size_t count, int axis) {
    glia_shape shape = parts->shape;
    bool known = true;
    shape.dims[axis] = 0;
    for (size_t i = 0; i < count; i++) {
        glia_shape other = parts[i].shape;
        other.dims[axis] = shape.dims[axis];
        known &= parts[i].known && glia_shape_equal(other, shape);
        shape.dims[axis] += known ? parts[i].shape.dims[axis] : 0;
    }
    if (!known) {
        glia_tensor **tensors = glia_graph_allocate(graph, count, sizeof(glia_tensor *));
        size_t kept = 0;
        for (size_t i = 0; tensors && i < count; i++)
            if (value_count(parts[i]))
                tensors[kept++] = glia_tensor_of(graph, parts[i]);
        return value_of(glia_concat(tensors, kept, axis), parts->type);
    }
    value result = glia_new_known(graph, parts->type, shape);
    for (int64_t done = 0, row = 0; result.known && done < value_count(result); row++)
        for (size_t i = 0; i < count; i++) {
            int64_t length = parts[i].shape.dims[axis] * inner_count(shape, axis);
            memcpy(result.known + done, parts[i].known + row * length, (size_t)length * sizeof(element));
            done += length;
        }
    return result;
}

static value take_known(glia_graph *graph, value v, int axis, value indices, glia_shape shape) {
    value result = glia_new_known(graph, v.type, shape);
    int64_t inner = inner_count(v.shape, axis), size = v.shape.dims[axis], count = value_count(indices);
    for (int64_t i = 0; result.known && i < value_count(result); i++) {
        int64_t index = whole_number(indices.known[i / inner % count].number);
        result.known[i] = v.known[(i / inner / count * size + (index + size) % size) * inner + i % inner];
    }
    return result;
}

/* The axis goes first, so that each of its steps is a row to look up, and the indices' axes come back to its place. */
static value look_up(glia_graph *graph, value v, int axis, value indices) {
    int rank = v.shape.rank, added = indices.shape.rank, first[GLIA_MAX_RANK], back[GLIA_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        first[i] = !i ? axis : i - (i <= axis);
    for (int i = 0; i < rank + added - 1; i++)
        back[i] = i < axis ? added + i : i < axis + added ? i - axis : i;
    glia_tensor *ids = glia_tensor_of(graph, indices), *moved = glia_tensor_of(graph, v);
    moved = axis ? glia_permute(moved, first) : moved;
    if (!ids || !moved)
        return (value){0};
    glia_tensor *negative = EW(greater, glia_scalar(graph, 0), ids);
    glia_tensor *wrapped = glia_multiply_add(negative, glia_count(moved, GLIA_AXIS(0)), ids);
    glia_tensor *rows = glia_lookup(rank == 2 ? moved : glia_flatten(moved), glia_cast(wrapped, GLIA_INT32));
    element dims[GLIA_MAX_RANK];
    for (int i = 0; i < rank + added - 1; i++)
        dims[i] =
            i < added ? glia_dim_element(value_of(ids, 0), i) : glia_dim_element(value_of(moved, 0), i - added + 1);
    value result = glia_value_reshape(graph, value_of(rows, v.type), dims, rank + added - 1);
    return axis ? glia_value_permute(graph, result, back) : result;
}

value glia_value_take(glia_graph *graph, value v, int axis, value indices) {
    glia_shape shape = {v.shape.rank + indices.shape.rank - 1};
    if (axis < 0)
        return refuse(graph, "there is no such axis");
    int64_t size = v.shape.dims[axis];
    if (shape.rank > GLIA_MAX_RANK || !v.type || !indices.type)
        return refuse(graph, "the result has more than six axes");
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i < axis                        ? v.shape.dims[i]
                        : i < axis + indices.shape.rank ? indices.shape.dims[i - axis]
                                                        : v.shape.dims[i - indices.shape.rank + 1];
    bool fixed = glia_is_fixed(indices);
    for (int64_t i = 0; fixed && size != GLIA_FREE && i < value_count(indices); i++)
        if (!(indices.known[i].number >= (double)-size && indices.known[i].number < (double)size))
            return refuse(graph, "an index is out of range");
    if (fixed && v.known)
        return take_known(graph, v, axis, indices, shape);
    if (!fixed || indices.shape.rank || (size == GLIA_FREE && indices.known->number < 0))
        return look_up(graph, v, axis, indices);
    int64_t index = whole_number(indices.known->number);
    return glia_value_squeeze(graph, glia_value_slice(graph, v, axis, index < 0 ? index + size : index, 1, 1),
                              1U << axis);
}

value glia_value_slice(glia_graph *graph, value v, int axis, int64_t start, int64_t count, int64_t stride) {
    if (!v.known && (stride == 1 || count == 1))
        return value_of(glia_slice(glia_tensor_of(graph, v), axis, start, count), v.type);
    value indices = glia_new_known(graph, AS_INT64, (glia_shape){1, {count}});
    for (int64_t i = 0; indices.known && i < count; i++)
        indices.known[i].number = (double)(start + i * stride);
    return glia_value_take(graph, v, axis, indices);
}

value glia_value_unsqueeze(glia_graph *graph, value v, unsigned axes) {
    element dims[GLIA_MAX_RANK];
    int rank = v.shape.rank + __builtin_popcount(axes);
    for (int axis = 0, from = 0; rank <= GLIA_MAX_RANK && axis < rank; axis++)
        dims[axis] = axes >> axis & 1 ? (element){1} : glia_dim_element(v, from++);
    return glia_value_reshape(graph, v, dims, rank);
}

value glia_value_squeeze(glia_graph *graph, value v, unsigned axes) {
    element dims[GLIA_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < v.shape.rank; axis++)
        if (!(axes >> axis & 1))
            dims[rank++] = glia_dim_element(v, axis);
    return glia_value_reshape(graph, v, dims, rank);
}

static glia_tensor *padding(glia_tensor *x, int axis, int64_t count, glia_tensor *fill) {
    glia_shape shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis ? count : GLIA_DIM_OF(i);
    return glia_expand_like(fill, glia_zeros(shape, x));
}

glia_tensor *glia_pad_axis(glia_tensor *x, int axis, int64_t before, int64_t after, glia_tensor *fill) {
    if (x && (before < 0 || after < 0))
        x = glia_slice(x, axis, max64(0, -before), glia_dim(x, axis) + min64(0, before) + min64(0, after));
    glia_tensor *parts[3];
    size_t count = 0;
    if (x && before > 0)
        parts[count++] = padding(x, axis, before, fill);
    parts[count++] = x;
    if (x && after > 0)
        parts[count++] = padding(x, axis, after, fill);
    return glia_concat(parts, count, axis);
}
