/* Reading a table for a job: loading it, splitting it, and choosing the network and the features. */
#include "tasks/table/rows.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/table/review.h"
#include "tasks/table/least_squares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_KINDS = 100,       /* of rows */
    FEW_CLASSES = 30,      /* may each have a row or two */
    ROWS_PER_FEATURE = 20, /* with fewer, hidden layers seldom pay */
    ROWS_FOR_LAYERS = 500,
    ROWS_FOR_BINS = 5000,
    BINS = 32, /* of one column */
    BINS_IN_ALL = 512,
};

const glia_setting glia_table_training_settings[] = {
    {"ignore", GLIA_SETTING_TEXT, NULL, "columns to leave out, with commas between"},
    {"group", GLIA_SETTING_TEXT, NULL, "a column whose equal rows stay on one side of the split; it is not an input"},
    {"categories", GLIA_SETTING_TEXT, NULL, "columns whose numbers are labels, such as postal codes"},
    {"rare", GLIA_SETTING_INTEGER, NULL, "categories with fewer training rows than this share a slot", 1, 1e9},
    {"bins", GLIA_SETTING_INTEGER, NULL, "also give each number as this many ramps between quantiles", 0, 256},
    {"l2", GLIA_SETTING_NUMBER, NULL, "the penalty on squared weights, against the loss summed over rows", 0, 1e30},
    {0},
};

static table_options options_of(job *j) {
    return (table_options){j->settings, glia_rows_have_classes(j), &j->notes, j->monitor};
}

static const table_column *target_of(const table_rows *s) {
    return &s->table.columns[s->table.target];
}

/* ---- Classes ---- */

static int by_name(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Each row's place among the names, or -1. */
static bool label_rows(table_rows *s, const char *const *names, size_t count, glia_error *error) {
    const table_column *target = target_of(s);
    name_set classes = {0};
    bool ok = (s->classes.labels = s->labels = glia_allocate(s->table.rows, sizeof *s->labels, error)) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_names_add(&classes, names[i], error) >= 0;
    for (size_t row = 0; ok && row < s->table.rows; row++) {
        const char *word = vocabulary_word(&target->words, (size_t)target->values[row]);
        s->labels[row] = (int32_t)glia_names_find(&classes, word, strlen(word));
    }
    glia_names_free(&classes);
    return ok;
}

static bool note_unknown_classes(job *j, const char *path, glia_error *error) {
    const table_rows *s = j->state;
    const table_column *target = target_of(s);
    for (size_t row = 0; s->labels && row < s->table.rows; row++)
        if (s->labels[row] < 0 && !glia_note(&j->notes, NOTE_WARNING, path, s->table.lines[row], error,
                                             "the model has no class \"%s\", so this row counts as a mistake",
                                             vocabulary_word(&target->words, (size_t)target->values[row])))
            return false;
    return true;
}

/* ---- With a trained model ---- */

static bool read_for_model(job *j, table_rows *s, glia_error *error) {
    table *t = &s->table;
    const table_schema *schema = &s->model.schema;
    if (!glia_table_model_open(&s->model, j->record, error))
        return false;
    column_format target = schema->target;
    target.name = glia_settings_text(j->settings, "target", target.name);
    target.kind = glia_rows_have_classes(j) ? COLUMN_CATEGORY : COLUMN_NUMBER;
    t->habits = (table_habits){schema->separator, schema->no_header};
    bool ok = glia_table_add_column(t, target, ROLE_TARGET, error);
    for (size_t i = 0; ok && i < schema->column_count; i++)
        ok = glia_table_add_column(t, schema->columns[i].format, ROLE_INPUT, error);
    if (!ok || !glia_table_append(t, j->data, options_of(j), error) || !glia_rows_bind(j, error))
        return false;
    s->regression.targets = target_of(s)->values;
    if (glia_rows_have_classes(j)) {
        size_t count = glia_classes_count(j);
        const char **names = glia_region_allocate(&t->text, count, sizeof *names);
        for (size_t i = 0; names && i < count; i++)
            names[i] = glia_classes_name(j, i);
        ok = names ? label_rows(s, names, count, error) : glia_fail_memory(error);
    }
    return ok && note_unknown_classes(j, j->data, error) && glia_job_split(j, (split_keys){t->rows}, error);
}

/* ---- Splitting ---- */

static uint64_t hash_cell(uint64_t key, double value) {
    value = isnan(value) ? NAN : value + 0.0;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return random_key(key, bits);
}

/* When a few kinds of row come again and again, as in a table of yes and no, they are not copies of one example, and
 * holding out a whole kind would spoil both the model and its score. */
static bool repeats_by_nature(const uint64_t *hashes, size_t rows, bool *repeats, glia_error *error) {
    vocabulary kinds = {0};
    bool ok = true;
    for (size_t row = 0; ok && row < rows && kinds.count < FEW_KINDS; row++)
        ok = glia_vocabulary_add(&kinds, (const char *)&hashes[row], sizeof *hashes, error) >= 0;
    *repeats = kinds.count < FEW_KINDS && rows > 5 * kinds.count;
    glia_vocabulary_free(&kinds);
    return ok;
}

static bool split_rows(job *j, table_rows *s, glia_error *error) {
    const table *t = &s->table;
    split_keys keys = {t->rows, t->rows - s->first_rows, s->labels};
    int32_t *ranges = s->labels ? NULL : glia_values_strata(s->regression.targets, t->rows, error);
    uint64_t *hashes = glia_allocate(2 * t->rows, sizeof *hashes, error), all = 0;
    bool ok = hashes && (s->labels || (keys.strata = ranges)), repeats = false;
    for (size_t i = 0; ok && i < t->column_count; i++) {
        const table_column *column = &t->columns[i];
        uint64_t *keyed = column->role == ROLE_GROUP ? hashes + t->rows : hashes;
        keys.groups = column->role == ROLE_GROUP ? keyed : keys.groups;
        /* A row with no group is a group of its own. */
        for (size_t row = 0; column->values && row < t->rows; row++)
            keyed[row] =
                hash_cell(keyed != hashes && isnan(column->values[row]) ? row + 1 : keyed[row], column->values[row]);
    }
    for (size_t row = 0; ok && row < t->rows; row++)
        all = random_key(all, hashes[row]);
    ok = ok && repeats_by_nature(hashes, s->first_rows, &repeats, error);
    keys.hashes = repeats ? NULL : hashes;
    ok = ok && glia_job_split(j, keys, error);
    j->fingerprint = random_key(j->fingerprint, all);
    free(ranges);
    free(hashes);
    return ok;
}

/* The classes are the first file's. */
static bool split_classes(job *j, table_rows *s, size_t count, glia_error *error) {
    const table_column *target = target_of(s);
    if (count > FEW_CLASSES && 2 * count > s->first_rows)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: the target \"%s\" has %zu different values in %zu rows, so they are not classes; name "
                         "another column with --target, or use the task regress",
                         s->table.path, target->format.name, count, s->first_rows);
    const char **names = glia_region_allocate(&s->table.text, count, sizeof *names);
    if (!names)
        return glia_fail_memory(error);
    size_t numbers = 0;
    for (size_t i = 0; i < count; i++) {
        names[i] = vocabulary_word(&target->words, i);
        numbers += glia_cell_number(names[i], strlen(names[i]), 0, NULL, &(double){0}) != CELL_OTHER;
    }
    if (count > FEW_CLASSES && numbers == count)
        glia_warn(j->monitor,
                  "the target \"%s\" holds %zu different numbers, each taken as a class; if they are amounts, use the "
                  "task regress",
                  target->format.name, count);
    qsort((void *)names, count, sizeof *names, by_name);
    return label_rows(s, names, count, error) && note_unknown_classes(j, j->validation, error) &&
           split_rows(j, s, error) && glia_classes_record(j, &s->classes, names, count, error);
}

