/* Building, binding and running graphs, through the public API. */
#include "support/check.h"

#include <glia/nn.h>
#include <math.h>

typedef struct {
    glia_store *store;
    glia_graph *graph;
    glia_context *context;
    glia_scope scope;
    glia_error error;
} fixture;

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    f->store = glia_store_create((glia_store_options){.seed = 7}, NULL);
    f->scope.graph = f->graph = glia_graph_create(f->store, NULL);
    f->context = glia_context_create(f->store, (glia_context_options){.threads = 2}, NULL);
    return !f->graph || !f->context;
}

static int tear_down(void **state) {
    fixture *f = *state;
    glia_context_free(f->context);
    glia_graph_free(f->graph);
    glia_store_free(f->store);
    free(f);
    return 0;
}

static const float counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23};

static void expect(fixture *f, glia_tensor *x, glia_shape shape, glia_tensor *y, const float *values, size_t count) {
    glia_feed feed = {x, {GLIA_FLOAT32, shape, counting}};
    glia_array result;
    assert_ok(glia_run(f->context, &(glia_call){&feed, 1, &y, 1}, &result, &f->error), f->error);
    assert_int_equal(glia_shape_count(result.shape), count);
    assert_true(relative_error(result.data, values, count) < 1e-6);
}

static void the_first_error_sticks_and_names_the_layer_and_shapes(void **state) {
    fixture *f = *state;
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "batch,3,4,4");
    x = glia_conv2d(glia_nest(f->scope, "stage%d", 2), "conv", x, (glia_conv){.out = 8, .size = 5});
    assert_null(glia_relu(glia_linear(f->scope, "fc", x, (glia_dense){.out = 2})));
    assert_null(glia_scalar(f->graph, 1));
    assert_false(glia_graph_check(f->graph, &f->error));
    assert_contains(f->error.message, "stage2.conv: convolve of [?, 3, 4, 4] and [8, 3, 5, 5]");
}

static void one_graph_serves_more_shapes_than_the_cache_has_plans(void **state) {
    fixture *f = *state;
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "rows,columns"),
                *mean = glia_mean(x, GLIA_ALL_AXES, false);
    for (int round = 0; round < 2; round++)
        for (int rows = 1; rows <= 24; rows++)
            for (int columns = 1; rows * columns <= 24; columns++)
                expect(f, x, (glia_shape){2, {rows, columns}}, mean, (float[]){(float)(rows * columns - 1) / 2}, 1);
}

static void feeds_that_do_not_fit_are_refused_by_name(void **state) {
    fixture *f = *state;
    glia_tensor *a = glia_input(f->graph, "a", GLIA_FLOAT32, "batch,2"),
                *b = glia_input(f->graph, "b", GLIA_FLOAT32, "batch,2");
    glia_tensor *sum = glia_add(a, b);
    glia_feed feeds[] = {{a, {GLIA_FLOAT32, {2, {3, 2}}, counting}}, {b, {GLIA_FLOAT32, {2, {1, 2}}, counting}}};
    assert_false(glia_run(f->context, &(glia_call){feeds, 2, &sum, 1}, NULL, &f->error));
    assert_contains(f->error.message, "batch is 1 in input \"b\" but 3 in \"a\"");
    assert_false(glia_run(f->context, &(glia_call){feeds, 1, &sum, 1}, NULL, &f->error));
    assert_contains(f->error.message, "\"b\" is needed");
    feeds[1].values.shape = (glia_shape){2, {3, 4}};
    assert_false(glia_run(f->context, &(glia_call){feeds, 2, &sum, 1}, NULL, &f->error));
    assert_contains(f->error.message, "takes float32 [batch,2], not float32 [3, 4]");
}

static void flattening_puts_channels_slowest_whatever_the_order_in_memory(void **state) {
    fixture *f = *state;
    glia_tensor *pixels = glia_input(f->graph, "x", GLIA_FLOAT32, "batch,2,2,3");
    glia_tensor *flat = glia_flatten(glia_relu(glia_permute(pixels, (int[]){0, 3, 1, 2})));
    expect(f, pixels, (glia_shape){4, {1, 2, 2, 3}}, flat, (float[]){0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}, 12);
}

static void a_part_of_two_concatenations_is_in_both(void **state) {
    fixture *f = *state;
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "2,1"), *ten = glia_scale(x, 10), *minus = glia_negate(x);
    glia_tensor *inner = glia_concat((glia_tensor *[]){ten, minus}, 2, 1);
    glia_tensor *outer = glia_concat((glia_tensor *[]){minus, inner, x, ten}, 4, 1);
    expect(f, x, (glia_shape){2, {2, 1}}, outer, (float[]){0, 0, 0, 0, 0, -1, 10, -1, 1, 10}, 10);
}

