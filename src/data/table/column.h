/* What a column holds and how its cells are written. Training, scoring and predicting all read cells through this. */
#ifndef GLIA_DATA_COLUMN_H
#define GLIA_DATA_COLUMN_H

#include "data/table/cell.h"

#include <glia/settings.h>

typedef enum { COLUMN_UNKNOWN, COLUMN_NUMBER, COLUMN_DATE, COLUMN_CATEGORY, COLUMN_KINDS } column_kind;

typedef struct {
    const char *name;
    column_kind kind;
    cell_notation notation;
    const char *unit;    /* what follows each number, such as "kg"; or NULL */
    const char *missing; /* more spellings of a missing value, with commas between; or NULL */
} column_format;

/* The settings that say how a table is written. */
extern const glia_setting glia_table_reading_settings[];

/* What "decimal" and "dates" say; unknown where they are not set. */
cell_notation glia_notation_given(const glia_settings *settings);

/* "number", "date" or "category". */
const char *glia_column_kind_name(column_kind kind);

bool glia_column_is_missing(const column_format *format, const char *text, size_t length);

/* One trimmed cell of a column of numbers or dates; NaN if it is missing. The error names the column but no file. */
bool glia_column_read(const column_format *format, const char *text, size_t length, double *value, glia_error *error);

/* Steps through a list such as "a, b", trimming each item. Start with `*list` at its text; false at the end. */
bool glia_list_next(const char **list, const char **item, size_t *length);

#endif
