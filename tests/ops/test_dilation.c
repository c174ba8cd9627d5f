/* Wide dilated convolutions are lowered to ordinary ones, so the reference kernels alone cannot vouch for them. */
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

#include <glia/ops.h>
#include <stdio.h>

enum { BATCH = 2, CHANNELS = 64, TAPS = 9 };

static glia_feed random_feed(glia_graph *graph, const char *name, glia_shape shape, random_stream *random) {
    float *values = calloc((size_t)glia_shape_count(shape), sizeof *values);
    for (int64_t i = 0; i < glia_shape_count(shape); i++)
        values[i] = random_uniform(random) - 0.5F;
    char dims[64];
    snprintf(dims, sizeof dims, "%d,%d,%d,%d", (int)shape.dims[0], (int)shape.dims[1], (int)shape.dims[2],
             (int)shape.dims[3]);
    return (glia_feed){glia_input(graph, name, GLIA_FLOAT32, dims), {GLIA_FLOAT32, shape, values}};
}

/* The output, and the gradients of its sum weighted by g, one product at a time. */
static void by_definition(const glia_feed *feeds, int height, int width, int apart, float *const *results) {
    const float *x = feeds[0].values.data, *w = feeds[1].values.data, *g = feeds[2].values.data;
    for (int out = 0; out < BATCH * CHANNELS * height * width; out++)
        for (int tap = 0; tap < TAPS; tap++) {
            int row = out / width % height + (tap / 3 - 1) * apart, column = out % width + (tap % 3 - 1) * apart;
            int plane = out / (height * width);
            for (int c = 0; row >= 0 && row < height && column >= 0 && column < width && c < CHANNELS; c++) {
                int in = ((plane / CHANNELS * CHANNELS + c) * height + row) * width + column;
                int weight = (plane % CHANNELS * CHANNELS + c) * TAPS + tap;
                results[0][out] += x[in] * w[weight];
                results[1][in] += g[out] * w[weight];
                results[2][weight] += g[out] * x[in];
            }
        }
}

static void check(int height, int width, int apart) {
    glia_error error = {0};
    random_stream random = {(uint64_t)apart};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_context *context = glia_context_create(store, (glia_context_options){.threads = 2}, &error);
    glia_shape shape = {4, {BATCH, CHANNELS, height, width}};
    glia_feed feeds[3];
    for (int i = 0; i < 3; i++)
        feeds[i] = random_feed(graph, (const char *[]){"x", "w", "g"}[i],
                               i == 1 ? (glia_shape){4, {CHANNELS, CHANNELS, 3, 3}} : shape, &random);
    glia_tensor *outputs[3], *inputs[] = {feeds[0].input, feeds[1].input};
    outputs[0] =
        glia_convolve(inputs[0], inputs[1], (glia_convolve_options){.pad = {apart, apart}, .dilation = {apart, apart}});
    glia_gradients(glia_multiply(outputs[0], feeds[2].input), inputs, outputs + 1, 2);
    glia_array results[3];
    assert_ok(glia_run(context, &(glia_call){feeds, 3, outputs, 3}, results, &error), error);

    float *expected[3];
    for (int i = 0; i < 3; i++)
        expected[i] = calloc((size_t)glia_shape_count(results[i].shape), sizeof(float));
    by_definition(feeds, height, width, apart, expected);
    for (int i = 0; i < 3; i++) {
        assert_true(relative_error(results[i].data, expected[i], (size_t)glia_shape_count(results[i].shape)) < 2e-5);
        free(expected[i]);
        free((void *)feeds[i].values.data);
    }
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
}

static void all_three_passes_follow_the_definition_whether_or_not_the_dilation_divides_the_sides(void **) {
    check(8, 14, 2);
    check(7, 13, 2);
    check(12, 10, 3);
    check(5, 6, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_three_passes_follow_the_definition_whether_or_not_the_dilation_divides_the_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
