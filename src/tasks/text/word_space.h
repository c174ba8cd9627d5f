/* Word vectors, and the search for the nearest. Part of libglia-core. */
#ifndef GLIA_TASKS_WORD_SPACE_H
#define GLIA_TASKS_WORD_SPACE_H

#include "data/text/encoder.h"
#include "tasks/predictor.h"

/* Start it as {0}. */
typedef struct {
    text_encoder encoder;
    const glia_graph *graph; /* from "query" [batch, width] to "dots" [batch, words] */
    size_t width;
    float *vectors, *scales; /* [words, width]; one over each one's length */
} word_space;

/* Close it whether or not this succeeds. */
bool glia_space_open(word_space *space, model_file model, glia_error *error);
void glia_space_close(word_space *space);

enum { MOST_TERMS = 16 };

/* A sum of words' unit vectors, of which only the first few words are kept out of the answer. */
typedef struct {
    float *vector; /* [width], zeroed */
    int64_t words[MOST_TERMS];
    size_t word_count;
    glia_label *nearest; /* [top], filled by the search */
    size_t found;
} word_query;

void glia_query_add(const word_space *space, word_query *query, int64_t word, float sign);

/* By cosine. */
bool glia_space_search(const word_space *space, glia_context *context, word_query *queries, size_t count, size_t top,
                       glia_error *error);

#endif
