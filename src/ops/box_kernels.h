/* What the ops on boxes share. glia/boxes.h gives their shapes. */
#ifndef GLIA_OPS_BOX_KERNELS_H
#define GLIA_OPS_BOX_KERNELS_H

#include "ops/box.h"
#include "ops/list.h"

#include <glia/boxes.h>
#include <string.h>

#define SHIFT_UNITS 10.0F
#define GROWTH_UNITS 5.0F

/* The four offsets that glia/boxes.h describes, in the order of a box's corners. */
PORTABLE box offsets_between(box from, box to) {
    float width = from.x2 - from.x1, height = from.y2 - from.y1;
    box offsets = {SHIFT_UNITS * (to.x1 + to.x2 - from.x1 - from.x2) / (2 * width),
                   SHIFT_UNITS * (to.y1 + to.y2 - from.y1 - from.y2) / (2 * height),
                   GROWTH_UNITS * logf((to.x2 - to.x1) / width), GROWTH_UNITS * logf((to.y2 - to.y1) / height)};
    return offsets;
}

/* The values of one box of one picture. */
typedef struct {
    float *first;
    int64_t stride;
} box_row;

PORTABLE box_row row_at(const view *v, int64_t picture, int64_t index) {
    box_row row = {(float *)v->data + (v->shape.dims[0] > 1 ? picture * v->strides[0] : 0) + index * v->strides[1],
                   v->strides[2]};
    return row;
}

PORTABLE float *value_in(box_row row, int64_t column) {
    return row.first + column * row.stride;
}

PORTABLE float *label_at(const view *v, int64_t picture, int64_t index) {
    return row_at(v, picture, index).first;
}

PORTABLE box box_in(box_row row) {
    box b = {*value_in(row, 0), *value_in(row, 1), *value_in(row, 2), *value_in(row, 3)};
    return b;
}

PORTABLE void put_box(box_row row, box b) {
    *value_in(row, 0) = b.x1;
    *value_in(row, 1) = b.y1;
    *value_in(row, 2) = b.x2;
    *value_in(row, 3) = b.y2;
}

PORTABLE void clear_row(box_row row, int64_t columns) {
    for (int64_t column = 0; column < columns; column++)
        *value_in(row, column) = 0;
}

/* ---- A heap of indices by score, in an op's scratch output. Of equal scores, the lowest index comes first. ---- */

typedef struct {
    int64_t *entries, count;
} ranking;

PORTABLE ranking ranking_of(const view *scratch, int64_t picture, int64_t pictures) {
    ranking r = {(int64_t *)scratch->data + scratch->shape.dims[0] / pictures * picture, 0};
    return r;
}

/* The bits of a float that is not negative are in its order. */
PORTABLE void ranking_add(ranking *r, float score, int64_t index) {
    int32_t bits;
    memcpy(&bits, &score, sizeof bits);
    r->entries[r->count++] = (int64_t)(bits & INT32_MAX) << 32 | (INT32_MAX - index);
}

PORTABLE void ranking_sink(const ranking *r, int64_t at) {
    int64_t entry = r->entries[at];
    for (int64_t child; (child = 2 * at + 1) < r->count; at = child) {
        child += child + 1 < r->count && r->entries[child + 1] > r->entries[child];
        if (r->entries[child] < entry)
            break;
        r->entries[at] = r->entries[child];
    }
    r->entries[at] = entry;
}

/* Call it between adding and taking. */
PORTABLE void ranking_order(const ranking *r) {
    for (int64_t at = r->count / 2; at-- > 0;)
        ranking_sink(r, at);
}

PORTABLE int64_t ranking_index(const ranking *r, int64_t at) {
    return INT32_MAX - (r->entries[at] & INT32_MAX);
}

/* What is taken stays in the array, past the count. */
PORTABLE int64_t ranking_take(ranking *r) {
    int64_t best = r->entries[0];
    r->entries[0] = r->entries[--r->count];
    ranking_sink(r, 0);
    r->entries[r->count] = best;
    return ranking_index(r, r->count);
}

#ifndef __CUDACC__
#include "graph/onnx.h"

enum { MOST_BOXES = 1 << 16 }; /* that an op picks from a picture */

static inline int64_t times(int64_t a, int64_t b) {
    return glia_shape_count((glia_shape){2, {a, b}});
}

/* For shape rules: whether input `index` has a row of at least `columns` values for each box, or with 0 columns just a
 * value. Its batch agrees with that of `like`, and with `same_count` so do its boxes. */
static inline bool holds_boxes(node *n, int index, int64_t columns, const glia_tensor *like, bool same_count) {
    const glia_tensor *t = n->in[index];
    return (t->shape.rank == 2 + (columns > 0) && like->shape.rank >= 2 && (!columns || glia_dim(t, 2) >= columns) &&
            (glia_dim(t, 0) == 1 || dims_agree(glia_dim(t, 0), glia_dim(like, 0))) &&
            (!same_count || dims_agree(glia_dim(t, 1), glia_dim(like, 1)))) ||
           glia_refuse(n, "input %d is not [batch, boxes%s] like the others", index + 1, columns ? ", values" : "");
}

static inline bool check_count(node *n, int64_t count) {
    return (count >= 1 && count <= MOST_BOXES) || glia_refuse(n, "expected a count from 1 to %d", MOST_BOXES);
}

static inline bool make_ranking(node *n, int output, int64_t pictures, int64_t entries) {
    n->out[output]->type = GLIA_INT64;
    n->out[output]->shape = (glia_shape){1, {times(pictures, entries)}};
    return entries <= INT32_MAX || glia_refuse(n, "there are too many boxes");
}

static inline int64_t item_per_picture(const node *n) {
    return glia_dim(n->out[0], 0);
}

#define ONNX_LIST(...) onnx_integers(w, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

static inline const char *onnx_columns(onnx_writer *w, const char *rows, int64_t first, int64_t end) {
    return ONNX("Slice", rows, ONNX_LIST(first), ONNX_LIST(end), ONNX_LIST(2));
}

/* The floats 0, 1 and so on along an axis of x, in this shape. */
static inline const char *onnx_places(onnx_writer *w, const char *x, int axis, const char *shape) {
    const char *length =
        ONNX("Squeeze", ONNX_WITH("Shape", (INT_ATTRIBUTE("start", axis), INT_ATTRIBUTE("end", axis + 1)), x));
    return ONNX("Reshape", ONNX("Range", onnx_scalar(w, 0), onnx_cast(w, length, GLIA_FLOAT32), onnx_scalar(w, 1)),
                shape);
}

#endif
#endif
