/* One step of one unit of a recurrent layer, forwards and backwards. EXP and TANH are the includer's. */
#ifndef GLIA_OPS_CELLS_H
#define GLIA_OPS_CELLS_H

#include "ops/sequence.h"

typedef struct {
    float h, c; /* the output, and an LSTM's cell; or their gradients */
} unit_state;

SHARED float logistic(float x) {
    return 1 / (1 + EXP(-x));
}

/* `x` and `r` are each gate's share from the input and from the last output, with their biases. */
SHARED unit_state cell_forward(int cell, const float *x, const float *r, unit_state s, float *kept) {
    kept[0] = s.h;
    if (cell == GLIA_LSTM) {
        float input = kept[1] = logistic(x[0] + r[0]), forget = kept[2] = logistic(x[1] + r[1]);
        float news = kept[3] = TANH(x[2] + r[2]), output = kept[4] = logistic(x[3] + r[3]);
        kept[5] = s.c;
        s.c = forget * s.c + input * news;
        s.h = output * TANH(s.c);
    } else if (cell == GLIA_GRU) {
        float reset = kept[1] = logistic(x[0] + r[0]), update = kept[2] = logistic(x[1] + r[1]);
        float news = kept[3] = TANH(x[2] + reset * r[2]);
        kept[4] = r[2];
        s.h = news + update * (s.h - news);
    } else {
        s.h = kept[1] = TANH(x[0] + r[0]);
    }
    return s;
}

/* Sets the gradients of `x` and `r`, and returns that of the state before the step, less what flows through `r`. */
SHARED unit_state cell_backward(int cell, const float *kept, unit_state d, float *dx, float *dr) {
    if (cell == GLIA_LSTM) {
        float input = kept[1], forget = kept[2], news = kept[3], output = kept[4];
        float shown = TANH(forget * kept[5] + input * news);
        d.c += d.h * output * (1 - shown * shown);
        dr[0] = dx[0] = d.c * news * input * (1 - input);
        dr[1] = dx[1] = d.c * kept[5] * forget * (1 - forget);
        dr[2] = dx[2] = d.c * input * (1 - news * news);
        dr[3] = dx[3] = d.h * shown * output * (1 - output);
        d.c *= forget;
        d.h = 0;
    } else if (cell == GLIA_GRU) {
        float reset = kept[1], update = kept[2], news = kept[3];
        dx[2] = d.h * (1 - update) * (1 - news * news);
        dr[2] = dx[2] * reset;
        dr[0] = dx[0] = dx[2] * kept[4] * reset * (1 - reset);
        dr[1] = dx[1] = d.h * (kept[0] - news) * update * (1 - update);
        d.h *= update;
    } else {
        dr[0] = dx[0] = d.h * (1 - kept[1] * kept[1]);
        d.h = 0;
    }
    return d;
}

#endif
