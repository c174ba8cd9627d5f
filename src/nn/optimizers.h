/* The two ends of glia_minimize, for a step that does more between them than differentiate. */
#ifndef GLIA_NN_OPTIMIZERS_H
#define GLIA_NN_OPTIMIZERS_H

#include "ops/list.h"

#include <glia/nn.h>

#define HANDED_PREFIX "glia.handed."        /* of the output and the input that glia_hand_over makes */
#define AVERAGE_PREFIX "optimizer.average." /* before the name of what a store entry is the mean of */

/* The weights that a loss can change, in the order in which they were made. The arrays belong to the graph. */
typedef struct {
    size_t count;
    glia_tensor **weights, **gradients; /* the gradients are for the caller to fill */
    float *shares;                      /* of the learning rate */
} learned_weights;

/* If there are none, it fails the graph. */
learned_weights glia_learned_weights(glia_tensor *loss, glia_optimizer optimizer);

/* `result`, in a run that also updates the weights. */
glia_tensor *glia_update_weights(learned_weights learned, glia_optimizer optimizer, glia_tensor *result);

/* The gradient of a table that is looked up once is never made: it is that of the rows that were looked up. */
static inline bool is_sparse(const glia_tensor *gradient) {
    return gradient && gradient->node->op == &glia_unlookup_op;
}

#endif
