/* Memory that a thread will soon need. Kernels request a little of it with each piece of arithmetic, so that waiting
 * for memory and computing overlap. */
#ifndef GLIA_CPU_LOOKAHEAD_H
#define GLIA_CPU_LOOKAHEAD_H

#include <stdint.h>

/* Rows of floats. A stride of 0 repeats one row. */
typedef struct {
    float *data;
    int64_t stride;
} sheet;

typedef struct {
    const char *next;
    int64_t left, row_bytes, gap, rows; /* bytes left in this row; the rows that follow it, each after a gap */
} stretch;

enum { MOST_STRETCHES = 20, LINE_BYTES = 64, BURST_BYTES = 4 * LINE_BYTES };

/* The stretch that was added last is fetched first. */
typedef struct {
    stretch stretches[MOST_STRETCHES];
    int count;
} lookahead;

static inline void add_stretch(lookahead *ahead, sheet from, int64_t rows, int64_t columns) {
    if (ahead->count == MOST_STRETCHES || rows < 1)
        return;
    bool whole = from.stride == columns;
    int64_t bytes = (whole ? rows : 1) * columns * (int64_t)sizeof(float);
    int64_t gap = (from.stride - columns) * (int64_t)sizeof(float);
    ahead->stretches[ahead->count++] = (stretch){(const char *)from.data, bytes, bytes, gap, whole ? 0 : rows - 1};
}

/* Memory delivers a burst in about 24 cycles. */
static inline __attribute__((always_inline)) void fetch(lookahead *ahead, int64_t bursts) {
    while (bursts > 0 && ahead->count) {
        stretch *s = &ahead->stretches[ahead->count - 1];
        const char *next = s->next;
        int64_t left = s->left;
        for (; bursts > 0 && left > 0; bursts--, left -= BURST_BYTES, next += BURST_BYTES)
            _Pragma("GCC unroll 4") for (int at = 0; at < BURST_BYTES; at += LINE_BYTES)
                __builtin_prefetch(next + at, 0, 2);
        if (left > 0) {
            s->next = next;
            s->left = left;
        } else if (s->rows--) {
            s->next = next + left + s->gap;
            s->left = s->row_bytes;
        } else {
            ahead->count--;
        }
    }
}

#endif
