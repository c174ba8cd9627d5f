/* Training and checking: from the user's request to a job that has read its data, and from there to a run folder. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "base/system.h"
#include "data/walk.h"
#include "tasks/table.h"
#include "train/checkpoint.h"
#include "train/report.h"
#include "train/summary.h"
#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    glia_training training; /* on resuming, completed from the earlier request */
    glia_settings *settings;
    json_t *earlier; /* settings.json of the run being resumed */
    data_split split;
    run_folder folder;
    ranks *ranks;
    job job;
    run_results results;
} session;

static void end_session(session *s) {
    glia_job_end(&s->job);
    glia_folder_close(&s->folder);
    glia_split_free(&s->split);
    glia_settings_free(s->settings);
    json_decref(s->earlier);
    json_decref(s->results.scores);
    json_decref(s->results.history);
    json_decref(s->results.problems);
}

/* ---- The request ---- */

static bool is_none(const char *validation) {
    return validation && strcmp(validation, "none") == 0;
}

static bool is_share(const char *validation) {
    return validation && !validation[strspn(validation, "0123456789.%")] && !glia_is_folder(validation);
}

static bool begin_job(session *s, glia_options options, glia_error *error) {
    const glia_training *asked = &s->training;
    job *j = &s->job;
    if (!asked->task || !asked->data == !asked->examples || (asked->network && asked->own) ||
        (asked->own && (!asked->own->name || !asked->own->build)))
        return glia_fail(
            error, GLIA_ERROR_ARGUMENT,
            "training needs a task, either data or examples, and at most one network, with a name and a builder");
    if (asked->examples && asked->validation && !is_none(asked->validation))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "arrays are validated on a share of themselves, or on \"none\"");
    if (is_share(asked->validation))
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "--val names data; to hold out a share, write such as --set holdout=0.2");
    if (asked->data && !glia_task_split(asked->task, asked->data, s->settings, &s->split, error))
        return false;
    const task *t = asked->data ? glia_task_for_data(asked->task, s->split.train, s->settings, error)
                                : glia_task_find(asked->task, "array", error);
    const glia_network *named =
        t && t->otherwise && asked->network ? glia_catalogue_find(t->name, asked->network, NULL) : asked->own;
    if (t && t->otherwise && named && named->input != t->networks)
        t = glia_task_find(t->name, t->otherwise, error);
    if (!t || !glia_job_begin(j, t, s->settings, options, error))
        return false;
    j->data = s->split.train;
    j->ranks = s->ranks;
    j->whole_data = asked->data;
    j->examples = asked->examples;
    j->validation = is_none(asked->validation) ? NULL : asked->validation ? asked->validation : s->split.val;
    j->network = asked->own;
    j->own->network_name = asked->network;
    j->own->no_validation = is_none(asked->validation);
    if (s->split.test)
        glia_say(j->monitor, "Leaving %s for `glia eval`.", s->split.test);
    return true;
}

static bool read_data(session *s, glia_error *error) {
    job *j = &s->job;
    return j->task->read(j, error) && glia_job_record(j, error) &&
           (s->results.problems = glia_notes_table(&j->notes, error));
}

glia_summary *glia_check(glia_training training, glia_options options, glia_error *error) {
    session s = {training, glia_settings_from_pairs(options.settings, error)};
    job *j = &s.job;
    json_t *result = NULL;
    bool ok = s.settings && begin_job(&s, options, error) && read_data(&s, error) &&
              (j->exact || glia_train_rehearse(j, error)) &&
              ((result = json_pack("{ssssso}", "task", j->task->name, "input", j->task->input, "network",
                                   glia_json_text(j->network->name))) ||
               glia_fail_memory(error)) &&
              glia_json_merge(result, json_incref(j->facts), error) &&
              glia_json_merge(result,
                              json_pack("{sIsIsO}", "skipped", (json_int_t)j->notes.counts[NOTE_SKIPPED], "repaired",
                                        (json_int_t)j->notes.counts[NOTE_REPAIRED], "problems", s.results.problems),
                              error) &&
              (!training.run || !j->task->preview ||
               (glia_preview_write(j, training.run, error) &&
                glia_json_set(result, "pictures", glia_json_text(training.run), error)));
    end_session(&s);
    return glia_summary_of(result, ok, error);
}

