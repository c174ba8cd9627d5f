/* What the direct and Winograd kernels share: tasks, each of which sweeps some bands for some of one group's target
 * channels, and the weights, packed into panels a block at a time. */
#ifndef GLIA_CPU_SWEEP_H
#define GLIA_CPU_SWEEP_H

#include "cpu/bands.h"

typedef struct sweep sweep;

struct sweep {
    job base;
    geometry g;
    bands bands;
    int64_t width;       /* target channels in a task */
    int64_t chunk, slab; /* source and target channels in a block of weights; `slab` divides `width` or is it */
    int64_t block_floats;
    bool
        packs_once; /* all blocks into the workspace, before the sweep; otherwise each into scratch when it is needed */
    size_t packed;  /* where, in either */
    /* Packs a few of a block's source channels, counted from its first, into the block's memory. */
    void (*pack)(const sweep *s, worker *w, weight_block b, range rows, float *to);
    /* Computes one band; `next` is the one that this task does after it, or NULL. */
    void (*compute)(const sweep *s, worker *w, int64_t group, range targets, band at, const band *next);
};

/* Sets the stages and reserves room for the weights, once the rest is filled in. */
job *glia_start_sweep(sweep *s, double cycles);

/* The block of one chunk of source channels and one slab of `targets`. */
weight_block glia_block_at(const sweep *s, int64_t group, range targets, int64_t slab, int64_t chunk);

const float *glia_packed_weights(const sweep *s, worker *w, weight_block b);

/* Sets the lookahead to what follows the multiplications by block `b`: more weights and source, or the epilogue and the
 * next band. */
void glia_look_past(const sweep *s, worker *w, weight_block b, range targets, band at, const band *next);

static inline int64_t panel_width(const sweep *s) {
    return min64(s->base.simd->panel, round_up(s->slab, s->base.simd->lanes));
}

static inline range source_channels(const sweep *s, weight_block b) {
    return (range){b.group * s->g.source.channels + b.first_source, b.sources};
}

static inline range target_channels(const sweep *s, weight_block b) {
    return (range){b.group * s->g.target.channels + b.first_target, b.targets};
}

#endif
