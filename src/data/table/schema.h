/* How a row becomes a model's features. The record keeps it as JSON, and training and prediction both run it from that.
 * Part of libglia-core.
 *
 * A cell becomes one value: a number, days, a category's slot, or NaN if it is missing. A value becomes features:
 *
 *   number or date   itself, or the mean if it is missing; a ramp from 0 to 1 across each bin; then "is missing"
 *   category         one of its slots: each common category, then "other", then "is missing"
 *
 * "Other" and "is missing" exist only if training rows had them. Without them such a cell counts as the average one. */
#ifndef GLIA_DATA_SCHEMA_H
#define GLIA_DATA_SCHEMA_H

#include "data/table/column.h"
#include "data/table/vocabulary.h"

#include <jansson.h>

typedef struct {
    column_format format;
    name_set categories;
    bool has_other, has_missing;
    double *knots; /* [bins + 1], rising */
    size_t bins;
    size_t offset, width; /* of its features */
} schema_column;

typedef struct {
    json_t *json; /* holds the strings */
    schema_column *columns;
    size_t column_count;
    column_format target;
    char separator; /* these two are the training file's */
    bool no_header;
    size_t width;
    double *means, *scales; /* [width] */
    bool centred;           /* a network gets (feature - mean) / scale, or else feature / scale */
} table_schema;

/* The JSON is untrusted. Free the schema whether or not this succeeds. */
bool glia_schema_open(table_schema *schema, json_t *json, glia_error *error);
void glia_schema_free(table_schema *schema);

/* The value of a category that is not missing. */
double glia_schema_slot(const schema_column *column, const char *text, size_t length);

/* The value of a cell that is written in `format`: the column's own, or a file's way of writing it. */
bool glia_schema_read(const schema_column *column, const column_format *format, const char *text, size_t length,
                      double *value, glia_error *error);

/* One row's values [column_count] to features [width]: in the columns' own units, or scaled for a network. */
void glia_schema_features(const table_schema *schema, const double *values, double *features);
void glia_schema_scale(const table_schema *schema, const double *features, float *scaled);

/* "area", "area (missing)", "city=Paris", "city (other)"; to be freed. `index` counts within the column. */
char *glia_schema_feature_name(const schema_column *column, size_t index, glia_error *error);

#endif