static bool split_values(job *j, table_rows *s, glia_error *error) {
    s->regression.targets = target_of(s)->values;
    j->problem.outputs = 1;
    return split_rows(j, s, error) &&
           glia_values_record(j, &s->regression, glia_settings_flag(j->settings, "intercept", true), error);
}

/* ---- Choosing ---- */

static const char *linear_network(const job *j) {
    return glia_rows_have_classes(j) ? "logistic" : "linear";
}

static const char *suggest_network(const job *j) {
    bool layers = j->train.count >= ROWS_FOR_LAYERS && j->train.count >= ROWS_PER_FEATURE * (size_t)j->problem.channels;
    if (glia_settings_text(j->settings, "solver", NULL) || glia_settings_text(j->settings, "intercept", NULL))
        layers = false;
    return layers || glia_settings_text(j->settings, "hidden", NULL) ? "mlp" : linear_network(j);
}

static bool choose_solver(job *j, glia_error *error) {
    bool fits = j->problem.channels < UNKNOWNS_LIMIT;
    j->exact = strcmp(glia_settings_text(j->settings, "solver", fits ? "exact" : "sgd"), "exact") == 0;
    if (j->exact && !fits)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "%d features are more than the exact solver's limit of %d; use --set solver=sgd",
                         j->problem.channels, UNKNOWNS_LIMIT - 1);
    static const char *const stepwise[] = {"epochs", "lr", "batch", "time", "from"};
    for (size_t i = 0; j->exact && i < COUNT_OF(stepwise); i++)
        if (glia_settings_text(j->settings, stepwise[i], NULL))
            glia_warn(j->monitor, "the exact solution has no use for --%s; it applies with --set solver=sgd",
                      stepwise[i]);
    return glia_settings_set(j->settings, "solver", j->exact ? "exact" : "sgd", error);
}

