/* Reading a grid of bins from each box: of a feature map, with the "unpools" that are the gradients, or of a mask. */
#include "ops/regions.h"
#include "ops/window.h"

enum { CHANNEL_BLOCK = 32 }; /* that one work item of an unpool takes */

/* Some channels at one place. */
typedef struct {
    float *first;
    int64_t stride;
} fibre;

PORTABLE fibre fibre_at(const view *v, int64_t picture, int64_t channel, int64_t row, int64_t column) {
    fibre f = {float_at4(v, picture, channel, row, column), v->strides[1]};
    return f;
}

PORTABLE void add_dense(float *__restrict to, const float *__restrict from, float share, int64_t count) {
    TEAM_FOR (c, count)
        to[c] += share * from[c];
}

PORTABLE void add_fibre(fibre to, fibre from, float share, int64_t count) {
    if (to.stride == 1 && from.stride == 1)
        add_dense(to.first, from.first, share, count);
    else
        TEAM_FOR (c, count)
            to.first[c * to.stride] += share * from.first[c * from.stride];
}

PORTABLE void fill_fibre(fibre f, float value, int64_t count) {
    if (f.stride == 1 && value == 0)
        TEAM_FOR (c, count)
            f.first[c] = 0;
    else
        TEAM_FOR (c, count)
            f.first[c * f.stride] = value;
}

/* Adds the map's cells to a region's bins or, backward, the bins to the cells. */
PORTABLE void align_region(const operands *k, int64_t index, int64_t channel, int64_t channels, bool backward) {
    const view *map = backward ? &k->out[0] : &k->in[0], *bins = backward ? &k->in[0] : &k->out[0];
    int64_t size = k->attr.ints[0], picture = index / k->in[1].shape.dims[1];
    box b = region_of(k, index);
    for (int64_t row = 0; row < size; row++) {
        bin_taps down = taps_of(b.y1, b.y2, row, size, map->shape.dims[2]);
        for (int64_t column = 0; column < size; column++) {
            bin_taps across = taps_of(b.x1, b.x2, column, size, map->shape.dims[3]);
            fibre bin = fibre_at(bins, index, channel, row, column);
            if (!backward)
                fill_fibre(bin, 0, channels);
            for (int i = 0; i < down.count && !box_is_empty(b); i++)
                for (int j = 0; j < across.count; j++) {
                    fibre cell = fibre_at(map, picture, channel, down.cells[i], across.cells[j]);
                    add_fibre(backward ? cell : bin, backward ? bin : cell, down.shares[i] * across.shares[j],
                              channels);
                }
        }
    }
}

/* roi_align(map, boxes), for one box. */
PORTABLE void roi_align_kernel(const operands *k, int64_t item) {
    align_region(k, item, 0, k->in[0].shape.dims[1], false);
}

typedef struct {
    int64_t picture, channel, channels;
} unpool_item;

/* Clears one block of channels of one picture. */
PORTABLE unpool_item start_unpool(const view *map, int64_t item) {
    const int64_t *dims = map->shape.dims, blocks = (dims[1] + CHANNEL_BLOCK - 1) / CHANNEL_BLOCK;
    unpool_item u = {item / blocks, item % blocks * CHANNEL_BLOCK, CHANNEL_BLOCK};
    u.channels = u.channel + u.channels > dims[1] ? dims[1] - u.channel : u.channels;
    for (int64_t row = 0; row < dims[2]; row++)
        for (int64_t column = 0; column < dims[3]; column++)
            fill_fibre(fibre_at(map, u.picture, u.channel, row, column), 0, u.channels);
    return u;
}

/* roi_unalign(gradient, boxes, like map) */
PORTABLE void roi_unalign_kernel(const operands *k, int64_t item) {
    unpool_item u = start_unpool(&k->out[0], item);
    int64_t count = k->in[1].shape.dims[1];
    for (int64_t index = u.picture * count; index < (u.picture + 1) * count; index++)
        align_region(k, index, u.channel, u.channels, true);
}

/* roi_pool(map, boxes), for one bin. The second output is the cell of each largest value, or -1. */
PORTABLE void roi_pool_kernel(const operands *k, int64_t item) {
    const int64_t *dims = k->in[0].shape.dims, size = k->attr.ints[0];
    int64_t index = item / size / size, row = item / size % size, column = item % size;
    box b = region_of(k, index);
    fibre best = fibre_at(&k->out[0], index, 0, row, column), where = fibre_at(&k->out[1], index, 0, row, column);
    fill_fibre(best, 0, dims[1]);
    fill_fibre(where, -1, dims[1]);
    int64_t left = bin_edge(b.x1, b.x2, column, size, dims[3], false);
    int64_t right = box_is_empty(b) ? left : bin_edge(b.x1, b.x2, column, size, dims[3], true);
    int64_t bottom = bin_edge(b.y1, b.y2, row, size, dims[2], true);
    for (int64_t y = bin_edge(b.y1, b.y2, row, size, dims[2], false); y < bottom; y++)
        for (int64_t x = left; x < right; x++) {
            fibre cell = fibre_at(&k->in[0], index / k->in[1].shape.dims[1], 0, y, x);
            TEAM_FOR (c, dims[1])
                if (where.first[c * where.stride] < 0 || cell.first[c * cell.stride] > best.first[c * best.stride]) {
                    best.first[c * best.stride] = cell.first[c * cell.stride];
                    where.first[c * where.stride] = (float)(y * dims[3] + x);
                }
        }
}

