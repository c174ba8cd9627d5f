/* Optimisers, losses, batch norm and schedules against their formulas, worked out here in float64. */
#include "support/check.h"

#include <glia/nn.h>
#include <math.h>
#include <string.h>

typedef struct {
    glia_store *store;
    glia_scope scope;
    glia_context *context;
} session;

static session begin(void) {
    glia_store *store = glia_store_create((glia_store_options){0}, NULL);
    return (session){store,
                     {glia_graph_create(store, NULL), .training = true},
                     glia_context_create(store, (glia_context_options){.threads = 1}, NULL)};
}

static void end(session s) {
    glia_context_free(s.context);
    glia_graph_free(s.scope.graph);
    glia_store_free(s.store);
}

static const float *run(session s, glia_call call, glia_tensor *output) {
    glia_error error = {0};
    glia_array result;
    call.outputs = &output;
    call.output_count = 1;
    assert_ok(glia_graph_check(s.scope.graph, &error) && glia_run(s.context, &call, &result, &error), error);
    return result.data;
}

static float stored(session s, const char *name) {
    float value = NAN;
    assert_true(glia_store_read(s.store, name, &value, sizeof value, NULL));
    return value;
}

static float half_for_weights(const char *parameter, void *user) {
    (void)user;
    return strcmp(parameter, "w") ? 0 : 0.5F;
}

/* Minimises w^2 + b^2 from w = 2 and b = 1. Only the matrix w decays. */
static void follow(glia_optimizer o) {
    session s = begin();
    glia_tensor *weight = glia_parameter(s.scope, "w", (glia_shape){2, {1, 1}}, (glia_init){GLIA_INIT_CONSTANT, 2});
    glia_tensor *bias = glia_parameter(s.scope, "b", (glia_shape){1, {1}}, (glia_init){GLIA_INIT_CONSTANT, 1});
    glia_tensor *step = glia_minimize(glia_add(glia_square(weight), glia_square(bias)), o);
    double x[] = {2, 1}, first[2] = {0}, second[2] = {0};
    for (int t = 1; t <= 5; t++) {
        assert_float_equal(*run(s, (glia_call){.learning_rate = 0.1F, .step = t - 1}, step), x[0] * x[0] + x[1] * x[1],
                           1e-5);
        double norm = 2 * hypot(x[0], x[1]);
        for (int i = 0; i < 2; i++) {
            double rate = !o.rate_of ? 0.1 : i ? 0 : 0.05, decay = i ? 0 : o.weight_decay;
            double g = 2 * x[i] * (o.clip_norm > 0 ? fmin(1, o.clip_norm / norm) : 1);
            if (o.method == GLIA_SGD) {
                g += decay * x[i];
                first[i] = o.momentum * first[i] + g;
                x[i] -= rate * (o.nesterov ? g + o.momentum * first[i] : first[i]);
            } else {
                first[i] = 0.9 * first[i] + 0.1 * g;
                second[i] = 0.999 * second[i] + 0.001 * g * g;
                x[i] -= rate *
                        (decay * x[i] + first[i] / (1 - pow(0.9, t)) / (sqrt(second[i] / (1 - pow(0.999, t))) + 1e-8));
            }
        }
    }
    assert_float_equal(stored(s, "w"), x[0], 1e-5);
    assert_float_equal(stored(s, "b"), x[1], 1e-5);
    end(s);
}

static void optimisers_follow_their_formulas(void **) {
    follow((glia_optimizer){GLIA_SGD});
    follow((glia_optimizer){GLIA_SGD, 0.9F, .weight_decay = 0.3F});
    follow((glia_optimizer){GLIA_SGD, 0.5F, .nesterov = true, .clip_norm = 3});
    follow((glia_optimizer){GLIA_SGD, 0.9F, .rate_of = half_for_weights});
    follow((glia_optimizer){GLIA_ADAMW, .weight_decay = 0.3F});
    follow((glia_optimizer){GLIA_ADAMW, .weight_decay = 0.3F, .rate_of = half_for_weights});
}

