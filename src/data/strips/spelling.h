/* From a network's scores for each step to text: CTC's decoders, and lists of the words that they may spell. Class 0 is
 * the blank, and each other class is one character. Part of libglia-core. */
#ifndef GLIA_DATA_SPELLING_H
#define GLIA_DATA_SPELLING_H

#include "data/table/vocabulary.h"

#define BLANK_NAME "<blank>"

enum { MOST_BEAMS = 1024 };

/* In Unicode's composed form, with single spaces between words and none round them. To be freed. */
char *glia_tidy_text(const char *text, size_t length, glia_error *error);

/* Of the UTF-8 character that starts here. */
static inline size_t character_bytes(const char *text) {
    size_t bytes = 1;
    while ((text[bytes] & 0xC0) == 0x80)
        bytes++;
    return bytes;
}

/* Writes each character's class, or -1 if the alphabet lacks it, and returns how many there are. `labels` may be NULL.
 */
int64_t glia_spell(const vocabulary *alphabet, const char *text, int32_t *labels);

/* The fewest steps that can spell it: one for each character, and a blank between two that are the same. */
int64_t glia_steps_needed(const char *text);

/* A tree of the words' beginnings. Start it as {0}. */
typedef struct {
    vocabulary branches;
    size_t count; /* of the words */
} word_list;

/* Adds each word of a text that is spelled with the alphabet, as it is or else in either letter case. */
bool glia_words_add(word_list *words, const vocabulary *alphabet, const char *text, glia_error *error);

typedef struct {
    const float *values; /* [steps, classes]: logarithms of probabilities */
    int64_t steps, classes;
} step_scores;

/* Turns logits into such scores, in place. */
void glia_log_softmax(float *logits, int64_t steps, int64_t classes);

typedef struct {
    int32_t *labels; /* the caller's, with room for one for each step */
    int64_t count;
    double score; /* the logarithm of their probability */
} spelled;

/* The likeliest class of each step, without blanks. With `merge`, a run of one class counts once. */
void glia_best_path(step_scores scores, bool merge, spelled *result);

/* Prefix beam search (Hannun and others, 2014), which adds up the paths that spell the same. If `words` has any, only
 * they are spelled, with the class `space` between them. */
bool glia_beam_search(step_scores scores, int width, const word_list *words, int32_t space, spelled *result,
                      glia_error *error);

/* Sets the score of the labels, summed over all their paths; minus infinity if they do not fit. */
bool glia_score_labels(step_scores scores, spelled *text, glia_error *error);

#endif
