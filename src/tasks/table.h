/* Finding tasks, and opening models for them. */
#ifndef GLIA_TASKS_TABLE_H
#define GLIA_TASKS_TABLE_H

#include "data/walk.h"
#include "tasks/predictor.h"
#include "train/task.h"

/* The row for that kind of input. */
const task *glia_task_find(const char *name, const char *input, glia_error *error);

/* The row that the setting "input" names, or else the first that recognises the data. */
const task *glia_task_for_data(const char *name, const char *data, const glia_settings *settings, glia_error *error);

/* glia_find_split, where CSV files are the parts only if the task can read them. */
bool glia_task_split(const char *name, const char *data, const glia_settings *settings, data_split *split,
                     glia_error *error);

/* glia_model_open, which also gives the model's row and takes the keys of `more` (which may be NULL). */
glia_model *glia_open_with_task(const char *name, glia_options options, const glia_setting *more, const task **t,
                                glia_error *error);

/* Starts a zeroed job that follows a model, which must outlive it. */
bool glia_job_for_model(job *j, const glia_model *model, const task *t, glia_options options, glia_error *error);

#endif
