#include "data/table/csv.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/table/cell.h"
#include "data/table/csv_record.h"
#include "data/table/vocabulary.h"
#include "data/walk.h"

#include <glia/settings.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct csv_reader {
    csv_records records;
    csv_layout layout;
    name_set names;
    const char **name_list;
    int skipped; /* records before the first row */
    int64_t rows;
    bool total_is_value; /* an earlier row began with such a word */
};

bool glia_csv_is_named(const char *path) {
    return glia_has_extension(path, "csv tsv tab");
}

/* ---- Finding the separator and the header ---- */

enum { SURVEYED = 200 };

/* The first records under one separator. */
typedef struct {
    char separator;
    struct outline {
        size_t count, filled, width;
        bool wordy; /* no cell is a number */
        bool comment, starts_empty;
    } records[SURVEYED];
    int count;
    size_t usual; /* the commonest count of cells, preferring more than one */
    double share; /* of the records that have it */
} survey;

static struct outline outline_of(const csv_records *r) {
    struct outline outline = {r->count, r->filled, r->width, true, r->cells[0][0] == '#', !r->lengths[0]};
    double number;
    for (size_t i = 0; i < r->count && outline.wordy; i++)
        outline.wordy = glia_cell_number(r->cells[i], r->lengths[i], 0, NULL, &number) == CELL_OTHER;
    return outline;
}

/* Damage ends the survey and no more: it may come from the wrong separator, and reading will report it if not. */
static bool take_survey(csv_records *r, char separator, survey *s, glia_error *error) {
    *s = (survey){.separator = separator, .usual = 1};
    glia_error problem = {0};
    glia_records_restart(r, separator, true);
    while (s->count < SURVEYED && glia_records_next(r, &problem) && r->count)
        s->records[s->count++] = outline_of(r);
    if (problem.status != GLIA_OK && problem.status != GLIA_ERROR_DATA)
        return glia_fail(error, problem.status, "%s", problem.message);
    for (int i = 0, most = 0; i < s->count; i++) {
        int same = 0;
        for (int j = 0; j < s->count; j++)
            same += s->records[j].count == s->records[i].count;
        if (s->records[i].count > 1 && same > most) {
            most = same;
            s->usual = s->records[i].count;
            s->share = (double)same / s->count;
        }
    }
    return true;
}

static bool is_title(const survey *s, int index) {
    const struct outline *row = &s->records[index], *next = row + 1;
    size_t most = 0;
    for (int i = index + 1; i < s->count; i++)
        if (s->records[i].count == s->usual && s->records[i].filled > most)
            most = s->records[i].filled;
    if (index + 1 == s->count)
        return false;
    if (row->comment && next->wordy && row->count != s->usual)
        return true;
    if (row->filled >= most)
        return false;
    if (row->starts_empty && row->filled + 1 == most) /* pandas leaves its index unnamed */
        return false;
    return row->filled == 1 || row->count + 1 < s->usual || (next->wordy && next->filled > row->filled);
}

static bool name_columns(csv_reader *c, size_t count, bool named, glia_error *error) {
    const csv_records *r = &c->records;
    if (count > CSV_COLUMN_LIMIT)
        return glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: %zu columns are more than the limit of %d", c->layout.path,
                         (long long)r->line, count, CSV_COLUMN_LIMIT);
    for (size_t i = 0; i < count; i++) {
        char fallback[32];
        snprintf(fallback, sizeof fallback, "column %zu", i + 1);
        const char *name = named && r->lengths[i] ? r->cells[i] : fallback;
        int64_t first = glia_names_add(&c->names, name, error);
        if (first < 0)
            return false;
        if ((size_t)first < i)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%s:%lld: columns %d and %zu are both called \"%s\"; the first row must give each column "
                             "its own name",
                             c->layout.path, (long long)r->line, (int)first + 1, i + 1, name);
    }
    if (!(c->name_list = glia_allocate(count, sizeof *c->name_list, error)))
        return false;
    for (size_t i = 0; i < count; i++)
        c->name_list[i] = vocabulary_word(&c->names.exact, i);
    c->layout.names = c->name_list;
    c->layout.columns = (int)count;
    return true;
}

