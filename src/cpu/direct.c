/* Convolution, its input's gradient and matmul, as products whose rows are a band's pixels and whose blocks are taps.
 */
#include "cpu/sweep.h"

enum {
    DEPTH = 576,         /* taps times channels in a block of weights, so that a panel stays in the second cache */
    WIDTH = 512,         /* target channels in a task */
    BAND_FLOATS = 28000, /* source and target in scratch, where the weights are small */
    SMALL_WEIGHTS = 80000,
    BAND_CELLS = 200,     /* where they are not: enough to pay for reading them again */
    BLOCK_FLOATS = 50000, /* of weights that are packed as needed */
    THIN = 8,             /* rows that read weights once, where packing them would gain nothing */
};

typedef struct {
    sweep sweep;
    const glia_tensor *in_place; /* the source, if it is read where it lies */
    bool weights_in_place;
    bool narrow; /* the target has too few channels to fill a vector, as a picture has */
    int merged;  /* taps along a row that lie side by side in scratch, and so make one block */
    phase *phases;
    int32_t *source_cells, *target_cells, *row_offsets;
    size_t source, target; /* in scratch */
} direct_job;

/* A block is panels, each of which has a row for each tap, in the phases' order, and each source channel. */
static void pack(const sweep *s, worker *w, weight_block b, range rows, float *to) {
    const int32_t *taps = ((const direct_job *)s)->phases->taps;
    int64_t width = panel_width(s);
    for (int64_t tap = 0; tap < tap_count(&s->g); tap++)
        for (int64_t panel = 0; panel * width < b.targets; panel++) {
            range columns = range_at(panel, width, b.targets);
            weight_block part = {b.group, b.first_source + rows.first, rows.count, b.first_target + columns.first,
                                 columns.count};
            glia_pack_weights(&s->g, w->simd, part, taps[tap],
                              (sheet){to + ((panel * tap_count(&s->g) + tap) * b.sources + rows.first) * width, width});
        }
}

/* The same with panels one channel wide. */
static void pack_narrow(const sweep *s, worker *w, weight_block b, range rows, float *to) {
    const int32_t *taps = ((const direct_job *)s)->phases->taps;
    geometry turned = s->g;
    turned.source_stride = s->g.target_stride;
    turned.target_stride = s->g.source_stride;
    weight_block part = {b.group, b.first_target, b.targets, b.first_source + rows.first, rows.count};
    for (int64_t tap = 0; tap < tap_count(&s->g); tap++)
        glia_pack_weights(&turned, w->simd, part, taps[tap],
                          (sheet){to + tap * b.sources + rows.first, tap_count(&s->g) * b.sources});
}

static void multiply_block(const direct_job *j, worker *w, weight_block b, product p) {
    const sweep *s = &j->sweep;
    const side *target = &s->bands.target;
    p.b_step = j->narrow ? 1 : panel_width(s);
    p.b_panel = tap_count(&s->g) * b.sources * p.b_step;
    p.depth = (int)b.sources * j->merged;
    p.accumulate = b.first_source > 0;
    if (j->weights_in_place) {
        p.b_step = s->g.source_stride;
        p.b_panel = w->simd->panel;
    }
    for (const phase *f = j->phases; f < j->phases + target->step[0] * target->step[1]; f++) {
        p.c = w->scratch + j->target + f->offset;
        p.a_blocks = j->merged > 1 ? j->row_offsets : f->offsets;
        p.blocks = f->count / j->merged;
        if (p.blocks)
            (j->narrow ? w->simd->dot : w->simd->multiply)(&p);
        p.b += f->count * b.sources * p.b_step;
    }
}

static void compute(const sweep *s, worker *w, int64_t group, range targets, band at, const band *next) {
    const direct_job *j = (const direct_job *)s;
    const side *target = &s->bands.target;
    product p = {.a = w->scratch + j->source,
                 .a_rows = j->source_cells,
                 .c_rows = j->target_cells,
                 .a_step = 1,
                 .rows = (int)at.cells,
                 .columns = (int)targets.count,
                 .ahead = &w->ahead};
    bool unreached = false; /* pixels that no tap writes */
    for (int64_t i = 0; i < target->step[0] * target->step[1]; i++)
        unreached |= !j->phases[i].count;
    if (unreached)
        w->simd->spread((sheet){w->scratch + j->target, 0}, (sheet){&(float){0}, 0}, 1, band_floats(&s->bands, target));

    weight_block b = {0};
    for (int64_t chunk = 0; chunk * s->chunk < s->g.source.channels; chunk++) {
        b = glia_block_at(s, group, targets, 0, chunk);
        if (j->in_place)
            p.a = (float *)j->in_place->place.data + at.first_row * s->bands.source.pixel_stride +
                  source_channels(s, b).first;
        else
            glia_stage(&s->bands.source, w, at, source_channels(s, b), 0, w->scratch + j->source);
        if (j->weights_in_place) {
            p.b = (float *)s->g.weights->place.data + b.first_source * s->g.source_stride + target_channels(s, b).first;
        } else {
            p.b = glia_packed_weights(s, w, b);
            glia_look_past(s, w, b, targets, at, next);
        }
        multiply_block(j, w, b, p);
    }
    glia_emit(target, w, at, target_channels(s, b), w->scratch + j->target);
}

