/* Sources and their targets, one pair at a time: from lines with a tab between the two, from a CSV file, or from two
 * files whose lines belong together. */
#ifndef GLIA_DATA_PAIR_READER_H
#define GLIA_DATA_PAIR_READER_H

#include "data/notes.h"
#include "data/text/tokens.h"

#include <glia/settings.h>

enum { SOURCE, TARGET, SIDES };

typedef struct pair_reader pair_reader;

typedef struct {
    const glia_settings *settings; /* "encoding" and "header" */
    const char *targets;           /* the file of targets, or NULL */
    bool sources_only;             /* then, but in a CSV or TSV file, each line is a source, even a blank one */
    input_notes *notes;            /* may be NULL */
    const char *asked[SIDES];      /* a column that must be there, by its name or its number from 1; or NULL */
    const char *known[SIDES];      /* otherwise, one that is used if it is there; or NULL */
} pair_options;

/* It lasts until the next call. A side that is missing is empty. */
typedef struct {
    token sides[SIDES];
    int64_t line; /* 0 after the last pair */
} text_pair;

/* `path` must outlive the reader. */
pair_reader *glia_pairs_open(const char *path, pair_options options, glia_error *error);
void glia_pairs_close(pair_reader *reader);
bool glia_pairs_next(pair_reader *reader, text_pair *pair, glia_error *error);
bool glia_pairs_would_wait(const pair_reader *reader);

/* The column, from 0, that a side was read from. `name` is NULL if it has none, and lasts as long as the reader. */
size_t glia_pairs_column(const pair_reader *reader, int side, const char **name);

#endif
