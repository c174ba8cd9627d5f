#include "models/detect/parts.h"

#include <math.h>

anchor_sizes glia_anchor_sizes(glia_graph *graph, const glia_blueprint *blueprint) {
    double numbers[2 * MOST_ANCHOR_SIZES], side = sqrt((double)blueprint->problem.height * blueprint->problem.width);
    size_t count = glia_settings_numbers(blueprint->settings, "anchors", numbers, 2 * (size_t)MOST_ANCHOR_SIZES);
    if (count % 2 || count / 2 > MOST_ANCHOR_SIZES) {
        glia_graph_fail(graph, "anchors: expected a width and a height for each of at most %d", MOST_ANCHOR_SIZES);
        count = 0;
    }
    anchor_sizes anchors = {count ? (int)count / 2 : GLIA_MAX_ANCHORS};
    for (int i = 0; i < 2 * anchors.count; i++)
        anchors.sizes[i / 2][i % 2] = (int)fmax(1, round(count ? numbers[i] : side / 12 * pow(1.5, i >> 1)));
    return anchors;
}

int glia_anchor_level(const int size[2]) {
    return (int)fmin(fmax(floor(log2(sqrt((double)size[0] * size[1]) / 2)), 2), GLIA_MAX_MAPS - 1);
}

glia_tensor *glia_map_from(glia_scope s, glia_built *backbone, int *level) {
    int last = GLIA_MAX_MAPS - 1;
    while (last > 0 && !backbone->maps[last])
        last--;
    if (!backbone->maps[last])
        return glia_graph_fail(s.graph, "the backbone gives no feature maps");
    for (; last < *level; last++) {
        glia_conv conv = {.out = (int)fmin(256, (double)glia_dim(backbone->maps[last], 1)), .size = 3, .stride = 2};
        backbone->maps[last + 1] =
            glia_relu(glia_conv_norm(glia_nest(s, "extra%d", last + 1), "conv", "bn", backbone->maps[last], conv));
    }
    while (!backbone->maps[*level])
        ++*level;
    return backbone->maps[*level];
}

glia_tensor *glia_predict_boxes(glia_scope s, const char *name, glia_tensor *map, int size, int anchors, int classes) {
    glia_conv conv = {.out = anchors * (5 + classes),
                      .size = size,
                      .pad = size / 2,
                      .bias = true,
                      .weights = GLIA_WEIGHTS_HE,
                      .gain = 0.1F};
    glia_tensor *cells = glia_permute(glia_conv2d(s, name, map, conv), (int[]){0, 2, 3, 1});
    return glia_reshape(cells, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_FREE, 5 + classes}}, NULL);
}

glia_tensor *glia_vector_of(glia_graph *graph, const float *values, size_t count) {
    glia_tensor *parts[5];
    for (size_t i = 0; i < count; i++)
        parts[i] = glia_reshape(glia_scalar(graph, values[i]), (glia_shape){1, {1}}, NULL);
    return glia_concat(parts, count, 0);
}

glia_tensor *glia_truth(glia_scope s) {
    glia_tensor *truth = glia_find_input(s.graph, "truth");
    return truth ? truth : glia_input(s.graph, "truth", GLIA_FLOAT32, "batch,objects,5");
}

glia_tensor *glia_detections(glia_tensor *candidates, const glia_blueprint *blueprint) {
    return glia_select_boxes(
        candidates, (glia_select_options){(int)glia_settings_integer(blueprint->settings, "detections", 100),
                                          (float)glia_settings_number(blueprint->settings, "overlap", 0), 0.005F,
                                          (float)glia_settings_number(blueprint->settings, "voting", 0)});
}

glia_loss glia_join_losses(glia_loss a, glia_loss b) {
    return (glia_loss){glia_add(glia_loss_mean(a), glia_loss_mean(b)), glia_scalar(glia_graph_of(a.sum), 1)};
}

/* The number of images seen grows as the square root of the data. */
void glia_tune_detector(glia_recipe *recipe, const glia_blueprint *blueprint) {
    const glia_problem *problem = &blueprint->problem;
    double passes = (problem->pretrained ? 250 : 800) / sqrt(fmax(1, (double)problem->examples));
    *recipe = (glia_recipe){
        .height = problem->height,
        .width = problem->width,
        .epochs = (int)fmin(fmax(round(passes), problem->pretrained ? 6 : 12), 200),
        .batch = problem->examples < 1000    ? 4
                 : problem->examples < 10000 ? 8
                                             : 16,
        .optimizer = {.method = GLIA_ADAMW, .beta2 = 0.99F, .weight_decay = 0.05F},
        .schedule = {.peak = problem->pretrained && !problem->head_only ? 1e-3F : 3e-3F, .warmup = 0.1F},
    };
}
