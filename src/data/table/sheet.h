/* A CSV file opened as a table: its rows, and the notation of each of its columns as its first rows show it. */
#ifndef GLIA_DATA_SHEET_H
#define GLIA_DATA_SHEET_H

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
} table_sheet;

/* `settings` are glia_table_reading_settings, and outlast the sheet. Close it whether or not this succeeds. */
bool glia_sheet_open(table_sheet *sheet, const char *path, const glia_settings *settings, table_habits trained,
                     glia_error *error);
void glia_sheet_close(table_sheet *sheet);

/* `format` as this file writes it, at that place among its columns. */
column_format glia_sheet_format(const table_sheet *sheet, int place, column_format format);

#endif
