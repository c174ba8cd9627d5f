/* Detections as COCO results, which refer to pictures and classes by the ids of a labels file. */
#ifndef GLIA_TASKS_DETECT_COCO_RESULTS_H
#define GLIA_TASKS_DETECT_COCO_RESULTS_H

#include "data/boxes/annotations.h"
#include "tasks/answers.h"

/* Start it as {0}. */
typedef struct {
    const glia_model *model;
    annotations labels; /* those that lie with the input, if they are COCO's */
    vocabulary paths;   /* of their pictures */
    int64_t *ids;       /* by path */
} coco_results;

bool glia_coco_results_open(coco_results *c, const glia_model *model, const char *input, glia_error *error);
void glia_coco_results_close(coco_results *c);

/* Of `size`, it reads the width and height. */
bool glia_coco_results_add(const coco_results *c, answer_writer *writer, const char *file, const glia_pixels *size,
                           const glia_answer *answer, glia_error *error);

#endif
