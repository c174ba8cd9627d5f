#include "data/table/table.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/system.h"
#include "data/table/infer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRESS_ROWS = 1 << 14 };

bool glia_table_add_column(table *t, column_format format, column_role role, glia_error *error) {
    if (!glia_grow(&t->columns, &t->column_capacity, t->column_count + 1, sizeof *t->columns, error))
        return false;
    t->target = role == ROLE_TARGET ? t->column_count : t->target;
    t->columns[t->column_count++] = (table_column){.format = format, .role = role};
    return true;
}

void glia_table_leave_out(table_column *column, const char *reason) {
    free(column->values);
    glia_vocabulary_free(&column->words);
    *column = (table_column){column->format, ROLE_LEFT_OUT, reason};
}

void glia_table_free(table *t) {
    for (size_t i = 0; i < t->column_count; i++)
        glia_table_leave_out(&t->columns[i], NULL);
    free(t->columns);
    free(t->lines);
    glia_region_free(&t->text);
    *t = (table){0};
}

int64_t glia_count_distinct(const double *values, size_t count, size_t limit, glia_error *error) {
    vocabulary seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count && seen.count < limit; i++)
        ok = isnan(values[i]) || glia_vocabulary_add(&seen, (const char *)&(double){values[i] + 0.0}, 8, error) >= 0;
    int64_t distinct = ok ? (int64_t)seen.count : -1;
    glia_vocabulary_free(&seen);
    return distinct;
}

/* ---- Reading rows ---- */

/* Where a column is in one file, and how that file writes it. */
typedef struct {
    int place; /* -1 if it is not read */
    column_format format;
} binding;

static bool make_room(table *t, const char *path, glia_error *error) {
    if (t->rows < t->row_capacity)
        return true;
    size_t more = t->rows / 2 + 16, capacity = t->row_capacity;
    if (more * t->column_count > (1 << 20) && more * t->column_count > glia_available_memory() / sizeof(double))
        return glia_fail(error, GLIA_ERROR_MEMORY,
                         "%s: memory is nearly full after %zu rows; use fewer, or --ignore some columns", path,
                         t->rows);
    if (!glia_grow(&t->lines, &capacity, t->rows + more, sizeof *t->lines, error))
        return false;
    for (size_t i = 0; i < t->column_count; i++)
        if (t->columns[i].role != ROLE_LEFT_OUT &&
            !glia_grow(&t->columns[i].values, &(size_t){t->row_capacity}, capacity, sizeof(double), error))
            return false;
    t->row_capacity = capacity;
    return true;
}

static bool store_cell(table_column *column, const column_format *format, const char *text, size_t length,
                       double *value, glia_error *error) {
    if (format->kind == COLUMN_UNKNOWN) {
        bool numeric =
            *text >= '+' && *text <= '9' && !(format->missing && glia_column_is_missing(format, text, length));
        if (numeric && glia_cell_number(text, length, format->notation.decimal, NULL, value) == CELL_READ)
            return true;
    } else if (format->kind != COLUMN_CATEGORY) {
        return glia_column_read(format, text, length, value, error);
    } else if (glia_column_is_missing(format, text, length)) {
        *value = NAN;
        return true;
    }
    int64_t word = glia_vocabulary_add(&column->words, text, length, error);
    *value = format->kind == COLUMN_UNKNOWN ? pending_word(word) : (double)word;
    return word >= 0;
}

static bool store_row(table *t, const binding *bindings, const csv_row *row, const char *path, input_notes *notes,
                      glia_error *error) {
    const binding *target = &bindings[t->target];
    if (glia_column_is_missing(&target->format, row->cells[target->place], row->lengths[target->place]))
        return glia_note(notes, NOTE_SKIPPED, path, row->line, error, "the target \"%s\" is missing%s%s",
                         target->format.name, row->lengths[target->place] ? ": " : "", row->cells[target->place]);
    if (!make_room(t, path, error))
        return false;
    for (size_t i = 0; i < t->column_count; i++) {
        table_column *column = &t->columns[i];
        int place = bindings[i].place;
        if (place >= 0 && !store_cell(column, &bindings[i].format, row->cells[place], row->lengths[place],
                                      &column->values[t->rows], error))
            return glia_fail_within(error, "%s:%lld", path, (long long)row->line);
    }
    t->lines[t->rows++] = row->line;
    return true;
}

static bool note_layout(const csv_layout *layout, input_notes *notes, glia_error *error) {
    return (!layout->titles || glia_note(notes, NOTE_REPAIRED, layout->path, layout->header_line, error,
                                         "this is the header; what stands above it was passed over")) &&
           (!layout->repeats || glia_note(notes, NOTE_REPAIRED, layout->path, 0, error,
                                          "passed over %d more of the header", layout->repeats)) &&
           (!layout->total_line ||
            glia_note(notes, NOTE_SKIPPED, layout->path, layout->total_line, error, "a row of totals"));
}

static bool read_rows(table *t, const table_sheet *sheet, table_options options, glia_error *error) {
    const char *path = sheet->layout->path;
    binding *bindings = glia_allocate(t->column_count, sizeof *bindings, error);
    bool ok = bindings != NULL;
    for (size_t i = 0; ok && i < t->column_count; i++) {
        const table_column *column = &t->columns[i];
        bindings[i].place = -1;
        if (column->role != ROLE_LEFT_OUT &&
            (ok = (bindings[i].place = glia_csv_require(sheet->csv, column->format.name, error)) >= 0))
            bindings[i].format = glia_sheet_format(sheet, bindings[i].place, column->format);
    }
    size_t before = t->rows, seen = 0;
    for (csv_row row; ok && (ok = glia_csv_next(sheet->csv, &row, error)) && row.cells;)
        ok = store_row(t, bindings, &row, path, options.notes, error) &&
             (++seen % PROGRESS_ROWS || glia_progress(options.monitor, "reading", "rows", (int64_t)seen, 0, error));
    free(bindings);
    if (ok && t->rows == before)
        return glia_fail(error, GLIA_ERROR_DATA, "%s: no row has a value for \"%s\"", path,
                         t->columns[t->target].format.name);
    return ok && note_layout(sheet->layout, options.notes, error);
}

