/* The list of inputs that a reader skipped, repaired or doubts. Every medium's reader adds to the same list. */
#ifndef GLIA_DATA_NOTES_H
#define GLIA_DATA_NOTES_H

#include "base/memory.h"

typedef enum { NOTE_SKIPPED, NOTE_REPAIRED, NOTE_WARNING, NOTE_KINDS } note_kind;

typedef struct {
    note_kind kind;
    const char *source; /* a path */
    int64_t line;       /* from 1; 0 means the whole file */
    const char *reason; /* does not repeat the source */
} input_note;

/* Start it as {0}. One thread adds at a time. */
typedef struct {
    input_note *items;
    size_t count, capacity;
    size_t counts[NOTE_KINDS];
    region text;
} input_notes;

/* Copies the strings. `notes` may be NULL, to keep nothing. False only when out of memory. */
bool glia_note(input_notes *notes, note_kind kind, const char *source, int64_t line, glia_error *error,
               const char *format, ...) GLIA_PRINTF(6, 7);

/* "skipped", "repaired" or "warning". */
const char *glia_note_kind_name(note_kind kind);

void glia_notes_free(input_notes *notes);

#endif
