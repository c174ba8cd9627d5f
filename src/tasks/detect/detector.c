#include "tasks/detect/detector.h"

#include "base/error.h"
#include "base/shape.h"
#include "formats/json.h"
#include "graph/context.h"
#include "tasks/detect/lines.h"
#include "tasks/image_predictor.h"

#include <math.h>
#include <stdatomic.h>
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

static bool recall_search(const json_t *search, const glia_settings *settings, search_options *options,
                          glia_error *error) {
    double count = glia_settings_number(settings, "proposals", glia_json_get_number(search, "proposals", 0));
    double grain = glia_json_get_number(search, "grain", 0);
    if (!(count >= 1 && count <= MOST_PROPOSALS && grain >= 1 && grain <= MOST_GRAIN))
        return glia_fail(error, GLIA_ERROR_DATA, "the record's \"search\" is missing or out of range");
    *options = (search_options){(int)count, (int)grain};
    return true;
}

bool glia_detector_open(detector *d, const json_t *record, const glia_graph *graph, const glia_settings *settings,
                        glia_error *error) {
    enum { MOST = 1 << 20 };
    const glia_tensor *output = graph ? glia_find_output(graph, "detections") : NULL;
    int64_t count = glia_dim(output, 1), cells = glia_dim(output, 2) - DETECTION_COLUMNS;
    int side = cells > 0 && cells <= MOST ? (int)sqrt((double)cells) : 0;
    if (glia_shape_of(output).rank != 3 || count < 1 || count > MOST || (int64_t)side * side != cells)
        return glia_fail(error, GLIA_ERROR_DATA, "its graph gives no detections");
    *d = (detector){.classes = json_object_get(record, "classes"),
                    .threshold = (float)glia_settings_number(settings, "threshold", label_threshold(record)),
                    .count = (int)count,
                    .mask_side = side,
                    .joins = !side && json_is_true(json_object_get(record, "slices"))};
    return glia_image_prep_from_json(json_object_get(record, "image"), &d->prep, error) &&
           (!glia_find_input(graph, PROPOSALS_INPUT) ||
            recall_search(json_object_get(record, "search"), settings, &d->search, error));
}

/* ---- Running ---- */

typedef struct {
    const image_prep *prep;
    const float *values;
    search_options options;
    box *boxes;
    atomic_bool failed;
} searching;

static void search_picture(void *job, int64_t index, int thread) {
    (void)thread;
    searching *s = job;
    if (!glia_selective_search(s->prep, s->values + (size_t)index * image_prep_count(s->prep), s->options,
                               s->boxes + index * s->options.count, NULL))
        s->failed = true;
}

bool glia_search_pictures(const image_prep *prep, const float *values, size_t count, search_options options, box *boxes,
                          thread_pool *pool, glia_error *error) {
    searching s = {prep, values, options, boxes};
    glia_pool_run(pool, search_picture, &s, (int64_t)count);
    return !s.failed || glia_fail_memory(error);
}

const float *glia_detector_run(const detector *d, const glia_graph *graph, glia_context *context, const float *values,
                               const box *proposals, size_t count, glia_error *error) {
    glia_feed feeds[] = {{glia_find_input(graph, "image"), {GLIA_FLOAT32, image_batch_shape(&d->prep, count), values}},
                         {glia_find_input(graph, PROPOSALS_INPUT),
                          {GLIA_FLOAT32, {3, {(int64_t)count, d->search.count, 4}}, proposals}}};
    glia_tensor *output = glia_find_output(graph, "detections");
    glia_array result;
    bool ok = glia_run(context, &(glia_call){feeds, proposals ? 2 : 1, &output, 1}, &result, error) &&
              ((result.type == GLIA_FLOAT32 && result.shape.dims[0] == (int64_t)count) ||
               glia_fail(error, GLIA_ERROR_DATA, "the model's graph gives %s for %zu pictures",
                         glia_shape_text(result.shape).text, count));
    return ok ? result.data : NULL;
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
    bool ok = (boxes || glia_fail_memory(error)) &&
              (!d->joins || (detections = glia_join_slices(detections, (size_t)d->count, memory, error)));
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

/* The regions of one picture are a large batch already. */
bool glia_detect(glia_predictor *predictor, const detector *d, const float *values, const glia_pixels *pictures,
                 size_t count, glia_answer *answers, glia_error *error) {
    size_t boxes = (size_t)d->search.count, each = boxes ? 1 : count;
    box *proposals = boxes ? glia_predictor_scratch(predictor, count, boxes * sizeof *proposals, error) : NULL;
    bool ok = !boxes || (proposals && glia_search_pictures(&d->prep, values, count, d->search, proposals,
                                                           glia_context_pool(predictor->context), error));
    for (size_t done = 0; ok && done < count; done += each) {
        const float *rows = glia_detector_run(d, predictor->model->file.graph, predictor->context,
                                              values + done * image_prep_count(&d->prep),
                                              boxes ? proposals + done * boxes : NULL, each, error);
        ok = rows != NULL;
        for (size_t i = done; ok && i < done + each; i++, rows += detector_width(d))
            ok = !pictures[i].width || glia_detector_answer(d, rows, pictures[i].width, pictures[i].height,
                                                            &predictor->scratch, &answers[i], error);
    }
    return ok;
}

/* ---- The decoder. The model's state is its detector. ---- */

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"threshold", GLIA_SETTING_NUMBER, NULL, "the least score of a box; by default, the best on validation", 0, 1},
    {"proposals", GLIA_SETTING_INTEGER, NULL, "the boxes that selective search gives", 1, MOST_PROPOSALS},
    {"format", GLIA_SETTING_TEXT, NULL, "what predict writes", .choices = "coco|yolo|pictures"},
    {0},
};

static bool open_model(glia_model *model, glia_error *error) {
    detector *d = model->state = glia_allocate(1, sizeof *d, error);
    return d && glia_image_model_open(model, &d->prep, error) &&
           glia_detector_open(d, model->file.record, model->file.graph, model->settings, error) &&
           (d->search.count || !glia_settings_text(model->settings, "proposals", NULL) ||
            glia_fail(error, GLIA_ERROR_ARGUMENT, "its network takes no proposals from selective search"));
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
