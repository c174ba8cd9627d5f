#include "data/pairs/reader.h"

#include "base/error.h"
#include "data/table/csv.h"
#include "data/table/text.h"
#include "data/walk.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { KEPT_CELLS = 64 };
#define NUMBERING "id index"

struct pair_reader {
    const char *path;
    pair_options options;
    text_reader *files[SIDES];
    csv_reader *csv;
    size_t columns;       /* of the first whole row; 0 before it */
    bool all_quoted;      /* as that row's cells are */
    size_t picked[SIDES]; /* the columns that are read */
    char *names[SIDES];   /* theirs in the header, or NULL */
    char *unquoted[SIDES];
    size_t capacities[SIDES];
};

typedef struct {
    token cells[KEPT_CELLS];
    size_t count; /* up to the last that is not blank */
    int64_t line;
} cell_row;

static bool is_quoted(token cell) {
    return cell.length >= 2 && cell.text[0] == '"' && cell.text[cell.length - 1] == '"';
}

static token bare(token cell) {
    return cell.text && is_quoted(cell) ? (token){cell.text + 1, cell.length - 2} : cell;
}

static bool is_number(token cell) {
    size_t digits = 0;
    while (digits < cell.length && cell.text[digits] >= '0' && cell.text[digits] <= '9')
        digits++;
    return digits && digits == cell.length;
}

static bool is_called(token cell, const char *name) {
    cell = bare(cell);
    return name && cell.length && !is_number(cell) && cell.length == strlen(name) &&
           strncasecmp(cell.text, name, cell.length) == 0;
}

static bool is_numbering(token cell, bool header) {
    return header ? !cell.length || is_called(cell, "column 1") || glia_is_one_of(cell.text, cell.length, NUMBERING)
                  : is_number(cell);
}

/* KEPT_CELLS if no cell is called so. */
static size_t column_called(const cell_row *row, const char *name) {
    size_t column = 0;
    while (column < KEPT_CELLS && !is_called(row->cells[column], name))
        column++;
    return column;
}

static bool find_column(pair_reader *r, const cell_row *first, bool header, int side, glia_error *error) {
    const char *asked = r->options.asked[side], *name = asked ? asked : r->options.known[side];
    size_t column = name && is_number((token){name, strlen(name)}) ? strtoul(name, NULL, 10) - 1
                    : header                                       ? column_called(first, name)
                                                                   : KEPT_CELLS;
    r->picked[side] = column < first->count && column < KEPT_CELLS ? column : KEPT_CELLS;
    return !asked || r->picked[side] < KEPT_CELLS ||
           glia_fail(error, GLIA_ERROR_ARGUMENT, "%s:%lld: there is no column \"%s\"%s", r->path,
                     (long long)first->line, asked, side == TARGET ? ", and no file of that name" : "");
}

/* A side that is not named takes the first column that is left. Where the first numbers the rows, others may too. */
static bool pick_columns(pair_reader *r, const cell_row *first, bool header, glia_error *error) {
    if (!find_column(r, first, header, SOURCE, error) || !find_column(r, first, header, TARGET, error))
        return false;
    if (r->picked[SOURCE] == r->picked[TARGET] && r->picked[SOURCE] < KEPT_CELLS && !r->options.sources_only)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s: column %zu cannot hold both the sources and the targets",
                         r->path, r->picked[SOURCE] + 1);
    int64_t spare = is_numbering(first->cells[0], header) ? min64((int64_t)first->count, KEPT_CELLS) - SIDES : 0;
    for (size_t side = 0, next = 0; side < SIDES; side++) {
        for (; r->picked[side] == KEPT_CELLS; next++)
            if (next != r->picked[!side] && !(is_numbering(first->cells[next], header) && spare-- > 0))
                r->picked[side] = next;
        token name = bare(first->cells[r->picked[side]]);
        if (header && name.length && !(r->names[side] = glia_format(error, "%.*s", (int)name.length, name.text)))
            return false;
    }
    return true;
}

