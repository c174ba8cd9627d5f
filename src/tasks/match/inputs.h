/* Signatures for the pictures that predict, index and search are given. */
#ifndef GLIA_TASKS_MATCH_INPUTS_H
#define GLIA_TASKS_MATCH_INPUTS_H

#include "tasks/answers.h"
#include "tasks/match/matcher.h"

#include <math.h>

/* For text and CSV. */
static inline float rounded_similarity(float similarity) {
    return roundf(similarity * 1e4F) / 1e4F;
}

/* If `name` is PATH#INDEX and PATH is an IDX images file: PATH, to be freed. */
char *glia_idx_of_name(const char *name, size_t *index);

/* Some of a list's pictures. One with no values could not be read, and its fault says why. */
typedef struct {
    const size_t *places; /* in the list */
    const signature *signatures;
    const glia_error *faults;
    size_t count;
} signed_pictures;

typedef bool signed_handler(void *user, const picture_list *list, signed_pictures some, glia_error *error);

/* Calls `each` for a few hundred pictures at a time: those at `places`, or if that is NULL the first `count`. */
bool glia_sign_pictures(glia_predictor *predictor, const picture_list *list, const size_t *places, size_t count,
                        signed_handler *each, void *user, glia_error *error);

/* The same for all of a file, a folder or "-". If it cannot be listed, that is its answer. */
bool glia_sign_input(glia_predictor *predictor, const char *input, answer_writer *writer, signed_handler *each,
                     void *user, glia_error *error);

#endif
