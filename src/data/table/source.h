/* A CSV file opened as a table: its rows, and the notation of each of its columns as its first rows show it. */
#ifndef GLIA_DATA_SOURCE_H
#define GLIA_DATA_SOURCE_H

#include "data/table/column.h"
#include "data/table/csv.h"

/* How a model's training file was written, which settles what a later file leaves open. Zero for that file itself. */
typedef struct {
    char separator;
    bool no_header;
} table_habits;

typedef struct {
    csv_reader *csv;
    const csv_layout *layout;
    table_habits habits; /* this file's */
    bool same_separator;
    const char *missing;
    cell_notation *notations; /* [layout->columns] */
} table_source;

/* `settings` are glia_table_reading_settings, and outlast the source. Close it whether or not this succeeds. */
bool glia_source_open(table_source *source, const char *path, const glia_settings *settings, table_habits trained,
                      glia_error *error);
void glia_source_close(table_source *source);

/* `format` as this file writes it, at that place among its columns. */
column_format glia_source_format(const table_source *source, int place, column_format format);

#endif
