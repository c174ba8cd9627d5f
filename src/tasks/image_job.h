/* What every task on images does with its job's preparation. */
#ifndef GLIA_TASKS_IMAGE_JOB_H
#define GLIA_TASKS_IMAGE_JOB_H

#include "data/image_settings.h"
#include "train/task.h"

/* Weights bring their channels, filter and statistics. A glia model's size and fit hold too, if it is of this task.
 * Published weights were scored on centre crops, which could cut away what the new data is about. */
bool glia_job_follow_weights(const job *j, image_prep *prep, glia_error *error);

/* For `imagine`: the model's preparation, or one for the problem and the settings. It updates the problem. */
bool glia_job_imagine_image(job *j, image_prep *prep, glia_error *error);

#endif
