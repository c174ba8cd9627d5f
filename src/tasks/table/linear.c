/* Linear models on tables: the exact solution, and coefficients in the columns' own units. */
#include "tasks/table/rows.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/shape.h"
#include "tasks/table/least_squares.h"

#include <stdlib.h>
#include <string.h>

/* ---- The exact solution ---- */

typedef struct {
    table_rows *rows;
    example_list examples;
    double offset; /* of the target */
} equations;

/* Centring first keeps the digits that a large mean would cost. The last unknown is then what is left of the intercept.
 */
static double equation(void *user, size_t index, double *factors) {
    const equations *e = user;
    const table_schema *schema = &e->rows->model.schema;
    const double *features = glia_rows_features(e->rows, e->examples.items[index]);
    for (size_t i = 0; i < schema->width; i++)
        factors[i] = features[i] - (schema->centred ? schema->means[i] : 0);
    factors[schema->width] = schema->centred ? 1 : 0;
    return e->rows->regression.targets[e->examples.items[index]] - e->offset;
}

/* The slots of a category add up to the intercept's column of ones, and so lose one rank by nature. */
static void warn_of_dependence(const job *j, const table_schema *schema, size_t rank) {
    size_t expected = schema->width + schema->centred, categories = 0;
    for (size_t i = 0; i < schema->column_count; i++)
        categories += schema->columns[i].format.kind == COLUMN_CATEGORY;
    expected -= categories - (categories && !schema->centred);
    if (rank < expected)
        glia_say(j->monitor,
                 "%zu of %zu features follow from the others, so these are the smallest coefficients that fit.",
                 expected - rank, schema->width);
}

/* The same line as a float32 layer, so that the model has a graph to export, time or go on training from. */
static bool store_head(job *j, const table_model *model, glia_error *error) {
    const table_schema *schema = &model->schema;
    value_scaling scaling = glia_values_scaling(j);
    float bias = (float)((glia_table_model_apply(model, schema->means) - scaling.offset) / scaling.scale);
    float *weights = glia_allocate(schema->width, sizeof *weights, error);
    for (size_t i = 0; weights && i < schema->width; i++)
        weights[i] = (float)(model->solution[i] * schema->scales[i] / scaling.scale);
    bool ok = weights &&
              glia_store_write(j->store, "head.weight",
                               (glia_array){GLIA_FLOAT32, {2, {1, (int64_t)schema->width}}, weights}, error) &&
              (!schema->centred ||
               glia_store_write(j->store, "head.bias", (glia_array){GLIA_FLOAT32, {1, {1}}, &bias}, error));
    free(weights);
    return ok;
}

bool glia_rows_solve(job *j, example_list examples, glia_error *error) {
    table_rows *s = j->state;
    const table_schema *schema = &s->model.schema;
    if (!glia_rows_fit(j, examples, error) || !glia_json_set(j->record, "solution", json_array(), error))
        return false;
    size_t width = schema->width, rank = 0;
    double *solution = s->model.solution = glia_allocate(3 * (width + 1), sizeof *solution, error);
    if (!solution)
        return false;
    double *scales = solution + width + 1, *penalties = scales + width + 1;
    for (size_t i = 0; i < width; i++) {
        scales[i] = schema->scales[i];
        penalties[i] = glia_settings_number(j->settings, "l2", 0);
    }
    scales[width] = 1;
    equations e = {s, examples, glia_values_scaling(j).offset};
    least_squares problem = {examples.count, width + 1, equation, &e, scales, penalties, j->monitor};
    if (!glia_least_squares(&problem, solution, &rank, error))
        return false;
    long double intercept = (long double)solution[width] + e.offset;
    for (size_t i = 0; i < width; i++)
        intercept -= (long double)solution[i] * schema->means[i];
    solution[width] = schema->centred ? (double)intercept : 0;
    bool final = examples.count >= s->first_rows;
    if (examples.count > j->train.count)
        glia_say(j->monitor, "The saved model is fitted on all %zu rows.", examples.count);
    if (final)
        warn_of_dependence(j, schema, rank);
    bool ok = !final || store_head(j, &s->model, error);
    for (size_t i = 0; ok && i <= width; i++)
        ok = glia_json_append(json_object_get(j->record, "solution"), glia_json_number(solution[i]), error);
    return ok;
}

