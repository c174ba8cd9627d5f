/* Recurrent cells, CRFs and rows of tables. The arithmetic is the ops' own, which the compiler turns into vector code.
 */
#include "cpu/sequence_simd.h"
#include "cpu/simd/maths.h"

#define PRAGMA(text) _Pragma(#text)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(i, count) PRAGMA(omp simd) for (int64_t i = 0; i < (count); i++)
#define FOLD(how, i, count) PRAGMA(omp simd reduction(how)) for (int64_t i = 0; i < (count); i++)
// NOLINTEND(bugprone-macro-parentheses)

#include "ops/alignments.h"
#include "ops/cells.h"
#include "ops/chains.h"
#include "ops/token_loss.h"

INLINE void unit_forward(int cell, bool keeps, cell_step s, int64_t unit) {
    const int gates = gates_of(cell), blocks = keeps ? kept_of(cell) : 0;
    float x[MOST_GATES], r[MOST_GATES], kept[MOST_KEPT];
    UNROLLED(int gate = 0; gate < gates; gate++) {
        x[gate] = s.projected[gate * s.hidden + unit];
        r[gate] = s.recurrent[gate * s.hidden + unit] + s.bias[gate * s.hidden + unit];
    }
    unit_state next = cell_forward(cell, x, r, (unit_state){s.h[unit], cell == GLIA_LSTM ? s.c[unit] : 0}, kept);
    s.outputs[unit] = s.h[unit] = next.h;
    if (cell == GLIA_LSTM)
        s.c[unit] = next.c;
    UNROLLED(int i = 0; i < blocks; i++) s.kept[i * s.hidden + unit] = kept[i];
}

INLINE void unit_backward(int cell, cell_step s, int64_t unit) {
    const int gates = gates_of(cell), blocks = kept_of(cell);
    float dx[MOST_GATES], dr[MOST_GATES], kept[MOST_KEPT];
    UNROLLED(int i = 0; i < blocks; i++) kept[i] = s.kept[i * s.hidden + unit];
    unit_state d = {s.h[unit] + s.outputs[unit], cell == GLIA_LSTM ? s.c[unit] : 0};
    d = cell_backward(cell, kept, d, dx, dr);
    s.h[unit] = d.h;
    if (cell == GLIA_LSTM)
        s.c[unit] = d.c;
    UNROLLED(int gate = 0; gate < gates; gate++) {
        s.projected[gate * s.hidden + unit] = dx[gate];
        if (cell == GLIA_GRU)
            s.recurrent[gate * s.hidden + unit] = dr[gate];
    }
}

#define CELL(name, cell) \
    static void name##_forward(const cell_step *step) { \
        cell_step s = *step; \
        if (s.kept) { \
            EACH(unit, s.hidden) unit_forward(cell, true, s, unit); \
        } else { \
            EACH(unit, s.hidden) unit_forward(cell, false, s, unit); \
        } \
    } \
    static void name##_backward(const cell_step *step) { \
        cell_step s = *step; \
        EACH(unit, s.hidden) unit_backward(cell, s, unit); \
    }
CELL(lstm, GLIA_LSTM)
CELL(gru, GLIA_GRU)
CELL(rnn, GLIA_RNN)

static void crf_loss(const operands *k, int64_t example) {
    chain_loss(k, example, true);
}

static void crf_decode(const operands *k, int64_t example) {
    chain_decode(k, example, true);
}

static void ctc_loss(const operands *k, int64_t example) {
    align(k, example, true);
}

static void token_loss(const operands *k, int64_t row) {
    row_loss(k, row, true);
}

INLINE void max_of_columns(sheet x, int64_t length, float *values, float *steps, int64_t part) {
    vec largest = length ? load_part(x.data, part) : splat(0), step = splat(length ? 0 : -1);
    for (int64_t t = 1; t < length; t++) {
        vec value = load_part(x.data + t * x.stride, part);
        mask better = (value > largest) | nan_lanes(value);
        largest = pick(better, value, largest);
        step = pick(better, splat((float)t), step);
    }
    store_part(values, largest, part);
    store_part(steps, step, part);
}

static void max_over_time(const operands *k, int64_t example) {
    const view *x = &k->in[0];
    int64_t length = length_at(&k->in[1], example, x->shape.dims[1]);
    ACROSS(x->shape.dims[2],
           max_of_columns((sheet){float_at2(x, example, 0) + at, x->strides[1]}, length,
                          float_at2(&k->out[0], example, 0) + at, float_at2(&k->out[1], example, 0) + at, part));
}

