/* Attention and copying, composed of batched products and pointwise ops. */
#include "ops/elementwise.h"

#include <glia/attention.h>

#define FAR_BELOW (-1e9F) /* any score */

glia_attended glia_attend(glia_tensor *queries, glia_tensor *memory, glia_tensor *lengths) {
    if (!queries || glia_shape_of(memory).rank != 3 || glia_dim(memory, 2) == GLIA_FREE)
        return (glia_attended){glia_graph_fail(glia_graph_of(memory),
                                               "expected a memory of [batch, length, features] with fixed features")};
    glia_tensor *scores = APPLY(&glia_batch_matmul_op, NO_ATTRIBUTES, queries, glia_permute(memory, (int[]){0, 2, 1}));
    scores = glia_scale(scores, 1 / sqrtf((float)glia_dim(memory, 2)));
    if (lengths) {
        glia_tensor *ends = glia_reshape(glia_cast(lengths, GLIA_FLOAT32), (glia_shape){3, {GLIA_FREE, 1, 1}}, NULL);
        scores = glia_add(scores, EW_WITH(affine, -FAR_BELOW, FAR_BELOW, EW(greater, ends, glia_indices(scores, 2))));
    }
    glia_tensor *weights = glia_softmax(scores, 2);
    return (glia_attended){APPLY(&glia_batch_matmul_op, NO_ATTRIBUTES, weights, memory), weights};
}

glia_tensor *glia_pointer_loss(glia_tensor *losses, glia_tensor *gates, glia_tensor *weights, glia_tensor *source,
                               glia_tensor *labels) {
    glia_tensor *label = glia_cast(labels, GLIA_FLOAT32);
    glia_tensor *wanted = glia_reshape(label, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), 1}}, NULL);
    glia_tensor *offered =
        glia_reshape(glia_cast(source, GLIA_FLOAT32), (glia_shape){3, {GLIA_DIM_OF(0), 1, GLIA_DIM_OF(1)}}, NULL);
    glia_tensor *copied = glia_sum(EW(where_equal, weights, offered, wanted), GLIA_AXIS(2), false);
    glia_tensor *generated = glia_multiply(glia_sigmoid(glia_negate(gates)), glia_exp(glia_negate(losses)));
    glia_tensor *chance = EW_WITH(affine, 1, 1e-20F, glia_multiply_add(glia_sigmoid(gates), copied, generated));
    return EW_WITH(gate, -1, FLT_MAX, glia_negate(glia_log(chance)), label);
}
