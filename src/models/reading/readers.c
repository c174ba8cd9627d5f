/* Readers under CTC: convolutions and then LSTMs that read both ways (CRNN: Shi, Bai and Yao, 2017; here four
 * convolutions, not seven), or the LSTMs alone (Graves and others, 2006). For speech they follow convolutions as in
 * Deep Speech 2. And convolutions with one head for each character (Goodfellow and others, 2014). */
#include "models/reading/parts.h"

#include <math.h>

glia_tensor *glia_strip_steps(glia_graph *graph, int stride) {
    glia_tensor *frames = glia_cast(glia_find_input(graph, "lengths"), GLIA_FLOAT32);
    return glia_cast(glia_scale(frames, 1 / (float)stride), GLIA_INT32);
}

void glia_tune_strips(glia_recipe *recipe, const glia_problem *problem, double effort, int least, int most) {
    double frames = fmax(1, (double)problem->examples * problem->width);
    *recipe = (glia_recipe){
        .epochs = (int)fmin(fmax(round(effort / sqrt(frames / 1e6) / (problem->pretrained ? 2 : 1)), least), most),
        .batch = problem->examples < 2000    ? 8
                 : problem->examples < 50000 ? 16
                                             : 32,
        .optimizer = {.method = GLIA_ADAMW, .beta2 = 0.98F, .weight_decay = 0.05F, .clip_norm = 2},
        .schedule = {.peak = problem->pretrained ? 1e-3F : 3e-3F, .warmup = 0.05F, .decay = GLIA_DECAY_LINEAR},
    };
}

/* [batch, channels, time, features] to [batch, time / stacked, stacked * features * channels], which is a view. */
static glia_tensor *as_steps(glia_tensor *x, int stacked) {
    glia_shape shape = {3, {GLIA_DIM_OF(0), GLIA_FREE, stacked * glia_dim(x, 3) * glia_dim(x, 1)}};
    return glia_reshape(glia_permute(x, (int[]){0, 2, 3, 1}), shape, NULL);
}

static glia_tensor *without_padding(glia_tensor *x, glia_tensor *lengths) {
    glia_shape shape = {4, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), glia_dim(x, 3), glia_dim(x, 1)}};
    return glia_permute(glia_reshape(glia_clear_padding(as_steps(x, 1), lengths), shape, NULL), (int[]){0, 3, 1, 2});
}

static glia_tensor *convolution(glia_scope s, int layer, glia_tensor *x, int channels) {
    return glia_conv_norm(glia_nest(s, "convs.%d", layer), "conv", "norm", x, (glia_conv){.out = channels, .size = 3});
}

static glia_built build_reader(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const int channels[] = {16, 48, 64, 64};
    int count = (int)glia_settings_integer(blueprint->settings, "convolutions", 0), taken = 1;
    int stride = (int)glia_settings_integer(blueprint->settings, "stride", 4);
    float dropout = (float)glia_settings_number(blueprint->settings, "dropout", 0);
    for (int layer = 0; layer < count; layer++) {
        int along = layer < 2 && taken < stride ? 2 : 1;
        x = layer ? without_padding(x, glia_strip_steps(s.graph, taken)) : x;
        x = convolution(s, layer, x, glia_widen(blueprint, channels[layer]));
        if (layer < 2 || layer == count - 1)
            x = glia_max_pool_by(x, along, glia_dim(x, 3) > 1 ? 2 : 1);
        x = glia_relu(x);
        taken *= along;
    }
    x = glia_dropout(s, as_steps(x, stride / taken), count ? dropout : 0);
    glia_rnn rnn = {GLIA_LSTM, glia_widen(blueprint, (int)glia_settings_integer(blueprint->settings, "hidden", 1)),
                    (int)glia_settings_integer(blueprint->settings, "layers", 1), true, dropout};
    x = glia_dropout(s, glia_recurrent(s, "rnn", x, glia_strip_steps(s.graph, stride), rnn).outputs, dropout);
    s.frozen = false;
    glia_dense head = {.out = blueprint->problem.outputs};
    glia_tensor *rows =
        glia_linear(s, "head", glia_reshape(x, (glia_shape){2, {GLIA_FREE, glia_dim(x, 2)}}, NULL), head);
    return (glia_built){glia_reshape(rows, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), head.out}}, x)};
}

