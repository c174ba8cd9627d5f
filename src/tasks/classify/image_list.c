#include "tasks/classify/image_list.h"

#include "base/error.h"
#include "base/random.h"
#include "data/image_file.h"
#include "data/table/csv.h"
#include "data/table/vocabulary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const glia_setting glia_image_list_settings[] = {
    {"target", GLIA_SETTING_TEXT, NULL, "in a CSV of pictures, the column of labels; by default the last"},
    {"group", GLIA_SETTING_TEXT, NULL, "there, a column whose rows stay on one side of the split"},
    {"separator", GLIA_SETTING_TEXT, NULL, "there, what parts a cell's labels: characters, space or none"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "that file's encoding, if it is not UTF-8"},
    {0},
};

typedef struct {
    const char *path;
    csv_reader *csv;
    int columns, picture, target, group; /* -1 for none; with no target, each other column is a label */
    bool found;                          /* some picture near the start exists */
    bool only_flags;                     /* every other cell so far is 0 or 1 */
    char first[256];                     /* the first picture's cell, or until there is one the first row's id */
    char *inner;                         /* "FOLDER/", if paths start from a folder beside the file */
    const char *ending;                  /* what ids lack of their files' names, or NULL */
    const char *separators;
    vocabulary paths;
    name_set classes;
    input_notes *notes;
    int64_t line;   /* of the row being read */
    int64_t *lines; /* where each picture is first listed */
    size_t line_capacity;
} reading;

static int picture_column(const char *const *cells, int count) {
    for (int i = 0; i < count; i++)
        if (glia_has_picture_name(cells[i]))
            return i;
    return -1;
}

static char *path_of(const reading *r, const char *cell, glia_error *error) {
    char *name = glia_format(error, "%s%s", cell, r->ending ? r->ending : "");
    char *path = name ? glia_path_from(r->inner ? r->inner : r->path, name, error) : NULL;
    free(name);
    return path;
}

static bool exists(const reading *r, const char *cell) {
    char *path = path_of(r, cell, NULL);
    bool found = path && access(path, F_OK) == 0;
    free(path);
    return found;
}

static void preview(const csv_row *row, void *user) {
    reading *r = user;
    if (r->picture < 0 && ((r->picture = picture_column(row->cells, r->columns)) >= 0 || !*r->first))
        snprintf(r->first, sizeof r->first, "%s", row->cells[max64(r->picture, 0)]);
    for (int i = 0; i < r->columns; i++)
        r->only_flags &=
            i == max64(r->picture, 0) || i == r->group || (row->lengths[i] == 1 && strchr("01", row->cells[i][0]));
    r->found = r->found || (r->picture >= 0 && exists(r, row->cells[r->picture]));
}

/* ---- Pictures that are listed by their bare names, or by ids, and lie in a folder beside the list ---- */

