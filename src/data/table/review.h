/* Looking over a loaded table before training: spellings, columns of no use, and copies of the target. */
#ifndef GLIA_DATA_REVIEW_H
#define GLIA_DATA_REVIEW_H

#include "data/table/table.h"

/* Leaves out the inputs that are empty, constant, free text or ids, and gives a category that is spelled in several
 * ways its commonest spelling. A model with no intercept may have a constant in its place, which `keep_constants` is
 * for. */
bool glia_table_review(table *t, bool keep_constants, input_notes *notes, glia_error *error);

typedef struct {
    size_t word, count;
} word_count;

/* The column's words, commonest first in these rows (NULL: the first `count`) and then in name order; to be freed. */
word_count *glia_table_rank_words(const table_column *column, const size_t *rows, size_t count, glia_error *error);

#endif
