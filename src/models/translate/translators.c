/* Translators, each on a bidirectional LSTM.
 *
 * attention is Luong, Pham and Manning's (2015), with scaled multiplicative scores. In place of their input feeding,
 * each decoder layer attends and the next reads what it found (Wu and others, 2016), so that training runs a layer over
 * all steps at once. seq2seq (Cho and others, 2014) sees one summary of the source at every step. In both, the output
 * layer is the target's embedding (Press and Wolf, 2017), and recurrent outputs are scaled to a mean square of 1. */
#include "models/text/parts.h"
#include "models/translate/ports.h"

#include <glia/attention.h>
#include <math.h>
#include <stdio.h>

enum { UNITS = 192, MOST_LAYERS = 8, FEWEST_STEPS = 500 };

#define ENCODER_SETTINGS \
    {"width", GLIA_SETTING_NUMBER, "1", "multiplies the units of every layer", 0.01, 16}, \
        {"encoder_layers", GLIA_SETTING_INTEGER, NULL, "layers that read the source", 1, MOST_LAYERS}, \
        {"dropout", GLIA_SETTING_NUMBER, NULL, "the share of each layer dropped while training", 0, 0.95}, \
        {"smoothing", GLIA_SETTING_NUMBER, NULL, "label smoothing", 0, 0.9}
#define LAYERS_SETTING(count) {"layers", GLIA_SETTING_INTEGER, count, "layers of the decoder", 1, MOST_LAYERS}

static const glia_setting attention_settings[] = {
    ENCODER_SETTINGS,
    LAYERS_SETTING("2"),
    {"copy", GLIA_SETTING_FLAG, NULL, "share one vocabulary, and learn to copy pieces of the source"},
    {0},
};
static const glia_setting seq2seq_settings[] = {ENCODER_SETTINGS, LAYERS_SETTING("1"), {0}};
static const glia_setting multi_label_settings[] = {
    ENCODER_SETTINGS,
    {"positions", GLIA_SETTING_INTEGER, NULL, "heads: the pieces of the longest answer, and its end", 2,
     MOST_POSITIONS},
    {0},
};

typedef struct {
    glia_scope s;
    const glia_blueprint *blueprint;
    int units, layers;
    bool attends, copies;
    glia_tensor *source, *lengths;
} translator;

static translator translator_of(glia_scope s, glia_tensor *source, const glia_blueprint *blueprint) {
    return (translator){s,
                        blueprint,
                        2 * glia_text_units(blueprint, UNITS / 2),
                        (int)glia_settings_integer(blueprint->settings, "layers", 1),
                        .copies = glia_settings_flag(blueprint->settings, "copy", false),
                        .source = source,
                        .lengths = glia_lengths(source)};
}

static glia_tensor *drop(const translator *t, glia_tensor *x) {
    return glia_dropout(t->s, x, glia_text_dropout(t->blueprint));
}

static glia_tensor *as_rows(glia_tensor *x) {
    return glia_reshape(x, (glia_shape){2, {GLIA_FREE, glia_dim(x, -1)}}, NULL);
}

static glia_tensor *as_steps(glia_tensor *x, glia_tensor *like) {
    return glia_reshape(x, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), glia_dim(x, -1)}}, like);
}

static glia_tensor *dense(glia_scope s, const char *name, glia_tensor *x, int out) {
    return as_steps(glia_linear(s, name, as_rows(x), (glia_dense){.out = out}), x);
}

static glia_tensor *normalize(glia_tensor *x) {
    glia_tensor *square = glia_mean(glia_square(x), GLIA_AXIS(2), true);
    glia_tensor *root = glia_sqrt(glia_add(square, glia_scalar(glia_graph_of(x), 1e-5F)));
    return glia_multiply(x, glia_divide(glia_scalar(glia_graph_of(x), 1), root));
}

