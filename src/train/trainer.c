#include "train/trainer.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/number.h"
#include "base/random.h"
#include "base/system.h"
#include "train/checkpoint.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TIMED_EPOCHS = 10000, /* a time limit on tiny data ends here */
    SAVE_COST_RATIO = 25,      /* short epochs are saved only so often that saving takes one part in this many */
};

typedef struct {
    job *j;
    runner step;
    checkpoint saved;
    size_t batch, *order; /* [steps, batch]: this epoch's examples */
    portion part;         /* of each batch, for this rank */
    int64_t steps;        /* in each epoch */
    int epochs;
    double clock_zero; /* glia_now() less the seconds that the run has had, over all its sittings */
    double saved_at, save_seconds, score_seconds;
    double sitting_started, sitting_progress;
} trainer;

json_t *glia_plain_scores(json_t *scores) {
    json_t *plain = json_object(), *value;
    const char *key;
    json_object_foreach (scores, key, value)
        if (plain && (json_is_number(value) || json_is_null(value)) && json_object_set(plain, key, value) != 0) {
            json_decref(plain);
            plain = NULL;
        }
    return plain;
}

static double model_bytes(const glia_store *store) {
    double bytes = 0;
    for (size_t i = 0; i < glia_store_count(store); i++) {
        glia_entry entry = glia_store_entry(store, i);
        if (entry.role != GLIA_OPTIMIZER_STATE)
            bytes += (double)glia_shape_count(entry.shape) * (double)glia_type_size(entry.type);
    }
    return bytes;
}

static bool prepare(trainer *t, glia_error *error) {
    job *j = t->j;
    double bytes;
    t->batch = (size_t)min64(j->recipe.batch, (int64_t)j->train.count);
    t->steps = divide_up((int64_t)j->train.count, (int64_t)t->batch);
    t->epochs = j->recipe.epochs ? j->recipe.epochs : MOST_TIMED_EPOCHS;
    t->part = glia_ranks_part(j->ranks, t->batch);
    if (t->batch < (size_t)glia_ranks_count(j->ranks))
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "a batch of %zu cannot be shared among %d ranks; give a larger --batch, or start fewer",
                         t->batch, glia_ranks_count(j->ranks));
    if (j->task->step)
        return glia_job_build(j, error);
    int copies = j->ranks ? 5 : 1; /* the best weights; the gradients, their sums and the optimiser's state */
    return glia_job_build(j, error) && glia_job_plan_features(j, error) &&
           glia_runner_for_training(j, &t->step, error) &&
           glia_runner_check_memory(j, &t->step, t->part.count, copies * model_bytes(j->store), &bytes, error);
}

bool glia_train_rehearse(job *j, glia_error *error) {
    trainer t = {j};
    bool ok = prepare(&t, error);
    glia_runner_free(&t.step);
    return ok;
}

/* ---- Where the run stands ---- */

/* The share of the schedule that is done after `ahead` more steps. A time limit keeps back enough to score and save. */
static double progress_of(const trainer *t, double ahead) {
    const run_state *at = &t->saved.state;
    double progress =
        ((double)at->epoch * (double)t->steps + (double)at->position + ahead) / ((double)t->epochs * (double)t->steps);
    double limit = t->j->own->time_limit;
    if (limit == 0 || at->step == 0)
        return progress;
    double spent = glia_now() - t->clock_zero - at->setup_seconds;
    double guessed_score_seconds = spent / (double)at->step * (double)t->j->held_out.count / (double)t->batch / 2;
    double closing = 2.5 * (t->score_seconds > 0 ? t->score_seconds : guessed_score_seconds) + 2 * t->save_seconds;
    double room = 0.99 * limit - at->setup_seconds - closing;
    progress = room > 0 ? fmax(progress, spent / room) : 1;
    glia_ranks_follow(t->j->ranks, &progress, sizeof progress, NULL); /* a failure sticks */
    return progress;
}

static bool lost_patience(const trainer *t) {
    const run_state *at = &t->saved.state;
    bool lost = t->j->recipe.patience && t->j->held_out.count &&
                at->epoch - max64(glia_checkpoint_best_epoch(&t->saved), at->extended_at) >= t->j->recipe.patience;
    glia_ranks_follow(t->j->ranks, &lost, sizeof lost, NULL);
    return lost;
}

static bool save(trainer *t, glia_error *error) {
    double start = glia_now();
    t->saved.state.seconds = start - t->clock_zero;
    bool ok = !leads(t->j->ranks) || glia_checkpoint_save(&t->saved, error);
    t->saved_at = glia_now();
    t->save_seconds = t->saved_at - start;
    return ok;
}

