/* Depthwise convolution and pools, and their inputs' gradients: windows over each channel on its own. */
#include "cpu/bands.h"

typedef struct {
    job base;
    geometry g;
    bands bands;
    slide_kind kind;
    side which;    /* the taps of the maxima; it has no program if nothing reads them */
    int64_t width; /* channels in a task */
    phase *phases;
    int32_t *source_cells, *target_cells;
    size_t source, target, taps, weights; /* in scratch */
} slide_job;

static void slide_band(const slide_job *j, worker *w, band at, range channels) {
    const bands *b = &j->bands;
    slide s = {w->scratch + j->source,
               .which = w->scratch + j->taps,
               .b = {w->scratch + j->weights, b->target.pixel_stride},
               .a_rows = j->source_cells,
               .c_rows = j->target_cells,
               .pixels = (int)at.cells,
               .channels = (int)channels.count,
               .ahead = &w->ahead};
    glia_stage(&b->source, w, at, channels, j->kind == SLIDE_MAX ? -INFINITY : 0, s.a);
    if (j->kind == SLIDE_SELECT)
        glia_stage(&j->which, w, at, channels, 0, s.which);
    for (const phase *f = j->phases; f < j->phases + b->target.step[0] * b->target.step[1]; f++) {
        s.c = w->scratch + j->target + f->offset;
        s.a_taps = f->offsets;
        s.taps = f->taps;
        s.tap_count = f->count;
        w->simd->slide[j->kind](&s);
    }
    glia_emit(&b->target, w, at, channels, w->scratch + j->target);
    if (j->kind == SLIDE_MAX && j->which.of.program)
        glia_emit(&j->which, w, at, channels, s.which);
}

static void slide_part(const job *base, worker *w, int64_t task) {
    const slide_job *j = (const slide_job *)base;
    int64_t ranges = divide_up(j->g.groups, j->width), part = task / ranges;
    range channels = range_at(task % ranges, j->width, j->g.groups);
    if (j->kind == SLIDE_WEIGH)
        w->simd->copy((sheet){w->scratch + j->weights, j->bands.target.pixel_stride},
                      (sheet){(float *)j->g.weights->place.data + channels.first, j->g.tap_stride}, tap_count(&j->g),
                      channels.count);
    start_part(base, w, part, channels.first, channels.count);
    int64_t end = piece_start(j->bands.count, base->parts, part + 1);
    for (int64_t i = piece_start(j->bands.count, base->parts, part); i < end; i++) {
        w->ahead.count = 0;
        if (i + 1 < end)
            glia_look_at(&j->bands.source, w, glia_band(&j->bands, i + 1), channels);
        glia_look_at(&j->bands.target, w, glia_band(&j->bands, i), channels);
        slide_band(j, w, glia_band(&j->bands, i), channels);
    }
}

static bool is_read(const plan *p, const glia_tensor *t) {
    for (size_t i = 0; i < p->node_count; i++)
        for (int j = 0; j < p->nodes[i]->input_count; j++)
            if (p->nodes[i]->in[j] == t)
                return true;
    for (size_t i = 0; i < p->output_count; i++)
        if (p->outputs[i].tensor == t)
            return true;
    return false;
}

job *glia_slide_job(const job *base) {
    const node *n = base->step->node;
    geometry g;
    glia_geometry(base, &g);
    slide_job *j = !g.weights || is_depthwise(&g) ? glia_new_job(base, sizeof *j, "slide") : NULL;
    if (!j)
        return NULL;
    j->g = g;
    j->kind = g.weights                    ? SLIDE_WEIGH
              : n->op == &glia_max_pool_op ? SLIDE_MAX
              : base->loads[1]             ? SLIDE_SELECT
                                           : SLIDE_SUM;
    bands *b = &j->bands;
    *b = glia_cells(&g, 0);
    j->width = glia_cut_channelwise(b, g.groups);
    double cycles =
        (double)(g.batch * b->cells[0] * b->cells[1] * divide_up(g.groups, WIDEST_LANES) * (tap_count(&g) + 8));
    glia_share_out(b, base, &g, cycles, g.groups, &j->width);
    b->source.pixel_stride = b->target.pixel_stride = round_up(j->width, base->simd->lanes);
    j->which = j->kind == SLIDE_SELECT ? b->source : b->target;
    j->which.of.program = j->kind == SLIDE_MAX && is_read(base->plan, n->out[1])
                              ? glia_compile_move(base->plan->graph, base->simd, n->out[1], false)
                              : base->loads[1];

    size_t *scratch = &j->base.scratch_floats;
    j->phases = glia_phases(base, &g, b);
    j->source_cells = glia_cell_table(base, b, &b->source);
    j->target_cells = glia_cell_table(base, b, &b->target);
    j->source = glia_reserve(scratch, band_floats(b, &b->source));
    j->target = glia_reserve(scratch, band_floats(b, &b->target));
    j->taps = glia_reserve(scratch, j->kind == SLIDE_MAX || j->kind == SLIDE_SELECT ? band_floats(b, &j->which) : 0);
    j->weights = glia_reserve(scratch, g.weights ? tap_count(&g) * b->target.pixel_stride : 0);
    int64_t ranges = divide_up(g.groups, j->width);
    j->base.parts = min64(b->count, divide_up(glia_task_count(base, cycles, INT32_MAX), ranges));
    j->base.stages[0].run = slide_part;
    j->base.stages[0].count = j->base.parts * ranges;
    return &j->base;
}
