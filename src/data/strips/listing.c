#include "data/strips/listing.h"

#include "base/error.h"
#include "base/random.h"
#include "data/audio/sound.h"
#include "data/boxes/icdar.h"
#include "data/image_file.h"
#include "data/strips/spelling.h"
#include "data/table/csv.h"
#include "data/table/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const glia_setting glia_listing_settings[] = {
    {"target", GLIA_SETTING_TEXT, NULL, "in a list with a header, the column of texts or labels"},
    {"group", GLIA_SETTING_TEXT, NULL, "there, a column whose rows stay on one side of the split, such as the speaker"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the encoding of the lists and texts, if it is not UTF-8"},
    {0},
};

enum { MOST_COLUMNS = 64, TITLE_ROWS = 10 };

typedef struct {
    listing *list;
    listing_options options;
    const char *encoding;
    size_t most; /* items after which to stop */
} reading;

static bool has_medium_name(const reading *r, const char *path) {
    return r->options.audio ? glia_has_sound_name(path) : glia_has_picture_name(path);
}

static const char *medium(const reading *r) {
    return r->options.audio ? "recordings" : "pictures";
}

static const char *keep(const reading *r, const char *text) {
    return glia_region_format(&r->list->text, "%s", text);
}

/* The item's strings are the listing's own already, or NULL if memory ran out. */
static bool add(const reading *r, listed item, const char *text, size_t length, const char *format, glia_error *error) {
    listing *list = r->list;
    char *tidy = glia_tidy_text(text, length, error);
    if (!tidy)
        return glia_fail_within(error, "%s", item.source ? item.source : "");
    item.text = keep(r, tidy);
    free(tidy);
    if (!item.path || !item.source || !item.text)
        return glia_fail_memory(error);
    if (!glia_grow(&list->items, &list->capacity, list->count + 1, sizeof *list->items, error))
        return false;
    list->items[list->count++] = item;
    list->format = list->format ? list->format : format;
    return true;
}

/* ---- Lists ---- */

typedef struct {
    const reading *r;
    const char *path;
    int file, text, group; /* columns; `file` is -1 until the first row that names one */
    int columns;
    string_list header;
    const char *base; /* paths start from its folder */
} table;

static int column_named(const table *t, const char *name) {
    for (size_t i = 0; i < t->header.count; i++)
        if (strcasecmp(t->header.items[i], name) == 0)
            return (int)i;
    return -1;
}

static bool find_column(const table *t, const char *key, int *column, glia_error *error) {
    const char *name = glia_settings_text(t->r->options.settings, key, NULL);
    return !name || (*column = column_named(t, name)) >= 0 ||
           glia_fail(error, GLIA_ERROR_ARGUMENT, "%s has no header with the column \"%s\"", t->path, name);
}

static bool choose_columns(table *t, int count, int64_t line, glia_error *error) {
    static const char *const names[] = {"text",  "transcript", "transcription", "sentence",
                                        "words", "label",      "class",         "category"};
    t->columns = t->header.count > 2 ? (int)t->header.count : count;
    for (size_t i = 0; t->text < 0 && i < COUNT_OF(names); i++)
        t->text = column_named(t, names[i]);
    if (t->text < 0 && t->columns <= 2)
        t->text = !t->file;
    return find_column(t, "target", &t->text, error) && find_column(t, "group", &t->group, error) &&
           (t->text >= 0 ||
            glia_fail(error, GLIA_ERROR_DATA,
                      "%s:%" PRId64 ": it has %d columns; give it a header, and name the one of texts with --target",
                      t->path, line, t->columns));
}

static bool names_a_file(const char *base, const char *cell) {
    char *path = glia_path_from(base, cell, NULL);
    bool found = path && access(path, F_OK) == 0;
    free(path);
    return found;
}

/* If the first file is not beside the list, they are all in the folder there that has the list's name, or in the only
 * one that holds it, as in Common Voice's clips/. */
