/* Making the results of the public calls. */
#ifndef GLIA_TRAIN_SUMMARY_H
#define GLIA_TRAIN_SUMMARY_H

#include "data/notes.h"
#include "formats/json.h"

#include <glia/train.h>

/* Takes over `json`. It gives NULL unless `ok`, so a call can end with it on every path. */
glia_summary *glia_summary_of(json_t *json, bool ok, glia_error *error);

/* The notes as a table of "kind", "input", "line" and "reason". */
json_t *glia_notes_table(const input_notes *notes, glia_error *error);

/* Warns of the first few notes, and counts the rest. `where` all are listed may be NULL. */
void glia_notes_tell(const input_notes *notes, glia_monitor monitor, const char *where);

#endif
