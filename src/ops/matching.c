/* From the truth to a detector's loss: matching, choosing what to learn from, and the loss itself. A work item is a
 * picture. */
#include "ops/box_kernels.h"
#include "ops/elementwise.h"

enum { BLOCK = 32 }; /* neighbouring references, which skip together the objects that are far from them */
enum { LABELS, OFFSETS, OBJECTS, NEAREST };

PORTABLE void assign(const operands *k, int64_t picture, int64_t index, int64_t object) {
    box_row truth = row_at(&k->in[1], picture, object);
    box from = box_in(row_at(&k->in[0], picture, index)), to = box_in(truth);
    if (k->attr.floats[2] > 0) {
        to.x1 = greater(to.x1, from.x1);
        to.x2 = lesser(to.x2, from.x2);
    }
    put_box(row_at(&k->out[OFFSETS], picture, index), offsets_between(from, to));
    *label_at(&k->out[LABELS], picture, index) = *value_in(truth, 4);
    *label_at(&k->out[OBJECTS], picture, index) = (float)object;
}

typedef struct {
    box reference;
    float overlap;
    int64_t object;
    bool ignored;
} pairing;

/* A line counts as at least one cell wide and one and a half high, so that none slips between the slices. */
PORTABLE float slice_overlap(box slice, box line, float cell) {
    float past = (slice.x1 + slice.x2 - line.x1 - line.x2) / 2, middle = (line.y1 + line.y2) / 2;
    float reach = greater(line.y2 - line.y1, 1.5F * cell) / 2;
    box part = {slice.x1, middle - reach, slice.x2, middle + reach};
    return 2 * fabsf(past) <= greater(line.x2 - line.x1, cell) ? box_overlap(slice, part) : 0;
}

PORTABLE void compare_block(const operands *k, int64_t picture, int64_t first, int count, box bounds, pairing *pairs) {
    for (int64_t object = 0; object < k->in[1].shape.dims[1]; object++) {
        box_row row = row_at(&k->in[1], picture, object), nearest = row_at(&k->out[NEAREST], picture, object);
        box truth = box_in(row);
        if (box_is_empty(box_intersection(bounds, truth)))
            continue;
        for (pairing *p = pairs; p < pairs + count; p++) {
            if (*value_in(row, 4) < 0) {
                p->ignored |= 2 * box_area(box_intersection(p->reference, truth)) > box_area(p->reference);
                continue;
            }
            float cell = k->attr.floats[2];
            float overlap = cell > 0 ? slice_overlap(p->reference, truth, cell) : box_overlap(p->reference, truth);
            p->object = overlap > p->overlap ? object : p->object;
            p->overlap = greater(overlap, p->overlap);
            if (overlap > *value_in(nearest, 0)) {
                *value_in(nearest, 0) = overlap;
                *value_in(nearest, 1) = (float)(first + (p - pairs));
            }
        }
    }
}

PORTABLE void match_block(const operands *k, int64_t picture, int64_t first, int count) {
    pairing pairs[BLOCK];
    box bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < count; i++) {
        box b = box_in(row_at(&k->in[0], picture, first + i));
        pairing fresh = {b, 0, 0, box_is_empty(b)};
        pairs[i] = fresh;
        bounds = box_union(bounds, b);
    }
    compare_block(k, picture, first, count, bounds, pairs);
    for (int i = 0; i < count; i++) {
        *label_at(&k->out[LABELS], picture, first + i) =
            pairs[i].ignored || pairs[i].overlap >= k->attr.floats[1] ? -1 : 0;
        *label_at(&k->out[OBJECTS], picture, first + i) = 0;
        clear_row(row_at(&k->out[OFFSETS], picture, first + i), 4);
        if (pairs[i].overlap >= k->attr.floats[0])
            assign(k, picture, first + i, pairs[i].object);
    }
}

