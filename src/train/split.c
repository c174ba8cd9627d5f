/* Holding examples out for validation. */
#include "train/job.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum { TRAINING, HELD_OUT, UNUSED };

typedef struct {
    size_t total, quota, held;
} stratum;

/* Examples that must stay together form a cluster, which its lowest example stands for. */
typedef struct {
    split_keys keys;
    size_t own;            /* the examples that are not from separate validation data */
    size_t *parent, *next; /* the union-find forest; each cluster as a list, ended by 0 */
    uint8_t *sides;
    stratum *strata;
} splitter;

static size_t cluster_of(const splitter *s, size_t example) {
    while (s->parent[example] != example)
        example = s->parent[example] = s->parent[s->parent[example]];
    return example;
}

static bool join_equal(const splitter *s, const uint64_t *keys, glia_error *error) {
    if (!keys)
        return true;
    size_t room = 2 * s->keys.count, *firsts = glia_allocate(room, sizeof *firsts, error); /* a hash table, from 1 */
    if (!firsts)
        return false;
    for (size_t i = 0; i < s->keys.count; i++) {
        size_t slot = random_mix(keys[i]) % room;
        while (firsts[slot] && keys[firsts[slot] - 1] != keys[i])
            slot = (slot + 1) % room;
        firsts[slot] = firsts[slot] ? firsts[slot] : i + 1;
        size_t a = cluster_of(s, i), b = cluster_of(s, firsts[slot] - 1);
        s->parent[a > b ? a : b] = a > b ? b : a;
    }
    free(firsts);
    return true;
}

static stratum *stratum_of(const splitter *s, size_t example) {
    return &s->strata[s->keys.strata ? max64(s->keys.strata[example], -1) + 1 : 0];
}

/* Enough to tell epochs apart, and no more. */
static double usual_share(size_t count) {
    return fmin(0.15, fmin(fmax(1000, 0.05 * (double)count), 10000) / (double)count);
}

/* Rounding is carried from one stratum to the next, so that many small ones still give their share. */
static bool set_quotas(splitter *s, double share, glia_error *error) {
    size_t count = 1;
    for (size_t i = 0; s->keys.strata && i < s->own; i++)
        count = (size_t)max64((int64_t)count, (int64_t)s->keys.strata[i] + 2);
    if (!(s->strata = glia_allocate(count, sizeof *s->strata, error)))
        return false;
    for (size_t i = 0; i < s->own; i++)
        stratum_of(s, i)->total++;
    double owed = 0;
    for (stratum *t = s->strata; t < s->strata + count; t++)
        if (t->total > 1) {
            owed += share * (double)t->total;
            t->quota = (size_t)fmax(0, fmin(round(owed), (double)t->total - 1));
            owed -= (double)t->quota;
        }
    return true;
}

static void move_cluster(const splitter *s, size_t cluster, uint8_t side) {
    size_t i = cluster;
    do {
        s->sides[i] = side;
        stratum_of(s, i)->held += side == HELD_OUT ? 1 : -1;
    } while ((i = s->next[i]));
}

/* By how many examples holding a cluster out would near the quotas; -inf if a stratum would have none to train on. */
static double gain_of(const splitter *s, size_t cluster) {
    double gain = 0;
    size_t i = cluster;
    do {
        stratum *t = stratum_of(s, i);
        t->held++;
        gain += t->held == t->total ? -INFINITY : t->held <= t->quota ? 1 : -1;
    } while ((i = s->next[i]));
    move_cluster(s, cluster, TRAINING);
    return gain;
}

static bool hold_out(splitter *s, double share, uint64_t seed, glia_error *error) {
    size_t *clusters = glia_allocate(s->own, sizeof *clusters, error), count = 0, nearest = 0, taken = 0;
    bool ok = clusters && (s->next = glia_allocate(s->own, sizeof *s->next, error)) && set_quotas(s, share, error);
    for (size_t i = 0; ok && i < s->own; i++) {
        size_t cluster = cluster_of(s, i);
        if (cluster == i) {
            clusters[count++] = i;
        } else {
            s->next[i] = s->next[cluster];
            s->next[cluster] = i;
        }
    }
    random_shuffle(&(random_stream){hash_bytes(seed, "split", 5)}, clusters, count);
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double gain = gain_of(s, clusters[i]);
        if (gain > 0)
            move_cluster(s, clusters[i], HELD_OUT);
        taken += gain > 0;
        nearest = gain > best ? clusters[i] : nearest;
        best = fmax(best, gain);
    }
    if (!taken && isfinite(best) && share * (double)s->own >= 1) /* every cluster is far larger than the share */
        move_cluster(s, nearest, HELD_OUT);
    free(clusters);
    return ok;
}

