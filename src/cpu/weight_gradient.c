/* A weight's gradient: a sum over pixels. Each task sums some bands for one block of the weights, directly, by
 * Winograd's method or channel by channel. Where several share a block, a second stage adds their sums in a fixed
 * order. */
#include "cpu/bands.h"

#include <string.h>

enum {
    BLOCK_FLOATS = 66000, /* of direct sums, which stay in the second cache */
    BAND_FLOATS = 24000,
    FEWEST_CELLS = 96, /* that pay for loading and storing the sums */
    WINOGRAD_CHANNELS = 128,
    TILE_FLOATS = 2000,
    FEWEST_TILES = 48,
    LINE_FLOATS = 4096, /* that the second stage adds at a time */
};

typedef struct gradient_job gradient_job;

struct gradient_job {
    job base;
    geometry g; /* of the forward pass; a depthwise one is recast as one source channel and one group */
    bands bands;
    const winograd_form *form;
    bool depthwise;
    int64_t chunk, slab, stride; /* source and target channels in a block, and the floats between its rows */
    int64_t splits;              /* tasks that share a block */
    int64_t input_position, gradient_position, sum_position;
    void (*add_band)(const gradient_job *j, worker *w, weight_block b, band at, bool first);
    phase *phase;
    int32_t *source_cells, *target_cells, *source_rows, *sum_rows, *band_rows;
    size_t source, target, inputs, gradients, tile_sums, sums; /* in scratch */
};

static range sources_of(const gradient_job *j, weight_block b) {
    return j->depthwise ? (range){b.first_target, b.targets}
                        : (range){b.group * j->g.source.channels + b.first_source, b.sources};
}

static range targets_of(const gradient_job *j, weight_block b) {
    return (range){b.group * j->g.target.channels + b.first_target, b.targets};
}

static void stage_both(const gradient_job *j, worker *w, weight_block b, band at) {
    glia_stage(&j->bands.source, w, at, sources_of(j, b), 0, w->scratch + j->source);
    glia_stage(&j->bands.target, w, at, targets_of(j, b), 0, w->scratch + j->target);
}

/* The product's rows are taps and source channels, its blocks the band's rows, and its steps their pixels. */
static void add_directly(const gradient_job *j, worker *w, weight_block b, band at, bool first) {
    const side *source = &j->bands.source;
    stage_both(j, w, b, at);
    product p = {w->scratch + j->source,
                 w->scratch + j->target,
                 w->scratch + j->sums,
                 j->source_rows,
                 j->band_rows,
                 j->sum_rows,
                 source->step[1] * source->pixel_stride,
                 j->bands.target.pixel_stride,
                 w->simd->panel,
                 (int)(tap_count(&j->g) * j->chunk),
                 (int)b.targets,
                 (int)(at.images * at.rows),
                 (int)j->bands.cells[1],
                 !first,
                 &w->ahead};
    if (j->g.flat) {
        p.depth = p.blocks;
        p.blocks = 1;
    }
    if (b.sources == j->chunk) {
        w->simd->multiply(&p);
        return;
    }
    p.rows = (int)b.sources;
    for (int64_t tap = 0; tap < tap_count(&j->g); tap++, p.a_rows += j->chunk, p.c_rows += j->chunk)
        w->simd->multiply(&p);
}

static void add_by_channel(const gradient_job *j, worker *w, weight_block b, band at, bool first) {
    stage_both(j, w, b, at);
    if (first)
        memset(w->scratch + j->sums, 0, (size_t)(tap_count(&j->g) * j->stride) * sizeof(float));
    w->simd->slide[SLIDE_LEARN](&(slide){w->scratch + j->source,
                                         w->scratch + j->target,
                                         NULL,
                                         {w->scratch + j->sums, j->stride},
                                         j->source_cells,
                                         j->target_cells,
                                         j->phase->offsets,
                                         j->phase->taps,
                                         (int)at.cells,
                                         (int)b.targets,
                                         j->phase->count,
                                         &w->ahead});
}

