/* Reading pictures by identity, and holding whole identities out. */
#include "tasks/match/match.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/image_file.h"
#include "graph/context.h"
#include "tasks/image_job.h"
#include "train/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_TO_HOLD_OUT = 6, /* identities */
    PAIRS_PER_PICTURE = 8,  /* in an epoch of a network that scores pairs */
};

/* Weights that need no training need no identities either. */
static image_set *open_set(job *j, const char *path, glia_error *error) {
    thread_pool *pool = glia_context_pool(j->context);
    bool weights =
        glia_settings_flag(j->settings, "pretrained", false) || glia_settings_text(j->settings, "from", NULL);
    string_list files = {0}, folders = {0};
    image_set *set = NULL;
    if (!weights || !glia_is_folder(path) || glia_list_folder(path, NULL, &folders, NULL, error)) {
        if (!weights || !glia_is_folder(path) || folders.count)
            set = glia_image_set_open(path, pool, &j->notes, error);
        else if (glia_walk_images(path, &files, &j->notes, error))
            set = files.count ? glia_image_set_from_paths(files.items, files.count, pool, &j->notes, error)
                              : glia_image_set_open(path, pool, NULL, error);
    }
    glia_strings_free(&files);
    glia_strings_free(&folders);
    return set;
}

/* ---- The network ---- */

static bool suggest_setting(job *j, const char *key, const char *value, glia_error *error) {
    return !glia_network_takes(j->network, key) || glia_settings_text(j->settings, key, NULL) ||
           glia_settings_set(j->settings, key, value, error);
}

static bool asks_for_steps(const job *j) {
    return glia_settings_text(j->settings, "epochs", NULL) || glia_settings_text(j->settings, "time", NULL) ||
           glia_settings_text(j->settings, "lr", NULL);
}

bool glia_match_settle(job *j, glia_error *error) {
    match_task *t = j->state;
    if (j->trained) {
        t->method = glia_find_output(j->graph, "vector") ? BY_CONTRAST : BY_PAIRS;
        return true;
    }
    t->method = glia_network_takes(j->network, "pyramid")  ? BY_PAIRS
                : glia_network_takes(j->network, "margin") ? BY_CONTRAST
                                                           : BY_CLASSIFYING;
    bool borrowed = j->start && strcmp(glia_json_get_text(j->start, "task", ""), j->task->name) != 0;
    bool whole = borrowed && strcmp(j->network->name, "features") == 0;
    if (!suggest_setting(j, "backbone", "convnet", error) ||
        !suggest_setting(j, "pool", borrowed ? "global" : "grid", error) ||
        !suggest_setting(j, "dimensions", whole ? "0" : "128", error))
        return false;
    j->exact = whole && !asks_for_steps(j) && glia_settings_integer(j->settings, "dimensions", 0) == 0;
    return true;
}

/* A glia classifier's layers may follow from the size at which it learned. */
static void follow_classifier(const job *j, image_prep *prep) {
    image_prep theirs;
    if (strcmp(glia_json_get_text(j->start, "task", ""), "classify") == 0 &&
        glia_image_prep_from_json(json_object_get(j->start, "image"), &theirs, NULL)) {
        prep->width = theirs.width;
        prep->height = theirs.height;
    }
}

static bool choose(job *j, match_task *t, glia_error *error) {
    const image_set *set = t->sets[0];
    image_prep *prep = &t->model.prep;
    image_prep sized = *prep = glia_image_set_suggest(set, MAX_IMAGE_SIDE);
    sized.std[0] = 1; /* the statistics and channels are settled below */
    sized.channels = 3;
    if (!glia_image_settings_apply(j->settings, &sized, error))
        return false;
    j->problem = (glia_problem){prep->channels,      sized.height,
                                sized.width,         (int)set->classes.count,
                                (int64_t)set->count, glia_settings_text(j->settings, "size", NULL) != NULL};
    if (!glia_job_choose(j, set->classes.count ? "siamese" : "features", error) || !glia_match_settle(j, error))
        return false;
    prep->width = j->recipe.width;
    prep->height = j->recipe.height;
    follow_classifier(j, prep);
    t->limits = (warp_limits){j->recipe.shift, 125 * j->recipe.shift, 1 + 2 * j->recipe.shift,
                              glia_settings_flag(j->settings, "mirror", false)};
    if (!glia_job_follow_weights(j, prep, error) || !glia_image_settings_apply(j->settings, prep, error) ||
        !glia_job_settle(j, "shift", &t->limits.shift, error) || !glia_job_settle(j, "turn", &t->limits.turn, error) ||
        !glia_job_settle(j, "zoom", &t->limits.zoom, error) ||
        !glia_job_settle(j, "smoothing", &j->recipe.smoothing, error))
        return false;
    j->problem.channels = prep->channels;
    j->problem.height = prep->height;
    j->problem.width = prep->width;
    j->augments = true;
    return glia_image_prep_check(prep, error);
}

