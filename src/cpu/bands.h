/* A kernel works on one band of images at a time: it stages the band's source, padded, in a thread's scratch memory,
 * running the load program on the way; computes there; and sends the result through the epilogue.
 *
 * Along each axis the target is divided into cells. A cell is one pixel going forwards, a stride of pixels going
 * backwards, and a tile's outputs under Winograd. A band is some rows of cells of one image, or some whole images. */
#ifndef GLIA_CPU_BANDS_H
#define GLIA_CPU_BANDS_H

#include "cpu/geometry.h"

/* How one side's pixels lie under the cells: cell i covers `span` pixels from i * step + first. */
typedef struct {
    images of;
    int64_t step[2], first[2], span[2];
    int64_t size[2];      /* the pixels that a full band has in scratch, for each image */
    int64_t pixel_stride; /* in scratch; the kernel sets it */
} side;

typedef struct {
    side source, target;
    int64_t batch, cells[2];
    int64_t images, rows; /* in a full band */
    int64_t per_image, count;
} bands;

typedef struct {
    int64_t first_image, images, first_row, rows, cells;
} band;

/* With a `tile` above 0, cells are that many pixels on a side. */
bands glia_cells(const geometry *g, int64_t tile);

/* Cuts them into nearly equal bands of about `most` cells or fewer, but at least a row. */
void glia_cut_bands(bands *b, int64_t most);

/* Cuts them for a kernel that takes each channel on its own, and returns how many channels to take at a time. */
int64_t glia_cut_channelwise(bands *b, int64_t channels);

/* Cuts the bands smaller and narrows `width`, the channels of a task, until the threads have even shares. Narrowing
 * comes first where it repeats less: where the weights outweigh the source. */
void glia_share_out(bands *b, const job *j, const geometry *g, double cycles, int64_t channels, int64_t *width);

band glia_band(const bands *b, int64_t index);

static inline int64_t band_cells(const bands *b) {
    return b->images * b->rows * b->cells[1];
}

static inline int64_t row_stride(const side *s) {
    return s->size[1] * s->pixel_stride;
}

static inline int64_t band_floats(const bands *b, const side *s) {
    return b->images * s->size[0] * row_stride(s);
}

/* A stride that holds `floats` and is an odd number of cache lines, so that a tile's positions use all cache sets. */
static inline int64_t position_stride(int64_t floats) {
    return (divide_up(floats, WIDEST_LANES) | 1) * WIDEST_LANES;
}

static inline double winograd_operations(const geometry *g, const bands *b) {
    return 2.0 * TILE_POSITIONS * (double)(b->batch * b->cells[0] * b->cells[1]) *
           (double)(g->groups * g->source.channels * g->target.channels);
}

/* Runs a product for each of a tile's positions, whose a, b and c are `strides` apart. */
void glia_multiply_positions(worker *w, product p, const int64_t strides[3]);

/* Where each cell of a full band starts in a side's scratch. A smaller band's cells are the first ones. */
int32_t *glia_cell_table(const job *j, const bands *b, const side *s);

/* The pixels of a cell that share their taps. Going backwards with a stride, a cell has several. */
typedef struct {
    int64_t offset; /* within a cell of the target's scratch */
    int count;
    int32_t *taps, *offsets; /* each tap's index, and where it reads within a cell of the source's scratch */
} phase;

/* There are step[0] * step[1] of the target's. */
phase *glia_phases(const job *j, const geometry *g, const bands *b);

typedef struct {
    int64_t first, count;
} range;

static inline range range_at(int64_t index, int64_t length, int64_t total) {
    return (range){index * length, min64(length, total - index * length)};
}

void glia_stage(const side *s, worker *w, band at, range channels, float padding, float *to);
void glia_emit(const side *s, worker *w, band at, range channels, float *from);

/* Adds the memory that staging or emitting will touch to the worker's lookahead. */
void glia_look_at(const side *s, worker *w, band at, range channels);

#endif
