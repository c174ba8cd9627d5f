/* Faster R-CNN (Ren et al., 2015) and Mask R-CNN (He et al., 2017), trained jointly. The one feature map is as fine as
 * the smallest anchor needs, with the deeper ones added in. Boxes and masks are predicted once for all classes. */
#include "models/detect/parts.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLED_ANCHORS = 256,
    TRAINING_PROPOSALS = 256,
    SAMPLED_REGIONS = 128,
    POSITIVE_REGIONS = SAMPLED_REGIONS / 4,
    BINS = 7,
    MASK_LAYERS = 4,
};

typedef struct {
    glia_scope scope;
    const glia_blueprint *blueprint;
    glia_tensor *image, *map;
    int channels;
    glia_anchor_options anchors;
    int anchor_count;
} shared_map;

static shared_map share_map(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    glia_built backbone = glia_backbone_build(&s, image, *blueprint);
    anchor_sizes sizes = glia_anchor_sizes(s.graph, blueprint);
    shared_map f = {s, blueprint, image, .channels = (int)glia_settings_integer(blueprint->settings, "features", 0),
                    .anchor_count = sizes.count};
    if (sizes.count > GLIA_MAX_ANCHORS)
        glia_graph_fail(s.graph, "anchors: this network takes at most %d", GLIA_MAX_ANCHORS);
    memcpy(f.anchors.sizes, sizes.sizes, sizeof f.anchors.sizes);
    int finest = 4, deepest = 4; /* the paper's one map has a stride of 16 */
    for (int i = 0; i < sizes.count; i++) {
        finest = (int)fmin(finest, glia_anchor_level(sizes.sizes[i]));
        deepest = (int)fmax(deepest, glia_anchor_level(sizes.sizes[i]));
    }
    glia_map_from(s, &backbone, &finest);
    glia_map_from(s, &backbone, &deepest);
    for (int level = deepest; level >= finest; level--) {
        if (!backbone.maps[level])
            continue;
        glia_tensor *x = glia_conv_norm(glia_nest(s, "lateral%d", level), "conv", "bn", backbone.maps[level],
                                        (glia_conv){.out = f.channels, .size = 1});
        f.map = f.map ? glia_add(x, glia_resize(f.map, x, GLIA_NEAREST)) : x;
    }
    f.map = glia_relu(
        glia_conv_norm(glia_nest(s, "merge"), "conv", "bn", f.map, (glia_conv){.out = f.channels, .size = 3}));
    f.anchors.stride[0] = f.anchors.stride[1] = (float)(1 << finest);
    return f;
}

/* Nearly all that is sampled is background. Unless the first predictions say so, the first steps silence the features.
 */
static glia_tensor *favour_background(glia_scope s, glia_tensor *predictions, int classes) {
    glia_tensor *lead = glia_vector_of(s.graph, (float[]){0, 0, 0, 0, logf(20.0F * (float)classes)}, 5);
    return glia_concat(
        (glia_tensor *[]){glia_add(glia_slice(predictions, 2, 0, 5), lead), glia_slice(predictions, 2, 5, classes)}, 2,
        2);
}

static glia_tensor *propose(const shared_map *f, glia_loss *loss) {
    glia_scope s = glia_nest(f->scope, "rpn");
    glia_tensor *x = glia_conv_relu(s, "conv", f->map, (glia_conv){.out = f->channels, .size = 3});
    glia_tensor *predictions = favour_background(s, glia_predict_boxes(s, "predict", x, 1, f->anchor_count, 1), 1);
    glia_tensor *anchors = glia_anchors(f->map, f->anchors);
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
    return glia_select_boxes(glia_decode_boxes(predictions, anchors, f->image), (glia_select_options){count, 0.5F});
}

static glia_matches match_regions(const shared_map *f, glia_tensor *regions) {
    return glia_match_boxes(regions, glia_truth(f->scope), (glia_match_options){0.5F, 0.5F});
}

/* The true boxes join the proposals, so that the head has objects to learn from at the start. */
static glia_tensor *sample_regions(const shared_map *f, glia_tensor *proposals) {
    glia_tensor *boxes =
        glia_concat((glia_tensor *[]){glia_slice(proposals, 2, 0, 4), glia_slice(glia_truth(f->scope), 2, 0, 4)}, 2, 1);
    glia_tensor *labels = glia_sample_labels(match_regions(f, boxes).labels, SAMPLED_REGIONS, POSITIVE_REGIONS);
    return glia_pack_boxes(boxes, labels, 0, SAMPLED_REGIONS);
}

