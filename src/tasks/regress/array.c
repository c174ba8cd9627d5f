/* Regression on the caller's arrays. */
#include "tasks/arrays.h"

#include "base/error.h"
#include "tasks/regress/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double *targets;
    regression values;
} array_state;

static bool read_arrays(job *j, glia_error *error) {
    array_state *s = j->state = glia_allocate(1, sizeof *s, error);
    if (!s || !glia_arrays_check(j, GLIA_FLOAT32, error))
        return false;
    size_t count = (size_t)j->examples->targets.shape.dims[0];
    if (!(s->values.targets = s->targets = glia_allocate(count, sizeof *s->targets, error)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(s->targets[i] = ((const float *)j->examples->targets.data)[i]))
            return glia_fail(error, GLIA_ERROR_DATA, "the target of example %zu is not a finite number", i);
    if (strcmp(glia_settings_text(j->settings, "solver", ""), "exact") == 0)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "solver=exact is for tables; arrays train by gradient descent");
    j->problem.outputs = 1;
    int32_t *strata = glia_values_strata(s->targets, count, error);
    bool ok = strata && glia_arrays_split(j, strata, error);
    free(strata);
    return ok && glia_values_record(j, &s->values, glia_settings_flag(j->settings, "intercept", true), error);
}

static void free_state(void *state) {
    array_state *s = state;
    glia_values_free(&s->values);
    free(s->targets);
    free(s);
}

static glia_loss build(job *j, glia_scope scope) {
    return glia_values_build(j, scope, glia_arrays_input(j, scope.graph));
}

static bool fill(job *j, batch *b, glia_error *error) {
    const array_state *s = j->state;
    return glia_arrays_fill(j, b, error) && glia_values_fill(j, s ? &s->values : NULL, b, error);
}

static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    array_state *s = j->state;
    return glia_values_score(j, &s->values, glia_values_infer(j, j->held_out, error), full, scores, error);
}

static bool report(job *j, page *p, glia_error *error) {
    return glia_values_report(j, &((const array_state *)j->state)->values, p, error);
}

const task glia_regress_array_task = {
    .name = "regress",
    .input = "array",
    .networks = GLIA_INPUT_TABLE,
    .unit = "examples",
    .main_score = "rmse",
    .output = "value",
    .lower_is_better = true,
    .read = read_arrays,
    .free = free_state,
    .build = build,
    .fill = fill,
    .score = score,
    .report = report,
};
