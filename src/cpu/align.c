/* RoIAlign and its gradient. Each bin of a region is a mixture of a few cells of the map. */
#include "cpu/job.h"
#include "ops/regions.h"

enum { MOST_SIZE = 256, MOST_TERMS = 16 }; /* bins along a side, and cells in a bin */

/* Some channels of one region. The map and the bins are channels-last. */
static void mix_region(const operands *k, const worker *w, int64_t index, int64_t channel, int64_t channels,
                       bool backward) {
    const view *map = backward ? &k->out[0] : &k->in[0], *bins = backward ? &k->in[0] : &k->out[0];
    int32_t size = (int32_t)k->attr.ints[0], starts[MOST_SIZE + 1], offsets[MOST_SIZE * MOST_TERMS];
    float weights[MOST_SIZE * MOST_TERMS];
    bin_taps across[MOST_SIZE];
    box b = region_of(k, index);
    starts[0] = 0;
    for (int column = 0; column < size; column++)
        across[column] = taps_of(b.x1, b.x2, column, size, map->shape.dims[3]);
    mixture m = {float_at4(map, index / k->in[1].shape.dims[1], channel, 0, 0),
                 {0},
                 starts,
                 offsets,
                 weights,
                 size,
                 (int)channels};
    for (int row = 0; row < size; row++) {
        bin_taps down = box_is_empty(b) ? (bin_taps){0} : taps_of(b.y1, b.y2, row, size, map->shape.dims[2]);
        for (int column = 0, count = 0; column < size; starts[++column] = count)
            for (int i = 0; i < down.count; i++)
                for (int j = 0; j < across[column].count; j++, count++) {
                    offsets[count] =
                        (int32_t)(down.cells[i] * map->strides[2] + across[column].cells[j] * map->strides[3]);
                    weights[count] = down.shares[i] * across[column].shares[j];
                }
        m.c = (sheet){float_at4(bins, index, channel, row, 0), bins->strides[3]};
        (backward ? w->simd->unmix : w->simd->mix)(&m);
    }
}

static void align(const job *j, worker *w, int64_t task) {
    operands k;
    glia_operands(j->step->node, &k);
    const int64_t *dims = k.out[0].shape.dims, tasks = j->stages[0].count;
    for (int64_t index = piece_start(dims[0], tasks, task); index < piece_start(dims[0], tasks, task + 1); index++)
        mix_region(&k, w, index, 0, dims[1], false);
}

/* Regions overlap, so a task takes some channels of a whole picture. */
static void unalign(const job *j, worker *w, int64_t task) {
    operands k;
    glia_operands(j->step->node, &k);
    const int64_t *dims = k.out[0].shape.dims, count = k.in[1].shape.dims[1];
    int64_t blocks = j->stages[0].count / dims[0], picture = task / blocks, vectors = divide_up(dims[1], WIDEST_LANES);
    int64_t first = WIDEST_LANES * piece_start(vectors, blocks, task % blocks);
    int64_t channels = min64(dims[1], WIDEST_LANES * piece_start(vectors, blocks, task % blocks + 1)) - first;
    for (int64_t row = 0; row < dims[2]; row++)
        w->simd->spread((sheet){float_at4(&k.out[0], picture, first, row, 0), k.out[0].strides[3]},
                        (sheet){&(float){0}, 0}, dims[3], channels);
    for (int64_t index = picture * count; index < (picture + 1) * count; index++)
        mix_region(&k, w, index, first, channels, true);
}

job *glia_align_job(const job *base) {
    const node *n = base->step->node;
    bool backward = n->op == &glia_roi_unalign_op;
    const glia_tensor *map = backward ? n->out[0] : n->in[0];
    bool fits = n->attr.ints[0] <= MOST_SIZE &&
                glia_dim(map, 2) * map->place.strides[2] + glia_dim(map, 3) * map->place.strides[3] <= INT32_MAX;
    job *j = fits ? glia_new_job(base, sizeof *j, "align") : NULL;
    if (!j)
        return NULL;
    int64_t pictures = glia_dim(map, 0), vectors = divide_up(glia_dim(map, 1), WIDEST_LANES);
    j->stages[0].run = backward ? unalign : align;
    j->stages[0].count = backward ? pictures * min64(vectors, divide_up(j->threads, pictures))
                                  : glia_task_count(j, (double)count_of(n->out[0]), glia_dim(n->out[0], 0));
    return j;
}
