#include "tasks/segment/decoder.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/shape.h"
#include "data/image_settings.h"
#include "tasks/predictor.h"

#include <glia/ops.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_MARGIN = 128 }; /* further than U-Net sees, and than half a usual training window */

/* ---- The record ---- */

bool glia_segmenter_configure(segmenter *s, const glia_settings *settings, glia_error *error) {
    s->tile = (int)glia_settings_integer(settings, "tile", 0) / SIDE_UNIT * SIDE_UNIT;
    s->scale.stretch |= glia_settings_text(settings, "size", NULL) != NULL;
    return glia_image_settings_apply(settings, &s->scale.prep, error) && glia_image_prep_check(&s->scale.prep, error);
}

bool glia_segmenter_from_record(segmenter *s, const json_t *record, glia_error *error) {
    double shrink = glia_json_get_number(record, "shrink", 0);
    if (!(shrink >= 1 && shrink <= MAX_IMAGE_SIDE))
        return glia_fail(error, GLIA_ERROR_DATA, "it does not say by how much pictures shrink");
    s->scale = (working_scale){.stretch = json_is_true(json_object_get(record, "stretch")), .shrink = (int)shrink};
    return glia_image_prep_from_json(json_object_get(record, "image"), &s->scale.prep, error) &&
           glia_legend_from_json(json_object_get(record, "masks"), &s->legend, error) &&
           (json_array_size(json_object_get(record, "classes")) == (size_t)s->legend.count ||
            glia_fail(error, GLIA_ERROR_DATA, "its classes and its mask values differ in number"));
}

bool glia_segmenter_to_record(const segmenter *s, json_t *record, glia_error *error) {
    json_t *prep = glia_image_prep_to_json(&s->scale.prep, error);
    return prep && glia_json_merge(record,
                                   json_pack("{sosbsiso}", "image", prep, "stretch", s->scale.stretch, "shrink",
                                             s->scale.shrink, "masks", glia_legend_to_json(&s->legend)),
                                   error);
}

bool glia_segmenter_attach(segmenter *s, glia_graph *graph, glia_error *error) {
    glia_tensor *logits = glia_find_output(graph, "logits");
    if (!(s->input = glia_find_input(graph, "image")) || glia_shape_of(logits).rank != 4)
        return glia_fail(error, GLIA_ERROR_DATA, "its graph does not give scores for an image's pixels");
    s->scores = glia_permute(logits, (int[]){0, 2, 3, 1});
    return glia_graph_check(graph, error);
}

/* ---- Tiles. Only the middle of each is kept, so every pixel is decided with its surroundings in view. ---- */

typedef struct {
    int start, length; /* what the network sees along one axis; it may pass the picture's end */
    int first, end;    /* what is kept */
} tile_span;

static int tile_count(int side, int tile, int margin) {
    return 1 + (int)divide_up(max64(0, side - tile), tile - 2 * margin);
}

static tile_span span_at(int index, int side, int tile, int margin) {
    int start = index * (tile - 2 * margin);
    return (tile_span){start, (int)min64(tile, round_up(side - start, SIDE_UNIT)), index ? start + margin : 0,
                       start + tile >= side ? side : start + tile - margin};
}

static bool keep_likeliest(const float *scores, int classes, tile_span across, tile_span down, const image *labels) {
    bool finite = true;
    for (int y = down.first; y < down.end; y++) {
        uint8_t *row = image_row(labels, y);
        const float *pixel =
            scores + ((size_t)(y - down.start) * (size_t)across.length + (size_t)(across.first - across.start)) *
                         (size_t)classes;
        for (int x = across.first; x < across.end; x++, pixel += classes) {
            int best = 0;
            for (int c = 1; c < classes; c++)
                best = pixel[c] > pixel[best] ? c : best;
            finite &= isfinite(pixel[best]) != 0;
            row[x] = (uint8_t)best;
        }
    }
    return finite;
}

static bool run_tile(const segmenter *s, glia_context *context, const image *working, tile_span across, tile_span down,
                     const image *labels, glia_error *error) {
    glia_shape shape = {4, {1, down.length, across.length, s->scale.prep.channels}};
    float *values = glia_allocate((size_t)glia_shape_count(shape), sizeof *values, error);
    glia_feed feed = {s->input, {GLIA_FLOAT32, shape, values}};
    glia_array result;
    image_view view = {across.start, down.start, across.length, down.length};
    bool ok = values && glia_render_window(&s->scale.prep, working, view, across.length, down.length, values, error) &&
              glia_run(context, &(glia_call){&feed, 1, &s->scores, 1}, &result, error);
    free(values);
    shape.dims[3] = s->legend.count;
    if (ok && (result.type != GLIA_FLOAT32 || !glia_shape_equal(result.shape, shape)))
        return glia_fail(error, GLIA_ERROR_DATA, "the network does not give %d scores for each pixel", s->legend.count);
    return ok && (keep_likeliest(result.data, s->legend.count, across, down, labels) ||
                  glia_fail(error, GLIA_ERROR_NUMERIC, "the model's output is not a number"));
}

bool glia_segment_working(const segmenter *s, glia_context *context, const image *working, glia_monitor monitor,
                          image *labels, glia_error *error) {
    int margin = (int)min64(WIDEST_MARGIN, (int64_t)s->tile / 4 / SIDE_UNIT * SIDE_UNIT);
    int columns = tile_count(working->width, s->tile, margin),
        count = columns * tile_count(working->height, s->tile, margin);
    *labels = (image){working->width, working->height, 1, 8};
    bool ok = glia_image_allocate(labels, error);
    for (int i = 0; ok && i < count; i++)
        ok = (count == 1 || glia_progress(monitor, "segmenting", "tiles", i, count, error)) &&
             run_tile(s, context, working, span_at(i % columns, working->width, s->tile, margin),
                      span_at(i / columns, working->height, s->tile, margin), labels, error);
    return ok;
}

bool glia_segment_picture(const segmenter *s, glia_context *context, const image *picture, glia_monitor monitor,
                          image *labels, glia_error *error) {
    image working;
    *labels = (image){0};
    bool ok = glia_working_picture(&s->scale, picture, &working, error) &&
              glia_segment_working(s, context, &working, monitor, labels, error);
    if (working.pixels != picture->pixels)
        glia_image_free(&working);
    return ok && glia_plane_resize(labels, picture->width, picture->height, error);
}

/* ---- The decoder ---- */

static const glia_setting settings[] = {
    SEGMENT_SIZE_SETTING,
    TILE_SETTING,
    {"overlays", GLIA_SETTING_FLAG, "1", "predict also draws each mask over its image"},
    {0},
};

static bool open_model(glia_model *model, glia_error *error) {
    segmenter *s = model->state = glia_allocate(1, sizeof *s, error);
    return s && glia_segmenter_from_record(s, model->file.record, error) &&
           glia_segmenter_configure(s, model->settings, error) && glia_segmenter_attach(s, model->file.graph, error);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        image picture, labels = {0};
        uint8_t *mask = NULL;
        ok = (glia_image_of_pixels((const glia_pixels *)examples + i, &picture, error) ||
              glia_fail_within(error, "picture %zu", i)) &&
             glia_segment_picture(predictor->model->state, predictor->context, &picture, (glia_monitor){0}, &labels,
                                  error) &&
             (mask = glia_predictor_scratch(predictor, image_bytes(&labels), 1, error));
        if (ok)
            answers[i].mask = memcpy(mask, labels.pixels, image_bytes(&labels));
        glia_image_free(&labels);
    }
    return ok;
}

const decoder glia_segment_decoder = {"segment", "image", settings, open_model, free, predict};
