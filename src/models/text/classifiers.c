/* Text classifiers: convolutions with a maximum over time (Kim, 2014), and recurrent layers (Hochreiter and
 * Schmidhuber, 1997; Schuster and Paliwal, 1997), which by default end in that maximum too, not in their last output.
 */
#include "models/text/parts.h"

#include <string.h>

enum { MOST_WINDOWS = 16 };

#define DROPOUT_SETTING \
    {"dropout", GLIA_SETTING_NUMBER, "0.5", "the share of each layer dropped while training", 0, 0.95}

static const glia_setting cnn_settings[] = {
    TEXT_SETTINGS,
    {"windows", GLIA_SETTING_NUMBERS, "3,4,5", "the tokens that each set of 100 filters reads", 1, 64},
    DROPOUT_SETTING,
    {0},
};

static const glia_setting rnn_settings[] = {
    TEXT_SETTINGS,
    CELL_SETTING,
    {"layers", GLIA_SETTING_INTEGER, NULL, "recurrent layers; by default 2 when stacked, and otherwise 1", 1,
     GLIA_MAX_RECURRENT_LAYERS},
    {"pool", GLIA_SETTING_TEXT, "max", "what the head reads: each unit's largest output, or its last",
     .choices = "max|last"},
    DROPOUT_SETTING,
    {0},
};

static glia_built build_cnn(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint) {
    double sizes[MOST_WINDOWS];
    size_t count = glia_settings_numbers(blueprint->settings, "windows", sizes, MOST_WINDOWS);
    if (count > MOST_WINDOWS)
        return (glia_built){glia_graph_fail(s.graph, "text-cnn takes at most %d windows", MOST_WINDOWS)};
    glia_tensor *lengths = glia_text_lengths(tokens), *x = glia_text_embedding(s, tokens, blueprint),
                *peaks[MOST_WINDOWS];
    for (size_t i = 0; i < count; i++)
        peaks[i] = glia_conv1d_max(glia_nest(s, "convs.%zu", i), NULL, x, lengths, glia_text_units(blueprint, 100),
                                   (int)sizes[i]);
    return (glia_built){.features = glia_relu(glia_concat(peaks, count, 1))};
}

static glia_built recurrent(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint, int layers,
                            bool both_ways) {
    glia_rnn rnn = {glia_text_cell(blueprint), glia_text_units(blueprint, 128),
                    (int)glia_settings_integer(blueprint->settings, "layers", layers), both_ways,
                    glia_text_dropout(blueprint) / 2};
    glia_tensor *lengths = glia_text_lengths(tokens);
    glia_recurred y = glia_recurrent(s, "rnn", glia_text_embedding(s, tokens, blueprint), lengths, rnn);
    bool last = strcmp(glia_settings_text(blueprint->settings, "pool", ""), "last") == 0;
    return (glia_built){.features = last ? y.last : glia_max_over_time(y.outputs, lengths)};
}

static glia_built build_rnn(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint) {
    return recurrent(s, tokens, blueprint, 1, false);
}

static glia_built build_stacked(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint) {
    return recurrent(s, tokens, blueprint, 2, false);
}

static glia_built build_birnn(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint) {
    return recurrent(s, tokens, blueprint, 1, true);
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_text_recipe(recipe, &blueprint->problem, 2000, 4, 20);
}

#define CLASSIFIER \
    .task = "classify", .input = GLIA_INPUT_TEXT, .tune = tune, \
    .paper_problem = {.channels = 1, .height = 20000, .width = 64, .outputs = 2}
#define RECURRENT CLASSIFIER, .settings = rnn_settings

const glia_network glia_text_cnn_network = {CLASSIFIER,
                                            .name = "text-cnn",
                                            .summary = "filters over a few words, and each one's strongest match",
                                            .paper =
                                                "Kim 2014, Convolutional Neural Networks for Sentence Classification",
                                            .settings = cnn_settings,
                                            .build = build_cnn};
const glia_network glia_text_rnn_network = {
    RECURRENT, .name = "text-rnn", .summary = "one recurrent layer that reads from left to right",
    .paper = "Hochreiter and Schmidhuber 1997, Long Short-Term Memory", .build = build_rnn};
const glia_network glia_text_stacked_rnn_network = {
    RECURRENT, .name = "text-stacked-rnn", .summary = "recurrent layers, one upon another",
    .paper = "Graves, Mohamed and Hinton 2013, Speech Recognition with Deep Recurrent Neural Networks",
    .build = build_stacked};
const glia_network glia_text_birnn_network = {
    RECURRENT, .name = "text-birnn", .summary = "a recurrent layer that reads both ways",
    .paper = "Schuster and Paliwal 1997, Bidirectional Recurrent Neural Networks", .build = build_birnn};
