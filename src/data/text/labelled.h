/* Texts and their labels, one at a time: from a CSV or TSV file, JSON Lines, or lines that may start with fastText's
 * __label__ words. The file's name says which. */
#ifndef GLIA_DATA_LABELLED_H
#define GLIA_DATA_LABELLED_H

#include "data/text/tokens.h"

#include <glia/settings.h>

typedef struct labelled_reader labelled_reader;

/* "text", "target", "separator", "header" and "encoding". */
extern const glia_setting glia_labelled_settings[];

typedef struct {
    const glia_settings *settings;
    const char *text, *target; /* the columns that a model was trained on, or NULL; the settings come first */
    bool unlabelled;           /* labels are not wanted */
    bool one_label;            /* cells are not split */
} labelled_options;

/* It lasts until the next call. */
typedef struct {
    token text; /* NULL after the last */
    const token *labels;
    size_t label_count;
    bool labelled;     /* it has labels, or says that none applies */
    const char *group; /* the cell that the setting "group" names, or NULL */
    int64_t line;
} labelled_text;

/* Whether the file has labelled texts, rather than a table that happens to have some words. */
bool glia_is_labelled_text(const char *path, const glia_settings *settings);

labelled_reader *glia_labelled_open(const char *path, labelled_options options, glia_error *error);
void glia_labelled_close(labelled_reader *reader);
bool glia_labelled_next(labelled_reader *reader, labelled_text *next, glia_error *error);
bool glia_labelled_would_wait(const labelled_reader *reader);

/* The name of the column or key that has the texts or the labels; NULL if there is no one such name. */
const char *glia_labelled_column(const labelled_reader *reader, bool labels);

#endif
