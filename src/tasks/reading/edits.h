/* How two texts differ, by Levenshtein's distance. */
#ifndef GLIA_TASKS_READING_EDITS_H
#define GLIA_TASKS_READING_EDITS_H

#include <glia/base.h>

typedef struct {
    int64_t counts[2]; /* each text's characters or words */
    int64_t edits;     /* the fewest that are put in, left out or replaced */
    int64_t shared;    /* that both have, in any order */
} text_difference;

/* The texts are tidy UTF-8. Memory grows with their sum. */
bool glia_compare_texts(const char *const texts[2], bool by_words, text_difference *difference, glia_error *error);

enum { MOST_MARKED = 400 };

/* For each of the texts' first characters, whether one such way of editing touches it. */
bool glia_mark_edits(const char *const texts[2], bool marks[2][MOST_MARKED], glia_error *error);

#endif
