/* The processes that a launcher such as mpirun started for one training run. Rank 0 leads: it alone prints, reads and
 * writes the run folder, and decides. NULL stands for a process on its own, which leads and exchanges nothing.
 *
 * Every rank makes the same exchanges in the same order. Once any rank has failed, they all fail with its error. */
#ifndef GLIA_TRAIN_RANKS_H
#define GLIA_TRAIN_RANKS_H

#include "formats/json.h"

#include <glia/train.h>

typedef struct ranks ranks;

/* Leaves `*joined` NULL if no launcher started several processes. Otherwise it changes `options`: the threads to this
 * rank's share of its host, and the monitor to one that only the leader hears, and that cancels when a rank fails. */
bool glia_ranks_join(ranks **joined, glia_options *options, glia_error *error);

/* Waits for the others and frees `r`. Returns whether all ended well; `error` comes in as this rank's if not `ok`. */
bool glia_ranks_leave(ranks *r, bool ok, glia_error *error);

/* Ends the exchanges under way, so that their memory can be freed, and tells the others why. */
void glia_ranks_abandon(ranks *r, const glia_error *failure);

int glia_ranks_count(const ranks *r);
int glia_ranks_index(const ranks *r);

static inline bool leads(const ranks *r) {
    return glia_ranks_index(r) == 0;
}

/* This rank's share of `count` items. The leader's is never shorter than another's. */
typedef struct {
    size_t first, count;
} portion;
portion glia_ranks_part(const ranks *r, size_t count);

/* Each gives every rank the leader's. A follower's `*json` must be NULL. */
bool glia_ranks_follow(ranks *r, void *values, size_t bytes, glia_error *error);
bool glia_ranks_follow_json(ranks *r, json_t **json, glia_error *error);
bool glia_ranks_follow_store(ranks *r, glia_store *store, bool buffers_only, glia_error *error);

/* Gives every rank the whole of an array, of which each has filled `bytes` after those of the ranks before it. Here
 * and below, sizes are multiples of 4. */
bool glia_ranks_gather(ranks *r, void *whole, size_t bytes, glia_error *error);

/* Every rank's `own`, in order, to be freed. */
void *glia_ranks_collect(ranks *r, const void *own, size_t bytes, glia_error *error);

/* Starts to add up every rank's `own`. `sums` is ready after a glia_ranks_advance that waits. */
bool glia_ranks_start_sum(ranks *r, const float *own, float *sums, size_t count, glia_error *error);
bool glia_ranks_advance(ranks *r, bool wait, glia_error *error);

#endif
