/* SSD (Liu et al., 2016). The anchors are fitted to the data, and each map has a 3x3 layer before its predictor. */
#include "models/detect/parts.h"

#include <math.h>

enum { NEGATIVES_PER_POSITIVE = 3, MOST_CHANNELS = 128 };

static glia_built build(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    glia_built backbone = glia_backbone_build(&s, image, *blueprint);
    anchor_sizes sizes = glia_anchor_sizes(s.graph, blueprint);
    glia_tensor *all_predictions[GLIA_MAX_MAPS], *all_anchors[GLIA_MAX_MAPS];
    size_t maps = 0;
    for (int level = 0; level < GLIA_MAX_MAPS; level++) {
        glia_anchor_options options = {{(float)(1 << level), (float)(1 << level)}};
        int count = 0;
        for (int i = 0; i < sizes.count; i++) {
            int suited = glia_anchor_level(sizes.sizes[i]);
            if (!glia_map_from(s, &backbone, &suited) || suited != level)
                continue;
            if (count == GLIA_MAX_ANCHORS)
                return (glia_built){glia_graph_fail(s.graph, "anchors: over %d suit one map", GLIA_MAX_ANCHORS)};
            options.sizes[count][0] = sizes.sizes[i][0];
            options.sizes[count++][1] = sizes.sizes[i][1];
        }
        if (!count)
            continue;
        glia_tensor *x = backbone.maps[level];
        glia_conv conv = {.out = (int)fmin((double)glia_dim(x, 1), MOST_CHANNELS), .size = 3};
        x = glia_relu(glia_conv_norm(glia_nest(s, "map%d", level), "conv", "bn", x, conv));
        all_anchors[maps] = glia_anchors(x, options);
        all_predictions[maps++] =
            glia_predict_boxes(s, glia_numbered("head.map", level).text, x, 3, count, blueprint->problem.outputs);
    }
    glia_tensor *predictions = glia_concat(all_predictions, maps, 1), *anchors = glia_concat(all_anchors, maps, 1);
    glia_built built = {glia_detections(glia_decode_boxes(predictions, anchors, image), blueprint)};
    if (s.training) {
        glia_matches m = glia_match_boxes(anchors, glia_truth(s), (glia_match_options){0.5F, 0.4F, .best = true});
        built.loss =
            glia_box_loss(predictions, glia_hard_negatives(m.labels, predictions, NEGATIVES_PER_POSITIVE), m.offsets);
    }
    return built;
}

static const glia_setting settings[] = {DETECTOR_SETTINGS("0.5"), ANCHOR_SETTINGS, {0}};

const glia_network glia_ssd_network = {
    DETECTOR(300),
    .name = "ssd",
    .summary = "the default detector: one pass, with anchors on several feature maps",
    .paper = "Liu et al. 2016, SSD: Single Shot MultiBox Detector",
    .settings = settings,
    .build = build,
    .tune = glia_tune_detector,
};
