/* report.html: the parts that every task shares, round the task's own. */
#ifndef GLIA_TRAIN_REPORT_H
#define GLIA_TRAIN_REPORT_H

#include "train/task.h"

typedef struct {
    json_t *scores;   /* in full; empty if nothing was held out */
    json_t *history;  /* a row per epoch */
    json_t *problems; /* the notes, as a table */
    double seconds;
} run_results;

bool glia_report_write(job *j, const char *path, const run_results *results, glia_error *error);

/* The task's `preview` as a page, making the folder for it. */
bool glia_preview_write(job *j, const char *path, glia_error *error);

#endif
