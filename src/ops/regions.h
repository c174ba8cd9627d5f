/* Where RoIAlign and RoI pooling read, for their reference kernels and their fast ones. */
#ifndef GLIA_OPS_REGIONS_H
#define GLIA_OPS_REGIONS_H

#include "ops/box_kernels.h"

/* A bin's cells along one axis, and their shares in it. */
typedef struct {
    int count;
    int64_t cells[4];
    float shares[4];
} bin_taps;

PORTABLE void add_tap(bin_taps *t, int64_t cell, float share) {
    int at = 0;
    while (at < t->count && t->cells[at] != cell)
        at++;
    if (at == t->count) {
        t->cells[t->count++] = cell;
        t->shares[at] = 0;
    }
    t->shares[at] += share;
}

/* Two samples, each between two cells. `from` and `to` are the box's edges, in cells. */
PORTABLE bin_taps taps_of(float from, float to, int64_t bin, int64_t bins, int64_t cells) {
    bin_taps t;
    t.count = 0;
    for (int sample = 0; sample < 2; sample++) {
        float at = from + (to - from) * ((float)bin + 0.25F + 0.5F * (float)sample) / (float)bins - 0.5F;
        if (!(at >= -1 && at <= (float)cells))
            continue;
        at = greater(0, lesser(at, (float)(cells - 1)));
        int64_t cell = (int64_t)at < cells ? (int64_t)at : cells - 1;
        add_tap(&t, cell, (1 - (at - (float)cell)) / 2);
        add_tap(&t, cell + 1 < cells ? cell + 1 : cell, (at - (float)cell) / 2);
    }
    return t;
}

/* Where a bin of RoI pooling starts or, with `end`, ends, among whole cells. */
PORTABLE int64_t bin_edge(float from, float to, int64_t bin, int64_t bins, int64_t cells, bool end) {
    float length = greater(roundf(to) - roundf(from) + 1, 1) / (float)bins;
    float edge = roundf(from) + (end ? ceilf((float)(bin + 1) * length) : floorf((float)bin * length));
    int64_t cell = (int64_t)lesser(greater(edge, 0), (float)cells);
    return cell < cells ? cell : cells;
}

/* Region `index` of the whole batch, in cells. */
PORTABLE box region_of(const operands *k, int64_t index) {
    int64_t count = k->in[1].shape.dims[1];
    box b = box_in(row_at(&k->in[1], index / count, index % count));
    float scale = 1 / k->attr.floats[0];
    box cells = {b.x1 * scale, b.y1 * scale, b.x2 * scale, b.y2 * scale};
    return cells;
}

#endif
