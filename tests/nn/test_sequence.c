/* Layers on sequences against PyTorch, the CRF against every path, and sparse updates against dense ones. */
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

#include <glia/sequence.h>
#include <string.h>

typedef struct {
    glia_store *store;
    glia_graph *graph;
    glia_context *context;
    glia_feed feeds[4];
    size_t feed_count;
} bench;

static bench start(bool reference) {
    glia_error error = {0};
    bench b = {glia_store_create((glia_store_options){0}, &error)};
    b.graph = glia_graph_create(b.store, &error);
    assert_ok(b.context = glia_context_create(b.store, (glia_context_options){2, reference}, &error), error);
    return b;
}

static void finish(bench *b) {
    glia_context_free(b->context);
    glia_graph_free(b->graph);
    glia_store_free(b->store);
}

static glia_tensor *feed(bench *b, const char *name, const char *dims, glia_array values) {
    b->feeds[b->feed_count] = (glia_feed){glia_input(b->graph, name, values.type, dims), values};
    return b->feeds[b->feed_count++].input;
}

static const void *run(bench *b, glia_tensor *output, int64_t step) {
    glia_error error = {0};
    glia_array result;
    glia_call call = {b->feeds, b->feed_count, &output, 1, .learning_rate = 0.1F, .step = step};
    assert_ok(glia_graph_check(b->graph, &error) && glia_run(b->context, &call, &result, &error), error);
    return result.data;
}

/* The PyTorch modules had these values: phase 0 in the input, and 1, 2 and so on in their parameters. */
static void wave(float *values, int64_t count, size_t phase) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(0.7 * sin((double)i * 1.3 + (double)phase));
}

static void fill_store(const bench *b) {
    for (size_t i = 0; i < glia_store_count(b->store); i++) {
        float values[64];
        glia_entry entry = glia_store_entry(b->store, i);
        wave(values, glia_shape_count(entry.shape), i + 1);
        assert_true(glia_store_write(b->store, entry.name, (glia_array){GLIA_FLOAT32, entry.shape, values}, NULL));
    }
}

static void stacked_bidirectional_layers_equal_pytorchs(void **) {
    /* The outputs on packed sequences, and the first rows of a weight's gradient of the sum of their squares. */
    static const struct {
        glia_cell cell;
        float outputs[24], gradient[4];
    } cases[] = {
        {GLIA_LSTM,
         {-0.138755F, -0.264309F, 0.109882F,  -0.0102692F, -0.282176F, -0.337721F, 0.0972164F, -0.0114179F,
          -0.286092F, -0.324499F, 0.0820512F, -0.0268273F, -0.17007F,  -0.291038F, 0.102157F,  -0.00440218F,
          -0.228729F, -0.332573F, 0.0849385F, -0.0185254F, 0,          0,          0,          0},
         {0.00217608F, 0.00132106F, -0.000147783F, -0.00307861F}},
        {GLIA_GRU,
         {-0.156474F, -0.144336F, 0.806394F, 0.114859F,   -0.333734F, -0.225437F, 0.776469F, 0.102274F,
          -0.344233F, -0.310632F, 0.438167F, 0.00180606F, -0.203011F, -0.219037F, 0.792466F, 0.175745F,
          -0.296089F, -0.365278F, 0.57357F,  0.105004F,   0,          0,          0,         0},
         {0.00268739F, -0.00278221F, -0.00224332F, -0.0118336F}},
        {GLIA_RNN,
         {-0.813968F, -0.629436F, -0.768327F, -0.532638F, -0.657873F, -0.929325F, -0.862207F, 0.50198F,
          0.242609F,  -0.834054F, -0.735682F, -0.852783F, -0.923689F, -0.698198F, -0.69564F,  0.399649F,
          -0.257275F, -0.931918F, -0.757983F, -0.615182F, 0,          0,          0,          0},
         {0.0606314F, 0.121781F, 0.936041F, 0.87774F}},
    };
    float x[18];
    wave(x, 18, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bench b = start(false);
        glia_scope s = {b.graph};
        glia_tensor *input = feed(&b, "x", "batch,time,3", (glia_array){GLIA_FLOAT32, {3, {2, 3, 3}}, x}), *gradient;
        glia_tensor *lengths = feed(&b, "n", "batch", (glia_array){GLIA_INT32, {1, {2}}, (int32_t[]){3, 2}});
        glia_recurred y = glia_recurrent(s, "rnn", input, lengths, (glia_rnn){cases[i].cell, 2, 2, true});
        fill_store(&b);
        assert_true(relative_error(run(&b, y.outputs, 0), cases[i].outputs, 24) < 1e-5);
        const float *o = cases[i].outputs, last[] = {o[8], o[9], o[2], o[3], o[16], o[17], o[14], o[15]};
        assert_true(relative_error(run(&b, y.last, 0), last, 8) < 1e-5);
        glia_entry entry;
        assert_true(glia_store_find(b.store, "rnn.weight_hh_l0_reverse", &entry));
        glia_tensor *weight = glia_parameter(s, entry.name, entry.shape, (glia_init){0});
        glia_gradients(glia_square(y.outputs), &weight, &gradient, 1);
        assert_true(relative_error(run(&b, gradient, 0), cases[i].gradient, 4) < 1e-4);
        finish(&b);
    }
}

