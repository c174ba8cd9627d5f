/* Counting bits is no part of the baseline of x86-64, nor of the AVX-512 that the kernels ask for, so this file asks
 * the processor itself. */
#include "tasks/gallery/codes.h"

#include "base/memory.h"
#include "data/image.h"

#include <glia/model.h>
#include <string.h>

enum { CODE_BITS = 8 * GLIA_CODE_BYTES, CODES_PER_LINE = 4 };

SPECIALISED int bits_apart(const uint64_t a[2], const uint64_t b[2]) {
    return __builtin_popcountll(a[0] ^ b[0]) + __builtin_popcountll(a[1] ^ b[1]);
}

/* Counts, by their distance, one cache line's codes out of every `stride`. */
SPECIALISED void tally(row_span rows, const uint64_t *own, size_t stride, size_t *counts) {
    for (size_t first = 0; first < rows.count; first += stride * CODES_PER_LINE)
        for (size_t i = first; i < first + CODES_PER_LINE && i < rows.count; i++)
            counts[bits_apart(rows.codes + 2 * i, own)]++;
}

SPECIALISED size_t list(const uint64_t *codes, size_t first, size_t end, const uint64_t *own, int radius,
                        uint16_t *near) {
    size_t found = 0;
#pragma GCC unroll 8
    for (size_t i = first; i < end; i++)
        if (__builtin_expect(bits_apart(codes + 2 * i, own) <= radius, 0))
            near[found++] = (uint16_t)i;
    return found;
}

#ifdef __x86_64__
#include <immintrin.h>

#define WIDE __attribute__((target("popcnt,avx512f,avx512bw,avx512vpopcntdq")))

__attribute__((target("popcnt"))) static void tally_narrow(row_span rows, const uint64_t *own, size_t stride,
                                                           size_t *counts) {
    tally(rows, own, stride, counts);
}

__attribute__((target("popcnt"))) static size_t list_narrow(const uint64_t *codes, size_t count, const uint64_t *own,
                                                            int radius, uint16_t *near) {
    return list(codes, 0, count, own, radius, near);
}

/* The counts of four vectors are packed into the four quarters of each word, and a code's two words are added. Bit 8 c
 * + v of the mask then stands for code c of vector v. */
WIDE static size_t list_wide(const uint64_t *codes, size_t count, const uint64_t *own, int radius, uint16_t *near) {
    enum { STEP = 4 * CODES_PER_LINE, FIRST_WORDS = 0x0f0f0f0f };
    __m512i wanted = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)own)),
            most = _mm512_set1_epi16((short)radius);
    size_t found = 0, first = 0;
    for (; first + STEP <= count; first += STEP) {
        const uint64_t *from = codes + 2 * first;
#define APART(vector) _mm512_popcnt_epi64(_mm512_loadu_si512(from + 8L * (vector)) ^ wanted)
        __m512i apart = APART(0) | APART(1) << 16 | APART(2) << 32 | APART(3) << 48;
        apart += _mm512_shuffle_epi32(apart, _MM_PERM_BADC);
        for (uint32_t mask = _mm512_mask_cmple_epu16_mask(FIRST_WORDS, apart, most); mask; mask &= mask - 1)
            near[found++] =
                (uint16_t)(first + (size_t)(__builtin_ctz(mask) % 8 * CODES_PER_LINE + __builtin_ctz(mask) / 8));
    }
    return found + list(codes, first, count, own, radius, near + found);
}
#endif

size_t glia_codes_within(const simd *set, row_span rows, size_t first, const uint8_t *code, int radius,
                         uint16_t near[NEAR_STRETCH]) {
    size_t count = (size_t)min64(NEAR_STRETCH, (int64_t)(rows.count - first));
    uint64_t own[2];
    memcpy(own, code, sizeof own);
#ifdef __x86_64__
    if (set->lanes == WIDEST_LANES && __builtin_cpu_supports("avx512vpopcntdq"))
        return list_wide(rows.codes + 2 * first, count, own, radius, near);
    if (__builtin_cpu_supports("popcnt"))
        return list_narrow(rows.codes + 2 * first, count, own, radius, near);
#endif
    (void)set;
    return list(rows.codes + 2 * first, 0, count, own, radius, near);
}

/* A sample decides it, large enough to have some dozens of codes within the radius. */
int glia_code_radius(row_span rows, const uint8_t *code, size_t wanted, size_t k) {
    enum { SAMPLED_WITHIN = 32 };
    size_t counts[CODE_BITS + 1] = {0}, stride = (size_t)max64(1, (int64_t)wanted / max64(SAMPLED_WITHIN, (int64_t)k));
    uint64_t own[2];
    memcpy(own, code, sizeof own);
#ifdef __x86_64__
    if (__builtin_cpu_supports("popcnt"))
        tally_narrow(rows, own, stride, counts);
    else
#endif
        tally(rows, own, stride, counts);
    int radius = 0;
    for (size_t within = counts[0]; radius < CODE_BITS && (within < k || within * stride < wanted);)
        within += counts[++radius];
    return radius;
}