static bool open_csv(pair_reader *r, const char *encoding, glia_error *error) {
    csv_options options = {encoding, .no_header = !glia_settings_flag(r->options.settings, "header", true)};
    if (!(r->csv = glia_csv_open(r->path, options, error)))
        return false;
    const csv_layout *layout = glia_csv_layout(r->csv);
    cell_row names = {.count = r->columns = (size_t)layout->columns, .line = layout->header_line};
    for (size_t i = 0; i < names.count && i < KEPT_CELLS; i++)
        names.cells[i] = (token){layout->names[i], strlen(layout->names[i])};
    return pick_columns(r, &names, !options.no_header, error);
}

pair_reader *glia_pairs_open(const char *path, pair_options options, glia_error *error) {
    const char *encoding = glia_settings_text(options.settings, "encoding", NULL);
    pair_reader *r = glia_allocate(1, sizeof *r, error);
    if (!r)
        return NULL;
    *r = (pair_reader){path, options, .picked = {0, 1}};
    if (!options.targets && glia_has_extension(path, "csv")
            ? open_csv(r, encoding, error)
            : (r->files[SOURCE] = glia_text_open(path, encoding, error)) &&
                  (!options.targets || (r->files[TARGET] = glia_text_open(options.targets, encoding, error))))
        return r;
    glia_pairs_close(r);
    return NULL;
}

void glia_pairs_close(pair_reader *r) {
    if (!r)
        return;
    glia_csv_close(r->csv);
    for (int side = 0; side < SIDES; side++) {
        glia_text_close(r->files[side]);
        free(r->unquoted[side]);
        free(r->names[side]);
    }
    free(r);
}

bool glia_pairs_would_wait(const pair_reader *r) {
    return r->csv ? glia_csv_would_wait(r->csv) : glia_text_would_wait(r->files[SOURCE]);
}

size_t glia_pairs_column(const pair_reader *r, int side, const char **name) {
    *name = r->names[side];
    return r->picked[side];
}

static token trimmed(token text) {
    while (text.length && (text.text[0] == ' ' || text.text[0] == '\t'))
        text = (token){text.text + 1, text.length - 1};
    while (text.length && text.text[text.length - 1] == ' ')
        text.length--;
    return text;
}

/* Blank lines at the end of either file do not count. */
static bool next_lines(pair_reader *r, text_pair *pair, glia_error *error) {
    const char *paths[] = {r->path, r->options.targets};
    text_line lines[SIDES] = {{0}};
    for (int side = 0; side < SIDES; side++) {
        if (r->files[side] && !glia_text_next(r->files[side], &lines[side], error))
            return false;
        if (lines[side].bytes) {
            pair->sides[side] = trimmed((token){lines[side].bytes, lines[side].length});
            pair->line = lines[side].number;
        }
    }
    for (int side = 0; r->options.targets && side < SIDES; side++)
        if (pair->sides[side].length && !lines[!side].bytes)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%s:%lld: %s has ended before this line; the two files need a line each for every pair",
                             paths[side], (long long)pair->line, paths[!side]);
    return true;
}

static void add_cell(cell_row *row, size_t column, token cell) {
    cell = trimmed(cell);
    if (column < KEPT_CELLS)
        row->cells[column] = cell;
    row->count = cell.length ? column + 1 : row->count;
}

static bool next_cells(pair_reader *r, cell_row *row, glia_error *error) {
    *row = (cell_row){0};
    if (r->csv) {
        csv_row next;
        if (!glia_csv_next(r->csv, &next, error))
            return false;
        for (int i = 0; next.cells && i < glia_csv_layout(r->csv)->columns; i++)
            add_cell(row, (size_t)i, (token){next.cells[i], next.lengths[i]});
        row->line = next.cells ? next.line : 0;
        return true;
    }
    text_line line;
    if (!glia_text_next(r->files[SOURCE], &line, error))
        return false;
    for (size_t column = 0, at = 0; line.bytes && at <= line.length; column++) {
        const char *tab = memchr(line.bytes + at, '\t', line.length - at);
        size_t end = tab ? (size_t)(tab - line.bytes) : line.length;
        add_cell(row, column, (token){line.bytes + at, end - at});
        at = end + 1;
    }
    row->line = line.bytes ? line.number : 0;
    return true;
}

