/* From a network's predictions to detections: anchors, decoding and non-maximum suppression. */
#include "ops/box_kernels.h"

#define MOST_GROWTH 4.0F        /* as a logarithm */
#define PLAINLY_BACKGROUND 9.0F /* logits: a probability of about 1 in 8,000 */

PORTABLE int anchor_count(const attributes *attr) {
    int count = 0;
    while (count < GLIA_MAX_ANCHORS && attr->ints[2 * count] > 0)
        count++;
    return count;
}

/* anchors(like map), for one row of cells. */
PORTABLE void anchors_kernel(const operands *k, int64_t item) {
    int64_t width = k->in[0].shape.dims[3], count = anchor_count(&k->attr);
    float y = ((float)item + 0.5F) * k->attr.floats[0];
    for (int64_t size = 0; size < count; size++) {
        float across = (float)k->attr.ints[2 * size] / 2, down = (float)k->attr.ints[2 * size + 1] / 2;
        for (int64_t column = 0; column < width; column++) {
            float x = ((float)column + 0.5F) * k->attr.floats[1];
            box anchor = {x - across, y - down, x + across, y + down};
            put_box(row_at(&k->out[0], 0, (item * width + column) * count + size), anchor);
        }
    }
}

PORTABLE box moved_box(box reference, box_row offsets) {
    float width = reference.x2 - reference.x1, height = reference.y2 - reference.y1;
    float x = reference.x1 + width * (0.5F + *value_in(offsets, 0) / SHIFT_UNITS);
    float y = reference.y1 + height * (0.5F + *value_in(offsets, 1) / SHIFT_UNITS);
    float across = width / 2 * expf(lesser(*value_in(offsets, 2) / GROWTH_UNITS, MOST_GROWTH));
    float down = height / 2 * expf(lesser(*value_in(offsets, 3) / GROWTH_UNITS, MOST_GROWTH));
    box moved = {x - across, y - down, x + across, y + down};
    return moved;
}

/* decode_boxes(predictions, references, like image). Most are plainly background, and are left as zeros. */
PORTABLE void decode_boxes_kernel(const operands *k, int64_t item) {
    int64_t count = k->out[0].shape.dims[1], picture = item / count, classes = k->out[0].shape.dims[2] - 4;
    box_row from = row_at(&k->in[0], picture, item % count), to = row_at(&k->out[0], picture, item % count);
    box reference = box_in(row_at(&k->in[1], picture, item % count));
    float background = *value_in(from, 4), largest = -INFINITY;
    for (int64_t c = 0; c < classes; c++)
        largest = greater(largest, *value_in(from, 5 + c));
    if (background - largest > PLAINLY_BACKGROUND || box_is_empty(reference)) {
        clear_row(to, 4 + classes);
        return;
    }
    largest = greater(largest, background);
    float sum = expf(background - largest);
    for (int64_t c = 0; c < classes; c++)
        sum += *value_in(to, 4 + c) = expf(*value_in(from, 5 + c) - largest);
    for (int64_t c = 0; c < classes; c++)
        *value_in(to, 4 + c) /= sum;
    const int64_t *image = k->in[2].shape.dims;
    put_box(to, box_clipped(moved_box(reference, from), (float)image[3], (float)image[2]));
}

PORTABLE bool is_suppressed(const operands *k, int64_t picture, int64_t kept, box b, float label) {
    for (int64_t i = 0; i < kept; i++) {
        box_row better = row_at(&k->out[0], picture, i);
        if (*value_in(better, 5) == label && box_overlap(box_in(better), b) > k->attr.floats[0])
            return true;
    }
    return false;
}

/* Takes one class's entries out of `all`, as the places of their boxes. */
PORTABLE ranking take_class(ranking *all, int64_t classes, int64_t label) {
    ranking taken = {all->entries, 0};
    for (int64_t at = 0; at < all->count; at++) {
        uint32_t index = (uint32_t)ranking_index(all, at);
        if (index % (uint32_t)classes != label)
            continue;
        all->entries[at] = taken.entries[taken.count];
        taken.entries[taken.count++] = index / (uint32_t)classes;
    }
    all->entries += taken.count;
    all->count -= taken.count;
    return taken;
}

/* Moves a detection to the mean of its class's candidates that overlap it, weighted by their scores' squares. */
PORTABLE void vote(const operands *k, int64_t picture, ranking voters, box_row detection) {
    int64_t label = (int64_t)*value_in(detection, 5);
    box own = box_in(detection);
    float sums[4] = {0, 0, 0, 0}, total = 0;
    for (int64_t at = 0; at < voters.count; at++) {
        box_row row = row_at(&k->in[0], picture, voters.entries[at]);
        if (!(box_overlap(own, box_in(row)) > k->attr.floats[2]))
            continue;
        float weight = *value_in(row, 4 + label) * *value_in(row, 4 + label);
        total += weight;
        for (int i = 0; i < 4; i++)
            sums[i] += weight * *value_in(row, i);
    }
    for (int i = 0; total > 0 && i < 4; i++)
        *value_in(detection, i) = sums[i] / total;
}

