/* From a network's detections to boxes in a picture's own pixels. Part of libglia-core. */
#ifndef GLIA_TASKS_DETECT_DETECTOR_H
#define GLIA_TASKS_DETECT_DETECTOR_H

#include "base/pool.h"
#include "data/image_prep.h"
#include "data/outline.h"
#include "data/proposals/search.h"
#include "tasks/predictor.h"

#include <math.h>

#define PROPOSALS_INPUT "proposals"

enum { DETECTION_COLUMNS = 6 }; /* before those of its mask */

typedef struct {
    image_prep prep;
    const json_t *classes;
    float threshold;
    int count;             /* of detections in each picture */
    int mask_side;         /* 0 if the network gives no masks */
    bool joins;            /* the network's detections are slices of lines */
    search_options search; /* with a count of 0 unless the network takes proposals */
} detector;

/* The record and the graph are untrusted, and must outlive the detector. The settings are "threshold" and "proposals".
 */
bool glia_detector_open(detector *d, const json_t *record, const glia_graph *graph, const glia_settings *settings,
                        glia_error *error);

/* Fills `boxes` [count, options.count] for prepared pictures. */
bool glia_search_pictures(const image_prep *prep, const float *values, size_t count, search_options options, box *boxes,
                          thread_pool *pool, glia_error *error);

/* The detections of prepared pictures, which last until the context's next run. */
const float *glia_detector_run(const detector *d, const glia_graph *graph, glia_context *context, const float *values,
                               const box *proposals, size_t count, glia_error *error);

/* Floats in one picture's detections. */
static inline size_t detector_width(const detector *d) {
    return (size_t)d->count * (DETECTION_COLUMNS + (size_t)d->mask_side * (size_t)d->mask_side);
}

/* Fills the answer for a picture of this size with the detections that reach the threshold, kept in `memory`. */
bool glia_detector_answer(const detector *d, const float *detections, int width, int height, region *memory,
                          glia_answer *answer, glia_error *error);

/* Runs a model on prepared pictures. Of `pictures`, it reads only the sizes; one of no size gets no boxes. */
bool glia_detect(glia_predictor *predictor, const detector *d, const float *values, const glia_pixels *pictures,
                 size_t count, glia_answer *answers, glia_error *error);

/* From a source's pixels to those of a target of this size that a view of it fills. Mirroring leaves x1 above x2. */
box glia_box_through(box b, image_view view, int width, int height);

/* The nearest side that the cells of a classifier's last map fill. */
static inline int whole_cells(double pixels) {
    constexpr int cell = 32;
    return cell * (int)fmax(1, round(fmin(pixels, MAX_IMAGE_SIDE) / cell));
}

static inline box box_of(const glia_box *b) {
    return (box){b->x1, b->y1, b->x2, b->y2};
}

/* It borrows the runs. */
static inline outline outline_of(const glia_box *b, int width, int height) {
    return (outline){width, height, (pixel_run *)b->runs, b->run_count};
}

#endif
