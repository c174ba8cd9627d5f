/* Classify and regress on a CSV or TSV file. */
#include "tasks/table/rows.h"

#include "data/walk.h"

#include <stdio.h>

static bool recognises(const char *data, const glia_settings *settings) {
    (void)settings;
    return !glia_is_folder(data);
}

/* The sum of the squares of every weight that is not a bias. */
static glia_tensor *squared_weights(const job *j, glia_graph *graph) {
    glia_tensor *sum = glia_scalar(graph, 0);
    for (size_t i = 0; i < glia_store_count(j->store); i++) {
        glia_entry entry = glia_store_entry(j->store, i);
        if (entry.role == GLIA_WEIGHT && entry.shape.rank >= 2) {
            glia_tensor *weight = glia_parameter((glia_scope){.graph = graph}, entry.name, entry.shape, (glia_init){0});
            sum = glia_add(sum, glia_sum(glia_square(weight), GLIA_ALL_AXES, false));
        }
    }
    return sum;
}

/* Over all rows, the penalty is l2 |w|^2 beside squared errors and half of that beside cross-entropy, as in ridge
 * regression and in logistic regression with C = 1 / l2. */
static glia_loss build(job *j, glia_scope scope) {
    char dims[32];
    snprintf(dims, sizeof dims, "batch,%d", j->problem.channels);
    glia_tensor *input = glia_input(scope.graph, TABLE_INPUT, GLIA_FLOAT32, dims);
    bool classes = glia_rows_have_classes(j);
    glia_loss loss = (classes ? glia_classes_build : glia_values_build)(j, scope, input);
    double l2 = glia_settings_number(j->settings, "l2", 0) / (classes ? 2 : 1);
    if (scope.training && l2 > 0 && j->train.count) {
        glia_tensor *share = glia_scale(loss.count, (float)(l2 / (double)j->train.count));
        loss.sum = glia_multiply_add(share, squared_weights(j, scope.graph), loss.sum);
    }
    return loss;
}

static bool fill(job *j, batch *b, glia_error *error) {
    const table_rows *s = j->state;
    return glia_rows_fill(j, b, error) && (glia_rows_have_classes(j) ? glia_classes_fill(j, &s->classes, b, error)
                                                                     : glia_values_fill(j, &s->regression, b, error));
}

static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    table_rows *s = j->state;
    if (glia_rows_have_classes(j))
        return glia_classes_score(j, &s->classes, full, scores, error);
    return glia_values_score(j, &s->regression, glia_rows_values(j, j->held_out, error), full, scores, error);
}

static bool describe(job *j, json_t *info, glia_error *error) {
    const table_schema *schema = &((const table_rows *)j->state)->model.schema;
    bool ok = glia_json_merge(info, json_pack("{sss[]}", "target", schema->target.name, "columns"), error);
    for (const schema_column *c = schema->columns; ok && c < schema->columns + schema->column_count; c++)
        ok = glia_json_append(
            json_object_get(info, "columns"),
            json_pack("{ssss}", "column", c->format.name, "kind", glia_column_kind_name(c->format.kind)), error);
    return ok && glia_rows_coefficients(j, info, error);
}

#define ON_TABLES \
    .input = "table", .networks = GLIA_INPUT_TABLE, .unit = "rows", \
    .forms = "a CSV or TSV file, or a folder with train.csv", .recognises = recognises, .read = glia_rows_read, \
    .free = glia_rows_free, .imagine = glia_rows_imagine, .build = build, .fill = fill, .score = score, \
    .report = glia_rows_report, .describe = describe, .predict = glia_rows_predict

const task glia_classify_table_task = {
    ON_TABLES,
    .name = "classify",
    .settings = {glia_table_reading_settings, glia_table_training_settings, glia_class_settings},
    .main_score = "accuracy",
};

const task glia_regress_table_task = {
    ON_TABLES,
    .name = "regress",
    .settings = {glia_table_reading_settings, glia_table_training_settings},
    .main_score = "rmse",
    .output = "value",
    .lower_is_better = true,
    .solve = glia_rows_solve,
};
