/* Maths with no branches and no calls, so that the compiler can turn a loop over it into vector code. */
#ifndef GLIA_CPU_SIMD_MATHS_H
#define GLIA_CPU_SIMD_MATHS_H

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

/* Taylor's series near 0, and elsewhere formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7. */
INLINE float vector_erf(float x) {
    float square = x * x, t = 1 / (1 + 0.3275911F * fabsf(x));
    float near = 1.12837917F * x * (1 + square * (-1 / 3.0F + square * (1 / 10.0F + square * (-1 / 42.0F))));
    float sum = t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    return square < 0.0625F ? near : copysignf(1 - sum * vector_exp(-square), x);
}

#define EXP vector_exp
#define LOG vector_log
#define TANH vector_tanh
#define ERF vector_erf

#endif
