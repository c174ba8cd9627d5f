#include "cpu/bands.h"

#include <string.h>

/* Where, within a cell of the source, a tap reads for one pixel of the target's cell. False if it does not apply. */
static bool tap_shift(const geometry *g, int along, int64_t pixel, int64_t tap, int64_t *shift) {
    int64_t reach = tap * g->dilation[along] - g->pad[along];
    *shift = g->backward ? (pixel - reach) / g->stride[along] : reach;
    return !g->backward || (pixel - reach) % g->stride[along] == 0;
}

bands glia_cells(const geometry *g, int64_t tile) {
    bands b = {.source.of = g->source, .target.of = g->target, .batch = g->batch};
    for (int i = 0; i < 2; i++) {
        int64_t pixels = g->backward ? g->stride[i] : 1, low = INT64_MAX, high = INT64_MIN, shift;
        for (int64_t pixel = 0; pixel < pixels; pixel++)
            for (int64_t tap = 0; tap < g->size[i]; tap++)
                if (tap_shift(g, i, pixel, tap, &shift)) {
                    low = min64(low, shift);
                    high = max64(high, shift);
                }
        b.source.first[i] = low;
        b.source.span[i] = high - low + max64(tile, 1);
        b.source.step[i] = tile ? tile : g->backward ? 1 : g->stride[i];
        b.target.step[i] = b.target.span[i] = tile ? tile : pixels;
        b.cells[i] = divide_up(g->target.size[i], b.target.step[i]);
    }
    return b;
}

static int64_t covered(const side *s, int along, int64_t cells) {
    return (cells - 1) * s->step[along] + s->span[along];
}

void glia_cut_bands(bands *b, int64_t most) {
    b->rows = even_length(b->cells[0], most / b->cells[1], 1);
    b->images = even_length(b->batch, most / (b->cells[0] * b->cells[1]), 1);
    b->per_image = divide_up(b->cells[0], b->rows);
    b->count = divide_up(b->batch, b->images) * b->per_image;
    for (int i = 0; i < 2; i++) {
        b->source.size[i] = covered(&b->source, i, i ? b->cells[1] : b->rows);
        b->target.size[i] = covered(&b->target, i, i ? b->cells[1] : b->rows);
    }
}

int64_t glia_cut_channelwise(bands *b, int64_t channels) {
    enum { BAND_FLOATS = 20000, FEWEST_ROWS = 4 };
    int64_t pixels = b->source.step[0] * b->source.step[1] + b->target.step[0] * b->target.step[1];
    int64_t fewest = min64(FEWEST_ROWS / b->source.step[0], b->cells[0]) * b->cells[1];
    int64_t width = even_length(channels, max64(256, BAND_FLOATS / (pixels * max64(1, fewest))), WIDEST_LANES);
    glia_cut_bands(b, max64(fewest, BAND_FLOATS / (pixels * round_up(width, WIDEST_LANES))));
    return width;
}

void glia_share_out(bands *b, const job *j, const geometry *g, double cycles, int64_t channels, int64_t *width) {
    int64_t threads = glia_task_count(j, cycles, j->threads),
            unit = g->weights && !is_depthwise(g) ? j->simd->panel : WIDEST_LANES;
    int64_t groups = channels == g->target.channels ? g->groups : 1;
    for (;;) {
        int64_t ranges = divide_up(channels, *width), tasks = groups * ranges * b->count, cells = band_cells(b);
        if (10 * tasks >= 9 * round_up(tasks, threads))
            return;
        bool can_narrow = *width > unit, can_cut = cells > b->cells[1];
        if (can_narrow &&
            (!can_cut || (g->weights && *width > cells * b->target.step[0] * b->target.step[1] / tap_count(g))))
            *width = even_length(channels, *width - 1, unit);
        else if (can_cut)
            glia_cut_bands(b, cells - 1);
        else
            return;
    }
}

band glia_band(const bands *b, int64_t index) {
    band at = {.first_image = index / b->per_image * b->images, .first_row = index % b->per_image * b->rows};
    at.images = min64(b->images, b->batch - at.first_image);
    at.rows = min64(b->rows, b->cells[0] - at.first_row);
    at.cells = at.images * at.rows * b->cells[1];
    return at;
}

int32_t *glia_cell_table(const job *j, const bands *b, const side *s) {
    int32_t *table = glia_new_table(j, band_cells(b)), *next = table;
    for (int64_t image = 0; table && image < b->images; image++)
        for (int64_t row = 0; row < b->rows; row++)
            for (int64_t column = 0; column < b->cells[1]; column++)
                *next++ = (int32_t)((image * s->size[0] + row * s->step[0]) * row_stride(s) +
                                    column * s->step[1] * s->pixel_stride);
    return table;
}