static bool skip_records(csv_reader *c, int count, bool head_only, glia_error *error) {
    glia_records_restart(&c->records, c->layout.separator, head_only);
    c->rows = c->layout.total_line = c->layout.repeats = 0;
    c->total_is_value = false;
    for (int i = 0; i < count; i++)
        if (!glia_records_next(&c->records, error))
            return false;
    return true;
}

static bool find_layout(csv_reader *c, bool no_header, glia_error *error) {
    survey best = {0}, tried;
    for (const char *separator = ",;\t"; *separator; separator++) {
        if (!take_survey(&c->records, *separator, &tried, error))
            return false;
        /* Commas also turn up inside cells, so the others win a tie. */
        if (!best.separator || (tried.share > 0 && tried.share >= best.share))
            best = tried;
    }
    if (best.share < 0.3 && best.count && best.records[0].count == 1)
        best.usual = 1;
    csv_layout *layout = &c->layout;
    layout->separator = best.separator;
    while (!no_header && layout->titles < best.count && is_title(&best, layout->titles))
        layout->titles++;
    if (!skip_records(c, layout->titles + 1, true, error))
        return false;
    if (!c->records.count)
        return glia_fail(error, GLIA_ERROR_DATA, "%s: there are no rows%s", layout->path,
                         c->records.line && !c->records.complete ? ", or a quote is never closed" : "");
    size_t columns = c->records.width;
    for (int i = layout->titles; i < best.count; i++)
        if (best.records[i].width > columns && best.records[i].width <= c->records.count)
            columns = best.records[i].width;
    layout->header_line = no_header ? 0 : c->records.line;
    c->skipped = layout->titles + !no_header;
    return name_columns(c, columns, !no_header, error);
}

csv_reader *glia_csv_open(const char *path, csv_options options, glia_error *error) {
    csv_reader *c = glia_allocate(1, sizeof *c, error);
    if (c && (c->records.text = glia_text_open(path, options.encoding, error))) {
        c->layout.path = glia_text_name(c->records.text);
        if (find_layout(c, options.no_header, error))
            return c;
    }
    bool packed = glia_has_extension(path, "zip gz tgz tar bz2 xz zst 7z rar");
    if (error && error->status == GLIA_ERROR_DATA &&
        (packed || glia_has_extension(path, "xlsx xls ods numbers parquet")))
        glia_error_set(error, GLIA_ERROR_DATA, "%s: %s first", path,
                       packed ? "glia does not read archives; unpack this file"
                              : "glia reads tables as CSV or TSV text; save this one as CSV");
    glia_csv_close(c);
    return NULL;
}

void glia_csv_close(csv_reader *c) {
    if (!c)
        return;
    glia_records_free(&c->records);
    glia_names_free(&c->names);
    free(c->name_list);
    free(c);
}

/* ---- Columns ---- */

const csv_layout *glia_csv_layout(const csv_reader *c) {
    return &c->layout;
}

int glia_csv_find(const csv_reader *c, const char *name) {
    return (int)glia_names_find(&c->names, name, strlen(name));
}

int glia_csv_require(const csv_reader *c, const char *name, glia_error *error) {
    int column = glia_csv_find(c, name);
    if (column >= 0)
        return column;
    glia_suggestion suggestion = {.typed = name};
    char list[400] = "";
    size_t used = 0;
    for (int i = 0; i < c->layout.columns; i++) {
        glia_suggest(&suggestion, c->name_list[i]);
        if (used + strlen(c->name_list[i]) + 12 < sizeof list)
            used += (size_t)sprintf(list + used, "%s\"%s\"", i ? ", " : "", c->name_list[i]);
        else if (used < sizeof list)
            used += sizeof list + (size_t)sprintf(list + used, ", ...");
    }
    glia_error_set(error, GLIA_ERROR_DATA, "%s:%lld: there is no column \"%s\"; %s%s%s", c->layout.path,
                   (long long)c->layout.header_line, name, suggestion.nearest ? "did you mean \"" : "the columns are ",
                   suggestion.nearest ? suggestion.nearest : list, suggestion.nearest ? "\"?" : "");
    return -1;
}

