/* The vector primitives. simd/ holds their one source, which is compiled for each instruction set. All that is above
 * them, such as blocking and threads, is the same for every set. */
#ifndef GLIA_CPU_SIMD_H
#define GLIA_CPU_SIMD_H

#include "cpu/lookahead.h"
#include "ops/elementwise.h"

enum { WIDEST_LANES = 16, MOST_DOT_COLUMNS = 3 };

/* These touch only the rows and columns that they are given. */
typedef void map_function(const sheet *out, const sheet *a, const sheet *b, const sheet *c, int64_t rows,
                          int64_t columns, const float *attributes);
typedef void sheet_function(sheet out, sheet in, int64_t rows, int64_t columns);

/* For each column of some rows: how many, a pivot near each input's mean, and the sums of their differences from it. */
enum { MOMENT_COUNT, MOMENT_PIVOT_A, MOMENT_PIVOT_B, MOMENT_A, MOMENT_B, MOMENT_AB, MOMENT_ROWS };

/* The primitives from here on work on scratch memory, in whole vectors: they read and write up to the next multiple of
 * the lanes past the columns that they are given. */

/* c[c_rows[i] + j] = the sum over blocks n and steps k of a[a_rows[i] + a_blocks[n] + k * a_step] * b[n * depth +
 * k][j]. b is in panels of columns that are `b_panel` apart, with `b_step` between the rows of each. */
typedef struct {
    const float *a, *b;
    float *c;
    const int32_t *a_rows, *a_blocks, *c_rows;
    int64_t a_step, b_step, b_panel;
    int rows, columns, blocks, depth;
    bool accumulate;
    lookahead *ahead; /* may be NULL */
} product;

typedef enum {
    SLIDE_WEIGH,  /* the sum over taps of a times b[tap] */
    SLIDE_SUM,    /* the sum over taps of a */
    SLIDE_MAX,    /* the largest of a, with its tap in `which` */
    SLIDE_SELECT, /* the sum over taps of a where `which`, laid out like a, names the tap */
    SLIDE_LEARN,  /* the other way round: b[tap] gains the sum over pixels of a times c */
    SLIDE_KINDS,
} slide_kind;

/* Each channel on its own: for pixel i, c[c_rows[i]] from a[a_rows[i] + a_taps[n]], whose tap is taps[n]. */
typedef struct {
    float *a, *c, *which;
    sheet b;
    const int32_t *a_rows, *c_rows, *a_taps, *taps;
    int pixels, channels, tap_count;
    lookahead *ahead;
} slide;

/* Pixel i of c is the sum, for n from starts[i] to starts[i + 1], of weights[n] times the pixel at a + offsets[n].
 * Unmixing adds c to a by the same weights. Unlike their neighbours, both touch only the channels that they are given.
 */
typedef struct {
    float *a;
    sheet c;
    const int32_t *starts, *offsets;
    const float *weights;
    int pixels, channels;
} mixture;

/* Winograd's transforms go between `count` squares of pixels and as many tiles of 6 x 6 positions. */
enum { TILE_SIDE = 6, TILE_POSITIONS = TILE_SIDE * TILE_SIDE };

typedef struct {
    float *pixels, *tiles;
    const int32_t *squares; /* where each square starts */
    int64_t row_stride, pixel_stride, position_stride, tile_stride;
    int count, channels;
} tiling;

typedef void transform_function(const tiling *t);

/* For a kernel of `size` squared, whose tiles give (7 - size) squared outputs. */
typedef struct {
    int size;
    transform_function *from_weights, *to_outputs;  /* forward */
    transform_function *from_gradient, *to_weights; /* for the weights' gradient */
} winograd_form;

typedef struct {
    const char *name;
    int lanes, panel;         /* the floats in a vector, and the columns in a panel of a product's b */
    map_function *const *map; /* by the row of the elementwise table */
    sheet_function *copy;
    sheet_function *transpose;       /* `in` has the rows and columns */
    sheet_function *spread;          /* each row's first value, across that row */
    sheet_function *fold_rows[2];    /* each row into out's one row: by sum, or by maximum */
    sheet_function *fold_columns[2]; /* each row into its first value in `out`, likewise */
    void (*moments)(sheet record, sheet a, sheet b, int64_t rows, int64_t columns);
    void (*multiply)(const product *p);
    /* The same with vectors along the depth, which the lanes divide. Each column of b is a panel, and steps are 1. */
    void (*dot)(const product *p);
    void (*slide[SLIDE_KINDS])(const slide *s);
    void (*mix)(const mixture *m), (*unmix)(const mixture *m);
    transform_function *from_inputs;
    winograd_form forms[2];
    const struct sequence_simd *sequence;
} simd;

/* The fastest that the processor has, or the one that GLIA_ISA names. */
const simd *glia_choose_simd(glia_error *error);

#endif
