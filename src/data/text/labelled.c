#include "data/text/labelled.h"

#include "base/error.h"
#include "data/table/cell.h"
#include "data/table/csv.h"
#include "data/table/text.h"
#include "data/walk.h"
#include "formats/json.h"

#include <stdlib.h>
#include <string.h>

#define LABEL_PREFIX "__label__"
#define TEXT_NAMES "text sentence review tweet"
#define LABEL_NAMES "label labels class category sentiment target tags"

const glia_setting glia_labelled_settings[] = {
    {"text", GLIA_SETTING_TEXT, NULL, "the column or key that has the texts; by default the longest"},
    {"target", GLIA_SETTING_TEXT, NULL, "the one that has the labels; by default one called so, or the last"},
    {"separator", GLIA_SETTING_TEXT, NULL, "what parts a cell's labels: characters, space or none"},
    {"header", GLIA_SETTING_FLAG, NULL, "whether the first row names the columns"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the file's encoding, if it is not UTF-8"},
    {0},
};

/* What the first rows show of one column. */
typedef struct {
    token_survey survey;
    size_t bytes;
    bool not_flags, has_its_name;
} column_look;

struct labelled_reader {
    const char *path;
    labelled_options options;
    const char *separators, *group;
    token_list labels, words;
    region scratch; /* for one text */

    text_reader *lines;
    bool is_json;
    json_t *object, *first; /* the current line, and the one that the keys are taken from */

    csv_reader *csv;
    column_look *looks;
    size_t rows;
    bool no_header;
    int text, target, group_column; /* with no target, each column of 0 and 1 is a label */
};

static bool is_named(const char *name, const char *names) {
    return glia_is_one_of(name, strlen(name), names);
}

static bool add_label(labelled_reader *r, token label, glia_error *error) {
    trim_cell(&label.text, &label.length);
    if (!glia_grow(&r->labels.items, &r->labels.capacity, r->labels.count + 1, sizeof label, error))
        return false;
    r->labels.items[r->labels.count] = label;
    r->labels.count += label.length > 0;
    return true;
}

/* ---- CSV ---- */

static void look_at_row(const csv_row *row, void *user) {
    labelled_reader *r = user;
    const csv_layout *layout = glia_csv_layout(r->csv);
    r->rows++;
    for (int i = 0; i < layout->columns; i++) {
        column_look *look = &r->looks[i];
        glia_survey_tokens(&look->survey, (token){row->cells[i], row->lengths[i]});
        look->bytes += row->lengths[i];
        look->not_flags |= !is_named(row->cells[i], "0 1");
        look->has_its_name |= strcmp(row->cells[i], layout->names[i]) == 0;
    }
}

/* Roughly. */
static double words_in(token_survey survey) {
    return (double)(survey.chunks - survey.unspaced_chunks) + (double)survey.unspaced / 1.5;
}

static bool look_at_columns(labelled_reader *r, glia_error *error) {
    glia_csv_close(r->csv);
    free(r->looks);
    r->looks = NULL;
    r->rows = 0;
    r->text = 0;
    r->csv = glia_csv_open(
        r->path, (csv_options){glia_settings_text(r->options.settings, "encoding", NULL), r->no_header}, error);
    int columns = r->csv ? glia_csv_layout(r->csv)->columns : 0;
    if (!r->csv || !(r->looks = glia_allocate((size_t)columns, sizeof *r->looks, error)) ||
        !glia_csv_preview(r->csv, look_at_row, r, error))
        return false;
    for (int i = 0; i < columns; i++) {
        double more = words_in(r->looks[i].survey) - words_in(r->looks[r->text].survey);
        r->text = more > 0 || (more == 0 && r->looks[i].bytes > r->looks[r->text].bytes) ? i : r->text;
    }
    return true;
}

/* The first row is data if its label comes again below, or its text is a sentence. */
static bool lacks_header(const labelled_reader *r) {
    const csv_layout *layout = glia_csv_layout(r->csv);
    token_survey name = {0};
    glia_survey_tokens(&name, (token){layout->names[r->text], strlen(layout->names[r->text])});
    bool lacks = layout->columns <= 2 && words_in(name) > 6;
    for (int i = 0; i < layout->columns; i++)
        lacks |= i != r->text && r->looks[i].has_its_name;
    return lacks && (!r->options.text || glia_csv_find(r->csv, r->options.text) < 0);
}

static bool open_csv(labelled_reader *r, glia_error *error) {
    r->no_header = !glia_settings_flag(r->options.settings, "header", true);
    if (!look_at_columns(r, error))
        return false;
    if (glia_settings_text(r->options.settings, "header", NULL) || !lacks_header(r))
        return true;
    r->no_header = true;
    return look_at_columns(r, error);
}

/* Whether the column could hold labels. */
static bool is_spare(const labelled_reader *r, int column) {
    const char *name = glia_csv_layout(r->csv)->names[column];
    size_t length = strlen(name);
    for (const char *at = glia_settings_text(r->options.settings, "ignore", ""); *at; at += *at == ',') {
        token ignored = {at, strcspn(at, ",")};
        at += ignored.length;
        trim_cell(&ignored.text, &ignored.length);
        if (ignored.length == length && strncasecmp(ignored.text, name, length) == 0)
            return false;
    }
    return column != r->text && column != r->group_column && !is_named(name, "id idx index") &&
           !(length > 3 && is_named(name + length - 3, "_id") && !glia_is_one_of(name, length - 3, LABEL_NAMES));
}

static bool choose_columns(labelled_reader *r, glia_error *error) {
    const csv_layout *layout = glia_csv_layout(r->csv);
    const char *text = glia_settings_text(r->options.settings, "text", r->no_header ? NULL : r->options.text);
    const char *target = glia_settings_text(r->options.settings, "target", r->no_header ? NULL : r->options.target);
    r->target = r->group_column = -1;
    if ((text && (r->text = glia_csv_require(r->csv, text, error)) < 0) ||
        (r->group && (r->group_column = glia_csv_require(r->csv, r->group, error)) < 0))
        return false;
    if (r->options.unlabelled)
        return true;
    if (target)
        return (r->target = glia_csv_require(r->csv, target, error)) >= 0 &&
               (r->target != r->text ||
                glia_fail(error, GLIA_ERROR_ARGUMENT,
                          "%s: \"%s\" seems to hold the texts; --set text=COLUMN says which does", r->path, target));
    int flags = 0, named = -1, last = -1;
    for (int i = 0; i < layout->columns; i++)
        if (is_spare(r, i)) {
            flags += !r->looks[i].not_flags;
            named = named < 0 || is_named(layout->names[i], "label labels")
                        ? (is_named(layout->names[i], LABEL_NAMES) ? i : -1)
                        : named;
            last = i;
        }
    r->target = named >= 0 ? named : flags > 1 && !r->looks[last].not_flags ? -1 : last;
    return last >= 0 || glia_fail(error, GLIA_ERROR_DATA, "%s: it needs a column of texts and one of labels", r->path);
}

static bool is_flag_column(const labelled_reader *r, int column) {
    return r->target < 0 && !r->looks[column].not_flags && is_spare(r, column);
}

/* Takes off a pair of the marks, such as "[]" or "''", if the text lies between them. */
static bool unwrap(token *text, const char *marks) {
    trim_cell(&text->text, &text->length);
    bool wrapped = text->length >= 2 && text->text[0] == marks[0] && text->text[text->length - 1] == marks[1];
    *text = wrapped ? (token){text->text + 1, text->length - 2} : *text;
    return wrapped;
}

/* A cell may be a list as Python or JSON writes it, which may be empty. */
static bool read_label_cell(labelled_reader *r, token cell, labelled_text *next, glia_error *error) {
    bool ok = true,
         listed = next->labelled = cell.length > 1 && strchr("'\" ]0123456789", cell.text[1]) && unwrap(&cell, "[]");
    for (const char *at = cell.text, *end = at + cell.length; ok && at < end; at++) {
        token label = {at, (size_t)min64((int64_t)strcspn(at, r->separators), end - at)};
        at += label.length;
        if (listed && !unwrap(&label, "''"))
            unwrap(&label, "\"\"");
        ok = add_label(r, label, error);
    }
    return ok;
}

static bool read_cells(labelled_reader *r, const csv_row *row, labelled_text *next, glia_error *error) {
    bool ok = r->target < 0 || glia_cell_is_missing(row->cells[r->target], row->lengths[r->target], false) ||
              read_label_cell(r, (token){row->cells[r->target], row->lengths[r->target]}, next, error);
    for (int i = 0; ok && i < glia_csv_layout(r->csv)->columns; i++) {
        const char *name = glia_csv_layout(r->csv)->names[i];
        if (is_flag_column(r, i) && strcmp(row->cells[i], "0") != 0)
            ok = strcmp(row->cells[i], "1") == 0
                     ? add_label(r, (token){name, strlen(name)}, error)
                     : glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: column \"%s\" holds \"%s\"; expected 0 or 1",
                                 r->path, (long long)row->line, name, row->cells[i]);
    }
    return ok;
}

