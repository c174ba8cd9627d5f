/* CTC's forward-backward algorithm for one sequence, in log space. It needs the macros that chains.h needs, and LOG.
 *
 * A row scores the paths that have reached each state: first the blanks before, between and after the labels, then the
 * labels between two states that are never reached. */
#ifndef GLIA_OPS_ALIGNMENTS_H
#define GLIA_OPS_ALIGNMENTS_H

#include "ops/chains.h"

enum { CTC_LOGITS, CTC_LABELS, CTC_LENGTHS };
enum { CTC_SPARE_ROWS = 4 };

typedef struct {
    const int32_t *labels;
    int64_t gap, count;
    float *repeats; /* [count + 1]: whether a label is the one before it, so that a blank must part them */
} spelling;

SHARED int64_t row_size(int64_t labels) {
    return 2 * labels + 3;
}

SHARED float log_add(float a, float b) {
    return (a > b ? a : b) + LOG(1 + EXP(-fabsf(a - b)));
}

SHARED void find_repeats(spelling s) {
    for (int64_t i = 0; i <= s.count; i++)
        s.repeats[i] = (float)(i > 0 && i < s.count && s.labels[i * s.gap] == s.labels[(i - 1) * s.gap]);
}

SHARED void start_row(spelling s, float *row, bool backward) {
    EACH(i, row_size(s.count)) row[i] = GLIA_FORBIDDEN;
    row[backward ? s.count : 0] = 0;
}

/* Each path stays, moves to the next state, or skips a blank. */
SHARED void spread_row(spelling s, const float *from, float *to, bool backward) {
    const float *labels = from + s.count + 2;
    EACH(i, s.count + 1) to[i] = log_add(from[i], labels[i - 1 + backward]);
    EACH(i, s.count) {
        float blank = from[i + backward], either = to[i + backward];
        to[s.count + 2 + i] = log_add(labels[i], s.repeats[i + backward] != 0 ? blank : either);
    }
    to[s.count + 1] = to[2 * s.count + 2] = GLIA_FORBIDDEN;
}

/* Adds a step's scores. The row's best becomes 0, so that long sequences keep their precision, and is returned. */
SHARED float emit_row(spelling s, float *row, const float *logits, int64_t gap) {
    float blank = logits[0];
    EACH(i, s.count + 1) row[i] += blank;
    for (int64_t i = 0; i < s.count; i++)
        row[s.count + 2 + i] += logits[s.labels[i * s.gap] * gap];
    float best = largest_of(row, row_size(s.count), 1);
    EACH(i, row_size(s.count)) row[i] -= best;
    return best;
}

/* Turns scores into probabilities that sum to 1, and returns the logarithm of what they were divided by. */
SHARED float softmax_row(const float *scores, int64_t gap, int64_t count, float *shares) {
    float best = largest_of(scores, count, gap);
    EACH(i, count) shares[i] = EXP(scores[i * gap] - best);
    return best + LOG(normalise(shares, count));
}

/* The outputs are the loss, its gradient [time * classes], and room for a row per step and the spare ones. */
SHARED void align(const operands *k, int64_t example, bool dense) {
    const view *x = &k->in[CTC_LOGITS], *labels = &k->in[CTC_LABELS];
    int64_t classes = x->shape.dims[2], gap = dense ? 1 : x->strides[2];
    int64_t length = length_at(&k->in[CTC_LENGTHS], example, x->shape.dims[1]);
    float *gradient = float_at2(&k->out[1], example, 0);
    spelling s = {(const int32_t *)labels->data + example * labels->strides[0], labels->strides[1], 0,
                  float_at2(&k->out[2], example, 0)};
    while (s.count < labels->shape.dims[1] && s.labels[s.count * s.gap] > 0 && s.labels[s.count * s.gap] < classes)
        s.count++;
    int64_t size = row_size(s.count);
    float *later = s.repeats + size, *now = later + size, *rows = now + size;
    double loss = 0;
    find_repeats(s);
    start_row(s, rows, false);
    for (int64_t t = 0; t < length; t++) {
        const float *logits = float_at2(x, example, t);
        spread_row(s, rows + t * size, rows + (t + 1) * size, false);
        loss += softmax_row(logits, gap, classes, gradient + t * classes);
        loss -= emit_row(s, rows + (t + 1) * size, logits, gap);
    }
    spread_row(s, rows + length * size, now, false);
    bool impossible = now[s.count] < GLIA_FORBIDDEN / 2;
    ((float *)k->out[0].data)[example * k->out[0].strides[0]] = impossible ? INFINITY : (float)(loss - now[s.count]);
    length = impossible ? 0 : length;
    EACH(i, (x->shape.dims[1] - length) * classes) gradient[length * classes + i] = 0;

    start_row(s, later, true);
    for (int64_t t = length - 1; t >= 0; t--) {
        float *shares = rows + (t + 1) * size, *swapped = later, blanks = 0;
        spread_row(s, later, now, true);
        EACH(i, size) shares[i] += now[i];
        softmax_row(shares, 1, size, shares);
        FOLD(+ : blanks, i, s.count + 1) blanks += shares[i];
        gradient[t * classes] -= blanks;
        for (int64_t i = 0; i < s.count; i++)
            gradient[t * classes + s.labels[i * s.gap]] -= shares[s.count + 2 + i];
        emit_row(s, now, float_at2(x, example, t), gap);
        later = now;
        now = swapped;
    }
}

#endif
