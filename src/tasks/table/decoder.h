/* Predicting from rows, for classify and regress. Part of libglia-core. */
#ifndef GLIA_TASKS_TABLE_DECODER_H
#define GLIA_TASKS_TABLE_DECODER_H

#include "data/table/schema.h"
#include "tasks/predictor.h"

#define TABLE_INPUT "features" /* of the graph: float32 [batch, schema.width] */

/* What a record holds of a table model. It is a loaded model's `state`. */
typedef struct {
    table_schema schema;
    double *solution; /* of an exact model, in the columns' own units: [schema.width], then the intercept; or NULL */
} table_model;

/* The record is untrusted. Free the model whether or not this succeeds. */
bool glia_table_model_open(table_model *model, const json_t *record, glia_error *error);
void glia_table_model_free(table_model *model);

/* The exact model's value for one row's features. */
double glia_table_model_apply(const table_model *model, const double *features);

/* Answers rows that have been read into values [count, schema.column_count]. */
bool glia_table_answer(glia_predictor *predictor, const double *values, size_t count, glia_answer *answers,
                       glia_error *error);

#endif
