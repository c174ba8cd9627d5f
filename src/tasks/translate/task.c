/* Translating: the task's row, and its batches. */
#include "tasks/translate/translate.h"

#include "models/translate/ports.h"
#include "ops/list.h"

#include <stdlib.h>
#include <string.h>

static const glia_setting reading_settings[] = {
    {"source", GLIA_SETTING_TEXT, NULL, "the column of sources, by name or number; by default the first"},
    {"target", GLIA_SETTING_TEXT, NULL, "the column of targets; or their file, if the data holds only the sources"},
    {"header", GLIA_SETTING_FLAG, NULL, "whether the first row names the columns"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the files' encoding, if it is not UTF-8"},
    {0},
};

static const glia_setting settings[] = {
    {"source_unit", GLIA_SETTING_TEXT, NULL, "what sources are cut into", .choices = "word|character"},
    {"target_unit", GLIA_SETTING_TEXT, NULL, "what targets are cut into", .choices = "word|character"},
    {"pieces", GLIA_SETTING_INTEGER, NULL, "the most words and pieces of words in targets; sources get twice as many",
     0, 250000},
    {"max_length", GLIA_SETTING_INTEGER, "1000", "a pair with more tokens on either side is skipped", 1, SOURCE_LIMIT},
    SEARCH_SETTINGS,
    {0},
};

static bool read_pairs(job *j, glia_error *error) {
    return (j->state = glia_allocate(1, sizeof(translate_task), error)) && glia_translate_read(j, error) &&
           glia_translate_prepare(j, error);
}

static void free_state(void *state) {
    translate_task *t = state;
    glia_translator_free(&t->translator);
    glia_region_free(&t->memory);
    glia_region_free(&t->outputs);
    free(t->pairs);
    free(t->lengths);
    free(t);
}

/* The loss is divided by the pieces that a batch usually has, so that a piece weighs the same in a batch of any length.
 */
static glia_loss build(job *j, glia_scope scope) {
    const translate_task *t = j->state;
    glia_tensor *source = glia_input(scope.graph, SOURCE_INPUT, GLIA_INT32, "batch,length");
    glia_built built = glia_job_network(j, scope, source);
    glia_output("logits", built.logits);
    if (scope.training && t)
        built.loss.count = glia_scale(glia_count(built.logits, GLIA_AXIS(0)), (float)t->mean[TARGET]);
    return built.loss;
}

/* Each step of a target costs much, so few are padding. */
static int64_t batch_length(const job *j, const batch *b, int side) {
    const translate_task *t = j->state;
    int64_t longest = !t            ? (side == SOURCE ? j->problem.width : j->problem.channels)
                      : b->examples ? 1
                                    : t->longest[side];
    for (size_t i = 0; t && b->examples && i < b->count; i++)
        longest = max64(longest, t->pairs[b->examples[i]].lengths[side]);
    return side == TARGET && longest < 24 ? longest : padded_length(longest);
}

/* With `delayed`, each place has the piece before its own, and the first has the end. */
static bool add_ids(const job *j, batch *b, const char *name, int side, int64_t length, bool delayed,
                    glia_error *error) {
    const translate_task *t = j->state;
    int32_t *ids = glia_batch_add(b, name, GLIA_INT32, (glia_shape){2, {(int64_t)b->count, length}}, error);
    if (!ids)
        return false;
    glia_batch_range(b, 0, side == SOURCE ? j->problem.height : j->problem.outputs);
    for (size_t i = 0; t && b->examples && i < b->count; i++) {
        const example_pair *pair = &t->pairs[b->examples[i]];
        int32_t *row = memset(ids + i * (size_t)length, -1, (size_t)length * sizeof *ids);
        row[0] = PIECE_END;
        memcpy(row + delayed, pair->ids[side], (size_t)(pair->lengths[side] - delayed) * sizeof *ids);
    }
    return true;
}

static bool fill(job *j, batch *b, glia_error *error) {
    bool has_decoder = glia_find_input(j->graph, PREVIOUS_INPUT);
    int64_t steps = has_decoder ? batch_length(j, b, TARGET) : glia_dim(glia_find_output(j->graph, "logits"), 1);
    return add_ids(j, b, SOURCE_INPUT, SOURCE, batch_length(j, b, SOURCE), false, error) &&
           (!has_decoder || add_ids(j, b, PREVIOUS_INPUT, TARGET, steps, true, error)) &&
           (!b->training || add_ids(j, b, LABELS_INPUT, TARGET, steps, false, error));
}

static bool recognises(const char *data, const glia_settings *given) {
    (void)given;
    return !glia_is_folder(data);
}

const task glia_translate_task = {
    .name = "translate",
    .input = "text",
    .networks = GLIA_INPUT_TEXT,
    .unit = "pairs",
    .forms = "a file with a source, a tab and a target on each line",
    .settings = {reading_settings, settings},
    .main_score = "bleu",
    .recognises = recognises,
    .read = read_pairs,
    .free = free_state,
    .build = build,
    .fill = fill,
    .score = glia_translate_score,
    .report = glia_translate_report,
    .predict = glia_translate_predict,
};
