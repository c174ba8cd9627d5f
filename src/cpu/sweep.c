#include "cpu/sweep.h"

static int64_t chunk_count(const sweep *s) {
    return divide_up(s->g.source.channels, s->chunk);
}

static int64_t slab_count(const sweep *s) {
    return divide_up(s->g.target.channels, s->slab);
}

weight_block glia_block_at(const sweep *s, int64_t group, range targets, int64_t slab, int64_t chunk) {
    range in = range_at(chunk, s->chunk, s->g.source.channels), out = range_at(slab, s->slab, targets.count);
    return (weight_block){group, in.first, in.count, targets.first + out.first, out.count};
}

static float *shared_block(const sweep *s, const worker *w, weight_block b) {
    int64_t index = (b.group * slab_count(s) + b.first_target / s->slab) * chunk_count(s) + b.first_source / s->chunk;
    return w->workspace + s->packed + index * s->block_floats;
}

const float *glia_packed_weights(const sweep *s, worker *w, weight_block b) {
    if (s->packs_once)
        return shared_block(s, w, b);
    for (int64_t piece = 0; piece * WIDEST_LANES < b.sources; piece++)
        s->pack(s, w, b, range_at(piece, WIDEST_LANES, b.sources), w->scratch + s->packed);
    return w->scratch + s->packed;
}

void glia_look_past(const sweep *s, worker *w, weight_block b, range targets, band at, const band *next) {
    int64_t slab = (b.first_target - targets.first) / s->slab, chunk = b.first_source / s->chunk + 1;
    bool emits = chunk == chunk_count(s), last = emits && (slab + 1) * s->slab >= targets.count;
    w->ahead.count = 0;
    if (!last || next) {
        weight_block after = glia_block_at(s, b.group, targets, last ? 0 : slab + emits, emits ? 0 : chunk);
        if (after.first_target == targets.first)
            glia_look_at(&s->bands.source, w, last ? *next : at, source_channels(s, after));
        if (!s->packs_once)
            glia_look_at_weights(&s->g, w, after);
    }
    if (emits)
        glia_look_at(&s->bands.target, w, at, target_channels(s, b));
}

static void pack_all(const job *base, worker *w, int64_t task) {
    const sweep *s = (const sweep *)base;
    int64_t pieces = divide_up(s->chunk, WIDEST_LANES), slabs = slab_count(s), chunks = chunk_count(s);
    int64_t count = s->g.groups * slabs * chunks * pieces, tasks = base->stages[0].count;
    for (int64_t i = piece_start(count, tasks, task); i < piece_start(count, tasks, task + 1); i++) {
        int64_t block = i / pieces;
        weight_block b = glia_block_at(s, block / chunks / slabs, (range){0, s->g.target.channels},
                                       block / chunks % slabs, block % chunks);
        range rows = range_at(i % pieces, WIDEST_LANES, b.sources);
        if (rows.count > 0)
            s->pack(s, w, b, rows, shared_block(s, w, b));
    }
}

/* Tasks for the same channels are neighbours if the weights are packed as needed, so that a thread reads fewer of them.
 */
static void sweep_bands(const job *base, worker *w, int64_t task) {
    const sweep *s = (const sweep *)base;
    int64_t ranges = divide_up(s->g.target.channels, s->width), columns = ranges * s->g.groups;
    int64_t part = s->packs_once ? task / columns : task % base->parts;
    int64_t column = s->packs_once ? task % columns : task / base->parts, group = column / ranges;
    range targets = range_at(column % ranges, s->width, s->g.target.channels);
    start_part(base, w, part, group * s->g.target.channels + targets.first, targets.count);
    int64_t end = piece_start(s->bands.count, base->parts, part + 1);
    for (int64_t i = piece_start(s->bands.count, base->parts, part); i < end; i++) {
        band next = glia_band(&s->bands, i + 1);
        s->compute(s, w, group, targets, glia_band(&s->bands, i), i + 1 < end ? &next : NULL);
    }
}

job *glia_start_sweep(sweep *s, double cycles) {
    job *j = &s->base;
    int64_t blocks = s->g.groups * slab_count(s) * chunk_count(s);
    int64_t columns = s->g.groups * divide_up(s->g.target.channels, s->width);
    if (s->packs_once) {
        s->packed = glia_reserve(&j->workspace_floats, blocks * s->block_floats);
        j->stages[0].run = pack_all;
        j->stages[0].count =
            glia_task_count(j, (double)(blocks * s->block_floats) / 4, blocks * divide_up(s->chunk, WIDEST_LANES));
    } else {
        s->packed = glia_reserve(&j->scratch_floats, s->block_floats);
    }
    j->parts = min64(s->bands.count, divide_up(glia_task_count(j, cycles, INT32_MAX), columns));
    j->stages[1].run = sweep_bands;
    j->stages[1].count = j->parts * columns;
    return j->plan->graph->error.status ? NULL : j;
}