/* ---- settings.json ---- */

/* Absolute, so that the run can be resumed from another folder. */
static json_t *path_json(const char *path) {
    char *absolute = path && !is_none(path) ? realpath(path, NULL) : NULL;
    json_t *json = path ? glia_json_text(absolute ? absolute : path) : json_null();
    free(absolute);
    return json;
}

static bool write_request(const session *s, glia_error *error) {
    const glia_training *asked = &s->training;
    const json_t *record = s->job.record;
    json_t *request = json_pack("{sssssososos{}sO*sO*}", "glia", glia_version(), "task", asked->task, "data",
                                path_json(asked->data), "validation", path_json(asked->validation), "asked_network",
                                glia_json_optional(asked->network), "given", "network",
                                json_object_get(record, "network"), "settings", json_object_get(record, "settings"));
    bool ok = request || glia_fail_memory(error);
    for (size_t i = 0; ok && i < glia_settings_count(s->settings); i++) {
        const char *key = glia_settings_key(s->settings, i), *value = glia_settings_text(s->settings, key, "");
        ok = json_object_set_new(json_object_get(request, "given"), key, glia_json_text(value)) == 0 ||
             glia_fail(error, GLIA_ERROR_ARGUMENT, "cannot record the setting \"%s\"", key);
    }
    ok = ok && glia_folder_write_json(&s->folder, RUN_SETTINGS, request, error);
    json_decref(request);
    return ok;
}

static bool recall_request(session *s, glia_error *error) {
    glia_training *asked = &s->training;
    if ((leads(s->ranks) && !(s->earlier = glia_json_read(s->folder.files[RUN_SETTINGS], error))) ||
        !glia_ranks_follow_json(s->ranks, &s->earlier, error))
        return false;
    const char *task_name = glia_json_get_text(s->earlier, "task", ""), *key;
    if (asked->task && strcmp(asked->task, task_name) != 0)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is a run of the task \"%s\"",
                         s->folder.path ? s->folder.path : "it", task_name);
    asked->task = task_name;
    if (!asked->data && !asked->examples)
        asked->data = glia_json_get_text(s->earlier, "data", NULL);
    if (!asked->validation)
        asked->validation = glia_json_get_text(s->earlier, "validation", NULL);
    if (!asked->network && !asked->own)
        asked->network = glia_json_get_text(s->earlier, "asked_network", NULL);
    /* Asking for a length in one way replaces the earlier length, however that was given. */
    bool new_length = glia_settings_text(s->settings, "epochs", NULL) || glia_settings_text(s->settings, "time", NULL);
    json_t *value;
    json_object_foreach (json_object_get(s->earlier, "given"), key, value) {
        if (glia_settings_text(s->settings, key, NULL) || !json_is_string(value) ||
            (new_length && glia_is_one_of(key, strlen(key), "epochs time")))
            continue;
        if (!glia_settings_set(s->settings, key, json_string_value(value), error))
            return false;
    }
    return true;
}

static bool refuse_change(const session *s, const char *key, const json_t *before, const json_t *now,
                          glia_error *error) {
    const char *was = glia_json_get_text(before, key, "unset"), *is = glia_json_get_text(now, key, "unset");
    return strcmp(was, is) == 0 || glia_is_one_of(key, strlen(key), "epochs time patience") ||
           glia_fail(
               error, GLIA_ERROR_ARGUMENT,
               "%s was trained with %s %s, and cannot go on with %s; to change it, start a new run with --from %s",
               s->folder.path, key, was, is, s->folder.path);
}

