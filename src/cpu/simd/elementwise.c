/* The elementwise table's rows as vector kernels. The compiler turns each row's expression into vector code, so the
 * maths here has no branches and no calls. */
#include "cpu/simd/vector.h"

typedef union {
    float value;
    uint32_t bits;
} word;

/* exp(r) - 1 for r within half of log 2, by Taylor's series. */
INLINE float small_expm1(float r) {
    float tail = 1 / 24.0F + r * (1 / 120.0F + r * (1 / 720.0F + r * (1 / 5040.0F)));
    return r + r * r * (0.5F + r * (1 / 6.0F + r * tail));
}

/* Adding 1.5 * 2^23 rounds to an integer, which the sum's low bits then hold. log 2 is in two parts, the first exact.
 */
INLINE float vector_exp(float x) {
    const float round = 12582912, low = -87.33F, high = 88.37F;
    word k = {x * 1.44269504F + round};
    float n = k.value - round, r = x - n * 0.693359375F + n * 2.12194440e-4F;
    word power = {.bits = (k.bits + 127) << 23};
    float y = power.value * small_expm1(r) + power.value;
    return x < low ? 0 : x > high ? INFINITY : y;
}

/* x is 2^n * m with m within a factor of root 2 of 1, and log m = 2 atanh((m - 1) / (m + 1)). */
INLINE float vector_log(float x) {
    word w = {x};
    int32_t n = (int32_t)(w.bits - 0x3f3504f3) >> 23;
    word m = {.bits = w.bits - ((uint32_t)n << 23)};
    float s = (m.value - 1) / (m.value + 1), square = s * s;
    float series = 2 + square * (2 / 3.0F + square * (2 / 5.0F + square * (2 / 7.0F + square * (2 / 9.0F))));
    float y = (float)n * 0.693147181F + s * series;
    return x == 0 ? -INFINITY : x < 0 ? NAN : x < INFINITY ? y : x;
}

INLINE float vector_tanh(float x) {
    float twice = -2 * fabsf(x), below = twice > -0.34F ? small_expm1(twice) : vector_exp(twice) - 1;
    return copysignf(below / (below + 2), x);
}

#define EXP vector_exp
#define LOG vector_log
#define TANH vector_tanh

typedef union {
    vec whole;
    float lanes[LANES];
} lanes;

typedef vec vector_function(vec a, vec b, vec c, float p, float q);

INLINE void map(vector_function *f, int inputs, sheet out, sheet a, sheet b, sheet c, int64_t rows, int64_t columns,
                float p, float q) {
    if (out.stride == columns && a.stride == columns && (inputs < 2 || b.stride == columns) &&
        (inputs < 3 || c.stride == columns)) {
        columns *= rows;
        rows = 1;
    }
#define APPLY_AT(at, part) \
    store_part(out.data + (at), \
               f(load_part(a.data + (at), part), inputs > 1 ? load_part(b.data + (at), part) : (vec){0}, \
                 inputs > 2 ? load_part(c.data + (at), part) : (vec){0}, p, q), \
               part)
#define EACH_ROW for (; rows--; out.data += out.stride, a.data += a.stride, b.data += b.stride, c.data += c.stride)
    if (columns == LANES)
        EACH_ROW APPLY_AT(0, LANES);
    else
        EACH_ROW ACROSS(columns, APPLY_AT(at, part));
}

#define KERNEL(name, inputs, p_name, q_name, costly, low, value, ...) \
    INLINE vec name##_vector(vec va, vec vb, vec vc, float p, float q) { \
        lanes as = {va}, bs = {vb}, cs = {vc}, result; \
        _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++) { \
            float a = as.lanes[lane], b = bs.lanes[lane], c = cs.lanes[lane]; \
            (void)b, (void)c, (void)p, (void)q; \
            result.lanes[lane] = value; \
        } \
        return result.whole; \
    } \
    static void name##_map(const sheet *out, const sheet *a, const sheet *b, const sheet *c, int64_t rows, \
                           int64_t columns, const float *attr) { \
        map(name##_vector, inputs, *out, *a, *((inputs) > 1 ? b : a), *((inputs) > 2 ? c : a), rows, columns, attr[0], \
            attr[1]); \
    }
ELEMENTWISE(KERNEL)

#define NAME(name, ...) name##_map,
map_function *const OWN(map)[ELEMENTWISE_COUNT] = {ELEMENTWISE(NAME)};
