/* The pool of earlier images, and the optimiser's averages. */
#include "support/check.h"

#include <glia/nn.h>

typedef struct {
    glia_store *store;
    glia_graph *graph;
    glia_context *context;
} bench;

static int set_up(void **state) {
    static bench b;
    b.store = glia_store_create((glia_store_options){0}, NULL);
    b.graph = glia_graph_create(b.store, NULL);
    b.context = glia_context_create(b.store, (glia_context_options){.threads = 1}, NULL);
    *state = &b;
    return !b.context;
}

static int tear_down(void **state) {
    bench *b = *state;
    glia_context_free(b->context);
    glia_graph_free(b->graph);
    glia_store_free(b->store);
    return 0;
}

/* Image n has the values n, n + 0.25, n + 0.5 and n + 0.75. */
static void an_image_takes_the_place_of_the_one_in_its_slot(void **state) {
    static const struct {
        float slots[2], expected[2];
    } steps[] = {{{0, -1}, {0, 1}}, {{2, 0}, {2, 0}}, {{-1, 1}, {4, 5}}, {{0, 2}, {3, 2}}, {{1, 0}, {5, 6}}};
    const bench *b = *state;
    glia_tensor *x = glia_input(b->graph, "x", GLIA_FLOAT32, "batch,2,1,2");
    glia_tensor *slots = glia_input(b->graph, "slots", GLIA_FLOAT32, "batch,1");
    glia_tensor *y = glia_image_pool((glia_scope){b->graph}, "past", x, slots, 3);
    for (int step = 0; step < 5; step++) {
        float images[8];
        for (int i = 0; i < 8; i++)
            images[i] = (float)(8 * step + i) / 4;
        glia_feed feeds[] = {{x, {GLIA_FLOAT32, {4, {2, 2, 1, 2}}, images}},
                             {slots, {GLIA_FLOAT32, {2, {2, 1}}, steps[step].slots}}};
        glia_error error = {0};
        glia_array result;
        assert_ok(glia_run(b->context, &(glia_call){feeds, 2, &y, 1}, &result, &error), error);
        for (int i = 0; i < 8; i++)
            assert_float_equal(((const float *)result.data)[i], steps[step].expected[i / 4] + (float)(i % 4) / 4, 0);
    }
}

/* The loss is the weight, so that is -1, -2, -3 and so on. */
static void an_average_over_all_steps_is_the_plain_mean(void **state) {
    const bench *b = *state;
    glia_tensor *weight = glia_parameter((glia_scope){b->graph}, "w", (glia_shape){1, {1}}, (glia_init){0});
    glia_tensor *step = glia_minimize(glia_sum(weight, GLIA_ALL_AXES, false), (glia_optimizer){.average = 1});
    for (int i = 0; i < 6; i++) {
        glia_error error = {0};
        float mean;
        assert_ok(glia_run(b->context, &(glia_call){NULL, 0, &step, 1, 1, .step = i}, NULL, &error) &&
                      glia_store_read(b->store, "optimizer.average.w", &mean, sizeof mean, &error),
                  error);
        assert_float_equal(mean, -1 - 0.5 * i, 1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_image_takes_the_place_of_the_one_in_its_slot, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_average_over_all_steps_is_the_plain_mean, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