static glia_tensor *table(const translator *t, bool of_source) {
    const glia_problem *problem = &t->blueprint->problem;
    bool own = of_source && !t->copies;
    return glia_parameter(t->s, own ? "source_embedding.weight" : "embedding.weight",
                          (glia_shape){2, {own ? problem->height : problem->outputs, t->units}},
                          (glia_init){GLIA_INIT_NORMAL, 1 / sqrtf((float)t->units)});
}

static glia_tensor *embed(const translator *t, glia_tensor *pieces, glia_tensor *ids) {
    return glia_scale(glia_lookup(pieces, ids), sqrtf((float)t->units));
}

static glia_recurred encode(const translator *t, glia_tensor *embedded, int hidden) {
    glia_rnn rnn = {GLIA_LSTM, hidden, (int)glia_settings_integer(t->blueprint->settings, "encoder_layers", 1), true,
                    glia_text_dropout(t->blueprint)};
    return glia_recurrent(t->s, "encoder", drop(t, embedded), t->lengths, rnn);
}

/* Each label's loss, as [batch, steps]. */
static glia_tensor *losses_of(const translator *t, glia_tensor *logits, glia_tensor *labels) {
    float smoothing = (float)glia_settings_number(t->blueprint->settings, "smoothing", 0);
    glia_tensor *flat = glia_reshape(labels, (glia_shape){1, {GLIA_FREE}}, NULL);
    return glia_reshape(glia_token_loss(as_rows(logits), flat, smoothing),
                        (glia_shape){2, {GLIA_DIM_OF(0), GLIA_DIM_OF(1)}}, labels);
}

static glia_loss total(glia_tensor *losses, glia_tensor *labels) {
    return (glia_loss){glia_sum(losses, GLIA_ALL_AXES, false),
                       glia_sum(glia_cast(glia_lengths(labels), GLIA_FLOAT32), GLIA_ALL_AXES, false)};
}

/* ---- With a decoder ---- */

typedef struct {
    glia_tensor *logits, *weights, *gates, *state;
} decoded;

/* `state` is [batch, states] to read each row of `previous` as a sequence, or [batch, beams, states] for one step. */
static decoded decode(const translator *t, glia_tensor *memory, glia_tensor *previous, glia_tensor *state) {
    bool one_step = glia_shape_of(state).rank == 3;
    glia_tensor *pieces = table(t, false), *embedded = embed(t, pieces, previous), *found = NULL, *states[MOST_LAYERS];
    glia_tensor *lengths =
        glia_lengths(one_step ? glia_reshape(previous, (glia_shape){2, {GLIA_FREE, 1}}, NULL) : previous);
    embedded = t->attends ? embedded : glia_add(embedded, memory);
    decoded d = {0};
    for (int layer = 0; layer < t->layers; layer++) {
        glia_scope s = glia_nest(t->s, "decoder.%d", layer);
        glia_tensor *x = drop(t, layer ? glia_add(embedded, found) : embedded);
        glia_rnn rnn = {GLIA_LSTM, t->units,
                        .state = glia_slice(as_rows(state), 1, (int64_t)2 * t->units * layer, (int64_t)2 * t->units)};
        glia_recurred y = glia_recurrent(
            s, "rnn", one_step ? glia_reshape(x, (glia_shape){3, {GLIA_FREE, 1, t->units}}, NULL) : x, lengths, rnn);
        glia_tensor *h = normalize(one_step ? as_steps(y.outputs, x) : y.outputs), *mixed;
        if (t->attends) {
            glia_attended seen = glia_attend(dense(s, "query", h, t->units), memory, t->lengths);
            mixed = dense(s, "mix", glia_concat((glia_tensor *[]){h, seen.context}, 2, 2), t->units);
            d.weights = seen.weights;
        } else {
            mixed = glia_add(dense(s, "mix", h, t->units), memory);
        }
        found = layer ? glia_add(found, glia_tanh(mixed)) : glia_tanh(mixed);
        states[layer] = y.state;
    }
    glia_tensor *features = drop(t, normalize(found));
    glia_tensor *bias = glia_parameter(t->s, "embedding.bias", (glia_shape){1, {glia_dim(pieces, 0)}}, (glia_init){0});
    d.logits = as_steps(glia_add(glia_matmul(as_rows(features), pieces, false, true), bias), features);
    d.gates = t->copies ? dense(t->s, "gate", features, 1) : NULL;
    d.state = one_step ? as_steps(glia_concat(states, (size_t)t->layers, 1), state) : NULL;
    return d;
}