static bool next_row(labelled_reader *r, labelled_text *next, glia_error *error) {
    csv_row row;
    if (!glia_csv_next(r->csv, &row, error))
        return false;
    if (!row.cells)
        return true;
    *next = (labelled_text){{row.cells[r->text], row.lengths[r->text]},
                            .labelled = r->target < 0,
                            .group = r->group ? row.cells[r->group_column] : NULL,
                            .line = row.line};
    return r->options.unlabelled || read_cells(r, &row, next, error);
}

/* Beside other columns, texts must be long or be called so, since names and addresses have a few words too. */
static bool has_texts(const labelled_reader *r) {
    int others = 0;
    for (int i = 0; i < glia_csv_layout(r->csv)->columns; i++)
        others += is_spare(r, i) && i != r->target && !is_flag_column(r, i);
    const token_survey *survey = &r->looks[r->text].survey;
    double words = words_in(*survey) / (double)max64((int64_t)r->rows, 1);
    bool called_so = is_named(glia_csv_layout(r->csv)->names[r->text], TEXT_NAMES);
    return others <= 4 && words >= (called_so ? 2.5 : others ? 10 : r->target < 0 ? 5 : 2.5);
}

/* ---- JSON Lines ---- */

static void choose_keys(labelled_reader *r) {
    const char *key, *longest = NULL, *named = NULL, *last = NULL;
    json_t *value;
    r->first = json_incref(r->object);
    json_object_foreach (r->first, key, value)
        if (json_is_string(value) && !is_named(key, LABEL_NAMES " id") &&
            (!longest || (strcmp(longest, "text") != 0 &&
                          (strcmp(key, "text") == 0 ||
                           json_string_length(value) > json_string_length(json_object_get(r->first, longest))))))
            longest = key;
    r->options.text = glia_settings_text(r->options.settings, "text",
                                         r->options.text ? r->options.text
                                         : longest       ? longest
                                                         : "text");
    json_object_foreach (r->first, key, value) {
        named = !named && is_named(key, LABEL_NAMES) ? key : named;
        last = strcmp(key, r->options.text) != 0 && !is_named(key, "id") ? key : last;
    }
    r->options.target = glia_settings_text(r->options.settings, "target",
                                           r->options.target ? r->options.target
                                           : named           ? named
                                           : last            ? last
                                                             : "label");
}