static bool check_unchanged(session *s, glia_error *error) {
    json_t *before = json_object_get(s->earlier, "settings"), *now = json_object_get(s->job.record, "settings"), *value;
    const char *key;
    bool ok = !before || refuse_change(s, "network", s->earlier, s->job.record, error);
    json_object_foreach (before ? now : NULL, key, value)
        ok = ok && refuse_change(s, key, before, now, error);
    return ok && glia_checkpoint_check(&s->job, &s->folder, error);
}

/* ---- Several ranks ---- */

static bool check_shared(session *s, glia_error *error) {
    const job *j = &s->job;
    if (!s->ranks)
        return true;
    if (j->exact || j->task->step)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "%s takes no steps on batches that ranks could share; run it without the launcher",
                         j->network->name);
    char *settings = glia_json_dump(json_object_get(j->record, "settings"), JSON_SORT_KEYS, error);
    if (!settings)
        return false;
    struct {
        uint64_t examples, data, request;
    } own = {j->own->example_count, j->fingerprint,
             hash_bytes(hash_bytes(0, j->network->name, strlen(j->network->name)), settings, strlen(settings))},
      *all = glia_ranks_collect(s->ranks, &own, sizeof own, error);
    bool ok = all != NULL;
    for (int i = 1; ok && i < glia_ranks_count(s->ranks); i++)
        if (all[i].request != all->request && all[i].examples == all->examples)
            ok = glia_fail(error, GLIA_ERROR_DATA,
                           "rank %d has other options than rank 0, or data that leads to other settings; give all the "
                           "same command and files, or set GLIA_MPI=0 for separate runs",
                           i);
        else if (all[i].data != all->data)
            ok = glia_fail(error, GLIA_ERROR_DATA,
                           "rank %d sees other data than rank 0 (%zu and %zu %s); every host needs the same files", i,
                           (size_t)all[i].examples, (size_t)all->examples, j->task->unit);
    free(all);
    free(settings);
    return ok;
}

/* ---- Training ---- */

/* For a task that has nothing to solve: the starting weights are the model. */
static bool take_weights(job *j, glia_error *error) {
    return glia_job_build(j, error) &&
           glia_source_load(&j->own->source, j->network, NULL, true, j->store, j->monitor, error);
}

/* A held-out share is worth learning from once it has given its score. Separate validation data never is. */
static bool solve(session *s, glia_error *error) {
    job *j = &s->job;
    if (!(j->task->solve ? j->task->solve(j, j->train, error) : take_weights(j, error)) ||
        (j->held_out.count && !j->task->score(j, true, s->results.scores, error)))
        return false;
    example_list all = {NULL, j->own->example_count};
    bool ok = !j->task->solve || j->validation || !j->held_out.count ||
              (all.items = glia_allocate(all.count, sizeof *all.items, error));
    for (size_t i = 0; all.items && i < all.count; i++)
        all.items[i] = i;
    ok = ok && (!all.items || j->task->solve(j, all, error)) &&
         glia_json_set(j->record, "validation", glia_plain_scores(s->results.scores), error) &&
         (j->graph || glia_job_build(j, error)) &&
         glia_model_file_write(s->folder.files[RUN_MODEL], (model_file){j->store, j->graph, j->record}, error);
    free(all.items);
    return ok;
}

static bool run_last_stage(session *s, glia_error *error) {
    job *j = &s->job;
    if (j->last_stage(j, error))
        return true;
    return error->status == GLIA_ERROR_CANCELLED &&
           glia_fail(error, GLIA_ERROR_CANCELLED,
                     "stopped after the last epoch; to finish, run the same command with -o %s --resume",
                     s->folder.path);
}

/* The best epoch's own scores stay in the record, for an extended run to beat. */
static bool save_last_stage(session *s, glia_error *error) {
    job *j = &s->job;
    return glia_json_set(j->record, EPOCH_SCORES, json_incref(json_object_get(j->record, "validation")), error) &&
           glia_json_set(j->record, "validation", glia_plain_scores(s->results.scores), error) &&
           glia_model_file_write(s->folder.files[RUN_MODEL], (model_file){j->store, j->graph, j->record}, error);
}