/* For each position, a product whose rows are source channels and whose steps are tiles. */
static void add_by_winograd(const gradient_job *j, worker *w, weight_block b, band at, bool first) {
    const side *source = &j->bands.source, *target = &j->bands.target;
    float *pixels = w->scratch + j->source;
    tiling inputs = {pixels,
                     w->scratch + j->inputs,
                     j->source_cells,
                     row_stride(source),
                     source->pixel_stride,
                     j->input_position,
                     source->pixel_stride,
                     (int)at.cells,
                     (int)b.sources};
    tiling gradients = {pixels,
                        w->scratch + j->gradients,
                        j->target_cells,
                        row_stride(target),
                        target->pixel_stride,
                        j->gradient_position,
                        target->pixel_stride,
                        (int)at.cells,
                        (int)b.targets};
    glia_stage(source, w, at, sources_of(j, b), 0, pixels);
    w->simd->from_inputs(&inputs);
    glia_stage(target, w, at, targets_of(j, b), 0, pixels);
    j->form->from_gradient(&gradients);
    product p = {inputs.tiles,
                 gradients.tiles,
                 w->scratch + j->tile_sums,
                 j->source_rows,
                 j->source_rows,
                 j->sum_rows,
                 inputs.tile_stride,
                 gradients.tile_stride,
                 w->simd->panel,
                 (int)b.sources,
                 (int)b.targets,
                 1,
                 (int)at.cells,
                 !first,
                 &w->ahead};
    glia_multiply_positions(w, p, (int64_t[]){j->input_position, j->gradient_position, j->sum_position});
}

static int64_t weight_rows(const gradient_job *j) {
    return tap_count(&j->g) * j->g.source.channels;
}

static int64_t weight_columns(const gradient_job *j) {
    return j->g.groups * j->g.target.channels;
}

static patch tap_patch(const gradient_job *j, weight_block b, int64_t tap) {
    return (patch){tap * j->g.source.channels + b.first_source, b.sources, targets_of(j, b).first, b.targets};
}

static void sum_block(const job *base, worker *w, int64_t task) {
    const gradient_job *j = (const gradient_job *)base;
    const geometry *g = &j->g;
    int64_t chunks = divide_up(g->source.channels, j->chunk), slabs = divide_up(g->target.channels, j->slab);
    int64_t blocks = g->groups * chunks * slabs, split = task / blocks, block = task % blocks,
            chunk = block / slabs % chunks;
    range in = range_at(chunk, j->chunk, g->source.channels),
          out = range_at(block % slabs, j->slab, g->target.channels);
    weight_block b = {block / slabs / chunks, in.first, in.count, out.first, out.count};

    int64_t first = piece_start(j->bands.count, j->splits, split),
            end = piece_start(j->bands.count, j->splits, split + 1);
    for (int64_t i = first; i < end; i++) {
        w->ahead.count = 0;
        if (i + 1 < end) {
            glia_look_at(&j->bands.source, w, glia_band(&j->bands, i + 1), sources_of(j, b));
            glia_look_at(&j->bands.target, w, glia_band(&j->bands, i + 1), targets_of(j, b));
        } else if (j->splits == 1 && g->flat) {
            glia_look_ahead(base->epilogue, w, tap_patch(j, b, 0));
        }
        j->add_band(j, w, b, glia_band(&j->bands, i), i == first);
    }
    int64_t tap_floats = j->chunk * j->stride;
    if (j->form)
        j->form->to_weights(&(tiling){w->scratch + j->sums, w->scratch + j->tile_sums, j->sum_rows,
                                      g->size[1] * tap_floats, tap_floats, j->sum_position, j->stride, (int)b.sources,
                                      (int)b.targets});
    if (j->splits == 1)
        start_part(base, w, chunk, targets_of(j, b).first, b.targets);
    for (int64_t tap = 0; tap < tap_count(g); tap++) {
        patch p = tap_patch(j, b, tap);
        sheet sums = {w->scratch + j->sums + tap * tap_floats, j->stride};
        int64_t columns = weight_columns(j);
        if (j->splits == 1)
            glia_run_program(base->epilogue, w, p, sums);
        else
            w->simd->copy(
                (sheet){w->workspace + (split * weight_rows(j) + p.first_row) * columns + p.first_column, columns},
                sums, p.rows, p.columns);
    }
}