/* Separate validation data is used as it is, but for what training would also see. */
static void hold_out_given(const job *j, const splitter *s) {
    size_t shared = 0;
    for (size_t i = s->own; i < s->keys.count; i++)
        shared += cluster_of(s, i) < s->own;
    bool all = shared == s->keys.given;
    for (size_t i = s->own; i < s->keys.count; i++)
        s->sides[i] = all || cluster_of(s, i) >= s->own ? HELD_OUT : UNUSED;
    const char *how = s->keys.groups ? "are, or share a group with," : "are also";
    if (all)
        glia_warn(j->monitor, "all the validation %s %s training %s, so their scores say nothing of new data",
                  j->task->unit, how, j->task->unit);
    else if (shared)
        glia_say(j->monitor, "%zu of the validation %s %s training %s, and are not scored.", shared, j->task->unit, how,
                 j->task->unit);
}

static bool list_side(const splitter *s, uint8_t side, example_list *list, glia_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < s->keys.count; i++)
        count += s->sides[i] == side;
    *list = (example_list){glia_allocate(count, sizeof *list->items, error)};
    for (size_t i = 0; list->items && i < s->keys.count; i++)
        if (s->sides[i] == side)
            list->items[list->count++] = i;
    return list->items != NULL;
}

static bool assign_sides(const job *j, splitter *s, glia_error *error) {
    for (size_t i = 0; i < s->keys.count; i++) {
        s->parent[i] = i;
        s->sides[i] = j->trained ? HELD_OUT : TRAINING;
    }
    if (j->trained || j->own->no_validation)
        return true;
    if (!join_equal(s, s->keys.hashes, error) || !join_equal(s, s->keys.groups, error))
        return false;
    if (!s->keys.given)
        return hold_out(s, glia_settings_number(j->settings, "holdout", usual_share(s->own)), j->seed, error);
    hold_out_given(j, s);
    return true;
}

static bool describe_split(job *j, split_keys keys, glia_error *error) {
    j->problem.examples = (int64_t)j->train.count;
    j->fingerprint = hash_bytes(keys.count, j->held_out.items, j->held_out.count * sizeof *j->held_out.items);
    j->fingerprint = hash_bytes(j->fingerprint, keys.hashes, keys.hashes ? keys.count * sizeof *keys.hashes : 0);
    j->fingerprint = hash_bytes(j->fingerprint, keys.strata, keys.strata ? keys.count * sizeof *keys.strata : 0);
    const char *unit = j->task->unit;
    if (keys.given)
        glia_say(j->monitor, "Training on %zu %s, and validating on %zu from %s.", j->train.count, unit,
                 j->held_out.count, j->validation);
    else if (j->held_out.count)
        glia_say(j->monitor, "Training on %zu %s, and holding %zu out for validation.", j->train.count, unit,
                 j->held_out.count);
    else
        glia_say(j->monitor, "Training on all %zu %s, with %s for validation.", j->train.count, unit,
                 j->own->no_validation ? "none" : "none to spare");
    return glia_json_merge(j->facts,
                           json_pack("{sIsI}", "training_examples", (json_int_t)j->train.count, "validation_examples",
                                     (json_int_t)j->held_out.count),
                           error);
}

bool glia_job_split(job *j, split_keys keys, glia_error *error) {
    splitter s = {keys, keys.count - keys.given};
    if (s.own == 0)
        return glia_fail(error, GLIA_ERROR_DATA, "there are no %s to use", j->task->unit);
    j->own->example_count = keys.count;
    bool ok = (s.parent = glia_allocate(keys.count, sizeof *s.parent, error)) &&
              (s.sides = glia_allocate(keys.count, 1, error)) && assign_sides(j, &s, error) &&
              list_side(&s, TRAINING, &j->train, error) && list_side(&s, HELD_OUT, &j->held_out, error) &&
              (j->trained || describe_split(j, keys, error));
    free(s.parent);
    free(s.next);
    free(s.sides);
    free(s.strata);
    return ok;
}

size_t glia_job_training_count(const job *j) {
    return (size_t)glia_json_get_number(j->facts, "training_examples", 0);
}
