/* Winograd's transforms (Lavin and Gray, 2016) on six points: 0, +-P, +-Q and infinity. These P and Q, which are exact
 * in binary, lose less precision than the usual 1 and 2.
 *
 * Weights and output gradients are polynomials, evaluated at the points. Outputs and weight gradients come back by the
 * transpose of that. Inputs go through the transpose of Lagrange's interpolation, whose divisors go with the weights.
 */
#include "cpu/simd/vector.h"

#define P 0.625F
#define Q 1.5F
#define PP (P * P)
#define QQ (Q * Q)
#define OVER_ZERO (1 / (PP * QQ))
#define OVER_P (1 / (2 * PP * (PP - QQ)))
#define OVER_Q (1 / (2 * QQ * (QQ - PP)))

typedef enum { INTERPOLATE, EVALUATE, COLLECT } transform;

INLINE void interpolate(vec *y, const vec *x) {
    vec even_p = x[4] - QQ * x[2], odd_p = x[3] - QQ * x[1], even_q = x[4] - PP * x[2], odd_q = x[3] - PP * x[1];
    y[0] = x[4] - (PP + QQ) * x[2] + PP * QQ * x[0];
    y[1] = even_p + P * odd_p;
    y[2] = even_p - P * odd_p;
    y[3] = even_q + Q * odd_q;
    y[4] = even_q - Q * odd_q;
    y[5] = x[5] - (PP + QQ) * x[3] + PP * QQ * x[1];
}

/* At plus and minus `point`, times `scale`. */
INLINE void evaluate_pair(vec *y, const vec *x, const int size, const float point, const float scale) {
    vec even = scale * x[0], odd = x[1];
    if (size > 2)
        even += scale * point * point * x[2];
    if (size > 3)
        odd += point * point * x[3];
    if (size > 4)
        even += scale * point * point * point * point * x[4];
    y[0] = even + scale * point * odd;
    y[1] = even - scale * point * odd;
}

INLINE void evaluate(vec *y, const vec *x, const int size, const bool divide) {
    y[0] = divide ? OVER_ZERO * x[0] : x[0];
    evaluate_pair(y + 1, x, size, P, divide ? OVER_P : 1);
    evaluate_pair(y + 3, x, size, Q, divide ? OVER_Q : 1);
    y[5] = x[size - 1];
}

INLINE void collect(vec *y, const vec *x, const int size, const bool divide) {
    vec at_p[2] = {x[1] + x[2], x[1] - x[2]}, at_q[2] = {x[3] + x[4], x[3] - x[4]};
    float p = divide ? OVER_P : 1, q = divide ? OVER_Q : 1;
    UNROLLED(int i = 0; i < size; i++) {
        vec first = p * at_p[i % 2];
        if (i == 0)
            first += divide ? OVER_ZERO * x[0] : x[0];
        if (i == size - 1)
            first += x[5];
        y[i] = first + q * at_q[i % 2];
        p *= P;
        q *= Q;
    }
}

INLINE void transform_line(vec *y, const vec *x, const transform kind, const int size, const bool divide) {
    if (kind == INTERPOLATE)
        interpolate(y, x);
    else if (kind == EVALUATE)
        evaluate(y, x, size, divide);
    else
        collect(y, x, size, divide);
}

/* Along each row, then along each column. The squares of pixels are `size` on a side. */
INLINE void transform_all(const tiling *job, const transform kind, const int size, const bool divide) {
    const tiling t = *job;
    const bool back = kind == COLLECT;
    const int ins = back ? TILE_SIDE : size, outs = back ? size : TILE_SIDE;
    const int64_t tile_row = TILE_SIDE * t.position_stride;
    const int64_t in_row = back ? tile_row : t.row_stride, in_step = back ? t.position_stride : t.pixel_stride;
    const int64_t out_row = back ? t.row_stride : tile_row, out_step = back ? t.pixel_stride : t.position_stride;
    for (int n = 0; n < t.count; n++)
        for (int channel = 0; channel < t.channels; channel += LANES) {
            float *square = t.pixels + t.squares[n] + channel, *tile = t.tiles + n * t.tile_stride + channel;
            const float *from = back ? tile : square;
            float *to = back ? square : tile;
            vec half[TILE_SIDE][TILE_SIDE], x[TILE_SIDE], y[TILE_SIDE];
            UNROLLED(int i = 0; i < ins; i++) {
                UNROLLED(int j = 0; j < ins; j++) x[j] = load(from + j * in_step);
                transform_line(half[i], x, kind, size, divide);
                from += in_row;
                __asm__("" : "+r"(from)); /* or the compiler keeps 36 addresses, on the stack */
            }
            UNROLLED(int j = 0; j < outs; j++) {
                UNROLLED(int i = 0; i < ins; i++) x[i] = half[i][j];
                transform_line(y, x, kind, size, divide);
                UNROLLED(int i = 0; i < outs; i++) store(to + i * out_row, y[i]);
                to += out_step;
                __asm__("" : "+r"(to));
            }
        }
}

#define TRANSFORM(name, ...) \
    void OWN(name)(const tiling *t) { \
        transform_all(t, __VA_ARGS__); \
    }
TRANSFORM(from_inputs, INTERPOLATE, TILE_SIDE, false)
TRANSFORM(from_weights3, EVALUATE, 3, true)
TRANSFORM(to_outputs4, COLLECT, 4, false)
TRANSFORM(from_gradient4, EVALUATE, 4, false)
TRANSFORM(to_weights3, COLLECT, 3, true)
TRANSFORM(from_weights5, EVALUATE, 5, true)
TRANSFORM(to_outputs2, COLLECT, 2, false)
TRANSFORM(from_gradient2, EVALUATE, 2, false)
TRANSFORM(to_weights5, COLLECT, 5, true)
