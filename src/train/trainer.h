/* The one trainer: epochs, the schedule, validation, the best model, checkpoints and resuming. */
#ifndef GLIA_TRAIN_TRAINER_H
#define GLIA_TRAIN_TRAINER_H

#include "train/folder.h"
#include "train/job.h"

/* Trains a job that has read its data, going on from the folder's state if it has one. `started` is glia_now() at the
 * start of the call. It adds a row per epoch to `history`, writes the model file and leaves its weights in the store.
 */
bool glia_train_steps(job *j, const run_folder *folder, double started, json_t *history, glia_error *error);

/* Builds the graphs and fails as training would if a step cannot fit in memory. */
bool glia_train_rehearse(job *j, glia_error *error);

/* The members of `scores` that are numbers, as a new object. */
json_t *glia_plain_scores(json_t *scores);

#endif
