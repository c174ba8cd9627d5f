/* The state of the tasks that spell out what they see or hear: ocr and transcribe. */
#ifndef GLIA_TASKS_READING_SPELL_H
#define GLIA_TASKS_READING_SPELL_H

#include "tasks/reading/examples.h"

typedef struct {
    size_t example;
    const char *said;
    float score;
    int64_t edits; /* of characters */
} mistake;

typedef struct {
    strip_examples examples;
    int64_t most_labels; /* of a training text */

    /* From the last scoring. */
    mistake *mistakes;
    size_t mistake_count, mistake_capacity;
    region said;
} spelling_task;

/* For a job that has its state and its network already. The first trains on all the lines that its set lists. */
bool glia_spelling_learn_all(job *j, glia_error *error);
bool glia_spelling_imagine(job *j, glia_error *error);

/* `score`: "cer", "wer", "accuracy", "word_f1" and "loss". And `report`. */
bool glia_spelling_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_spelling_report(job *j, page *p, glia_error *error);

#endif
