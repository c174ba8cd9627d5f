/* What a run keeps: the best weights so far, and the state from which it can go on exactly.
 *
 * The model file alone says which epoch is best, and it is written before the state. If a run is killed between the
 * two, resuming repeats epochs of which none beats that model, so the result is the same. */
#ifndef GLIA_TRAIN_CHECKPOINT_H
#define GLIA_TRAIN_CHECKPOINT_H

#include "train/folder.h"
#include "train/job.h"

/* Where a model's record keeps its epoch's scores, once a last stage has changed "validation". */
#define EPOCH_SCORES "epoch_validation"

/* With the store, all that the next step depends on. */
typedef struct {
    json_int_t step;               /* taken in all */
    json_int_t epoch, position;    /* whole epochs, and steps into the next */
    double loss_sum, rate;         /* over those steps; at the last */
    double seconds, setup_seconds; /* of the run so far; before its first step */
    int epoch_limit;               /* as last asked for */
    double time_limit;
    json_int_t extended_at; /* the epoch at which a limit last changed; patience starts afresh there */
} run_state;

/* Set the first three and zero the rest. */
typedef struct {
    job *j;
    const run_folder *folder;
    json_t *history;
    run_state state;
    glia_store *best;
    bool unsaved; /* `best` is newer than the model file */
} checkpoint;

/* Refuses a folder whose state the job cannot go on from. It changes nothing. */
bool glia_checkpoint_check(job *j, const run_folder *folder, glia_error *error);

/* Reads whatever the folder has into the job's store and record, `history`, `state` and `best`. */
bool glia_checkpoint_restore(checkpoint *c, glia_error *error);

/* Takes the job's weights as the best, with their scores. Weights that are not finite are GLIA_ERROR_NUMERIC. */
bool glia_checkpoint_keep(checkpoint *c, json_t *scores, glia_error *error);

/* Exchanges the weights with the averages that the optimiser keeps, if it does. */
bool glia_swap_averages(glia_store *store, glia_error *error);

/* 0 until an epoch has ended. */
int64_t glia_checkpoint_best_epoch(const checkpoint *c);

/* Writes the model, the state and the metrics. Until an epoch has ended, the model is the weights as they stand. */
bool glia_checkpoint_save(checkpoint *c, glia_error *error);
bool glia_checkpoint_save_model(checkpoint *c, glia_error *error);

/* Puts the best weights in the job's store. */
bool glia_checkpoint_use_best(const checkpoint *c, glia_error *error);

void glia_checkpoint_free(checkpoint *c);

#endif