/* match_boxes(references, truth). The last output is scratch: each object's best overlap, and with which reference. */
PORTABLE void match_boxes_kernel(const operands *k, int64_t item) {
    int64_t count = k->in[0].shape.dims[1], objects = k->in[1].shape.dims[1];
    for (int64_t object = 0; object < objects; object++)
        clear_row(row_at(&k->out[NEAREST], item, object), 2);
    for (int64_t first = 0; first < count; first += BLOCK)
        match_block(k, item, first, count - first < BLOCK ? (int)(count - first) : (int)BLOCK);
    for (int64_t object = 0; k->attr.ints[0] && object < objects; object++) {
        box_row nearest = row_at(&k->out[NEAREST], item, object);
        if (*value_in(nearest, 0) > 0)
            assign(k, item, (int64_t)*value_in(nearest, 1), object);
    }
}

/* hard_negatives(labels, predictions). The second output is scratch. */
PORTABLE void hard_negatives_kernel(const operands *k, int64_t item) {
    const int64_t *dims = k->in[1].shape.dims, fewest_positives = 2; /* so that an empty picture teaches too */
    int64_t positives = 0;
    ranking r = ranking_of(&k->out[1], item, dims[0]);
    for (int64_t i = 0; i < dims[1]; i++) {
        float label = *label_at(&k->in[0], item, i), odds = 0;
        box_row row = row_at(&k->in[1], item, i);
        positives += label > 0;
        *label_at(&k->out[0], item, i) = label > 0 ? label : -1;
        for (int64_t c = 5; label == 0 && c < dims[2]; c++)
            odds += expf(*value_in(row, c) - *value_in(row, 4));
        if (label == 0)
            ranking_add(&r, odds, i);
    }
    ranking_order(&r);
    for (int64_t left = k->attr.ints[0] * (positives > fewest_positives ? positives : fewest_positives);
         left && r.count; left--)
        *label_at(&k->out[0], item, ranking_take(&r)) = 0;
}

/* sample_labels(labels, clock), by selection sampling among the background and among the classes. */
PORTABLE void sample_labels_kernel(const operands *k, int64_t item) {
    const int64_t *clock = (const int64_t *)k->in[1].data, *ints = k->attr.ints, count = k->in[0].shape.dims[1];
    random_stream random = {random_key(random_key(random_key(clock[CLOCK_SEED], clock[CLOCK_STEP]), ints[2]),
                                       (uint64_t)clock[CLOCK_FIRST_EXAMPLE] + item),
                            0};
    int64_t left[2] = {0, 0}, wanted[2];
    for (int64_t i = 0; i < count; i++)
        left[*label_at(&k->in[0], item, i) > 0] += *label_at(&k->in[0], item, i) >= 0;
    wanted[1] = left[1] < ints[1] ? left[1] : ints[1];
    wanted[0] = ints[0] - wanted[1];
    for (int64_t i = 0; i < count; i++) {
        float label = *label_at(&k->in[0], item, i);
        int kind = label > 0;
        bool taken = label >= 0 && (double)random_uniform(&random) * (double)left[kind]-- < (double)wanted[kind];
        wanted[kind] -= taken;
        *label_at(&k->out[0], item, i) = taken ? label : -1;
    }
}

/* pack_boxes(boxes, labels) */
PORTABLE void pack_boxes_kernel(const operands *k, int64_t item) {
    int64_t kept = 0;
    for (int64_t i = 0; i < k->in[1].shape.dims[1] && kept < k->attr.ints[0]; i++)
        if (*label_at(&k->in[1], item, i) >= (float)k->attr.ints[1])
            put_box(row_at(&k->out[0], item, kept++), box_in(row_at(&k->in[0], item, i)));
    for (; kept < k->attr.ints[0]; kept++)
        clear_row(row_at(&k->out[0], item, kept), 4);
}

PORTABLE float class_loss(box_row logits, int64_t columns, int64_t label, box_row slopes) {
    float largest = -INFINITY, sum = 0;
    for (int64_t c = 4; c < columns; c++)
        largest = greater(largest, *value_in(logits, c));
    for (int64_t c = 4; c < columns; c++)
        sum += *value_in(slopes, c) = expf(*value_in(logits, c) - largest);
    for (int64_t c = 4; c < columns; c++)
        *value_in(slopes, c) = *value_in(slopes, c) / sum - (float)(c == 4 + label);
    return logf(sum) + largest - *value_in(logits, 4 + label);
}

