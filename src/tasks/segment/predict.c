/* Writing a mask and an overlay for each picture file. */
#include "tasks/segment/segment.h"

#include "base/file.h"
#include "tasks/answers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    glia_predictor *predictor;
    answer_writer *writer;
    const char *input, *file;
    image picture, labels;
} answering;

static void *encode_overlay(const answering *a, size_t *size, const char **media_type, glia_error *error) {
    image drawn = {a->picture.width, a->picture.height, 3, 8};
    if (!glia_image_allocate(&drawn, error))
        return NULL;
    glia_overlay(a->predictor->model->state, &a->picture, &a->labels, 0.5F, &drawn);
    void *bytes = glia_image_encode_photo(&drawn, size, media_type, error);
    glia_image_free(&drawn);
    return bytes;
}

/* With `listed`, the input's line names this picture. */
static bool write_picture(const answering *a, bool overlay, bool listed, glia_error *error) {
    const segmenter *s = a->predictor->model->state;
    const char *media_type = "image/png";
    size_t size;
    void *bytes =
        overlay ? encode_overlay(a, &size, &media_type, error) : glia_mask_encode(&s->legend, &a->labels, &size, error);
    const char *extension = strcmp(media_type, "image/png") == 0 ? "png" : "jpg";
    char *path =
        bytes ? glia_answers_file(a->writer, a->input, a->file, overlay ? "overlays/" : "", extension, error) : NULL;
    bool ok = path && glia_write_file(path, bytes, size, error) &&
              (!listed || glia_answers_write_output(a->writer, a->file, path, error));
    free(path);
    free(bytes);
    return ok;
}

/* One picture named .jpg can only be an overlay, and one named .png is the mask. */
static bool write_pictures(const answering *a, glia_error *error) {
    if (a->writer->one_picture)
        return write_picture(a, !glia_has_extension(a->writer->pictures, "png"), true, error);
    return write_picture(a, false, true, error) &&
           (!glia_settings_flag(a->predictor->model->settings, "overlays", true) ||
            write_picture(a, true, false, error));
}

static bool answer_file(answering a, glia_error *error) {
    glia_error cause = {0};
    if (!glia_image_read_file(strcmp(a.file, "-") == 0 ? "/dev/stdin" : a.file, &a.picture, NULL, &cause))
        return glia_answers_fail(a.writer, a.file, cause.message, error);
    bool ok = glia_segment_picture(a.predictor->model->state, a.predictor->context, &a.picture, a.writer->monitor,
                                   &a.labels, error) &&
              write_pictures(&a, error);
    glia_image_free(&a.picture);
    glia_image_free(&a.labels);
    return ok && glia_answers_flush(a.writer, error);
}

bool glia_segment_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    string_list files = {0};
    glia_error cause = {0};
    bool ok = glia_answers_list_pictures(writer, input, &files, &cause) ||
              glia_answers_fail(writer, input, cause.message, error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = answer_file((answering){predictor, writer, input, files.items[i]}, error);
    glia_strings_free(&files);
    return ok;
}
