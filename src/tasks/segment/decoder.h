/* Segmenting pictures in memory, for predicting and for scoring alike. Part of libglia-core. */
#ifndef GLIA_TASKS_SEGMENT_DECODER_H
#define GLIA_TASKS_SEGMENT_DECODER_H

#include "data/masks/planes.h"

#include <glia/progress.h>
#include <glia/settings.h>

/* Networks see sides that are multiples of this, so that halving them is exact and all tiles share one grid. */
enum { SIDE_UNIT = 32 };

#define TILE_SETTING \
    {"tile", GLIA_SETTING_INTEGER, "1024", "larger images are segmented in overlapping tiles of this side", 128, 16384}
#define SEGMENT_SIZE_SETTING \
    {"size", GLIA_SETTING_TEXT, NULL, "resize every image to this, as N or WxH; by default each keeps its own"}

/* A model's state. */
typedef struct {
    working_scale scale;
    mask_legend legend;
    int tile;
    glia_tensor *input, *scores; /* [1, height, width, channels] and [1, height, width, classes] */
} segmenter;

/* Follows "size" and "tile". */
bool glia_segmenter_configure(segmenter *s, const glia_settings *settings, glia_error *error);

/* The record is untrusted. */
bool glia_segmenter_from_record(segmenter *s, const json_t *record, glia_error *error);
bool glia_segmenter_to_record(const segmenter *s, json_t *record, glia_error *error);

/* Finds the two ends of the graph, adding a node to it. */
bool glia_segmenter_attach(segmenter *s, glia_graph *graph, glia_error *error);

/* Each gives a new plane of class numbers of its picture's size, which the caller frees even after a failure. The first
 * takes a picture at its working size. */
bool glia_segment_working(const segmenter *s, glia_context *context, const image *working, glia_monitor monitor,
                          image *labels, glia_error *error);
bool glia_segment_picture(const segmenter *s, glia_context *context, const image *picture, glia_monitor monitor,
                          image *labels, glia_error *error);

#endif