static bool follow_model(job *j, match_task *t, glia_error *error) {
    matcher *m = &t->model;
    if (!glia_image_prep_from_json(json_object_get(j->record, "image"), &m->prep, error) ||
        !glia_matcher_attach(m, j->record, j->graph, error))
        return false;
    return glia_match_settle(j, error);
}

/* ---- Identities ---- */

static bool show_loading(void *user, size_t done, size_t total) {
    return glia_progress(((const job *)user)->monitor, "reading", "images", (int64_t)done, (int64_t)total, NULL);
}

static bool load(job *j, match_task *t, glia_error *error) {
    for (int i = 0; i < 2 && t->sets[i]; i++) {
        if (!glia_image_set_load(t->sets[i], &t->model.prep,
                                 (image_load_options){0, show_loading, j, t->method == BY_PAIRS},
                                 glia_context_pool(j->context), &j->notes, error))
            return false;
        t->count += t->sets[i]->count;
    }
    if (!(t->identities = glia_allocate(t->count, sizeof *t->identities, error)))
        return false;
    for (int i = 0, at = 0; i < 2 && t->sets[i]; t->identity_count += t->sets[i++]->classes.count)
        for (size_t k = 0; k < t->sets[i]->count; k++)
            t->identities[at++] = t->sets[i]->labels[k] < 0 ? -1 : t->sets[i]->labels[k] + (int32_t)t->identity_count;
    return true;
}

/* Scores need two identities, which the usual share of a few would not give. */
static bool split(job *j, match_task *t, glia_error *error) {
    enum { PLENTY = 40 };
    size_t identities = t->sets[0]->classes.count;
    bool chooses = !j->trained && !t->sets[1] && !j->own->no_validation, whole = identities >= FEWEST_TO_HOLD_OUT;
    if (chooses && !whole)
        glia_say(j->monitor,
                 "With only %zu identities, validation holds out pictures of each, and says nothing of new ones.",
                 identities);
    if (chooses && whole && identities < PLENTY && !glia_settings_text(j->settings, "holdout", NULL) &&
        !glia_settings_set_number(j->settings, "holdout", fmax(0.15, ceil(200.0 / (double)identities) / 100), error))
        return false;
    uint64_t *hashes = glia_allocate(2 * t->count, sizeof *hashes, error);
    if (!hashes)
        return false;
    uint64_t *groups = hashes + t->count;
    for (size_t i = 0; i < t->count; i++) {
        size_t local = i;
        const image_set *set = match_set(t, &local);
        hashes[i] = set->hashes[local];
        groups[i] = (uint64_t)t->identities[i];
    }
    bool ok = glia_job_split(j,
                             (split_keys){t->count, t->count - t->sets[0]->count, whole ? NULL : t->identities, hashes,
                                          chooses && whole ? groups : NULL},
                             error);
    j->fingerprint = hash_bytes(j->fingerprint, groups, t->count * sizeof *groups);
    free(hashes);
    return ok;
}

/* With nothing to learn, every picture can serve to choose the threshold. */
static bool hold_all_out(job *j, const match_task *t, glia_error *error) {
    size_t first = t->sets[1] ? t->sets[0]->count : 0;
    glia_say(j->monitor, "The weights are used as they are; --epochs N would train them on these identities.");
    if (j->own->no_validation || t->identities[first] < 0)
        return true;
    j->held_out = (example_list){glia_allocate(t->count - first, sizeof(size_t), error), t->count - first};
    for (size_t i = 0; j->held_out.items && i < j->held_out.count; i++)
        j->held_out.items[i] = first + i;
    return j->held_out.items != NULL;
}

