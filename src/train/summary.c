#include "train/summary.h"

#include "base/error.h"
#include "base/monitor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct glia_summary {
    json_t *json;
    char *text;
};

glia_summary *glia_summary_of(json_t *json, bool ok, glia_error *error) {
    glia_summary *summary = ok && (json || glia_fail_memory(error)) ? glia_allocate(1, sizeof *summary, error) : NULL;
    if (summary && (summary->text = glia_json_dump(json, JSON_COMPACT, error))) {
        summary->json = json;
        return summary;
    }
    free(summary);
    json_decref(json);
    return NULL;
}

void glia_summary_free(glia_summary *summary) {
    if (!summary)
        return;
    json_decref(summary->json);
    free(summary->text);
    free(summary);
}

const char *glia_summary_json(const glia_summary *summary) {
    return summary->text;
}

static const json_t *find(const glia_summary *summary, const char *key) {
    const char *dot = strchr(key, '.');
    return dot ? json_object_get(json_object_getn(summary->json, key, (size_t)(dot - key)), dot + 1)
               : json_object_get(summary->json, key);
}

double glia_summary_number(const glia_summary *summary, const char *key) {
    return json_is_number(find(summary, key)) ? json_number_value(find(summary, key)) : NAN;
}

const char *glia_summary_string(const glia_summary *summary, const char *key) {
    return json_string_value(find(summary, key));
}

json_t *glia_notes_table(const input_notes *notes, glia_error *error) {
    json_t *table = json_array();
    bool ok = table || glia_fail_memory(error);
    for (size_t i = 0; ok && i < notes->count; i++) {
        const input_note *note = &notes->items[i];
        ok = glia_json_append(table,
                              json_pack("{sssososo}", "kind", glia_note_kind_name(note->kind), "input",
                                        glia_json_text(note->source), "line",
                                        note->line ? json_integer(note->line) : json_null(), "reason",
                                        glia_json_text(note->reason)),
                              error);
    }
    if (ok)
        return table;
    json_decref(table);
    return NULL;
}

/* Many notes of one kind, or with one reason, do not hide the others. */
void glia_notes_tell(const input_notes *notes, glia_monitor monitor, const char *where) {
    enum { MOST_TOLD = 5 };
    const char *reasons[NOTE_KINDS][MOST_TOLD];
    size_t told[NOTE_KINDS] = {0};
    for (size_t i = 0; i < notes->count; i++) {
        const input_note *note = &notes->items[i];
        bool fresh = told[note->kind] < MOST_TOLD;
        for (size_t k = 0; fresh && notes->count > MOST_TOLD && k < told[note->kind]; k++)
            fresh = strcmp(reasons[note->kind][k], note->reason) != 0;
        if (!fresh)
            continue;
        reasons[note->kind][told[note->kind]++] = note->reason;
        char line[24] = "";
        if (note->line)
            snprintf(line, sizeof line, ":%" PRId64, note->line);
        glia_warn(monitor, "%s%s%s%s: %s", note->kind == NOTE_WARNING ? "" : glia_note_kind_name(note->kind),
                  note->kind == NOTE_WARNING ? "" : " ", note->source, line, note->reason);
    }
    if (notes->count > MOST_TOLD)
        glia_warn(monitor, "in all, %zu skipped, %zu repaired and %zu in doubt%s%s", notes->counts[NOTE_SKIPPED],
                  notes->counts[NOTE_REPAIRED], notes->counts[NOTE_WARNING], where ? "; see " : "", where ? where : "");
}
