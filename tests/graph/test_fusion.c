/* Seeded random networks train to the same weights with every pass as with none. */
#include "base/random.h"
#include "support/check.h"

#include <glia/nn.h>
#include <stdio.h>

enum { LAYERS = 9, BATCH = 4, SIDE = 6, CHANNELS = 5, MOST_VALUES = 1 << 16 };

static glia_tensor *random_layer(glia_scope s, random_stream *r, glia_tensor *x, glia_tensor *other) {
    int channels = (int)glia_dim(x, 1), out = 1 + (int)random_below(r, 20);
    glia_conv same = {.out = channels, .size = 3, .pad = 1};
    s.frozen = random_below(r, 8) == 0;
    switch (random_below(r, 10)) {
    case 0:
        return glia_tanh(glia_batch_norm(s, "norm", x));
    case 1:
        return glia_conv2d(s, "conv", x, (glia_conv){.out = out, .size = 1, .bias = true});
    case 2:
        return glia_softplus(
            glia_batch_norm(s, "norm", glia_conv2d(s, "conv", x, (glia_conv){.out = out, .size = 3, .pad = 1})));
    case 3: /* shared weights */
        return glia_conv2d(s, "conv", glia_sigmoid(glia_conv2d(s, "conv", x, same)), same);
    case 4:
        same.groups = channels;
        return glia_add(x, glia_conv2d(s, "conv", x, same));
    case 5:
        return channels < 40 ? glia_concat((glia_tensor *[]){x, other}, 2, 1) : glia_slice(x, 1, 3, out);
    case 6:
        return glia_multiply(x, glia_sigmoid(glia_mean(other, GLIA_AXIS(1), true)));
    case 7:
        return glia_subtract(x, glia_mean(glia_square(x), GLIA_AXIS(2) | GLIA_AXIS(3), true));
    case 8:
        return glia_average_pool(glia_dropout(s, x, 0.2F), (glia_pool){.size = 3, .stride = 1, .pad = 1});
    default:
        return glia_add(glia_permute(x, (int[]){0, 1, 3, 2}), glia_scale(x, 0.5F));
    }
}

static glia_store *train(uint64_t seed, glia_context_options options) {
    glia_error error = {0};
    random_stream r = {seed};
    glia_store *store = glia_store_create((glia_store_options){.seed = seed}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_scope s = {graph, .training = true};
    glia_tensor *maps[LAYERS + 1] = {glia_input(graph, "x", GLIA_FLOAT32, "batch,5,6,6")};
    for (int i = 0; i < LAYERS; i++)
        maps[i + 1] = random_layer(glia_nest(s, "%d", i), &r, maps[i], maps[random_below(&r, (uint64_t)i + 1)]);
    glia_tensor *features = seed % 2 ? glia_flatten(maps[LAYERS]) : glia_global_average_pool(maps[LAYERS]);
    glia_tensor *labels = glia_input(graph, "labels", GLIA_INT32, "batch");
    glia_loss loss = glia_cross_entropy(glia_linear(s, "fc", features, (glia_dense){.out = 3}), labels, NULL, 0.1F);
    glia_optimizer optimizer = {
        seed % 3 ? GLIA_SGD : GLIA_ADAMW, 0.9F, .nesterov = seed % 4 == 1, .epsilon = 0.1F, .weight_decay = 0.1F,
        .clip_norm = seed % 5 ? 0 : 0.5F};
    glia_tensor *step = glia_minimize(glia_loss_mean(loss), optimizer);

    float pixels[BATCH * CHANNELS * SIDE * SIDE];
    for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++)
        pixels[i] = random_normal(&r);
    glia_feed feeds[] = {{maps[0], {GLIA_FLOAT32, {4, {BATCH, CHANNELS, SIDE, SIDE}}, pixels}},
                         {labels, {GLIA_INT32, {1, {BATCH}}, (int32_t[]){0, 2, -1, 1}}}};
    glia_context *context = glia_context_create(store, options, &error);
    for (int i = 0; i < 2; i++)
        assert_ok(glia_run(context, &(glia_call){feeds, 2, &step, 1, 0.02F, seed, i}, NULL, &error), error);
    glia_context_free(context);
    glia_graph_free(graph);
    return store;
}

static void compare(glia_store *actual, glia_store *expected, double tolerance, uint64_t seed) {
    static float a[MOST_VALUES], b[MOST_VALUES];
    for (size_t i = 0; i < glia_store_count(expected); i++) {
        glia_entry entry = glia_store_entry(expected, i);
        size_t count = (size_t)glia_shape_count(entry.shape);
        assert_true(count <= MOST_VALUES && glia_store_read(actual, entry.name, a, count * sizeof *a, NULL) &&
                    glia_store_read(expected, entry.name, b, count * sizeof *b, NULL));
        if (!(scaled_error(a, b, count, 0.1) <= tolerance))
            fail_msg("seed %d: %s is off by %g", (int)seed, entry.name, scaled_error(a, b, count, 0.1));
    }
    glia_store_free(actual);
    glia_store_free(expected);
}

static void passes_change_no_result(void **) {
    for (uint64_t seed = 0; seed < 120; seed++)
        compare(train(seed, (glia_context_options){.threads = 1 + (int)(seed % 3)}),
                train(seed, (glia_context_options){.threads = 1, .reference = true}), 2e-4, seed);
}

static void the_same_threads_give_the_same_bytes(void **) {
    for (uint64_t seed = 0; seed < 10; seed++)
        compare(train(seed, (glia_context_options){.threads = 3}), train(seed, (glia_context_options){.threads = 3}), 0,
                seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_change_no_result),
        cmocka_unit_test(the_same_threads_give_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
