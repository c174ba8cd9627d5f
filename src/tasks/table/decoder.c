#include "tasks/table/decoder.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool glia_table_model_open(table_model *model, const json_t *record, glia_error *error) {
    const json_t *solution = json_object_get(record, "solution");
    *model = (table_model){0};
    if (!glia_schema_open(&model->schema, json_object_get(record, "table"), error))
        return false;
    if (!solution)
        return true;
    size_t count = model->schema.width + 1;
    if (json_array_size(solution) != count)
        return glia_fail(error, GLIA_ERROR_DATA, "the record's solution does not fit its columns");
    model->solution = glia_allocate(count, sizeof *model->solution, error);
    for (size_t i = 0; model->solution && i < count; i++)
        model->solution[i] = json_number_value(json_array_get(solution, i));
    return model->solution != NULL;
}

void glia_table_model_free(table_model *model) {
    glia_schema_free(&model->schema);
    free(model->solution);
    model->solution = NULL;
}

double glia_table_model_apply(const table_model *model, const double *features) {
    double sum = model->solution[model->schema.width];
    for (size_t i = 0; i < model->schema.width; i++)
        sum += model->solution[i] * features[i];
    return sum;
}

bool glia_table_answer(glia_predictor *predictor, const double *values, size_t count, glia_answer *answers,
                       glia_error *error) {
    const table_model *model = predictor->model->state;
    const table_schema *schema = &model->schema;
    bool classes = predictor->model->class_count > 0, exact = model->solution && !classes;
    double *features = glia_predictor_scratch(predictor, schema->width, sizeof *features, error);
    float *scaled = glia_predictor_scratch(predictor, exact ? 0 : count, schema->width * sizeof *scaled, error);
    if (!features || !scaled)
        return false;
    for (size_t i = 0; i < count; i++) {
        glia_schema_features(schema, values + i * schema->column_count, features);
        if (exact)
            answers[i].value = glia_table_model_apply(model, features);
        else
            glia_schema_scale(schema, features, scaled + i * schema->width);
    }
    glia_array input = {GLIA_FLOAT32, {2, {(int64_t)count, (int64_t)schema->width}}, scaled};
    if (exact || classes)
        return exact || glia_predictor_classify(predictor, TABLE_INPUT, input, answers, error);
    const float *outputs = glia_predictor_run(predictor, TABLE_INPUT, input, "value", 1, error);
    for (size_t i = 0; outputs && i < count; i++)
        if (!isfinite(answers[i].value = outputs[i]))
            return glia_fail(error, GLIA_ERROR_NUMERIC,
                             "the model's output is not finite; a number in a row is too large");
    return outputs != NULL;
}

/* ---- Rows in memory ---- */

/* Text in memory may come from printf as well as from a file like the training one, so a decimal comma is not assumed.
 */
static column_format format_in_memory(column_format format, const glia_settings *settings) {
    cell_notation given = glia_notation_given(settings);
    format.notation.decimal = given.decimal ? given.decimal : format.notation.decimal == ',' ? 0 : '.';
    format.notation.dates = given.dates ? given.dates : format.notation.dates;
    format.missing = glia_settings_text(settings, "missing", format.missing);
    return format;
}

/* A line that fgets read still has its end. */
static size_t length_in_line(const char *text) {
    size_t length = text ? strlen(text) : 0;
    while (length && strchr("\r\n", text[length - 1]))
        length--;
    return length;
}

static bool read_column(const glia_model *model, const glia_rows *rows, const name_set *names, size_t index,
                        double *values, glia_error *error) {
    const table_schema *schema = &((const table_model *)model->state)->schema;
    const schema_column *column = &schema->columns[index];
    column_format format = format_in_memory(column->format, model->settings);
    int64_t place = glia_names_find(names, format.name, strlen(format.name));
    if (place < 0)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the rows have no column \"%s\"", format.name);
    for (size_t row = 0; row < rows->row_count; row++) {
        const char *text = rows->cells[row * rows->column_count + (size_t)place];
        if (!glia_schema_read(column, &format, text ? text : "", length_in_line(text),
                              &values[row * schema->column_count + index], error))
            return glia_fail_within(error, "row %zu", row);
    }
    return true;
}

static bool add_name(name_set *names, const char *text, glia_error *error) {
    size_t length = length_in_line(text), before = names->exact.count;
    trim_cell(&text, &length);
    char *name = glia_format(error, "%.*s", (int)length, text);
    bool ok =
        name && glia_names_add(names, name, error) >= 0 &&
        (names->exact.count > before || glia_fail(error, GLIA_ERROR_ARGUMENT, "two columns are called \"%s\"", name));
    free(name);
    return ok;
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const glia_rows *rows = examples;
    size_t columns = ((const table_model *)predictor->model->state)->schema.column_count;
    double *values = glia_predictor_scratch(predictor, count, columns * sizeof *values, error);
    name_set names = {0};
    bool ok = values != NULL;
    for (size_t i = 0; ok && i < rows->column_count; i++)
        ok = add_name(&names, rows->columns[i], error);
    for (size_t i = 0; ok && i < columns; i++)
        ok = read_column(predictor->model, rows, &names, i, values, error);
    glia_names_free(&names);
    return ok && glia_table_answer(predictor, values, count, answers, error);
}

static bool open_model(glia_model *model, glia_error *error) {
    model->state = glia_allocate(1, sizeof(table_model), error);
    return model->state && glia_table_model_open(model->state, model->file.record, error);
}

static void close_model(void *state) {
    glia_table_model_free(state);
    free(state);
}

const decoder glia_classify_table_decoder = {"classify", "table",     glia_table_reading_settings,
                                             open_model, close_model, predict};
const decoder glia_regress_table_decoder = {"regress",  "table",     glia_table_reading_settings,
                                            open_model, close_model, predict};
