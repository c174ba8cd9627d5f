#include "data/table/review.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    ENOUGH_ROWS = 20,         /* to tell a pattern from chance */
    PLENTY_OF_ROWS = 1 << 16, /* to tell a copy by; a longer table is sampled */
};

static int by_count(const void *left, const void *right, void *words) {
    const word_count *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(vocabulary_word(words, a->word), vocabulary_word(words, b->word));
}

word_count *glia_table_rank_words(const table_column *column, const size_t *rows, size_t count, glia_error *error) {
    word_count *ranked = glia_allocate(column->words.count, sizeof *ranked, error);
    if (!ranked)
        return NULL;
    for (size_t i = 0; i < column->words.count; i++)
        ranked[i].word = i;
    for (size_t i = 0; i < count; i++) {
        double word = column->values[rows ? rows[i] : i];
        if (!isnan(word))
            ranked[(size_t)word].count++;
    }
    qsort_r(ranked, column->words.count, sizeof *ranked, by_count, (void *)&column->words);
    return ranked;
}

/* ---- Spellings ---- */

static bool merge_spellings(const table *t, table_column *column, input_notes *notes, glia_error *error) {
    name_set kept = {0};
    word_count *ranked = glia_table_rank_words(column, NULL, t->rows, error);
    double *places = glia_allocate(column->words.count, sizeof *places, error);
    bool ok = ranked && places;
    for (size_t i = 0; ok && i < column->words.count && ranked[i].count; i++) {
        const char *word = vocabulary_word(&column->words, ranked[i].word);
        int64_t place = i ? glia_names_find_value(&kept, word) : -1;
        if (place >= 0)
            ok = glia_note(notes, NOTE_REPAIRED, t->path, 0, error, "in column \"%s\", \"%s\" is read as \"%s\"",
                           column->format.name, word, vocabulary_word(&kept.exact, (size_t)place));
        else
            ok = (place = glia_names_add(&kept, word, error)) >= 0;
        places[ranked[i].word] = (double)place;
    }
    for (size_t row = 0; ok && row < t->rows; row++)
        if (!isnan(column->values[row]))
            column->values[row] = places[(size_t)column->values[row]];
    vocabulary before = column->words;
    column->words = kept.exact;
    kept.exact = before;
    glia_names_free(&kept);
    free(ranked);
    free(places);
    return ok;
}

/* ---- Columns of no use ---- */

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static bool counts_up(const table *t, const table_column *column) {
    for (size_t row = 1; row < t->rows; row++)
        if (column->values[row] != column->values[row - 1] + 1)
            return false;
    return true;
}

/* Only its values tell "userid" from "paid". */
static bool is_named_like_id(const table *t, const table_column *column) {
    static const char *const whole[] = {"index", "idx", "order",  "row",  "rownumber", "no",         "no.",  "nr",
                                        "#",     "key", "serial", "uuid", "guid",      "unnamed: 0", "序号", "编号"};
    const char *name = column->format.name, *end = strchr(name, '\0');
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        if (strcasecmp(name, whole[i]) == 0)
            return true;
    if (strcmp(name, "column 1") == 0) /* pandas and R leave their index unnamed */
        return !t->habits.no_header;
    if (strncasecmp(name, "id", 2) == 0 && !is_letter(name[2]))
        return true;
    return end - name > 2 && strcasecmp(end - 2, "id") == 0 &&
           (end[-2] == 'I' || !is_letter(end[-3]) || counts_up(t, column));
}

/* The words that rows have; -1 when out of memory. */
static int64_t count_categories(const table_column *column, size_t rows, glia_error *error) {
    bool *seen = glia_allocate(column->words.count, sizeof *seen, error);
    int64_t count = seen ? 0 : -1;
    for (size_t row = 0; seen && row < rows && (size_t)count < column->words.count; row++)
        if (!isnan(column->values[row]) && !seen[(size_t)column->values[row]])
            count += seen[(size_t)column->values[row]] = true;
    free(seen);
    return count;
}

static bool is_complete(const table_column *column, size_t rows, bool whole_numbers) {
    for (size_t row = 0; row < rows; row++)
        if (isnan(column->values[row]) || (whole_numbers && column->values[row] != floor(column->values[row])))
            return false;
    return true;
}

