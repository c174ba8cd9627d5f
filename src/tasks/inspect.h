/* What info and bench look at: a model, or a network from the catalogue with no data. */
#ifndef GLIA_TASKS_INSPECT_H
#define GLIA_TASKS_INSPECT_H

#include "tasks/predictor.h"
#include "train/job.h"

/* Start it as {0}. */
typedef struct {
    glia_model *model; /* NULL for a bare network */
    job job;           /* with its inference graph */
    runner runner;
} subject;

/* `more` lists the keys that the call takes for a model, and `bare` all that it adds for a network. */
bool glia_subject_open(subject *s, const char *name, const glia_setting *more, const glia_setting *bare,
                       glia_options options, glia_error *error);

/* Points the runner at the inference graph's answer. */
bool glia_subject_forward(subject *s, glia_error *error);
void glia_subject_close(subject *s);

/* A row for `bare`. */
#define BARE_CLASSES_SETTING {"classes", GLIA_SETTING_INTEGER, NULL, "how many outputs a bare network has", 1, 1 << 24}

/* Such as "64x56x56", leaving out the first `skipped` axes. */
json_t *glia_shape_json(glia_shape shape, int skipped);

#endif
