/* Rows of a CSV or TSV file, one at a time.
 *
 * The separator (comma, semicolon or tab) and the header are found from the start of the file. Titles above the header,
 * blank rows, repeats of the header and a last row of totals are passed over. Cells come unquoted and trimmed, and
 * every row is as wide as the header. Errors begin with "PATH:LINE: ".
 *
 *     csv_reader *csv = glia_csv_open(path, (csv_options){0}, error);
 *     int label = glia_csv_find(csv, "label");
 *     for (csv_row row; (ok = glia_csv_next(csv, &row, error)) && row.cells;)
 *         use(row.cells[label]);
 */
#ifndef GLIA_DATA_CSV_H
#define GLIA_DATA_CSV_H

#include <glia/base.h>
#include <stdio.h>

enum { CSV_COLUMN_LIMIT = 100000 };

typedef struct csv_reader csv_reader;

typedef struct {
    const char *encoding; /* default UTF-8 */
    bool no_header;       /* the first row is data, and the columns are called "column 1" and so on */
} csv_options;

typedef struct {
    const char *path; /* for messages */
    char separator;
    int columns;
    const char *const *names; /* no two alike; a column that has none is called "column N" */
    int64_t header_line;
    int titles;         /* rows above the header that were passed over */
    int repeats;        /* of the header, as joining files leaves; known after the last row */
    int64_t total_line; /* where a row of totals was passed over, or 0; known after the last row */
} csv_layout;

/* It lasts until the next call. */
typedef struct {
    const char *const *cells; /* NULL after the last row */
    const size_t *lengths;
    int64_t line; /* where the row starts */
} csv_row;

/* Whether the name ends in .csv, .tsv or .tab, in any letter case. */
bool glia_csv_is_named(const char *path);

/* A path of "-" is standard input. */
csv_reader *glia_csv_open(const char *path, csv_options options, glia_error *error);
void glia_csv_close(csv_reader *reader);
const csv_layout *glia_csv_layout(const csv_reader *reader);

/* The column of that name, or -1. Letter case and stray spaces matter only where they tell two columns apart. */
int glia_csv_find(const csv_reader *reader, const char *name);

/* The same, where a missing column is an error that lists those that there are. */
int glia_csv_require(const csv_reader *reader, const char *name, glia_error *error);

bool glia_csv_next(csv_reader *reader, csv_row *row, glia_error *error);

/* Whether the next row has yet to arrive in a pipe. */
bool glia_csv_would_wait(const csv_reader *reader);

/* Shows `each` the rows near the start of the file without using them up. Call it before glia_csv_next. */
bool glia_csv_preview(csv_reader *reader, void (*each)(const csv_row *row, void *user), void *user, glia_error *error);

/* Writes one cell, quoted if it needs to be. Text that a spreadsheet would run as a formula gets a ' before it. */
void glia_csv_write_cell(FILE *stream, const char *text, char separator);

#endif
