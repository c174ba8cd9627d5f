/* Moving and reducing rows. */
#include "cpu/simd/vector.h"

void OWN(copy)(sheet out, sheet in, int64_t rows, int64_t columns) {
    OWN(map)[ELEMENTWISE_copy](&out, &in, NULL, NULL, rows, columns, (const float[MAX_FLOATS]){0});
}

/* Interleaving the first half of the vectors with the second, once for each bit of the lanes, transposes them. */
INLINE void transpose_block(sheet out, sheet in, int64_t rows, int64_t columns) {
    vec v[LANES], next[LANES];
    UNROLLED(int i = 0; i < LANES; i++) v[i] = i < rows ? load_part(in.data + i * in.stride, columns) : (vec){0};
    UNROLLED(int bit = 1; bit < LANES; bit *= 2) {
        UNROLLED(int i = 0; i < LANES / 2; i++) {
            next[2 * i] = __builtin_shufflevector(v[i], v[i + LANES / 2], ZIP(0));
            next[2 * i + 1] = __builtin_shufflevector(v[i], v[i + LANES / 2], ZIP(LANES / 2));
        }
        UNROLLED(int i = 0; i < LANES; i++) v[i] = next[i];
    }
    UNROLLED(int i = 0; i < LANES; i++) {
        if (i < columns)
            store_part(out.data + i * out.stride, v[i], rows);
    }
}

void OWN(transpose)(sheet out, sheet in, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row += LANES)
        for (int64_t column = 0; column < columns; column += LANES) {
            sheet to = {out.data + column * out.stride + row, out.stride};
            sheet from = {in.data + row * in.stride + column, in.stride};
            if (row + LANES <= rows && column + LANES <= columns)
                transpose_block(to, from, LANES, LANES);
            else
                transpose_block(to, from, min64(LANES, rows - row), min64(LANES, columns - column));
        }
}

void OWN(spread)(sheet out, sheet in, int64_t rows, int64_t columns) {
    if (!in.stride && out.stride == columns) {
        columns *= rows;
        rows = 1;
    }
    for (; rows--; out.data += out.stride, in.data += in.stride) {
        vec value = splat(*in.data);
        ACROSS(columns, store_part(out.data + at, value, part));
    }
}

/* Like fmaxf, the maximum passes over a NaN. */
INLINE vec fold(bool largest, vec so_far, vec next) {
    return largest ? pick(next > so_far, next, so_far) : so_far + next;
}

INLINE void fold_column(bool largest, float *out, sheet in, int64_t rows, int64_t part) {
    vec even = splat(largest ? -INFINITY : 0), odd = even;
    for (; rows >= 2; rows -= 2, in.data += 2 * in.stride) {
        even = fold(largest, even, load_part(in.data, part));
        odd = fold(largest, odd, load_part(in.data + in.stride, part));
    }
    if (rows)
        even = fold(largest, even, load_part(in.data, part));
    store_part(out, fold(largest, load_part(out, part), fold(largest, even, odd)), part);
}

void OWN(sum_rows)(sheet out, sheet in, int64_t rows, int64_t columns) {
    ACROSS(columns, fold_column(false, out.data + at, (sheet){in.data + at, in.stride}, rows, part));
}

void OWN(max_rows)(sheet out, sheet in, int64_t rows, int64_t columns) {
    ACROSS(columns, fold_column(true, out.data + at, (sheet){in.data + at, in.stride}, rows, part));
}

INLINE void fold_columns(bool largest, sheet out, sheet in, int64_t rows, int64_t columns) {
    for (; rows--; out.data += out.stride, in.data += in.stride) {
        vec lanes = splat(largest ? -INFINITY : 0);
        float result = lanes[0];
        int64_t at = 0;
        for (; at + LANES <= columns; at += LANES)
            lanes = fold(largest, lanes, load(in.data + at));
        for (int lane = 0; at && lane < LANES; lane++)
            result = fold(largest, (vec){result}, (vec){lanes[lane]})[0];
        for (; at < columns; at++)
            result = largest ? (in.data[at] > result ? in.data[at] : result) : result + in.data[at];
        *out.data = fold(largest, (vec){*out.data}, (vec){result})[0];
    }
}

void OWN(sum_columns)(sheet out, sheet in, int64_t rows, int64_t columns) {
    fold_columns(false, out, in, rows, columns);
}

void OWN(max_columns)(sheet out, sheet in, int64_t rows, int64_t columns) {
    fold_columns(true, out, in, rows, columns);
}

INLINE void column_moments(sheet record, sheet a, sheet b, int64_t rows, int64_t part) {
#define FIELD(name) (record.data + MOMENT_##name * record.stride)
    if (*FIELD(COUNT) == 0) {
        store_part(FIELD(PIVOT_A), load_part(a.data, part), part);
        store_part(FIELD(PIVOT_B), load_part(b.data, part), part);
    }
    vec pivot_a = load_part(FIELD(PIVOT_A), part), pivot_b = load_part(FIELD(PIVOT_B), part);
    vec sum_a = {0}, sum_b = {0}, even = {0}, odd = {0};
    for (int64_t row = 0; row < rows; row++, a.data += a.stride, b.data += b.stride) {
        vec x = load_part(a.data, part) - pivot_a, y = load_part(b.data, part) - pivot_b, next = even + x * y;
        sum_a += x;
        sum_b += y;
        even = odd;
        odd = next;
    }
    store_part(FIELD(COUNT), load_part(FIELD(COUNT), part) + (float)rows, part);
    store_part(FIELD(A), load_part(FIELD(A), part) + sum_a, part);
    store_part(FIELD(B), load_part(FIELD(B), part) + sum_b, part);
    store_part(FIELD(AB), load_part(FIELD(AB), part) + (even + odd), part);
}

void OWN(moments)(sheet record, sheet a, sheet b, int64_t rows, int64_t columns) {
    ACROSS(columns, column_moments((sheet){record.data + at, record.stride}, (sheet){a.data + at, a.stride},
                                   (sheet){b.data + at, b.stride}, rows, part));
}
