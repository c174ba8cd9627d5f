/* Word vectors: word2vec's two models (Mikolov and others, 2013) and GloVe (Pennington, Socher and Manning, 2014). They
 * differ only in how they learn, which is the task's part. The network is the table, multiplied by a query. */
#include "models/text/parts.h"

#include <math.h>

#define WINDOW_SETTING(words) \
    {"window", GLIA_SETTING_INTEGER, words, "how far a word's context reaches on each side", 1, 100}

static const glia_setting word2vec_settings[] = {
    TEXT_SETTINGS,
    WINDOW_SETTING("5"),
    {"negatives", GLIA_SETTING_INTEGER, "5", "random words to tell each true one from", 1, 100},
    {"sample", GLIA_SETTING_NUMBER, NULL, "words above this share of the text are thinned out; 0 for none", 0, 1},
    {0},
};

static const glia_setting glove_settings[] = {
    TEXT_SETTINGS,
    WINDOW_SETTING("10"),
    {"x_max", GLIA_SETTING_NUMBER, NULL, "the count from which a pair of words has full weight", 1, 1e9},
    {0},
};

static glia_built build(glia_scope s, glia_tensor *query, const glia_blueprint *blueprint) {
    int64_t size = glia_dim(query, 1);
    glia_tensor *table = glia_parameter(s, "embedding.weight", (glia_shape){2, {blueprint->problem.height, size}},
                                        (glia_init){GLIA_INIT_UNIFORM, 1 / (float)size});
    return (glia_built){glia_matmul(query, table, false, true)};
}

static void set_recipe(glia_recipe *recipe, const glia_problem *problem, double effort, float rate) {
    double words = fmax(1, (double)problem->examples);
    *recipe = (glia_recipe){.epochs = (int)fmin(fmax(round(effort / sqrt(words)), 5), 50),
                            .batch = 64,
                            .schedule = {.peak = rate, .decay = GLIA_DECAY_LINEAR}};
}

static void tune_skipgram(glia_recipe *recipe, const glia_blueprint *blueprint) {
    set_recipe(recipe, &blueprint->problem, 18000, 0.025F);
}

static void tune_cbow(glia_recipe *recipe, const glia_blueprint *blueprint) {
    set_recipe(recipe, &blueprint->problem, 25000, 0.05F);
}

static void tune_glove(glia_recipe *recipe, const glia_blueprint *blueprint) {
    set_recipe(recipe, &blueprint->problem, 25000, 0.1F);
}

#define VECTORS \
    .task = "embed", .input = GLIA_INPUT_TEXT, .build = build, .paper_problem = {.channels = 1, .height = 20000}
#define WORD2VEC \
    VECTORS, .settings = word2vec_settings, \
        .paper = \
            "Mikolov and others 2013, Distributed Representations of Words and Phrases and their Compositionality"

const glia_network glia_skipgram_network = {
    WORD2VEC, .name = "skipgram", .summary = "word vectors that predict each neighbouring word", .tune = tune_skipgram};
const glia_network glia_cbow_network = {
    WORD2VEC, .name = "cbow", .summary = "word vectors whose mean predicts the word between", .tune = tune_cbow};
const glia_network glia_glove_network = {
    VECTORS,
    .name = "glove",
    .summary = "word vectors fitted to how often words meet",
    .paper = "Pennington, Socher and Manning 2014, GloVe: Global Vectors for Word Representation",
    .settings = glove_settings,
    .tune = tune_glove};
