/* A whole table in memory, by column, with each cell a float64. Rows that have no target are noted and skipped. */
#ifndef GLIA_DATA_TABLE_H
#define GLIA_DATA_TABLE_H

#include "data/notes.h"
#include "data/table/sheet.h"
#include "data/table/vocabulary.h"

#include <glia/progress.h>

typedef enum { ROLE_INPUT, ROLE_TARGET, ROLE_GROUP, ROLE_LEFT_OUT } column_role;

typedef struct {
    column_format format;
    column_role role;
    const char *reason; /* why it is left out */
    double *values;     /* [rows]: numbers, days, or places in `words`; NaN where missing. NULL once left out. */
    vocabulary words;
} table_column;

/* Start it as {0}. */
typedef struct {
    table_column *columns;
    size_t column_count, target;
    size_t rows;
    int64_t *lines;   /* [rows] */
    const char *path; /* of the first file */
    table_habits habits;
    region text;
    size_t column_capacity, row_capacity;
} table;

typedef struct {
    /* glia_table_reading_settings and, for loading, the lists of columns "ignore" and "categories", and "group". */
    const glia_settings *settings;
    bool classes; /* the target is a category, not a number */
    input_notes *notes;
    glia_monitor monitor;
} table_options;

/* Reads a file into an empty table, and works out what each column holds. */
bool glia_table_load(table *t, const char *path, table_options options, glia_error *error);

/* Adds a column to a table that has no rows yet. The format's strings must outlast the table. */
bool glia_table_add_column(table *t, column_format format, column_role role, glia_error *error);

/* Adds a file's rows to the inputs and the target that the table already has, which bind by name. */
bool glia_table_append(table *t, const char *path, table_options options, glia_error *error);

void glia_table_leave_out(table_column *column, const char *reason);
void glia_table_free(table *t);

/* How many different numbers there are, not counting NaN, up to `limit`; -1 when out of memory. */
int64_t glia_count_distinct(const double *values, size_t count, size_t limit, glia_error *error);

#endif
