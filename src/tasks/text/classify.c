/* Classifying texts. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/table/csv.h"
#include "data/text/labelled.h"
#include "tasks/classify/classes.h"
#include "tasks/text/examples.h"

#include <stdlib.h>
#include <string.h>

enum { SHOWN_BYTES = 400, CLASS_LIMIT = 100000 };

static const glia_setting settings[] = {
    {"ignore", GLIA_SETTING_TEXT, NULL, "columns that hold neither the texts nor the labels, with commas between"},
    {"group", GLIA_SETTING_TEXT, NULL, "a column or key whose equal rows stay on one side of the split"},
    TEXT_EXAMPLE_SETTINGS,
    {0},
};

typedef struct {
    size_t example;
    int64_t name;
} label;

typedef struct {
    text_examples examples;
    classification classes;
    int32_t *labels;
    uint8_t *several;

    /* As read. */
    name_set names;
    label *given;
    uint64_t *groups;
    size_t given_count, given_capacity, group_capacity;
    bool has_several;
} text_task;

static void free_state(void *state) {
    text_task *t = state;
    glia_examples_free(&t->examples);
    glia_classes_free(&t->classes);
    glia_names_free(&t->names);
    free(t->labels);
    free(t->several);
    free(t->given);
    free(t->groups);
    free(t);
}

/* ---- Reading ---- */

/* "Spam" and "spam" are one label. */
static int64_t number_label(job *j, token typed, const char *path, int64_t line, glia_error *error) {
    name_set *names = &((text_task *)j->state)->names;
    int64_t name = glia_vocabulary_find(&names->exact, typed.text, typed.length);
    if (name >= 0)
        return name;
    char *copy = glia_format(error, "%.*s", (int)typed.length, typed.text);
    if (copy && (name = glia_names_find_value(names, copy)) >= 0)
        name = glia_note(&j->notes, NOTE_REPAIRED, path, line, error, "\"%s\" is read as \"%s\"", copy,
                         vocabulary_word(&names->exact, (size_t)name))
                   ? name
                   : -1;
    else if (copy)
        name = glia_names_add(names, copy, error);
    free(copy);
    return name;
}

static bool add_text(job *j, const char *path, const labelled_text *text, glia_error *error) {
    text_task *t = j->state;
    size_t example = t->examples.count, first = t->given_count;
    if (!glia_examples_add(&t->examples, text->text, error) ||
        !glia_grow(&t->groups, &t->group_capacity, example + 1, sizeof *t->groups, error) ||
        !glia_grow(&t->given, &t->given_capacity, first + text->label_count, sizeof *t->given, error))
        return false;
    t->groups[example] = text->group && *text->group ? hash_bytes(0, text->group, strlen(text->group)) : example;
    t->has_several |= !text->label_count;
    for (size_t i = 0; i < text->label_count; i++) {
        int64_t name = number_label(j, text->labels[i], path, text->line, error);
        if (name < 0)
            return false;
        t->given[t->given_count++] = (label){example, name};
        t->has_several |= name != t->given[first].name;
    }
    return true;
}

static bool record_columns(job *j, const labelled_reader *reader, glia_error *error) {
    const char *text = glia_labelled_column(reader, false), *target = glia_labelled_column(reader, true);
    if (text && target)
        glia_say(j->monitor, "Reading texts from \"%s\" and labels from \"%s\".", text, target);
    return glia_json_set(j->record, "columns", json_pack("{ss*ss*}", "text", text, "target", target), error);
}

static bool read_file(job *j, text_task *t, const char *path, bool one_label, glia_error *error) {
    const json_t *columns = json_object_get(j->record, "columns");
    labelled_options options = {j->settings, glia_json_get_text(columns, "text", NULL),
                                glia_json_get_text(columns, "target", NULL), .one_label = one_label};
    labelled_reader *reader = glia_labelled_open(path, options, error);
    bool ok = reader != NULL;
    size_t before = t->examples.count;
    for (labelled_text text; ok && (ok = glia_labelled_next(reader, &text, error)) && text.text.text;)
        ok = text.labelled ? add_text(j, path, &text, error)
                           : glia_note(&j->notes, NOTE_SKIPPED, path, text.line, error, "it has no label");
    ok = ok &&
         (t->examples.count > before || glia_fail(error, GLIA_ERROR_DATA, "%s: it has no labelled texts", path)) &&
         (columns || j->trained || record_columns(j, reader, error));
    glia_labelled_close(reader);
    return ok;
}

