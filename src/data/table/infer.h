/* Working out what a column holds, once all of it has been read.
 *
 * Until then a cell that is plainly a number is stored as one, and any other is a place in the column's `words`, kept
 * in the spare bits of a NaN. So a file is read once, and each different word is looked at once. */
#ifndef GLIA_DATA_INFER_H
#define GLIA_DATA_INFER_H

#include "data/table/table.h"

typedef union {
    uint64_t bits;
    double value;
} pending_cell;

static inline double pending_word(int64_t word) {
    return (pending_cell){.bits = 0x7ff8000000000000ULL | (uint32_t)word}.value;
}

static inline size_t word_of_pending(double value) {
    return (uint32_t)(pending_cell){.value = value}.bits;
}

/* Gives the column its kind and its final values. A stray word among numbers or dates is refused. */
bool glia_table_infer(table *t, table_column *column, input_notes *notes, glia_error *error);

#endif
