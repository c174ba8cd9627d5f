#include "data/table/infer.h"

#include "base/error.h"
#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_CODES = 12, /* whole numbers with no more values than this may be labels */
    FEW_STRAYS = 3,
};

/* The cells that are not missing. */
typedef struct {
    size_t present, numbers, dates;
    size_t measures; /* numbers followed by `unit` */
    const char *unit;
    size_t other_words; /* different ones */
    const char *other;  /* the first */
} census;

static void count_word(census *c, const column_format *format, const char *word, size_t cells) {
    size_t length = strlen(word);
    const char *unit;
    double value;
    if (glia_column_is_missing(format, word, length))
        return;
    c->present += cells;
    bool number = glia_cell_number(word, length, format->notation.decimal, &unit, &value) != CELL_OTHER;
    if (number && !*unit) {
        c->numbers += cells;
    } else if (glia_cell_date(word, length, format->notation.dates, &value) != CELL_OTHER) {
        c->dates += cells;
    } else if (number && strcmp(unit, c->unit ? c->unit : unit) == 0) {
        c->measures += cells;
        c->unit = unit;
    } else {
        c->other_words++;
        c->other = c->other ? c->other : word;
    }
}

static bool take_census(const table *t, table_column *column, census *c, glia_error *error) {
    size_t *cells = glia_allocate(column->words.count, sizeof *cells, error);
    if (!cells)
        return false;
    for (size_t row = 0; row < t->rows; row++)
        if (isnan(column->values[row]))
            cells[word_of_pending(column->values[row])]++;
        else
            c->numbers++;
    c->present = c->numbers;
    notation_votes votes = {0};
    for (size_t i = 0; i < column->words.count; i++)
        glia_cell_vote(&votes, vocabulary_word(&column->words, i));
    glia_cell_elect(&column->format.notation, votes);
    for (size_t i = 0; i < column->words.count; i++)
        count_word(c, &column->format, vocabulary_word(&column->words, i), cells[i]);
    free(cells);
    return true;
}

/* Whether the plain numbers look like labels, as in 1, 2, 3, "more". */
static bool holds_codes(const table *t, const table_column *column, bool *codes, glia_error *error) {
    int64_t distinct = glia_count_distinct(column->values, t->rows, FEW_CODES + 1, error), numbers = 0;
    *codes = distinct > 0 && distinct <= FEW_CODES;
    for (size_t row = 0; *codes && row < t->rows; row++)
        if (!isnan(column->values[row])) {
            *codes = column->values[row] == floor(column->values[row]);
            numbers++;
        }
    *codes = *codes && numbers >= 2 * distinct;
    return distinct >= 0;
}

static bool choose_kind(table *t, table_column *column, input_notes *notes, glia_error *error) {
    column_format *format = &column->format;
    census c = {0};
    bool codes = false, target = column->role == ROLE_TARGET;
    if (!take_census(t, column, &c, error))
        return false;
    bool measured = c.measures > c.numbers && c.measures >= c.present - c.present / 10;
    size_t numeric = c.numbers + (measured ? c.measures : 0), strays = c.present - numeric;
    bool mostly = numeric > strays && (10 * strays <= c.present || c.other_words <= FEW_STRAYS);
    if (mostly && strays && !target && !holds_codes(t, column, &codes, error))
        return false;
    if (target && strays > numeric)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: the target \"%s\" holds values such as \"%.200s\", not numbers; name another column with "
                         "--target, or use the task classify",
                         t->path, format->name, c.other ? c.other : vocabulary_word(&column->words, 0));
    format->kind = target || !strays || (mostly && !codes)                                            ? COLUMN_NUMBER
                   : 2 * c.dates > c.present && (10 * c.dates >= 9 * c.present || c.other_words <= 1) ? COLUMN_DATE
                                                                                                      : COLUMN_CATEGORY;
    if (measured && !(format->unit = glia_region_format(&t->text, "%s", c.unit)))
        return glia_fail_memory(error);
    return format->kind != COLUMN_CATEGORY || numeric <= strays ||
           glia_note(notes, NOTE_WARNING, t->path, 0, error,
                     "column \"%s\" holds numbers and words such as \"%.200s\", so all are read as categories",
                     format->name, c.other ? c.other : vocabulary_word(&column->words, 0));
}

static bool settle_numbers(const table *t, table_column *column, glia_error *error) {
    for (size_t row = 0; row < t->rows; row++) {
        double *value = &column->values[row];
        if (!isnan(*value) && !column->format.unit && column->format.kind == COLUMN_NUMBER)
            continue;
        number_text plain = isnan(*value) ? (number_text){0} : glia_number_text(*value);
        const char *word = isnan(*value) ? vocabulary_word(&column->words, word_of_pending(*value)) : plain.text;
        column_format format = column->format;
        format.notation.decimal = isnan(*value) ? format.notation.decimal : '.';
        if (!glia_column_read(&format, word, strlen(word), value, error))
            return glia_fail_within(error, "%s:%lld", t->path, (long long)t->lines[row]);
    }
    glia_vocabulary_free(&column->words);
    return true;
}

static bool settle_categories(const table *t, table_column *column, glia_error *error) {
    size_t count = column->words.count;
    bool *missing = glia_allocate(count, sizeof *missing, error), ok = missing != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const char *word = vocabulary_word(&column->words, i);
        missing[i] = glia_column_is_missing(&column->format, word, strlen(word));
    }
    for (size_t row = 0; ok && row < t->rows; row++) {
        double *value = &column->values[row];
        if (isnan(*value)) {
            *value = missing[word_of_pending(*value)] ? NAN : (double)word_of_pending(*value);
        } else {
            number_text word = glia_number_text(*value);
            ok = (*value = (double)glia_vocabulary_add(&column->words, word.text, strlen(word.text), error)) >= 0;
        }
    }
    free(missing);
    return ok;
}

bool glia_table_infer(table *t, table_column *column, input_notes *notes, glia_error *error) {
    return choose_kind(t, column, notes, error) &&
           (column->format.kind == COLUMN_CATEGORY ? settle_categories : settle_numbers)(t, column, error);
}
