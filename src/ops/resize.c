/* resize(x, like), its gradient unresize(g, like x), and padding by reflection, which is made of them. */
#include "ops/resize.h"

PORTABLE void resample(const operands *k, int64_t item, bool backward) {
    const view *from = &k->in[0], *to = &k->out[0];
    int64_t filter = k->attr.ints[RESIZE_FILTER];
    resizing down = {from->shape.dims[2], to->shape.dims[2], filter, backward};
    resizing across = {from->shape.dims[3], to->shape.dims[3], filter, backward};
    position p = position_of(&to->shape, item);
    int64_t top, bottom, left, right;
    resize_reach(&down, p.at[2], &top, &bottom);
    resize_reach(&across, p.at[3], &left, &right);
    double sum = 0;
    for (int64_t row = top; row < bottom; row++) {
        float height = resize_weight(&down, p.at[2], row);
        for (int64_t column = left; height != 0 && column < right; column++) {
            float width = resize_weight(&across, p.at[3], column);
            sum += width == 0 ? 0 : height * width * *float_at4(from, p.at[0], p.at[1], row, column);
        }
    }
    *float_at(to, &p) = (float)sum;
}

PORTABLE void resize_kernel(const operands *k, int64_t item) {
    resample(k, item, false);
}

PORTABLE void unresize_kernel(const operands *k, int64_t item) {
    resample(k, item, true);
}

#ifndef __CUDACC__

static bool resize_shape(node *n) {
    enum { LONGEST_SIDE = 1 << 30 };
    const glia_tensor *x = n->in[0], *like = n->in[1];
    if (x->shape.rank != 4 || like->shape.rank != 4)
        return glia_refuse(n, "expected two of [batch, channels, height, width]");
    if (n->attr.ints[RESIZE_FILTER] < GLIA_BILINEAR || n->attr.ints[RESIZE_FILTER] > FILTER_REFLECT)
        return glia_refuse(n, "there is no such filter");
    n->out[0]->shape = (glia_shape){4, {glia_dim(x, 0), glia_dim(x, 1), glia_dim(like, 2), glia_dim(like, 3)}};
    return max64(max64(glia_dim(x, 2), glia_dim(x, 3)), max64(glia_dim(like, 2), glia_dim(like, 3))) < LONGEST_SIDE ||
           glia_refuse(n, "a side is too long");
}

static glia_tensor *resize_lower(const node *n) {
    bool same = glia_dim(n->in[0], 2) == glia_dim(n->in[1], 2) && glia_dim(n->in[0], 3) == glia_dim(n->in[1], 3);
    return same ? n->in[0] : n->out[0];
}

static void resize_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_unresize_op, n->attr, g[0], n->in[0]);
}

static const char *resize_onnx(const node *n, onnx_writer *w) {
    bool nearest = n->attr.ints[RESIZE_FILTER] == GLIA_NEAREST;
    const char *kept = ONNX_WITH("Shape", (INT_ATTRIBUTE("end", 2)), w->in[0]);
    const char *sides = ONNX_WITH("Shape", (INT_ATTRIBUTE("start", 2)), w->in[1]);
    return ONNX_WITH("Resize",
                     (TEXT_ATTRIBUTE("mode", nearest ? "nearest" : "linear"), TEXT_ATTRIBUTE("nearest_mode", "floor"),
                      TEXT_ATTRIBUTE("coordinate_transformation_mode", nearest ? "asymmetric" : "half_pixel")),
                     w->in[0], "", "", ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 0)), kept, sides));
}

static glia_tensor *resize_sample(sampler *s) {
    glia_tensor *x = glia_sample(s, glia_sample_shape(s, 4));
    glia_shape size = {4, {1, 1, sample_int(s, 1, 9 * s->scale), sample_int(s, 1, 9 * s->scale)}};
    return glia_resize(x, glia_sample(s, size), (glia_filter)sample_int(s, GLIA_BILINEAR, GLIA_NEAREST));
}

#define RESIZE \
    .least_inputs = 2, .shape_only = 2, .any_type = 2, .ints = {"filter"}, .shape = resize_shape, .lower = resize_lower
const op glia_resize_op = {
    "resize",           RESIZE, .kernel = resize_kernel, .gradient = resize_gradient, .sample = resize_sample,
    .onnx = resize_onnx};
const op glia_unresize_op = {"unresize", RESIZE, .kernel = unresize_kernel};

glia_tensor *glia_resize(glia_tensor *x, glia_tensor *like, glia_filter filter) {
    return APPLY(&glia_resize_op, INTS(filter), x, like);
}

/* ---- reflect_pad(x) ---- */

static bool reflect_shape(node *n) {
    enum { WIDEST_PAD = 1 << 20 };
    int64_t pad = n->attr.ints[0], *dims = n->out[0]->shape.dims;
    bool valid = glia_shape_of_first(n) && n->in[0]->shape.rank == 4 && pad > 0 && pad < WIDEST_PAD;
    for (int axis = 2; valid && axis < 4; axis++)
        if (dims[axis] != GLIA_FREE && (valid = dims[axis] > pad))
            dims[axis] += 2 * pad;
    return valid || glia_refuse(n, "expected [batch, channels, height, width], and a pad below each side");
}

static glia_tensor *reflect_lower(const node *n) {
    return APPLY(&glia_resize_op, INTS(FILTER_REFLECT), n->in[0], glia_zeros(n->out[0]->shape, n->in[0]));
}

static void reflect_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_unresize_op, INTS(FILTER_REFLECT), g[0], n->in[0]);
}

static const char *reflect_onnx(const node *n, onnx_writer *w) {
    int64_t pad = n->attr.ints[0];
    return ONNX_WITH("Pad", (TEXT_ATTRIBUTE("mode", "reflect")), w->in[0],
                     onnx_integers(w, (int64_t[]){0, 0, pad, pad, 0, 0, pad, pad}, 8));
}

static glia_tensor *reflect_sample(sampler *s) {
    int pad = sample_int(s, 1, 3);
    glia_shape shape = glia_sample_shape(s, 4);
    shape.dims[2] += pad;
    shape.dims[3] += pad;
    return glia_reflect_pad(glia_sample(s, shape), pad);
}

const op glia_reflect_pad_op = {"reflect_pad",
                                .least_inputs = 1,
                                .ints = {"pad"},
                                .shape = reflect_shape,
                                .lower = reflect_lower,
                                .gradient = reflect_gradient,
                                .sample = reflect_sample,
                                .onnx = reflect_onnx};

glia_tensor *glia_reflect_pad(glia_tensor *x, int pad) {
    return pad ? APPLY(&glia_reflect_pad_op, INTS(pad), x) : x;
}

#endif