PORTABLE void vote_by_class(const operands *k, int64_t picture, ranking all, int64_t kept) {
    int64_t classes = k->in[0].shape.dims[2] - 4;
    for (int64_t first = 0; first < kept; first++) {
        int64_t label = (int64_t)*value_in(row_at(&k->out[0], picture, first), 5), earlier = 0;
        while (*value_in(row_at(&k->out[0], picture, earlier), 5) != (float)label)
            earlier++;
        if (earlier < first)
            continue;
        ranking voters = take_class(&all, classes, label);
        for (int64_t i = first; i < kept; i++)
            if (*value_in(row_at(&k->out[0], picture, i), 5) == (float)label)
                vote(k, picture, voters, row_at(&k->out[0], picture, i));
    }
}

/* select_boxes(candidates), for one picture. The second output is scratch. */
PORTABLE void select_boxes_kernel(const operands *k, int64_t item) {
    const int64_t *dims = k->in[0].shape.dims;
    int64_t classes = dims[2] - 4, count = k->attr.ints[0], kept = 0;
    ranking r = ranking_of(&k->out[1], item, dims[0]);
    for (int64_t i = 0; i < dims[1]; i++) {
        box_row row = row_at(&k->in[0], item, i);
        for (int64_t c = 0; c < classes; c++)
            if (*value_in(row, 4 + c) > k->attr.floats[1] && !box_is_empty(box_in(row)))
                ranking_add(&r, *value_in(row, 4 + c), i * classes + c);
    }
    ranking_order(&r);
    ranking all = r;
    while (r.count && kept < count) {
        int64_t index = ranking_take(&r), label = index % classes;
        box_row from = row_at(&k->in[0], item, index / classes), to = row_at(&k->out[0], item, kept);
        if (is_suppressed(k, item, kept, box_in(from), (float)label))
            continue;
        put_box(to, box_in(from));
        *value_in(to, 4) = *value_in(from, 4 + label);
        *value_in(to, 5) = (float)label;
        kept++;
    }
    if (k->attr.floats[2] > 0)
        vote_by_class(k, item, all, kept);
    for (; kept < count; kept++)
        clear_row(row_at(&k->out[0], item, kept), 6);
}

#ifndef __CUDACC__

static bool anchors_shape(node *n) {
    int count = anchor_count(&n->attr);
    if (n->in[0]->shape.rank != 4 || !count)
        return glia_refuse(n, "expected [batch, channels, height, width] and at least one size");
    int64_t cells = times(glia_dim(n->in[0], 2), glia_dim(n->in[0], 3));
    n->out[0]->shape = (glia_shape){3, {1, times(cells, count), 4}};
    return true;
}

static int64_t anchors_items(const node *n) {
    return glia_dim(n->in[0], 2);
}

static const char *anchors_onnx(const node *n, onnx_writer *w) {
    float corners[4 * GLIA_MAX_ANCHORS];
    for (int anchor = 0; anchor < GLIA_MAX_ANCHORS; anchor++)
        for (int i = 0; i < 4; i++)
            corners[4 * anchor + i] = (float)n->attr.ints[2 * anchor + i % 2] * (i < 2 ? -0.5F : 0.5F);
    const char *sum = w->constant(w, (glia_array){GLIA_FLOAT32, {2, {anchor_count(&n->attr), 4}}, corners});
    for (int across = 0; across < 2; across++) {
        float steps[4] = {0};
        steps[!across] = steps[2 + !across] = n->attr.floats[across];
        const char *places =
            onnx_places(w, w->in[0], 2 + across, across ? ONNX_LIST(-1, 1, 1) : ONNX_LIST(-1, 1, 1, 1));
        const char *centres = ONNX("Add", places, onnx_scalar(w, 0.5F));
        sum = ONNX("Add", sum, ONNX("Mul", centres, w->constant(w, (glia_array){GLIA_FLOAT32, {1, {4}}, steps})));
    }
    return ONNX("Reshape", sum, ONNX_LIST(1, -1, 4));
}

