#include "data/table/sheet.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const csv_layout *layout;
    notation_votes *votes; /* [columns] */
} ballot;

static void vote_row(const csv_row *row, void *user) {
    const ballot *b = user;
    for (int i = 0; i < b->layout->columns; i++)
        glia_cell_vote(&b->votes[i], row->cells[i]);
}

/* The user's word counts first, then the column's own cells, then the other columns'. */
static bool find_notations(table_sheet *s, cell_notation given, glia_error *error) {
    size_t columns = (size_t)s->layout->columns;
    ballot b = {s->layout, glia_allocate(columns, sizeof *b.votes, error)};
    bool ok = b.votes && (s->notations = glia_allocate(columns, sizeof *s->notations, error)) &&
              glia_csv_preview(s->csv, vote_row, &b, error);
    notation_votes all = {0};
    for (size_t i = 0; ok && i < columns; i++) {
        all.point += b.votes[i].point;
        all.comma += b.votes[i].comma;
        all.day_first += b.votes[i].day_first;
        all.month_first += b.votes[i].month_first;
    }
    for (size_t i = 0; ok && i < columns; i++) {
        s->notations[i] = given;
        glia_cell_elect(&s->notations[i], b.votes[i]);
        glia_cell_elect(&s->notations[i], all);
    }
    free(b.votes);
    return ok;
}

typedef struct {
    const csv_layout *layout;
    bool *recurs; /* [columns]: the name is also one of the column's values */
} echoes;

static void find_echoes(const csv_row *row, void *user) {
    const echoes *e = user;
    for (int i = 0; i < e->layout->columns; i++)
        e->recurs[i] |= strcmp(row->cells[i], e->layout->names[i]) == 0;
}

/* A cell of the first row that shows it to be data, or NULL. Numbers that name columns (years, wavelengths, 0 1 2) rise
 * from left to right, and a few that stand alone count up. Most words that name columns are not among their values. */
static const char *find_datum(const csv_layout *layout, const bool *recurs) {
    const char *word = NULL, *uneven = NULL;
    int words = 0, recurring = 0;
    double last = -INFINITY, number;
    for (int i = 0; i < layout->columns; i++) {
        const char *name = layout->names[i];
        if (glia_cell_number(name, strlen(name), 0, NULL, &number) == CELL_OTHER) {
            words++;
            recurring += recurs[i];
            word = recurs[i] ? name : word;
            continue;
        }
        if (number < last || (layout->columns <= 8 && number != floor(number)))
            return name;
        uneven = i && number != last + 1 ? name : uneven;
        last = number;
    }
    return 2 * recurring > words ? word : !words && layout->columns <= 8 ? uneven : NULL;
}

static bool check_header(const table_sheet *s, glia_error *error) {
    echoes e = {s->layout, glia_allocate((size_t)s->layout->columns, sizeof *e.recurs, error)};
    bool ok = e.recurs && glia_csv_preview(s->csv, find_echoes, &e, error);
    const char *datum = ok ? find_datum(s->layout, e.recurs) : NULL;
    free(e.recurs);
    return ok &&
           (!datum || glia_fail(error, GLIA_ERROR_DATA,
                                "%s:%lld: the first row holds values such as \"%.200s\" where names were expected; say "
                                "--set header=0 if it is data, or header=1 if it does name the columns",
                                s->layout->path, (long long)s->layout->header_line, datum));
}

bool glia_sheet_open(table_sheet *s, const char *path, const glia_settings *settings, table_habits trained,
                     glia_error *error) {
    csv_options options = {glia_settings_text(settings, "encoding", NULL),
                           !glia_settings_flag(settings, "header", !trained.no_header)};
    *s = (table_sheet){.csv = glia_csv_open(path, options, error),
                       .missing = glia_settings_text(settings, "missing", NULL)};
    if (!s->csv)
        return false;
    s->layout = glia_csv_layout(s->csv);
    s->habits = (table_habits){s->layout->separator, options.no_header};
    s->same_separator = trained.separator == s->layout->separator;
    return (trained.separator || glia_settings_text(settings, "header", NULL) || check_header(s, error)) &&
           find_notations(s, glia_notation_given(settings), error);
}

void glia_sheet_close(table_sheet *s) {
    glia_csv_close(s->csv);
    free(s->notations);
    *s = (table_sheet){0};
}

column_format glia_sheet_format(const table_sheet *s, int place, column_format format) {
    cell_notation own = s->notations[place];
    if (!own.decimal && s->same_separator)
        own.decimal = format.notation.decimal;
    if (!own.decimal && s->layout->separator == ',')
        own.decimal = '.';
    format.notation = (cell_notation){own.decimal, own.dates ? own.dates : format.notation.dates};
    format.missing = s->missing ? s->missing : format.missing;
    return format;
}
