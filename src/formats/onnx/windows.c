/* Convolutions and pools over one or two axes. One axis is the width of images that are a row high. */
#include "formats/onnx/lowering.h"
#include "ops/window.h"

enum { NOT_SET, SAME_UPPER, SAME_LOWER, VALID };
enum { LARGEST = 1 << 16 };

typedef struct {
    bool one_axis;
    int padding; /* how the pads are found */
    int64_t size[2], stride[2], dilation[2], before[2], after[2];
    glia_tensor *x;
} window;

/* The list's value for height or width, from its half that starts at `first`. */
static int64_t along(lowering *l, const window *w, numbers list, int axis, int half, int64_t fallback) {
    int index = w->one_axis ? half : 2 * half + axis;
    if (list.count < 0 || (w->one_axis && !axis))
        return fallback;
    if (index < list.count && list.at[index] >= fallback && list.at[index] <= LARGEST)
        return list.at[index];
    REFUSE(l, "a size, stride, dilation or pad is missing or out of range");
    return fallback;
}

static glia_tensor *as_images(lowering *l, const window *w, glia_tensor *x) {
    return w->one_axis ? glia_value_unsqueeze(l->graph, value_of(x, AS_FLOAT), 1U << 2).tensor : x;
}

static void give_images(lowering *l, const window *w, glia_tensor *y) {
    if (y && l->in[2].type)
        y = glia_add(y, glia_per_channel(weight(l, 2), y));
    give(l, w->one_axis && y ? glia_value_squeeze(l->graph, value_of(y, AS_FLOAT), 1U << 2).tensor : y);
}

static int64_t reach(const window *w, int axis) {
    return (w->size[axis] - 1) * w->dilation[axis] + 1;
}

