/* An op of one's own, with its gradient: sin(x). Differentiating sin(x)^2 through it must give sin(2x). */
#include <glia/glia.h>
#include <math.h>
#include <stdio.h>

static bool sine(const glia_array *inputs, float *output, void *user) {
    (void)user;
    const float *x = inputs[0].data;
    for (int64_t i = 0, count = glia_shape_count(inputs[0].shape); i < count; i++)
        output[i] = sinf(x[i]);
    return true;
}

static bool sine_gradient(const glia_array *inputs, const glia_array *output, const glia_array *output_gradient,
                          size_t which, float *gradient, void *user) {
    (void)user;
    const float *x = inputs[which].data, *from_above = output_gradient->data;
    for (int64_t i = 0, count = glia_shape_count(output->shape); i < count; i++)
        gradient[i] = from_above[i] * cosf(x[i]);
    return true;
}

static const glia_custom_op sine_op = {.name = "sine", .forward = sine, .backward = sine_gradient};

static bool differentiate(glia_graph *graph, glia_context *context, glia_error *error) {
    enum { COUNT = 4 };
    const float angles[COUNT] = {-1, 0.25F, 1, 2};
    glia_tensor *x = glia_input(graph, "x", GLIA_FLOAT32, "count"), *slope;
    glia_gradients(glia_square(glia_custom(&sine_op, &x, 1)), &x, &slope, 1);

    glia_feed feed = {x, {GLIA_FLOAT32, {1, {COUNT}}, angles}};
    glia_call call = {.feeds = &feed, .feed_count = 1, .outputs = &slope, .output_count = 1};
    glia_array result;
    if (!glia_graph_check(graph, error) || !glia_run(context, &call, &result, error))
        return false;
    bool same = true;
    for (int i = 0; i < COUNT; i++) {
        float found = ((const float *)result.data)[i];
        printf("x = %5.2f  slope = %7.4f  sin(2x) = %7.4f\n", angles[i], found, sinf(2 * angles[i]));
        same = same && fabsf(found - sinf(2 * angles[i])) < 1e-5F;
    }
    return same;
}

int main(void) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = store ? glia_graph_create(store, &error) : NULL;
    glia_context *context = graph ? glia_context_create(store, (glia_context_options){0}, &error) : NULL;
    bool same = context && differentiate(graph, context, &error);
    if (error.status != GLIA_OK)
        fprintf(stderr, "%s\n", error.message);
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
    return !same;
}
