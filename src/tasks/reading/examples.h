/* What the tasks on lines and recordings share: listing and measuring the data, splitting it, batches and pictures. */
#ifndef GLIA_TASKS_READING_EXAMPLES_H
#define GLIA_TASKS_READING_EXAMPLES_H

#include "data/strips/set.h"
#include "tasks/reading/decoder.h"
#include "train/task.h"

/* Rows for a task's list of training settings. */
#define AUGMENT_SETTING \
    {"augment", GLIA_SETTING_NUMBER, "1", "how strongly training examples are varied; 0 for not at all", 0, 3}
#define RATE_SETTING \
    {"rate", GLIA_SETTING_INTEGER, NULL, "samples a second; by default the data's, up to 16000", 4000, 96000}
#define SPECTROGRAM_SETTINGS \
    AUGMENT_SETTING, RATE_SETTING, {"bands", GLIA_SETTING_INTEGER, "40", "of the mel scale", 8, MAX_STRIP_FEATURES}, \
        WINDOW_SETTING

/* The first member of each task's state. */
typedef struct {
    strip_set set;
    strip_reader reader;
    int32_t *lengths;       /* [examples] */
    int64_t longest;        /* of the training examples */
    const char *batch_name; /* of the inputs' first dimension, if it is not "batch" */
} strip_examples;

/* Of a sample of the data. A line's length is in its own heights, and a recording's in seconds. */
typedef struct {
    double mean_length, long_length; /* the second is the 95th percentile */
    double usual_size;               /* the median height or rate */
    double tightest;                 /* the 5th percentile of the length for each step that the text needs */
} strip_survey;

/* Lists the data and any validation data. `survey` is filled unless `trained`. */
bool glia_strips_list(job *j, strip_set *set, bool classes, strip_survey *survey, glia_error *error);

strip_survey glia_strips_survey(const strip_set *set, bool audio);

/* For recordings: the rate, bands and window that the settings give, or else these. */
strip_prep glia_strips_suggest(const job *j, strip_kind kind, strip_survey survey, double seconds);

/* After glia_job_choose: takes the starting model's preparation if it has one, and records it. */
bool glia_strips_settle(job *j, strip_prep *prep, glia_error *error);

/* Loads the set, and says what it holds. */
bool glia_strips_load(job *j, strip_set *set, bool must_fit, glia_error *error);

/* Fills `lengths` and `longest`, once the job has its training examples. */
bool glia_strips_measure(job *j, strip_examples *e, glia_error *error);

/* Splits, and measures. `strata` may be NULL. */
bool glia_strips_split(job *j, strip_examples *e, const int32_t *strata, glia_error *error);

/* The names of the listing's classes in order, among its first `count` items. Free the array. */
const char **glia_strips_classes(const listing *list, size_t count, size_t *class_count, glia_error *error);

/* Adds an input whose first dimension counts the examples, and whose others are `more`, such as ",time". */
glia_tensor *glia_strips_array(const strip_examples *e, glia_graph *graph, const char *name, glia_type type,
                               const char *more);

/* Adds the inputs, and returns the frames as [batch, 1, time, features]. */
glia_tensor *glia_strips_input(const strip_examples *e, glia_graph *graph);
bool glia_strips_fill(job *j, const strip_examples *e, batch *b, glia_error *error);

/* Runs the held-out examples, and hands `take` the logits of each, with its place among them. */
typedef bool logits_taker(job *j, size_t place, strip logits, void *user, glia_error *error);
bool glia_strips_infer(job *j, const strip_examples *e, logits_taker *take, void *user, glia_error *error);

/* A picture of the start of a line or a spectrogram; and that of an example, with its name. */
bool glia_strip_paint(const strip_prep *prep, strip s, const char *description, page *p, glia_error *error);
bool glia_strips_paint(job *j, size_t example, page *p, glia_error *error);

void glia_strips_free(strip_examples *e);

/* `predict` for each task but generate. */
bool glia_strips_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

#endif
