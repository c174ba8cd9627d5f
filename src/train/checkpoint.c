#include "train/checkpoint.h"

#include "base/error.h"
#include "nn/optimizers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The members of the state's JSON, to pack them as they are or unpack them through `&`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `&` must apply to each member */
#define STATE_MEMBERS(of) \
    "step", of.step, "epoch", of.epoch, "position", of.position, "loss_sum", of.loss_sum, "rate", of.rate, "seconds", \
        of.seconds, "setup_seconds", of.setup_seconds, "epoch_limit", of.epoch_limit, "time_limit", of.time_limit, \
        "extended_at", of.extended_at
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_finite(const float *values, int64_t count) {
    int finite = 1;
    for (int64_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) < INFINITY;
    return finite;
}

/* With a backbone, that is all that freezing holds still. */
static bool is_frozen(const job *j, const char *entry) {
    return j->problem.head_only && (glia_backbone_setting(j->network)
                                        ? strncmp(entry, GLIA_BACKBONE_PREFIX ".", sizeof GLIA_BACKBONE_PREFIX) == 0
                                        : !glia_is_head(j->network, entry));
}

/* Copies the model's entries, or only checks that they are finite if `to` is NULL. What is frozen is copied once. */
static bool copy_weights(const job *j, glia_store *from, glia_store *to, bool changed_only, glia_error *error) {
    void *values = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < glia_store_count(from); i++) {
        glia_entry entry = glia_store_entry(from, i);
        if (entry.role == GLIA_OPTIMIZER_STATE || (changed_only && is_frozen(j, entry.name)))
            continue;
        int64_t count = glia_shape_count(entry.shape);
        size_t bytes = (size_t)count * glia_type_size(entry.type);
        ok = glia_grow(&values, &capacity, bytes + 1, 1, error) &&
             glia_store_read(from, entry.name, values, bytes, error);
        if (ok && to)
            ok = glia_store_write(to, entry.name, (glia_array){entry.type, entry.shape, values}, error);
        else if (ok && entry.type == GLIA_FLOAT32 && !is_finite(values, count))
            ok = glia_fail(error, GLIA_ERROR_NUMERIC, "%s is no longer finite", entry.name);
    }
    free(values);
    return ok;
}

bool glia_checkpoint_keep(checkpoint *c, json_t *scores, glia_error *error) {
    job *j = c->j;
    bool again = glia_store_count(c->best) > 0;
    if (!copy_weights(j, j->store, NULL, again, error))
        return false;
    c->unsaved = true;
    return copy_weights(j, j->store, c->best, again, error) &&
           (!scores ||
            glia_json_merge(j->record, json_pack("{sIsO}", "epoch", c->state.epoch, "validation", scores), error));
}

bool glia_swap_averages(glia_store *store, glia_error *error) {
    char *values = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < glia_store_count(store); i++) {
        glia_entry mean = glia_store_entry(store, i);
        if (strncmp(mean.name, AVERAGE_PREFIX, strlen(AVERAGE_PREFIX)) != 0)
            continue;
        const char *name = mean.name + strlen(AVERAGE_PREFIX);
        size_t bytes = (size_t)glia_shape_count(mean.shape) * glia_type_size(mean.type);
        ok = glia_grow(&values, &capacity, 2 * bytes, 1, error) && glia_store_read(store, name, values, bytes, error) &&
             glia_store_read(store, mean.name, values + bytes, bytes, error) &&
             glia_store_write(store, mean.name, (glia_array){mean.type, mean.shape, values}, error) &&
             glia_store_write(store, name, (glia_array){mean.type, mean.shape, values + bytes}, error);
    }
    free(values);
    return ok;
}

int64_t glia_checkpoint_best_epoch(const checkpoint *c) {
    return json_integer_value(json_object_get(c->j->record, "epoch"));
}

bool glia_checkpoint_use_best(const checkpoint *c, glia_error *error) {
    return copy_weights(c->j, c->best, c->j->store, true, error);
}

void glia_checkpoint_free(checkpoint *c) {
    glia_store_free(c->best);
    c->best = NULL;
}

/* ---- Saving ---- */

bool glia_checkpoint_save_model(checkpoint *c, glia_error *error) {
    if (c->unsaved &&
        !glia_model_file_write(c->folder->files[RUN_MODEL], (model_file){c->best, c->j->graph, c->j->record}, error))
        return false;
    c->unsaved = false;
    return true;
}