const op glia_anchors_op = {"anchors",
                            .onnx = anchors_onnx,
                            .least_inputs = 1,
                            .shape_only = 1,
                            .ints = {"width0", "height0", "width1", "height1", "width2", "height2", "width3", "height3",
                                     "width4", "height4", "width5", "height5"},
                            .floats = {"stride_down", "stride_across"},
                            .shape = anchors_shape,
                            .kernel = anchors_kernel,
                            .items = anchors_items};

glia_tensor *glia_anchors(glia_tensor *map, glia_anchor_options options) {
    attributes attr = FLOATS(options.stride[0], options.stride[1]);
    for (int i = 0; i < 2 * GLIA_MAX_ANCHORS; i++)
        attr.ints[i] = options.sizes[i / 2][i % 2];
    return APPLY(&glia_anchors_op, attr, map);
}

static bool decode_shape(node *n) {
    if (!holds_boxes(n, 0, 6, n->in[0], false) || !holds_boxes(n, 1, 4, n->in[0], true))
        return false;
    n->out[0]->shape = n->in[0]->shape;
    n->out[0]->shape.dims[2]--;
    return n->in[2]->shape.rank == 4 || glia_refuse(n, "the image is not [batch, channels, height, width]");
}

static int64_t decode_items(const node *n) {
    return glia_dim(n->out[0], 0) * glia_dim(n->out[0], 1);
}

static const char *onnx_sizes(onnx_writer *w, const char *boxes) {
    const char *low = onnx_columns(w, boxes, 0, 2);
    return ONNX("Sub", onnx_columns(w, boxes, 2, 4), low);
}

/* x, with zeros in the rows where `test` is not all above 0. */
static const char *onnx_unless_zero(onnx_writer *w, const char *x, const char *test) {
    const char *least = ONNX_WITH("ReduceMin", (INTS_ATTRIBUTE("axes", 1, 2)), test), *zero = onnx_scalar(w, 0);
    return ONNX("Where", ONNX("Greater", least, zero), x, zero);
}

static const char *decode_onnx(const node *n, onnx_writer *w) {
    const char *x = w->in[0], *sizes = onnx_sizes(w, w->in[1]), *half = onnx_scalar(w, 0.5F);
    const char *shift = ONNX("Add", ONNX("Div", onnx_columns(w, x, 0, 2), onnx_scalar(w, SHIFT_UNITS)), half);
    const char *centres = ONNX("Add", onnx_columns(w, w->in[1], 0, 2), ONNX("Mul", sizes, shift));
    const char *growth = ONNX("Div", onnx_columns(w, x, 2, 4), onnx_scalar(w, GROWTH_UNITS));
    const char *reach =
        ONNX("Mul", ONNX("Mul", sizes, half), ONNX("Exp", ONNX("Min", growth, onnx_scalar(w, MOST_GROWTH))));
    const char *frame = onnx_cast(w, ONNX("Gather", ONNX("Shape", w->in[2]), ONNX_LIST(3, 2)), GLIA_FLOAT32);
    const char *low = ONNX("Relu", ONNX("Sub", centres, reach)),
               *high = ONNX("Min", ONNX("Add", centres, reach), frame);
    int64_t end = glia_dim(n->in[0], 2);
    const char *scores = onnx_columns(w, ONNX("Softmax", onnx_columns(w, x, 4, end)), 1, end);
    const char *largest = ONNX_WITH("ReduceMax", (INTS_ATTRIBUTE("axes", 1, 2)), onnx_columns(w, x, 5, end));
    const char *doubt = ONNX("Sub", ONNX("Add", largest, onnx_scalar(w, PLAINLY_BACKGROUND)), onnx_columns(w, x, 4, 5));
    const char *all = ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 2)), low, high, scores);
    return onnx_unless_zero(w, all, ONNX("Min", sizes, doubt));
}

const op glia_decode_boxes_op = {"decode_boxes",       .onnx = decode_onnx,   .least_inputs = 3,
                                 .shape_only = 4,      .shape = decode_shape, .kernel = decode_boxes_kernel,
                                 .items = decode_items};

glia_tensor *glia_decode_boxes(glia_tensor *predictions, glia_tensor *references, glia_tensor *image) {
    return APPLY(&glia_decode_boxes_op, NO_ATTRIBUTES, predictions, references, image);
}

static bool select_shape(node *n) {
    const glia_tensor *x = n->in[0];
    n->out[0]->shape = (glia_shape){3, {glia_dim(x, 0), n->attr.ints[0], 6}};
    return holds_boxes(n, 0, 5, x, false) && check_count(n, n->attr.ints[0]) &&
           make_ranking(n, 1, glia_dim(x, 0), times(glia_dim(x, 1), glia_dim(x, 2) - 4));
}

