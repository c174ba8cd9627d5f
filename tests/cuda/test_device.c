/* Compares a device with the processor. With GLIA_TEST_DEVICE=cuda that is the GPU; otherwise an imitation of it.
 * An argument such as 'op conv*' picks tests by name. */
#include "cpu/cpu.h"
#include "graph/store.h"
#include "imitation.h"
#include "ops/list.h"
#include "support/check.h"
#include "support/trial.h"

#include <glia/catalogue.h>
#include <glia/sequence.h>
#include <stdio.h>
#include <string.h>

enum { RUNS = 3 }; /* a GPU launches a plan's steps, then records them, then replays them */

static const backend *device;
static bool imitated;

static void an_op_agrees(void **state) {
    const op *what = *state;
    for (uint64_t seed = 0; seed < trial_seeds(what) / (imitated ? 2 : 1); seed++) {
        trial ours, theirs;
        glia_array expected[MOST_INPUTS + 2], actual[MOST_INPUTS + 2];
        trial_start(&ours, &glia_cpu_backend, what, seed, trial_scale(seed));
        trial_start(&theirs, device, what, seed, trial_scale(seed));
        glia_context *reference = trial_run(&ours, (glia_context_options){.threads = 1, .reference = true}, expected);
        glia_context *context = trial_run(&theirs, (glia_context_options){1, .reference = seed % 6 == 5}, actual);
        trial_compare(&theirs, device->name, actual, expected);
        glia_call call = {theirs.feeds, theirs.count, theirs.outputs, theirs.count + 1};
        for (int run = 1; run < RUNS && !imitated; run++) {
            glia_error error = {0};
            assert_ok(glia_run(context, &call, actual, &error), error);
            trial_compare(&theirs, device->name, actual, expected);
        }
        glia_context_free(context);
        glia_context_free(reference);
        trial_finish(&theirs);
        trial_finish(&ours);
    }
}

/* ---- Training steps ---- */

enum { CLASSES = 10 };

typedef struct {
    glia_tensor *(*logits)(glia_scope scope, glia_tensor *x, const void *user);
    const void *user;
    int channels, side;
    glia_optimizer optimizer;
} subject;

/* Only the last step moves the weights, so that rounding has no time to grow. The optimiser's state holds the earlier
 * gradients. The second batch size moves the arena under a plan that is already recorded. */