static bool save_state(const checkpoint *c, glia_error *error) {
    json_t *state = json_pack("{sIsIsIsfsfsfsfsisfsIsIsO}", STATE_MEMBERS(c->state), "fingerprint",
                              (json_int_t)(c->j->fingerprint >> 1), "history", c->history);
    json_t *metadata = state ? glia_model_metadata(c->j->record, error) : NULL;
    bool ok = (state || glia_fail_memory(error)) && metadata &&
              glia_metadata_set(metadata, "glia.state", state, error) &&
              glia_safetensors_write(c->folder->files[RUN_STATE], c->j->store, true, metadata, error);
    json_decref(state);
    json_decref(metadata);
    return ok;
}

bool glia_checkpoint_save(checkpoint *c, glia_error *error) {
    return (glia_checkpoint_best_epoch(c) || glia_checkpoint_keep(c, NULL, error)) &&
           glia_checkpoint_save_model(c, error) && save_state(c, error) &&
           glia_folder_write_table(c->folder, RUN_METRICS, c->history, error);
}

/* ---- Restoring ---- */

/* Opens the folder's state and checks that the job can go on from it. Close the file even if this fails. */
static bool open_state(checkpoint *c, safetensors *file, glia_error *error) {
    json_t *record = NULL, *history;
    json_t *state = glia_model_file_open(c->folder->files[RUN_STATE], file, &record, error)
                        ? glia_metadata_get(file, "glia.state", error)
                        : NULL;
    json_int_t fingerprint;
    const run_state *at = &c->state;
    const char *run = c->folder->path;
    bool ok = state != NULL;
    if (ok && (json_unpack(state, "{sIsIsIsFsFsFsFsisFsIsIso}", STATE_MEMBERS(&c->state), "fingerprint", &fingerprint,
                           "history", &history) != 0 ||
               at->epoch != (json_int_t)json_array_size(history) || at->position < 0 || at->step < at->position ||
               at->position > INT32_MAX || at->step > INT64_MAX / 2 || at->extended_at < 0))
        ok = glia_fail(error, GLIA_ERROR_DATA, "%s is damaged", file->path);
    if (ok && fingerprint != (json_int_t)(c->j->fingerprint >> 1))
        ok = glia_fail(error, GLIA_ERROR_DATA,
                       "the data is not what %s was trained on; to learn from it, start a new run with --from %s", run,
                       run);
    if (ok && c->j->recipe.epochs && at->epoch + (at->position > 0) > c->j->recipe.epochs)
        ok = glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is past epoch %d already; ask for more to extend it", run,
                       c->j->recipe.epochs);
    ok = ok && (!c->history || json_array_extend(c->history, history) == 0 || glia_fail_memory(error));
    json_decref(state);
    json_decref(record);
    return ok;
}

bool glia_checkpoint_check(job *j, const run_folder *folder, glia_error *error) {
    safetensors file = {0};
    bool ok = !glia_folder_has(folder, RUN_STATE) || open_state(&(checkpoint){j, folder}, &file, error);
    glia_safetensors_close(&file);
    if (ok && !j->exact && !glia_folder_has(folder, RUN_STATE) && glia_folder_has(folder, RUN_METRICS))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s is missing, so the run cannot go on; start a new one with --from %s",
                         folder->files[RUN_STATE], folder->path);
    return ok;
}

static bool restore_state(checkpoint *c, glia_error *error) {
    safetensors file = {0};
    bool ok = open_state(c, &file, error) && glia_safetensors_load(&file, c->j->store, error);
    glia_safetensors_close(&file);
    return ok;
}

static bool restore_best(checkpoint *c, glia_error *error) {
    safetensors file;
    json_t *record;
    bool ok = glia_model_file_open(c->folder->files[RUN_MODEL], &file, &record, error) &&
              glia_safetensors_load(&file, c->best, error);
    json_t *epoch = json_object_get(record, "epoch"),
           *scores = json_object_get(record, json_object_get(record, EPOCH_SCORES) ? EPOCH_SCORES : "validation");
    if (ok && epoch && scores)
        ok = glia_json_merge(c->j->record, json_pack("{sOsO}", "epoch", epoch, "validation", scores), error);
    c->unsaved = true; /* its settings may have changed */
    glia_safetensors_close(&file);
    json_decref(record);
    return ok;
}

bool glia_checkpoint_restore(checkpoint *c, glia_error *error) {
    bool has_state = glia_folder_has(c->folder, RUN_STATE);
    return (c->best = glia_store_create((glia_store_options){0}, error)) && (!has_state || restore_state(c, error)) &&
           (!(has_state || glia_folder_has(c->folder, RUN_MODEL)) || restore_best(c, error));
}
