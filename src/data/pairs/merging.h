/* Choosing pieces of words. As in byte-pair encoding (Sennrich, Haddow and Birch, 2016), neighbours that are often seen
 * together merge; here many pairs merge in each round, and words are cut again by their longest pieces. */
#ifndef GLIA_DATA_MERGING_H
#define GLIA_DATA_MERGING_H

#include "data/pairs/pieces.h"

/* Strings and how often each was seen. Start it as {0}. */
typedef struct {
    vocabulary strings;
    int64_t *counts, total;
    size_t capacity;
} string_counts;

bool glia_count_string(string_counts *counts, token string, int64_t times, glia_error *error);
void glia_counts_free(string_counts *counts);

/* Fills `pieces` with the reserved ones, every character of the words, and up to `most` longer pieces. */
bool glia_choose_pieces(const string_counts *words, size_t most, vocabulary *pieces, glia_error *error);

#endif
