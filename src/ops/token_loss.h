/* One row's softmax cross-entropy and its gradient. EXP, EACH and FOLD are the includer's. */
#ifndef GLIA_OPS_TOKEN_LOSS_H
#define GLIA_OPS_TOKEN_LOSS_H

#include "ops/sequence.h"

/* With `dense`, the row's logits lie side by side. */
SHARED void row_loss(const operands *k, int64_t row, bool dense) {
    const float *logits = float_at2(&k->in[0], row, 0), smoothing = k->attr.floats[0];
    const int64_t classes = k->in[0].shape.dims[1], gap = dense ? 1 : k->in[0].strides[1];
    const int32_t label = int_at(&k->in[1], row, 0);
    float *loss = (float *)k->out[0].data + row * k->out[0].strides[0], *slopes = float_at2(&k->out[1], row, 0);
    if (label < 0 || label >= classes) {
        *loss = 0;
        EACH(i, classes) slopes[i] = 0;
        return;
    }
    float largest = logits[0], total = 0, sum = 0;
    FOLD(max : largest, i, classes) largest = logits[i * gap] > largest ? logits[i * gap] : largest;
    FOLD(+ : total, i, classes) total += logits[i * gap] - largest;
    FOLD(+ : sum, i, classes) sum += slopes[i] = EXP(logits[i * gap] - largest);
    const float share = smoothing / (float)classes, inverse = 1 / sum;
    EACH(i, classes) slopes[i] = slopes[i] * inverse - share;
    slopes[label] -= 1 - smoothing;
    *loss = logf(sum) - (1 - smoothing) * (logits[label * gap] - largest) - share * total;
}

#endif
