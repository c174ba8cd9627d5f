/* Running a text network, for predicting and for scoring alike. Part of libglia-core. */
#ifndef GLIA_TASKS_TEXT_DECODER_H
#define GLIA_TASKS_TEXT_DECODER_H

#include "data/text/encoder.h"
#include "data/text/tag_set.h"
#include "tasks/predictor.h"

#include <glia/progress.h>

/* The graph's inputs: int32 [batch, time, features], padded with -1; and a tagger's tag_set.forbidden. */
#define TOKENS_INPUT "tokens"
#define FORBIDDEN_INPUT "forbidden"

typedef struct {
    const int32_t *ids; /* [length, features] */
    size_t length;
    void *result; /* where its logits go, or its tags */
} encoded_text;

typedef struct {
    const glia_graph *graph;
    glia_context *context;
    size_t features;
    size_t classes;      /* of a classifier, */
    const tag_set *tags; /* or else a tagger's */
    glia_monitor monitor;
} text_network;

/* Runs texts of like length together, and reorders `texts` to do so. */
bool glia_text_run(text_network network, encoded_text *texts, size_t count, glia_error *error);

/* Puts the CRF on a tagger's outputs "emissions" and "transitions". It gives each sentence's loss against `truth` or,
 * if that is NULL, the output "tags". */
glia_tensor *glia_tagger_crf(glia_graph *graph, glia_tensor *truth);

/* Refuses a text of more than TEXT_TOKEN_LIMIT. */
bool glia_check_token_count(size_t count, glia_error *error);

/* A model's state. */
typedef struct {
    text_encoder encoder;
    tag_set tags;
} text_model;

#endif
