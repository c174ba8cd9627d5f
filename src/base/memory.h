/* Checked sizes, growing arrays, and regions that are freed all at once. Everything here is freed with free(), except a
 * region. */
#ifndef GLIA_BASE_MEMORY_H
#define GLIA_BASE_MEMORY_H

#include <glia/base.h>
#include <stdarg.h>

GLIA_BEGIN

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple) {
    return divide_up(a, multiple) * multiple;
}

/* False on overflow. */
static inline bool multiply_sizes(size_t a, size_t b, size_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

/* Zeroed room for `count` items; a count of 0 succeeds. */
void *glia_allocate(size_t count, size_t size, glia_error *error);

/* Makes room for `needed` items in the array whose pointer is at `items`, doubling. On failure it is unchanged. */
bool glia_grow(void *items, size_t *capacity, size_t needed, size_t size, glia_error *error);

/* A new string. */
char *glia_format(glia_error *error, const char *format, ...) GLIA_PRINTF(2, 3);

/* Start it as {0}. */
typedef struct {
    struct region_block *last;
} region;

/* Zeroed, aligned for any scalar; NULL when out of memory. */
void *glia_region_allocate(region *r, size_t count, size_t size);
char *glia_region_format_v(region *r, const char *format, va_list arguments) GLIA_PRINTF(2, 0);
char *glia_region_format(region *r, const char *format, ...) GLIA_PRINTF(2, 3);
void glia_region_free(region *r);

GLIA_END
#endif