PORTABLE float offset_loss(box_row predicted, box_row wanted, box_row slopes) {
    const float bend = 0.25F; /* smaller errors are squared */
    float loss = 0;
    for (int i = 0; i < 4; i++) {
        float miss = *value_in(predicted, i) - *value_in(wanted, i), slope = greater(-1, lesser(miss / bend, 1));
        *value_in(slopes, i) = slope;
        loss += slope * (miss - slope * bend / 2);
    }
    return loss;
}

/* box_loss(predictions, labels, offsets) gives each picture's loss, and its slope along each prediction. */
PORTABLE void box_loss_kernel(const operands *k, int64_t item) {
    const int64_t *dims = k->in[0].shape.dims;
    double loss = 0;
    for (int64_t i = 0; i < dims[1]; i++) {
        float label = *label_at(&k->in[1], item, i);
        box_row predicted = row_at(&k->in[0], item, i), slopes = row_at(&k->out[1], item, i);
        clear_row(slopes, dims[2]);
        if (label >= 0)
            loss += class_loss(predicted, dims[2], (int64_t)ceilf(lesser(label, (float)(dims[2] - 5))), slopes);
        if (label > 0)
            loss += offset_loss(predicted, row_at(&k->in[2], item, i), slopes);
    }
    ((float *)k->out[0].data)[item * k->out[0].strides[0]] = (float)loss;
}

#ifndef __CUDACC__

static bool match_shape(node *n) {
    int64_t pictures = glia_dim(n->in[1], 0), count = glia_dim(n->in[0], 1);
    n->out[LABELS]->shape = n->out[OBJECTS]->shape = (glia_shape){2, {pictures, count}};
    n->out[OFFSETS]->shape = (glia_shape){3, {pictures, count, 4}};
    n->out[NEAREST]->shape = (glia_shape){3, {pictures, glia_dim(n->in[1], 1), 2}};
    return holds_boxes(n, 0, 4, n->in[1], false) && holds_boxes(n, 1, 5, n->in[1], false) &&
           ((n->attr.floats[0] > 0 && count <= 1 << 24 && glia_dim(n->in[1], 1) <= 1 << 24) ||
            glia_refuse(n, "expected a positive overlap, and at most 2^24 boxes"));
}

const op glia_match_boxes_op = {"match_boxes",
                                .least_inputs = 2,
                                .extra_outputs = 3,
                                .ints = {"best"},
                                .floats = {"positive", "negative", "cell"},
                                .shape = match_shape,
                                .kernel = match_boxes_kernel,
                                .items = item_per_picture};

glia_matches glia_match_boxes(glia_tensor *references, glia_tensor *truth, glia_match_options o) {
    glia_tensor *labels =
        APPLY(&glia_match_boxes_op, ((attributes){{o.best}, {o.positive, o.negative, o.cell}}), references, truth);
    return (glia_matches){labels, sibling(labels, OFFSETS), sibling(labels, OBJECTS)};
}

static bool negatives_shape(node *n) {
    const glia_tensor *x = n->in[1];
    n->out[0]->shape = (glia_shape){2, {glia_dim(x, 0), glia_dim(x, 1)}};
    return holds_boxes(n, 1, 6, x, false) && holds_boxes(n, 0, 0, x, true) && check_count(n, n->attr.ints[0]) &&
           make_ranking(n, 1, glia_dim(x, 0), glia_dim(x, 1));
}

const op glia_hard_negatives_op = {"hard_negatives",         .least_inputs = 2,        .extra_outputs = 1,
                                   .ints = {"ratio"},        .shape = negatives_shape, .kernel = hard_negatives_kernel,
                                   .items = item_per_picture};

