/* Scores of class probabilities, as scikit-learn defines them. */
#ifndef GLIA_TASKS_CLASS_SCORES_H
#define GLIA_TASKS_CLASS_SCORES_H

#include "tasks/classify/classes.h"

typedef struct {
    const classification *truth;
    example_list examples;
    size_t classes;
    const float *probabilities; /* a row per example */
    size_t stride;              /* from one row to the next: `classes`, or 0 if all are the same */
} class_guesses;

/* The likeliest class; of equal ones, the first. */
size_t glia_likeliest(const float *probabilities, size_t classes);

/* Sets "accuracy", "macro_f1", "loss", "micro_f1" with several labels, and "top5" if asked. With `full` it adds "auc",
 * and `per_class`, if not NULL, gets a row for each class that occurs or is guessed, with its index as "class". */
bool glia_class_scores(class_guesses g, bool top5, bool full, json_t *scores, json_t *per_class, glia_error *error);

/* One class's ROC curve: up to examples.count + 1 points, each coordinate to be freed, and the area under it, which is
 * NaN unless some examples are of that class and some are not. */
typedef struct {
    double *false_rate, *true_rate, area;
    size_t count;
} roc_curve;

bool glia_roc_curve(class_guesses g, size_t index, roc_curve *curve, glia_error *error);

#endif
