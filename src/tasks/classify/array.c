/* Classifying the caller's arrays. The state is a classification. */
#include "base/error.h"
#include "data/walk.h"
#include "tasks/arrays.h"
#include "tasks/classify/classes.h"

#include <stdlib.h>

enum { MOST_CLASSES = 1 << 20 };

static bool list_classes(const glia_examples *examples, string_list *names, glia_error *error) {
    const int32_t *labels = examples->targets.data;
    for (const char *const *name = examples->classes; name && *name; name++)
        if (!glia_strings_add(names, error, "%s", *name))
            return false;
    size_t limit = examples->classes ? names->count : MOST_CLASSES;
    for (size_t i = 0; i < (size_t)examples->targets.shape.dims[0]; i++) {
        if (labels[i] < 0 || (size_t)labels[i] >= limit)
            return glia_fail(error, GLIA_ERROR_DATA, "example %zu has the class %d; expected one from 0 and below %zu",
                             i, labels[i], limit);
        while (names->count <= (size_t)labels[i])
            if (!glia_strings_add(names, error, "%zu", names->count))
                return false;
    }
    return true;
}

static bool read_arrays(job *j, glia_error *error) {
    classification *c = j->state = glia_allocate(1, sizeof *c, error);
    if (!c || !glia_arrays_check(j, GLIA_INT32, error))
        return false;
    c->labels = j->examples->targets.data;
    string_list names = {0};
    bool ok = list_classes(j->examples, &names, error);
    j->problem.outputs = (int)names.count;
    ok = ok && glia_arrays_split(j, c->labels, error) && glia_classes_record(j, c, names.items, names.count, error);
    glia_strings_free(&names);
    return ok;
}

static void free_state(void *state) {
    glia_classes_free(state);
    free(state);
}

static glia_loss build(job *j, glia_scope scope) {
    return glia_classes_build(j, scope, glia_arrays_input(j, scope.graph));
}

static bool fill(job *j, batch *b, glia_error *error) {
    return glia_arrays_fill(j, b, error) && glia_classes_fill(j, j->state, b, error);
}

static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    return glia_classes_score(j, j->state, full, scores, error);
}

static bool paint(job *j, size_t example, page *p, glia_error *error) {
    (void)j, (void)error;
    fprintf(p->stream, "<small>example %zu</small>", example);
    return true;
}

static bool report(job *j, page *p, glia_error *error) {
    return glia_classes_report(j, j->state, paint, p, error);
}

const task glia_classify_array_task = {
    .name = "classify",
    .input = "array",
    .networks = GLIA_INPUT_TABLE,
    .unit = "examples",
    .settings = {NULL, glia_class_settings},
    .main_score = "accuracy",
    .read = read_arrays,
    .free = free_state,
    .build = build,
    .fill = fill,
    .score = score,
    .report = report,
};
