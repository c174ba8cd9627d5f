/* Finding the codes that differ from one in few bits. */
#ifndef GLIA_TASKS_GALLERY_CODES_H
#define GLIA_TASKS_GALLERY_CODES_H

#include "cpu/simd.h"

typedef struct {
    size_t count;
    const int64_t *ids;
    const float *vectors;  /* [count, dimensions] */
    const uint64_t *codes; /* [count, 2] */
} row_span;

/* A radius that holds about `wanted` rows, and at least k if there are so many. */
int glia_code_radius(row_span rows, const uint8_t *code, size_t wanted, size_t k);

/* Lists which of NEAR_STRETCH rows from `first`, or as many as there are, lie within the radius, counting from `first`.
 */
enum { NEAR_STRETCH = 16384 };
size_t glia_codes_within(const simd *set, row_span rows, size_t first, const uint8_t *code, int radius,
                         uint16_t near[NEAR_STRETCH]);

#endif
