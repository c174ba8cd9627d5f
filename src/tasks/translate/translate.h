/* What the files of the translate task share. */
#ifndef GLIA_TASKS_TRANSLATE_H
#define GLIA_TASKS_TRANSLATE_H

#include "data/pairs/reader.h"
#include "tasks/answers.h"
#include "tasks/translate/search.h"
#include "train/task.h"

typedef struct {
    const char *texts[SIDES]; /* tidy */
    const char *path;
    int64_t line;
    int32_t words[SIDES];   /* or characters, if those are the side's unit */
    int32_t *ids[SIDES];    /* each ends with PIECE_END, */
    int32_t lengths[SIDES]; /* which counts here */
    const char *output;     /* from the latest scoring */
} example_pair;

typedef struct {
    translator translator;
    example_pair *pairs;
    size_t count, capacity;
    region memory, outputs;
    bool spelled;           /* sources are single words, read letter by letter */
    bool unspaced;          /* targets are in a script with no spaces */
    int32_t longest[SIDES]; /* in pieces, of the training pairs */
    double mean[SIDES];     /* likewise */
    int32_t *lengths;       /* that batches are sorted by */
} translate_task;

static inline piece_set *side_of(translate_task *t, int side) {
    return side == SOURCE ? &t->translator.source : &t->translator.target;
}

/* Reads the pairs, chooses each side's unit unless the job is trained, and splits them. */
/* For reading the columns that the user names, or else those that the model was trained on. */
pair_options glia_translate_columns(const json_t *record, const glia_settings *settings);

bool glia_translate_read(job *j, glia_error *error);

/* Then chooses the network, the pieces and the search, unless the job is trained, and encodes the pairs. */
bool glia_translate_prepare(job *j, glia_error *error);

bool glia_translate_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_translate_report(job *j, page *p, glia_error *error);
bool glia_translate_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error);

#endif
