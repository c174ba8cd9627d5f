#include "support/trial.h"

#include "graph/store.h"
#include "support/check.h"

#include <stdio.h>
#include <string.h>

static glia_tensor *new_input(trial *t, glia_shape shape, float low, float high) {
    char name[16], dims[128] = "", *end = dims;
    snprintf(name, sizeof name, "x%zu", t->count);
    for (int axis = 0; axis < shape.rank; axis++)
        end += snprintf(end, 20, "%s%d", axis ? "," : "", (int)shape.dims[axis]);
    float *values = malloc((size_t)glia_shape_count(shape) * sizeof *values);
    for (int64_t i = 0; i < glia_shape_count(shape); i++)
        values[i] = low + (high - low) * random_uniform(&t->sampler.random);
    t->feeds[t->count] =
        (glia_feed){glia_input(t->sampler.graph, name, GLIA_FLOAT32, dims), {GLIA_FLOAT32, shape, values}};
    return t->feeds[t->count++].input;
}

static glia_tensor *sample_input(sampler *s, glia_shape shape, float low, float high) {
    trial *t = (trial *)s;
    const int64_t *d = shape.dims;
    glia_tensor *x;
    int form = t->dressed ? sample_int(s, 0, 3) : 0;
    if (shape.rank == 4 && form >= 2) { /* channels fastest, perhaps with gaps between pixels */
        x = new_input(t, (glia_shape){4, {d[0], d[2], d[3], d[1] + 3 * (form - 2)}}, low, high);
        x = glia_slice(glia_permute(x, (int[]){0, 3, 1, 2}), 1, form - 2, d[1]);
    } else if (shape.rank == 2 && form >= 2) {
        x = glia_permute(new_input(t, (glia_shape){2, {d[1], d[0]}}, low, high), (int[]){1, 0});
    } else {
        x = new_input(t, shape, low, high);
    }
    return t->dressed && sample_int(s, 0, 1) ? glia_scale(glia_scale(x, 2), 0.5F) : x;
}

void trial_start(trial *t, const backend *device, const op *what, uint64_t seed, int64_t scale) {
    glia_error error = {0};
    *t = (trial){{NULL, {hash_bytes(seed, what->name, strlen(what->name))}, scale, sample_input},
                 what,
                 seed,
                 .dressed = scale > 1};
    assert_ok(t->store = glia_store_open(device, 0, &error), error);
    assert_ok(t->sampler.graph = glia_graph_create(t->store, &error), error);
    glia_tensor *y = t->outputs[0] = what->sample(&t->sampler);
    assert_ok(glia_graph_check(t->sampler.graph, &error), error);
    size_t inputs = t->count;
    for (size_t i = 0; i < inputs; i++)
        t->leaves[i] = t->feeds[i].input;
    t->outputs[1] = glia_sum(glia_multiply(y, new_input(t, y->shape, 0.5F, 1.5F)), GLIA_ALL_AXES, false);
    glia_gradients(t->outputs[1], t->leaves, t->outputs + 2, inputs);
    assert_ok(glia_graph_check(t->sampler.graph, &error), error);
}

void trial_finish(trial *t) {
    for (size_t i = 0; i < t->count; i++)
        free((void *)t->feeds[i].values.data);
    glia_graph_free(t->sampler.graph);
    glia_store_free(t->store);
}

glia_context *trial_run(trial *t, glia_context_options options, glia_array *results) {
    glia_error error = {0};
    glia_context *context = glia_context_create(t->store, options, &error);
    glia_call call = {t->feeds, t->count, t->outputs, t->count + 1};
    assert_ok(context && glia_run(context, &call, results, &error), error);
    return context;
}

uint64_t trial_seeds(const op *what) {
    return !what->sample ? 0 : what->operations ? 90 : what->kind == OP_POINTWISE ? 6 : 24;
}

int64_t trial_scale(uint64_t seed) {
    return 2 + (int64_t)(seed % 3);
}

void trial_compare(const trial *t, const char *kernels, const glia_array *actual, const glia_array *expected) {
    for (size_t j = 0; j <= t->count; j++) {
        /* The terms of a sum have sizes near 1, so that is its scale even if they cancel. */
        double error = scaled_error(actual[j].data, expected[j].data, (size_t)glia_shape_count(expected[j].shape), 1);
        if (j != 1 && !(error <= 2e-5))
            fail_msg("%s on %s, seed %d: output %zu is off by %g", t->op->name, kernels, (int)t->seed, j, error);
    }
}
