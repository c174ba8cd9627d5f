#include "tasks/detect/detector.h"

#include "base/error.h"
#include "base/shape.h"
#include "formats/json.h"
#include "tasks/image_predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

box glia_box_through(box b, image_view view, int width, int height) {
    double across = width / view.width, down = height / view.height;
    box moved = {(float)((b.x1 - view.x) * across), (float)((b.y1 - view.y) * down), (float)((b.x2 - view.x) * across),
                 (float)((b.y2 - view.y) * down)};
    return view.mirror ? (box){(float)width - moved.x1, moved.y1, (float)width - moved.x2, moved.y2} : moved;
}

static box back_through(const float *b, image_view view, const image_prep *prep) {
    double across = view.width / prep->width, down = view.height / prep->height;
    return (box){(float)(view.x + b[0] * across), (float)(view.y + b[1] * down), (float)(view.x + b[2] * across),
                 (float)(view.y + b[3] * down)};
}

bool glia_detector_open(detector *d, const json_t *record, const glia_graph *graph, glia_error *error) {
    enum { MOST = 1 << 20 };
    const glia_tensor *output = graph ? glia_find_output(graph, "detections") : NULL;
    int64_t count = glia_dim(output, 1), cells = glia_dim(output, 2) - DETECTION_COLUMNS;
    int side = cells > 0 && cells <= MOST ? (int)sqrt((double)cells) : 0;
    if (glia_shape_of(output).rank != 3 || count < 1 || count > MOST || (int64_t)side * side != cells)
        return glia_fail(error, GLIA_ERROR_DATA, "its graph gives no detections");
    *d = (detector){.classes = json_object_get(record, "classes"),
                    .threshold = (float)glia_json_get_number(json_object_get(record, "validation"), "threshold", 0.5),
                    .count = (int)count,
                    .mask_side = side};
    return glia_image_prep_from_json(json_object_get(record, "image"), &d->prep, error);
}

/* ---- Masks ---- */

typedef struct {
    int near, far;
    float share; /* of `far` */
} between;

static between cells_at(int pixel, float from, float to, int side) {
    float at = fminf(fmaxf(((float)pixel + 0.5F - from) / (to - from) * (float)side - 0.5F, 0), (float)side - 1);
    return (between){(int)at, (int)min64((int)at + 1, side - 1), at - floorf(at)};
}

static float mix(float near, float far, float share) {
    return near + (far - near) * share;
}

/* Stretches the probabilities over `frame`, and keeps the pixels of `b` where they pass a half. */
static bool paste_mask(const float *cells, int side, box frame, box b, outline *mask, glia_error *error) {
    bool ok = true;
    for (int x = (int)lroundf(b.x1); ok && x < lroundf(b.x2); x++) {
        between across = cells_at(x, frame.x1, frame.x2, side);
        for (int y = (int)lroundf(b.y1); ok && y < lroundf(b.y2); y++) {
            between down = cells_at(y, frame.y1, frame.y2, side);
            const float *upper = cells + down.near * side, *lower = cells + down.far * side;
            uint32_t pixel = (uint32_t)x * (uint32_t)mask->height + (uint32_t)y;
            if (mix(mix(upper[across.near], upper[across.far], across.share),
                    mix(lower[across.near], lower[across.far], across.share), down.share) > 0.5F)
                ok = glia_outline_add(mask, pixel, pixel + 1, error);
        }
    }
    return ok;
}

static bool keep_runs(const outline *mask, region *memory, glia_box *b, glia_error *error) {
    uint32_t *runs = glia_region_allocate(memory, mask->count + 1, sizeof *mask->runs);
    if (runs && mask->count)
        memcpy(runs, mask->runs, mask->count * sizeof *mask->runs);
    b->runs = runs;
    b->run_count = mask->count;
    return runs || glia_fail_memory(error);
}

/* ---- Answers ---- */