/* A string as it is, and anything else as JSON writes it. */
static const char *plain_text(labelled_reader *r, const json_t *value, glia_error *error) {
    if (!value || json_is_null(value) || json_is_string(value))
        return json_is_string(value) ? json_string_value(value) : "";
    char *dumped = glia_json_dump(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15), error);
    const char *text = dumped ? glia_region_format(&r->scratch, "%s", dumped) : NULL;
    free(dumped);
    if (!text)
        glia_fail_memory(error);
    return text;
}

static bool read_object(labelled_reader *r, text_line line, labelled_text *next, glia_error *error) {
    if (*line.bytes == '[')
        return glia_fail(error, GLIA_ERROR_DATA,
                         "expected one JSON object on each line; `jq -c '.[]'` turns an array into that");
    json_decref(r->object);
    if (!(r->object = glia_json_parse(line.bytes, line.length, error)))
        return false;
    if (!json_is_object(r->object))
        return glia_fail(error, GLIA_ERROR_DATA, "expected one JSON object on each line");
    if (!r->first)
        choose_keys(r);
    const json_t *text = json_object_get(r->object, r->options.text),
                 *labels = json_object_get(r->object, r->options.target);
    if (!json_is_string(text))
        return glia_fail(error, GLIA_ERROR_DATA, "it has no text under \"%s\"; --set text=KEY says where that is",
                         r->options.text);
    next->text = (token){json_string_value(text), json_string_length(text)};
    next->labelled = json_is_array(labels);
    bool ok = !r->group || (next->group = plain_text(r, json_object_get(r->object, r->group), error));
    for (size_t i = 0; ok && i < (next->labelled ? json_array_size(labels) : 1); i++) {
        const char *label = plain_text(r, next->labelled ? json_array_get(labels, i) : labels, error);
        ok = label && add_label(r, (token){label, strlen(label)}, error);
    }
    return ok;
}

/* ---- Lines ---- */

static bool is_label(token word) {
    return word.length >= strlen(LABEL_PREFIX) && memcmp(word.text, LABEL_PREFIX, strlen(LABEL_PREFIX)) == 0;
}