static void add_step(const translator *t, glia_tensor *previous, int states) {
    char dims[2][48];
    snprintf(dims[0], sizeof dims[0], "batch,%s,%d", t->attends ? "length" : "1", t->units);
    snprintf(dims[1], sizeof dims[1], "batch,steps,%d", states);
    glia_tensor *memory = glia_input(t->s.graph, MEMORY_INPUT, GLIA_FLOAT32, dims[0]);
    decoded d = decode(t, memory, previous, glia_input(t->s.graph, STATE_INPUT, GLIA_FLOAT32, dims[1]));
    glia_tensor *chances = glia_softmax(d.logits, 2);
    glia_output(PROBABILITIES_OUTPUT, t->copies ? glia_multiply(chances, glia_sigmoid(glia_negate(d.gates))) : chances);
    glia_output(STATE_OUTPUT, d.state);
    if (t->attends)
        glia_output(ATTENTION_OUTPUT, d.weights);
    if (t->copies)
        glia_output(COPIED_OUTPUT, glia_multiply(d.weights, glia_sigmoid(d.gates)));
}

static glia_built add_decoder(const translator *t, glia_tensor *memory, glia_tensor *summary) {
    int states = 2 * t->units * t->layers;
    glia_tensor *start = glia_tanh(glia_linear(t->s, "bridge", summary, (glia_dense){.out = states}));
    glia_tensor *previous = glia_input(t->s.graph, PREVIOUS_INPUT, GLIA_INT32, "batch,steps");
    decoded d = decode(t, memory, previous, start);
    if (!t->s.training) {
        glia_output(MEMORY_OUTPUT, memory);
        glia_output(START_OUTPUT, start);
        add_step(t, previous, states);
        return (glia_built){d.logits};
    }
    glia_tensor *labels = glia_input(t->s.graph, LABELS_INPUT, GLIA_INT32, "batch,steps");
    glia_tensor *losses = losses_of(t, d.logits, labels);
    if (t->copies)
        losses = glia_pointer_loss(losses, glia_flatten(d.gates), d.weights, t->source, labels);
    return (glia_built){d.logits, .loss = total(losses, labels)};
}

/* The memory has each piece's own vector too, which is the shortest way to its translation. */
static glia_built build_attention(glia_scope s, glia_tensor *source, const glia_blueprint *blueprint) {
    translator t = translator_of(s, source, blueprint);
    t.attends = true;
    glia_tensor *embedded = embed(&t, table(&t, true), source);
    glia_recurred read = encode(&t, embedded, t.units / 2);
    return add_decoder(&t, drop(&t, glia_add(normalize(read.outputs), embedded)), read.last);
}

static glia_tensor *summarize(const translator *t) {
    glia_tensor *last = encode(t, embed(t, table(t, true), t->source), t->units).last;
    return drop(t, normalize(glia_reshape(last, (glia_shape){3, {GLIA_FREE, 1, glia_dim(last, 1)}}, NULL)));
}

static glia_built build_seq2seq(glia_scope s, glia_tensor *source, const glia_blueprint *blueprint) {
    translator t = translator_of(s, source, blueprint);
    glia_tensor *summary = summarize(&t);
    return add_decoder(&t, dense(s, "summary", summary, t.units), as_rows(summary));
}

/* ---- A head for each position ---- */

