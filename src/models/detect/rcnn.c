/* Faster R-CNN (Ren et al., 2015) and Mask R-CNN (He et al., 2017), trained jointly. The one feature map is as fine as
 * the smallest anchor needs, with the deeper ones added in. Boxes and masks are predicted once for all classes. */
#include "models/detect/heads.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLED_ANCHORS = 256,
    TRAINING_PROPOSALS = 256,
    SAMPLED_REGIONS = 128,
    POSITIVE_REGIONS = SAMPLED_REGIONS / 4,
    MASK_LAYERS = 4,
};

static shared_map map_for_anchors(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint,
                                  const anchor_sizes *sizes) {
    int finest = 4, deepest = 4; /* the paper's one map has a stride of 16 */
    if (sizes->count > GLIA_MAX_ANCHORS)
        glia_graph_fail(s.graph, "anchors: this network takes at most %d", GLIA_MAX_ANCHORS);
    for (int i = 0; i < sizes->count; i++) {
        finest = (int)fmin(finest, glia_anchor_level(sizes->sizes[i]));
        deepest = (int)fmax(deepest, glia_anchor_level(sizes->sizes[i]));
    }
    return glia_share_map(s, image, blueprint, finest, deepest);
}

static glia_tensor *propose(const shared_map *f, glia_tensor *image, const anchor_sizes *sizes, glia_loss *loss) {
    glia_scope s = glia_nest(f->scope, "rpn");
    glia_tensor *x = glia_conv_relu(s, "conv", f->map, (glia_conv){.out = f->channels, .size = 3});
    glia_tensor *predictions = glia_favour_background(s, glia_predict_boxes(s, "predict", x, 1, sizes->count, 1), 1);
    glia_anchor_options options = {{f->stride, f->stride}};
    memcpy(options.sizes, sizes->sizes, sizeof options.sizes);
    glia_tensor *anchors = glia_anchors(f->map, options);
    const glia_settings *settings = f->blueprint->settings;
    int count =
        (int)glia_settings_integer(settings, "proposals", 3 * glia_settings_integer(settings, "detections", 100));
    if (s.training) {
        glia_matches m = glia_match_boxes(anchors, glia_truth(s), (glia_match_options){0.7F, 0.3F, .best = true});
        *loss =
            glia_box_loss(predictions, glia_sample_labels(m.labels, SAMPLED_ANCHORS, SAMPLED_ANCHORS / 2), m.offsets);
        count = (int)fmax(count, TRAINING_PROPOSALS);
    }
    /* At the paper's overlap of 0.7, near copies of the plainest objects leave no room for small or rare ones. */
    return glia_select_boxes(glia_decode_boxes(predictions, anchors, image), (glia_select_options){count, 0.5F});
}

/* Logits [batch * count, 1, size, size]. */
static glia_tensor *mask_head(const shared_map *f, glia_tensor *regions, int size) {
    glia_scope s = glia_nest(f->scope, "mask");
    int channels = (f->channels + 1) / 2;
    glia_tensor *x = glia_roi_align(f->map, regions, size / 2, f->stride);
    for (int i = 1; i <= MASK_LAYERS; i++)
        x = glia_conv_relu(s, glia_numbered("conv", i).text, x, (glia_conv){.out = channels, .size = 3});
    x = glia_relu(glia_conv_transposed2d(
        s, "enlarge", x, NULL,
        (glia_conv){.out = channels, .size = 2, .stride = 2, .bias = true, .weights = GLIA_WEIGHTS_HE}));
    return glia_conv2d(s, "predict", x, (glia_conv){.out = 1, .size = 1, .bias = true});
}

static glia_loss mask_loss(const shared_map *f, glia_tensor *regions, glia_tensor *labels, int size) {
    glia_graph *graph = f->scope.graph;
    glia_tensor *positives = glia_pack_boxes(regions, labels, 1, POSITIVE_REGIONS);
    glia_matches m = glia_match_regions(f->scope, positives);
    glia_tensor *masks = glia_input(graph, "masks", GLIA_UINT8, "batch,objects,side,side");
    glia_tensor *frames = glia_input(graph, "frames", GLIA_FLOAT32, "batch,objects,4");
    glia_tensor *counted = glia_minimum(glia_relu(m.labels), glia_scalar(graph, 1));
    return glia_binary_cross_entropy(
        mask_head(f, positives, size), glia_stop_gradient(glia_crop_masks(masks, frames, positives, m.objects, size)),
        glia_reshape(glia_stop_gradient(counted), (glia_shape){4, {GLIA_FREE, 1, 1, 1}}, NULL));
}

static glia_built build(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint, int mask_size) {
    anchor_sizes sizes = glia_anchor_sizes(s.graph, blueprint);
    shared_map f = map_for_anchors(s, image, blueprint, &sizes);
    glia_built built = {0};
    glia_tensor *proposals = propose(&f, image, &sizes, &built.loss);
    glia_tensor *regions = s.training ? glia_sample_regions(s, proposals, SAMPLED_REGIONS) : proposals;
    glia_tensor *predictions =
        glia_box_head(&f, regions, !strcmp(glia_settings_text(blueprint->settings, "pooling", ""), "max"));
    built.logits = glia_detections(glia_decode_boxes(predictions, regions, image), blueprint);
    if (s.training) {
        glia_matches m = glia_match_regions(s, regions);
        built.loss = glia_join_losses(built.loss, glia_box_loss(predictions, m.labels, m.offsets));
        if (mask_size)
            built.loss = glia_join_losses(built.loss, mask_loss(&f, regions, m.labels, mask_size));
    } else if (mask_size) {
        glia_tensor *masks =
            glia_by_region(glia_sigmoid(mask_head(&f, built.logits, mask_size)), built.logits, mask_size * mask_size);
        built.logits = glia_concat((glia_tensor *[]){built.logits, masks}, 2, 2);
    }
    return built;
}

static glia_built build_faster(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    return build(s, image, blueprint, 0);
}

static glia_built build_mask(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    return build(s, image, blueprint, (int)glia_settings_integer(blueprint->settings, "mask_size", 0) / 2 * 2);
}

/* The first is Mask R-CNN's alone. */
static const glia_setting settings[] = {
    {"mask_size", GLIA_SETTING_INTEGER, "28", "the side of the grid on which each mask is predicted", 4, 112},
    DETECTOR_SETTINGS("0.5"),
    ANCHOR_SETTINGS,
    FEATURES_SETTING,
    {"proposals", GLIA_SETTING_INTEGER, NULL, "the boxes that the head judges; three times the detections", 1, 20000},
    {"pooling", GLIA_SETTING_TEXT, "align", "RoIAlign, or the first paper's RoI pooling", .choices = "align|max"},
    {0},
};

const glia_network glia_faster_rcnn_network = {
    DETECTOR(600),
    .name = "faster-rcnn",
    .summary = "proposes regions, then judges and refines each",
    .paper = "Ren et al. 2015, Faster R-CNN: Towards Real-Time Object Detection with Region Proposal Networks",
    .settings = settings + 1,
    .build = build_faster,
    .tune = glia_tune_regions,
};

const glia_network glia_mask_rcnn_network = {
    DETECTOR(800),
    .name = "mask-rcnn",
    .summary = "faster-rcnn with a mask for each object",
    .paper = "He et al. 2017, Mask R-CNN",
    .settings = settings,
    .build = build_mask,
    .tune = glia_tune_regions,
};