phase *glia_phases(const job *j, const geometry *g, const bands *b) {
    const int64_t *cell = b->target.step;
    phase *phases = glia_graph_allocate(j->plan->graph, (size_t)(cell[0] * cell[1]), sizeof *phases);
    int32_t *taps = glia_new_table(j, tap_count(g)), *offsets = glia_new_table(j, tap_count(g));
    if (!phases || !taps || !offsets)
        return NULL;
    for (int64_t i = 0; i < cell[0] * cell[1]; i++) { /* each tap belongs to one phase */
        int64_t row = i / cell[1], column = i % cell[1], down, across;
        phase *p = &phases[i];
        *p = (phase){row * row_stride(&b->target) + column * b->target.pixel_stride, 0, taps, offsets};
        for (int32_t tap = 0; tap < tap_count(g); tap++)
            if (tap_shift(g, 0, row, tap / g->size[1], &down) && tap_shift(g, 1, column, tap % g->size[1], &across)) {
                *taps++ = tap;
                *offsets++ = (int32_t)((down - b->source.first[0]) * row_stride(&b->source) +
                                       (across - b->source.first[1]) * b->source.pixel_stride);
                p->count++;
            }
    }
    return phases;
}

/* The part of a band's scratch that lies inside the image: scratch rows and columns from `low` to `high`. */
typedef struct {
    int64_t origin[2], low[2], high[2], size[2];
} overlap;

static overlap overlap_of(const side *s, band at) {
    overlap o = {{at.first_row * s->step[0] + s->first[0], s->first[1]}, .size = {covered(s, 0, at.rows), s->size[1]}};
    for (int i = 0; i < 2; i++) {
        o.low[i] = min64(o.size[i], max64(0, -o.origin[i]));
        o.high[i] = max64(o.low[i], min64(o.size[i], s->of.size[i] - o.origin[i]));
    }
    return o;
}

static int64_t first_pixel(const side *s, const overlap *o, int64_t image, int64_t row) {
    return (image * s->of.size[0] + o->origin[0] + row) * s->of.size[1] + o->origin[1] + o->low[1];
}

/* Runs the side's program on the pixels inside the images, on as many rows at once as are contiguous on both ends. */
static void run_inside(const side *s, worker *w, band at, const overlap *o, range channels, float *scratch) {
    int64_t width = o->high[1] - o->low[1], height = o->high[0] - o->low[0];
    bool skips = s->span[0] < s->step[0], whole_rows = !skips && width == s->size[1] && width == s->of.size[1];
    int64_t rows = whole_rows ? height : 1;
    int64_t together = whole_rows && height == s->size[0] && height == s->of.size[0] ? at.images : 1;
    for (int64_t image = 0; width && image < at.images; image += together)
        for (int64_t row = o->low[0]; row < o->high[0]; row += rows) {
            if (skips && row % s->step[0] >= s->span[0])
                continue;
            patch p = {first_pixel(s, o, at.first_image + image, row), together * rows * width, channels.first,
                       channels.count};
            float *start = scratch + (image * s->size[0] + row) * row_stride(s) + o->low[1] * s->pixel_stride;
            glia_run_program(s->of.program, w, p, (sheet){start, s->pixel_stride});
        }
}

void glia_stage(const side *s, worker *w, band at, range channels, float padding, float *to) {
    overlap o = overlap_of(s, at);
    int64_t stride = row_stride(s), left = o.low[1] * s->pixel_stride, right = o.high[1] * s->pixel_stride;
    sheet value = {&padding, 0};
    for (int64_t image = 0; image < at.images; image++) {
        float *start = to + image * s->size[0] * stride, *inside = start + o.low[0] * stride;
        if (o.low[0])
            w->simd->spread((sheet){start, stride}, value, o.low[0], stride);
        if (left)
            w->simd->spread((sheet){inside, stride}, value, o.high[0] - o.low[0], left);
        if (right < stride)
            w->simd->spread((sheet){inside + right, stride}, value, o.high[0] - o.low[0], stride - right);
        if (o.high[0] < o.size[0])
            w->simd->spread((sheet){start + o.high[0] * stride, stride}, value, o.size[0] - o.high[0], stride);
    }
    run_inside(s, w, at, &o, channels, to);
}

void glia_emit(const side *s, worker *w, band at, range channels, float *from) {
    overlap o = overlap_of(s, at);
    run_inside(s, w, at, &o, channels, from);
}

void glia_look_at(const side *s, worker *w, band at, range channels) {
    overlap o = overlap_of(s, at);
    int64_t rows = (at.images - 1) * s->of.size[0] + o.high[0] - o.low[0];
    if (o.high[0] > o.low[0] && o.high[1] > o.low[1] && s->span[0] >= s->step[0])
        glia_look_ahead(s->of.program, w,
                        (patch){first_pixel(s, &o, at.first_image, o.low[0]),
                                (rows - 1) * s->of.size[1] + o.high[1] - o.low[1], channels.first, channels.count});
}

void glia_multiply_positions(worker *w, product p, const int64_t strides[3]) {
    enum { CACHED_FLOATS = 8000 }; /* for each position; beyond that, they come from the last cache */
    bool spills = strides[0] + strides[1] + strides[2] > CACHED_FLOATS;
    int later = w->ahead.count;
    p.ahead = &w->ahead;
    for (int i = 0; i < TILE_POSITIONS; i++, p.a += strides[0], p.b += strides[1], p.c += strides[2]) {
        w->ahead.count = later = (int)min64(later, w->ahead.count);
        const float *starts[] = {p.a, p.b, p.c};
        for (int j = 0; spills && i + 1 < TILE_POSITIONS && j < 3; j++)
            if (strides[j] > CACHED_FLOATS / 8 && (j < 2 || p.accumulate))
                add_stretch(&w->ahead, (sheet){(float *)starts[j] + strides[j], strides[j]}, 1, strides[j]);
        w->simd->multiply(&p);
    }
}