static void choose_blocks(direct_job *j, double cycles) {
    sweep *s = &j->sweep;
    const geometry *g = &s->g;
    bands *b = &s->bands;
    int64_t taps = tap_count(g), ins = g->source.channels, outs = g->target.channels, panel = s->base.simd->panel;
    int64_t cell_floats = min64(ins, DEPTH) * b->source.step[0] * b->source.step[1] +
                          round_up(min64(outs, WIDTH), s->base.simd->lanes) * b->target.step[0] * b->target.step[1];
    bool small = taps * ins * outs <= SMALL_WEIGHTS;
    glia_cut_bands(b, max64(BAND_FLOATS / cell_floats, small ? 24 : BAND_CELLS));
    j->weights_in_place =
        g->flat && g->target.size[0] <= THIN && g->target_stride == 1 && outs % s->base.simd->lanes == 0;
    int64_t pixels = band_cells(b) * b->target.step[0] * b->target.step[1];
    s->width = j->weights_in_place
                   ? outs
                   : even_length(outs, min64(WIDTH, max64(2 * panel, BAND_CELLS * 256 / pixels)), panel);
    s->width = small ? even_length(outs, WIDTH, panel) : s->width;
    glia_share_out(b, &s->base, g, cycles, outs, &s->width);
    s->slab = s->width;
    s->packs_once = b->count > (small ? s->base.threads : 4 * s->base.threads);
    int64_t depth = j->weights_in_place ? 2 * THIN : s->packs_once ? DEPTH : min64(DEPTH, BLOCK_FLOATS / s->width);
    s->chunk = even_length(ins, depth / taps, WIDEST_LANES);
    s->block_floats = j->weights_in_place ? 0 : taps * s->chunk * round_up(s->width, panel_width(s));
}

job *glia_direct_job(const job *base) {
    geometry g;
    direct_job *j = glia_geometry(base, &g) ? glia_new_job(base, sizeof *j, "direct") : NULL;
    if (!j)
        return NULL;
    sweep *s = &j->sweep;
    j->narrow = !g.flat && g.target.channels <= min64(MOST_DOT_COLUMNS, base->simd->lanes / 2) &&
                g.source.channels % base->simd->lanes == 0;
    *s = (sweep){*base, g, glia_cells(&g, 0), .pack = j->narrow ? pack_narrow : pack, .compute = compute};
    bands *b = &s->bands;
    double cycles = base->step->operations / (4 * base->simd->lanes) + (double)count_of(g.weights) / 4;
    choose_blocks(j, cycles);

    /* Rows a power of two apart would fight over the same few cache sets. */
    b->source.pixel_stride = s->chunk + (s->chunk % 128 ? 0 : WIDEST_LANES);
    b->target.pixel_stride = round_up(s->width, base->simd->lanes);
    int64_t stride;
    if (g.flat && (j->in_place = glia_plain_source(g.source.program, &stride)) && stride * b->rows <= INT32_MAX)
        b->source.pixel_stride = stride;
    else
        j->in_place = NULL;
    j->merged = !g.backward && g.dilation[1] == 1 && b->source.pixel_stride == g.source.channels &&
                        s->chunk == g.source.channels
                    ? (int)g.size[1]
                    : 1;
    j->row_offsets = glia_even_table(base, g.size[0], g.dilation[0] * row_stride(&b->source));
    j->phases = glia_phases(base, &g, b);
    j->source_cells = glia_cell_table(base, b, &b->source);
    j->target_cells = glia_cell_table(base, b, &b->target);
    j->source = glia_reserve(&s->base.scratch_floats, j->in_place ? 0 : band_floats(b, &b->source));
    j->target = glia_reserve(&s->base.scratch_floats, band_floats(b, &b->target));
    return glia_start_sweep(s, cycles);
}
