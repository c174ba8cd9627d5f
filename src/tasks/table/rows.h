/* A job's rows: the state that classify and regress on tables share, and the parts of those tasks. */
#ifndef GLIA_TASKS_TABLE_ROWS_H
#define GLIA_TASKS_TABLE_ROWS_H

#include "data/table/table.h"
#include "tasks/classify/classes.h"
#include "tasks/regress/values.h"
#include "tasks/table/decoder.h"

typedef struct {
    table table;
    size_t first_rows; /* those of the first file; separate validation data follows */
    table_model model;
    struct table_input {
        const table_column *column;
        double *slots;         /* for categories: the value of each of the column's words */
    } *inputs;                 /* [model.schema.column_count] */
    double *values, *features; /* one row's */
    float *cache;              /* [table.rows, schema.width] of scaled features, if they fit in memory */
    bool cache_considered;

    /* While `donors` is set, row i takes the input `swapped` from row donors[i]. */
    size_t swapped, *donors;

    int32_t *labels;
    classification classes;
    regression regression;
} table_rows;

bool glia_rows_have_classes(const job *j);

/* ---- read.c ---- */

/* Settings for training only. */
extern const glia_setting glia_table_training_settings[];

bool glia_rows_read(job *j, glia_error *error);

/* ---- rows.c ---- */

bool glia_rows_imagine(job *j, glia_error *error);
void glia_rows_free(void *state);

/* Measures the schema on these examples, and records it. */
bool glia_rows_fit(job *j, example_list examples, glia_error *error);

/* Takes up the record's schema, for the table's inputs. */
bool glia_rows_bind(job *j, glia_error *error);

/* A row's features in their own units. They last until the next call. */
const double *glia_rows_features(table_rows *s, size_t example);

/* Adds the graph's input to a batch. */
bool glia_rows_fill(job *j, batch *b, glia_error *error);

/* The values that a regression predicts for these examples; to be freed. */
double *glia_rows_values(job *j, example_list examples, glia_error *error);

/* ---- linear.c ---- */

bool glia_rows_solve(job *j, example_list examples, glia_error *error);

/* Adds "coefficients" and "intercept", in the columns' own units, if the model is linear or logistic. */
bool glia_rows_coefficients(job *j, json_t *info, glia_error *error);

/* ---- report.c ---- */

bool glia_rows_report(job *j, page *p, glia_error *error);

/* ---- predict.c ---- */

bool glia_rows_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

#endif
