/* Writing pictures: transformed ones for `predict`, and new ones for `sample`. */
#include "tasks/imaging/imaging.h"

#include "base/error.h"
#include "base/file.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/image_file.h"
#include "tasks/answers.h"
#include "tasks/imaging/sheet.h"
#include "tasks/sampling.h"

#include <stdlib.h>
#include <string.h>

/* ---- Transforming ---- */

static image chosen_half(const glia_model *model, const char *name, const image *picture, answer_writer *writer) {
    const image_prep *prep = &((const painter *)model->state)->prep;
    const char *half = glia_settings_text(model->settings, "half", NULL);
    double stretch = (double)picture->width * prep->height / picture->height / prep->width;
    if (!half && !writer->answered && json_is_true(json_object_get(model->file.record, "side_by_side")) &&
        fabs(stretch - 2) < 0.1)
        glia_warn(writer->monitor, "%s may be a pair; to take only its input, add --set half=%s", name,
                  ((const painter *)model->state)->reversed ? "right" : "left");
    return half_of(picture, !half ? WHOLE_IMAGE : strcmp(half, "left") == 0 ? LEFT_HALF : RIGHT_HALF);
}

static bool answer_picture(glia_predictor *predictor, const char *input, const picture_list *list, size_t index,
                           answer_writer *writer, glia_error *error) {
    enum { JPEG_QUALITY = 95 };
    const char *name = list->names.items[index];
    image picture, made = {0};
    glia_error cause = {0};
    if (!(list->idx ? glia_idx_picture(list->idx, index, &picture, &cause)
                    : glia_image_read_file(strcmp(name, "-") == 0 ? "/dev/stdin" : name, &picture, NULL, &cause)))
        return glia_answers_fail(writer, name, cause.message, error);
    image half = chosen_half(predictor->model, name, &picture, writer);
    size_t size;
    void *bytes = NULL;
    if (glia_transform_picture(predictor->model->state, predictor->context, &half, &made, error))
        bytes = writer->one_picture && !glia_has_extension(writer->pictures, "png")
                    ? glia_image_encode_jpeg(&made, JPEG_QUALITY, &size, error)
                    : glia_image_encode_png(&made, &size, error);
    char *path =
        bytes ? glia_answers_file(writer, input, list->idx ? strrchr(name, '#') + 1 : name, "", "png", error) : NULL;
    bool ok = path && glia_write_file(path, bytes, size, error) && glia_answers_write_output(writer, name, path, error);
    free(path);
    free(bytes);
    glia_image_free(&picture);
    glia_image_free(&made);
    return ok && glia_answers_flush(writer, error);
}

bool glia_imaging_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    picture_list list = {0};
    glia_error cause = {0};
    bool listed = glia_picture_list_open(writer, input, &list, &cause);
    bool ok = listed || glia_answers_fail(writer, input, cause.message, error);
    for (size_t i = 0; ok && listed && i < list.names.count; i++)
        ok = answer_picture(predictor, input, &list, i, writer, error);
    glia_picture_list_free(&list);
    return ok;
}

/* ---- Sampling ---- */

/* A row for each interpolation, a column for each class, or else a square. */
static size_t grid_columns(const sample_order *order) {
    enum { MOST_CLASS_COLUMNS = 32 };
    size_t classes = order->label < 0 ? order->model->class_count : 0;
    size_t columns = order->steps > 1                           ? order->steps
                     : classes && classes <= MOST_CLASS_COLUMNS ? classes
                                                                : (size_t)ceil(sqrt((double)order->count));
    return columns < order->count ? columns : order->count;
}

static bool write_grid(sample_order *order, size_t index, const picture_grid *g, glia_error *error) {
    size_t size;
    void *bytes = glia_image_encode_png(&g->picture, &size, error);
    bool ok = bytes && glia_order_write(order, index, bytes, size, error);
    free(bytes);
    return ok;
}

/* One at a time, so that a sample's bytes do not depend on how many are drawn. */
bool glia_imaging_sample(glia_predictor *predictor, sample_order *order, glia_error *error) {
    const painter *model = predictor->model->state;
    easel e = {model, predictor->context, model->prep, 1};
    picture_grid g = {model->prep, order->one_file ? grid_columns(order) : 1};
    bool ok = glia_easel_open(&e, error) && glia_grid_open(&g, order->one_file ? order->count : 1, error);
    for (size_t i = 0, steps = order->steps; ok && i < order->count; i++) {
        size_t draw = i / steps;
        glia_easel_draw(&e, 0, (uint64_t[]){random_key(order->seed, draw), random_key(order->seed, draw + 1)},
                        (size_t[]){order_label(order, draw * steps), order_label(order, (draw + 1) * steps)},
                        (double)(i % steps) / (double)steps);
        ok = glia_progress(order->monitor, "drawing", "images", (int64_t)i, (int64_t)order->count, error) &&
             glia_easel_paint(&e, 1, false, error);
        if (ok)
            glia_grid_put(&g, order->one_file ? i : 0, e.results);
        ok = ok && (order->one_file || write_grid(order, i, &g, error));
    }
    ok = ok && (!order->one_file || write_grid(order, 0, &g, error));
    glia_image_free(&g.picture);
    glia_easel_free(&e);
    return ok;
}
