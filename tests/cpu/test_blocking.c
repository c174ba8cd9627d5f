/* Convolutions large enough to be cut into bands, chunks and slabs in every way, against float64 sums at sampled
 * places. */
#include "base/memory.h"
#include "cpu/cpu.h"
#include "graph/plan.h"
#include "support/check.h"

#include <stdio.h>

typedef struct {
    int batch, in, height, width, out, size, stride, groups;
} layer;

static const layer layers[] = {
    {5, 16, 33, 31, 16, 3, 1, 1},  {3, 70, 19, 22, 133, 3, 1, 1}, {2, 270, 7, 7, 261, 3, 1, 1},
    {9, 24, 13, 13, 40, 5, 1, 1},  {2, 3, 47, 52, 64, 7, 2, 1},   {4, 150, 14, 15, 90, 3, 2, 1},
    {3, 650, 9, 9, 530, 1, 1, 1},  {2, 130, 11, 11, 70, 1, 2, 1}, {2, 300, 20, 45, 300, 3, 1, 300},
    {3, 40, 29, 29, 40, 3, 2, 40}, {3, 96, 13, 13, 160, 3, 1, 2}, {1, 700, 2, 2, 1104, 1, 1, 1},
    {1, 4, 3, 2100, 5, 3, 1, 1},
};

static glia_feed random_input(glia_graph *graph, const char *name, glia_shape shape, random_stream *random) {
    float *values = malloc((size_t)glia_shape_count(shape) * sizeof *values);
    for (int64_t i = 0; i < glia_shape_count(shape); i++)
        values[i] = random_uniform(random) - 0.4F;
    char dims[80];
    snprintf(dims, sizeof dims, "%d,%d,%d,%d", (int)shape.dims[0], (int)shape.dims[1], (int)shape.dims[2],
             (int)shape.dims[3]);
    return (glia_feed){glia_input(graph, name, GLIA_FLOAT32, dims), {GLIA_FLOAT32, shape, values}};
}

static view view_of(glia_array array) {
    view v = {(void *)array.data, array.type, array.shape};
    glia_dense_strides(v.shape, glia_row_major(v.shape.rank), v.strides);
    return v;
}

/* Runs the node's reference kernel for some elements only, the first and the last among them. */
static double sampled_error(const node *n, glia_array first, glia_array second, glia_array result,
                            random_stream *random) {
    enum { SAMPLES = 300 };
    float actual[SAMPLES], expected[SAMPLES];
    int64_t count = glia_shape_count(result.shape);
    operands k = {{view_of(first), view_of(second)}, {view_of(result)}, .attr = n->attr};
    k.out[0].data = malloc((size_t)count * sizeof(float));
    for (int i = 0; i < SAMPLES; i++) {
        int64_t item = i < 2 ? i * (count - 1) : (int64_t)random_below(random, (uint64_t)count);
        n->op->kernel(&k, item);
        expected[i] = ((float *)k.out[0].data)[item];
        actual[i] = ((const float *)result.data)[item];
    }
    free(k.out[0].data);
    return relative_error(actual, expected, SAMPLES);
}

static void check_layer(layer l, const char *set, int threads) {
    glia_error error = {0};
    random_stream random = {(uint64_t)l.in};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_feed feeds[3];
    feeds[0] = random_input(graph, "x", (glia_shape){4, {l.batch, l.in, l.height, l.width}}, &random);
    feeds[1] = random_input(graph, "w", (glia_shape){4, {l.out, l.in / l.groups, l.size, l.size}}, &random);
    glia_convolve_options options = {{l.stride, l.stride}, {l.size / 2, l.size / 2}, .groups = l.groups};
    glia_tensor *outputs[3] = {glia_convolve(feeds[0].input, feeds[1].input, options)};
    feeds[2] = random_input(graph, "g", glia_shape_of(outputs[0]), &random);
    glia_gradients(glia_multiply(outputs[0], feeds[2].input), (glia_tensor *[]){feeds[0].input, feeds[1].input},
                   outputs + 1, 2);

    setenv("GLIA_ISA", set, true);
    glia_context *context = glia_context_create(store, (glia_context_options){.threads = threads}, &error);
    glia_array results[3], x = feeds[0].values, w = feeds[1].values, g = feeds[2].values;
    assert_ok(context && glia_run(context, &(glia_call){feeds, 3, outputs, 3}, results, &error), error);
    for (int pass = 0; pass < 3; pass++) {
        double off = sampled_error(outputs[pass]->node, pass == 1 ? g : x, pass == 2 ? g : w, results[pass], &random);
        if (!(off <= 2e-5))
            fail_msg("%d to %d channels on %s, %d threads: pass %d is off by %g", l.in, l.out, set, threads, pass, off);
    }
    for (int i = 0; i < 3; i++)
        free((void *)feeds[i].values.data);
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
}

static void each_pass_is_within_2e_5_of_float64(void **) {
    const char *set;
    for (size_t i = 0; (set = glia_instruction_set(i)); i++)
        for (size_t j = 0; j < COUNT_OF(layers); j++) {
            check_layer(layers[j], set, 1 + (int)((i + j) % 2));
            check_layer(layers[j], set, 7);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_pass_is_within_2e_5_of_float64)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