static bool find_base(table *t, const char *cell, glia_error *error) {
    if (names_a_file(t->base = t->path, cell))
        return true;
    size_t length, holders = 0;
    const char *stem = glia_stem_of(t->path, &length), *holder = NULL;
    char *parent =
        stem > t->path ? glia_format(error, "%.*s", (int)(stem - t->path), t->path) : glia_format(error, ".");
    string_list folders = {0};
    bool ok = parent != NULL, namesake = false;
    if (ok)
        glia_list_folder(parent, NULL, &folders, NULL, NULL);
    for (size_t i = 0; ok && !namesake && i < folders.count; i++) {
        const char *name = glia_base_name(folders.items[i]),
                   *base = glia_region_format(&t->r->list->text, "%s/", folders.items[i]);
        if ((ok = base || glia_fail_memory(error)) && names_a_file(base, cell)) {
            namesake = strlen(name) == length && strncmp(name, stem, length) == 0;
            holder = base;
            holders++;
        }
    }
    t->base = namesake || holders == 1 ? holder : t->path;
    glia_strings_free(&folders);
    free(parent);
    return ok;
}

static bool add_row(table *t, const char *const *cells, int count, int64_t line, glia_error *error) {
    const reading *r = t->r;
    for (int i = 0; t->file < 0 && i < count; i++)
        if (has_medium_name(r, cells[i])) {
            t->file = i;
            if (!choose_columns(t, count, line, error) || !find_base(t, cells[i], error))
                return false;
        }
    if (t->file < 0) { /* the last such row is the header */
        glia_strings_free(&t->header);
        for (int i = 0; i < count; i++)
            if (!glia_strings_add(&t->header, error, "%s", cells[i]))
                return false;
        return true;
    }
    if (t->file >= count || !has_medium_name(r, cells[t->file]))
        return glia_note(r->options.notes, NOTE_SKIPPED, t->path, line, error, "it names none of the %s", medium(r));
    if (count > t->columns && count > 2)
        return glia_fail(error, GLIA_ERROR_DATA, "%s:%" PRId64 ": it has %d columns, and the rows above have %d",
                         t->path, line, count, t->columns);
    const char *text = t->text < count ? cells[t->text] : "";
    const char *group = t->group >= 0 && t->group < count ? cells[t->group] : "";
    if (r->options.classes && !*text)
        return glia_note(r->options.notes, NOTE_SKIPPED, t->path, line, error, "it has no label");
    char *path = glia_path_from(t->base, cells[t->file], error);
    listed item = {path ? keep(r, path) : NULL, .source = t->path, line,
                   *group ? hash_bytes(0, group, strlen(group)) : 0};
    free(path);
    return add(r, item, text, strlen(text), "a list of paths and texts", error);
}

static bool wants_more(const table *t, int64_t line) {
    return t->r->list->count < t->r->most && (t->file >= 0 || line < TITLE_ROWS);
}

static bool read_commas(table *t, glia_error *error) {
    csv_reader *csv = glia_csv_open(t->path, (csv_options){t->r->encoding, true}, error);
    bool ok = csv != NULL;
    for (csv_row row = {0}; ok && wants_more(t, row.line) && (ok = glia_csv_next(csv, &row, error)) && row.cells;)
        ok = add_row(t, row.cells, glia_csv_layout(csv)->columns, row.line, error);
    glia_csv_close(csv);
    return ok;
}

/* Quotation marks are part of a text, unless they enclose it all and any within are doubled, as programs write them. */
static char *plain_cell(char *cell) {
    cell += strspn(cell, " ");
    char *end = cell + strlen(cell);
    while (end > cell && end[-1] == ' ')
        *--end = '\0';
    bool quoted = end - cell >= 2 && *cell == '"' && end[-1] == '"';
    for (const char *c = cell + 1; quoted && c < end - 1; c++)
        quoted = *c != '"' || (*++c == '"' && c < end - 1);
    if (!quoted)
        return cell;
    char *to = cell;
    for (const char *c = cell + 1; c < end - 1; c += 1 + (*c == '"'))
        *to++ = *c;
    *to = '\0';
    return cell;
}

/* A line with no tab is parted where a file's name ends. */
static int split_line(const reading *r, char *line, const char **cells) {
    int count = 0;
    for (char *c = line; !strchr(line, '\t') && *(c += strcspn(c, " |,;")); c++) {
        char mark = *c;
        *c = '\0';
        *c = has_medium_name(r, line) ? '\t' : mark;
    }
    while (line && count < MOST_COLUMNS)
        cells[count++] = plain_cell(strsep(&line, "\t"));
    while (count && !*cells[count - 1])
        count--;
    return count;
}