/* `boxes` and `labels` are the detections'. It compares each with every candidate. */
static const char *vote_onnx(const node *n, onnx_writer *w, const char *boxes, const char *labels) {
    const char *all = onnx_columns(w, w->in[0], 0, 4), *areas[2], *both = onnx_scalar(w, 1);
    const char *across = ONNX_WITH("Transpose", (INTS_ATTRIBUTE("perm", 3, 0, 2, 1)), w->in[0]), *sides[4];
    for (int i = 0; i < 4; i++)
        sides[i] = ONNX(i < 2 ? "Max" : "Min", onnx_columns(w, boxes, i, i + 1),
                        ONNX_WITH("Gather", (INT_ATTRIBUTE("axis", 1)), across, ONNX_LIST(i)));
    for (int i = 0; i < 2; i++) {
        both = ONNX("Mul", both, ONNX("Relu", ONNX("Sub", sides[2 + i], sides[i])));
        areas[i] = ONNX_WITH("ReduceProd", (INTS_ATTRIBUTE("axes", 1, 2)), onnx_sizes(w, i ? all : boxes));
    }
    const char *either = ONNX("Sub", ONNX("Add", areas[0], ONNX("Reshape", areas[1], ONNX_LIST(0, 1, -1))), both);
    const char *scores =
        ONNX_WITH("GatherND", (INT_ATTRIBUTE("batch_dims", 1)), across, ONNX("Add", labels, ONNX_LIST(4)));
    const char *votes = ONNX("And", ONNX("Greater", ONNX("Div", both, either), onnx_scalar(w, n->attr.floats[2])),
                             ONNX("Greater", scores, onnx_scalar(w, n->attr.floats[1])));
    const char *weights = ONNX("Where", votes, ONNX("Mul", scores, scores), onnx_scalar(w, 0));
    const char *total = ONNX("ReduceSum", weights, ONNX_LIST(2));
    return ONNX("Where", ONNX("Greater", total, onnx_scalar(w, 0)), ONNX("Div", ONNX("MatMul", weights, all), total),
                boxes);
}

/* The scores that survive suppression stay in place among zeros, and the best are then gathered. */
static const char *select_onnx(const node *n, onnx_writer *w) {
    int64_t classes = glia_dim(n->in[0], 2) - 4, count = n->attr.ints[0];
    const char *boxes = onnx_columns(w, w->in[0], 0, 4);
    const char *scores = onnx_unless_zero(w, onnx_columns(w, w->in[0], 4, 4 + classes), onnx_sizes(w, boxes));
    scores = ONNX_WITH("Transpose", (INTS_ATTRIBUTE("perm", 3, 0, 2, 1)), scores);
    const char *kept = ONNX("NonMaxSuppression", boxes, scores, ONNX_LIST(count), onnx_scalar(w, n->attr.floats[0]),
                            onnx_scalar(w, n->attr.floats[1]));
    scores = ONNX("ScatterND", ONNX("Mul", scores, onnx_scalar(w, 0)), kept, ONNX("GatherND", scores, kept));
    scores = ONNX("Flatten", ONNX_WITH("Transpose", (INTS_ATTRIBUTE("perm", 3, 0, 2, 1)), scores));
    const char *best = ONNX("TopK", ONNX("Pad", scores, ONNX_LIST(0, 0, 0, count)), ONNX_LIST(count)),
               *places = w->second(w);
    best = ONNX("Unsqueeze", best, ONNX_LIST(2));
    places = ONNX("Unsqueeze", places, ONNX_LIST(2));
    boxes = ONNX("Pad", boxes, ONNX_LIST(0, 0, 0, 0, count, 0));
    boxes = ONNX_WITH("GatherND", (INT_ATTRIBUTE("batch_dims", 1)), boxes, ONNX("Div", places, ONNX_LIST(classes)));
    const char *labels = ONNX("Mod", places, ONNX_LIST(classes));
    boxes = n->attr.floats[2] > 0 ? vote_onnx(n, w, boxes, labels) : boxes;
    labels = onnx_cast(w, labels, GLIA_FLOAT32);
    return onnx_unless_zero(w, ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 2)), boxes, best, labels), best);
}

const op glia_select_boxes_op = {"select_boxes",           .onnx = select_onnx,
                                 .least_inputs = 1,        .extra_outputs = 1,
                                 .ints = {"count"},        .floats = {"overlap", "score", "voting"},
                                 .shape = select_shape,    .kernel = select_boxes_kernel,
                                 .items = item_per_picture};

glia_tensor *glia_select_boxes(glia_tensor *candidates, glia_select_options options) {
    return APPLY(&glia_select_boxes_op,
                 ((attributes){{options.count}, {options.overlap, options.score, options.voting}}), candidates);
}

#endif
