#include "support/check.h"

#include <glia/nn.h>
#include <math.h>

enum { CLASSES = 3, PIXELS = 4 };

/* Four pixels in a row, whose probabilities are these. The third class is in no label. */
static const float probabilities[CLASSES][PIXELS] = {
    {0.5F, 0.2F, 0.1F, 0.3F}, {0.25F, 0.6F, 0.8F, 0.3F}, {0.25F, 0.2F, 0.1F, 0.4F}};

/* Returns the mean loss, and fills its gradient. */
static double loss_of(const int32_t *labels, const float *weights, float dice, float gradient[CLASSES][PIXELS]) {
    glia_error error = {0};
    float logits[CLASSES][PIXELS];
    for (int i = 0; i < CLASSES * PIXELS; i++)
        logits[i / PIXELS][i % PIXELS] = logf(probabilities[i / PIXELS][i % PIXELS]) + 100 * (float)(i % 2);
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_context *context = glia_context_create(store, (glia_context_options){.threads = 1}, &error);
    glia_feed feeds[] = {
        {glia_input(graph, "x", GLIA_FLOAT32, "batch,3,1,width"), {GLIA_FLOAT32, {4, {1, CLASSES, 1, PIXELS}}, logits}},
        {glia_input(graph, "y", GLIA_INT32, "batch,1,width"), {GLIA_INT32, {3, {1, 1, PIXELS}}, labels}},
        {glia_input(graph, "w", GLIA_FLOAT32, "3"), {GLIA_FLOAT32, {1, {CLASSES}}, weights}},
    };
    glia_tensor *outputs[2] = {
        glia_loss_mean(glia_pixel_loss(feeds[0].input, feeds[1].input, weights ? feeds[2].input : NULL, dice))};
    glia_gradients(outputs[0], &feeds[0].input, &outputs[1], 1);
    glia_array results[2];
    assert_ok(glia_run(context, &(glia_call){feeds, weights ? 3 : 2, outputs, 2}, results, &error), error);
    double loss = *(const float *)results[0].data;
    for (int i = 0; i < CLASSES * PIXELS; i++)
        gradient[i / PIXELS][i % PIXELS] = ((const float *)results[1].data)[i];
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
    return loss;
}

static const int32_t last_ignored[] = {0, 1, 1, 255};

static void pixels_count_by_their_class_weight_and_ignored_ones_not_at_all(void **) {
    float gradient[CLASSES][PIXELS];
    assert_float_equal(loss_of(last_ignored, NULL, 0, gradient), -log(0.5 * 0.6 * 0.8) / 3, 1e-5);
    assert_float_equal(loss_of(last_ignored, (float[]){4, 1, 9}, 0, gradient), -(4 * log(0.5) + log(0.6 * 0.8)) / 6,
                       1e-5);
    assert_float_equal(gradient[0][0], (0.5 - 1) * 4 / 6, 1e-5);
    assert_float_equal(gradient[2][1], 0.2 / 6, 1e-5);
}

static void dice_averages_the_classes_that_occur_and_skips_ignored_pixels(void **) {
    float gradient[CLASSES][PIXELS];
    double first = (2 * 0.5 + 1) / (0.8 + 1 + 1), second = (2 * 1.4 + 1) / (1.65 + 2 + 1);
    assert_float_equal(loss_of(last_ignored, NULL, 2, gradient),
                       -log(0.5 * 0.6 * 0.8) / 3 + 2 * (1 - (first + second) / 2), 1e-5);
    for (int c = 0; c < CLASSES; c++)
        assert_true(gradient[c][3] == 0 && gradient[c][0] != 0);
}

static void a_batch_with_every_pixel_ignored_has_no_loss_and_no_gradient(void **) {
    float gradient[CLASSES][PIXELS];
    assert_true(loss_of((int32_t[]){-1, 3, 255, -100}, NULL, 1, gradient) == 0);
    for (int i = 0; i < CLASSES * PIXELS; i++)
        assert_true(gradient[i / PIXELS][i % PIXELS] == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pixels_count_by_their_class_weight_and_ignored_ones_not_at_all),
        cmocka_unit_test(dice_averages_the_classes_that_occur_and_skips_ignored_pixels),
        cmocka_unit_test(a_batch_with_every_pixel_ignored_has_no_loss_and_no_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