/* ---- Rows ---- */

static bool says_total(const char *cell) {
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum", "合计", "总计"};
    for (size_t i = 0; ((signed char)*cell < 0 || strchr("tTgGsS", *cell)) && i < COUNT_OF(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

/* Beside its label it has sums and no words, so the row of a firm called Total is not one. */
static bool holds_sums(const csv_records *r) {
    size_t sums = 0;
    const char *unit;
    double number;
    for (size_t i = 1; i < r->count; i++) {
        if (glia_cell_number(r->cells[i], r->lengths[i], 0, &unit, &number) != CELL_OTHER)
            sums++;
        else if (!glia_cell_is_missing(r->cells[i], r->lengths[i], true))
            return false;
    }
    return sums > 0;
}

/* In a single column, a value may well be the column's name. */
static bool repeats_header(const csv_reader *c) {
    const csv_records *r = &c->records;
    size_t columns = (size_t)c->layout.columns, same = 0;
    while (same < columns && same < r->count && (!r->lengths[same] || strcmp(r->cells[same], c->name_list[same]) == 0))
        same++;
    return same == columns && r->filled > 1 && r->width <= columns;
}

static bool next_row(csv_reader *c, csv_row *row, glia_error *error) {
    csv_records *r = &c->records;
    size_t columns = (size_t)c->layout.columns;
    *row = (csv_row){0};
    for (bool repeat = true; repeat; c->layout.repeats += repeat = repeats_header(c))
        if (!glia_records_next(r, error))
            return false;
    if (!r->count)
        return true;
    if (r->count < columns || r->width > columns)
        return glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: the row has %zu cell%s where the header has %zu; %s",
                         c->layout.path, (long long)r->line, r->count, r->count == 1 ? "" : "s", columns,
                         r->count < columns ? "complete or remove it"
                                            : "put quotes round any cell that holds the separator");
    if (!c->total_is_value && says_total(r->cells[0])) {
        bool last;
        if (!glia_text_only_left(r->text, " \t,;", &last, error))
            return false;
        if (last && c->rows >= 2 && holds_sums(r)) {
            c->layout.total_line = r->line;
            return true;
        }
        c->total_is_value = true;
    }
    c->rows++;
    *row = (csv_row){r->cells, r->lengths, r->line};
    return true;
}

bool glia_csv_next(csv_reader *c, csv_row *row, glia_error *error) {
    return (!c->records.head_only || skip_records(c, c->skipped, false, error)) && next_row(c, row, error);
}

bool glia_csv_would_wait(const csv_reader *c) {
    return glia_text_would_wait(c->records.text);
}

bool glia_csv_preview(csv_reader *c, void (*each)(const csv_row *row, void *user), void *user, glia_error *error) {
    csv_row row;
    bool ok = skip_records(c, c->skipped, true, error);
    while (ok && (ok = next_row(c, &row, error)) && row.cells)
        each(&row, user);
    return ok;
}

void glia_csv_write_cell(FILE *stream, const char *text, char separator) {
    size_t length = strlen(text);
    double number;
    const char *unit;
    bool formula = length > 1 && strchr("=+-@\t\r", *text) && !glia_cell_is_missing(text, length, true) &&
                   (glia_cell_number(text, length, 0, &unit, &number) == CELL_OTHER || strpbrk(unit, "(!|"));
    bool quoted = strpbrk(text, (char[]){separator, '"', '\n', '\r', 0}) != NULL;
    fputs(quoted ? (formula ? "\"'" : "\"") : (formula ? "'" : ""), stream);
    if (!quoted) {
        fwrite(text, 1, length, stream);
        return;
    }
    for (; *text; text++) {
        if (*text == '"')
            putc('"', stream);
        putc(*text, stream);
    }
    putc('"', stream);
}