/* Renumbers the identities, so that a classifier has no output for those that are held out, and lists their members. */
static bool gather(job *j, match_task *t, glia_error *error) {
    int32_t *numbers = glia_allocate(t->identity_count, sizeof *numbers, error), next = 0; /* from 1 */
    bool ok = numbers && (t->members = glia_allocate(j->train.count, sizeof *t->members, error)) &&
              (t->starts = glia_allocate(t->identity_count + 2, sizeof *t->starts, error));
    for (size_t i = 0; ok && i < j->train.count; i++) {
        int32_t *number = &numbers[t->identities[j->train.items[i]]];
        *number = *number ? *number : ++next;
        t->starts[*number + 1]++;
    }
    size_t learned = (size_t)next;
    for (size_t i = 0; ok && i < t->count; i++) {
        int32_t *number = &numbers[t->identities[i]];
        t->identities[i] = (*number = *number ? *number : ++next) - 1;
    }
    for (size_t i = 1; ok && i <= learned; i++)
        t->starts[i + 1] += t->starts[i];
    for (size_t i = 0; ok && i < j->train.count; i++)
        t->members[t->starts[t->identities[j->train.items[i]] + 1]++] = j->train.items[i];
    free(numbers);
    j->problem.outputs = t->method == BY_PAIRS ? 1 : (int)learned;
    if (ok && (learned < 2 || learned == j->train.count))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s leaves %zu pictures of %zu identit%s to train on; matching needs two or more identities, "
                         "and some with several pictures",
                         j->data, j->train.count, learned, learned == 1 ? "y" : "ies");
    return ok && glia_json_set(j->facts, "training_identities", json_integer((json_int_t)learned), error);
}

static bool repeat_examples(job *j, glia_error *error) {
    size_t count = j->train.count, capacity = count;
    if (!glia_grow(&j->train.items, &capacity, count * PAIRS_PER_PICTURE, sizeof *j->train.items, error))
        return false;
    for (; j->train.count < count * PAIRS_PER_PICTURE; j->train.count++)
        j->train.items[j->train.count] = j->train.items[j->train.count - count];
    return true;
}

/* ---- The whole ---- */

static bool describe(job *j, const match_task *t, glia_error *error) {
    const image_set *set = t->sets[0];
    const image_summary *found = &set->summary;
    char size[32];
    snprintf(size, sizeof size, "%dx%d", t->model.prep.width, t->model.prep.height);
    glia_say(j->monitor, "Read %zu %s images of %s%dx%d, of %zu identities, to be used at %s.", set->count,
             found->colour ? "colour" : "grey", found->same_size ? "" : "about ", found->width, found->height,
             set->classes.count, size);
    return glia_settings_set(j->settings, "size", size, error) &&
           glia_json_set(j->record, "usual_size", json_pack("[ii]", found->width, found->height), error) &&
           glia_json_merge(j->facts,
                           json_pack("{sIsIsosssi}", "images", (json_int_t)set->count, "identities",
                                     (json_int_t)set->classes.count, "usual_size",
                                     json_sprintf("%dx%d", found->width, found->height), "size", size, "channels",
                                     t->model.prep.channels),
                           error);
}

static bool prepare_training(job *j, match_task *t, glia_error *error) {
    enum { ENOUGH_FOR_RECALL = 500 }; /* with fewer pictures, many epochs tie */
    for (int i = 0; i < 2 && t->sets[i]; i++)
        if (!t->sets[i]->classes.count)
            return glia_fail(error, GLIA_ERROR_DATA, "%s: training needs a folder of pictures per identity",
                             i ? j->validation : j->data);
    if (!split(j, t, error) || !gather(j, t, error) ||
        !glia_image_set_measure(t->sets[0], j->train.items, j->train.count, &t->model.prep, error))
        return false;
    if (t->method == BY_PAIRS || j->held_out.count < ENOUGH_FOR_RECALL)
        j->score = "pair_auc";
    return t->method != BY_PAIRS || repeat_examples(j, error);
}

bool glia_match_read(job *j, glia_error *error) {
    match_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t || !(t->sets[0] = open_set(j, j->data, error)) ||
        (j->validation && !(t->sets[1] = open_set(j, j->validation, error))) ||
        !(j->trained ? follow_model(j, t, error) : choose(j, t, error)) || !load(j, t, error))
        return false;
    if (j->trained)
        return split(j, t, error);
    return describe(j, t, error) && (j->exact ? hold_all_out(j, t, error) : prepare_training(j, t, error)) &&
           glia_json_set(j->record, "image", glia_image_prep_to_json(&t->model.prep, error), error);
}
