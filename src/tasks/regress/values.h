/* What regression shares across kinds of input: the target's scale, the loss, scores and report. */
#ifndef GLIA_TASKS_VALUES_H
#define GLIA_TASKS_VALUES_H

#include "train/task.h"

/* Keep one, zeroed, in the task's state, and set `targets`; they stay the task's. */
typedef struct {
    const double *targets; /* [examples] */
    double *predictions;   /* [held_out.count], from the last scoring */
} regression;

/* For splitting: which range of the target each example is in. To be freed. */
int32_t *glia_values_strata(const double *targets, size_t count, glia_error *error);

/* In `read`, after splitting, unless `trained`: records the mean and the spread of the training targets. The network
 * learns them divided by the spread, and less the mean if `centred`. */
bool glia_values_record(job *j, const regression *r, bool centred, glia_error *error);

/* A value is the network's output times `scale`, plus `offset`. */
typedef struct {
    double offset, scale;
} value_scaling;

value_scaling glia_values_scaling(const job *j);

/* The rest of `build`: the network over `input`, the output "value" [batch, 1] in the target's units, and the loss. */
glia_loss glia_values_build(job *j, glia_scope scope, glia_tensor *input);

/* The rest of `fill`: the targets, if the batch is for training. `r` may be NULL if the batch has no examples. */
bool glia_values_fill(const job *j, const regression *r, batch *b, glia_error *error);

/* The graph's values for these examples; to be freed. */
double *glia_values_infer(job *j, example_list examples, glia_error *error);

/* All of `score`: "rmse", "mae" and "r2". It takes over `predictions` [held_out.count]; NULL means that making them
 * failed. */
bool glia_values_score(const job *j, regression *r, double *predictions, bool full, json_t *scores, glia_error *error);

/* Predicted against true, and the residuals. */
bool glia_values_report(const job *j, const regression *r, page *p, glia_error *error);

void glia_values_free(regression *r);

#endif