static bool is_heading(token cell) {
    cell = bare(cell);
    return glia_is_one_of(cell.text, cell.length,
                          "source target src tgt trg input output text summary question answer translation prompt "
                          "response sentence word pronunciation phonemes article abstract title de en fr zh es ru ja "
                          "german english french chinese spanish russian japanese");
}

static bool names_a_wanted_column(const pair_reader *r, const cell_row *row) {
    const pair_options *o = &r->options;
    return column_called(row, o->asked[SOURCE]) < KEPT_CELLS || column_called(row, o->asked[TARGET]) < KEPT_CELLS ||
           (column_called(row, o->known[SOURCE]) < KEPT_CELLS &&
            (o->sources_only || column_called(row, o->known[TARGET]) < KEPT_CELLS));
}

static bool take_first_row(pair_reader *r, const cell_row *row, bool *header, glia_error *error) {
    const token *cells = row->cells;
    if (row->count < SIDES && !r->options.sources_only)
        return true; /* perhaps a title */
    size_t first = row->count > SIDES && is_numbering(cells[0], true);
    bool named = is_heading(cells[first]) && (row->count == 1 || is_heading(cells[first + 1]));
    *header = glia_settings_flag(r->options.settings, "header", named || names_a_wanted_column(r, row));
    r->all_quoted = is_quoted(cells[first]) && is_quoted(cells[first + 1]);
    r->columns = row->count > SIDES ? row->count : SIDES;
    return pick_columns(r, row, *header, error);
}

/* A spreadsheet puts a cell that holds quotation marks between two more, and doubles its own. Any other stays,
 * unless the file quotes every cell. */
static bool unquote(pair_reader *r, int side, text_pair *pair, glia_error *error) {
    token cell = pair->sides[side];
    size_t used = 0, doubled = 0;
    if (r->csv || !is_quoted(cell))
        return true;
    if (!glia_grow(&r->unquoted[side], &r->capacities[side], cell.length, 1, error))
        return false;
    for (size_t i = 1; i + 1 < cell.length; i++) {
        if (cell.text[i] == '"' && (cell.text[++i] != '"' || i + 1 == cell.length))
            return true;
        doubled += cell.text[i] == '"';
        r->unquoted[side][used++] = cell.text[i];
    }
    pair->sides[side] = doubled || r->all_quoted ? (token){r->unquoted[side], used} : cell;
    return !doubled || glia_note(r->options.notes, NOTE_REPAIRED, r->path, pair->line, error,
                                 "a cell was quoted as spreadsheets do, and is read without that");
}

static bool next_row(pair_reader *r, text_pair *pair, glia_error *error) {
    cell_row row;
    bool header;
    do {
        header = false;
        if (!next_cells(r, &row, error) || (row.count && !r->columns && !take_first_row(r, &row, &header, error)))
            return false;
    } while (row.line && (!row.count || header));
    if (r->columns && row.count > r->columns)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s:%lld: this line has %zu cells, and the first has %zu; a text must not hold a tab", r->path,
                         (long long)row.line, row.count, r->columns);
    *pair = (text_pair){{row.cells[r->picked[SOURCE]], row.cells[r->picked[TARGET]]}, row.line};
    return unquote(r, SOURCE, pair, error) && unquote(r, TARGET, pair, error);
}

bool glia_pairs_next(pair_reader *r, text_pair *pair, glia_error *error) {
    *pair = (text_pair){0};
    return r->options.targets || (r->options.sources_only && !glia_csv_is_named(r->path)) ? next_lines(r, pair, error)
                                                                                          : next_row(r, pair, error);
}