static bool learn(session *s, double started, glia_error *error) {
    job *j = &s->job;
    run_results *results = &s->results;
    if (!(results->scores = json_object()) || !(results->history = json_array()))
        return glia_fail_memory(error);
    j->run = s->folder.path;
    glia_notes_tell(&j->notes, j->monitor, s->folder.files[RUN_PROBLEMS]);
    if (!write_request(s, error) || !glia_folder_write_table(&s->folder, RUN_PROBLEMS, results->problems, error))
        return false;
    bool ok = j->exact ? solve(s, error) : glia_train_steps(j, &s->folder, started, results->history, error);
    j->ranks = NULL; /* the leader alone has the best weights */
    ok = ok && (!j->last_stage || run_last_stage(s, error)) &&
         (j->exact || !j->held_out.count || j->task->score(j, true, results->scores, error)) &&
         (!j->last_stage || save_last_stage(s, error));
    const json_t *last = json_array_get(results->history, json_array_size(results->history) - 1);
    results->seconds = fmax(glia_now() - started, glia_json_get_number(last, "seconds", 0));
    return ok && glia_report_write(j, s->folder.files[RUN_REPORT], results, error);
}

static json_t *sum_up(session *s, glia_error *error) {
    job *j = &s->job;
    const run_folder *folder = &s->folder;
    json_t *result = json_pack(
        "{sssosososOsIsIsIsO*sfso}", "task", j->task->name, "run", glia_json_text(folder->path), "model",
        glia_json_text(folder->files[RUN_MODEL]), "report", glia_json_text(folder->files[RUN_REPORT]), "network",
        json_object_get(j->record, "network"), "training_examples", (json_int_t)glia_job_training_count(j),
        "validation_examples", (json_int_t)j->held_out.count, "epochs", (json_int_t)json_array_size(s->results.history),
        "best_epoch", json_object_get(j->record, "epoch"), "seconds", s->results.seconds, "validation",
        glia_plain_scores(s->results.scores));
    if ((result || glia_fail_memory(error)) && (!j->task->describe || j->task->describe(j, result, error)))
        return result;
    json_decref(result);
    return NULL;
}

/* A new run's request is written before the data is read: that proves the folder writable, and lets a run that is
 * killed while reading be resumed. */
static bool begin_run(session *s, glia_options options, glia_error *error) {
    const glia_training *asked = &s->training;
    bool follows = !leads(s->ranks);
    if (asked->resume)
        return (follows || glia_folder_reopen(&s->folder, asked->run, error)) && recall_request(s, error) &&
               begin_job(s, options, error) && read_data(s, error) && (follows || check_unchanged(s, error));
    return begin_job(s, options, error) &&
           (follows || (glia_folder_create(&s->folder, asked->run, error) && write_request(s, error))) &&
           read_data(s, error);
}

glia_summary *glia_train(glia_training training, glia_options options, glia_error *error) {
    double started = glia_now();
    glia_error cause = {0};
    session s = {training};
    json_t *result = NULL;
    bool ok = (!training.shared || glia_ranks_join(&s.ranks, &options, &cause)) &&
              (s.settings = glia_settings_from_pairs(options.settings, &cause)) && begin_run(&s, options, &cause) &&
              check_shared(&s, &cause);
    int rank = glia_ranks_index(s.ranks);
    if (rank)
        ok = ok && glia_train_steps(&s.job, NULL, started, NULL, &cause);
    else
        ok = ok && learn(&s, started, &cause) && (result = sum_up(&s, &cause));
    end_session(&s);
    ok = glia_ranks_leave(s.ranks, ok, &cause);
    if (rank)
        return glia_summary_of(json_pack("{si}", "rank", rank), true, error);
    if (!ok && error)
        *error = cause;
    return glia_summary_of(result, ok, error);
}
