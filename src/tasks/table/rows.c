/* From a table's rows to features. */
#include "tasks/table/rows.h"

#include "base/error.h"
#include "base/system.h"
#include "data/table/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LIMIT = 1 << 30 /* bytes */, SPARED_CATEGORIES = 32 };

bool glia_rows_have_classes(const job *j) {
    return strcmp(j->task->name, "classify") == 0;
}

static void unbind(table_rows *s) {
    for (size_t i = 0; s->inputs && i < s->model.schema.column_count; i++)
        free(s->inputs[i].slots);
    glia_table_model_free(&s->model);
    free(s->inputs);
    free(s->values);
    s->inputs = NULL;
    s->values = NULL;
}

void glia_rows_free(void *state) {
    table_rows *s = state;
    unbind(s);
    glia_table_free(&s->table);
    glia_classes_free(&s->classes);
    glia_values_free(&s->regression);
    free(s->labels);
    free(s->cache);
    free(s);
}

bool glia_rows_imagine(job *j, glia_error *error) {
    table_rows *s = j->state = glia_allocate(1, sizeof *s, error);
    return s && (!j->trained || glia_table_model_open(&s->model, j->record, error));
}

/* The search goes on from `place`, since the columns are nearly always in the same order. */
static const table_column *find_input(const table *t, const column_format *format, size_t *place, glia_error *error) {
    for (size_t tried = 0; tried < t->column_count; tried++) {
        const table_column *column = &t->columns[(*place)++ % t->column_count];
        if (column->role == ROLE_INPUT && column->format.kind == format->kind &&
            !strcmp(column->format.name, format->name))
            return column;
    }
    glia_error_set(error, GLIA_ERROR_DATA,
                   "the starting model reads the %s column \"%s\", which is not among this table's inputs",
                   glia_column_kind_name(format->kind), format->name);
    return NULL;
}

static bool bind_input(struct table_input *input, const schema_column *column, glia_error *error) {
    const vocabulary *words = &input->column->words;
    if (column->format.kind != COLUMN_CATEGORY)
        return true;
    input->slots = glia_allocate(words->count, sizeof *input->slots, error);
    for (size_t i = 0; input->slots && i < words->count; i++)
        input->slots[i] = glia_schema_slot(column, vocabulary_word(words, i), strlen(vocabulary_word(words, i)));
    return input->slots != NULL;
}

bool glia_rows_bind(job *j, glia_error *error) {
    table_rows *s = j->state;
    const table_schema *schema = &s->model.schema;
    unbind(s);
    if (!glia_table_model_open(&s->model, j->record, error) ||
        !(s->inputs = glia_allocate(schema->column_count, sizeof *s->inputs, error)) ||
        !(s->values = glia_allocate(schema->column_count + schema->width, sizeof *s->values, error)))
        return false;
    s->features = s->values + schema->column_count;
    j->problem.channels = (int)schema->width;
    size_t place = 0;
    for (size_t i = 0; i < schema->column_count; i++)
        if (!(s->inputs[i].column = find_input(&s->table, &schema->columns[i].format, &place, error)) ||
            !bind_input(&s->inputs[i], &schema->columns[i], error))
            return false;
    return true;
}

bool glia_rows_fit(job *j, example_list examples, glia_error *error) {
    table_rows *s = j->state;
    int64_t rare = examples.count < 100 ? 1 : min64(2 + (int64_t)examples.count / 1000, 10);
    schema_fitting fitting = {examples.items, examples.count, (size_t)glia_settings_integer(j->settings, "rare", rare),
                              (size_t)glia_settings_integer(j->settings, "bins", 0),
                              glia_settings_flag(j->settings, "intercept", true)};
    /* With nothing to shrink it, a shared slot would hand one odd row's effect to every unseen category. */
    if (j->exact && !glia_settings_text(j->settings, "rare", NULL))
        fitting.spared = SPARED_CATEGORIES;
    json_t *json = glia_schema_fit(&s->table, fitting, error);
    json_object_del(j->record, "solution");
    return json && glia_json_set(j->record, "table", json, error) && glia_rows_bind(j, error);
}

const double *glia_rows_features(table_rows *s, size_t example) {
    for (size_t i = 0; i < s->model.schema.column_count; i++) {
        const struct table_input *input = &s->inputs[i];
        double value = input->column->values[s->donors && i == s->swapped ? s->donors[example] : example];
        s->values[i] = input->slots && !isnan(value) ? input->slots[(size_t)value] : value;
    }
    glia_schema_features(&s->model.schema, s->values, s->features);
    return s->features;
}

static bool fill_cache(table_rows *s, glia_error *error) {
    size_t width = s->model.schema.width, bytes;
    s->cache_considered = true;
    if (!multiply_sizes(s->table.rows, width * sizeof *s->cache, &bytes) || bytes > CACHE_LIMIT ||
        bytes > glia_available_memory() / 4)
        return true;
    s->cache = glia_allocate(bytes, 1, error);
    for (size_t row = 0; s->cache && row < s->table.rows; row++)
        glia_schema_scale(&s->model.schema, glia_rows_features(s, row), s->cache + row * width);
    return s->cache != NULL;
}

bool glia_rows_fill(job *j, batch *b, glia_error *error) {
    table_rows *s = j->state;
    size_t width = (size_t)j->problem.channels;
    float *scaled =
        glia_batch_add(b, TABLE_INPUT, GLIA_FLOAT32, (glia_shape){2, {(int64_t)b->count, (int64_t)width}}, error);
    if (!scaled || !b->examples)
        return scaled != NULL;
    if (b->training && !s->cache_considered && !fill_cache(s, error))
        return false;
    for (size_t i = 0; i < b->count; i++)
        if (s->cache && !s->donors)
            memcpy(scaled + i * width, s->cache + b->examples[i] * width, width * sizeof *scaled);
        else
            glia_schema_scale(&s->model.schema, glia_rows_features(s, b->examples[i]), scaled + i * width);
    return true;
}

double *glia_rows_values(job *j, example_list examples, glia_error *error) {
    table_rows *s = j->state;
    if (!s->model.solution)
        return glia_values_infer(j, examples, error);
    double *values = glia_allocate(examples.count, sizeof *values, error);
    for (size_t i = 0; values && i < examples.count; i++)
        values[i] = glia_table_model_apply(&s->model, glia_rows_features(s, examples.items[i]));
    return values;
}