static void a_sequence_can_be_read_in_pieces(void **) {
    float x[24], whole[16];
    wave(x, 24, 0);
    bench b = start(false);
    glia_scope s = {b.graph};
    glia_tensor *input = feed(&b, "x", "2,4,3", (glia_array){GLIA_FLOAT32, {3, {2, 4, 3}}, x});
    glia_rnn rnn = {GLIA_LSTM, 2, 2};
    glia_tensor *at_once = glia_recurrent(s, "rnn", input, NULL, rnn).state;
    rnn.state = glia_recurrent(s, "rnn", glia_slice(input, 1, 0, 1), NULL, rnn).state;
    glia_tensor *in_turn = glia_recurrent(s, "rnn", glia_slice(input, 1, 1, 3), NULL, rnn).state;
    memcpy(whole, run(&b, at_once, 0), sizeof whole);
    assert_true(relative_error(run(&b, in_turn, 0), whole, 16) < 1e-5);
    finish(&b);
}

static void convolution_equals_pytorchs(void **) {
    static const float expected[] = {0.742445F, 0.16456F,   0.355282F, -0.0722259F, 0.925819F, 0.0543606F,
                                     0.383271F, -0.234222F, 0.89896F,  0.255782F,   0.619596F, 0.0753083F};
    float x[18];
    wave(x, 18, 0);
    bench b = start(false);
    glia_tensor *input = feed(&b, "x", "batch,time,3", (glia_array){GLIA_FLOAT32, {3, {2, 3, 3}}, x});
    glia_tensor *y =
        glia_conv1d((glia_scope){b.graph}, "conv", input, (glia_conv){2, 3, .pad = 2, .dilation = 2, .bias = true});
    fill_store(&b);
    assert_true(relative_error(run(&b, y, 0), expected, 12) < 1e-5);
    finish(&b);
}

enum { TAGS = 3, TIME = 5, PATHS = 243 };

static double path_score(const float *emissions, const float *transitions, const int32_t *path, int length) {
    double score = transitions[path[length - 1] * (TAGS + 1) + TAGS];
    for (int t = 0; t < length; t++)
        score += emissions[t * TAGS + path[t]] + transitions[(t ? path[t - 1] : TAGS) * (TAGS + 1) + path[t]];
    return score;
}