/* Totals with no label show in the target, which is the sum of a file's other rows, from `first`. The last of a series
 * that doubles is nearly that too, but only twice the largest. */
static bool drop_totals(table *t, size_t first, const char *path, input_notes *notes, glia_error *error) {
    const table_column *target = &t->columns[t->target];
    double last = target->values[t->rows - 1], sum = 0, largest = 0;
    for (size_t row = first; row + 1 < t->rows; row++) {
        sum += target->values[row];
        largest = fmax(largest, fabs(target->values[row]));
    }
    if (target->format.kind != COLUMN_NUMBER || fabs(last) <= 2.5 * largest || fabs(last - sum) > 1e-3 * fabs(sum))
        return true;
    return glia_note(notes, NOTE_SKIPPED, path, t->lines[--t->rows], error, "a row of totals");
}

bool glia_table_append(table *t, const char *path, table_options options, glia_error *error) {
    table_sheet sheet;
    size_t first = t->rows;
    bool ok = glia_sheet_open(&sheet, path, options.settings, t->habits, error) &&
              read_rows(t, &sheet, options, error) && drop_totals(t, first, sheet.layout->path, options.notes, error);
    glia_sheet_close(&sheet);
    return ok;
}

/* ---- The first file ---- */

typedef void column_change(table_column *column);

static void ignore(table_column *column) {
    glia_table_leave_out(column, "ignored");
}

static void make_category(table_column *column) {
    column->format.kind = COLUMN_CATEGORY;
}

static void make_group(table_column *column) {
    *column = (table_column){column->format, ROLE_GROUP};
    make_category(column);
}

/* `list` is one column's name, which may hold a comma, or several names with commas between; or NULL. */
static bool change_columns(table *t, const csv_reader *csv, const char *list, column_change *change,
                           glia_error *error) {
    int place = list ? glia_csv_find(csv, list) : -1;
    if (place >= 0) {
        change(&t->columns[place]);
        return true;
    }
    const char *item;
    for (size_t length; glia_list_next(&list, &item, &length);) {
        const char *name = glia_region_format(&t->text, "%.*s", (int)length, item);
        if (!name)
            return glia_fail_memory(error);
        if ((place = glia_csv_require(csv, name, error)) < 0)
            return false;
        change(&t->columns[place]);
    }
    return true;
}

static bool choose_target(table *t, const csv_reader *csv, table_options options, glia_error *error) {
    const char *name = glia_settings_text(options.settings, "target", NULL);
    int place = name ? glia_csv_require(csv, name, error) : (int)t->column_count - 1;
    if (place < 0)
        return false;
    while (!name && place > 0 && t->columns[place].role != ROLE_INPUT)
        place--;
    table_column *target = &t->columns[t->target = (size_t)place];
    if (target->role != ROLE_INPUT)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the target \"%s\" cannot also be %s", target->format.name,
                         target->role == ROLE_GROUP ? "the group" : "ignored");
    target->role = ROLE_TARGET;
    target->format.kind = options.classes ? COLUMN_CATEGORY : COLUMN_UNKNOWN;
    return true;
}

static bool lay_out(table *t, const table_sheet *sheet, table_options options, glia_error *error) {
    t->habits = sheet->habits;
    if (sheet->layout->columns == 1)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: there is only one column, \"%.200s\"; separate columns with commas, semicolons or tabs",
                         sheet->layout->path, sheet->layout->names[0]);
    if (!(t->path = glia_region_format(&t->text, "%s", sheet->layout->path)))
        return glia_fail_memory(error);
    for (int i = 0; i < sheet->layout->columns; i++) {
        column_format format = {.name = glia_region_format(&t->text, "%s", sheet->layout->names[i])};
        if (!format.name)
            return glia_fail_memory(error);
        if (!glia_table_add_column(t, glia_sheet_format(sheet, i, format), ROLE_INPUT, error))
            return false;
    }
    const glia_settings *settings = options.settings;
    return change_columns(t, sheet->csv, glia_settings_text(settings, "categories", NULL), make_category, error) &&
           change_columns(t, sheet->csv, glia_settings_text(settings, "ignore", NULL), ignore, error) &&
           change_columns(t, sheet->csv, glia_settings_text(settings, "group", NULL), make_group, error) &&
           choose_target(t, sheet->csv, options, error);
}

bool glia_table_load(table *t, const char *path, table_options options, glia_error *error) {
    table_sheet sheet;
    bool ok = glia_sheet_open(&sheet, path, options.settings, (table_habits){0}, error) &&
              lay_out(t, &sheet, options, error) && read_rows(t, &sheet, options, error);
    glia_sheet_close(&sheet);
    for (size_t i = 0; ok && i < t->column_count; i++)
        if (t->columns[i].role != ROLE_LEFT_OUT && t->columns[i].format.kind == COLUMN_UNKNOWN)
            ok = glia_table_infer(t, &t->columns[i], options.notes, error);
    return ok && drop_totals(t, 0, t->path, options.notes, error);
}