glia_tensor *glia_hard_negatives(glia_tensor *labels, glia_tensor *predictions, int ratio) {
    return APPLY(&glia_hard_negatives_op, INTS(ratio), labels, predictions);
}

static bool sampling_shape(node *n) {
    return holds_boxes(n, 0, 0, n->in[0], false) && glia_check_clock(n, n->in[1]) && check_count(n, n->attr.ints[0]) &&
           check_count(n, n->attr.ints[1]) && glia_shape_of_first(n);
}

const op glia_sample_labels_op = {"sample_labels",
                                  .least_inputs = 2,
                                  .any_type = 2,
                                  .ints = {"count", "positives", "stream"},
                                  .shape = sampling_shape,
                                  .kernel = sample_labels_kernel,
                                  .items = item_per_picture};

glia_tensor *glia_sample_labels(glia_tensor *labels, int count, int positives) {
    if (!labels)
        return NULL;
    attributes attr = INTS(count, min64(positives, count), labels->graph->tensor_count);
    return APPLY(&glia_sample_labels_op, attr, labels, glia_clock(labels->graph));
}

static bool pack_shape(node *n) {
    n->out[0]->shape = (glia_shape){3, {glia_dim(n->in[1], 0), n->attr.ints[0], 4}};
    return holds_boxes(n, 1, 0, n->in[1], false) && holds_boxes(n, 0, 4, n->in[1], true) &&
           check_count(n, n->attr.ints[0]);
}

const op glia_pack_boxes_op = {"pack_boxes",        .least_inputs = 2,           .ints = {"count", "least"},
                               .shape = pack_shape, .kernel = pack_boxes_kernel, .items = item_per_picture};

glia_tensor *glia_pack_boxes(glia_tensor *boxes, glia_tensor *labels, int least, int count) {
    return APPLY(&glia_pack_boxes_op, INTS(count, least), boxes, labels);
}

static bool loss_shape(node *n) {
    const glia_tensor *x = n->in[0];
    n->out[0]->shape = (glia_shape){1, {glia_dim(x, 0)}};
    n->out[1]->shape = x->shape;
    return holds_boxes(n, 0, 6, x, false) && holds_boxes(n, 1, 0, x, true) && holds_boxes(n, 2, 4, x, true);
}

static void loss_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = g[0] ? glia_multiply(n->out[1], glia_reshape(g[0], (glia_shape){3, {GLIA_FREE, 1, 1}}, NULL)) : NULL;
}

/* Labels and offsets have no gradient, so they are made from constants. */
static glia_tensor *loss_sample(sampler *s) {
    glia_shape shape = glia_sample_shape(s, 3);
    shape.dims[2] = sample_int(s, 6, 8);
    glia_tensor *x = glia_sample(s, shape), *places = glia_indices(x, 1);
    glia_tensor *labels =
        glia_reshape(EW_WITH(affine, 1, (float)sample_int(s, -1, 1), places), (glia_shape){2, {1, GLIA_FREE}}, NULL);
    return APPLY(&glia_box_loss_op, NO_ATTRIBUTES, x, labels, glia_expand_like(glia_scalar(s->graph, 0.1F), x));
}

const op glia_box_loss_op = {"box_loss",
                             .least_inputs = 3,
                             .extra_outputs = 1,
                             .shape = loss_shape,
                             .kernel = box_loss_kernel,
                             .items = item_per_picture,
                             .gradient = loss_gradient,
                             .sample = loss_sample};

glia_loss glia_box_loss(glia_tensor *predictions, glia_tensor *labels, glia_tensor *offsets) {
    glia_tensor *losses = APPLY(&glia_box_loss_op, NO_ATTRIBUTES, predictions, labels, offsets);
    if (!losses)
        return (glia_loss){0};
    glia_tensor *positives = glia_sum(EW(greater, labels, glia_scalar(labels->graph, 0)), GLIA_ALL_AXES, false);
    return (glia_loss){glia_sum(losses, GLIA_ALL_AXES, false), glia_maximum(positives, glia_scalar(labels->graph, 1))};
}

#endif