/* roi_unpool(gradient, boxes, cells, like map) */
PORTABLE void roi_unpool_kernel(const operands *k, int64_t item) {
    unpool_item u = start_unpool(&k->out[0], item);
    const int64_t *dims = k->out[0].shape.dims, size = k->attr.ints[0], count = k->in[1].shape.dims[1];
    for (int64_t bin = u.picture * count * size * size; bin < (u.picture + 1) * count * size * size; bin++) {
        fibre g = fibre_at(&k->in[0], bin / size / size, u.channel, bin / size % size, bin % size);
        fibre where = fibre_at(&k->in[2], bin / size / size, u.channel, bin / size % size, bin % size);
        TEAM_FOR (c, u.channels) {
            float cell = where.first[c * where.stride];
            if (cell >= 0 && cell < (float)(dims[2] * dims[3]))
                *float_at4(&k->out[0], u.picture, u.channel + c, (int64_t)cell / dims[3], (int64_t)cell % dims[3]) +=
                    g.first[c * g.stride];
        }
    }
}

/* Where a bin's centre lies in a frame, from 0 to 1. */
PORTABLE float place_in_frame(float from, float to, int64_t bin, int64_t bins, float start, float end) {
    return (from + (to - from) * ((float)bin + 0.5F) / (float)bins - start) / (end - start);
}

/* crop_masks(masks, boxes, frames, objects), for one row of one box's bins. */
PORTABLE void crop_masks_kernel(const operands *k, int64_t item) {
    const view *masks = &k->in[0];
    int64_t size = k->attr.ints[0], index = item / size, count = k->in[1].shape.dims[1], picture = index / count;
    float place = lesser(greater(*label_at(&k->in[3], picture, index % count), 0), (float)masks->shape.dims[1]);
    int64_t object = (int64_t)place < masks->shape.dims[1] ? (int64_t)place : 0;
    box b = box_in(row_at(&k->in[1], picture, index % count)), frame = box_in(row_at(&k->in[2], picture, object));
    const uint8_t *mask = (const uint8_t *)masks->data + picture * masks->strides[0] + object * masks->strides[1];
    double y = place_in_frame(b.y1, b.y2, item % size, size, frame.y1, frame.y2);
    for (int64_t column = 0; column < size; column++) {
        double x = place_in_frame(b.x1, b.x2, column, size, frame.x1, frame.x2);
        *float_at4(&k->out[0], index, 0, item % size, column) =
            x >= 0 && x < 1 && y >= 0 && y < 1
                ? (float)mask[(int64_t)(y * (double)masks->shape.dims[2]) * masks->strides[2] +
                              (int64_t)(x * (double)masks->shape.dims[3]) * masks->strides[3]] /
                      UINT8_MAX
                : 0;
    }
}

#ifndef __CUDACC__

enum { MOST_BINS = 256 };

static bool pooled_shape(node *n, const glia_tensor *map, int64_t channels, glia_shape *shape) {
    int64_t size = n->attr.ints[0];
    *shape = (glia_shape){4, {times(glia_dim(map, 0), glia_dim(n->in[1], 1)), channels, size, size}};
    if (map->shape.rank != 4 || size < 1 || size > MOST_BINS)
        return glia_refuse(n, "expected a map of four axes, and a size from 1 to %d", MOST_BINS);
    return holds_boxes(n, 1, 4, map, false);
}

static bool pool_shape(node *n) {
    bool ok = pooled_shape(n, n->in[0], glia_dim(n->in[0], 1), &n->out[0]->shape);
    n->out[output_count(n) - 1]->shape = n->out[0]->shape;
    return ok;
}

static bool unpool_shape(node *n) {
    const glia_tensor *map = n->in[n->input_count - 1];
    glia_shape pooled;
    return pooled_shape(n, map, glia_dim(map, 1), &pooled) && glia_check_gradient(n, n->in[0], pooled) &&
           (n->input_count == 3 || glia_check_gradient(n, n->in[2], pooled)) && glia_shape_of_last(n);
}

static int64_t bin_items(const node *n) {
    return count_of(n->out[0]) / glia_dim(n->out[0], 1);
}

static int64_t unpool_items(const node *n) {
    return glia_dim(n->out[0], 0) * divide_up(glia_dim(n->out[0], 1), CHANNEL_BLOCK);
}

static void pool_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    if (g[0])
        d[0] = n->op == &glia_roi_align_op ? APPLY(&glia_roi_unalign_op, n->attr, g[0], n->in[1], n->in[0])
                                           : APPLY(&glia_roi_unpool_op, n->attr, g[0], n->in[1], n->out[1], n->in[0]);
}

