/* Convolution and its input's gradient by Winograd's method: for each of a tile's 36 positions, one product whose rows
 * are a band's tiles. */
#include "cpu/sweep.h"

enum {
    TILE_FLOATS = 1400,    /* tiles times channels in a band, so that its 36 positions stay in the second cache */
    FEWEST_TILES = 32,     /* that pay for reading transformed weights from the last cache */
    MOST_ONCE = 256 * 256, /* pairs of channels whose transformed weights fit the last cache */
    MOST_TILES = 64,       /* in a band that transforms weights as it needs them, */
    SLAB = 64,             /* for this many target channels */
    CHUNK = 32,            /* and this many source channels at a time */
};

typedef struct {
    sweep sweep;
    const winograd_form *form;
    int64_t input_stride, output_stride;     /* between tiles */
    int64_t input_position, output_position; /* between positions */
    int32_t *source_cells, *target_cells, *input_rows, *output_rows, *weight_rows;
    size_t pixels, inputs, outputs, weights; /* in scratch */
} winograd_job;

/* A block has, for each position, panels with a row for each source channel. */
static void pack(const sweep *s, worker *w, weight_block b, range rows, float *to) {
    const winograd_job *j = (const winograd_job *)s;
    int64_t width = panel_width(s), taps = tap_count(&s->g), tap_floats = WIDEST_LANES * width;
    tiling t = {w->scratch + j->weights,          NULL,  j->weight_rows, s->g.size[1] * tap_floats, tap_floats,
                s->block_floats / TILE_POSITIONS, width, (int)rows.count};
    for (int64_t panel = 0; panel * width < b.targets; panel++) {
        range columns = range_at(panel, width, b.targets);
        weight_block part = {b.group, b.first_source + rows.first, rows.count, b.first_target + columns.first,
                             columns.count};
        for (int64_t tap = 0; tap < taps; tap++)
            glia_pack_weights(&s->g, w->simd, part, s->g.backward ? taps - 1 - tap : tap,
                              (sheet){t.pixels + tap * tap_floats, width});
        t.tiles = to + (panel * b.sources + rows.first) * width;
        t.channels = (int)columns.count;
        j->form->from_weights(&t);
    }
}

static void compute(const sweep *s, worker *w, int64_t group, range targets, band at, const band *next) {
    const winograd_job *j = (const winograd_job *)s;
    const side *source = &s->bands.source, *target = &s->bands.target;
    float *pixels = w->scratch + j->pixels, *outputs = w->scratch + j->outputs;
    for (int64_t slab = 0; slab * s->slab < targets.count; slab++) {
        weight_block b = {0};
        for (int64_t chunk = 0; chunk * s->chunk < s->g.source.channels; chunk++) {
            float *inputs =
                w->scratch + j->inputs + (s->slab < s->width ? chunk * TILE_POSITIONS * j->input_position : 0);
            b = glia_block_at(s, group, targets, slab, chunk);
            if (!slab) {
                glia_stage(source, w, at, source_channels(s, b), 0, pixels);
                w->simd->from_inputs(&(tiling){pixels, inputs, j->source_cells, row_stride(source),
                                               source->pixel_stride, j->input_position, j->input_stride, (int)at.cells,
                                               (int)b.sources});
            }
            product p = {inputs,
                         glia_packed_weights(s, w, b),
                         outputs,
                         j->input_rows,
                         j->input_rows,
                         j->output_rows,
                         1,
                         panel_width(s),
                         b.sources * panel_width(s),
                         (int)at.cells,
                         (int)b.targets,
                         1,
                         (int)b.sources,
                         chunk > 0,
                         &w->ahead};
            glia_look_past(s, w, b, targets, at, next);
            glia_multiply_positions(
                w, p, (int64_t[]){j->input_position, s->block_floats / TILE_POSITIONS, j->output_position});
        }
        j->form->to_outputs(&(tiling){pixels, outputs, j->target_cells, row_stride(target), target->pixel_stride,
                                      j->output_position, j->output_stride, (int)at.cells, (int)b.targets});
        glia_emit(target, w, at, target_channels(s, b), pixels);
    }
}

static void choose_blocks(sweep *s, double cycles) {
    int64_t ins = s->g.source.channels, outs = s->g.target.channels;
    s->width = outs;
    glia_cut_bands(&s->bands, max64(FEWEST_TILES, TILE_FLOATS / round_up(max64(ins, outs), s->base.simd->lanes)));
    s->packs_once = ins * outs <= MOST_ONCE && s->bands.count > s->base.threads;
    if (!s->packs_once)
        glia_cut_bands(&s->bands, MOST_TILES);
    glia_share_out(&s->bands, &s->base, &s->g, cycles, outs, &s->width);
    s->chunk = s->packs_once ? ins : even_length(ins, CHUNK, WIDEST_LANES);
    s->slab = s->packs_once || s->width <= SLAB ? s->width : SLAB;
    s->width = round_up(s->width, s->slab);
    s->block_floats = TILE_POSITIONS * position_stride(s->chunk * round_up(s->slab, panel_width(s)));
}

static void reserve_scratch(winograd_job *j) {
    sweep *s = &j->sweep;
    bands *b = &s->bands;
    size_t *scratch = &s->base.scratch_floats;
    int64_t chunks = divide_up(s->g.source.channels, s->chunk);
    j->input_position = position_stride(band_cells(b) * j->input_stride);
    j->output_position = position_stride(band_cells(b) * j->output_stride);
    j->pixels = glia_reserve(scratch, max64(band_floats(b, &b->source), band_floats(b, &b->target)));
    j->weights = glia_reserve(scratch, tap_count(&s->g) * WIDEST_LANES * panel_width(s));
    if (chunks == 1 && s->slab == s->width) { /* each position's outputs overwrite the inputs of the one before */
        j->input_position = j->output_position = max64(j->input_position, j->output_position);
        j->outputs = glia_reserve(scratch, (TILE_POSITIONS + 1) * j->input_position);
        j->inputs = j->outputs + (size_t)j->input_position;
    } else {
        j->outputs = glia_reserve(scratch, TILE_POSITIONS * j->output_position);
        j->inputs = glia_reserve(scratch, (s->slab < s->width ? chunks : 1) * TILE_POSITIONS * j->input_position);
    }
}

job *glia_winograd_job(const job *base) {
    geometry g;
    const winograd_form *form = glia_geometry(base, &g) ? glia_winograd_form(&g, base->simd) : NULL;
    winograd_job *j = form ? glia_new_job(base, sizeof *j, "winograd") : NULL;
    if (!j)
        return NULL;
    sweep *s = &j->sweep;
    *s = (sweep){*base, g, glia_cells(&g, TILE_SIDE + 1 - form->size), .pack = pack, .compute = compute};
    bands *b = &s->bands;
    base->step->operations = winograd_operations(&g, b);
    double cycles = base->step->operations / (3 * base->simd->lanes);
    choose_blocks(s, cycles);

    j->form = form;
    j->input_stride = b->source.pixel_stride = round_up(s->chunk, base->simd->lanes);
    j->output_stride = b->target.pixel_stride = round_up(s->slab, base->simd->lanes);
    j->source_cells = glia_cell_table(base, b, &b->source);
    j->target_cells = glia_cell_table(base, b, &b->target);
    j->input_rows = glia_even_table(base, band_cells(b), j->input_stride);
    j->output_rows = glia_even_table(base, band_cells(b), j->output_stride);
    j->weight_rows = glia_even_table(base, WIDEST_LANES, panel_width(s));
    reserve_scratch(j);
    return glia_start_sweep(s, cycles);
}
