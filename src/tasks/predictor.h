/* The inside of models and predictors, and the half of a task that predicts from memory. Part of libglia-core. */
#ifndef GLIA_TASKS_PREDICTOR_H
#define GLIA_TASKS_PREDICTOR_H

#include "base/memory.h"
#include "formats/json.h"
#include "formats/model_file.h"

#include <glia/model.h>
#include <glia/settings.h>

/* With several labels per example, those of a higher probability apply. Training may choose it on validation data. */
static inline float label_threshold(const json_t *record) {
    return (float)glia_json_get_number(json_object_get(record, "validation"), "threshold", 0.5);
}

/* A batch's time, for its longest sequence. There are few of these, so that plans are used again. */
static inline int64_t padded_length(int64_t length) {
    return round_up(max64(length, 1), length < 16 ? 2 : INT64_C(1) << (60 - __builtin_clzll((uint64_t)length)));
}

/* One row of the table in tasks/model.c. */
typedef struct {
    const char *task, *input;
    const glia_setting *settings; /* those that may be given when a model is loaded; may be NULL */

    /* May be NULL. Validates the record, which is untrusted, and makes the model's `state`, which `close` releases even
     * on failure.
     */
    bool (*open)(glia_model *model, glia_error *error);
    void (*close)(void *state);

    /* `examples` is `count` glia_pixels or strings, or one glia_rows or glia_array of that many. The answers arrive
     * zeroed. */
    bool (*predict)(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error);
} decoder;

struct glia_model {
    model_file file;
    const decoder *decoder;
    glia_settings *settings; /* those given when loading */
    const char **classes;    /* the record's "classes" */
    size_t class_count;
    bool several; /* an example may have any number of labels */
    float threshold;
    void *state;
};

struct glia_predictor {
    const glia_model *model;
    glia_context *context;
    int top;
    region scratch; /* emptied at the start of each call */
};

/* From "KEY=VALUE" strings, ended by NULL; `pairs` may be NULL. */
glia_settings *glia_settings_from_pairs(const char *const *pairs, glia_error *error);

/* Takes over `file` and `settings` (which may be NULL), whether or not it succeeds. */
glia_model *glia_model_from_file(model_file file, glia_settings *settings, glia_error *error);

/* Starts a call: empties the scratch and gives `count` zeroed answers. The glia_predict functions do this themselves.
 */
glia_answer *glia_predictor_begin(glia_predictor *predictor, size_t count, glia_error *error);

/* Zeroed memory that lasts until the next call. */
void *glia_predictor_scratch(glia_predictor *predictor, size_t count, size_t size, glia_error *error);

/* Runs the model's graph from one input to one output, which must be float32 [examples, width]. It lasts until the next
 * run. */
const float *glia_predictor_run(glia_predictor *predictor, const char *input, glia_array values, const char *output,
                                size_t width, glia_error *error);

/* Runs it to the output "logits" and fills one answer per example with its classes. */
bool glia_predictor_classify(glia_predictor *predictor, const char *input, glia_array values, glia_answer *answers,
                             glia_error *error);

/* The same for one example's logits. */
bool glia_predictor_classes(glia_predictor *predictor, const float *logits, glia_answer *answer, glia_error *error);

/* One example's logits to probabilities, in place: by softmax or, with `several` labels, by sigmoids. */
void glia_probabilities(float *values, size_t classes, bool several);

#endif