static int by_name(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static bool assign_labels(job *j, text_task *t, const char *const *names, size_t count, bool several,
                          glia_error *error) {
    name_set classes = {0};
    size_t unknown = 0;
    bool ok =
        several ? (t->classes.several = t->several = glia_allocate(t->examples.count, count, error)) != NULL
                : (t->classes.labels = t->labels = glia_allocate(t->examples.count, sizeof *t->labels, error)) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_names_add(&classes, names[i], error) >= 0;
    for (const label *l = t->given; ok && l < t->given + t->given_count; l++) {
        const char *name = vocabulary_word(&t->names.exact, (size_t)l->name);
        int64_t index = glia_names_find_value(&classes, name);
        if (index < 0 && !unknown++)
            glia_warn(j->monitor, "training had no class \"%s\"; such labels %s", name,
                      several ? "are not scored" : "count as mistakes");
        if (!several)
            t->labels[l->example] = (int32_t)index;
        else if (index >= 0)
            t->several[l->example * count + (size_t)index] = true;
    }
    glia_names_free(&classes);
    return ok;
}

static token_rule suggest_rule(const text_examples *e, size_t count) {
    token_survey survey = {0};
    for (size_t i = 0; i < count; i += 1 + count / 2000)
        glia_survey_tokens(&survey, e->texts[i]);
    return glia_surveyed_rule(&survey);
}

/* The classes are the model's, or those of the first file. */
static bool read_texts(job *j, glia_error *error) {
    text_task *t = j->state = glia_allocate(1, sizeof *t, error);
    bool several = json_is_true(json_object_get(j->record, "several"));
    if (!t || !read_file(j, t, j->data, j->trained && !several, error))
        return false;
    size_t own = t->examples.count, count = j->trained ? glia_classes_count(j) : t->names.exact.count;
    several = j->trained ? several : t->has_several;
    if (j->validation && !read_file(j, t, j->validation, !several, error))
        return false;
    if (t->has_several && !several)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: some of its texts have several labels, and in training each had one",
                         j->validation ? j->validation : j->data);
    if (!j->trained && (count > CLASS_LIMIT || (count > 100 && count > own / 2 && !several)))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: its %zu texts have %zu different labels; --target says which column has the classes",
                         j->data, own, count);
    const char **names = glia_region_allocate(&t->examples.memory, count + 1, sizeof *names);
    if (!names)
        return glia_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        names[i] = j->trained ? glia_classes_name(j, i) : vocabulary_word(&t->names.exact, i);
    if (!j->trained)
        qsort((void *)names, count, sizeof *names, by_name);
    if (several && !j->trained)
        glia_say(j->monitor, "A text may have several labels.%s",
                 glia_csv_is_named(j->data) ? " If a cell is one label, add --set separator=none." : "");
    t->classes.tunes_threshold = several;
    if (!assign_labels(j, t, names, count, several, error))
        return false;
    text_defaults defaults = {{.given = t->examples.count - own,
                               .strata = t->labels,
                               .groups = glia_settings_text(j->settings, "group", NULL) ? t->groups : NULL},
                              "text-cnn",
                              "word,pair,prefix5,shape",
                              suggest_rule(&t->examples, own)};
    return glia_examples_prepare(j, &t->examples, defaults, error) &&
           (j->trained || glia_classes_record(j, &t->classes, names, count, error));
}

/* ---- Learning ---- */

static glia_loss build(job *j, glia_scope scope) {
    return glia_classes_build(j, scope, glia_examples_input(j, scope.graph));
}

static bool fill(job *j, batch *b, glia_error *error) {
    const text_task *t = j->state;
    int64_t time;
    return glia_examples_fill(j, t ? &t->examples : NULL, b, &time, error) &&
           glia_classes_fill(j, t ? &t->classes : NULL, b, error);
}

static float *infer(job *j, glia_error *error) {
    return glia_examples_infer(j, &((const text_task *)j->state)->examples, NULL, error);
}

static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    text_task *t = j->state;
    t->classes.infer = infer;
    return glia_classes_score(j, &t->classes, full, scores, error);
}

static bool paint(job *j, size_t example, page *p, glia_error *error) {
    token text = ((const text_task *)j->state)->examples.texts[example];
    size_t length = (size_t)min64((int64_t)text.length, SHOWN_BYTES);
    while (length && (text.text[length] & 0xC0) == 0x80)
        length--;
    char *shown = glia_format(error, "%.*s%s", (int)length, text.text, length < text.length ? "\u2026" : "");
    if (!shown)
        return false;
    fputs("<div class=text dir=auto>", p->stream);
    glia_page_text(p, shown);
    fputs("</div>", p->stream);
    free(shown);
    return true;
}

static bool report(job *j, page *p, glia_error *error) {
    return glia_classes_report(j, &((text_task *)j->state)->classes, paint, p, error);
}

const task glia_classify_text_task = {
    .name = "classify",
    .input = "text",
    .networks = GLIA_INPUT_TEXT,
    .unit = "texts",
    .forms = "texts and labels in a CSV, TSV or JSON Lines file, or fastText's lines",
    .settings = {glia_labelled_settings, settings, glia_class_settings},
    .main_score = "accuracy",
    .recognises = glia_is_labelled_text,
    .read = read_texts,
    .free = free_state,
    .build = build,
    .fill = fill,
    .score = score,
    .report = report,
    .predict = glia_texts_predict,
};