static void unconvolve_max(const operands *k, int64_t item) {
    int64_t batch = k->in[0].shape.dims[0];
    int side = item >= batch;
    const view *to = &k->out[side], *from = &k->in[!side];
    int64_t own = item - side * batch, features = to->shape.dims[2];
    for (int64_t i = 0; i < to->shape.dims[1]; i++)
        memset(float_at2(to, own, i), 0, (size_t)features * sizeof(float));
    for (int64_t other = 0; other < from->shape.dims[0]; other++) {
        peak_window p = peak_window_of(k, side ? other : own, side ? own : other);
        for (int64_t i = 0; i < p.count; i++) {
            float *sum = float_at2(to, own, p.first[side] + i), *row = float_at2(from, other, p.first[!side] + i);
            ACROSS(features,
                   store_part(sum + at, load_part(sum + at, part) + p.gradient * load_part(row + at, part), part));
        }
    }
}

static void update_row(const row_update *update, const float *g, float *weight, float *mean, float *square,
                       int64_t width) {
    row_update u = *update;
    if (u.states == 2) {
        EACH(i, width) update_value(u, 2, g[i], weight + i, mean + i, square + i);
    } else if (u.states == 1) {
        EACH(i, width) update_value(u, 1, g[i], weight + i, mean + i, NULL);
    } else {
        EACH(i, width) update_value(u, 0, g[i], weight + i, NULL, NULL);
    }
}

/* ---- Word vectors ---- */

enum { GROUP = LANES < 8 ? LANES : 8 }; /* rows whose dots are taken together */

INLINE vec fold_pair(vec a, vec b) {
    return __builtin_shufflevector(a, b, ZIP(0)) + __builtin_shufflevector(a, b, ZIP(LANES / 2));
}

/* Lane i gets the dot with rows[i]. Rows past `count` repeat the first. */
INLINE vec group_dots(const float *x, float *const *rows, int count, int64_t width) {
    vec sums[GROUP];
    const float *row[GROUP];
    UNROLLED(int i = 0; i < GROUP; i++) {
        sums[i] = (vec){0};
        row[i] = rows[i < count ? i : 0];
    }
    ACROSS(width, vec own = load_part(x + at, part);
           UNROLLED(int i = 0; i < GROUP; i++) sums[i] += own * load_part(row[i] + at, part));
    UNROLLED(int half = GROUP / 2; half > 0; half /= 2)
    UNROLLED(int i = 0; i < half; i++) sums[i] = fold_pair(sums[i], sums[i + half]);
#if LANES == 16
    sums[0] += __builtin_shufflevector(sums[0], sums[0], 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);
#endif
    return sums[0];
}

static float dot(const float *x, const float *y, int64_t width) {
    vec sum = {0};
    ACROSS(width, sum += load_part(x + at, part) * load_part(y + at, part));
    UNROLLED(int bit = 1; bit < LANES; bit *= 2) sum = fold_pair(sum, sum);
    return sum[0];
}

static void mean_of_rows(float *const *rows, int count, int64_t width, float *mean) {
    float share = 1 / (float)count;
    ACROSS(width, vec sum = {0}; for (int i = 0; i < count; i++) sum += load_part(rows[i] + at, part);
           store_part(mean + at, sum * share, part));
}

INLINE void contrast_columns(const float *x, float *const *rows, int count, const float *gains, float *const *learners,
                             int learner_count, int64_t at, int64_t part) {
    vec own = load_part(x + at, part), change = {0};
    for (int i = 0; i < count; i++) {
        float *place = rows[i] + at, gain = gains[i];
        vec row = load_part(place, part);
        change += gain * row;
        store_part(place, row + gain * own, part);
    }
    for (int i = 0; i < learner_count; i++)
        store_part(learners[i] + at, load_part(learners[i] + at, part) + change, part);
}

static void contrast(const float *x, float *const *rows, int count, int64_t width, float rate, float *const *learners,
                     int learner_count) {
    float gains[MOST_CONTRASTED + LANES];
    int first = 0;
    do {
        float *gain = gains + first;
        store(gain, group_dots(x, rows + first, count - first, width));
        EACH(i, LANES) gain[i] = -rate * logistic(gain[i]);
    } while ((first += GROUP) < count);
    gains[0] += rate;
    ACROSS(width, contrast_columns(x, rows, count, gains, learners, learner_count, at, part));
}

static void approach(float *x, float *y, int64_t width, const float *gains) {
    float to_x = gains[0], to_y = gains[1];
    ACROSS(width, vec a = load_part(x + at, part), b = load_part(y + at, part); store_part(x + at, a + to_x * b, part);
           store_part(y + at, b + to_y * a, part));
}

const sequence_simd OWN(sequence) = {
    {{lstm_forward, gru_forward, rnn_forward}, {lstm_backward, gru_backward, rnn_backward}},
    crf_loss,
    crf_decode,
    ctc_loss,
    token_loss,
    max_over_time,
    unconvolve_max,
    update_row,
    dot,
    mean_of_rows,
    contrast,
    approach,
};
