#include "models/detect/heads.h"

#include <math.h>

enum { BINS = 7 };

shared_map glia_share_map(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint, int finest, int deepest) {
    glia_built backbone = glia_backbone_build(&s, image, *blueprint);
    shared_map f = {s, blueprint, .channels = (int)glia_settings_integer(blueprint->settings, "features", 0)};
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
    f.stride = (float)(1 << finest);
    return f;
}

glia_tensor *glia_favour_background(glia_scope s, glia_tensor *predictions, int classes) {
    glia_tensor *lead = glia_vector_of(s.graph, (float[]){0, 0, 0, 0, logf(20.0F * (float)classes)}, 5);
    return glia_concat(
        (glia_tensor *[]){glia_add(glia_slice(predictions, 2, 0, 5), lead), glia_slice(predictions, 2, 5, classes)}, 2,
        2);
}

glia_matches glia_match_regions(glia_scope s, glia_tensor *regions) {
    return glia_match_boxes(regions, glia_truth(s), (glia_match_options){0.5F, 0.5F});
}

/* The true boxes join the proposals, so that the head has objects to learn from at the start. */
glia_tensor *glia_sample_regions(glia_scope s, glia_tensor *proposals, int count) {
    glia_tensor *boxes =
        glia_concat((glia_tensor *[]){glia_slice(proposals, 2, 0, 4), glia_slice(glia_truth(s), 2, 0, 4)}, 2, 1);
    return glia_pack_boxes(boxes, glia_sample_labels(glia_match_regions(s, boxes).labels, count, count / 4), 0, count);
}

glia_tensor *glia_by_region(glia_tensor *x, glia_tensor *regions, int width) {
    return glia_reshape(x, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), width}}, regions);
}

glia_tensor *glia_flatten_bins(glia_tensor *bins) {
    return glia_flatten(glia_permute(bins, (int[]){0, 2, 3, 1}));
}

glia_tensor *glia_hidden_layers(glia_scope s, glia_tensor *x, int width) {
    glia_dense hidden = {.out = width, .weights = GLIA_WEIGHTS_HE};
    return glia_relu(glia_linear(s, "fc7", glia_relu(glia_linear(s, "fc6", x, hidden)), hidden));
}

glia_tensor *glia_box_head(const shared_map *f, glia_tensor *regions, bool largest) {
    int classes = f->blueprint->problem.outputs;
    glia_tensor *x = glia_flatten_bins((largest ? glia_roi_pool : glia_roi_align)(f->map, regions, BINS, f->stride));
    x = glia_linear(f->scope, "head", glia_hidden_layers(f->scope, x, 4 * f->channels),
                    (glia_dense){.out = 5 + classes, .weights = GLIA_WEIGHTS_HE, .gain = 0.1F});
    return glia_favour_background(f->scope, glia_by_region(x, regions, 5 + classes), classes);
}

void glia_tune_regions(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_detector(recipe, blueprint);
    recipe->epochs = (int)ceil(0.6 * recipe->epochs);
    recipe->schedule.peak = fminf(recipe->schedule.peak, 2e-3F);
}