static void the_crf_agrees_with_trying_every_path(void **) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        random_stream random = {seed};
        float emissions[TIME * TAGS], transitions[(TAGS + 1) * (TAGS + 1)];
        for (size_t i = 0; i < COUNT_OF(transitions); i++) {
            emissions[i % COUNT_OF(emissions)] = 4 * random_normal(&random);
            transitions[i] = random_normal(&random);
        }
        transitions[TAGS * (TAGS + 1) + 2] = transitions[2] = GLIA_FORBIDDEN; /* tag 2 follows only 1 and itself */
        int32_t length = 1 + (int32_t)(seed % TIME), best[TIME] = {0}, gold[TIME] = {1, 2, 2, 0, 1};
        double sum = 0;
        for (int code = 0; code < PATHS; code++) {
            int32_t path[TIME] = {code % 3, code / 3 % 3, code / 9 % 3, code / 27 % 3, code / 81};
            double score = path_score(emissions, transitions, path, length);
            sum += exp(score) / pow(TAGS, TIME - length);
            if (score > path_score(emissions, transitions, best, length))
                memcpy(best, path, sizeof best);
        }
        bench b = start(seed % 2);
        glia_tensor *e = feed(&b, "e", "1,5,3", (glia_array){GLIA_FLOAT32, {3, {1, TIME, TAGS}}, emissions});
        glia_tensor *t = feed(&b, "t", "4,4", (glia_array){GLIA_FLOAT32, {2, {TAGS + 1, TAGS + 1}}, transitions});
        glia_tensor *n = feed(&b, "n", "1", (glia_array){GLIA_INT32, {1, {1}}, &length});
        glia_tensor *y = feed(&b, "y", "1,5", (glia_array){GLIA_INT32, {2, {1, TIME}}, gold});
        float expected = (float)(log(sum) - path_score(emissions, transitions, gold, length));
        assert_true(scaled_error(run(&b, glia_crf_loss(e, t, y, n), 0), &expected, 1, 1) < 1e-5);
        assert_memory_equal(run(&b, glia_crf_decode(e, t, n), 0), best, (size_t)length * sizeof *best);
        finish(&b);
    }
}

enum { ROWS = 5, WIDTH = 19, VALUES = ROWS * WIDTH };

/* Scaling the table hides it from the optimiser, which then takes the dense gradient. */
static void train_table(glia_optimizer optimizer, bool dense, bool reference, int steps, float *values) {
    static const int32_t ids[] = {0, 3, 3, -1, 1, 0, 7, 3}; /* rows 2 and 4 are never looked up */
    bench b = start(reference);
    glia_tensor *table = glia_parameter((glia_scope){b.graph}, "table", (glia_shape){2, {ROWS, WIDTH}},
                                        (glia_init){GLIA_INIT_NORMAL, 1});
    glia_tensor *rows = glia_lookup_sum(dense ? glia_scale(table, 1) : table,
                                        feed(&b, "ids", "4,2", (glia_array){GLIA_INT32, {2, {4, 2}}, ids}));
    glia_tensor *step = glia_minimize(glia_sum(glia_sigmoid(rows), GLIA_ALL_AXES, false), optimizer);
    for (int i = 0; i < steps; i++)
        run(&b, step, i);
    assert_true(glia_store_read(b.store, "table", values, VALUES * sizeof *values, NULL));
    finish(&b);
}

static void only_the_rows_that_were_looked_up_change(void **) {
    static const glia_optimizer optimizers[] = {
        {GLIA_SGD, .weight_decay = 0.1F}, {GLIA_SGD, 0.9F}, {GLIA_SGD, 0.9F, true}, {GLIA_ADAMW, .weight_decay = 0.1F}};
    for (size_t i = 0; i < 2 * COUNT_OF(optimizers); i++) {
        float first[VALUES], dense[VALUES], sparse[VALUES];
        train_table(optimizers[i / 2], false, false, 0, first);
        train_table(optimizers[i / 2], true, false, 3, dense);
        train_table(optimizers[i / 2], false, i % 2, 3, sparse);
        for (size_t row = 0; row < ROWS; row++)
            assert_true(relative_error(sparse + row * WIDTH, (row == 2 || row == 4 ? first : dense) + row * WIDTH,
                                       WIDTH) < 1e-5);
    }
}

static void clipping_scales_a_sparse_update(void **) {
    float first[VALUES], small[VALUES], large[VALUES];
    train_table((glia_optimizer){GLIA_SGD}, false, false, 0, first);
    train_table((glia_optimizer){GLIA_SGD, .clip_norm = 0.25F}, false, false, 1, small);
    train_table((glia_optimizer){GLIA_SGD, .clip_norm = 0.5F}, false, false, 1, large);
    for (size_t i = 0; i < VALUES; i++) {
        small[i] = 2 * (small[i] - first[i]);
        large[i] -= first[i];
    }
    assert_true(large[0] < 0 && relative_error(small, large, VALUES) < 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacked_bidirectional_layers_equal_pytorchs),
        cmocka_unit_test(a_sequence_can_be_read_in_pieces),
        cmocka_unit_test(convolution_equals_pytorchs),
        cmocka_unit_test(the_crf_agrees_with_trying_every_path),
        cmocka_unit_test(only_the_rows_that_were_looked_up_change),
        cmocka_unit_test(clipping_scales_a_sparse_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
