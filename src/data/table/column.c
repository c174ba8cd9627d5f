#include "data/table/column.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

const glia_setting glia_table_reading_settings[] = {
    {"target", GLIA_SETTING_TEXT, NULL, "the column to predict; by default the last"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the file's encoding, if it is not UTF-8"},
    {"header", GLIA_SETTING_FLAG, NULL, "whether the first row names the columns"},
    {"missing", GLIA_SETTING_TEXT, NULL, "more spellings of a missing value, such as -999,n.a."},
    {"decimal", GLIA_SETTING_TEXT, NULL, "the decimal mark", .choices = "point|comma"},
    {"dates", GLIA_SETTING_TEXT, NULL, "how to read 01/02/2024", .choices = "day-first|month-first"},
    {0},
};

cell_notation glia_notation_given(const glia_settings *settings) {
    const char *decimal = glia_settings_text(settings, "decimal", NULL);
    const char *dates = glia_settings_text(settings, "dates", NULL);
    cell_notation notation = {0};
    if (decimal)
        notation.decimal = strcmp(decimal, "comma") == 0 ? ',' : '.';
    if (dates)
        notation.dates = strcmp(dates, "day-first") == 0 ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    return notation;
}

const char *glia_column_kind_name(column_kind kind) {
    static const char *const names[COLUMN_KINDS] = {"unknown", "number", "date", "category"};
    return names[kind];
}

bool glia_list_next(const char **list, const char **item, size_t *length) {
    if (!*list || !**list)
        return false;
    *item = *list;
    *length = strcspn(*list, ",");
    *list += *length + ((*list)[*length] == ',');
    trim_cell(item, length);
    return true;
}

static bool is_listed(const char *list, const char *text, size_t length) {
    const char *item;
    for (size_t item_length; glia_list_next(&list, &item, &item_length);)
        if (item_length == length && memcmp(item, text, length) == 0)
            return true;
    return false;
}

bool glia_column_is_missing(const column_format *format, const char *text, size_t length) {
    return glia_cell_is_missing(text, length, format->kind != COLUMN_CATEGORY) ||
           is_listed(format->missing, text, length);
}

/* A unit may be left off, except a per cent sign: 0.5 could then be 50% or 0.5%. */
static cell_result read_number(const column_format *format, const char *text, size_t length, double *value) {
    const char *unit = text + length;
    cell_result result = glia_cell_number(text, length, format->notation.decimal, format->unit ? &unit : NULL, value);
    size_t left = (size_t)(text + length - unit);
    if (format->unit &&
        (left ? left != strlen(format->unit) || memcmp(unit, format->unit, left) != 0 : strcmp(format->unit, "%") == 0))
        return CELL_OTHER;
    return result;
}

bool glia_column_read(const column_format *format, const char *text, size_t length, double *value, glia_error *error) {
    bool date = format->kind == COLUMN_DATE;
    cell_result result = CELL_OTHER;
    if (!format->missing || !is_listed(format->missing, text, length))
        result = date ? glia_cell_date(text, length, format->notation.dates, value)
                      : read_number(format, text, length, value);
    if (result == CELL_READ)
        return true;
    *value = NAN;
    if (glia_column_is_missing(format, text, length))
        return true;
    int shown = (int)min64((int64_t)length, 200);
    if (result == CELL_AMBIGUOUS)
        return glia_fail(error, GLIA_ERROR_DATA, "column \"%s\" holds \"%.*s\", which has two readings; choose with %s",
                         format->name, shown, text,
                         date ? "--set dates=day-first or month-first" : "--set decimal=point or comma");
    return glia_fail(
        error, GLIA_ERROR_DATA,
        "column \"%s\" holds \"%.*s\"; expected a %s%s%s or an empty cell (--set missing=WORD reads a word "
        "as empty)",
        format->name, shown, text, glia_column_kind_name(format->kind), format->unit ? " in " : "",
        format->unit ? format->unit : "");
}