static glia_store *train(const backend *on, const subject *s) {
    static const int batches[] = {6, 6, 9, 6, 6};
    glia_error error = {0};
    glia_store *store = glia_store_open(on, 1, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_context *context = glia_context_create(store, (glia_context_options){.threads = 2}, &error);
    assert_ok(graph && context, error);
    glia_tensor *x =
        glia_input(graph, "x", GLIA_FLOAT32, glia_graph_format(graph, "batch,%d,%d,%d", s->channels, s->side, s->side));
    glia_tensor *labels = glia_input(graph, "labels", GLIA_INT32, "batch");
    glia_tensor *logits = s->logits((glia_scope){graph, .training = true}, x, s->user);
    glia_tensor *loss = glia_minimize(glia_loss_mean(glia_cross_entropy(logits, labels, NULL, 0.1F)), s->optimizer);
    random_stream random = {0};
    for (size_t at = 0; at < COUNT_OF(batches); at++) {
        glia_shape shape = {4, {batches[at], s->channels, s->side, s->side}};
        float *pixels = glia_graph_allocate(graph, (size_t)glia_shape_count(shape), sizeof *pixels);
        int32_t classes[] = {3, 1, 4, 1, 5, 9, 2, 6, 5};
        for (int64_t i = 0; pixels && i < glia_shape_count(shape); i++)
            pixels[i] = random_normal(&random);
        glia_feed feeds[] = {{x, {GLIA_FLOAT32, shape, pixels}}, {labels, {GLIA_INT32, {1, {batches[at]}}, classes}}};
        glia_call call = {feeds, 2, &loss, 1, at + 1 == COUNT_OF(batches) ? 0.01F : 0, .step = (int64_t)at};
        assert_ok(glia_run(context, &call, NULL, &error), error);
    }
    glia_context_free(context);
    glia_graph_free(graph);
    return store;
}

/* The length of the difference over that of the expected values, for the worst role. */
static double distance(glia_store *actual, glia_store *expected) {
    double off[3] = {0}, length[3] = {0}, worst = 0;
    for (size_t i = 0; i < glia_store_count(expected); i++) {
        glia_error error = {0};
        glia_entry entry = glia_store_entry(expected, i);
        size_t count = (size_t)glia_shape_count(entry.shape);
        float *a = malloc(2 * count * sizeof *a), *e = a + count;
        assert_ok(glia_store_read(actual, entry.name, a, count * sizeof *a, &error) &&
                      glia_store_read(expected, entry.name, e, count * sizeof *e, &error),
                  error);
        for (size_t j = 0; j < count; j++) {
            off[entry.role] += (double)(a[j] - e[j]) * (a[j] - e[j]);
            length[entry.role] += (double)e[j] * e[j];
        }
        free(a);
    }
    for (size_t role = 0; role < COUNT_OF(off); role++)
        worst = isnan(off[role]) ? INFINITY : fmax(worst, sqrt(off[role] / length[role]));
    return worst;
}

static void check_training(const subject *s, double tolerance) {
    glia_store *expected = train(&glia_cpu_backend, s), *actual = train(device, s);
    double off = distance(actual, expected);
    print_message("off by %g\n", off);
    if (!(off <= tolerance))
        fail_msg("the store is off by %g", off);
    if (!imitated) {
        glia_store *again = train(device, s);
        assert_true(distance(again, actual) == 0);
        glia_store_free(again);
    }
    glia_store_free(actual);
    glia_store_free(expected);
}

static bool square(const glia_array *inputs, float *output, void *user) {
    (void)user;
    for (int64_t i = 0; i < glia_shape_count(inputs->shape); i++)
        output[i] = ((const float *)inputs->data)[i] * ((const float *)inputs->data)[i];
    return true;
}

static bool square_slope(const glia_array *inputs, const glia_array *output, const glia_array *g, size_t which,
                         float *gradient, void *user) {
    (void)output, (void)which, (void)user;
    for (int64_t i = 0; i < glia_shape_count(inputs->shape); i++)
        gradient[i] = 2 * ((const float *)inputs->data)[i] * ((const float *)g->data)[i];
    return true;
}

/* Nothing in it has a kink, so devices differ only by rounding. */
static glia_tensor *smooth_network(glia_scope s, glia_tensor *x, const void *user) {
    static const glia_custom_op on_host = {"square", .forward = square, .backward = square_slope};
    (void)user;
    x = glia_tanh(glia_batch_norm(s, "norm", glia_conv2d(s, "stem", x, (glia_conv){.out = 10, .size = 3, .pad = 1})));
    glia_tensor *parts[] = {glia_conv2d(s, "point", x, (glia_conv){.out = 6, .size = 1, .bias = true}),
                            glia_conv2d(s, "depthwise", x, (glia_conv){.out = 10, .size = 3, .pad = 1, .groups = 10})};
    x = glia_average_pool(glia_sigmoid(glia_concat(parts, 2, 1)), (glia_pool){.size = 2});
    x = glia_dropout(s, glia_flatten(glia_custom(&on_host, &x, 1)), 0.2F);
    glia_tensor *hint = glia_embedding(s, "hint", glia_find_input(s.graph, "labels"), (glia_embed){CLASSES, CLASSES});
    return glia_add(glia_linear(s, "head", x, (glia_dense){.out = CLASSES}), hint);
}

static void both_optimisers_agree_around_a_host_op(void **) {
    check_training(&(subject){smooth_network, NULL, 3, 12, {GLIA_SGD, 0.9F, true, .weight_decay = 0.01F}}, 2e-5);
    check_training(&(subject){smooth_network, NULL, 3, 12, {GLIA_ADAMW, .weight_decay = 0.1F, .clip_norm = 0.5F}},
                   2e-5);
}

static int side_for(const glia_network *network) {
    return network->fixed_size ? network->paper_problem.height : (int)max64(network->smallest_size, imitated ? 12 : 64);
}

static glia_tensor *catalogue_network(glia_scope s, glia_tensor *x, const void *user) {
    const glia_network *network = user;
    glia_problem problem = {3, side_for(network), side_for(network), CLASSES};
    return glia_network_build(network, s, x, (glia_blueprint){problem}).logits;
}

/* Rounding decides which side of a ReLU or a maximum a few values fall on, and that changes their gradients wholly. */
static void a_network_agrees(void **state) {
    const glia_network *network = *state;
    check_training(&(subject){catalogue_network, network, 3, side_for(network), {GLIA_SGD, 0.9F}}, 0.05);
}

static void a_missing_gpu_is_explained(void **state) {
    glia_error error = {0};
    (void)state;
    setenv("CUDA_VISIBLE_DEVICES", "", true);
    assert_null(glia_store_create((glia_store_options){"cuda"}, &error));
    assert_int_equal(error.status, GLIA_ERROR_UNSUPPORTED);
    assert_contains(error.message, "cannot use the device \"cuda\": ");
}

int main(int count, char **arguments) {
    static struct CMUnitTest tests[1024] = {cmocka_unit_test(both_optimisers_agree_around_a_host_op)};
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){getenv("GLIA_TEST_DEVICE")}, &error);
    if (!store)
        return fprintf(stderr, "%s\n", error.message), 1;
    backend imitation = imitation_gpu();
    imitated = glia_store_backend(store) == &glia_cpu_backend;
    device = imitated ? &imitation : glia_store_backend(store);
    glia_store_free(store);

    static region names;
    size_t used = 1;
    const op *what;
    for (size_t i = 0; (what = glia_op_at(i)); i++)
        if (what->sample)
            tests[used++] = (struct CMUnitTest){glia_region_format(&names, "op %s", what->name), an_op_agrees,
                                                .initial_state = (void *)what};
    for (size_t i = 0; i < glia_catalogue_count(); i++) {
        const glia_network *network = glia_catalogue_entry(i);
        bool affordable = !imitated || !strcmp(network->name, "lenet5");
        if (affordable && network->input == GLIA_INPUT_IMAGE && !strcmp(network->task, "classify"))
            tests[used++] = (struct CMUnitTest){glia_region_format(&names, "network %s", network->name),
                                                a_network_agrees, .initial_state = (void *)network};
    }
    if (imitated)
        tests[used++] = (struct CMUnitTest)cmocka_unit_test(a_missing_gpu_is_explained);
    cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
    return _cmocka_run_group_tests("device", tests, used, NULL, NULL);
}
