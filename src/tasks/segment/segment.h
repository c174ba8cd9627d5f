/* The state of the segment task, shared by the files that read, train, score and predict. */
#ifndef GLIA_TASKS_SEGMENT_SEGMENT_H
#define GLIA_TASKS_SEGMENT_SEGMENT_H

#include "data/masks/mask_set.h"
#include "tasks/segment/decoder.h"
#include "train/task.h"

/* Pixels of one class among those that are scored. */
typedef struct {
    int64_t truth, predicted, both;
} class_overlap;

typedef struct {
    size_t example;
    double accuracy;
} scored_picture;

/* A large picture is in the job's training list several times: as its number plus multiples of the pictures' count. */
typedef struct {
    mask_set set; /* when scoring, its legend may go on past the model's */
    segmenter model;
    float class_weights[MOST_MASK_CLASSES];
    class_overlap overlaps[MOST_MASK_CLASSES];
    scored_picture *scored; /* [held out], after scoring in full */
} segment_task;

bool glia_segment_read(job *j, glia_error *error);
bool glia_segment_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_segment_report(job *j, page *p, glia_error *error);
bool glia_segment_preview(job *j, page *p, glia_error *error);
bool glia_segment_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer,
                          glia_error *error);

/* NaN for a class that is in neither the truth nor the answers. */
static inline double overlap_iou(class_overlap o) {
    return (double)o.both / (double)(o.truth + o.predicted - o.both);
}

/* Fills `target`, which is 8-bit RGB of the picture's size, with the picture under a share `opacity` of its classes'
 * tints. Below 1, a black tint leaves it as it is. */
void glia_overlay(const segmenter *s, const image *picture, const image *labels, float opacity, const image *target);

#endif