/* False after refusing the node. */
static bool read_window(lowering *l, window *w) {
    int rank = l->in[0].shape.rank;
    *w = (window){rank == 3, glia_choice_attribute(l, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID")};
    if ((rank != 3 && rank != 4) || (l->in[1].type && l->in[1].shape.rank != rank))
        REFUSE(l, "only one or two spatial axes are supported");
    numbers size = glia_numbers(l, "kernel_shape", -1), strides = glia_numbers(l, "strides", -1);
    numbers dilations = glia_numbers(l, "dilations", -1), pads = glia_numbers(l, "pads", -1);
    if (l->in[1].type)
        size = (numbers){rank - 2, {l->in[1].shape.dims[2], l->in[1].shape.dims[3]}};
    for (int axis = 0; axis < 2; axis++) {
        w->size[axis] = along(l, w, size, axis, 0, 1);
        w->stride[axis] = along(l, w, strides, axis, 0, 1);
        w->dilation[axis] = along(l, w, dilations, axis, 0, 1);
        w->before[axis] = w->padding ? 0 : along(l, w, pads, axis, 0, 0);
        w->after[axis] = w->padding ? 0 : along(l, w, pads, axis, 1, 0);
    }
    return (w->x = as_images(l, w, input(l, 0))) && !l->graph->error.status;
}

static int64_t fixed_side(lowering *l, const window *w, int axis) {
    if (glia_dim(w->x, 2 + axis) == GLIA_FREE)
        REFUSE(l, "this padding needs images of a fixed size");
    return max64(1, glia_dim(w->x, 2 + axis));
}

/* An odd one out goes after the input, unless the padding is SAME_LOWER. */
static void share_padding(window *w, int axis, int64_t total, bool upper) {
    w->before[axis] = upper ? (int64_t)floor((double)total / 2) : total - (int64_t)floor((double)total / 2);
    w->after[axis] = total - w->before[axis];
}

static void pad_to_same(lowering *l, window *w) {
    for (int axis = 0; axis < 2 && (w->padding == SAME_UPPER || w->padding == SAME_LOWER); axis++) {
        int64_t stride = w->stride[axis], side = stride == 1 ? 1 : fixed_side(l, w, axis);
        share_padding(w, axis, max64(0, (divide_up(side, stride) - 1) * stride + reach(w, axis) - side),
                      w->padding == SAME_UPPER);
    }
}

/* Pads x by whatever the two sides do not have in common, or have beyond `most`, and leaves the rest in `before`. */
static void even_out(lowering *l, window *w, int axis, int64_t most, float fill) {
    int64_t common = min64(most, min64(w->before[axis], w->after[axis]));
    w->x = glia_pad_axis(w->x, 2 + axis, w->before[axis] - common, w->after[axis] - common, scalar(l, fill));
    w->before[axis] = common;
}

static glia_convolve_options options_of(lowering *l, const window *w) {
    return (glia_convolve_options){{(int)w->stride[0], (int)w->stride[1]},
                                   {(int)w->before[0], (int)w->before[1]},
                                   {(int)w->dilation[0], (int)w->dilation[1]},
                                   (int)min64(glia_int_attribute(l, "group", 1), INT32_MAX)};
}

void glia_lower_conv(lowering *l) {
    window w;
    if (!read_window(l, &w))
        return;
    pad_to_same(l, &w);
    for (int axis = 0; axis < 2; axis++)
        even_out(l, &w, axis, INT32_MAX, 0);
    give_images(l, &w, glia_convolve(w.x, as_images(l, &w, weight(l, 1)), options_of(l, &w)));
}

/* The kernel cuts the same from both sides; the rest is cut or added afterwards. */
void glia_lower_conv_transpose(lowering *l) {
    window w;
    if (!read_window(l, &w))
        return;
    numbers extras = glia_numbers(l, "output_padding", -1), sizes = glia_numbers(l, "output_shape", -1);
    int64_t left[2][2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t extra = along(l, &w, extras, axis, 0, 0);
        if (sizes.count > 0 || w.padding == SAME_UPPER || w.padding == SAME_LOWER) {
            int64_t side = fixed_side(l, &w, axis),
                    size = sizes.count > 0 ? along(l, &w, sizes, axis, 0, 1) : side * w.stride[axis];
            int64_t total = w.stride[axis] * (side - 1) + extra + reach(&w, axis) - size;
            share_padding(&w, axis, max64(0, total), w.padding == SAME_UPPER);
            extra -= min64(0, total);
        }
        int64_t common = max64(0, min64(w.before[axis], w.after[axis] - extra));
        left[axis][0] = common - w.before[axis];
        left[axis][1] = common - w.after[axis] + extra;
        w.before[axis] = common;
    }
    glia_tensor *y = glia_convolve_transposed(w.x, as_images(l, &w, weight(l, 1)), NULL, options_of(l, &w));
    for (int axis = 0; axis < 2; axis++)
        y = glia_pad_axis(y, 2 + axis, left[axis][0], left[axis][1], scalar(l, 0));
    give_images(l, &w, y);
}

/* For each window along an axis: its size over the taps that an average counts. */
static glia_tensor *recount(lowering *l, const window *w, int axis, int64_t side, int64_t counted[2], int64_t outputs) {
    value shares = glia_new_known(l->graph, AS_FLOAT, (glia_shape){2, {axis ? 1 : outputs, axis ? outputs : 1}});
    for (int64_t i = 0; shares.known && i < outputs; i++) {
        int64_t start = i * w->stride[axis] - w->before[axis];
        shares.known[i].number = (double)w->size[axis] /
                                 (double)(min64(start + w->size[axis], side + counted[1]) - max64(start, -counted[0]));
    }
    return glia_tensor_of(l->graph, shares);
}

void glia_lower_pool(lowering *l) {
    window w;
    bool largest = l->code == REDUCE_MAX, ceil = glia_int_attribute(l, "ceil_mode", 0);
    bool counts_pads = largest || glia_int_attribute(l, "count_include_pad", 0), native = true;
    glia_attribute(l, "storage_order"); /* which is only about the second output */
    if (!read_window(l, &w))
        return;
    pad_to_same(l, &w);
    for (int axis = 0; axis < 2; axis++)
        native &=
            w.before[axis] == w.after[axis] && 2 * w.before[axis] <= w.size[axis] && (counts_pads || !w.before[axis]);

    glia_tensor *shares[2] = {0};
    for (int axis = 0; !native && axis < 2; axis++) {
        int64_t side = fixed_side(l, &w, axis), stride = w.stride[axis];
        int64_t room = max64(0, side + w.before[axis] + w.after[axis] - w.size[axis]),
                outputs = (ceil ? divide_up(room, stride) : room / stride) + 1;
        outputs -= ceil && (outputs - 1) * stride >= side + w.before[axis];
        if (!largest)
            shares[axis] = recount(l, &w, axis, side,
                                   (int64_t[]){counts_pads * w.before[axis], counts_pads * w.after[axis]}, outputs);
        w.after[axis] = max64(0, (outputs - 1) * stride + w.size[axis] - side - w.before[axis]);
        even_out(l, &w, axis, w.size[axis] / 2, largest ? -INFINITY : 0);
    }
    attributes attr = INTS(w.stride[0], w.stride[1], w.before[0], w.before[1], w.dilation[0], w.dilation[1], w.size[0],
                           w.size[1], 1, native && ceil);
    glia_tensor *y = APPLY(largest ? &glia_max_pool_op : &glia_average_pool_op, attr, w.x);
    give_images(l, &w, shares[0] ? glia_multiply(y, glia_multiply(shares[0], shares[1])) : y);
}
