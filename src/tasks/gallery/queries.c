/* Searching for picture files, and writing what is found. */
#include "tasks/gallery/gallery.h"

#include "base/error.h"
#include "base/file.h"
#include "base/monitor.h"
#include "tasks/gallery/sheet.h"
#include "tasks/match/inputs.h"
#include "tasks/table.h"
#include "train/summary.h"

#include <stdlib.h>

typedef struct {
    answer_writer writer; /* first, so that `search_input` can find the rest */
    glia_gallery *gallery;
    glia_search search;
    const char *sheet_path; /* or NULL */
    picture_sheet sheet;
} searcher;

static bool write_json(answer_writer *writer, const char *query, glia_found found, glia_error *error) {
    json_t *line = json_pack("{sos[]}", "input", glia_json_text(query), "matches");
    bool ok = true;
    for (const glia_match *m = found.matches; ok && m < found.matches + found.count; m++)
        ok = glia_json_append(json_object_get(line, "matches"),
                              json_pack("{sososfsb}", "path", glia_json_text(m->name), "label",
                                        glia_json_optional(m->label), "similarity", m->similarity, "same", m->same),
                              error);
    if (!ok)
        json_decref(line);
    return ok && glia_answers_write_json(writer, line, 7, error);
}

static bool write_matches(searcher *s, const char *query, glia_found found, glia_error *error) {
    answer_writer *writer = &s->writer;
    writer->answered++;
    if (s->sheet_path && !glia_sheet_add(&s->sheet, query, found, error))
        return false;
    if (writer->format == ANSWERS_JSON)
        return write_json(writer, query, found, error);
    glia_answers_write_header(writer,
                              (const char *const[]){"query", "rank", "similarity", "verdict", "label", "path", NULL});
    for (size_t i = 0; i < found.count; i++) {
        const glia_match *m = &found.matches[i];
        glia_answers_write_cell(writer, query, false);
        glia_answers_write_number(writer, (float)i + 1, false);
        glia_answers_write_number(writer, rounded_similarity(m->similarity), false);
        glia_answers_write_cell(writer, m->same ? "same" : "different", false);
        glia_answers_write_cell(writer, m->label ? m->label : "", false);
        glia_answers_write_cell(writer, m->name, true);
    }
    return true;
}

/* Readable neighbours are searched for together. Pairs are slow, so they go one query at a time, between reports. */
static bool search_pictures(void *user, const picture_list *list, signed_pictures some, glia_error *error) {
    searcher *s = user;
    bool ok = true;
    for (size_t first = 0, end; ok && first < some.count; first = end) {
        end = first + 1;
        if (!some.signatures[first].values) {
            ok =
                glia_answers_fail(&s->writer, list->names.items[some.places[first]], some.faults[first].message, error);
            continue;
        }
        while (s->gallery->matcher->dimensions && end < some.count && some.signatures[end].values)
            end++;
        const glia_found *found = glia_gallery_find(s->gallery, some.signatures + first, end - first, s->search, error);
        ok = found != NULL;
        for (size_t i = first; ok && i < end; i++)
            ok = write_matches(s, list->names.items[some.places[i]], found[i - first], error);
        ok = ok && glia_answers_flush(&s->writer, error);
    }
    return ok;
}

static bool search_input(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    if (glia_is_same_file(input, ((searcher *)writer)->gallery->path))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is the gallery; a query is a picture or a folder", input);
    return glia_sign_input(predictor, input, writer, search_pictures, writer, error);
}

static bool choose_sheet(searcher *s, glia_prediction *queries, glia_error *error) {
    const char *path = queries->path;
    if (!path || glia_has_extension(path, "csv tsv json jsonl txt"))
        return true;
    if (!glia_has_extension(path, "html htm png jpg jpeg"))
        return glia_fail(
            error, GLIA_ERROR_ARGUMENT,
            "%s: the name must end in .html, .png or .jpg for a sheet, or in .csv, .tsv, .jsonl, .json or .txt", path);
    s->sheet_path = path;
    queries->path = NULL;
    return glia_is_no_input(path, queries->inputs, error);
}

glia_summary *glia_search_files(const char *gallery, glia_prediction queries, glia_search search, glia_options options,
                                glia_error *error) {
    static const task searching = {.predict = search_input};
    searcher s = {.writer = {.monitor = options.monitor}, .search = search};
    bool ok = glia_prediction_check(queries, error) &&
              (!queries.path || glia_is_no_input(queries.path, (const char *[]){gallery, NULL}, error)) &&
              choose_sheet(&s, &queries, error) && (s.gallery = glia_gallery_open(gallery, NULL, options, error)) &&
              glia_answer_inputs(&searching, s.gallery->predictor, queries, &s.writer, error) &&
              (!s.sheet.count || glia_sheet_write(&s.sheet, s.gallery->matcher, s.sheet_path, error));
    if (ok && s.sheet.cut)
        glia_warn(options.monitor, "a sheet shows up to %d matches for each of the first %d queries", SHEET_COLUMNS - 1,
                  SHEET_ROWS);
    glia_region_free(&s.sheet.memory);
    glia_gallery_close(s.gallery);
    return glia_answers_summary(&s.writer, ok, error);
}
