/* The task "tag". */
#ifndef GLIA_TASKS_TAG_H
#define GLIA_TASKS_TAG_H

#include "tasks/text/examples.h"

typedef struct {
    text_examples examples;
    tag_set tags;
    int32_t *truth, *guesses; /* for every token of every example; guesses are from the last scoring */
} tag_task;

bool glia_tags_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_tags_report(job *j, page *p, glia_error *error);

#endif