/* Gives the ending that the first picture needs to be found from `inner`, or NULL if it is not there. */
static const char *ending_in(const reading *r, char *inner) {
    static const char *const endings[] = {"", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm"};
    reading trial = {r->path};
    trial.inner = inner;
    for (size_t i = r->picture < 0; i < (r->picture < 0 ? COUNT_OF(endings) : 1); i++) {
        trial.ending = endings[i];
        if (exists(&trial, r->first))
            return endings[i];
    }
    return NULL;
}

/* Of several folders that have the first picture, train.csv means train_images/, and test.csv means test_images/. */
static bool choose_folder(reading *r, const string_list *folders, glia_error *error) {
    data_part part = glia_part_of_path("", glia_base_name(r->path), true);
    int best = 0, equals = 0;
    for (size_t i = 0; i < folders->count; i++) {
        char *inner = glia_format(error, "%s/", folders->items[i]);
        if (!inner)
            return false;
        const char *ending = ending_in(r, inner);
        int fit = ending ? 1 + (glia_part_of_path("", glia_base_name(folders->items[i]), true) == part) : 0;
        equals = fit > best ? 1 : equals + (fit && fit == best);
        if (fit <= best) {
            free(inner);
            continue;
        }
        free(r->inner);
        r->inner = inner;
        r->ending = ending;
        best = fit;
    }
    r->found = best > 0;
    r->picture = r->found ? (int)max64(r->picture, 0) : r->picture;
    return equals < 2 || glia_fail(error, GLIA_ERROR_DATA,
                                   "%s: \"%s\" is in %s and in another folder; give the pictures' whole paths", r->path,
                                   r->first, r->inner);
}

static bool look_beside(reading *r, const glia_settings *settings, glia_error *error) {
    const char *name = glia_csv_layout(r->csv)->names[0];
    bool listed = r->picture >= 0 ||
                  glia_is_one_of(name, strlen(name), "id image_id imageid id_code image image_name img file filename");
    if (r->found || !*r->first ||
        (!glia_settings_text(settings, "input", NULL) && !(listed && (r->columns == 2 || r->only_flags))))
        return true;
    string_list folders = {0};
    char *home = glia_format(error, "%.*s", (int)(glia_base_name(r->path) - r->path), r->path);
    bool ok =
        home && glia_list_folder(*home ? home : ".", NULL, &folders, NULL, error) && choose_folder(r, &folders, error);
    glia_strings_free(&folders);
    free(home);
    return ok;
}

/* ---- The columns ---- */

static bool open_list(reading *r, const glia_settings *settings, glia_error *error) {
    csv_options options = {glia_settings_text(settings, "encoding", NULL)};
    if (!(r->csv = glia_csv_open(r->path, options, error)))
        return false;
    if (picture_column(glia_csv_layout(r->csv)->names, glia_csv_layout(r->csv)->columns) >= 0) {
        glia_csv_close(r->csv);
        options.no_header = true;
        if (!(r->csv = glia_csv_open(r->path, options, error)))
            return false;
    }
    const char *group = glia_settings_text(settings, "group", NULL);
    r->columns = glia_csv_layout(r->csv)->columns;
    r->picture = r->target = -1;
    r->group = group ? glia_csv_require(r->csv, group, error) : -1;
    r->only_flags = true;
    return (!group || r->group >= 0) && glia_csv_preview(r->csv, preview, r, error) && look_beside(r, settings, error);
}

/* A table of measurements may name each row's picture too, so a wide table counts only if the pictures are there. */
bool glia_is_image_list(const char *path, const glia_settings *settings) {
    reading r = {path};
    bool opened = glia_csv_is_named(path) && open_list(&r, settings, NULL);
    bool listed = r.found || (opened && r.picture >= 0 && r.columns == 2);
    glia_csv_close(r.csv);
    free(r.inner);
    return listed;
}

static bool choose_columns(reading *r, const glia_settings *settings, label_form form, glia_error *error) {
    const char *target = glia_settings_text(settings, "target", NULL);
    const char *separator = glia_settings_text(settings, "separator", form == LABELS_ONE ? "none" : ";|,");
    int others = r->columns - 1 - (r->group >= 0);
    r->separators = strcmp(separator, "none") == 0 ? "" : strcmp(separator, "space") == 0 ? " " : separator;
    if (r->picture < 0 || others < 1)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: it needs a column of pictures' paths, such as cats/1.jpg, and one of labels", r->path);
    if (target)
        return (r->target = glia_csv_require(r->csv, target, error)) >= 0;
    for (int i = 0; !(r->only_flags && others > 1) && i < r->columns; i++)
        r->target = i == r->picture || i == r->group ? r->target : i;
    return true;
}

/* ---- Rows ---- */

/* Spellings that differ only in letter case, underscores or Unicode form are one class. -1 when out of memory. */
static int64_t class_of(reading *r, const char *text, size_t length, glia_error *error) {
    char *name = glia_format(error, "%.*s", (int)length, text);
    int64_t label = name ? glia_names_find_value(&r->classes, name) : -1;
    const char *known = label < 0 ? NULL : vocabulary_word(&r->classes.exact, (size_t)label);
    if (name && !known)
        label = glia_names_add(&r->classes, name, error);
    else if (name && strcmp(name, known) != 0 &&
             !glia_note(r->notes, NOTE_REPAIRED, r->path, r->line, error, "\"%s\" is read as \"%s\"", name, known))
        label = -1;
    free(name);
    return label;
}

static bool add_label(reading *r, image_list *list, size_t picture, const char *name, size_t length,
                      glia_error *error) {
    for (; length && *name == ' '; length--)
        name++;
    while (length && name[length - 1] == ' ')
        length--;
    if (!length)
        return true;
    int64_t label = class_of(r, name, length, error);
    if (label < 0 ||
        !glia_grow(&list->labels, &list->label_capacity, list->label_count + 1, sizeof *list->labels, error))
        return false;
    list->labels[list->label_count++] = (picture_label){picture, (int32_t)label};
    return true;
}

static bool add_labels(reading *r, image_list *list, size_t picture, const csv_row *row, glia_error *error) {
    bool ok = true;
    for (const char *name = r->target < 0 ? "" : row->cells[r->target]; ok && *name; name += *name != '\0') {
        size_t length = strcspn(name, r->separators);
        ok = add_label(r, list, picture, name, length, error);
        name += length;
    }
    for (int i = 0; ok && r->target < 0 && i < r->columns; i++) {
        const char *name = glia_csv_layout(r->csv)->names[i];
        if (i == r->picture || i == r->group || strcmp(row->cells[i], "0") == 0)
            continue;
        ok = strcmp(row->cells[i], "1") == 0
                 ? add_label(r, list, picture, name, strlen(name), error)
                 : glia_fail(error, GLIA_ERROR_DATA, "%s:%" PRId64 ": column \"%s\" holds \"%s\"; expected 0 or 1",
                             r->path, row->line, name, row->cells[i]);
    }
    return ok;
}

static bool add_row(reading *r, image_list *list, const csv_row *row, glia_error *error) {
    if (!row->lengths[r->picture])
        return glia_note(r->notes, NOTE_SKIPPED, r->path, row->line, error, "it names no picture");
    r->line = row->line;
    size_t known = r->paths.count;
    char *path = path_of(r, row->cells[r->picture], error);
    int64_t picture = path ? glia_vocabulary_add(&r->paths, path, strlen(path), error) : -1;
    free(path);
    if (picture < 0 || !glia_grow(&r->lines, &r->line_capacity, r->paths.count, sizeof *r->lines, error) ||
        (r->group >= 0 &&
         !glia_grow(&list->groups, &list->group_capacity, r->paths.count, sizeof *list->groups, error)))
        return false;
    if ((size_t)picture == known)
        r->lines[picture] = row->line;
    if (r->group >= 0) /* a picture with no group is in one of its own */
        list->groups[picture] = hash_bytes(row->lengths[r->group] ? 0 : (uint64_t)picture + 1, row->cells[r->group],
                                           row->lengths[r->group]);
    return add_labels(r, list, (size_t)picture, row, error);
}

/* ---- The whole ---- */

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool sort_classes(const reading *r, image_list *list, glia_error *error) {
    string_list *names = &list->classes;
    for (size_t i = 0; i < r->classes.exact.count; i++)
        if (!glia_strings_add(names, error, "%s", vocabulary_word(&r->classes.exact, i)))
            return false;
    if (!names->count)
        return glia_fail(error, GLIA_ERROR_DATA, "%s: no picture has a label", r->path);
    qsort((void *)names->items, names->count, sizeof *names->items, by_name);
    for (picture_label *l = list->labels; l < list->labels + list->label_count; l++) {
        const char *name = vocabulary_word(&r->classes.exact, (size_t)l->label);
        l->label = (int32_t)((const char **)bsearch((const void *)&name, (const void *)names->items, names->count,
                                                    sizeof name, by_name) -
                             names->items);
    }
    return true;
}

/* Where every other picture has one label, a picture with none is yet to be labelled. */
static bool keep_pictures(const reading *r, image_list *list, label_form form, glia_error *error) {
    size_t *places = glia_allocate(r->paths.count, sizeof *places, error); /* at first, one more than a label */
    if (!places)
        return false;
    for (const picture_label *l = list->labels; l < list->labels + list->label_count; l++) {
        list->several |= places[l->picture] && places[l->picture] != (size_t)l->label + 1;
        places[l->picture] = (size_t)l->label + 1;
    }
    bool keep_all = list->several || form == LABELS_SEVERAL || (r->target < 0 && form != LABELS_ONE), ok = true;
    for (size_t i = 0; ok && i < r->paths.count; i++) {
        if (!places[i] && !keep_all) {
            ok = glia_note(r->notes, NOTE_SKIPPED, r->path, r->lines[i], error, "it has no label");
            continue;
        }
        list->several |= !places[i];
        places[i] = list->paths.count;
        if (list->groups)
            list->groups[places[i]] = list->groups[i];
        ok = glia_strings_add(&list->paths, error, "%s", vocabulary_word(&r->paths, i));
    }
    for (picture_label *l = list->labels; ok && l < list->labels + list->label_count; l++)
        l->picture = places[l->picture];
    free(places);
    return ok;
}

bool glia_image_list_read(const char *path, const glia_settings *settings, label_form form, image_list *list,
                          input_notes *notes, glia_error *error) {
    reading r = {path, .notes = notes};
    bool ok = open_list(&r, settings, error) && choose_columns(&r, settings, form, error);
    if (ok && r.target >= 0 && r.columns > 2 + (r.group >= 0) && !glia_settings_text(settings, "target", NULL))
        snprintf(list->guessed, sizeof list->guessed, "%s", glia_csv_layout(r.csv)->names[r.target]);
    for (csv_row row; ok && (ok = glia_csv_next(r.csv, &row, error)) && row.cells;)
        ok = add_row(&r, list, &row, error);
    ok = ok && sort_classes(&r, list, error) && keep_pictures(&r, list, form, error);
    glia_csv_close(r.csv);
    glia_vocabulary_free(&r.paths);
    glia_names_free(&r.classes);
    free(r.lines);
    free(r.inner);
    return ok;
}

void glia_image_list_free(image_list *list) {
    glia_strings_free(&list->paths);
    glia_strings_free(&list->classes);
    free(list->labels);
    free(list->groups);
    *list = (image_list){0};
}
