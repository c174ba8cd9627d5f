#include "base/random.h"
#include "support/check.h"

#include <glia/matching.h>
#include <string.h>

typedef glia_tensor *builder(glia_tensor *x, glia_tensor *labels);

static void compute(builder *build, const char *dims, glia_array x, const int32_t *labels, float *result,
                    size_t count) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_context *context = glia_context_create(store, (glia_context_options){1}, &error);
    glia_feed feeds[] = {
        {glia_input(graph, "x", GLIA_FLOAT32, dims), x},
        {glia_input(graph, "labels", GLIA_INT32, "batch"), {GLIA_INT32, {1, {x.shape.dims[0]}}, labels}}};
    glia_tensor *output = build(feeds[0].input, feeds[1].input);
    glia_array values;
    assert_ok(glia_run(context, &(glia_call){feeds, labels ? 2 : 1, &output, 1}, &values, &error), error);
    assert_int_equal(glia_shape_count(values.shape), count);
    memcpy(result, values.data, count * sizeof *result);
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
}

static glia_tensor *loss(glia_tensor *x, glia_tensor *labels) {
    return glia_loss_mean(glia_contrastive_loss(x, labels, 1.5F));
}

static glia_tensor *loss_gradient(glia_tensor *x, glia_tensor *labels) {
    glia_tensor *gradient;
    glia_gradients(loss(x, labels), &x, &gradient, 1);
    return gradient;
}

enum { ROWS = 9, WIDTH = 3 };

static double distance(const float *x, size_t a, size_t b) {
    return hypot(hypot(x[a * WIDTH] - x[b * WIDTH], x[a * WIDTH + 1] - x[b * WIDTH + 1]),
                 x[a * WIDTH + 2] - x[b * WIDTH + 2]);
}

/* As the header defines it, with the pairs mined on `mined`. */
static double expected_loss(const float *x, const float *mined, const int32_t *labels) {
    double pulls = 0, mates = 0, pushes = 0;
    for (size_t a = 0; a < ROWS; a++) {
        double push = 0, weights = 0;
        for (size_t b = 0; b < ROWS; b++) {
            double weight = labels[a] == labels[b] ? 0 : exp(-16 * pow(distance(mined, a, b) / 1.5, 2));
            pulls += labels[a] == labels[b] ? pow(distance(x, a, b), 2) : 0;
            mates += labels[a] == labels[b] && a != b;
            push += weight * pow(fmax(1.5 - distance(x, a, b), 0), 2);
            weights += weight;
        }
        pushes += weights ? push / weights : 0;
    }
    return (mates ? pulls / mates : 0) + pushes / ROWS;
}

static void the_contrastive_loss_and_its_gradient_follow_the_definition(void **) {
    static const int32_t labels[][ROWS] = {{0, 0, 1, 1, 1, 2, 7, 7, 0}, {0}, {0, 1, 2, 3, 4, 5, 6, 7, 8}};
    random_stream random = {1};
    for (size_t trial = 0; trial < 3; trial++) {
        float x[ROWS * WIDTH], moved[ROWS * WIDTH], value, gradient[ROWS * WIDTH], expected[ROWS * WIDTH];
        size_t count = sizeof x / sizeof *x;
        for (size_t i = 0; i < count; i++)
            moved[i] = x[i] = 1.4F * random_uniform(&random);
        glia_array vectors = {GLIA_FLOAT32, {2, {ROWS, WIDTH}}, x};
        compute(loss, "batch,3", vectors, labels[trial], &value, 1);
        compute(loss_gradient, "batch,3", vectors, labels[trial], gradient, count);
        assert_true(fabs(value - expected_loss(x, x, labels[trial])) < 1e-5);
        for (size_t i = 0; i < count; moved[i] = x[i], i++) {
            moved[i] = x[i] + 1e-3F;
            double above = expected_loss(moved, x, labels[trial]);
            moved[i] = x[i] - 1e-3F;
            expected[i] = (float)((above - expected_loss(moved, x, labels[trial])) / 2e-3);
        }
        assert_true(relative_error(gradient, expected, count) < 1e-3);
    }
}

static glia_tensor *unit(glia_tensor *x, glia_tensor *labels) {
    (void)labels;
    return glia_unit_length(x);
}

static void rows_get_unit_length_and_zeros_stay(void **) {
    float rows[4];
    compute(unit, "batch,2", (glia_array){GLIA_FLOAT32, {2, {2, 2}}, (float[]){-30, 40, 0, 0}}, NULL, rows, 4);
    assert_true(relative_error(rows, (float[]){-0.6F, 0.8F, 0, 0}, 4) < 1e-6);
}

static glia_tensor *pyramid(glia_tensor *x, glia_tensor *labels) {
    (void)labels;
    return glia_pyramid_pool(x, 2);
}

static void a_pyramid_has_the_same_cells_at_any_size(void **) {
    float cells[5], x[] = {1, 2, 3, 4, 5, 6, 7, 8};
    compute(pyramid, "batch,1,height,width", (glia_array){GLIA_FLOAT32, {4, {1, 1, 2, 4}}, x}, NULL, cells, 5);
    assert_true(relative_error(cells, (float[]){8, 2, 4, 6, 8}, 5) < 1e-6);
    compute(pyramid, "batch,1,height,width", (glia_array){GLIA_FLOAT32, {4, {1, 1, 3, 2}}, x}, NULL, cells, 5);
    assert_true(relative_error(cells, (float[]){6, 3, 4, 5, 6}, 5) < 1e-6);
    compute(pyramid, "batch,1,height,width", (glia_array){GLIA_FLOAT32, {4, {1, 1, 1, 1}}, x}, NULL, cells, 5);
    assert_true(relative_error(cells, (float[]){1, 1, 1, 1, 1}, 5) < 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_contrastive_loss_and_its_gradient_follow_the_definition),
        cmocka_unit_test(rows_get_unit_length_and_zeros_stay),
        cmocka_unit_test(a_pyramid_has_the_same_cells_at_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
