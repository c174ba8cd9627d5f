/* Measuring a schema on the training rows of a table. */
#ifndef GLIA_DATA_FIT_H
#define GLIA_DATA_FIT_H

#include "data/table/table.h"

#include <jansson.h>

enum { CATEGORY_LIMIT = 1000 /* in one column; rarer ones share a slot */ };

typedef struct {
    const size_t *rows;
    size_t count;
    size_t rare; /* a category needs this many rows for a slot of its own */
    size_t bins; /* of each number, at most; they hold equal shares of the rows */
    bool centred;
    size_t spared; /* a column's commonest categories, up to this many, have slots however rare they are */
} schema_fitting;

/* What glia_schema_open reads, with a column for each of the table's inputs, in order. */
json_t *glia_schema_fit(const table *t, schema_fitting fitting, glia_error *error);

#endif
