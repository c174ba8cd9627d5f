/* The detectors that judge the boxes of selective search, which they take as the input "proposals": R-CNN (Girshick et
 * al., 2014), SPP-net (He et al., 2014) and Fast R-CNN (Girshick, 2015). A box is refined once for all classes.
 *
 * The first two learn by gradient only to classify. Their `features` are what the layer "regressor" reads and then what
 * "head" reads, so that the task can afterwards fit a ridge regression into one and linear SVMs into the other. */
#include "models/detect/heads.h"

enum {
    SAMPLED_CROPS = 32,
    SAMPLED_REGIONS = 64,
    FEWEST_CELLS = 3, /* along a side of a crop's last map */
    FINEST_LEVEL = 3,
    DEEPEST_LEVEL = 4,
};

static glia_tensor *regions_of(glia_scope s, int sampled) {
    glia_tensor *proposals = glia_input(s.graph, "proposals", GLIA_FLOAT32, "batch,proposals,4");
    return s.training ? glia_sample_regions(s, proposals, sampled) : proposals;
}

static glia_built judge(glia_scope s, glia_tensor *image, glia_tensor *regions, glia_tensor *pooled,
                        const glia_blueprint *blueprint) {
    int classes = blueprint->problem.outputs;
    glia_tensor *hidden =
        glia_hidden_layers(s, pooled, 4 * (int)glia_settings_integer(blueprint->settings, "features", 0));
    glia_tensor *logits =
        glia_linear(s, "head", hidden, (glia_dense){.out = 1 + classes, .weights = GLIA_WEIGHTS_HE, .gain = 0.1F});
    glia_matches m = s.training ? glia_match_regions(s, regions) : (glia_matches){0};
    glia_tensor *offsets = s.training /* the true ones, which leaves only the loss of the classes */
                               ? m.offsets
                               : glia_linear(s, "regressor", pooled, (glia_dense){4, .weights = GLIA_WEIGHTS_ZERO});
    glia_tensor *predictions = glia_concat(
        (glia_tensor *[]){glia_by_region(offsets, regions, 4), glia_by_region(logits, regions, 1 + classes)}, 2, 2);
    return (glia_built){glia_detections(glia_decode_boxes(predictions, regions, image), blueprint),
                        glia_concat((glia_tensor *[]){pooled, hidden}, 2, 1),
                        .loss = s.training ? glia_box_loss(predictions, m.labels, m.offsets) : (glia_loss){0}};
}

static glia_tensor *with_context(glia_tensor *boxes) {
    glia_tensor *low = glia_slice(boxes, 2, 0, 2), *high = glia_slice(boxes, 2, 2, 2);
    glia_tensor *margin = glia_scale(glia_subtract(high, low), 0.125F);
    return glia_concat((glia_tensor *[]){glia_subtract(low, margin), glia_add(high, margin)}, 2, 2);
}

static glia_built build_rcnn(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    glia_tensor *regions = regions_of(s, SAMPLED_CROPS);
    int side = (int)glia_settings_integer(blueprint->settings, "crop", 0), level = GLIA_MAX_MAPS - 1;
    glia_built backbone = glia_backbone_build(&s, glia_roi_align(image, with_context(regions), side, 1), *blueprint);
    while (level > 0 && glia_dim(backbone.maps[level], 2) < FEWEST_CELLS)
        level--;
    return judge(s, image, regions, glia_flatten_bins(glia_map_from(s, &backbone, &level)), blueprint);
}

static glia_built build_sppnet(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    enum { PYRAMID = 3 };
    shared_map f = glia_share_map(s, image, blueprint, FINEST_LEVEL, DEEPEST_LEVEL);
    glia_tensor *regions = regions_of(s, SAMPLED_REGIONS), *grids[PYRAMID];
    for (int i = 0; i < PYRAMID; i++)
        grids[i] = glia_flatten_bins(glia_roi_pool(f.map, regions, 1 << i, f.stride));
    return judge(f.scope, image, regions, glia_concat(grids, PYRAMID, 1), blueprint);
}

static glia_built build_fast(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    shared_map f = glia_share_map(s, image, blueprint, FINEST_LEVEL, DEEPEST_LEVEL);
    glia_tensor *regions = regions_of(s, SAMPLED_REGIONS), *predictions = glia_box_head(&f, regions, true);
    glia_built built = {glia_detections(glia_decode_boxes(predictions, regions, image), blueprint)};
    if (s.training) {
        glia_matches m = glia_match_regions(s, regions);
        built.loss = glia_box_loss(predictions, m.labels, m.offsets);
    }
    return built;
}

/* The first is R-CNN's alone, and the second SPP-net's too. */
static const glia_setting settings[] = {
    {"crop", GLIA_SETTING_INTEGER, "64", "the side in pixels to which each region is warped", 16, 256},
    {"cost", GLIA_SETTING_NUMBER, "0.001", "the SVMs' C: what a margin that is too narrow costs", 1e-9, 1e3},
    DETECTOR_SETTINGS("0.3"),
    FEATURES_SETTING,
    {"proposals", GLIA_SETTING_INTEGER, "300", "the boxes that selective search gives", 1, 20000},
    {"grain", GLIA_SETTING_INTEGER, "100", "of selective search: higher starts from larger segments", 1, 10000},
    {0},
};

const glia_network glia_rcnn_network = {
    DETECTOR(500),
    .name = "rcnn",
    .summary = "runs a network on a crop of each region of selective search, then SVMs",
    .paper = "Girshick et al. 2014, Rich Feature Hierarchies for Accurate Object Detection and Semantic Segmentation",
    .settings = settings,
    .build = build_rcnn,
    .tune = glia_tune_regions,
};

const glia_network glia_sppnet_network = {
    DETECTOR(688),
    .name = "sppnet",
    .summary = "one pass, a pyramid of pooling for each region of selective search, then SVMs",
    .paper = "He et al. 2014, Spatial Pyramid Pooling in Deep Convolutional Networks for Visual Recognition",
    .settings = settings + 1,
    .build = build_sppnet,
    .tune = glia_tune_regions,
};

const glia_network glia_fast_rcnn_network = {
    DETECTOR(600),
    .name = "fast-rcnn",
    .summary = "one pass, then pools, judges and refines each region of selective search",
    .paper = "Girshick 2015, Fast R-CNN",
    .settings = settings + 2,
    .build = build_fast,
    .tune = glia_tune_regions,
};
