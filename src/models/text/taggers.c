/* Taggers: a bidirectional LSTM (Huang, Xu and Yu, 2015) or convolutions (Collobert and others, 2011; here several,
 * dilated and residual). Each scores every tag for every token, and the task puts the CRF on top. */
#include "models/text/parts.h"

#define DROPOUT_SETTING(rate) \
    {"dropout", GLIA_SETTING_NUMBER, rate, "the share of each layer dropped while training", 0, 0.95}

static const glia_setting lstm_settings[] = {
    TEXT_SETTINGS,
    CELL_SETTING,
    {"layers", GLIA_SETTING_INTEGER, "1", "recurrent layers", 1, GLIA_MAX_RECURRENT_LAYERS},
    DROPOUT_SETTING("0.4"),
    {0},
};

static const glia_setting cnn_settings[] = {
    TEXT_SETTINGS,
    {"layers", GLIA_SETTING_INTEGER, "4", "convolutions over three tokens", 1, 64},
    DROPOUT_SETTING("0.3"),
    {0},
};

static glia_built emissions(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    int tags = blueprint->problem.outputs;
    glia_tensor *rows = glia_reshape(glia_dropout(s, x, glia_text_dropout(blueprint)),
                                     (glia_shape){2, {GLIA_FREE, glia_dim(x, 2)}}, NULL);
    glia_tensor *scores = glia_linear(s, "head", rows, (glia_dense){.out = tags});
    return (glia_built){glia_reshape(scores, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), tags}}, x)};
}

static glia_built build_lstm(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint) {
    glia_rnn rnn = {glia_text_cell(blueprint), glia_text_units(blueprint, 128),
                    (int)glia_settings_integer(blueprint->settings, "layers", 1), true, glia_text_dropout(blueprint)};
    glia_tensor *x = glia_text_embedding(s, tokens, blueprint);
    return emissions(s, glia_recurrent(s, "rnn", x, glia_text_lengths(tokens), rnn).outputs, blueprint);
}

static glia_built build_cnn(glia_scope s, glia_tensor *tokens, const glia_blueprint *blueprint) {
    glia_tensor *lengths = glia_text_lengths(tokens), *x = glia_text_embedding(s, tokens, blueprint);
    for (int layer = 0; layer < glia_settings_integer(blueprint->settings, "layers", 1); layer++) {
        int dilation = layer % 4 == 2 ? 2 : 1;
        glia_conv conv = {glia_text_units(blueprint, 128), 3, .pad = dilation, .dilation = dilation, .bias = true};
        glia_tensor *y =
            glia_clear_padding(glia_relu(glia_conv1d(glia_nest(s, "convs.%d", layer), NULL, x, conv)), lengths);
        x = layer ? glia_add(x, glia_dropout(s, y, glia_text_dropout(blueprint))) : y;
    }
    return emissions(s, x, blueprint);
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_text_recipe(recipe, &blueprint->problem, 5000, 4, 30);
    recipe->batch = blueprint->problem.examples < 20000 ? 16 : 32;
}

#define TAGGER \
    .task = "tag", .input = GLIA_INPUT_TEXT, .tune = tune, \
    .paper_problem = {.channels = 1, .height = 20000, .width = 32, .outputs = 17}

const glia_network glia_bilstm_crf_network = {
    TAGGER,
    .name = "bilstm-crf",
    .summary = "an LSTM that reads both ways, under a CRF",
    .paper = "Huang, Xu and Yu 2015, Bidirectional LSTM-CRF Models for Sequence Tagging",
    .settings = lstm_settings,
    .build = build_lstm};
const glia_network glia_cnn_crf_network = {
    TAGGER,
    .name = "cnn-crf",
    .summary = "convolutions over nearby tokens, under a CRF",
    .paper = "Collobert and others 2011, Natural Language Processing (Almost) from Scratch",
    .settings = cnn_settings,
    .build = build_cnn};
