/* Text as pieces of words, and back. A piece that follows a space starts with one, so pieces join into the text that
 * they came from, with its spacing and letter case. Part of libglia-core. */
#ifndef GLIA_DATA_PIECES_H
#define GLIA_DATA_PIECES_H

#include "data/text/tidy.h"

#include <jansson.h>

enum {
    PIECE_END,     /* closes a text, and is what a decoder first reads */
    PIECE_UNKNOWN, /* a character that training never saw */
    FIRST_PIECE,
    PIECE_BYTES = 40,
};

/* One side's way of cutting text. Start it as {0}. */
typedef struct {
    token_rule rule;
    bool apart; /* every word counts as following a space, as in tokenised text */
    bool lower; /* capitals are read as small letters */
    vocabulary pieces;
} piece_set;

/* Start it as {0}. Each call replaces what it holds. */
typedef struct {
    token_list words; /* each with the space before it */
    int32_t *ids;     /* after encoding; the last is PIECE_END */
    size_t count;
    char *bytes;
    size_t id_capacity, byte_capacity;
} cut_text;

bool glia_cut_words(const piece_set *set, const char *text, cut_text *cut, glia_error *error);
bool glia_cut_pieces(const piece_set *set, const char *text, cut_text *cut, glia_error *error);
void glia_cut_free(cut_text *cut);

/* Takes the longest of `pieces` off the start of a word that is not empty, or else one character, as PIECE_UNKNOWN. */
int32_t glia_take_piece(const vocabulary *pieces, token *word);

/* Writes the pieces' text, which needs up to count * PIECE_BYTES + 1 bytes. */
void glia_join_pieces(const piece_set *set, const int32_t *ids, size_t count, char *text);

/* Writes the set's way of cutting with these `pieces`. */
json_t *glia_pieces_to_json(const piece_set *set, const vocabulary *pieces, glia_error *error);
bool glia_pieces_from_json(piece_set *set, const json_t *json, glia_error *error);

#endif
