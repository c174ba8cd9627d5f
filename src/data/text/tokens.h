/* The one tokeniser. Tokens are pieces of the caller's UTF-8 text, and white space is never part of one. */
#ifndef GLIA_DATA_TOKENS_H
#define GLIA_DATA_TOKENS_H

#include "data/table/vocabulary.h"

typedef enum {
    TOKENS_WORDS,      /* words and punctuation marks; in a script that has no spaces, characters */
    TOKENS_SPACED,     /* what lies between spaces, for text that is already tokenised */
    TOKENS_CHARACTERS, /* each with its combining marks */
    TOKENS_TABBED,     /* what lies between tabs, spaces and all, as readers keep tokens that a file gave them */
} token_rule;

/* Those that a model may have, in the order above. */
#define TOKEN_RULES "words|spaced|characters"
const char *glia_token_rule_name(token_rule rule);
bool glia_token_rule_named(const char *name, token_rule *rule);

typedef struct {
    const char *text;
    size_t length;
} token;

/* Start it as {0}, and free `items`. */
typedef struct {
    token *items;
    size_t count, capacity;
} token_list;

/* Replaces the list with the text's tokens. With the `known` keys of a model that learned from tokenised text,
 * TOKENS_SPACED takes raw text too: unless the text shows that it is tokenised, it is cut into the longest known words.
 */
bool glia_tokenize(token_rule rule, const vocabulary *known, token text, token_list *tokens, glia_error *error);

enum { KEY_BYTES = 160 };

/* What a vocabulary knows a token by: its start, in lower case and in Unicode's compatibility form. Terminated. */
typedef struct {
    char text[KEY_BYTES];
    size_t length;
} token_key;

void glia_token_key(token word, token_key *key);

/* Such as "Xxxxx-dd" for "Windows-95". */
void glia_token_shape(token word, token_key *shape);

/* Code points. */
size_t glia_count_characters(token text);

/* Evidence of whether texts are already tokenised. Start it as {0}. */
typedef struct {
    size_t chunks, free_marks, attached_marks; /* what lies between spaces; punctuation alone there, or not */
    size_t unspaced, unspaced_chunks;          /* characters of scripts that need no spaces; chunks with any */
    size_t unspaced_gaps;                      /* spaces between two of those characters */
} token_survey;

void glia_survey_tokens(token_survey *survey, token text);
token_rule glia_surveyed_rule(const token_survey *survey);

#endif
