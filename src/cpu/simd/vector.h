/* All that differs between instruction sets: the vector's width, the register tile, and partial loads and stores. */
#ifndef GLIA_CPU_SIMD_VECTOR_H
#define GLIA_CPU_SIMD_VECTOR_H

#include "cpu/simd.h"

#include <stddef.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16") for

/* A name of this instruction set's own. */
#define JOIN(name, isa) glia_##name##_##isa
#define JOIN_EXPANDED(name, isa) JOIN(name, isa)
#define OWN(name) JOIN_EXPANDED(name, ISA)

/* A register tile is up to TILE_VECTORS wide, and TILE_ROWS(vectors) high. ZIP(n) interleaves two vectors from lane n.
 */
#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 16
#define TILE_VECTORS 4
#define TILE_ROWS(vectors) ((vectors) == 4 ? 6 : 8)
#define ZIP(n) ZIP4(n), ZIP4((n) + 2), ZIP4((n) + 4), ZIP4((n) + 6)
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#define TILE_VECTORS 2
#define TILE_ROWS(vectors) ((vectors) == 2 ? 6 : 8)
#define ZIP(n) ZIP4(n), ZIP4((n) + 2)
#elif defined(__aarch64__)
#define LANES 4
#define TILE_VECTORS 4
#define TILE_ROWS(vectors) ((vectors) == 4 ? 5 : 6)
#define ZIP(n) ZIP4(n)
#else
#define LANES 4
#define TILE_VECTORS 2
#define TILE_ROWS(vectors) 4
#define ZIP(n) ZIP4(n)
#endif
#define ZIP4(n) (n), (n) + LANES, (n) + 1, (n) + 1 + LANES

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t mask __attribute__((vector_size(LANES * sizeof(float))));
typedef float unaligned_vec __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

INLINE mask nan_lanes(vec v) {
    return v != v; /* NOLINT(misc-redundant-expression) */
}

INLINE vec load(const float *from) {
    return *(const unaligned_vec *)from;
}

INLINE void store(float *to, vec v) {
    *(unaligned_vec *)to = v;
}

INLINE vec splat(float x) {
    return x - (vec){0};
}

/* The first `count` lanes, from 1 to all. The others load as 0 and touch no memory. */
#if defined(__AVX512F__)
INLINE vec load_part(const float *from, int64_t count) {
    return count == LANES ? load(from) : (vec)_mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_part(float *to, vec v, int64_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
}
#else
INLINE vec load_part(const float *from, int64_t count) {
    if (count == LANES)
        return load(from);
#ifdef __AVX2__
    return _mm256_maskload_ps(from, (__m256i)((mask){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count));
#else
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0};
#endif
}

/* AVX2's masked store is very slow on AMD's processors. */
INLINE void store_part(float *to, vec v, int64_t count) {
    if (count == LANES) {
        store(to, v);
        return;
    }
    typedef float four __attribute__((vector_size(4 * sizeof(float))));
    typedef float two __attribute__((vector_size(2 * sizeof(float))));
    four rest = __builtin_shufflevector(v, v, 0, 1, 2, 3);
    if (LANES > 4 && count & 4) {
        memcpy(to, &rest, sizeof rest);
        rest = __builtin_shufflevector(v, v, LANES - 4, LANES - 3, LANES - 2, LANES - 1);
        to += 4;
    }
    if (count & 2) {
        two first = __builtin_shufflevector(rest, rest, 0, 1);
        memcpy(to, &first, sizeof first);
        rest = __builtin_shufflevector(rest, rest, 2, 3, 2, 3);
        to += 2;
    }
    if (count & 1)
        *to = rest[0];
}
#endif

INLINE vec pick(mask where, vec yes, vec no) {
    return (vec)((where & (mask)yes) | (~where & (mask)no));
}

/* Runs the statement for each vector of a row, with `at` its first column and `part` its lanes. */
#define ACROSS(columns, ...) \
    do { \
        int64_t at = 0; \
        for (; at + LANES <= (columns); at += LANES) { \
            const int64_t part = LANES; \
            __VA_ARGS__; \
        } \
        if (at < (columns)) { \
            const int64_t part = (columns) - at; \
            if (part >= LANES) \
                unreachable(); \
            __VA_ARGS__; \
        } \
    } while (0)

extern const struct sequence_simd OWN(sequence);
extern map_function *const OWN(map)[ELEMENTWISE_COUNT];
sheet_function OWN(copy), OWN(transpose), OWN(spread), OWN(sum_rows), OWN(max_rows), OWN(sum_columns), OWN(max_columns);
void OWN(moments)(sheet record, sheet a, sheet b, int64_t rows, int64_t columns);
void OWN(multiply)(const product *p), OWN(dot)(const product *p);
void OWN(weigh)(const slide *s), OWN(sum)(const slide *s), OWN(max)(const slide *s), OWN(select)(const slide *s),
    OWN(learn)(const slide *s);
void OWN(mix)(const mixture *job), OWN(unmix)(const mixture *job);
transform_function OWN(from_inputs), OWN(from_weights3), OWN(to_outputs4), OWN(from_gradient4), OWN(to_weights3),
    OWN(from_weights5), OWN(to_outputs2), OWN(from_gradient2), OWN(to_weights5);

#endif
