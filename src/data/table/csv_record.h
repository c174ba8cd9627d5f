/* The records of a CSV file as they stand, whatever their width. csv.c makes rows of them. */
#ifndef GLIA_DATA_CSV_RECORD_H
#define GLIA_DATA_CSV_RECORD_H

#include "data/table/text.h"

#include <csv.h> /* libcsv */

/* Set `text` and zero the rest, then call glia_records_restart. */
typedef struct {
    text_reader *text;
    char separator;
    bool head_only;
    struct csv_parser parser;

    /* The current record. */
    const char **cells;
    size_t *lengths;
    size_t count;  /* 0 after the last record */
    size_t filled; /* cells that are not empty */
    size_t width;  /* up to the last of those */
    int64_t line;

    char *bytes;
    size_t used, bytes_capacity, cells_capacity, lengths_capacity;
    bool complete, out_of_memory;
} csv_records;

/* As glia_text_restart. */
void glia_records_restart(csv_records *records, char separator, bool head_only);

/* Passes over records whose cells are all empty. */
bool glia_records_next(csv_records *records, glia_error *error);
void glia_records_free(csv_records *records);

#endif
