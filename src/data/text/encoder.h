/* From text to ids, as a model keeps it: the tokeniser's rule, the features of a token, and one vocabulary for them
 * all. A word's entry is its key. Any other feature's is its name, a tab and its value. */
#ifndef GLIA_DATA_ENCODER_H
#define GLIA_DATA_ENCODER_H

#include "data/text/tokens.h"

#include <jansson.h>

enum { MOST_FEATURES = 16, TEXT_TOKEN_LIMIT = 1000000 };

/* The entry that stands for every word that has none. */
#define UNKNOWN_WORD "word\t"

/* Start it as {0}. */
typedef struct {
    token_rule rule;
    int features[MOST_FEATURES]; /* the first is the word */
    size_t feature_count;
    vocabulary entries;
} text_encoder;

/* From names with commas between, such as "word,suffix3,shape". */
bool glia_encoder_set_features(text_encoder *encoder, const char *names, glia_error *error);

/* Writes [tokens->count, feature_count] ids. A feature with no entry is -1, and a word is UNKNOWN_WORD's. */
void glia_encode_tokens(const text_encoder *encoder, const token_list *tokens, int32_t *ids);

/* The same, adding the entries that are new. */
bool glia_encode_tokens_adding(text_encoder *encoder, const token_list *tokens, int32_t *ids, glia_error *error);

/* The word's entry, or -1. */
int64_t glia_encoder_find(const text_encoder *encoder, token word);

json_t *glia_encoder_to_json(const text_encoder *encoder, glia_error *error);
bool glia_encoder_from_json(text_encoder *encoder, const json_t *json, glia_error *error);
void glia_encoder_free(text_encoder *encoder);

#endif
