/* Recurrent cells, CRFs and rows of tables. The arithmetic is the ops' own, which the compiler turns into vector code.
 */
#include "cpu/sequence_simd.h"
#include "cpu/simd/maths.h"

#define PRAGMA(text) _Pragma(#text)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(i, count) PRAGMA(omp simd) for (int64_t i = 0; i < (count); i++)
#define FOLD(how, i, count) PRAGMA(omp simd reduction(how)) for (int64_t i = 0; i < (count); i++)
// NOLINTEND(bugprone-macro-parentheses)

#include "ops/cells.h"
#include "ops/chains.h"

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

INLINE float sum_lanes(vec v) {
    UNROLLED(int bit = 1; bit < LANES; bit *= 2)
    v = __builtin_shufflevector(v, v, ZIP(0)) + __builtin_shufflevector(v, v, ZIP(LANES / 2));
    return v[0];
}

static void dots(const float *x, float *const *rows, int count, int64_t width, float *results) {
    for (int i = 0; i < count; i++) {
        const float *row = rows[i];
        vec sum = {0};
        ACROSS(width, sum += load_part(x + at, part) * load_part(row + at, part));
        results[i] = sum_lanes(sum);
    }
}

INLINE void exchange_columns(const float *x, float *const *rows, int count, const float *gains, const float *returns,
                             float *change, int64_t at, int64_t part) {
    vec own = load_part(x + at, part), sum = load_part(change + at, part);
    for (int i = 0; i < count; i++) {
        vec row = load_part(rows[i] + at, part);
        sum += returns[i] * row;
        store_part(rows[i] + at, row + gains[i] * own, part);
    }
    store_part(change + at, sum, part);
}

static void exchange(const float *x, float *const *rows, int count, int64_t width, const float *gains,
                     const float *returns, float *change) {
    ACROSS(width, exchange_columns(x, rows, count, gains, returns, change, at, part));
}

const sequence_simd OWN(sequence) = {
    {{lstm_forward, gru_forward, rnn_forward}, {lstm_backward, gru_backward, rnn_backward}},
    crf_loss,
    crf_decode,
    max_over_time,
    update_row,
    dots,
    exchange,
};
