#include "data/table/schema.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- From JSON ---- */

static bool refuse(const char *name, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA, "the record of the table's column \"%s\" is damaged", name ? name : "");
}

static bool read_format(const json_t *json, const char *missing, column_format *format, glia_error *error) {
    const char *decimal = glia_json_get_text(json, "decimal", ""), *dates = glia_json_get_text(json, "dates", "");
    *format = (column_format){.name = glia_json_get_text(json, "name", NULL),
                              .notation.decimal = *decimal,
                              .unit = glia_json_get_text(json, "unit", NULL),
                              .missing = missing};
    if (*dates)
        format->notation.dates = strcmp(dates, "day-first") == 0 ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    for (column_kind kind = COLUMN_NUMBER; kind < COLUMN_KINDS; kind++)
        if (strcmp(glia_json_get_text(json, "kind", ""), glia_column_kind_name(kind)) == 0)
            format->kind = kind;
    return (format->name && format->kind && strchr(".,", *decimal)) || refuse(format->name, error);
}

static bool read_categories(schema_column *column, const json_t *names, glia_error *error) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && glia_names_add(&column->categories, name, error) < 0)
            return false;
    }
    column->width = column->categories.exact.count + column->has_other + column->has_missing;
    return true;
}

static bool read_knots(schema_column *column, const json_t *knots, glia_error *error) {
    size_t count = json_array_size(knots);
    if (!(column->knots = glia_allocate(count, sizeof *column->knots, error)))
        return false;
    for (size_t i = 0; i < count; i++) {
        column->knots[i] = json_number_value(json_array_get(knots, i));
        if (i && column->knots[i] <= column->knots[i - 1])
            return refuse(column->format.name, error);
    }
    column->bins = count ? count - 1 : 0;
    column->width = 1 + column->bins + column->has_missing;
    return true;
}

static bool read_column(table_schema *schema, schema_column *column, const json_t *json, glia_error *error) {
    const json_t *means = json_object_get(json, "means");
    double scale = glia_json_get_number(json, "scale", 1);
    column->has_other = json_is_true(json_object_get(json, "other"));
    column->has_missing = json_is_true(json_object_get(json, "missing"));
    if (!read_format(json, schema->target.missing, &column->format, error) ||
        !(column->format.kind == COLUMN_CATEGORY ? read_categories(column, json_object_get(json, "categories"), error)
                                                 : read_knots(column, json_object_get(json, "knots"), error)))
        return false;
    if (!column->width || json_array_size(means) != column->width || !(scale > 0))
        return refuse(column->format.name, error);
    column->offset = schema->width;
    for (size_t i = 0; i < column->width; i++) {
        schema->means[schema->width] = json_number_value(json_array_get(means, i));
        schema->scales[schema->width++] = i ? 1 : scale;
    }
    return true;
}

bool glia_schema_open(table_schema *schema, json_t *json, glia_error *error) {
    const json_t *columns = json_object_get(json, "columns");
    size_t count = json_array_size(columns), width = 0;
    *schema = (table_schema){.json = json_incref(json),
                             .separator = *glia_json_get_text(json, "separator", ","),
                             .no_header = json_is_false(json_object_get(json, "header")),
                             .centred = !json_is_false(json_object_get(json, "centred"))};
    if (!count)
        return glia_fail(error, GLIA_ERROR_DATA, "the record lists no columns");
    for (size_t i = 0; i < count; i++)
        width += json_array_size(json_object_get(json_array_get(columns, i), "means"));
    bool ok =
        (schema->columns = glia_allocate(count, sizeof *schema->columns, error)) &&
        (schema->means = glia_allocate(width, sizeof *schema->means, error)) &&
        (schema->scales = glia_allocate(width, sizeof *schema->scales, error)) &&
        read_format(json_object_get(json, "target"), glia_json_get_text(json, "missing", NULL), &schema->target, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = read_column(schema, &schema->columns[schema->column_count++], json_array_get(columns, i), error);
    return ok;
}

void glia_schema_free(table_schema *schema) {
    for (size_t i = 0; i < schema->column_count; i++) {
        glia_names_free(&schema->columns[i].categories);
        free(schema->columns[i].knots);
    }
    json_decref(schema->json);
    free(schema->columns);
    free(schema->means);
    free(schema->scales);
    *schema = (table_schema){0};
}

/* ---- Cells to features ---- */

double glia_schema_slot(const schema_column *column, const char *text, size_t length) {
    int64_t slot = glia_names_find(&column->categories, text, length);
    return slot >= 0 ? (double)slot : (double)column->categories.exact.count;
}

bool glia_schema_read(const schema_column *column, const column_format *format, const char *text, size_t length,
                      double *value, glia_error *error) {
    trim_cell(&text, &length);
    if (format->kind != COLUMN_CATEGORY)
        return glia_column_read(format, text, length, value, error);
    *value = glia_column_is_missing(format, text, length) ? NAN : glia_schema_slot(column, text, length);
    return true;
}

static void category_features(const schema_column *column, const double *means, double value, double *features) {
    bool has_slot =
        isnan(value) ? column->has_missing : column->has_other || value < (double)column->categories.exact.count;
    for (size_t i = 0; i < column->width; i++)
        features[i] = has_slot ? 0 : means[i];
    if (has_slot)
        features[isnan(value) ? column->width - 1 : (size_t)value] = 1;
}

/* The ramps are the piecewise linear encoding of Gorishniy, Rubachev and Babenko (2022). */
static void number_features(const schema_column *column, const double *means, double value, double *features) {
    const double *knots = column->knots;
    features[0] = isnan(value) ? means[0] : value;
    for (size_t i = 1; i <= column->bins; i++)
        features[i] = isnan(value)            ? means[i]
                      : value <= knots[i - 1] ? 0
                      : value >= knots[i]     ? 1
                                              : (value - knots[i - 1]) / (knots[i] - knots[i - 1]);
    if (column->has_missing)
        features[column->width - 1] = isnan(value) ? 1 : 0;
}

void glia_schema_features(const table_schema *schema, const double *values, double *features) {
    for (size_t i = 0; i < schema->column_count; i++) {
        const schema_column *column = &schema->columns[i];
        if (column->format.kind == COLUMN_CATEGORY)
            category_features(column, schema->means + column->offset, values[i], features + column->offset);
        else
            number_features(column, schema->means + column->offset, values[i], features + column->offset);
    }
}

void glia_schema_scale(const table_schema *schema, const double *features, float *scaled) {
    double centring = schema->centred ? 1 : 0;
    for (size_t i = 0; i < schema->width; i++)
        scaled[i] = (float)((features[i] - centring * schema->means[i]) / schema->scales[i]);
}

char *glia_schema_feature_name(const schema_column *column, size_t index, glia_error *error) {
    const char *name = column->format.name;
    if (column->has_missing && index + 1 == column->width)
        return glia_format(error, "%s (missing)", name);
    if (column->format.kind != COLUMN_CATEGORY)
        return index ? glia_format(error, "%s (bin %zu)", name, index) : glia_format(error, "%s", name);
    if (index == column->categories.exact.count)
        return glia_format(error, "%s (other)", name);
    return glia_format(error, "%s=%s", name, vocabulary_word(&column->categories.exact, index));
}
