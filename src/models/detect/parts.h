/* What the detectors share. Each gives its detections as `logits`. In a training scope it adds the input "truth", as
 * glia/boxes.h describes it, and gives `loss`. */
#ifndef GLIA_MODELS_DETECT_PARTS_H
#define GLIA_MODELS_DETECT_PARTS_H

#include "models/image/parts.h"

#include <glia/boxes.h>

#define DETECTOR(side) \
    .task = "detect", .input = GLIA_INPUT_IMAGE, .smallest_size = 32, \
    .paper_problem = {.channels = 3, .height = (side), .width = (side), .outputs = 20}

/* clang-format off */
#define DETECTOR_BACKBONE_SETTINGS \
    GLIA_BACKBONE_SETTING("resnet18"), \
    {"width", GLIA_SETTING_NUMBER, NULL, "multiplies the backbone's channels; 0.5 for the default from scratch", 0.01, 16}
#define DETECTOR_SETTINGS(overlap) \
    DETECTOR_BACKBONE_SETTINGS, \
    {"detections", GLIA_SETTING_INTEGER, NULL, "the most boxes in an image; 100, or more for crowded data", 1, 10000}, \
    {"overlap", GLIA_SETTING_NUMBER, overlap, "a box that overlaps a better one of its class by more is dropped", 0, 1}
#define ANCHOR_SETTINGS \
    {"anchors", GLIA_SETTING_NUMBERS, NULL, "widths and heights in pixels, in pairs; fitted to the objects", 1, 1e5}, \
    {"voting", GLIA_SETTING_NUMBER, "0.6", "average each box with those that overlap it by more; 0 for none", 0, 1}
/* clang-format on */

enum { MOST_ANCHOR_SIZES = 24 };

typedef struct {
    int count;
    int sizes[MOST_ANCHOR_SIZES][2];
} anchor_sizes;

/* The setting's, or with no data a range that suits the input. */
anchor_sizes glia_anchor_sizes(glia_graph *graph, const glia_blueprint *blueprint);

/* Which map suits an anchor of this size: it spans two to four of its cells. */
int glia_anchor_level(const int size[2]);

/* The first of the maps from `level` on, whose own level it sets. Past the backbone's last, it adds layers. */
glia_tensor *glia_map_from(glia_scope s, glia_built *backbone, int *level);

/* Predictions for `anchors` anchors in each cell, from one convolution. */
glia_tensor *glia_predict_boxes(glia_scope s, const char *name, glia_tensor *map, int size, int anchors, int classes);

/* A constant of at most five values. */
glia_tensor *glia_vector_of(glia_graph *graph, const float *values, size_t count);

glia_tensor *glia_truth(glia_scope s);
glia_tensor *glia_detections(glia_tensor *candidates, const glia_blueprint *blueprint);

/* The sum of the two means. */
glia_loss glia_join_losses(glia_loss a, glia_loss b);

void glia_tune_detector(glia_recipe *recipe, const glia_blueprint *blueprint);

#endif
