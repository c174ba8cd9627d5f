/* What a module that joins processes gives the trainer. Every rank starts the same exchanges in the same order, and
 * leaves their memory alone until they are done. */
#ifndef GLIA_BASE_TRANSPORT_H
#define GLIA_BASE_TRANSPORT_H

#include <glia/base.h>

/* The module exports one as glia_module_transport. A call that fails has already left, so no exchange is under way. */
typedef struct {
    void *(*join)(int *rank, int *count, glia_error *error);

    bool (*start_sum)(void *state, const float *own, float *sums, size_t count, glia_error *error);
    bool (*start_copy)(void *state, void *values, size_t bytes, glia_error *error); /* from rank 0 */

    /* Rank i has the 32-bit words from starts[i], and sizes[i] of them. Each ends with all. */
    bool (*start_gather)(void *state, void *words, const int *starts, const int *sizes, glia_error *error);

    /* Moves the exchanges on, and with `wait` to their end. It fails with the error of any rank that has left. */
    bool (*advance)(void *state, bool wait, glia_error *error);

    /* Tells the others of `failure`, if there is one, and waits until they leave too. Harmless once left. */
    void (*leave)(void *state, const glia_error *failure);
    void (*free)(void *state);
} transport;

#endif