static void cross_entropy_weighs_smooths_and_ignores(void **) {
    session s = begin();
    glia_graph *graph = s.scope.graph;
    int32_t labels[] = {1, -1, 0, 2};
    glia_feed feeds[] = {{glia_input(graph, "z", GLIA_FLOAT32, "n,2"),
                          {GLIA_FLOAT32, {2, {4, 2}}, (float[]){1, 3, 5, 6, 1000, 1001, 7, 9}}},
                         {glia_input(graph, "y", GLIA_INT32, "n"), {GLIA_INT32, {1, {4}}, labels}},
                         {glia_input(graph, "w", GLIA_FLOAT32, "n"), {GLIA_FLOAT32, {1, {4}}, (float[]){2, 5, 1, 5}}}};
    glia_tensor *mean = glia_loss_mean(glia_cross_entropy(feeds[0].input, feeds[1].input, feeds[2].input, 0.2F));
    double first = 0.9 * log1p(exp(-2)) + 0.1 * log1p(exp(2)), third = 0.9 * log1p(exp(1)) + 0.1 * log1p(exp(-1));
    assert_float_equal(*run(s, (glia_call){feeds, 3}, mean), (2 * first + third) / 3, 1e-6);
    labels[0] = labels[2] = -1;
    assert_true(*run(s, (glia_call){feeds, 3}, mean) == 0);
    end(s);
}

static void batch_norm_tracks_unbiased_statistics_far_from_zero(void **) {
    session s = begin();
    glia_feed feed = {glia_input(s.scope.graph, "x", GLIA_FLOAT32, "n,1"),
                      {GLIA_FLOAT32, {2, {1, 1}}, (float[]){5001, 5002, 5006}}};
    glia_tensor *y = glia_batch_norm(s.scope, "bn", feed.input);
    run(s, (glia_call){&feed, 1}, y);
    assert_true(stored(s, "bn.running_mean") == 0 && stored(s, "bn.running_var") == 1);
    feed.values.shape.dims[0] = 3;
    assert_float_equal(run(s, (glia_call){&feed, 1}, y)[2], 3 / sqrt(14 / 3.0), 1e-3);
    assert_float_equal(stored(s, "bn.running_mean"), 500.3, 1e-4);
    assert_float_equal(stored(s, "bn.running_var"), 0.9 + 0.7, 1e-6);
    end(s);
}

static void dropout_depends_on_the_example_and_not_on_its_batch(void **) {
    enum { WIDTH = 4000 };
    static float ones[2 * WIDTH], second[WIDTH];
    for (int i = 0; i < 2 * WIDTH; i++)
        ones[i] = 1;
    session s = begin();
    glia_feed feed = {glia_input(s.scope.graph, "x", GLIA_FLOAT32, "n,4000"), {GLIA_FLOAT32, {2, {2, WIDTH}}, ones}};
    glia_tensor *y = glia_dropout(s.scope, feed.input, 0.25F);
    assert_float_equal(*run(s, (glia_call){&feed, 1}, glia_mean(y, GLIA_ALL_AXES, false)), 1, 0.03);
    memcpy(second, run(s, (glia_call){&feed, 1}, y) + WIDTH, sizeof second);
    feed.values.shape.dims[0] = 1;
    assert_memory_equal(run(s, (glia_call){&feed, 1, .first_example = 1}, y), second, sizeof second);
    assert_memory_not_equal(run(s, (glia_call){&feed, 1, .first_example = 1, .step = 1}, y), second, sizeof second);
    end(s);
}

static void schedules_warm_up_then_decay(void **) {
    glia_schedule cosine = {2, 0.2F, GLIA_DECAY_COSINE, 0.1F}, linear = {2, 0, GLIA_DECAY_LINEAR},
                  stepped = {2, 0, GLIA_DECAY_STEP};
    assert_float_equal(glia_schedule_rate(cosine, 0.1), 1, 1e-6);
    assert_float_equal(glia_schedule_rate(cosine, 0.6), 1.1, 1e-6);
    assert_float_equal(glia_schedule_rate(cosine, 1), 0.2, 1e-6);
    assert_float_equal(glia_schedule_rate(linear, 0.25), 1.5, 1e-6);
    assert_float_equal(glia_schedule_rate(stepped, 0.6), 0.2, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(optimisers_follow_their_formulas),
        cmocka_unit_test(cross_entropy_weighs_smooths_and_ignores),
        cmocka_unit_test(batch_norm_tracks_unbiased_statistics_far_from_zero),
        cmocka_unit_test(dropout_depends_on_the_example_and_not_on_its_batch),
        cmocka_unit_test(schedules_warm_up_then_decay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