static glia_built build_multi_label(glia_scope s, glia_tensor *source, const glia_blueprint *blueprint) {
    translator t = translator_of(s, source, blueprint);
    int positions = (int)glia_settings_integer(blueprint->settings, "positions", blueprint->problem.channels);
    int pieces = blueprint->problem.outputs;
    if (pieces > INT32_MAX / positions)
        return (glia_built){glia_graph_fail(s.graph, "there are too many pieces for a head at each position")};
    glia_tensor *x = as_rows(summarize(&t));
    for (int layer = 0; layer < 2; layer++) {
        glia_scope own = glia_nest(s, "hidden.%d", layer);
        glia_tensor *wide = glia_relu(glia_linear(own, "up", x, (glia_dense){.out = 4 * t.units}));
        x = glia_add(x, glia_linear(own, "down", drop(&t, wide), (glia_dense){.out = 2 * t.units}));
    }
    glia_tensor *logits = glia_reshape(glia_linear(s, "heads", x, (glia_dense){.out = positions * pieces}),
                                       (glia_shape){3, {GLIA_DIM_OF(0), positions, pieces}}, NULL);
    if (!s.training) {
        glia_output(PROBABILITIES_OUTPUT, glia_softmax(logits, 2));
        return (glia_built){logits};
    }
    char dims[32];
    snprintf(dims, sizeof dims, "batch,%d", positions);
    glia_tensor *labels = glia_input(s.graph, LABELS_INPUT, GLIA_INT32, dims);
    return (glia_built){logits, .loss = total(losses_of(&t, logits, labels), labels)};
}

/* ---- Recipes ---- */

/* A batch has about as many tokens whatever the texts' lengths, and a run reads about as many whatever the data's size.
 * Half as many do where the sources are far longer than the targets, which hold all that there is to learn. */
static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    const double batch_tokens = 1400, run_tokens = 7.5e6;
    const glia_problem *problem = &blueprint->problem;
    double examples = fmax(1, (double)problem->examples), tokens = fmax(2, problem->width + problem->channels);
    double epochs = fmin(fmax(round(run_tokens / (examples * tokens)), 4), 14);
    epochs = problem->width > 4 * problem->channels ? fmax(4, round(epochs / 2)) : epochs;
    recipe->batch = 12 * (int)fmax(1, round(fmin(batch_tokens / tokens, examples / 100) / 12));
    recipe->epochs = (int)fmin(fmax(epochs, ceil(FEWEST_STEPS / ceil(examples / recipe->batch))), 150);
    recipe->optimizer = (glia_optimizer){.method = GLIA_ADAMW, .beta2 = 0.98F, .weight_decay = 0.05F, .clip_norm = 1};
    recipe->schedule =
        (glia_schedule){.peak = problem->pretrained ? 1e-3F : 4e-3F, .warmup = 0.08F, .decay = GLIA_DECAY_LINEAR};
}

#define TRANSLATOR(target_length) \
    .task = "translate", .input = GLIA_INPUT_TEXT, .tune = tune, \
    .paper_problem = {.channels = (target_length), .height = 8000, .width = 20, .outputs = 4000, .examples = 100000}

const glia_network glia_attention_network = {
    TRANSLATOR(20),
    .name = "attention",
    .summary = "a decoder that looks back at the source for each piece that it writes",
    .paper = "Luong, Pham and Manning 2015, Effective Approaches to Attention-based Neural Machine Translation",
    .settings = attention_settings,
    .build = build_attention};
const glia_network glia_seq2seq_network = {
    TRANSLATOR(20),
    .name = "seq2seq",
    .summary = "an LSTM that writes from one vector, in which another has summed up the source",
    .paper = "Cho and others 2014, Learning Phrase Representations using RNN Encoder-Decoder for Statistical Machine "
             "Translation",
    .settings = seq2seq_settings,
    .build = build_seq2seq};
const glia_network glia_multi_label_network = {TRANSLATOR(4), .name = "multi-label",
                                               .summary = "an encoder with a head for each position of a short answer",
                                               .settings = multi_label_settings, .build = build_multi_label};
