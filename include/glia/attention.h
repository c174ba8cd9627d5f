/* Ops for networks that write one sequence while they look at another. */
#ifndef GLIA_ATTENTION_H
#define GLIA_ATTENTION_H

#include <glia/sequence.h>

GLIA_BEGIN

typedef struct {
    glia_tensor *context; /* [batch, steps, features] */
    glia_tensor *weights; /* [batch, steps, length]; 0 for padding */
} glia_attended;

/* Each of `queries` [batch, steps, features] takes a mean of its example's `memory` [batch, length, features], weighted
 * by the softmax of their dot products over the root of the features. `lengths` are the memory's, and at least 1. */
GLIA_API glia_attended glia_attend(glia_tensor *queries, glia_tensor *memory, glia_tensor *lengths);

/* The softmax cross-entropy [rows] of each row of `logits` [rows, classes] against int32 `labels` [rows]; 0 for a label
 * outside the classes. It finds the gradient while a row is in cache, which suits thousands of classes. */
GLIA_API glia_tensor *glia_token_loss(glia_tensor *logits, glia_tensor *labels, float smoothing);

/* The loss [batch, steps] of a pointer-generator (See, Liu and Manning, 2017). Each of `labels` [batch, steps] is
 * generated at the cost `losses`, or else, with the probability sigmoid(`gates`), copied from a place in `source`
 * [batch, length] that `weights` [batch, steps, length] picks. A negative label costs nothing. */
GLIA_API glia_tensor *glia_pointer_loss(glia_tensor *losses, glia_tensor *gates, glia_tensor *weights,
                                        glia_tensor *source, glia_tensor *labels);

GLIA_END
#endif
