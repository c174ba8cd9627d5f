/* YOLO (Redmon et al., 2016): dense layers give each cell of a grid its boxes and its classes. With batch norm, and
 * while training a convolution predicts the same grid, which teaches the features far sooner than dense layers can. */
#include "models/detect/parts.h"

#include <math.h>
#include <string.h>

/* A box: its centre from the cell's, in cells; the roots of its size, as shares of the image; and its confidence. */
enum { X, Y, ROOT_WIDTH, ROOT_HEIGHT, CONFIDENCE, BOX_VALUES };

typedef struct {
    int grid, boxes, classes, depth;
} layout;

/* ---- Targets. Their inputs are the grid [batch, grid, grid, depth], the truth as shares of the image, and a tensor
 * whose last dimension is the number of classes. They are [batch, grid, grid, 2 * depth]: values, then weights. ---- */

static float overlap_of(const float *a, const float *b, int grid) {
    float both = 1, areas[2] = {1, 1};
    for (int axis = 0; axis < 2; axis++) {
        float p = a[ROOT_WIDTH + axis] * a[ROOT_WIDTH + axis], q = b[ROOT_WIDTH + axis] * b[ROOT_WIDTH + axis];
        both *= fmaxf(0, fminf((p + q) / 2 - fabsf(a[axis] - b[axis]) / (float)grid, fminf(p, q)));
        areas[0] *= p;
        areas[1] *= q;
    }
    return both > 0 ? both / (areas[0] + areas[1] - both) : 0;
}

/* Of the cell's boxes that have no object yet, the one that overlaps this object most answers for it. */
static void assign(layout l, const float *object, const float *grid, float *targets) {
    const float place_weight = 5;
    float x = (object[0] + object[2]) / 2 * (float)l.grid, y = (object[1] + object[3]) / 2 * (float)l.grid;
    int column = (int)fminf(fmaxf(x, 0), (float)l.grid - 1), row = (int)fminf(fmaxf(y, 0), (float)l.grid - 1),
        best = -1;
    const float *cell = grid + (row * l.grid + column) * l.depth;
    float *values = targets + (row * l.grid + column) * 2 * l.depth, *weights = values + l.depth;
    float wanted[BOX_VALUES] = {x - (float)column - 0.5F, y - (float)row - 0.5F, sqrtf(object[2] - object[0]),
                                sqrtf(object[3] - object[1]), -1};
    for (int at = 0; at < l.boxes * BOX_VALUES; at += BOX_VALUES) {
        float overlap = overlap_of(cell + at, wanted, l.grid);
        if (weights[at] == 0 && object[4] < 0)
            weights[at + CONFIDENCE] = 0;
        else if (weights[at] == 0 && overlap > wanted[CONFIDENCE]) {
            wanted[CONFIDENCE] = overlap;
            best = at;
        }
    }
    if (best < 0)
        return;
    memcpy(values + best, wanted, sizeof wanted);
    for (int i = 0; i < BOX_VALUES; i++)
        weights[best + i] = i == CONFIDENCE ? 1 : place_weight;
    for (int c = 0, at = l.boxes * BOX_VALUES; c < l.classes; c++, at++) {
        values[at] = fmaxf(values[at], object[4] == (float)c + 1);
        weights[at] = 1;
    }
}

static bool make_targets(const glia_array *inputs, float *targets, void *user) {
    const float empty_weight = 0.5F, *grid = inputs[0].data, *object = inputs[1].data;
    const int64_t *dims = inputs[0].shape.dims, cells = dims[1] * dims[2];
    int classes = (int)inputs[2].shape.dims[3];
    layout l = {(int)dims[1], ((int)dims[3] - classes) / BOX_VALUES, classes, (int)dims[3]};
    (void)user;
    memset(targets, 0, (size_t)(dims[0] * cells * 2 * l.depth) * sizeof *targets);
    for (int64_t i = 0; i < dims[0] * cells * l.boxes; i++)
        targets[(2 * (i / l.boxes) + 1) * l.depth + i % l.boxes * BOX_VALUES + CONFIDENCE] = empty_weight;
    for (int64_t picture = 0; picture < dims[0]; picture++)
        for (int64_t i = 0; i < inputs[1].shape.dims[1]; i++, object += 5)
            if (object[2] > object[0] && object[3] > object[1])
                assign(l, object, grid + picture * cells * l.depth, targets + picture * cells * 2 * l.depth);
    return true;
}

static bool targets_shape(const glia_shape *inputs, glia_shape *output, void *user) {
    (void)user;
    *output = inputs[0];
    output->dims[3] *= 2;
    return true;
}

static const glia_custom_op targets_op = {"yolo_targets", targets_shape, make_targets};

/* ---- The graph ---- */

static glia_tensor *classes_in(layout l, glia_tensor *grid) {
    return glia_slice(grid, 3, (int64_t)l.boxes * BOX_VALUES, l.classes);
}

static glia_loss grid_loss(glia_scope s, layout l, glia_tensor *grid, const glia_problem *problem) {
    float across = 1 / (float)problem->width, down = 1 / (float)problem->height;
    glia_tensor *truth =
        glia_multiply(glia_truth(s), glia_vector_of(s.graph, (float[]){across, down, across, down, 1}, 5));
    glia_tensor *targets =
        glia_stop_gradient(glia_custom(&targets_op, (glia_tensor *[]){grid, truth, classes_in(l, grid)}, 3));
    return glia_squared_error(grid, glia_slice(targets, 3, 0, l.depth), glia_slice(targets, 3, l.depth, l.depth));
}

static glia_tensor *probability(glia_tensor *x) {
    return glia_minimum(glia_relu(x), glia_scalar(glia_graph_of(x), 1));
}