static const char *pool_onnx(const node *n, onnx_writer *w) {
    const char *pictures = onnx_places(w, w->in[0], 0, ONNX_LIST(-1, 1, 1)), *boxes = onnx_columns(w, w->in[1], 0, 4);
    pictures = ONNX("Expand", pictures, ONNX("Shape", onnx_columns(w, boxes, 0, 1)));
    boxes = ONNX("Reshape", ONNX("Expand", boxes, ONNX("Shape", pictures)), ONNX_LIST(-1, 4));
    int64_t size = n->attr.ints[0];
    onnx_attribute scale = FLOAT_ATTRIBUTE("spatial_scale", 1 / n->attr.floats[0]);
    if (n->op == &glia_roi_align_op)
        return ONNX_WITH("RoiAlign",
                         (scale, INT_ATTRIBUTE("output_height", size), INT_ATTRIBUTE("output_width", size),
                          INT_ATTRIBUTE("sampling_ratio", 2)),
                         w->in[0], boxes, onnx_cast(w, ONNX("Reshape", pictures, ONNX_LIST(-1)), GLIA_INT64));
    boxes = ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 1)), ONNX("Reshape", pictures, ONNX_LIST(-1, 1)), boxes);
    return ONNX_WITH("MaxRoiPool", (scale, INTS_ATTRIBUTE("pooled_shape", 2, size, size)), w->in[0], boxes);
}

/* Boxes have no gradient, so anchors stand for them. */
static glia_tensor *sample_with(sampler *s, const op *what) {
    glia_shape shape = glia_sample_shape(s, 4);
    glia_tensor *map = glia_sample(s, shape),
                *few = glia_slice(glia_slice(map, 2, 0, 1), 3, 0, min64(shape.dims[3], 3));
    glia_anchor_options anchors = {{5, 3}, {{3, 4}}};
    anchors.sizes[1][0] = sample_int(s, 1, 9);
    anchors.sizes[1][1] = sample_int(s, 1, 9);
    return APPLY(what, ((attributes){{sample_int(s, 1, 3)}, {2}}), map, glia_anchors(few, anchors));
}

static glia_tensor *align_sample(sampler *s) {
    return sample_with(s, &glia_roi_align_op);
}

static glia_tensor *pool_sample(sampler *s) {
    return sample_with(s, &glia_roi_pool_op);
}

#define BINS .ints = {"size"}, .floats = {"stride"}
#define POOL BINS, .least_inputs = 2, .shape = pool_shape, .gradient = pool_gradient, .onnx = pool_onnx, .team = 128
#define UNPOOL(inputs) \
    BINS, .least_inputs = (inputs), .shape_only = 1 << ((inputs) - 1), .shape = unpool_shape, .items = unpool_items, \
        .team = CHANNEL_BLOCK
const op glia_roi_align_op = {"roi_align", POOL, .kernel = roi_align_kernel, .items = item_per_picture,
                              .sample = align_sample};
const op glia_roi_pool_op = {
    "roi_pool", POOL, .extra_outputs = 1, .kernel = roi_pool_kernel, .items = bin_items, .sample = pool_sample};
const op glia_roi_unalign_op = {"roi_unalign", UNPOOL(3), .kernel = roi_unalign_kernel};
const op glia_roi_unpool_op = {"roi_unpool", UNPOOL(4), .kernel = roi_unpool_kernel};

glia_tensor *glia_roi_align(glia_tensor *map, glia_tensor *boxes, int size, float stride) {
    return APPLY(&glia_roi_align_op, ((attributes){{size}, {stride}}), map, boxes);
}

glia_tensor *glia_roi_pool(glia_tensor *map, glia_tensor *boxes, int size, float stride) {
    return APPLY(&glia_roi_pool_op, ((attributes){{size}, {stride}}), map, boxes);
}

static bool crop_shape(node *n) {
    if (n->in[0]->type != GLIA_UINT8)
        return glia_refuse(n, "the masks must be uint8");
    return pooled_shape(n, n->in[0], 1, &n->out[0]->shape) && holds_boxes(n, 2, 4, n->in[0], true) &&
           holds_boxes(n, 3, 0, n->in[0], false) && holds_boxes(n, 3, 0, n->in[1], true);
}

static int64_t crop_items(const node *n) {
    return glia_dim(n->out[0], 0) * n->attr.ints[0];
}

const op glia_crop_masks_op = {"crop_masks",        .least_inputs = 4,           .any_type = 1,      .ints = {"size"},
                               .shape = crop_shape, .kernel = crop_masks_kernel, .items = crop_items};

glia_tensor *glia_crop_masks(glia_tensor *masks, glia_tensor *frames, glia_tensor *boxes, glia_tensor *objects,
                             int size) {
    return APPLY(&glia_crop_masks_op, INTS(size), masks, boxes, frames, objects);
}

#endif
