/* Scoring a model on data. */
#include "base/error.h"
#include "base/monitor.h"
#include "data/walk.h"
#include "tasks/table.h"
#include "train/job.h"
#include "train/summary.h"

static bool score(job *j, const char *data, data_split *split, json_t *result, glia_error *error) {
    if (!glia_task_split(j->task->name, data, j->settings, split, error))
        return false;
    j->whole_data = data;
    j->data = split->test ? split->test : split->val ? split->val : split->train;
    if (j->data != split->train)
        glia_say(j->monitor, "Scoring %s.", j->data);
    if (!j->task->read(j, error))
        return false;
    glia_notes_tell(&j->notes, j->monitor, NULL);
    return j->task->score(j, true, result, error) &&
           glia_json_merge(result,
                           json_pack("{sIsI}", "examples", (json_int_t)j->held_out.count, "skipped",
                                     (json_int_t)j->notes.counts[NOTE_SKIPPED]),
                           error);
}

glia_summary *glia_evaluate(const char *model, const char *data, glia_options options, glia_error *error) {
    job j = {0};
    data_split split = {0};
    const task *t;
    json_t *result = json_object();
    glia_model *opened = glia_open_with_task(model, options, NULL, &t, error);
    bool ok = opened && glia_job_for_model(&j, opened, t, options, error) && score(&j, data, &split, result, error);
    glia_job_end(&j);
    glia_split_free(&split);
    glia_model_free(opened);
    return glia_summary_of(result, ok, error);
}
