#include "data/boxes/icdar.h"

#include "base/error.h"
#include "base/number.h"
#include "data/boxes/reader.h"
#include "data/strips/spelling.h"
#include "data/table/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "gt_"

const char *glia_icdar_row(const char *row, bool bare, float *corners) {
    for (int i = 0; i < 8; i++) {
        char *end;
        corners[i] = (float)glia_read_number(row, &end);
        if (end == row || !(fabsf(corners[i]) < 1e9F))
            return NULL;
        end += strspn(end, " ");
        if (*end != ',')
            return bare && i == 7 && !*end ? end : NULL;
        row = end + 1;
    }
    return row;
}

/* The next row that is not blank, tidied and to be freed; it is left NULL after the last. */
static bool next_row(text_reader *reader, char **row, int64_t *number, glia_error *error) {
    text_line line = {0};
    *row = NULL;
    do {
        if (!glia_text_next(reader, &line, error))
            return false;
        if (!line.bytes)
            return true;
        glia_trim(&line.bytes, &line.length);
    } while (!line.length);
    *number = line.number;
    return (*row = glia_tidy_text(line.bytes, line.length, error)) != NULL;
}

static bool starts_with_row(const char *path, const char *encoding, bool bare) {
    text_reader *reader = glia_text_open(path, encoding, NULL);
    char *row = NULL;
    bool found = reader && next_row(reader, &row, &(int64_t){0}, &(glia_error){0}) && row &&
                 glia_icdar_row(row, bare, (float[8]){0});
    free(row);
    glia_text_close(reader);
    return found;
}

bool glia_holds_icdar_pages(const char *folder, const char *encoding) {
    enum { TRIED = 20 };
    string_list files = {0};
    bool found = false;
    if (glia_is_folder(folder) && glia_walk(folder, &files, NULL, NULL))
        for (size_t i = 0, tried = 0; i < files.count && tried < TRIED && !found; i++)
            if (glia_has_extension(files.items[i], "txt") && ++tried)
                found =
                    !strstr(glia_base_name(files.items[i]), ".gt.") && starts_with_row(files.items[i], encoding, false);
    glia_strings_free(&files);
    return found;
}

/* ---- The labels of a set ---- */

/* What a text file's picture is called, or NULL if there is none. */
static const char *picture_name(const reading *r, const char *file) {
    const char *name = glia_base_name(file);
    if (!glia_has_extension(file, "txt"))
        return NULL;
    if (glia_first_namesake(r, file))
        return file;
    return !strncmp(name, PREFIX, strlen(PREFIX)) && glia_first_namesake(r, name += strlen(PREFIX)) ? name : NULL;
}

static bool recognises(const reading *r, const char *file) {
    return picture_name(r, file) && starts_with_row(file, r->encoding, true);
}

/* `source` is the set's own. */
static bool read_row(reading *r, found_picture *found, const char *source, const char *row, int64_t number,
                     glia_error *error) {
    written_line *line = glia_region_allocate(&r->set->text, 1, sizeof *line);
    if (!line)
        return glia_fail_memory(error);
    const char *text = glia_icdar_row(row, true, line->corners);
    if (!text)
        return glia_note(r->notes, NOTE_SKIPPED, source, number, error,
                         "expected eight coordinates and a text, with commas between");
    line->source = source;
    line->row = number;
    if (!(line->text = glia_region_format(&r->set->text, "%s", text + (*text == ' '))))
        return glia_fail_memory(error);
    labelled_object object = {{INFINITY, INFINITY, -INFINITY, -INFINITY},
                              glia_annotations_class(r->set, "text", error),
                              !strcmp(line->text, ICDAR_ILLEGIBLE),
                              .line = line};
    for (const float *corner = line->corners; corner < line->corners + 8; corner += 2)
        object.box = box_union(object.box, (box){corner[0], corner[1], corner[0], corner[1]});
    return object.label >= 0 && glia_add_object(r, found, object, number, error);
}

static bool read_file(reading *r, const char *path, const char *name, glia_error *error) {
    found_picture *found;
    if (!(path = glia_region_format(&r->set->text, "%s", path)))
        return glia_fail_memory(error);
    if (!glia_claim_picture(r, path, name, &found, error))
        return false;
    if (!found)
        return true;
    text_reader *reader = glia_text_open(path, r->encoding, error);
    bool ok = reader != NULL;
    int64_t number;
    for (char *row; ok && (ok = next_row(reader, &row, &number, error)) && row; free(row))
        ok = read_row(r, found, path, row, number, error);
    glia_text_close(reader);
    return ok;
}

static bool read_all(reading *r, glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < r->files.count; i++) {
        const char *path = r->files.items[i], *name = picture_name(r, path);
        if (name)
            ok = read_file(r, path, name, error);
        else if (glia_has_extension(path, "txt") && starts_with_row(path, r->encoding, true))
            ok = glia_note(r->notes, NOTE_SKIPPED, path, 0, error, "there is no picture of its name");
    }
    return ok;
}

const label_format glia_icdar_format = {"icdar", ICDAR_FORMAT, recognises, read_all};
