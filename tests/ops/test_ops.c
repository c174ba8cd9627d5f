/* Walks the list of ops. Each one's samples are checked against finite differences, and each fast kernel, on each
 * instruction set, against the reference kernels, which sum in float64. */
#include "cpu/cpu.h"
#include "ops/list.h"
#include "support/check.h"
#include "support/trial.h"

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
    trial_start(&t, &glia_cpu_backend, what, seed, 1);
    glia_context_options plain = {.threads = 1, .reference = true};
    glia_context *context = trial_run(&t, plain, results), *probe = trial_run(&t, plain, unused);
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
    trial_finish(&t);
}

static void gradients_agree_with_finite_differences(void **) {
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
    trial_start(&t, &glia_cpu_backend, what, seed, trial_scale(seed));
    glia_context *reference = trial_run(&t, (glia_context_options){.threads = 1, .reference = true}, expected);
    const char *set;
    for (size_t i = 0; (set = glia_instruction_set(i)); i++) {
        setenv("GLIA_ISA", set, true);
        glia_context *fast = trial_run(&t, (glia_context_options){.threads = 1 + (int)((seed + i) % 3)}, actual);
        assert_string_equal(glia_context_kernels(fast), set);
        trial_compare(&t, set, actual, expected);
        glia_context_free(fast);
    }
    unsetenv("GLIA_ISA");
    glia_context_free(reference);
    trial_finish(&t);
}

static void fast_kernels_agree_with_the_reference(void **) {
    const op *what;
    for (size_t i = 0; (what = glia_op_at(i)); i++)
        for (uint64_t seed = 0; seed < trial_seeds(what); seed++)
            check_kernels(what, seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_agree_with_finite_differences),
        cmocka_unit_test(fast_kernels_agree_with_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
