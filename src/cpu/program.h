/* Runs a plan's pointwise programs, a chunk that fits the first cache at a time. */
#ifndef GLIA_CPU_PROGRAM_H
#define GLIA_CPU_PROGRAM_H

#include "cpu/simd.h"
#include "graph/plan.h"

typedef struct cpu_program cpu_program;

/* Some rows and columns of a program's grid. Rows count on from one image to the next. */
typedef struct {
    int64_t first_row, rows, first_column, columns;
} patch;

/* One thread, within one task. */
typedef struct {
    const simd *simd;
    float *temporaries; /* for programs */
    float *scratch;     /* for the kernel */
    float *workspace;   /* for the kernel; shared with the other threads */
    float *records;     /* where the epilogue's reductions go */
    lookahead ahead;
} worker;

/* A load leaves its last value in the buffer that it is run with. An epilogue takes the kernel's result from it. */
cpu_program *glia_compile(glia_graph *graph, const simd *set, const program *source, bool is_load);

/* A program that only moves a tensor, in its own order, into the buffer or out of it. */
cpu_program *glia_compile_move(glia_graph *graph, const simd *set, glia_tensor *tensor, bool is_load);

void glia_run_program(const cpu_program *p, worker *w, patch part, sheet buffer);

/* Adds the memory that running it would read or write to the worker's lookahead. */
void glia_look_ahead(const cpu_program *p, worker *w, patch part);

/* The tensor that a load merely copies, or NULL if it computes. */
const glia_tensor *glia_plain_source(const cpu_program *p, int64_t *row_stride);

/* Floats of temporaries for a thread, and of records for each part of the rows that is reduced on its own. */
size_t glia_temporary_floats(const cpu_program *p);
size_t glia_record_floats(const cpu_program *p);

/* Makes the worker's reductions go to one part's records, and clears some columns of those. Tasks that share a part
 * must differ in their columns. */
void glia_start_records(const cpu_program *p, worker *w, float *records, int64_t part, int64_t first_column,
                        int64_t columns);

/* Combines the parts' records, in a fixed order, into the reductions' outputs. */
void glia_finish_records(const cpu_program *p, const float *records, int64_t parts);

#endif
