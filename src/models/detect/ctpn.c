/* CTPN (Tian et al., 2016). Its detections are slices of lines, which the task joins. A slice is four cells wide, so
 * that neighbours overlap, and its sides move in where its line ends: that is the paper's side refinement. Every anchor
 * learns, and the dense layer reads the map beside the LSTM's output. */
#include "models/detect/heads.h"

#include <glia/sequence.h>
#include <math.h>

enum { SLICE_CELLS = 4, MOST_SLICES = 1 << 16 };

/* Each row of the map is a sequence. */
static glia_tensor *predict_slices(const shared_map *f) {
    glia_scope s = glia_nest(f->scope, "slices");
    int columns = 5 + f->blueprint->problem.outputs;
    glia_tensor *x = glia_permute(f->map, (int[]){0, 2, 3, 1});
    x = glia_reshape(x, (glia_shape){3, {GLIA_FREE, GLIA_DIM_OF(2), f->channels}}, NULL);
    glia_rnn rnn = {GLIA_LSTM, (f->channels + 1) / 2, .bidirectional = true};
    x = glia_concat((glia_tensor *[]){x, glia_recurrent(s, "rnn", x, NULL, rnn).outputs}, 2, 2);
    x = glia_reshape(x, (glia_shape){2, {GLIA_FREE, glia_dim(x, 2)}}, NULL);
    x = glia_relu(glia_linear(s, "fc", x, (glia_dense){.out = 2 * f->channels, .weights = GLIA_WEIGHTS_HE}));
    x = glia_linear(s, "predict", x,
                    (glia_dense){.out = GLIA_MAX_ANCHORS * columns, .weights = GLIA_WEIGHTS_HE, .gain = 0.1F});
    x = glia_reshape(x, (glia_shape){4, {GLIA_DIM_OF(0), GLIA_DIM_OF(2), GLIA_DIM_OF(3), glia_dim(x, 1)}}, f->map);
    x = glia_reshape(x, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_FREE, columns}}, NULL);
    return glia_favour_background(s, x, f->blueprint->problem.outputs);
}

static glia_built build(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    int level = (int)log2((double)glia_settings_integer(blueprint->settings, "cell", 1));
    shared_map f = glia_share_map(s, image, blueprint, level, level);
    glia_anchor_options options = {{f.stride, f.stride}};
    for (int i = 0; i < GLIA_MAX_ANCHORS; i++) {
        options.sizes[i][0] = SLICE_CELLS * (int)f.stride;
        options.sizes[i][1] = (int)lround(1.5 * f.stride / pow(0.7, i));
    }
    glia_tensor *predictions = predict_slices(&f), *anchors = glia_anchors(f.map, options);
    double cells =
        ceil(blueprint->problem.height / (double)f.stride) * ceil(blueprint->problem.width / (double)f.stride);
    glia_built built = {glia_select_boxes(glia_decode_boxes(predictions, anchors, image),
                                          (glia_select_options){(int)fmin(cells, MOST_SLICES), 0.7F, 0.4F})};
    if (s.training) {
        glia_matches m = glia_match_boxes(anchors, glia_truth(s), (glia_match_options){0.55F, 0.55F, .cell = f.stride});
        built.loss = glia_box_loss(predictions, m.labels, m.offsets);
    }
    return built;
}

/* A page holds thousands of slices, so small batches are steady enough. */
static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_detector(recipe, blueprint);
    recipe->epochs = (int)ceil(0.3 * recipe->epochs);
    recipe->batch /= 2;
    recipe->optimizer.clip_norm = 5;
}

/* The reader needs many steps. */
static void tune_pages(glia_recipe *recipe, const glia_blueprint *blueprint) {
    tune(recipe, blueprint);
    recipe->epochs = (int)fmin(fmax(round(220 / sqrt(fmax(1, (double)blueprint->problem.examples))), 6), 200);
    recipe->batch /= 2;
    recipe->schedule = (glia_schedule){.peak = recipe->schedule.peak, .warmup = 0.05F, .decay = GLIA_DECAY_LINEAR};
}

/* The first two are ctpn-crnn's alone. */
static const glia_setting settings[] = {
    {"reader_width", GLIA_SETTING_NUMBER, "1", "multiplies the channels of every layer of the reader", 0.01, 16},
    {"layers", GLIA_SETTING_INTEGER, "2", "the reader's recurrent layers", 1, GLIA_MAX_RECURRENT_LAYERS},
    DETECTOR_BACKBONE_SETTINGS,
    FEATURES_SETTING,
    {"cell", GLIA_SETTING_TEXT, "8", "the pixels from one slice of a line to the next", .choices = "4|8|16"},
    {0},
};

#define CTPN_PAPER "Tian et al. 2016, Detecting Text in Natural Image with Connectionist Text Proposal Network"
#define CTPN .smallest_size = 32, .paper_problem = {3, 600, 800, 1}, .build = build

const glia_network glia_ctpn_network = {
    "detect",
    "ctpn",
    GLIA_INPUT_IMAGE,
    "the default for lines of text: finds slices with an LSTM across the map, and joins them",
    CTPN_PAPER,
    CTPN,
    .settings = settings + 2,
    .tune = tune,
};

/* The builder gives the half that finds lines. The task builds a crnn beside it. */
const glia_network glia_ctpn_crnn_network = {
    "ocr",
    "ctpn-crnn",
    GLIA_INPUT_PAGE,
    "the default for pages: ctpn finds the lines, and crnn reads them",
    CTPN_PAPER "; and crnn's",
    CTPN,
    .settings = settings,
    .tune = tune_pages,
};
