/* What the ops on sequences share with each other and with their fast kernels. */
#ifndef GLIA_OPS_SEQUENCE_H
#define GLIA_OPS_SEQUENCE_H

#include "ops/list.h"

#include <glia/sequence.h>

GLIA_BEGIN

/* Arithmetic that is written once, and inlined into a reference kernel and into a loop over a vector's lanes. */
#define SHARED PORTABLE __attribute__((always_inline))

PORTABLE int32_t int_at(const view *v, int64_t row, int64_t column) {
    return ((const int32_t *)v->data)[row * v->strides[0] + (column ? column * v->strides[1] : 0)];
}

PORTABLE float *float_at2(const view *v, int64_t row, int64_t column) {
    return (float *)v->data + row * v->strides[0] + column * v->strides[1];
}

PORTABLE float *float_at3(const view *v, int64_t example, int64_t t, int64_t feature) {
    return float_at2(v, example, t) + feature * v->strides[2];
}

PORTABLE int64_t length_at(const view *lengths, int64_t example, int64_t time) {
    int32_t length = int_at(lengths, example, 0);
    return length < 0 ? 0 : length < time ? length : time;
}

/* ---- update_rows: an optimiser's step on the rows of a table that were looked up ---- */

/* Its inputs. `firsts` and `nexts` come from chain_ids. SGD leaves out the last, or without momentum the last two. */
enum {
    ROWS_TABLE,
    ROWS_GRADIENT,
    ROWS_FIRSTS,
    ROWS_NEXTS,
    ROWS_FACTOR,
    ROWS_RATE,
    ROWS_KEPT,
    ROWS_EPSILON,
    ROWS_MEAN,
    ROWS_SQUARE
};

typedef struct {
    int states; /* 0 for plain SGD, 1 with momentum, 2 for AdamW */
    float factor, rate, kept, epsilon, momentum, beta2, decay;
    bool nesterov;
} row_update;

PORTABLE row_update row_update_of(const operands *k) {
    row_update u = {k->input_count - ROWS_MEAN,
                    *(const float *)k->in[ROWS_FACTOR].data,
                    *(const float *)k->in[ROWS_RATE].data,
                    *(const float *)k->in[ROWS_KEPT].data,
                    *(const float *)k->in[ROWS_EPSILON].data,
                    k->attr.floats[0],
                    k->attr.floats[1],
                    k->attr.floats[2],
                    k->attr.ints[0] != 0};
    return u;
}

SHARED void update_value(row_update u, int states, float g, float *weight, float *mean, float *square) {
    g = g * u.factor + u.decay * *weight;
    if (states == 1) {
        *mean = u.momentum * *mean + g;
        g = u.nesterov ? g + u.momentum * *mean : *mean;
    } else if (states == 2) {
        *mean = u.momentum * *mean + (1 - u.momentum) * g;
        *square = u.beta2 * *square + (1 - u.beta2) * g * g;
        g = *mean / (sqrtf(*square) + u.epsilon);
    }
    *weight = *weight * u.kept + u.rate * g;
}

/* ---- recur and unrecur: the steps of a recurrent layer, and their gradient ---- */

enum { RECUR_CELL, RECUR_REVERSE, RECUR_KEEPS };                                /* attributes */
enum { RECUR_PROJECTED, RECUR_WEIGHT, RECUR_LENGTHS, RECUR_BIAS, RECUR_START }; /* recur's inputs */
enum { UNRECUR_KEPT, UNRECUR_OUTPUTS = RECUR_LENGTHS + 1, UNRECUR_STATE };      /* where unrecur's differ */
enum { MOST_GATES = 4, MOST_KEPT = 6 };

SHARED int gates_of(int cell) {
    return cell == GLIA_LSTM ? 4 : cell == GLIA_GRU ? 3 : 1;
}

SHARED int states_of(int cell) {
    return cell == GLIA_LSTM ? 2 : 1;
}

/* The values that a unit keeps at each step for the gradient. The first is its output before the step. */
SHARED int kept_of(int cell) {
    return gates_of(cell) + (cell == GLIA_RNN ? 1 : 2);
}

/* ---- unconvolve_max: the gradient of a convolution's maximum over time ---- */

/* The steps of an example and the taps of a filter that made their maximum. */
typedef struct {
    int64_t first[2], count;
    float gradient;
} peak_window;

SHARED peak_window peak_window_of(const operands *k, int64_t example, int64_t filter) {
    int64_t time = k->in[0].shape.dims[1], size = k->in[1].shape.dims[1];
    float peak = *float_at2(&k->in[3], example, filter);
    peak_window p = {{0, 0}, 0, *float_at2(&k->in[2], example, filter)};
    if (peak >= 0 && peak < (float)time && p.gradient != 0) {
        int64_t start = (int64_t)peak - size / 2;
        p.first[start < 0] = start < 0 ? -start : start;
        p.count = (start + size < time ? start + size : time) - p.first[0];
    }
    return p;
}

/* ---- For the host ---- */

/* Of [batch, time, features] and [out, features / groups, size], as an image one pixel wide. */
glia_tensor *glia_convolve_over_time(glia_tensor *x, glia_tensor *weight, glia_convolve_options options);

/* For ONNX rules: booleans [batch, time, 1] that are false for the padding of x; and max_over_time. */
const char *glia_onnx_present(onnx_writer *w, const char *x, const char *lengths);
const char *glia_onnx_max_over_time(onnx_writer *w, const char *x, const char *lengths);

/* `lengths`, or if that is NULL those that fill x. */
glia_tensor *glia_lengths_or_whole(glia_tensor *lengths, glia_tensor *x);

/* For shape rules: x is [batch, time, features] with fixed features, and `lengths` is int32 [batch]. */
bool glia_check_sequences(node *n, const glia_tensor *x, const glia_tensor *lengths);

/* For `items`: one for each row of the first output. */
int64_t glia_item_per_row(const node *n);

/* For samples: int32 values from `low` to `high`. */
glia_tensor *glia_sample_integers(sampler *s, glia_shape shape, int64_t low, int64_t high);

GLIA_END
#endif
