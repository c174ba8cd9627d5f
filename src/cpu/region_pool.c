/* RoI pooling and its gradient, with the map and the bins channels-last. */
#include "cpu/job.h"
#include "ops/regions.h"

#include <string.h>

enum { MOST_SIZE = 256 }; /* bins along a side */

typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t flags __attribute__((vector_size(16)));

static floats either(flags first, floats a, floats b) {
    return (floats)((first & (flags)a) | (~first & (flags)b));
}

static void take_larger(float *best, float *where, const float *cell, float place, int64_t channels) {
    const int64_t lanes = sizeof(floats) / sizeof(float);
    int64_t c = 0;
    for (; c + lanes <= channels; c += lanes) {
        floats values = *(const floats *)(cell + c), *kept = (floats *)(best + c), *places = (floats *)(where + c);
        flags larger = values > *kept;
        *kept = either(larger, values, *kept);
        *places = either(larger, (floats){0} + place, *places);
    }
    for (; c < channels; c++)
        if (cell[c] > best[c]) {
            best[c] = cell[c];
            where[c] = place;
        }
}

typedef struct {
    int64_t first, end;
} span;

static void pool_bin(const view *map, int64_t picture, span down, span across, float *best, float *where) {
    int64_t channels = map->shape.dims[1], width = map->shape.dims[3];
    bool empty = down.first >= down.end || across.first >= across.end;
    float place = empty ? -1 : (float)(down.first * width + across.first);
    for (int64_t c = 0; c < channels; c++)
        where[c] = place;
    if (empty) {
        memset(best, 0, (size_t)channels * sizeof *best);
        return;
    }
    memcpy(best, float_at4(map, picture, 0, down.first, across.first), (size_t)channels * sizeof *best);
    for (int64_t y = down.first; y < down.end; y++)
        for (int64_t x = across.first + (y == down.first); x < across.end; x++)
            take_larger(best, where, float_at4(map, picture, 0, y, x), (float)(y * width + x), channels);
}

static span span_of(float from, float to, int64_t bin, int64_t bins, int64_t cells) {
    return (span){bin_edge(from, to, bin, bins, cells, false), bin_edge(from, to, bin, bins, cells, true)};
}

static void pool(const job *j, worker *w, int64_t task) {
    (void)w;
    operands k;
    glia_operands(j->step->node, &k);
    const int64_t *dims = k.in[0].shape.dims, size = k.attr.ints[0];
    const int64_t regions = k.out[0].shape.dims[0], tasks = j->stages[0].count;
    for (int64_t index = piece_start(regions, tasks, task); index < piece_start(regions, tasks, task + 1); index++) {
        box b = region_of(&k, index);
        span across[MOST_SIZE];
        for (int64_t column = 0; column < size; column++)
            across[column] = span_of(b.x1, b.x2, column, size, dims[3]);
        for (int64_t row = 0; row < size; row++) {
            span down = box_is_empty(b) ? (span){0} : span_of(b.y1, b.y2, row, size, dims[2]);
            for (int64_t column = 0; column < size; column++)
                pool_bin(&k.in[0], index / k.in[1].shape.dims[1], down, across[column],
                         float_at4(&k.out[0], index, 0, row, column), float_at4(&k.out[1], index, 0, row, column));
        }
    }
}

/* Regions overlap, so a task takes a whole picture. */
static void unpool(const job *j, worker *w, int64_t picture) {
    operands k;
    glia_operands(j->step->node, &k);
    const int64_t *dims = k.out[0].shape.dims, size = k.attr.ints[0], count = k.in[1].shape.dims[1];
    const int64_t cells = dims[2] * dims[3], stride = k.out[0].strides[3];
    float *map = float_at4(&k.out[0], picture, 0, 0, 0);
    w->simd->spread((sheet){map, stride}, (sheet){&(float){0}, 0}, cells, dims[1]);
    for (int64_t index = picture * count; index < (picture + 1) * count; index++)
        for (int64_t row = 0; row < size; row++)
            for (int64_t column = 0; column < size; column++) {
                const float *gradient = float_at4(&k.in[0], index, 0, row, column);
                const float *where = float_at4(&k.in[2], index, 0, row, column);
                for (int64_t c = 0; c < dims[1]; c++)
                    if (where[c] >= 0 && where[c] < (float)cells)
                        map[(int64_t)where[c] * stride + c] += gradient[c];
            }
}

job *glia_region_pool_job(const job *base) {
    const node *n = base->step->node;
    const glia_tensor *out = n->out[0];
    bool backward = n->op == &glia_roi_unpool_op;
    bool fits =
        backward ? out->place.strides[2] == glia_dim(out, 3) * out->place.strides[3] : n->attr.ints[0] <= MOST_SIZE;
    job *j = fits ? glia_new_job(base, sizeof *j, "region_pool") : NULL;
    if (!j)
        return NULL;
    j->stages[0].run = backward ? unpool : pool;
    j->stages[0].count = backward ? glia_dim(out, 0) : glia_task_count(j, (double)count_of(out), glia_dim(out, 0));
    return j;
}
