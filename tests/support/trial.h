/* One random use of an op, with the gradients of its inputs. */
#ifndef GLIA_TESTS_TRIAL_H
#define GLIA_TESTS_TRIAL_H

#include "graph/backend.h"

enum { MOST_INPUTS = 16 };

typedef struct {
    sampler sampler;
    const op *op;
    uint64_t seed;
    glia_store *store;
    glia_feed feeds[MOST_INPUTS];
    glia_tensor *leaves[MOST_INPUTS];      /* what the op is given */
    glia_tensor *outputs[MOST_INPUTS + 2]; /* the result, its weighted sum, and that sum's gradients */
    size_t count;
    bool dressed; /* inputs come through pointwise work and in other orders, so that there is something to fuse */
} trial;

/* One seed and scale give the same graph and values on any device. */
void trial_start(trial *t, const backend *device, const op *what, uint64_t seed, int64_t scale);
void trial_finish(trial *t);

/* The results belong to the context that it returns. */
glia_context *trial_run(trial *t, glia_context_options options, glia_array *results);

/* For comparing kernels: how many seeds an op is worth, and the scale for each. */
uint64_t trial_seeds(const op *what);
int64_t trial_scale(uint64_t seed);

/* Fails, naming `kernels`, unless the results agree to within rounding. */
void trial_compare(const trial *t, const char *kernels, const glia_array *actual, const glia_array *expected);

#endif