/* ---- Coefficients ---- */

/* The head's weights as [outputs, width + 1] in the columns' own units, with each intercept last; to be freed. */
static double *unscale(job *j, const table_schema *schema, size_t outputs, glia_error *error) {
    size_t width = schema->width;
    value_scaling scaling = glia_values_scaling(j);
    float *weights = glia_allocate(outputs, (width + 1) * sizeof *weights, error);
    bool ok = weights && glia_store_read(j->store, "head.weight", weights, outputs * width * sizeof *weights, error) &&
              (!glia_store_find(j->store, "head.bias", NULL) ||
               glia_store_read(j->store, "head.bias", weights + outputs * width, outputs * sizeof *weights, error));
    double *own = ok ? glia_allocate(outputs, (width + 1) * sizeof *own, error) : NULL;
    for (size_t k = 0; own && k < outputs; k++) {
        double *row = own + k * (width + 1);
        row[width] = weights[outputs * width + k] * scaling.scale + scaling.offset;
        for (size_t i = 0; i < width; i++) {
            row[i] = weights[k * width + i] * scaling.scale / schema->scales[i];
            row[width] -= schema->centred ? row[i] * schema->means[i] : 0;
        }
    }
    free(weights);
    return own;
}

/* One value for each class, whose values lie `stride` apart. */
static bool set_per_class(const job *j, json_t *object, const double *values, size_t outputs, size_t stride,
                          glia_error *error) {
    bool ok = true;
    for (size_t k = 0; ok && k < outputs; k++)
        ok = glia_json_set(object, glia_classes_name(j, k), glia_json_number(values[k * stride]), error);
    return ok;
}

static bool list_coefficients(const job *j, const table_schema *schema, const double *own, size_t outputs, json_t *info,
                              glia_error *error) {
    json_t *list = outputs == 1 ? json_object() : json_array();
    bool ok = glia_json_set(info, "coefficients", list, error);
    for (const schema_column *column = schema->columns; ok && column < schema->columns + schema->column_count; column++)
        for (size_t i = 0; ok && i < column->width; i++) {
            const double *value = own + column->offset + i;
            char *name = glia_schema_feature_name(column, i, error);
            json_t *row = name && outputs > 1 ? json_pack("{ss}", "column", name) : NULL;
            ok = name && (outputs == 1 ? glia_json_set(list, name, glia_json_number(*value), error)
                                       : glia_json_append(list, row, error) &&
                                             set_per_class(j, row, value, outputs, schema->width + 1, error));
            free(name);
        }
    if (!ok || outputs == 1)
        return ok && glia_json_set(info, "intercept", glia_json_number(own[schema->width]), error);
    return glia_json_set(info, "intercept", json_object(), error) &&
           set_per_class(j, json_object_get(info, "intercept"), own + schema->width, outputs, schema->width + 1, error);
}

bool glia_rows_coefficients(job *j, json_t *info, glia_error *error) {
    const table_model *model = &((const table_rows *)j->state)->model;
    size_t classes = glia_rows_have_classes(j) ? glia_classes_count(j) : 0, outputs = classes > 2 ? classes : 1;
    const char *network = glia_json_get_text(j->record, "network", "");
    glia_entry head;
    if (model->solution)
        return list_coefficients(j, &model->schema, model->solution, 1, info, error);
    if (strcmp(network, classes ? "logistic" : "linear") != 0 || !glia_store_find(j->store, "head.weight", &head) ||
        !glia_shape_equal(head.shape, (glia_shape){2, {(int64_t)outputs, (int64_t)model->schema.width}}))
        return true;
    double *own = unscale(j, &model->schema, outputs, error);
    bool ok = own && list_coefficients(j, &model->schema, own, outputs, info, error) &&
              (classes != 2 || glia_json_set(info, "log_odds_of", json_string(glia_classes_name(j, 1)), error));
    free(own);
    return ok;
}