static bool read_tabs(table *t, glia_error *error) {
    text_reader *reader = glia_text_open(t->path, t->r->encoding, error);
    bool ok = reader != NULL;
    for (text_line line = {0};
         ok && wants_more(t, line.number) && (ok = glia_text_next(reader, &line, error)) && line.bytes;) {
        const char *cells[MOST_COLUMNS];
        char *copy = glia_format(error, "%.*s", (int)line.length, line.bytes);
        int count = copy ? split_line(t->r, copy, cells) : 0;
        ok = copy && (!count || add_row(t, cells, count, line.number, error));
        free(copy);
    }
    glia_text_close(reader);
    return ok;
}

static bool read_list(const reading *r, const char *path, glia_error *error) {
    table t = {r, keep(r, path), -1, -1, -1};
    bool ok = t.path ? (glia_has_extension(path, "csv") ? read_commas : read_tabs)(&t, error) : glia_fail_memory(error);
    glia_strings_free(&t.header);
    return ok;
}

/* ---- A text beside each file ---- */

static bool add_box(const reading *r, listed item, const char *line, glia_error *error) {
    float *corners = glia_region_allocate(&r->list->text, 8, sizeof *corners);
    const char *text = corners ? glia_icdar_row(line, false, corners) : NULL;
    if (!text)
        return corners ? glia_note(r->options.notes, NOTE_SKIPPED, item.source, item.line, error,
                                   "expected eight coordinates and a text, with commas between")
                       : glia_fail_memory(error);
    item.corners = corners;
    item.group = hash_bytes(0, item.path, strlen(item.path));
    return strcmp(text, ICDAR_ILLEGIBLE) == 0 || add(r, item, text, strlen(text), "pages with ICDAR boxes", error);
}

static bool read_beside(const reading *r, listed item, glia_error *error) {
    text_reader *reader = glia_text_open(item.source, r->encoding, error);
    char *whole = NULL;
    size_t size = 0, capacity = 0;
    bool ok = reader != NULL, page = false;
    bool may_be_page = !r->options.audio && !strstr(glia_base_name(item.source), ".gt.");
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;) {
        if (!line.length || !(ok = glia_grow(&whole, &capacity, size + line.length + 1, 1, error)))
            continue;
        *(char *)mempcpy(whole + size, line.bytes, line.length) = '\0';
        page = page || (!size && may_be_page && glia_icdar_row(whole, false, (float[8]){0}));
        item.line = page ? line.number : 0;
        if (page)
            ok = add_box(r, item, whole, error);
        else
            whole[(size += line.length + 1) - 1] = ' ';
    }
    ok = ok && (page || add(r, item, whole ? whole : "", size, "a text file beside each", error));
    glia_text_close(reader);
    free(whole);
    return ok;
}

/* `names` has the paths of the folder's files. */
static bool add_with_text(const reading *r, const vocabulary *names, const char *path, glia_error *error) {
    static const char *const forms[][2] = {{"", ".gt.txt"}, {"", ".txt"}, {"", ".TXT"}, {"gt_", ".txt"}, {"", ".lab"}};
    size_t length;
    const char *stem = glia_stem_of(path, &length);
    for (size_t i = 0; i < 2 * COUNT_OF(forms); i++) {
        const char *const *form = forms[i % COUNT_OF(forms)];
        int kept = (int)(i < COUNT_OF(forms) ? length : strcspn(stem, ".")); /* as in 01.bin.png */
        char *name = glia_format(error, "%.*s%s%.*s%s", (int)(stem - path), path, form[0], kept, stem, form[1]);
        if (!name)
            return false;
        int64_t found = glia_vocabulary_find(names, name, strlen(name));
        free(name);
        if (found < 0)
            continue;
        listed item = {keep(r, path), .source = keep(r, vocabulary_word(names, (size_t)found))};
        return item.path && item.source ? read_beside(r, item, error) : glia_fail_memory(error);
    }
    return glia_note(r->options.notes, NOTE_SKIPPED, path, 0, error, "it has no text file beside it");
}

/* ---- Folders ---- */

static bool is_list(const reading *r, const char *path) {
    listing first = {0};
    reading trial = {&first, {r->options.audio, .settings = r->options.settings}, r->encoding, 1};
    glia_error error = {0};
    bool named = glia_csv_is_named(path), lists = read_list(&trial, path, &error) ? first.count > 0 : named;
    glia_listing_free(&first);
    return lists;
}