static void add_splits(const job *base, worker *w, int64_t part) {
    const gradient_job *j = (const gradient_job *)base;
    int64_t rows = weight_rows(j), columns = weight_columns(j), end = piece_start(rows, base->parts, part + 1);
    patch p = {.first_row = piece_start(rows, base->parts, part), .columns = columns};
    start_part(base, w, part, 0, columns);
    for (; p.first_row < end; p.first_row += p.rows) {
        p.rows = min64(end - p.first_row, max64(1, LINE_FLOATS / columns));
        sheet first = {w->workspace + p.first_row * columns, columns};
        w->simd->fold_rows[false](first, (sheet){first.data + rows * columns, rows * columns}, j->splits - 1,
                                  p.rows * columns);
        glia_run_program(base->epilogue, w, p, first);
    }
}

static void choose_blocks(gradient_job *j) {
    bands *b = &j->bands;
    int64_t ins = j->g.source.channels, outs = j->g.target.channels, panel = j->base.simd->panel;
    int64_t cells = b->batch * b->cells[0] * b->cells[1];
    if (j->depthwise) {
        j->chunk = 1;
        j->slab = glia_cut_channelwise(b, outs);
    } else if (j->form) {
        j->chunk = even_length(ins, WINOGRAD_CHANNELS, WIDEST_LANES);
        j->slab = even_length(outs, WINOGRAD_CHANNELS, panel);
        glia_cut_bands(b, max64(cells <= 2 * FEWEST_TILES ? cells : FEWEST_TILES, TILE_FLOATS / (j->chunk + j->slab)));
    } else { /* with few pixels, most of the time goes on the epilogue, which is fastest over long rows */
        j->slab = even_length(outs, cells <= FEWEST_CELLS ? 1024 : j->g.flat ? 256 : 128, panel);
        j->chunk = even_length(ins, BLOCK_FLOATS / (tap_count(&j->g) * j->slab), WIDEST_LANES);
        int64_t cell_floats = j->chunk * b->source.step[0] * b->source.step[1] + round_up(j->slab, WIDEST_LANES);
        glia_cut_bands(b,
                       max64(cells <= 2 * FEWEST_CELLS ? cells : FEWEST_CELLS, min64(1024, BAND_FLOATS / cell_floats)));
    }
}

/* Sharing a block costs a pass over it for each task, so the bands are split only as far as that stays small. */
static int64_t share_out(gradient_job *j, double cycles) {
    const geometry *g = &j->g;
    int64_t threads = glia_task_count(&j->base, cycles, j->base.threads);
    double block_cycles = (double)(weight_rows(j) * weight_columns(j)) * (j->form ? 2 : 0.5);
    for (;;) {
        int64_t blocks = g->groups * divide_up(g->source.channels, j->chunk) * divide_up(g->target.channels, j->slab);
        int64_t cheap = (int64_t)fmin(cycles / (50 * block_cycles),
                                      (double)glia_task_count(&j->base, cycles, INT32_MAX) / (double)blocks);
        j->splits = min64(j->bands.count, max64(1, cheap > threads ? cheap / threads * threads : cheap));
        bool can_split = cycles > 8 * block_cycles * (double)divide_up(threads, blocks) || j->chunk <= WIDEST_LANES;
        while (can_split && j->splits < j->bands.count &&
               10 * blocks * j->splits < 9 * round_up(blocks * j->splits, threads))
            j->splits++;
        if (10 * blocks * j->splits >= 9 * round_up(blocks * j->splits, threads) || j->chunk <= WIDEST_LANES)
            return blocks;
        j->chunk = even_length(g->source.channels, j->chunk - 1, WIDEST_LANES);
    }
}

