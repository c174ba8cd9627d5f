/* Walks the list of ops. Each one's samples are checked against finite differences, and each fast kernel, on each
 * instruction set, against the reference kernels, which sum in float64. */
#include "cpu/cpu.h"
#include "ops/list.h"
#include "support/check.h"

#include <glia/nn.h>
#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = 16 };

typedef struct {
    sampler sampler;
    glia_store *store;
    glia_feed feeds[MOST_INPUTS];
    glia_tensor *leaves[MOST_INPUTS];      /* what the op is given */
    glia_tensor *outputs[MOST_INPUTS + 2]; /* the result, its weighted sum, and that sum's gradients */
    size_t count;
    bool dressed; /* inputs come through pointwise work and in other orders, so that there is something to fuse */
} trial;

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

static void start(trial *t, const op *what, uint64_t seed, int64_t scale) {
    glia_error error = {0};
    *t = (trial){{NULL, {hash_bytes(seed, what->name, strlen(what->name))}, scale, sample_input}, .dressed = scale > 1};
    assert_ok(t->store = glia_store_create((glia_store_options){0}, &error), error);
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

static void finish(trial *t) {
    for (size_t i = 0; i < t->count; i++)
        free((void *)t->feeds[i].values.data);
    glia_graph_free(t->sampler.graph);
    glia_store_free(t->store);
}

static glia_context *run(trial *t, glia_context_options options, glia_array *results) {
    glia_error error = {0};
    glia_context *context = glia_context_create(t->store, options, &error);
    glia_call call = {t->feeds, t->count, t->outputs, t->count + 1};
    assert_ok(context && glia_run(context, &call, results, &error), error);
    return context;
}

/* The weighted sum in float64, with one input moved. */
static double moved(trial *t, glia_context *context, float *value, float to) {
    glia_error error = {0};
    glia_array y;
    float before = *value;
    *value = to;
    assert_ok(glia_run(context, &(glia_call){t->feeds, t->count, t->outputs, 1}, &y, &error), error);
    *value = before;
    double sum = 0;
    for (int64_t i = 0; i < glia_shape_count(y.shape); i++)
        sum += (double)((const float *)y.data)[i] * ((const float *)t->feeds[t->count - 1].values.data)[i];
    return sum;
}

static void check_slopes(const op *what, uint64_t seed, int *checked) {
    trial t;
    glia_array results[MOST_INPUTS + 2], unused[MOST_INPUTS + 2];
    start(&t, what, seed, 1);
    glia_context_options plain = {.threads = 1, .reference = true};
    glia_context *context = run(&t, plain, results), *probe = run(&t, plain, unused);
    for (size_t input = 0; input + 1 < t.count; input++)
        for (int tries = 0; tries < 4; tries++) {
            const glia_array *x = &t.feeds[input].values;
            uint64_t at = random_below(&t.sampler.random, (uint64_t)glia_shape_count(x->shape));
            float *value = (float *)x->data + at, delta = 1 / 512.0F;
            double here = moved(&t, probe, value, *value), claimed = ((const float *)results[2 + input].data)[at];
            double up = (moved(&t, probe, value, *value + delta) - here) / delta;
            double down = (here - moved(&t, probe, value, *value - delta)) / delta;
            double scale = 1 + fabs(claimed), slope = (up + down) / 2;
            if (fabs(up - down) > 0.02 * scale)
                continue; /* a kink or a jump lies within that distance */
            if (!(fabs(slope - claimed) <= 0.011 * scale))
                fail_msg("%s, seed %d, input %zu: the gradient is %g but the slope is %g", what->name, (int)seed, input,
                         claimed, slope);
            ++*checked;
        }
    glia_context_free(context);
    glia_context_free(probe);
    finish(&t);
}

static void gradients_agree_with_finite_differences(void **state) {
    (void)state;
    const op *what;
    for (size_t i = 0; (what = glia_op_at(i)); i++) {
        int checked = 0;
        for (uint64_t seed = 0; what->sample && seed < 12; seed++)
            check_slopes(what, seed, &checked);
        assert_true(!what->sample || checked >= 24);
    }
}

static void check_kernels(const op *what, uint64_t seed) {
    trial t;
    glia_array expected[MOST_INPUTS + 2], actual[MOST_INPUTS + 2];
    start(&t, what, seed, 2 + (int64_t)seed % 3);
    glia_context *reference = run(&t, (glia_context_options){.threads = 1, .reference = true}, expected);
    const char *set;
    for (size_t i = 0; (set = glia_instruction_set(i)); i++) {
        setenv("GLIA_ISA", set, true);
        glia_context *fast = run(&t, (glia_context_options){.threads = 1 + (int)((seed + i) % 3)}, actual);
        assert_string_equal(glia_context_kernels(fast), set);
        for (size_t j = 0; j <= t.count; j++) {
            /* The terms of a sum have sizes near 1, so that is its scale even if they cancel. */
            size_t count = (size_t)glia_shape_count(expected[j].shape);
            double error = scaled_error(actual[j].data, expected[j].data, count, 1);
            if (j != 1 && !(error <= 2e-5))
                fail_msg("%s on %s, seed %d: output %zu is off by %g", what->name, set, (int)seed, j, error);
        }
        glia_context_free(fast);
    }
    unsetenv("GLIA_ISA");
    glia_context_free(reference);
    finish(&t);
}

static void fast_kernels_agree_with_the_reference(void **state) {
    (void)state;
    const op *what;
    for (size_t i = 0; (what = glia_op_at(i)); i++)
        for (uint64_t seed = 0; what->sample && seed < (what->operations             ? 90
                                                        : what->kind == OP_POINTWISE ? 6
                                                                                     : 24);
             seed++)
            check_kernels(what, seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_agree_with_finite_differences),
        cmocka_unit_test(fast_kernels_agree_with_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
