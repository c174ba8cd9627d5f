/* What tasks share when their examples are the caller's arrays: `examples` in the job, and "array" in the record. */
#ifndef GLIA_TASKS_ARRAYS_H
#define GLIA_TASKS_ARRAYS_H

#include "train/task.h"

/* Fails, saying why the model with this record has no use for files. */
bool glia_arrays_refuse_files(const json_t *record, glia_error *error);

/* Starts `read`: checks the arrays, whose targets must be of this type, and records an example's shape. */
bool glia_arrays_check(job *j, glia_type targets, glia_error *error);

/* Then, with problem.outputs set: splits the examples and chooses the network. `strata` may be NULL. */
bool glia_arrays_split(job *j, const int32_t *strata, glia_error *error);

/* Start `build` and `fill`. The input is called "input". */
glia_tensor *glia_arrays_input(const job *j, glia_graph *graph);
bool glia_arrays_fill(const job *j, batch *b, glia_error *error);

#endif
