/* What the processor runs for one step: up to two stages of tasks. A kernel's own job starts with this one. */
#ifndef GLIA_CPU_JOB_H
#define GLIA_CPU_JOB_H

#include "cpu/program.h"

typedef struct job job;
typedef void task_function(const job *j, worker *w, int64_t task);

struct job {
    plan *plan;
    step *step;
    const simd *simd;
    int threads;
    cpu_program *loads[MAX_ARGUMENTS], *epilogue;
    struct {
        task_function *run;
        int64_t count;
    } stages[2];
    int64_t parts;                           /* of the rows, for the epilogue's reductions */
    size_t scratch_floats, workspace_floats; /* the kernel's own */
};

/* Each of these makes the job for a step of its ops from `base`, which has all but the stages and what follows them.
 * NULL leaves the step to the next that may take it, and at last to the reference kernel. */
typedef job *kernel_function(const job *base);
kernel_function glia_pointwise_job, glia_copy_job, glia_reduce_job, glia_direct_job, glia_winograd_job, glia_slide_job,
    glia_weight_gradient_job, glia_recurrent_job, glia_resize_job, glia_align_job, glia_region_pool_job,
    glia_sequence_job, glia_batch_product_job, glia_reference_job;

/* A copy of `base` at the start of `bytes` zeroed bytes. */
void *glia_new_job(const job *base, size_t bytes, const char *kernel);

/* Reserves room, aligned and with a vector to spare, at the end of `total`, and returns where it starts. */
size_t glia_reserve(size_t *total, int64_t floats);

/* Offsets that a job keeps for its primitives. */
int32_t *glia_new_table(const job *j, int64_t count);
int32_t *glia_even_table(const job *j, int64_t count, int64_t stride);

/* How many tasks work of about this many processor cycles is worth, of `most`. */
int64_t glia_task_count(const job *j, double cycles, int64_t most);

/* Where piece `index` starts, of `count` items in `pieces` nearly equal ones. */
static inline int64_t piece_start(int64_t count, int64_t pieces, int64_t index) {
    return count * index / pieces;
}

/* The length, a multiple of `unit`, that cuts `count` into the fewest nearly equal pieces of at most about `most`. */
static inline int64_t even_length(int64_t count, int64_t most, int64_t unit) {
    int64_t pieces = divide_up(count, max64(unit, most / unit * unit));
    return min64(count, round_up(divide_up(count, pieces), unit));
}

/* A task calls this before it runs the epilogue on some columns of one part of the rows. */
static inline void start_part(const job *j, worker *w, int64_t part, int64_t first_column, int64_t columns) {
    glia_start_records(j->epilogue, w, w->workspace + j->workspace_floats, part, first_column, columns);
}

bool glia_measure_peak(const simd *set, thread_pool *pool, double *operations, double *bytes, glia_error *error);

#endif