/* The anchors are two pixels wide, and serve only to place the cells. */
static glia_tensor *candidates_of(layout l, glia_tensor *grid, const glia_problem *problem) {
    glia_graph *graph = glia_graph_of(grid);
    int64_t cells = (int64_t)l.grid * l.grid;
    float width = (float)problem->width, height = (float)problem->height;
    glia_tensor *size = glia_vector_of(graph, (float[]){width, height}, 2);
    glia_tensor *boxes = glia_reshape(glia_slice(grid, 3, 0, (int64_t)l.boxes * BOX_VALUES),
                                      (glia_shape){4, {GLIA_DIM_OF(0), cells, l.boxes, BOX_VALUES}}, NULL);
    glia_tensor *classes =
        glia_reshape(classes_in(l, grid), (glia_shape){4, {GLIA_DIM_OF(0), cells, 1, l.classes}}, NULL);
    glia_tensor *anchors =
        glia_anchors(glia_permute(grid, (int[]){0, 3, 1, 2}),
                     (glia_anchor_options){{height / (float)l.grid, width / (float)l.grid}, {{2, 2}}});
    glia_tensor *shift = glia_multiply(glia_slice(boxes, 3, X, 2), glia_scale(size, 1 / (float)l.grid));
    glia_tensor *reach = glia_multiply_add(glia_square(glia_slice(boxes, 3, ROOT_WIDTH, 2)), glia_scale(size, 0.5F),
                                           glia_scalar(graph, -1));
    glia_tensor *corners =
        glia_add(glia_concat((glia_tensor *[]){glia_subtract(shift, reach), glia_add(shift, reach)}, 2, 3),
                 glia_reshape(anchors, (glia_shape){4, {1, cells, 1, 4}}, NULL));
    glia_tensor *scores = glia_multiply(probability(glia_slice(boxes, 3, CONFIDENCE, 1)), probability(classes));
    return glia_reshape(glia_concat((glia_tensor *[]){corners, scores}, 2, 3),
                        (glia_shape){3, {GLIA_DIM_OF(0), cells * l.boxes, 4 + l.classes}}, NULL);
}

static glia_tensor *leaky(glia_tensor *x) {
    return glia_leaky_relu(x, 0.1F);
}

static glia_built build(glia_scope s, glia_tensor *image, const glia_blueprint *blueprint) {
    const glia_problem *problem = &blueprint->problem;
    layout l = {(int)glia_settings_integer(blueprint->settings, "grid", 0),
                (int)glia_settings_integer(blueprint->settings, "boxes", 0), problem->outputs};
    l.depth = l.boxes * BOX_VALUES + l.classes;
    glia_built backbone = glia_backbone_build(&s, image, *blueprint);
    int level = (int)fmin(fmax(floor(log2(fmin(problem->height, problem->width) / l.grid)), 0), GLIA_MAX_MAPS - 1);
    glia_tensor *x = glia_map_from(s, &backbone, &level);
    x = leaky(glia_conv_norm(s, "conv1", "bn1", x, (glia_conv){.out = glia_widen(blueprint, 256), .size = 3}));
    x = glia_adaptive_average_pool(x, l.grid, l.grid);
    x = leaky(glia_conv_norm(s, "conv2", "bn2", x, (glia_conv){.out = 2 * l.depth, .size = 3}));

    int outputs = l.grid * l.grid * l.depth;
    glia_tensor *y = glia_flatten(glia_permute(x, (int[]){0, 2, 3, 1}));
    y = leaky(glia_linear(s, "fc", y, (glia_dense){.out = (int)fmin(2.0 * outputs, 4096)}));
    y = glia_linear(s, "head", y, (glia_dense){.out = outputs, .weights = GLIA_WEIGHTS_HE, .gain = 0.1F});
    glia_tensor *grid = glia_reshape(y, (glia_shape){4, {GLIA_DIM_OF(0), l.grid, l.grid, l.depth}}, NULL);

    glia_built built = {glia_detections(candidates_of(l, grid, problem), blueprint)};
    if (s.training) {
        glia_tensor *side =
            glia_conv2d(s, "side", x, (glia_conv){.out = l.depth, .size = 1, .bias = true, .gain = 0.1F});
        built.loss = glia_join_losses(grid_loss(s, l, grid, problem),
                                      grid_loss(s, l, glia_permute(side, (int[]){0, 2, 3, 1}), problem));
    }
    return built;
}

/* Adam moves every weight by about the rate, and the dense layers have many inputs. */
static float rate_of(const char *parameter, void *user) {
    (void)user;
    return !strncmp(parameter, "fc.", 3) || !strncmp(parameter, "head.", 5) ? 0.1F : 1;
}

/* Dense layers learn each cell apart, so objects must be moved round and shown for longer. */
static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_detector(recipe, blueprint);
    if (!blueprint->problem.size_chosen)
        recipe->height = recipe->width = 32 * (int)glia_settings_integer(blueprint->settings, "grid", 7);
    recipe->epochs *= 2;
    recipe->batch *= 2;
    recipe->shift = 0.1F;
    recipe->optimizer.rate_of = rate_of;
}

static const glia_setting settings[] = {
    DETECTOR_SETTINGS("0.5"),
    {"grid", GLIA_SETTING_INTEGER, "7", "the cells along each side", 1, 64},
    {"boxes", GLIA_SETTING_INTEGER, "2", "that each cell predicts", 1, 8},
    {0},
};

const glia_network glia_yolo_network = {
    DETECTOR(448),
    .name = "yolo",
    .summary = "dense layers predict a coarse grid of boxes: fast, and the least exact",
    .paper = "Redmon et al. 2016, You Only Look Once: Unified, Real-Time Object Detection",
    .fixed_size = true,
    .settings = settings,
    .build = build,
    .side_heads = {"side"},
    .tune = tune,
};
