/* Training a graph that has no builder, such as an imported one. */
#ifndef GLIA_NN_REPLAY_H
#define GLIA_NN_REPLAY_H

#include <glia/nn.h>

/* Appends to the scope's graph the nodes that `result`, of another graph, needs. Inputs and parameters go by name, and
 * the inputs must be there already. Batch norm and frozen parameters follow the scope. */
glia_tensor *glia_replay(glia_scope scope, const glia_tensor *result);

/* Batch norm with `stored`: the weight, the bias, and the running mean and variance. */
glia_tensor *glia_batch_norm_of(glia_scope scope, glia_tensor *x, glia_tensor *const *stored, glia_norm options);

#endif
