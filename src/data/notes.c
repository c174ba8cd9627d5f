#include "data/notes.h"

#include "base/error.h"

#include <stdlib.h>

bool glia_note(input_notes *notes, note_kind kind, const char *source, int64_t line, glia_error *error,
               const char *format, ...) {
    if (!notes)
        return true;
    /* The reason is formatted first because it may quote the error's message. */
    va_list arguments;
    va_start(arguments, format);
    input_note note = {.kind = kind, .line = line, .reason = glia_region_format_v(&notes->text, format, arguments)};
    va_end(arguments);
    note.source = glia_region_format(&notes->text, "%s", source);
    if (!note.reason || !note.source)
        return glia_fail_memory(error);
    if (!glia_grow(&notes->items, &notes->capacity, notes->count + 1, sizeof note, error))
        return false;
    notes->items[notes->count++] = note;
    notes->counts[kind]++;
    return true;
}

const char *glia_note_kind_name(note_kind kind) {
    static const char *const names[NOTE_KINDS] = {"skipped", "repaired", "warning"};
    return names[kind];
}

void glia_notes_free(input_notes *notes) {
    free(notes->items);
    glia_region_free(&notes->text);
    *notes = (input_notes){0};
}
