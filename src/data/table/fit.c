#include "data/table/fit.h"

#include "base/error.h"
#include "data/table/review.h"
#include "formats/json.h"

#include <math.h>
#include <stdlib.h>

enum { QUANTILE_SAMPLE = 1 << 16 };

static json_t *format_json(const column_format *format) {
    static const char *const orders[] = {NULL, "day-first", "month-first"};
    json_t *json = json_pack("{ssss}", "name", format->name, "kind", glia_column_kind_name(format->kind));
    const char decimal[] = {format->notation.decimal, 0}, *dates = orders[format->notation.dates];
    /* json_pack's s* would also leave a member out when memory ran out. */
    if ((format->kind != COLUMN_NUMBER || !*decimal || glia_json_set(json, "decimal", json_string(decimal), NULL)) &&
        (format->kind != COLUMN_DATE || !dates || glia_json_set(json, "dates", json_string(dates), NULL)) &&
        (!format->unit || glia_json_set(json, "unit", json_string(format->unit), NULL)))
        return json;
    json_decref(json);
    return NULL;
}

static bool append_share(json_t *means, size_t part, size_t whole, glia_error *error) {
    return glia_json_append(means, json_real((double)part / (double)whole), error);
}

static bool fit_categories(const table_column *column, schema_fitting f, json_t *json, size_t *present,
                           glia_error *error) {
    json_t *means = json_object_get(json, "means");
    word_count *ranked = glia_table_rank_words(column, f.rows, f.count, error);
    bool ok = ranked && glia_json_set(json, "categories", json_array(), error);
    size_t other = 0;
    for (size_t i = 0; ok && i < column->words.count && ranked[i].count; i++) {
        *present += ranked[i].count;
        if (i >= CATEGORY_LIMIT || (i >= f.spared && ranked[i].count < f.rare))
            other += ranked[i].count;
        else
            ok = append_share(means, ranked[i].count, f.count, error) &&
                 glia_json_append(json_object_get(json, "categories"),
                                  json_string(vocabulary_word(&column->words, ranked[i].word)), error);
    }
    free(ranked);
    return ok &&
           (!other || (append_share(means, other, f.count, error) && glia_json_set(json, "other", json_true(), error)));
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A value that many rows have, such as zero, takes one knot, so that the bins go to the others. */
static size_t choose_knots(const double *sorted, size_t count, size_t bins, double *knots) {
    size_t used = 0;
    for (size_t i = 0; i < count && used <= bins;) {
        knots[used++] = sorted[i];
        while (i < count && sorted[i] == knots[used - 1])
            i++;
        if (i < count && used <= bins)
            i += (count - 1 - i) / (bins + 1 - used);
    }
    return used;
}

static bool fit_bins(const table_column *column, schema_fitting f, json_t *json, glia_error *error) {
    size_t stride = f.count / QUANTILE_SAMPLE + 1, count = 0;
    double *knots = glia_allocate(f.bins + 2 + f.count / stride, sizeof *knots, error);
    if (!knots)
        return false;
    double *sorted = knots + f.bins + 1;
    for (size_t i = 0; i < f.count; i += stride)
        count += !isnan(sorted[count] = column->values[f.rows[i]]);
    qsort(sorted, count, sizeof *sorted, ascending);
    size_t used = choose_knots(sorted, count, f.bins, knots);
    bool ok = used <= 2 || glia_json_set(json, "knots", json_array(), error);
    for (size_t k = 0, below = 0; ok && used > 2 && k < used; k++) {
        size_t start = below;
        while (sorted[below] < knots[k])
            below++;
        ok = glia_json_append(json_object_get(json, "knots"), json_real(knots[k]), error) &&
             (!k || append_share(json_object_get(json, "means"), count - (start + below) / 2, count, error));
    }
    free(knots);
    return ok;
}

static bool fit_numbers(const table_column *column, schema_fitting f, json_t *json, size_t *present,
                        glia_error *error) {
    /* Sums are taken from the first value, so that a constant's mean is exact and its deviation is zero. */
    double first = NAN;
    long double sum = 0, squares = 0;
    for (size_t i = 0; i < f.count; i++) {
        double value = column->values[f.rows[i]];
        if (isnan(value))
            continue;
        first = (*present)++ ? first : value;
        sum += (long double)value - first;
        squares += ((long double)value - first) * ((long double)value - first);
    }
    long double n = (long double)*present;
    double mean = *present ? (double)(first + sum / n) : 0;
    double scale = *present ? (double)sqrtl(fmaxl(squares / n - sum / n * (sum / n), 0)) : 0;
    if (!f.centred)
        scale = hypot(scale, mean);
    return glia_json_append(json_object_get(json, "means"), json_real(mean), error) &&
           glia_json_set(json, "scale", json_real(isnormal(scale) ? scale : 1), error) &&
           (f.bins < 2 || fit_bins(column, f, json, error));
}

static bool fit_column(const table_column *column, schema_fitting f, json_t *columns, glia_error *error) {
    json_t *json = format_json(&column->format);
    size_t present = 0;
    return glia_json_append(columns, json, error) && glia_json_set(json, "means", json_array(), error) &&
           (column->format.kind == COLUMN_CATEGORY ? fit_categories : fit_numbers)(column, f, json, &present, error) &&
           (present == f.count || (append_share(json_object_get(json, "means"), f.count - present, f.count, error) &&
                                   glia_json_set(json, "missing", json_true(), error)));
}

json_t *glia_schema_fit(const table *t, schema_fitting fitting, glia_error *error) {
    const column_format *target = &t->columns[t->target].format;
    json_t *json = json_pack("{sssbsbs[]}", "separator", (char[]){t->habits.separator, 0}, "header",
                             !t->habits.no_header, "centred", fitting.centred, "columns");
    bool ok = glia_json_set(json, "target", format_json(target), error) &&
              (!target->missing || glia_json_set(json, "missing", glia_json_text(target->missing), error));
    for (size_t i = 0; ok && i < t->column_count; i++)
        ok = t->columns[i].role != ROLE_INPUT ||
             fit_column(&t->columns[i], fitting, json_object_get(json, "columns"), error);
    if (ok)
        return json;
    json_decref(json);
    return NULL;
}