static bool leave_out_if_useless(const table *t, table_column *column, bool keep_constants, glia_error *error) {
    bool category = column->format.kind == COLUMN_CATEGORY;
    bool id = is_named_like_id(t, column) && is_complete(column, t->rows, true);
    int64_t counted = category ? count_categories(column, t->rows, error)
                               : glia_count_distinct(column->values, t->rows, id ? t->rows : 2, error);
    if (counted < 0)
        return false;
    size_t distinct = (size_t)counted;
    if (distinct == 0)
        glia_table_leave_out(column, "empty");
    else if (distinct == 1 && !keep_constants && is_complete(column, t->rows, false))
        glia_table_leave_out(column, "constant");
    else if (id && distinct == t->rows)
        glia_table_leave_out(column, "an id");
    else if (category && (distinct > ENOUGH_ROWS ? 2 * distinct > t->rows : distinct == t->rows))
        glia_table_leave_out(column, "free text");
    return true;
}

/* ---- Copies of the target ---- */

/* The share of the variance of `y` that a straight line in `x` explains. */
static double line_explains(const double *x, const double *y, size_t rows) {
    double n = 0, mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0;
    size_t stride = rows / PLENTY_OF_ROWS + 1;
    for (size_t i = 0; i < rows; i += stride) {
        if (isnan(x[i]))
            continue;
        double dx = x[i] - mean_x, dy = y[i] - mean_y, step = 1 / ++n;
        mean_x += dx * step;
        mean_y += dy * step;
        xx += dx * (x[i] - mean_x);
        yy += dy * (y[i] - mean_y);
        xy += dx * (y[i] - mean_y);
    }
    return 2 * n * (double)stride > (double)rows ? xy / xx * (xy / yy) : 0;
}

/* The share of rows in which `column` has the value that it usually has in the row's class, or 0 if two classes have
 * the same. The usual value is found by majority vote (Boyer and Moore, 1991). Negative when out of memory. */
static double class_explains(const table *t, const table_column *column, glia_error *error) {
    const table_column *target = &t->columns[t->target];
    size_t classes = target->words.count, stride = t->rows / PLENTY_OF_ROWS + 1, same = 0;
    double *usual = glia_allocate(2 * classes, sizeof *usual, error);
    if (!usual)
        return -1;
    double *lead = usual + classes;
    for (size_t row = 0; row < t->rows; row += stride) {
        size_t label = (size_t)target->values[row];
        usual[label] = lead[label] ? usual[label] : column->values[row];
        lead[label] += usual[label] == column->values[row] ? 1 : lead[label] ? -1 : 0;
    }
    for (size_t row = 0; row < t->rows; row += stride)
        same += usual[(size_t)target->values[row]] == column->values[row];
    int64_t distinct = glia_count_distinct(usual, classes, classes, error);
    free(usual);
    return distinct < 0 ? -1 : (size_t)distinct == classes ? (double)(same * stride) / (double)t->rows : 0;
}

static bool warn_if_copy(const table *t, const table_column *column, input_notes *notes, glia_error *error) {
    const table_column *target = &t->columns[t->target];
    double share = 0;
    if (target->format.kind == COLUMN_CATEGORY && (share = class_explains(t, column, error)) < 0)
        return false;
    if (target->format.kind == COLUMN_NUMBER && column->format.kind == COLUMN_NUMBER)
        share = line_explains(column->values, target->values, t->rows);
    return !(share > 0.999) ||
           glia_note(notes, NOTE_WARNING, t->path, 0, error,
                     "column \"%s\" looks like a copy of the target; if it is not known in advance, --ignore it",
                     column->format.name);
}

bool glia_table_review(table *t, bool keep_constants, input_notes *notes, glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < t->column_count; i++) {
        table_column *column = &t->columns[i];
        ok = column->role != ROLE_INPUT || leave_out_if_useless(t, column, keep_constants, error);
        if (ok && column->role != ROLE_LEFT_OUT && column->format.kind == COLUMN_CATEGORY)
            ok = merge_spellings(t, column, notes, error);
    }
    for (size_t i = 0; ok && t->rows >= ENOUGH_ROWS && i < t->column_count; i++)
        ok = t->columns[i].role != ROLE_INPUT || warn_if_copy(t, &t->columns[i], notes, error);
    return ok;
}