/* Ramps let a network bend sharply along one column, as trees do. That takes many rows to learn. */
static bool choose_bins(job *j, const table_rows *s, glia_error *error) {
    int64_t numbers = 0;
    for (size_t i = 0; i < s->model.schema.column_count; i++)
        numbers += s->model.schema.columns[i].format.kind != COLUMN_CATEGORY;
    int64_t bins = numbers && j->train.count >= ROWS_FOR_BINS ? min64(BINS, BINS_IN_ALL / numbers) : 0;
    if (bins < 4 || glia_settings_text(j->settings, "bins", NULL))
        return true;
    return glia_settings_set_number(j->settings, "bins", (double)bins, error) && glia_rows_fit(j, j->train, error);
}

/* Starting weights mean something only with the features and the scale of target that they were trained on. */
static bool follow_start(job *j, glia_error *error) {
    json_t *schema = json_object_get(j->start, "table"), *values = json_object_get(j->start, "values");
    if (values && !glia_rows_have_classes(j) && !glia_json_set(j->record, "values", json_incref(values), error))
        return false;
    return glia_json_set(j->record, "table", json_incref(schema), error) && glia_rows_bind(j, error);
}

static bool choose_network(job *j, const table_rows *s, glia_error *error) {
    if (!glia_job_choose(j, suggest_network(j), error))
        return false;
    bool follows = json_object_get(j->start, "table") != NULL;
    if (follows && !follow_start(j, error))
        return false;
    if (j->network == glia_catalogue_find(j->task->name, "mlp", NULL))
        return follows || choose_bins(j, s, error);
    j->keeps_last = j->network == glia_catalogue_find(j->task->name, linear_network(j), NULL);
    if (j->keeps_last &&
        glia_rows_have_classes(j)) /* classes that a plane separates have no finite fit without a penalty */
        return glia_job_settle(j, "l2", &(float){1}, error);
    return !j->keeps_last || choose_solver(j, error);
}

/* ---- Telling ---- */

static json_t *column_facts(const table *t, const table_column *column) {
    static const char *const uses[] = {"input", "target", "group", "left out"};
    json_int_t missing = 0;
    for (size_t row = 0; column->values && row < t->rows; row++)
        missing += isnan(column->values[row]) != 0;
    const char *holds = column->reason ? column->reason : glia_column_kind_name(column->format.kind);
    return json_pack("{sssssssI}", "column", column->format.name, "use", uses[column->role], "kind", holds, "missing",
                     missing);
}

static bool tell_columns(job *j, const table *t, glia_error *error) {
    size_t kinds[COLUMN_KINDS] = {0}, left_out = 0;
    char list[600] = "";
    bool ok = glia_json_set(j->facts, "target", json_string(t->columns[t->target].format.name), error) &&
              glia_json_set(j->facts, "columns", json_array(), error);
    for (size_t i = 0, used = 0; ok && i < t->column_count; i++) {
        const table_column *column = &t->columns[i];
        kinds[column->format.kind] += column->role == ROLE_INPUT;
        if (column->role == ROLE_LEFT_OUT && used < sizeof list)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%s (%s)", left_out ? ", " : "",
                                     column->format.name, column->reason);
        left_out += column->role == ROLE_LEFT_OUT;
        ok = glia_json_append(json_object_get(j->facts, "columns"), column_facts(t, column), error);
    }
    if (ok && !kinds[COLUMN_NUMBER] && !kinds[COLUMN_DATE] && !kinds[COLUMN_CATEGORY])
        return glia_fail(error, GLIA_ERROR_DATA, "%s: there is no column to predict \"%s\" from%s%s", t->path,
                         t->columns[t->target].format.name, left_out ? "; left out: " : "", list);
    glia_say(j->monitor, "%s has %zu rows. Predicting \"%s\" from %zu numeric, %zu date and %zu categorical columns.",
             t->path, t->rows, t->columns[t->target].format.name, kinds[COLUMN_NUMBER], kinds[COLUMN_DATE],
             kinds[COLUMN_CATEGORY]);
    if (left_out)
        glia_say(j->monitor, "Leaving out %zu column%s: %s.", left_out, left_out == 1 ? "" : "s", list);
    return ok;
}

bool glia_rows_read(job *j, glia_error *error) {
    table_rows *s = j->state = glia_allocate(1, sizeof *s, error);
    if (!s || j->trained)
        return s && read_for_model(j, s, error);
    table *t = &s->table;
    if (!glia_table_load(t, j->data, options_of(j), error) ||
        !glia_table_review(t, !glia_settings_flag(j->settings, "intercept", true), &j->notes, error) ||
        !tell_columns(j, t, error))
        return false;
    size_t classes = target_of(s)->words.count;
    s->first_rows = t->rows;
    for (size_t i = 0; j->validation && i < t->column_count; i++)
        if (t->columns[i].role == ROLE_GROUP)
            glia_table_leave_out(&t->columns[i], "the group");
    return (!j->validation || glia_table_append(t, j->validation, options_of(j), error)) &&
           (glia_rows_have_classes(j) ? split_classes(j, s, classes, error) : split_values(j, s, error)) &&
           glia_rows_fit(j, j->train, error) && choose_network(j, s, error);
}
