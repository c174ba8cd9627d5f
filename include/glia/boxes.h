/* The parts that detectors are built from. Steps that depend on the data have a fixed capacity, so all of this is
 * ordinary ops, and a whole detector is one graph.
 *
 *   boxes        [batch, count, 4 or more]: x1, y1, x2, y2 in the input's pixels. An empty box is padding. References
 *                may have a batch of 1, and then serve every picture.
 *   truth        [batch, objects, 5]: a box and its label
 *   labels       [batch, count], as floats: a class from 1, 0 for background, or -1 for ignored
 *   predictions  [batch, count, 5 + classes]: four offsets from a reference box, then the logits of background and of
 *                each class. The offsets are 10 times the centre's shift over the size, and 5 times the logarithm of
 *                the ratio of sizes.
 *   candidates   [batch, count, 4 + classes]: a box and each class's probability
 *   detections   [batch, count, 6]: a box, its score and its class from 0; best first, then zeros */
#ifndef GLIA_BOXES_H
#define GLIA_BOXES_H

#include <glia/nn.h>

GLIA_BEGIN

enum { GLIA_MAX_ANCHORS = 6 };

typedef struct {
    float stride[2];                /* pixels from one cell to the next: down, across */
    int sizes[GLIA_MAX_ANCHORS][2]; /* width and height; zeros end the list */
} glia_anchor_options;

/* References [1, height * width * sizes, 4], centred on the cells of a feature map. */
GLIA_API glia_tensor *glia_anchors(glia_tensor *map, glia_anchor_options options);

/* ---- Training ---- */

typedef struct {
    float positive; /* a reference that overlaps an object this much (intersection over union) takes its label */
    float negative; /* one that overlaps all less than this is background, unless it is mostly in an ignored box */
    bool best;      /* every object also takes the reference that it overlaps most */
    /* If not 0, objects are lines, and references are slices of them that lie this many pixels apart. Only heights then
     * count in an overlap, where the line passes the slice's centre. Offsets lead to the part between its sides. */
    float cell;
} glia_match_options;

typedef struct {
    glia_tensor *labels;
    glia_tensor *offsets; /* [batch, count, 4]: from each reference to its object */
    glia_tensor *objects; /* [batch, count]: that object's place in the truth */
} glia_matches;

GLIA_API glia_matches glia_match_boxes(glia_tensor *references, glia_tensor *truth, glia_match_options options);

/* Ignores all background but what is most mistaken: in each picture, `ratio` times as many as have a class. */
GLIA_API glia_tensor *glia_hard_negatives(glia_tensor *labels, glia_tensor *predictions, int ratio);

/* Ignores all but `count` labels in each picture, drawn at random; at most `positives` of them have a class. */
GLIA_API glia_tensor *glia_sample_labels(glia_tensor *labels, int count, int positives);

/* The first `count` boxes whose label is at least `least`. */
GLIA_API glia_tensor *glia_pack_boxes(glia_tensor *boxes, glia_tensor *labels, int least, int count);

/* Cross-entropy where the label is not ignored, plus smooth L1 on the offsets where it is a class. It counts those. */
GLIA_API glia_loss glia_box_loss(glia_tensor *predictions, glia_tensor *labels, glia_tensor *offsets);

/* What each box shows of its matched object, [batch * count, 1, size, size] from 0 to 1. `masks` is uint8 [batch,
 * objects, side, side], and each fills its box in `frames` [batch, objects, 4]; x1 above x2 mirrors it. */
GLIA_API glia_tensor *glia_crop_masks(glia_tensor *masks, glia_tensor *frames, glia_tensor *boxes, glia_tensor *objects,
                                      int size);

/* ---- Predicting ---- */

/* Candidates, clipped to the height and width of `image`. */
GLIA_API glia_tensor *glia_decode_boxes(glia_tensor *predictions, glia_tensor *references, glia_tensor *image);

typedef struct {
    int count;
    float overlap; /* a box that overlaps a better one of its class by more is dropped */
    float score;   /* so is one that scores no more than this */
    /* Each box that is kept then moves to the mean of its class's candidates that overlap it by more than this,
     * weighted by the squares of their scores (after Gidaris and Komodakis, 2015). 0 leaves it. */
    float voting;
} glia_select_options;

/* Detections, by non-maximum suppression. */
GLIA_API glia_tensor *glia_select_boxes(glia_tensor *candidates, glia_select_options options);

/* ---- Regions ---- */

/* Both give [batch * count, channels, size, size] from a map with `stride` pixels to a cell. Gradients flow to the map.
 * The first is torchvision's roi_align with aligned corners and 2x2 samples a bin; the second is its roi_pool. */
GLIA_API glia_tensor *glia_roi_align(glia_tensor *map, glia_tensor *boxes, int size, float stride);
GLIA_API glia_tensor *glia_roi_pool(glia_tensor *map, glia_tensor *boxes, int size, float stride);

GLIA_END
#endif