/* Labels may stand at either end. */
static bool read_line(labelled_reader *r, token line, labelled_text *next, glia_error *error) {
    next->text = line;
    if (!memmem(line.text, line.length, LABEL_PREFIX, strlen(LABEL_PREFIX)))
        return true;
    if (!glia_tokenize(TOKENS_SPACED, NULL, line, &r->words, error))
        return false;
    const token *first = r->words.items, *end = first + r->words.count;
    while (first < end && (is_label(*first) || is_label(end[-1]))) {
        token word = is_label(*first) ? *first++ : *--end;
        if (!add_label(r, (token){word.text + strlen(LABEL_PREFIX), word.length - strlen(LABEL_PREFIX)}, error))
            return false;
    }
    next->text =
        first < end ? (token){first->text, (size_t)(end[-1].text - first->text) + end[-1].length} : (token){""};
    return true;
}

static bool is_blank(text_line line) {
    trim_cell(&line.bytes, &line.length);
    return line.length == 0;
}

static bool next_line(labelled_reader *r, labelled_text *next, glia_error *error) {
    text_line line;
    do
        if (!glia_text_next(r->lines, &line, error))
            return false;
    while (line.bytes && (r->is_json || !r->options.unlabelled) && is_blank(line));
    next->line = line.number;
    if (!line.bytes)
        return true;
    return (r->is_json ? read_object(r, line, next, error)
                       : read_line(r, (token){line.bytes, line.length}, next, error)) ||
           glia_fail_within(error, "%s:%lld", glia_text_name(r->lines), (long long)line.number);
}

/* ---- Any form ---- */

/* Under any name, a file of labels has columns if its first line has a tab and is not fastText's. */
static bool has_columns(const labelled_reader *r) {
    if (r->is_json || r->options.unlabelled || strcmp(r->path, "-") == 0)
        return false;
    text_reader *lines = glia_text_open(r->path, glia_settings_text(r->options.settings, "encoding", NULL), NULL);
    text_line line = {0};
    bool tabbed = lines && glia_text_next(lines, &line, NULL) && line.bytes && memchr(line.bytes, '\t', line.length) &&
                  !memmem(line.bytes, line.length, LABEL_PREFIX, strlen(LABEL_PREFIX));
    glia_text_close(lines);
    return tabbed;
}

labelled_reader *glia_labelled_open(const char *path, labelled_options options, glia_error *error) {
    labelled_reader *r = glia_allocate(1, sizeof *r, error);
    if (!r)
        return NULL;
    const char *separator = glia_settings_text(options.settings, "separator", options.one_label ? "none" : ";|,");
    *r = (labelled_reader){path, options,
                           strcmp(separator, "none") == 0    ? ""
                           : strcmp(separator, "space") == 0 ? " "
                                                             : separator,
                           glia_settings_text(options.settings, "group", NULL),
                           .is_json = glia_has_extension(path, "jsonl json ndjson")};
    if (glia_csv_is_named(path) || has_columns(r)
            ? open_csv(r, error) && choose_columns(r, error)
            : (r->lines = glia_text_open(path, glia_settings_text(options.settings, "encoding", NULL), error)) != NULL)
        return r;
    glia_labelled_close(r);
    return NULL;
}

void glia_labelled_close(labelled_reader *r) {
    if (!r)
        return;
    glia_csv_close(r->csv);
    glia_text_close(r->lines);
    glia_region_free(&r->scratch);
    json_decref(r->object);
    json_decref(r->first);
    free(r->looks);
    free(r->labels.items);
    free(r->words.items);
    free(r);
}

bool glia_labelled_next(labelled_reader *r, labelled_text *next, glia_error *error) {
    *next = (labelled_text){0};
    r->labels.count = 0;
    glia_region_free(&r->scratch);
    bool ok = r->csv ? next_row(r, next, error) : next_line(r, next, error);
    next->labels = r->labels.items;
    next->label_count = r->labels.count;
    next->labelled |= next->label_count > 0;
    return ok;
}

bool glia_labelled_would_wait(const labelled_reader *r) {
    return r->csv ? glia_csv_would_wait(r->csv) : glia_text_would_wait(r->lines);
}

const char *glia_labelled_column(const labelled_reader *r, bool labels) {
    int column = labels ? r->target : r->text;
    if (r->csv)
        return r->no_header || column < 0 ? NULL : glia_csv_layout(r->csv)->names[column];
    return !r->is_json ? NULL : labels ? r->options.target : r->options.text;
}

bool glia_is_labelled_text(const char *path, const glia_settings *settings) {
    if (strcmp(path, "-") == 0 || glia_is_folder(path))
        return false;
    labelled_reader *r = glia_labelled_open(path, (labelled_options){settings}, NULL);
    labelled_text first;
    bool found = glia_settings_text(settings, "text", NULL) ||
                 (r && (r->csv ? has_texts(r) : r->is_json || (glia_labelled_next(r, &first, NULL) && first.labelled)));
    glia_labelled_close(r);
    return found;
}