/* [batch * count, ...] back to [batch, count, width]. */
static glia_tensor *by_region(glia_tensor *x, glia_tensor *regions, int width) {
    return glia_reshape(x, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), width}}, regions);
}

static glia_tensor *box_head(const shared_map *f, glia_tensor *regions) {
    bool largest = !strcmp(glia_settings_text(f->blueprint->settings, "pooling", ""), "max");
    glia_tensor *x = (largest ? glia_roi_pool : glia_roi_align)(f->map, regions, BINS, f->anchors.stride[0]);
    glia_dense hidden = {.out = 4 * f->channels, .weights = GLIA_WEIGHTS_HE};
    glia_dense last = {.out = 5 + f->blueprint->problem.outputs, .weights = GLIA_WEIGHTS_HE, .gain = 0.1F};
    x = glia_relu(glia_linear(f->scope, "fc6", glia_flatten(glia_permute(x, (int[]){0, 2, 3, 1})), hidden));
    x = glia_relu(glia_linear(f->scope, "fc7", x, hidden));
    x = by_region(glia_linear(f->scope, "head", x, last), regions, last.out);
    return favour_background(f->scope, x, f->blueprint->problem.outputs);
}

/* Logits [batch * count, 1, size, size]. */
static glia_tensor *mask_head(const shared_map *f, glia_tensor *regions, int size) {
    glia_scope s = glia_nest(f->scope, "mask");
    int channels = (f->channels + 1) / 2;
    glia_tensor *x = glia_roi_align(f->map, regions, size / 2, f->anchors.stride[0]);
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
    glia_matches m = match_regions(f, positives);
    glia_tensor *masks = glia_input(graph, "masks", GLIA_UINT8, "batch,objects,side,side");
    glia_tensor *frames = glia_input(graph, "frames", GLIA_FLOAT32, "batch,objects,4");
    glia_tensor *counted = glia_minimum(glia_relu(m.labels), glia_scalar(graph, 1));
    return glia_binary_cross_entropy(
        mask_head(f, positives, size), glia_stop_gradient(glia_crop_masks(masks, frames, positives, m.objects, size)),
        glia_reshape(glia_stop_gradient(counted), (glia_shape){4, {GLIA_FREE, 1, 1, 1}}, NULL));
}

static glia_built build(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint, int mask_size) {
    shared_map f = share_map(s, image, blueprint);
    glia_built built = {0};
    glia_tensor *proposals = propose(&f, &built.loss),
                *regions = s.training ? sample_regions(&f, proposals) : proposals;
    glia_tensor *predictions = box_head(&f, regions);
    built.logits = glia_detections(glia_decode_boxes(predictions, regions, image), blueprint);
    if (s.training) {
        glia_matches m = match_regions(&f, regions);
        built.loss = glia_join_losses(built.loss, glia_box_loss(predictions, m.labels, m.offsets));
        if (mask_size)
            built.loss = glia_join_losses(built.loss, mask_loss(&f, regions, m.labels, mask_size));
    } else if (mask_size) {
        glia_tensor *masks =
            by_region(glia_sigmoid(mask_head(&f, built.logits, mask_size)), built.logits, mask_size * mask_size);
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

/* The head sees many boxes in every image, so fewer passes do. */
static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_detector(recipe, blueprint);
    recipe->epochs = (int)ceil(0.6 * recipe->epochs);
    recipe->schedule.peak = fminf(recipe->schedule.peak, 2e-3F);
}

/* The first is Mask R-CNN's alone. */
static const glia_setting settings[] = {
    {"mask_size", GLIA_SETTING_INTEGER, "28", "the side of the grid on which each mask is predicted", 4, 112},
    DETECTOR_SETTINGS,
    ANCHOR_SETTINGS,
    {"features", GLIA_SETTING_INTEGER, "64", "the channels of the map that proposals and heads read", 1, 1024},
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
    .tune = tune,
};

const glia_network glia_mask_rcnn_network = {
    DETECTOR(800),
    .name = "mask-rcnn",
    .summary = "faster-rcnn with a mask for each object",
    .paper = "He et al. 2017, Mask R-CNN",
    .settings = settings,
    .build = build_mask,
    .tune = tune,
};
