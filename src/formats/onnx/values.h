/* What flows between an ONNX file's nodes while it is imported. A small constant is known, so that arithmetic on shapes
 * happens here and leaves no nodes. All else is a float32 tensor, whatever its type in the file. Errors stick to the
 * graph, and make every later value an empty one. */
#ifndef GLIA_FORMATS_ONNX_VALUES_H
#define GLIA_FORMATS_ONNX_VALUES_H

#include "formats/onnx/file.h"
#include "ops/elementwise.h"

/* A number, or with `of` that multiple of a tensor's free dimension. */
typedef struct {
    double number;
    glia_tensor *of;
    int axis;
} element;

typedef struct {
    int type; /* an element_type; 0 for an input that is left out */
    glia_shape shape;
    element *known;
    glia_tensor *tensor;
    const char *name; /* of a constant, in the store */
} value;

enum { MOST_KNOWN = 1 << 16 };

/* A list of whole numbers; `count` is -1 if it is absent. */
typedef struct {
    int count;
    int64_t at[2 * GLIA_MAX_RANK];
} numbers;

static inline value value_of(glia_tensor *t, int type) {
    return t ? (value){type, t->shape, .tensor = t} : (value){0};
}

static inline int64_t value_count(value v) {
    return glia_shape_count(v.shape);
}

/* Saturates, since files give the ends of slices as the largest int64. */
static inline int64_t whole_number(double x) {
    return x == x ? (int64_t)fmax(-0x1p60, fmin(x, 0x1p60)) : 0;
}

/* Zeroed elements. */
value glia_new_known(glia_graph *graph, int type, glia_shape shape);
value glia_read_constant(glia_graph *graph, const onnx_file *file, const tensor_message *message, const char *name);

/* Whether it is known with no free dimension in it. */
bool glia_is_fixed(value v);

/* A known value becomes a buffer of the store. */
glia_tensor *glia_tensor_of(glia_graph *graph, value v);

/* The same, and if that is an entry of the store, training may change it. */
glia_tensor *glia_weight_of(glia_graph *graph, value v);

/* A buffer of the store with these values. */
glia_tensor *glia_new_buffer(glia_graph *graph, const char *name, glia_shape shape, const float *values);

/* Dimension `axis` of v, as an element. */
element glia_dim_element(value v, int axis);

/* A tensor of these dimensions, to be read only for its shape. */
glia_tensor *glia_outline(glia_graph *graph, const element *dims, int rank);

/* The index in v of element `index` of a shape that v broadcasts to. */
int64_t glia_broadcast_index(value v, glia_shape whole, int64_t index);

/* ---- Moving values about, whether known or not. Axes count from the start. ---- */

/* In `dims`, one -1 takes what is left. */
value glia_value_reshape(glia_graph *graph, value v, const element *dims, int rank);
value glia_value_permute(glia_graph *graph, value v, const int *axes);
value glia_value_concat(glia_graph *graph, const value *parts, size_t count, int axis);

/* As ONNX's Gather. */
value glia_value_take(glia_graph *graph, value v, int axis, value indices);
value glia_value_slice(glia_graph *graph, value v, int axis, int64_t start, int64_t count, int64_t stride);

/* With new axes of 1 where `axes` has bits, or without those axes. */
value glia_value_unsqueeze(glia_graph *graph, value v, unsigned axes);
value glia_value_squeeze(glia_graph *graph, value v, unsigned axes);

/* Adds `before` and `after` copies of a scalar along an axis; negative counts cut. */
glia_tensor *glia_pad_axis(glia_tensor *x, int axis, int64_t before, int64_t after, glia_tensor *fill);

#endif