static glia_built build_multitask(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const int channels[] = {16, 48, 64, 96, 96};
    int length = (int)glia_settings_integer(blueprint->settings, "length", 5), classes = blueprint->problem.outputs;
    for (int layer = 0; layer < 5; layer++) {
        x = convolution(s, layer, x, glia_widen(blueprint, channels[layer]));
        if (layer != 3)
            x = glia_max_pool_by(x, layer < 3 && glia_dim(x, 2) > 1 ? 2 : 1, glia_dim(x, 3) > 1 ? 2 : 1);
        x = glia_relu(x);
    }
    x = glia_flatten(glia_permute(x, (int[]){0, 2, 3, 1}));
    x = glia_dropout(s, x, (float)glia_settings_number(blueprint->settings, "dropout", 0));
    s.frozen = false;
    x = glia_linear(s, "heads", x, (glia_dense){.out = length * classes});
    return (glia_built){glia_reshape(x, (glia_shape){3, {GLIA_FREE, length, classes}}, NULL)};
}

static void tune_lines(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_strips(recipe, &blueprint->problem, 16, 4, 40);
}

static void tune_speech(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_strips(recipe, &blueprint->problem, 35, 8, 100);
}

#define READER_SETTINGS(convolutions, hidden, dropout) \
    { \
        WIDTH_SETTING, \
        {"convolutions", GLIA_SETTING_INTEGER, convolutions, "before the recurrent layers", 0, 4}, \
        {"hidden", GLIA_SETTING_INTEGER, hidden, "units in each direction of each recurrent layer", 1, 4096}, \
        {"layers", GLIA_SETTING_INTEGER, "2", "recurrent layers", 1, GLIA_MAX_RECURRENT_LAYERS}, \
        DROPOUT_SETTING(dropout), \
        {0}, \
    }
static const glia_setting crnn_settings[] = READER_SETTINGS("4", "96", "0.15"),
                          column_settings[] = READER_SETTINGS("0", "96", "0.1"),
                          speech_settings[] = READER_SETTINGS("3", "128", "0.2");
static const glia_setting multitask_settings[] = {
    WIDTH_SETTING,
    {"length", GLIA_SETTING_INTEGER, NULL, "the characters that it reads; by default those of the longest text", 1,
     256},
    DROPOUT_SETTING("0.3"),
    {0},
};

#define LINE_READER .task = "ocr", .input = GLIA_INPUT_IMAGE, .paper_problem = {1, 32, 128, 37}
#define CTC_PAPER "Graves and others 2006, Connectionist Temporal Classification"

const glia_network glia_crnn_network = {
    LINE_READER,
    .name = "crnn",
    .summary = "the default for lines of text: convolutions, then LSTMs, under CTC",
    .paper = "Shi, Bai and Yao 2017, An End-to-End Trainable Neural Network for Image-based Sequence Recognition",
    .settings = crnn_settings,
    .build = build_reader,
    .tune = tune_lines};
const glia_network glia_line_lstm_network = {LINE_READER,
                                             .name = "lstm-ctc",
                                             .summary = "LSTMs that take a line's columns as time steps, under CTC",
                                             .paper = CTC_PAPER,
                                             .settings = column_settings,
                                             .build = build_reader,
                                             .tune = tune_lines};
const glia_network glia_multitask_network = {
    LINE_READER,
    .name = "cnn-multitask",
    .summary = "convolutions with a head for each position, for codes of a fixed length",
    .paper = "after Goodfellow and others 2014, Multi-digit Number Recognition from Street View Imagery",
    .fixed_size = true,
    .settings = multitask_settings,
    .build = build_multitask,
    .tune = tune_lines};
const glia_network glia_speech_lstm_network = {.task = "transcribe",
                                               .name = "lstm-ctc",
                                               .input = GLIA_INPUT_AUDIO,
                                               .summary = "LSTMs over convolutions of a spectrogram, under CTC",
                                               .paper = CTC_PAPER,
                                               .paper_problem = {1, 40, 320, 29},
                                               .settings = speech_settings,
                                               .build = build_reader,
                                               .tune = tune_speech};
