/* What classifying shares across kinds of input: the record of classes, their weights, the loss, scores and report. */
#ifndef GLIA_TASKS_CLASSES_H
#define GLIA_TASKS_CLASSES_H

#include "train/task.h"

/* Keep one, zeroed, in the task's state, and set `labels` or `several`; they stay the task's. */
typedef struct {
    const int32_t *labels;  /* [examples]; -1 for a class that the model does not know, which is always a mistake */
    const uint8_t *several; /* or [examples, classes] of 0 and 1, when an example may have any number of labels */
    float *weights;         /* [classes], or NULL */
    float *probabilities;   /* [held_out.count, classes], from the last scoring */
    float threshold;        /* with `several`, from the last scoring */
    bool tunes_threshold;   /* choose that for the best micro_f1 on validation data */
    float *(*infer)(job *j, glia_error *error); /* may be NULL; gives the held-out logits in place of glia_job_infer */
} classification;

static inline bool class_applies(const classification *c, size_t classes, size_t example, size_t index) {
    return c->several ? c->several[example * classes + index] : c->labels[example] == (int32_t)index;
}

/* For the task's `settings`: "class_weights" and "smoothing". */
extern const glia_setting glia_class_settings[];

/* In `read`, after splitting and choosing, unless `trained`: puts the names and training counts in the record and the
 * facts, sets problem.outputs and works out the weights. Fewer than two classes is an error. */
bool glia_classes_record(job *j, classification *c, const char *const *names, size_t count, glia_error *error);

/* Once the classes are recorded: gives the record's class for each name, or -1. */
bool glia_classes_bind(const job *j, const char *const *names, size_t count, int32_t *indices, glia_error *error);
const char *glia_classes_name(const job *j, size_t index);
size_t glia_classes_count(const job *j);

/* The rest of `build`: the network over `input`, the output "logits" with one column per class, and the loss. */
glia_loss glia_classes_build(job *j, glia_scope scope, glia_tensor *input);

/* The rest of `fill`: the targets, if the batch is for training. `c` may be NULL if the batch has no examples. */
bool glia_classes_fill(const job *j, const classification *c, batch *b, glia_error *error);

/* All of `score`: "accuracy", "macro_f1", "auc", "loss", "top5" for images, and "micro_f1" with several labels. */
bool glia_classes_score(job *j, classification *c, bool full, json_t *scores, glia_error *error);

/* Draws one example for the report: a picture, or its cells as text. */
typedef bool example_painter(job *j, size_t example, page *p, glia_error *error);

/* The confusion matrix, the ROC curve if there are two classes, and the worst mistakes. */
bool glia_classes_report(job *j, const classification *c, example_painter *paint, page *p, glia_error *error);

void glia_classes_free(classification *c);

#endif