static void a_result_can_be_fed_straight_back(void **state) {
    fixture *f = *state;
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "n"),
                *doubled = glia_concat((glia_tensor *[]){x, x}, 2, 0);
    glia_feed feed = {x, {GLIA_FLOAT32, {1, {3}}, counting}};
    for (int i = 0; i < 12; i++)
        assert_ok(glia_run(f->context, &(glia_call){&feed, 1, &doubled, 1}, &feed.values, &f->error), f->error);
    for (int i = 0; i < 3 << 12; i++)
        assert_true(((const float *)feed.values.data)[i] == (float)(i % 3));
}

static void weights_read_back_as_written_after_a_plan_has_rearranged_them(void **state) {
    fixture *f = *state;
    glia_array matrix = {GLIA_FLOAT32, {2, {2, 3}}, counting}, filters = {GLIA_FLOAT32, {4, {3, 2, 2, 2}}, counting};
    assert_ok(glia_store_write(f->store, "fc.weight", matrix, &f->error), f->error);
    assert_ok(glia_store_write(f->store, "conv.weight", filters, &f->error), f->error);
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "1,2,2,2");
    glia_tensor *y = glia_flatten(glia_conv2d(f->scope, "conv", x, (glia_conv){.out = 3, .size = 2}));
    expect(f, x, (glia_shape){4, {1, 2, 2, 2}}, y, (float[]){140, 364, 588}, 3);
    y = glia_linear(f->scope, "fc", y, (glia_dense){.out = 2, .no_bias = true});
    expect(f, x, (glia_shape){4, {1, 2, 2, 2}}, y, (float[]){1540, 4816}, 2);
    float values[24];
    assert_ok(glia_store_read(f->store, "conv.weight", values, sizeof values, &f->error), f->error);
    assert_memory_equal(values, counting, sizeof values);
    assert_ok(glia_store_read(f->store, "fc.weight", values, 6 * sizeof(float), &f->error), f->error);
    assert_memory_equal(values, counting, 6 * sizeof(float));
    assert_false(glia_store_write(f->store, "fc.weight", filters, &f->error));
    assert_contains(f->error.message, "[2, 3] in the store");
}

static void a_gradient_stops_where_it_is_told_to_and_is_zero_where_nothing_depends(void **state) {
    fixture *f = *state;
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "n"), *of[] = {x, glia_exp(x)}, *gradients[2];
    glia_gradients(glia_multiply(glia_square(x), glia_stop_gradient(x)), of, gradients, 2);
    expect(f, x, (glia_shape){1, {4}}, gradients[0], (float[]){0, 2, 8, 18}, 4);
    expect(f, x, (glia_shape){1, {4}}, gradients[1], (float[]){0, 0, 0, 0}, 4);
}

static void buffers_are_reused_so_memory_does_not_grow_with_depth(void **state) {
    fixture *f = *state;
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "1000,1000"), *y = x;
    for (int i = 0; i < 40; i++)
        y = glia_softmax(y, 1);
    glia_feed feed = {x, {GLIA_FLOAT32, {2, {1000, 1000}}, NULL}};
    size_t bytes;
    assert_ok(glia_measure(f->context, &(glia_call){&feed, 1, &y, 1}, &bytes, &f->error), f->error);
    assert_in_range(bytes, 2 * 4000000, 6 * 4000000);
}

static void vector_maths_agrees_with_the_library_far_from_zero(void **state) {
    fixture *f = *state;
    const float values[] = {-INFINITY, -200, -80, -20, -1e-3F, -1e-20F, 0,        1e-30F,
                            1e-5F,     0.3F, 1,   17,  80,     1e30F,   INFINITY, NAN};
    double (*const exact[])(double) = {exp, log, tanh};
    glia_tensor *x = glia_input(f->graph, "x", GLIA_FLOAT32, "16"),
                *outputs[] = {glia_exp(x), glia_log(x), glia_tanh(x)};
    glia_feed feed = {x, {GLIA_FLOAT32, {1, {16}}, values}};
    glia_array results[3];
    assert_ok(glia_run(f->context, &(glia_call){&feed, 1, outputs, 3}, results, &f->error), f->error);
    for (int i = 0; i < 3 * 16; i++) {
        float actual = ((const float *)results[i / 16].data)[i % 16], expected = (float)exact[i / 16](values[i % 16]);
        if (!(actual == expected || (isnan(actual) && isnan(expected)) || fabsf(actual / expected - 1) < 1e-6F))
            fail_msg("function %d of %g is %g, not %g", i / 16, values[i % 16], actual, expected);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_first_error_sticks_and_names_the_layer_and_shapes),
        TEST(one_graph_serves_more_shapes_than_the_cache_has_plans),
        TEST(feeds_that_do_not_fit_are_refused_by_name),
        TEST(flattening_puts_channels_slowest_whatever_the_order_in_memory),
        TEST(a_part_of_two_concatenations_is_in_both),
        TEST(a_result_can_be_fed_straight_back),
        TEST(weights_read_back_as_written_after_a_plan_has_rearranged_them),
        TEST(a_gradient_stops_where_it_is_told_to_and_is_zero_where_nothing_depends),
        TEST(buffers_are_reused_so_memory_does_not_grow_with_depth),
        TEST(vector_maths_agrees_with_the_library_far_from_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
