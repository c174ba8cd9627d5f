/* A gradient step that several ranks take together, each on its part of the batch.
 *
 * It is two runs of the training graph. The first computes the gradients of the loss's sum, and hands each over as
 * soon as it is whole; buckets of them are added up among the ranks while the backward pass goes on. The second
 * divides by the whole batch's count and updates the weights, on every rank alike. */
#ifndef GLIA_TRAIN_SHARED_STEP_H
#define GLIA_TRAIN_SHARED_STEP_H

#include "train/ranks.h"

#include <glia/nn.h>

typedef struct shared_step shared_step;

/* Appends the step to the loss's graph, which then holds its memory and any error. `*first_run` is the output to ask
 * for. */
shared_step *glia_shared_step_build(ranks *r, glia_loss loss, glia_optimizer optimizer, glia_tensor **first_run);

/* Gives the first run's results, and the whole batch's mean loss. */
bool glia_shared_step_take(shared_step *s, glia_context *context, const glia_call *call, glia_array *results,
                           float *loss, glia_error *error);

/* Before its graph. */
void glia_shared_step_free(shared_step *s);

#endif
