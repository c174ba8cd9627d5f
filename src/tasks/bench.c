/* Timing a forward pass or a training step, on the path that predicting and training take. */
#include "tasks/inspect.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "base/system.h"
#include "train/imported.h"
#include "train/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UP_RUNS = 2, FEWEST_RUNS = 3, MOST_RUNS = 1000000 };

#define SECONDS_SETTING {"seconds", GLIA_SETTING_NUMBER, "2", "how long to measure", 0, 3600}

static const glia_setting for_models[] = {
    SECONDS_SETTING, {"batch", GLIA_SETTING_INTEGER, NULL, "examples in each run", 1, 1 << 24}, {0}};
static const glia_setting for_networks[] = {SECONDS_SETTING, BARE_CLASSES_SETTING, {0}};

/* The step that every framework has, so that times compare: SGD with momentum, unless the user names an optimiser. */
static bool prepare_step(subject *s, glia_error *error) {
    job *j = &s->job;
    const char *name = glia_json_get_text(j->record, "network", "");
    if (s->model && !strcmp(name, glia_imported_network.name))
        j->network = &glia_imported_network;
    else if (s->model && (!(j->network = glia_catalogue_find(j->task->name, name, error)) ||
                          !glia_source_settings(j->record, j->network, j->settings, error)))
        return false;
    if (!glia_settings_text(j->own->given, "optimizer", NULL))
        j->recipe.optimizer = (glia_optimizer){.method = GLIA_SGD, .momentum = 0.9F};
    j->recipe.smoothing = 0;
    return glia_runner_for_training(j, &s->runner, error);
}

static bool feed_noise(subject *s, size_t count, glia_error *error) {
    runner *r = &s->runner;
    random_stream noise = {0};
    uint64_t classes = (uint64_t)max64(s->job.problem.outputs, 1);
    if (!glia_runner_fill(&s->job, r, NULL, count, 0, error))
        return false;
    for (size_t i = 0; i < r->batch.array_count; i++) {
        struct batch_array *array = &r->batch.arrays[i];
        size_t values = (size_t)glia_shape_count(array->values.shape);
        free(array->memory);
        array->capacity = 0;
        if (!(r->feeds[i].values.data = array->memory =
                  glia_allocate(values, glia_type_size(array->values.type), error)))
            return false;
        bool whole = strcmp(array->name, "labels") == 0;
        for (size_t k = 0; k < values; k++)
            if (array->values.type == GLIA_FLOAT32)
                ((float *)array->memory)[k] = whole ? (float)random_below(&noise, classes) : random_uniform(&noise);
            else if (array->values.type == GLIA_INT32)
                ((int32_t *)array->memory)[k] =
                    (int32_t)array->least +
                    (int32_t)random_below(&noise, array->kinds ? (uint64_t)array->kinds : classes);
    }
    r->call.learning_rate = 1e-3F;
    return true;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool time_runs(subject *s, double *median, size_t *runs, glia_error *error) {
    double seconds = glia_settings_number(s->job.settings, "seconds", 2), spent = 0, *times = NULL;
    size_t capacity = 0;
    glia_call *call = &s->runner.call;
    glia_array result;
    bool ok = true;
    for (*runs = 0; ok && (*runs < FEWEST_RUNS || (spent < seconds && *runs < MOST_RUNS)); call->step++) {
        double start = glia_now();
        ok = s->runner.training ? glia_runner_step(&s->job, &s->runner, &(float){0}, error)
                                : glia_run(s->job.context, call, &result, error);
        double took = glia_now() - start;
        if (ok && call->step >= WARM_UP_RUNS && (ok = glia_grow(&times, &capacity, *runs + 1, sizeof *times, error)))
            spent += times[(*runs)++] = took;
        ok = ok && glia_progress(s->job.monitor, "timing", "runs", (int64_t)*runs, 0, error);
    }
    if (ok) {
        qsort(times, *runs, sizeof *times, ascending);
        *median = times[*runs / 2];
    }
    free(times);
    return ok;
}

typedef struct {
    json_t *rows;
    double floor_ms;
    bool failed;
} profile;

static void add_step(const glia_step_profile *step, void *user) {
    profile *p = user;
    p->floor_ms += step->floor_ms;
    p->failed |= !glia_json_append(p->rows,
                                   json_pack("{sosssssosisosososo}", "name", glia_json_text(step->name), "op", step->op,
                                             "kernel", step->kernel, "shape", glia_shape_json(step->shape, 0), "tasks",
                                             step->tasks, "ms", glia_json_number(step->ms), "floor_ms",
                                             glia_json_number(step->floor_ms), "gflops",
                                             glia_json_number(step->operations / step->ms / 1e6), "gb_per_s",
                                             glia_json_number(step->bytes / step->ms / 1e6)),
                                   NULL);
}

static bool add_profile(subject *s, size_t runs, json_t *result, glia_error *error) {
    enum { MOST_REPEATS = 51 };
    profile p = {json_array()};
    const runner *r = &s->runner;
    int repeats = (int)min64((int64_t)runs, MOST_REPEATS);
    bool ok = glia_profile(s->job.context, &r->call, repeats, add_step, &p, error) &&
              (!r->rival.output || glia_profile(s->job.context, &r->rival.call, repeats, add_step, &p, error)) &&
              (!p.failed || glia_fail_memory(error)) &&
              glia_json_merge(result, json_pack("{sosO}", "floor_ms", glia_json_number(p.floor_ms), "profile", p.rows),
                              error);
    json_decref(p.rows);
    return ok;
}

static bool measure(subject *s, glia_benchmark benchmark, json_t *result, glia_error *error) {
    job *j = &s->job;
    size_t count = (size_t)glia_settings_integer(j->own->given, "batch", benchmark.train ? j->recipe.batch : 1), runs;
    double median, bytes;
    if (!(benchmark.train ? prepare_step(s, error) : glia_subject_forward(s, error)) ||
        !glia_runner_check_memory(j, &s->runner, count, 0, &bytes, error) || !feed_noise(s, count, error) ||
        !time_runs(s, &median, &runs, error))
        return false;
    return glia_json_merge(result,
                           json_pack("{sssosIsososIsisssf}", "network", glia_json_get_text(j->record, "network", ""),
                                     "input_shape", glia_shape_json(s->runner.feeds[0].values.shape, 1), "batch",
                                     (json_int_t)count, "ms", glia_json_number(median * 1e3), "per_second",
                                     glia_json_number((double)count / median), "runs", (json_int_t)runs, "threads",
                                     glia_context_threads(j->context), "kernels", glia_context_kernels(j->context),
                                     "megabytes", round(bytes / 1e5) / 10),
                           error) &&
           (!benchmark.profile || add_profile(s, runs, result, error));
}

glia_summary *glia_bench(const char *name, glia_benchmark benchmark, glia_options options, glia_error *error) {
    subject s = {0};
    json_t *result = json_object();
    bool ok =
        glia_subject_open(&s, name, for_models, for_networks, options, error) && measure(&s, benchmark, result, error);
    glia_subject_close(&s);
    return glia_summary_of(result, ok, error);
}