bool glia_detector_answer(const detector *d, const float *detections, int width, int height, region *memory,
                          glia_answer *answer, glia_error *error) {
    glia_box *boxes = glia_region_allocate(memory, (size_t)d->count, sizeof *boxes);
    image_view view = glia_image_prep_view(&d->prep, width, height);
    outline mask = {width, height};
    bool ok = boxes || glia_fail_memory(error);
    *answer = (glia_answer){.boxes = boxes};
    for (size_t i = 0; ok && i < (size_t)d->count; i++) {
        const float *row = detections + i * (detector_width(d) / (size_t)d->count);
        if (!(row[4] > 0 && row[4] >= d->threshold))
            break;
        box frame = back_through(row, view, &d->prep), b = box_clipped(frame, (float)width, (float)height);
        if (!(row[5] >= 0 && row[5] < (float)json_array_size(d->classes)))
            ok = glia_fail(error, GLIA_ERROR_DATA, "the model's graph gives a class that its record does not name");
        if (!ok || box_is_empty(b))
            continue;
        glia_box *found = &boxes[answer->box_count++];
        *found = (glia_box){json_string_value(json_array_get(d->classes, (size_t)row[5])),
                            (size_t)row[5],
                            row[4],
                            b.x1,
                            b.y1,
                            b.x2,
                            b.y2};
        mask.count = 0;
        ok = !d->mask_side || (paste_mask(row + DETECTION_COLUMNS, d->mask_side, frame, b, &mask, error) &&
                               keep_runs(&mask, memory, found, error));
    }
    glia_outline_free(&mask);
    return ok;
}

bool glia_detect(glia_predictor *predictor, const detector *d, const float *values, const glia_pixels *pictures,
                 size_t count, glia_answer *answers, glia_error *error) {
    const glia_graph *graph = predictor->model->file.graph;
    glia_feed feed = {glia_find_input(graph, "image"), {GLIA_FLOAT32, image_batch_shape(&d->prep, count), values}};
    glia_tensor *output = glia_find_output(graph, "detections");
    glia_array result;
    bool ok = glia_run(predictor->context, &(glia_call){&feed, 1, &output, 1}, &result, error) &&
              ((result.type == GLIA_FLOAT32 && result.shape.dims[0] == (int64_t)count) ||
               glia_fail(error, GLIA_ERROR_DATA, "the model's graph gives %s for %zu pictures",
                         glia_shape_text(result.shape).text, count));
    for (size_t i = 0; ok && i < count; i++)
        ok = !pictures[i].width ||
             glia_detector_answer(d, (const float *)result.data + i * detector_width(d), pictures[i].width,
                                  pictures[i].height, &predictor->scratch, &answers[i], error);
    return ok;
}

/* ---- The decoder. The model's state is its detector. ---- */

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"threshold", GLIA_SETTING_NUMBER, NULL, "the least score of a box; by default, the best on validation", 0, 1},
    {"format", GLIA_SETTING_TEXT, NULL, "what predict writes", .choices = "coco|yolo|pictures"},
    {0},
};

static bool open_model(glia_model *model, glia_error *error) {
    detector *d = model->state = glia_allocate(1, sizeof *d, error);
    if (!d || !glia_image_model_open(model, &d->prep, error) ||
        !glia_detector_open(d, model->file.record, model->file.graph, error))
        return false;
    d->threshold = (float)glia_settings_number(model->settings, "threshold", d->threshold);
    return true;
}

static bool answer_chunk(glia_predictor *predictor, const float *values, const glia_pixels *pictures, size_t count,
                         glia_answer *answers, glia_error *error) {
    return glia_detect(predictor, predictor->model->state, values, pictures, count, answers, error);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const detector *d = predictor->model->state;
    return glia_image_predict(predictor, &d->prep, examples, count, answer_chunk, answers, error);
}

const decoder glia_detect_decoder = {"detect", "image", settings, open_model, free, predict};
