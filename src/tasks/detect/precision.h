/* Average precision as COCO defines it: over 101 recalls and ten overlaps, with each picture's best 100 detections of
 * each class. */
#ifndef GLIA_TASKS_DETECT_PRECISION_H
#define GLIA_TASKS_DETECT_PRECISION_H

#include "data/boxes/annotations.h"

#include <glia/model.h>

enum { OVERLAPS = 10, RECALLS = 101 };

/* What became of one detection. The sets have a bit for each overlap, from 0.5 up. */
typedef struct {
    float score;
    int32_t label;
    size_t picture, order;
    uint16_t right, wrong; /* in neither, it fell on an ignored object */
} verdict;

/* Start it as {classes, by_mask}. */
typedef struct {
    size_t classes;
    bool by_mask;    /* compare masks in place of boxes */
    size_t *objects; /* [classes]: those that are not ignored */
    verdict *verdicts;
    size_t count, capacity;
} tally;

/* The answer's boxes come best first. `number` is the caller's own for the picture. */
bool glia_tally_add(tally *t, const labelled_picture *truth, size_t number, const glia_answer *answer,
                    glia_error *error);
void glia_tally_free(tally *t);

typedef struct {
    double ap50, ap;            /* NaN for a class with no objects */
    double precisions[RECALLS]; /* at an overlap of 0.5 */
} class_precision;

/* Fills one for each class, and `mean` over those that have objects. */
void glia_tally_precision(tally *t, class_precision *each, class_precision *mean);

typedef struct {
    double threshold, precision, recall, f1; /* at an overlap of 0.5, over all classes */
} operating_point;

operating_point glia_tally_at(const tally *t, double threshold);

/* The threshold with the best F1, half way to the next score. */
double glia_tally_threshold(tally *t);

#endif