/* The one list that lies in the folder, or else one beside it that has its name. Sets NULL if there is none. */
static bool find_list(const reading *r, const char *folder, const char **found, glia_error *error) {
    string_list files = {0};
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    bool ok = glia_list_folder(folder, &files, NULL, NULL, error);
    size_t inside = files.count;
    ok = ok && glia_strings_add(&files, error, "%.*s.tsv", (int)length, folder) &&
         glia_strings_add(&files, error, "%.*s.csv", (int)length, folder);
    for (size_t i = 0; ok && i < files.count && !(*found && i >= inside); i++) {
        const char *file = files.items[i], *name = glia_base_name(file);
        bool likely = glia_csv_is_named(file) ||
                      glia_is_one_of(name, strlen(name), "labels.txt gt.txt transcripts.txt train.txt list.txt");
        if (!likely || access(file, F_OK) != 0 || !is_list(r, file))
            continue;
        ok = !*found
                 ? (*found = keep(r, file)) || glia_fail_memory(error)
                 : glia_fail(error, GLIA_ERROR_DATA, "%s holds several lists, such as %s and %s; give the path of one",
                             folder, glia_base_name(*found), name);
    }
    glia_strings_free(&files);
    return ok;
}

static bool add_with_class(const reading *r, const char *folder, const char *path, glia_error *error) {
    const char *inside = path + strlen(folder), *kept = keep(r, path);
    const char *slash = strchr(inside += strspn(inside, "/"), '/');
    return add(r, (listed){kept, .source = kept}, inside, slash ? (size_t)(slash - inside) : 0,
               slash ? "a folder per class" : "files", error);
}

static bool read_folder(const reading *r, const char *folder, glia_error *error) {
    string_list files = {0};
    vocabulary names = {0};
    bool ok = glia_walk(folder, &files, r->options.notes, error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = glia_vocabulary_add(&names, files.items[i], strlen(files.items[i]), error) >= 0;
    for (size_t i = 0; ok && i < files.count; i++)
        if (has_medium_name(r, files.items[i]))
            ok = r->options.classes ? add_with_class(r, folder, files.items[i], error)
                                    : add_with_text(r, &names, files.items[i], error);
    glia_vocabulary_free(&names);
    glia_strings_free(&files);
    return ok;
}

bool glia_listing_read(listing *list, const char *path, listing_options options, glia_error *error) {
    reading r = {list, options, glia_settings_text(options.settings, "encoding", NULL), SIZE_MAX};
    size_t before = list->count;
    bool given = !glia_is_folder(path) && !has_medium_name(&r, path);
    const char *file = given ? path : NULL;
    if (!options.classes && glia_is_folder(path) && !find_list(&r, path, &file, error))
        return false;
    if (!file && glia_settings_text(options.settings, "group", NULL))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "--group names a column, so it needs a list of the %s",
                         medium(&r));
    return (given || file ? read_list(&r, file, error) : read_folder(&r, path, error)) &&
           (list->count > before ||
            glia_fail(error, GLIA_ERROR_DATA, "%s: found no %s%s", path, medium(&r),
                      options.classes
                          ? ""
                          : " with texts; expected a TSV file whose lines have a path, a tab and the text, or "
                            "a NAME.gt.txt or NAME.txt beside each"));
}

void glia_listing_free(listing *list) {
    free(list->items);
    glia_region_free(&list->text);
    *list = (listing){0};
}

/* Recordings less pictures, in the folder and down its first subfolders. */
static int64_t count_recordings(const char *folder, int depth) {
    string_list files = {0}, folders = {0};
    int64_t lead = 0;
    glia_list_folder(folder, &files, &folders, NULL, NULL);
    for (size_t i = 0; i < files.count; i++)
        lead += (int)glia_has_sound_name(files.items[i]) - (int)glia_has_picture_name(files.items[i]);
    for (size_t i = 0; depth && i < folders.count && i < 2; i++)
        lead += count_recordings(folders.items[i], depth - 1);
    glia_strings_free(&files);
    glia_strings_free(&folders);
    return lead;
}

bool glia_lists_recordings(const char *path, const glia_settings *settings) {
    if (glia_is_folder(path))
        return count_recordings(path, 4) > 0;
    listing first = {0};
    reading r = {&first, {true, .settings = settings}, glia_settings_text(settings, "encoding", NULL), 8};
    bool found = false;
    if (glia_csv_is_named(path) && read_list(&r, path, NULL))
        for (size_t i = 0; i < first.count; i++)
            found |= access(first.items[i].path, F_OK) == 0;
    glia_listing_free(&first);
    return found;
}