static bool save_if_due(trainer *t, bool epoch_ended, glia_error *error) {
    double interval = glia_settings_number(t->j->settings, "checkpoint", 0);
    if (epoch_ended)
        interval = fmin(interval, fmax(1, SAVE_COST_RATIO * t->save_seconds));
    return glia_now() - t->saved_at < interval || save(t, error);
}

/* ---- One epoch ---- */

static void name_epoch(const trainer *t, int64_t epoch, char *text, size_t size) {
    if (t->j->recipe.epochs)
        snprintf(text, size, "epoch %" PRId64 "/%d", epoch, t->epochs);
    else
        snprintf(text, size, "epoch %" PRId64, epoch);
}

static int ascending(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Sorts stretches of the order by length, blurred so that batches differ between epochs, and shuffles the batches. */
static void bucket(const trainer *t, uint64_t key) {
    enum { SORTED_BATCHES = 64, EXAMPLE_BITS = 36 };
    size_t count = (size_t)t->steps * t->batch, stretch = SORTED_BATCHES * t->batch;
    random_stream random = {~key};
    for (size_t i = 0; i < count; i++)
        t->order[i] |= (size_t)((float)t->j->lengths[t->order[i]] * (16 + 2 * random_uniform(&random))) << EXAMPLE_BITS;
    for (size_t first = 0; first < count; first += stretch)
        qsort(t->order + first, count - first < stretch ? count - first : stretch, sizeof *t->order, ascending);
    for (size_t i = 0; i < count; i++)
        t->order[i] &= ((size_t)1 << EXAMPLE_BITS) - 1;
    for (size_t left = (size_t)t->steps; left > 1; left--) {
        size_t *last = t->order + (left - 1) * t->batch, *other = t->order + random_below(&random, left) * t->batch;
        for (size_t i = 0; i < t->batch; i++) {
            size_t example = last[i];
            last[i] = other[i];
            other[i] = example;
        }
    }
}

/* The last batch is topped up from the first, so that every step has the same plan and equally steady statistics. */
static void shuffle(const trainer *t, uint64_t key) {
    example_list train = t->j->train;
    memcpy(t->order, train.items, train.count * sizeof *t->order);
    random_shuffle(&(random_stream){random_mix(key)}, t->order, train.count);
    memcpy(t->order + train.count, t->order, ((size_t)t->steps * t->batch - train.count) * sizeof *t->order);
    if (t->j->lengths)
        bucket(t, key);
}

static bool run_graph(trainer *t, const batch *b, float rate, float *loss, glia_error *error) {
    if (!glia_runner_fill(t->j, &t->step, b->examples, b->count, b->key, error))
        return false;
    t->step.call.learning_rate = rate;
    t->step.call.step = t->saved.state.step;
    t->step.call.first_example = (int64_t)t->part.first;
    return glia_runner_step(t->j, &t->step, loss, error);
}

static bool take_step(trainer *t, uint64_t key, glia_error *error) {
    run_state *at = &t->saved.state;
    batch b = {t->order + (size_t)at->position * t->batch + t->part.first, t->part.count, true, .key = key};
    float rate = glia_schedule_rate(t->j->recipe.schedule, fmin(progress_of(t, 0.5), 1)), loss;
    at->rate = rate;
    if (!(t->j->task->step ? t->j->task->step(t->j, &b, rate, &loss, error) : run_graph(t, &b, rate, &loss, error)))
        return false;
    at->step++;
    at->position++;
    at->loss_sum += loss;
    return isfinite(loss) || glia_fail(error, GLIA_ERROR_NUMERIC, "the loss is %s", isnan(loss) ? "NaN" : "infinite");
}

static bool take_steps(trainer *t, glia_error *error) {
    const run_state *at = &t->saved.state;
    uint64_t key = random_key(t->j->seed, (uint64_t)at->epoch);
    char name[48];
    name_epoch(t, at->epoch + 1, name, sizeof name);
    shuffle(t, key);
    glia_event event = glia_event_of(GLIA_EVENT_PROGRESS, name);
    event.unit = t->j->task->unit;
    event.total = t->steps * (int64_t)t->batch;
    double started = glia_now(), progress = 0;
    for (int64_t first = at->position; at->position < t->steps && progress < 1;) {
        if (!take_step(t, key, error) || !save_if_due(t, false, error))
            return false;
        double now = glia_now();
        progress = progress_of(t, 0);
        event.done = at->position * (int64_t)t->batch;
        event.per_second = (double)(at->position - first) * (double)t->batch / (now - started);
        event.seconds_left = fmax(0, (now - t->sitting_started) * (1 - progress) / (progress - t->sitting_progress));
        event.loss = at->loss_sum / (double)at->position;
        if (!glia_send(t->j->monitor, &event, error))
            return false;
    }
    return true;
}

static bool is_better(const job *j, const json_t *scores, const json_t *best) {
    double sign = j->task->lower_is_better ? -1 : 1;
    double score = sign * glia_json_get_number(scores, j->score, NAN);
    double best_score = sign * glia_json_get_number(best, j->score, NAN);
    return j->keeps_last || isnan(best_score) || score > best_score ||
           (score == best_score && glia_json_get_number(scores, "loss", 0) < glia_json_get_number(best, "loss", 0));
}

static bool add_history(trainer *t, json_t *scores, double loss, glia_error *error) {
    const run_state *at = &t->saved.state;
    json_t *value,
        *row = json_pack("{sIsfsfsf}", "epoch", (json_int_t)at->epoch, "seconds",
                         round((glia_now() - t->clock_zero) * 1000) / 1000, "lr", at->rate, "train_loss", loss);
    bool ok = glia_json_append(t->saved.history, row, error);
    const char *key;
    json_object_foreach (scores, key, value) {
        char column[64];
        snprintf(column, sizeof column, "val_%s", key);
        ok = ok && glia_json_set(row, column, json_incref(value), error);
    }
    return ok;
}

static bool announce(const trainer *t, const json_t *scores, double loss, bool best, glia_error *error) {
    char name[48], text[200];
    name_epoch(t, t->saved.state.epoch, name, sizeof name);
    glia_event event = glia_event_of(GLIA_EVENT_EPOCH, text);
    event.loss = loss;
    event.score = glia_json_get_number(scores, t->j->score, NAN);
    int used = snprintf(text, sizeof text, "%s  %.1f s  loss %.4f", name, glia_now() - t->clock_zero, loss);
    if (t->j->held_out.count)
        snprintf(text + used, sizeof text - (size_t)used, "  validation %s %#.4g%s", t->j->score, event.score,
                 best ? "  *" : "");
    return glia_send(t->j->monitor, &event, error);
}

static bool validate(trainer *t, json_t **plain, glia_error *error) {
    double started = glia_now();
    json_t *scores = json_object();
    bool ok = (scores || glia_fail_memory(error)) && glia_ranks_follow_store(t->j->ranks, t->j->store, true, error) &&
              (!t->j->held_out.count || t->j->task->score(t->j, false, scores, error)) &&
              ((*plain = glia_plain_scores(scores)) || glia_fail_memory(error));
    t->score_seconds = glia_now() - started;
    json_decref(scores);
    return ok;
}

static bool end_epoch(trainer *t, glia_error *error) {
    run_state *at = &t->saved.state;
    json_t *scores = NULL;
    if (!glia_swap_averages(t->j->store, error))
        return false;
    if (!validate(t, &scores, error)) {
        glia_swap_averages(t->j->store, error); /* a cancelled run is saved */
        return false;
    }
    double loss = at->loss_sum / (double)at->position;
    bool best = is_better(t->j, scores, json_object_get(t->j->record, "validation"));
    at->epoch++;
    at->position = 0;
    at->loss_sum = 0;
    bool leader = leads(t->j->ranks), watched = leader && t->j->task->watch;
    bool ok = (!leader || !best || glia_checkpoint_keep(&t->saved, scores, error)) &&
              (!watched || t->j->task->watch(t->j, at->epoch, error));
    ok = glia_swap_averages(t->j->store, error) && ok;
    ok = ok && (!leader || (add_history(t, scores, loss, error) && announce(t, scores, loss, best, error) &&
                            save_if_due(t, true, error)));
    json_decref(scores);
    return ok;
}

/* ---- The whole run ---- */

static bool load_weights(trainer *t, glia_error *error) {
    job *j = t->j;
    run_state *at = &t->saved.state;
    if (!glia_checkpoint_restore(&t->saved, error))
        return false;
    if (at->epoch_limit != t->epochs || at->time_limit != j->own->time_limit)
        at->extended_at = at->epoch;
    at->epoch_limit = t->epochs;
    at->time_limit = j->own->time_limit;
    if (at->step)
        glia_say(j->monitor, "Resuming %s after %lld steps.", t->saved.folder->path, at->step);
    return at->step || !j->start ||
           glia_source_load(&j->own->source, j->network, json_object_get(j->record, "classes"), j->problem.head_only,
                            j->store, j->monitor, error);
}

static bool start_alike(trainer *t, glia_error *error) {
    job *j = t->j;
    return (!leads(j->ranks) || load_weights(t, error)) &&
           glia_ranks_follow(j->ranks, &t->saved.state, sizeof t->saved.state, error) &&
           glia_ranks_follow_store(j->ranks, j->store, false, error);
}

static bool run_epochs(trainer *t, double started, glia_error *error) {
    run_state *at = &t->saved.state;
    t->saved_at = t->sitting_started = glia_now();
    if (!at->step)
        at->seconds = at->setup_seconds = t->sitting_started - started;
    t->clock_zero = t->sitting_started - at->seconds;
    t->sitting_progress = progress_of(t, 0);
    while (at->position || (progress_of(t, 0) < 1 && !lost_patience(t)))
        if (!take_steps(t, error) || !end_epoch(t, error))
            return false;
    if (lost_patience(t) && at->epoch < t->epochs)
        glia_say(t->j->monitor, "Stopping early: no better %s in %d epochs.", t->j->score, t->j->recipe.patience);
    return save(t, error);
}

/* Saves what is worth having of a run that was cancelled or diverged, and says what that is. */
static bool salvage(trainer *t, glia_error *error) {
    const run_state *at = &t->saved.state;
    const run_folder *folder = t->saved.folder;
    if (!folder)
        return false;
    if (error->status == GLIA_ERROR_CANCELLED && save(t, error))
        return glia_fail(error, GLIA_ERROR_CANCELLED,
                         "stopped after %lld steps and saved; to go on, run the same command with -o %s --resume",
                         at->step, folder->path);
    if (error->status != GLIA_ERROR_NUMERIC || !glia_checkpoint_save_model(&t->saved, error))
        return false;
    bool kept = glia_folder_has(folder, RUN_MODEL);
    return glia_fail(error, GLIA_ERROR_NUMERIC, "training diverged at step %lld: %s; try an --lr below %s%s%s",
                     at->step, error->message, glia_float_text(t->j->recipe.schedule.peak).text,
                     kept ? ". The last good model is " : "", kept ? folder->files[RUN_MODEL] : "");
}

static void introduce(const trainer *t) {
    const job *j = t->j;
    int64_t parameters = 0;
    for (size_t i = 0; i < glia_store_count(j->store); i++) {
        glia_entry entry = glia_store_entry(j->store, i);
        parameters += entry.role == GLIA_WEIGHT ? glia_shape_count(entry.shape) : 0;
    }
    char length[64];
    const char *time = glia_settings_text(j->settings, "time", "");
    if (j->own->time_limit > 0)
        snprintf(length, sizeof length, "%s%s", time, strpbrk(time, "smhd") ? "" : "s");
    else
        snprintf(length, sizeof length, "%s%d epoch%s", j->recipe.patience && j->held_out.count ? "up to " : "",
                 t->epochs, t->epochs == 1 ? "" : "s");
    int threads = glia_context_threads(j->context);
    glia_say(j->monitor, "Training %s%s (%" PRId64 " parameters) for %s in batches of %zu, on %d thread%s with %s.",
             j->problem.head_only ? "the head of " : "", j->network->name, parameters, length, t->batch, threads,
             threads == 1 ? "" : "s", glia_context_kernels(j->context));
    if (j->ranks)
        glia_say(j->monitor, "Sharing each batch among %d ranks.", glia_ranks_count(j->ranks));
}

bool glia_train_steps(job *j, const run_folder *folder, double started, json_t *history, glia_error *error) {
    trainer t = {j, .saved = {j, folder, history}};
    glia_error cause = {0};
    bool ok = prepare(&t, &cause) && (t.order = glia_allocate((size_t)t.steps * t.batch, sizeof *t.order, &cause)) &&
              start_alike(&t, &cause);
    if (ok)
        introduce(&t);
    ok = ok && glia_job_compute_features(j, &cause) && (run_epochs(&t, started, &cause) || salvage(&t, &cause)) &&
         (!folder || glia_checkpoint_use_best(&t.saved, &cause));
    if (!ok && error)
        *error = cause;
    glia_checkpoint_free(&t.saved);
    glia_runner_free(&t.step);
    free(t.order);
    return ok;
}
