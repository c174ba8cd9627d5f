/* A plan's pointwise program in the form that one GPU kernel interprets.
 *
 * A thread takes four neighbouring columns of the program's grid, in some of its rows, and keeps each value in a slot
 * of its block's shared memory. A block is `height` rows of `width` threads. The blocks that have the same columns
 * split the rows into parts, and a reduction leaves a record for each part, which a second kernel adds up in a fixed
 * order. */
#ifndef GLIA_CUDA_SWEEP_H
#define GLIA_CUDA_SWEEP_H

#include "graph/plan.h"
#include "ops/elementwise.h"

GLIA_BEGIN

enum { LANES = 4, WORKSPACE_ALIGNMENT = 256 };

typedef struct __attribute__((aligned(16))) {
    float at[LANES];
} lanes;

/* Codes beyond the rows of the elementwise table. */
enum { SWEEP_LOAD = ELEMENTWISE_COUNT, SWEEP_STORE, SWEEP_SUM, SWEEP_MOMENTS };

/* Of a and b, moments keep their sums and the sum of their products. */
enum { MOMENT_COUNT = 3 };

typedef struct {
    uint8_t code, in[MAX_ARGUMENTS], out; /* slots; moments take MOMENT_COUNT from `out` */
    uint8_t column_stride;
    bool whole; /* four columns move as one */
    union {
        float *data;
        double *records; /* [1 or MOMENT_COUNT, columns, parts] */
        float settings[2];
    };
    int64_t row_stride, image_gap; /* what each image adds beyond its rows' strides */
} sweep_operation;

typedef struct {
    int64_t rows, columns, image_rows; /* image_rows is 0 if no tensor has gaps between images */
    int width, height, parts;
    int fixed_count, load_count, count; /* loads come first, and of those the ones that are the same in every row */
    bool reduces;
    sweep_operation operations[MAX_INSTRUCTIONS];
} sweep;

/* What finishes one reduction. */
typedef struct {
    const double *records; /* [1 or MOMENT_COUNT, outputs, count] */
    int64_t outputs, count, rows;
    float *first, *second; /* the sum and NULL, or the mean and the covariance */
} sweep_total;

typedef struct {
    sweep kernel; /* its count is 0 if there is nothing to do */
    int64_t column_blocks;
    size_t shared_bytes, workspace_bytes;
    float *result; /* where the step's own kernel is to write, densely */

    bool staged; /* the result goes to the workspace and not straight to its tensor */
    const instruction *sources[MAX_INSTRUCTIONS];
} sweep_job;

/* For a step's epilogue. The plan's graph owns it. */
sweep_job *glia_sweep_create(plan *p, const program *source);

/* Gives it the addresses that the tensors have now. */
void glia_sweep_attach(sweep_job *j, char *workspace);

/* False unless that operation is a reduction. */
bool glia_sweep_total(const sweep_job *j, int operation, sweep_total *total);

GLIA_END
#endif
