/* The state of reading whole pages. The examples are the pages, as in detection; a reader learns from their lines. */
#ifndef GLIA_TASKS_PAGES_PAGES_H
#define GLIA_TASKS_PAGES_PAGES_H

#include "tasks/detect/detect.h"
#include "tasks/reading/spell.h"

typedef struct {
    size_t example;
    double word_f1;
} page_score;

typedef struct {
    detection finder;     /* first, so that the job is one of detection too */
    spelling_task reader; /* its examples are the training pages' lines */
    glia_settings *reader_settings;
    glia_problem reader_problem;
    size_t *by_length; /* those lines, shortest first */
    size_t *drawn;     /* those of one step */
    size_t drawn_capacity;
    page_score *scores; /* from the last scoring, for each page that is held out */
} page_task;

bool glia_pages_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_pages_report(job *j, page *p, glia_error *error);
bool glia_pages_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

#endif
