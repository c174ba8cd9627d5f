/* The vector primitives for sequences and tables of rows. They touch only the columns that they are given. */
#ifndef GLIA_CPU_SEQUENCE_SIMD_H
#define GLIA_CPU_SEQUENCE_SIMD_H

#include "ops/sequence.h"

/* One step of one sequence. Each array has a block of `hidden` values for each gate or kept value. */
typedef struct {
    int64_t hidden;
    float *h, *c;                 /* the running state, or its gradient */
    float *outputs, *kept;        /* going forwards, written, and `kept` may be NULL; going backwards, read */
    float *projected, *recurrent; /* each gate's two shares: read going forwards; their gradients, going backwards */
    const float *bias;
} cell_step;

enum { MOST_CONTRASTED = 112 }; /* rows */

typedef struct sequence_simd {
    void (*cells[2][GLIA_RNN + 1])(const cell_step *s); /* forwards, then backwards */
    void (*crf_loss)(const operands *k, int64_t example);
    void (*crf_decode)(const operands *k, int64_t example);
    void (*ctc_loss)(const operands *k, int64_t example);
    void (*token_loss)(const operands *k, int64_t row);
    void (*max_over_time)(const operands *k, int64_t example);
    void (*unconvolve_max)(const operands *k, int64_t item);
    void (*update_row)(const row_update *u, const float *g, float *weight, float *mean, float *square, int64_t width);

    /* For word vectors. */
    float (*dot)(const float *x, const float *y, int64_t width);
    void (*mean_of_rows)(float *const *rows, int count, int64_t width, float *mean);
    /* A step of logistic regression that tells the first of `rows` from the rest by their dots with x. Each of
     * `learners`, which may include x, takes the step of x. */
    void (*contrast)(const float *x, float *const *rows, int count, int64_t width, float rate, float *const *learners,
                     int learner_count);
    /* At once, x gains gains[0] * y and y gains gains[1] * x. */
    void (*approach)(float *x, float *y, int64_t width, const float *gains);
} sequence_simd;

#endif
