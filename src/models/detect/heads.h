/* What the detectors share that judge regions: one feature map, sampling the regions, and the layers that read each. */
#ifndef GLIA_MODELS_DETECT_HEADS_H
#define GLIA_MODELS_DETECT_HEADS_H

#include "models/detect/parts.h"

#define FEATURES_SETTING \
    {"features", GLIA_SETTING_INTEGER, "64", "the channels of the map that the heads read", 1, 1024}

typedef struct {
    glia_scope scope; /* never frozen */
    const glia_blueprint *blueprint;
    glia_tensor *map;
    int channels;
    float stride;
} shared_map;

/* The backbone's map of level `finest`, with those down to `deepest` added in. */
shared_map glia_share_map(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint, int finest, int deepest);

/* Nearly all that is sampled is background. Unless the first predictions say so, the first steps silence the features.
 */
glia_tensor *glia_favour_background(glia_scope s, glia_tensor *predictions, int classes);

glia_matches glia_match_regions(glia_scope s, glia_tensor *regions);

/* `count` boxes from each picture, up to a quarter of them on objects. */
glia_tensor *glia_sample_regions(glia_scope s, glia_tensor *proposals, int count);

/* [batch * count, ...] back to [batch, count, width]. */
glia_tensor *glia_by_region(glia_tensor *x, glia_tensor *regions, int width);

/* [batch * count, channels, size, size] to [batch * count, features], which is a view. */
glia_tensor *glia_flatten_bins(glia_tensor *bins);

/* Two dense layers. */
glia_tensor *glia_hidden_layers(glia_scope s, glia_tensor *x, int width);

/* Fast R-CNN's head: predictions for the regions, from RoI pooling or else from RoIAlign. */
glia_tensor *glia_box_head(const shared_map *f, glia_tensor *regions, bool largest);

/* The head sees many boxes in every image, so fewer passes do. */
void glia_tune_regions(glia_recipe *recipe, const glia_blueprint *blueprint);

#endif
