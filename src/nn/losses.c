/* Losses, composed of pointwise ops and sums, which the plan fuses. */
#include "base/shape.h"
#include "ops/elementwise.h"

#include <glia/nn.h>

glia_tensor *glia_loss_mean(glia_loss loss) {
    return EW(divide_or_zero, loss.sum, loss.count);
}

static glia_loss total(glia_tensor *losses, glia_tensor *weights) {
    if (!weights)
        return (glia_loss){glia_sum(losses, GLIA_ALL_AXES, false), glia_count(losses, GLIA_ALL_AXES)};
    glia_tensor *sum = glia_sum(glia_multiply(losses, weights), GLIA_ALL_AXES, false);
    return (glia_loss){sum, glia_sum(glia_expand_like(weights, losses), GLIA_ALL_AXES, false)};
}

glia_loss glia_loss_of(glia_tensor *losses) {
    return total(losses, NULL);
}

static glia_tensor *as_column(glia_tensor *x) {
    return glia_reshape(x, (glia_shape){2, {GLIA_FREE, 1}}, NULL);
}

glia_loss glia_cross_entropy(glia_tensor *logits, glia_tensor *labels, glia_tensor *weights, float smoothing) {
    if (logits && (logits->shape.rank != 2 || glia_shape_of(labels).rank != 1))
        logits = glia_graph_fail(logits->graph, "cross-entropy takes [batch, classes] and [batch], not %s and %s",
                                 glia_shape_text(logits->shape).text, glia_shape_text(glia_shape_of(labels)).text);
    if (!logits)
        return (glia_loss){0};
    int classes = GLIA_AXIS(1);
    glia_tensor *label = as_column(glia_cast(labels, GLIA_FLOAT32)), *one = glia_scalar(logits->graph, 1);
    glia_tensor *counted = glia_multiply(EW(greater, glia_count(logits, classes), label),
                                         EW_WITH(gate, -1, FLT_MAX, weights ? as_column(weights) : one, label));

    glia_tensor *shifted = glia_subtract(logits, glia_max(logits, classes));
    glia_tensor *expected = glia_sum(EW(where_equal, shifted, glia_indices(logits, 1), label), classes, true);
    if (smoothing != 0)
        expected = EW_WITH(blend, 1 - smoothing, smoothing, expected, glia_mean(shifted, classes, true));
    return total(glia_subtract(glia_log(glia_sum(glia_exp(shifted), classes, true)), expected), counted);
}

/* The mean over the classes that occur of 1 - 2 overlap / (predicted + true area), with 1 added above and below. */
static glia_tensor *dice_loss(glia_tensor *probabilities, glia_tensor *label) {
    int pixels = GLIA_AXIS(0) | GLIA_AXIS(2) | GLIA_AXIS(3);
    glia_tensor *classes = glia_indices(probabilities, 1), *one = glia_scalar(glia_graph_of(label), 1);
    glia_tensor *counted = EW_WITH(gate, -1, (float)glia_dim(probabilities, 1), probabilities, label);
    glia_tensor *overlap = glia_sum(EW(where_equal, counted, classes, label), pixels, true);
    glia_tensor *area = glia_sum(EW(where_equal, one, classes, label), pixels, true);
    glia_tensor *both = EW_WITH(affine, 1, 1, glia_add(glia_sum(counted, pixels, true), area));
    glia_tensor *scores = glia_divide(EW_WITH(affine, 2, 1, overlap), both);
    return glia_loss_mean(total(EW_WITH(affine, -1, 1, scores), EW(sign, area)));
}

glia_loss glia_pixel_loss(glia_tensor *logits, glia_tensor *labels, glia_tensor *class_weights, float dice) {
    if (logits && (logits->shape.rank != 4 || glia_dim(logits, 1) == GLIA_FREE || glia_shape_of(labels).rank != 3))
        logits = glia_graph_fail(
            logits->graph,
            "the pixel loss takes [batch, classes, height, width] and [batch, height, width], not %s and %s",
            glia_shape_text(logits->shape).text, glia_shape_text(glia_shape_of(labels)).text);
    if (!logits)
        return (glia_loss){0};
    glia_shape plane = {4, {GLIA_DIM_OF(0), 1, GLIA_DIM_OF(1), GLIA_DIM_OF(2)}};
    glia_tensor *label = glia_reshape(glia_cast(labels, GLIA_FLOAT32), plane, NULL);
    glia_tensor *weights = class_weights ? glia_per_channel(class_weights, logits) : glia_scalar(logits->graph, 1);
    glia_tensor *shifted = glia_subtract(logits, glia_max(logits, GLIA_AXIS(1)));
    glia_tensor *surprise = glia_subtract(glia_log(glia_sum(glia_exp(shifted), GLIA_AXIS(1), true)), shifted);
    glia_loss loss = total(surprise, EW(where_equal, weights, glia_indices(logits, 1), label));
    if (dice != 0)
        loss.sum = glia_multiply_add(glia_scale(loss.count, dice), dice_loss(glia_exp(glia_negate(surprise)), label),
                                     loss.sum);
    return loss;
}

/* Broadcasting [batch, 1] against [batch] would compare every prediction with every target. */
static glia_tensor *matching(glia_tensor *targets, glia_tensor *predictions) {
    if (targets && predictions && targets->shape.rank != predictions->shape.rank)
        return glia_graph_fail(targets->graph, "the targets are %s but the predictions are %s",
                               glia_shape_text(targets->shape).text, glia_shape_text(predictions->shape).text);
    return glia_expand_like(targets, predictions);
}

glia_loss glia_binary_cross_entropy(glia_tensor *logits, glia_tensor *targets, glia_tensor *weights) {
    glia_tensor *agreement = glia_multiply(logits, matching(targets, logits));
    return total(glia_subtract(glia_softplus(logits), agreement), weights);
}

glia_loss glia_squared_error(glia_tensor *predictions, glia_tensor *targets, glia_tensor *weights) {
    return total(glia_square(glia_subtract(predictions, matching(targets, predictions))), weights);
}