static void prepare_winograd(gradient_job *j) {
    const bands *b = &j->bands;
    size_t *scratch = &j->base.scratch_floats;
    j->input_position = position_stride(band_cells(b) * b->source.pixel_stride);
    j->gradient_position = position_stride(band_cells(b) * b->target.pixel_stride);
    j->sum_position = position_stride(j->chunk * j->stride);
    j->source_rows = glia_even_table(&j->base, j->chunk, 1);
    j->source = glia_reserve(scratch, max64(band_floats(b, &b->source), band_floats(b, &b->target)));
    j->inputs = glia_reserve(scratch, TILE_POSITIONS * j->input_position);
    j->gradients = glia_reserve(scratch, TILE_POSITIONS * j->gradient_position);
    j->tile_sums = glia_reserve(scratch, TILE_POSITIONS * j->sum_position);
    j->add_band = add_by_winograd;
}

static void prepare_taps(gradient_job *j) {
    const bands *b = &j->bands;
    int64_t taps = tap_count(&j->g), rows = b->images * b->rows;
    j->phase = glia_phases(&j->base, &j->g, b);
    j->source_rows = glia_new_table(&j->base, taps * j->chunk);
    j->band_rows = glia_new_table(&j->base, rows);
    if (j->base.plan->graph->error.status)
        return;
    for (int64_t i = 0; i < taps * j->chunk; i++)
        j->source_rows[i] = j->phase->offsets[i / j->chunk] + (int32_t)(i % j->chunk);
    for (int64_t row = 0; row < rows; row++)
        j->band_rows[row] = j->source_cells[row * b->cells[1]];
    j->source = glia_reserve(&j->base.scratch_floats, band_floats(b, &b->source));
    j->target = glia_reserve(&j->base.scratch_floats, band_floats(b, &b->target));
    j->add_band = j->depthwise ? add_by_channel : add_directly;
}

/* A stride for rows that a product steps through, kept off the powers of two that would share cache sets. */
static int64_t stepping_stride(int64_t floats) {
    return floats + (floats % 128 ? 0 : WIDEST_LANES);
}

job *glia_weight_gradient_job(const job *base) {
    geometry g;
    glia_geometry(base, &g);
    const winograd_form *form = glia_winograd_form(&g, base->simd);
    gradient_job *j = glia_new_job(base, sizeof *j, is_depthwise(&g) ? "slide" : form ? "winograd" : "direct");
    if (!j)
        return NULL;
    if ((j->depthwise = is_depthwise(&g))) {
        g.target.channels = g.groups;
        g.groups = 1;
    }
    j->g = g;
    j->form = j->depthwise ? NULL : form;
    bands *b = &j->bands;
    *b = glia_cells(&g, j->form ? TILE_SIDE + 1 - j->form->size : 0);
    if (j->form)
        base->step->operations = winograd_operations(&g, b);
    choose_blocks(j);
    int64_t lanes = base->simd->lanes;
    double cycles = base->step->operations / (double)min64(j->depthwise ? lanes : 4 * lanes, 4 * g.target.channels) +
                    (double)(weight_rows(j) * weight_columns(j));
    int64_t blocks = share_out(j, cycles);

    j->stride = round_up(j->slab, lanes);
    b->source.pixel_stride = j->depthwise ? j->stride : stepping_stride(j->form ? round_up(j->chunk, lanes) : j->chunk);
    b->target.pixel_stride = j->depthwise ? j->stride : stepping_stride(j->stride);
    j->source_cells = glia_cell_table(base, b, &b->source);
    j->target_cells = glia_cell_table(base, b, &b->target);
    j->sum_rows = glia_even_table(base, tap_count(&g) * j->chunk, j->stride);
    j->sums = glia_reserve(&j->base.scratch_floats, tap_count(&g) * j->chunk * j->stride);
    (j->form ? prepare_winograd : prepare_taps)(j);

    j->base.stages[0].run = sum_block;
    j->base.stages[0].count = blocks * j->splits;
    j->base.parts = divide_up(g.source.channels, j->chunk);
    if (j->splits > 1) {
        int64_t floats = j->splits * weight_rows(j) * weight_columns(j);
        glia_reserve(&j->base.workspace_floats, floats);
        j->base.stages[1].run = add_splits;
        j->base.stages[1].count = j->base.parts = glia_task_count(base, (double)floats / 2, weight_rows(j));
    }
    return &j->base;
}
