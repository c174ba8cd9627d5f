/* Answering for picture files: as lines, COCO results, YOLO text or drawn pictures. */
#include "tasks/detect/detect.h"

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "data/image_file.h"
#include "data/image_settings.h"
#include "graph/context.h"
#include "tasks/answers.h"
#include "tasks/detect/coco_results.h"
#include "tasks/detect/draw.h"

#include <stdlib.h>
#include <string.h>

typedef enum { AS_LINES, AS_COCO, AS_YOLO, AS_PICTURES } output_form;

typedef struct {
    glia_predictor *predictor;
    answer_writer *writer;
    const char *input;
    detector detector;
    output_form form;
    coco_results coco;
    string_list files;

    /* One chunk of the files. */
    size_t first;
    float *values;
    glia_pixels *sizes;
    struct {
        char *bytes;
        size_t size;
        glia_error error;
    } *read;
} predicting;

static bool choose_form(predicting *p, glia_error *error) {
    const answer_writer *w = p->writer;
    const glia_settings *settings = p->predictor->model->settings;
    bool named_coco = w->path && strcasestr(glia_base_name(w->path), "coco.json");
    const char *name = glia_settings_text(settings, "format", w->pictures ? "pictures" : named_coco ? "coco" : "");
    p->form = !strcmp(name, "coco") ? AS_COCO : !strcmp(name, "yolo") ? AS_YOLO : *name ? AS_PICTURES : AS_LINES;
    if (p->form == AS_COCO && !glia_settings_text(settings, "threshold", NULL))
        p->detector.threshold = 0; /* average precision needs the doubtful boxes too */
    if (p->form == AS_COCO && (w->pictures || w->format == ANSWERS_CSV))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "COCO results are one JSON file, as in -o results.coco.json");
    return p->form != AS_YOLO || !w->one_picture ||
           glia_fail(error, GLIA_ERROR_ARGUMENT,
                     "YOLO text is a file for each picture; name a folder, as in -o labels/");
}

/* ---- Files of their own ---- */

static bool write_picture(const predicting *p, size_t index, const glia_answer *answer, const char *path,
                          glia_error *error) {
    enum { QUALITY = 92 };
    image drawn;
    size_t size;
    void *bytes = NULL;
    if (glia_draw_boxes(p->read[index].bytes, p->read[index].size, &p->detector.prep, MAX_IMAGE_SIDE, answer->boxes,
                        answer->box_count, &drawn, error))
        bytes = glia_has_extension(path, "png") ? glia_image_encode_png(&drawn, &size, error)
                                                : glia_image_encode_jpeg(&drawn, QUALITY, &size, error);
    bool ok = bytes && glia_write_file(path, bytes, size, error);
    free(bytes);
    glia_image_free(&drawn);
    return ok;
}

static bool write_yolo(const glia_pixels *size, const glia_answer *answer, const char *path, glia_error *error) {
    atomic_file file;
    if (!glia_atomic_open(&file, path, error))
        return false;
    float width = (float)size->width, height = (float)size->height;
    for (const glia_box *b = answer->boxes; b < answer->boxes + answer->box_count; b++)
        fprintf(file.stream, "%zu %s %s %s %s\n", b->index, glia_float_text((b->x1 + b->x2) / 2 / width).text,
                glia_float_text((b->y1 + b->y2) / 2 / height).text, glia_float_text((b->x2 - b->x1) / width).text,
                glia_float_text((b->y2 - b->y1) / height).text);
    return glia_atomic_commit(&file, error);
}

static bool write_class_names(const predicting *p, const char *path, glia_error *error) {
    const glia_model *model = p->predictor->model;
    atomic_file file;
    bool ok = glia_atomic_open(&file, path, error);
    for (size_t i = 0; ok && i < model->class_count; i++)
        fprintf(file.stream, "%.*s\n", (int)strcspn(model->classes[i], "\r\n"), model->classes[i]);
    return ok && glia_atomic_commit(&file, error);
}

static bool write_answer(predicting *p, size_t index, const glia_answer *answer, glia_error *error) {
    const char *name = p->files.items[p->first + index];
    if (p->read[index].error.status != GLIA_OK)
        return glia_answers_fail(p->writer, name, p->read[index].error.message, error);
    if (p->form == AS_LINES)
        return glia_answers_write(p->writer, name, answer, error);
    if (p->form == AS_COCO)
        return glia_coco_results_add(&p->coco, p->writer, name, &p->sizes[index], answer, error);
    const char *extension = p->form == AS_YOLO ? "txt" : glia_has_extension(name, "jpg jpeg") ? "jpg" : "png";
    char *path = glia_answers_file(p->writer, p->input, name, "", extension, error);
    bool ok = path &&
              (p->form == AS_YOLO ? write_yolo(&p->sizes[index], answer, path, error)
                                  : write_picture(p, index, answer, path, error)) &&
              glia_answers_write_output(p->writer, name, path, error);
    free(path);
    return ok;
}

/* ---- Reading and running ---- */

static void prepare(void *user, int64_t index, int thread) {
    (void)thread;
    const predicting *p = user;
    const image_prep *prep = &p->detector.prep;
    const char *name = p->files.items[p->first + (size_t)index];
    float *values = p->values + (size_t)index * image_prep_count(prep);
    glia_error *error = &p->read[index].error;
    size_t *size = &p->read[index].size;
    image header, fitted = {0};
    char *bytes = p->read[index].bytes =
        glia_read_file(strcmp(name, "-") ? name : "/dev/stdin", MAX_IMAGE_FILE_BYTES, size, error);
    bool ok = bytes && ((glia_image_probe(bytes, *size, &header, error) &&
                         glia_image_decode_fitted(bytes, *size, prep, &fitted, error) &&
                         glia_image_render(prep, &fitted, NULL, values, error)) ||
                        glia_fail_within(error, "%s", name));
    p->sizes[index] = ok ? (glia_pixels){.width = header.width, .height = header.height} : (glia_pixels){0};
    if (ok)
        error->status = GLIA_OK;
    else
        memset(values, 0, image_prep_count(prep) * sizeof *values);
    glia_image_free(&fitted);
}

static bool answer_chunk(predicting *p, size_t count, glia_error *error) {
    glia_pool_run(glia_context_pool(p->predictor->context), prepare, p, (int64_t)count);
    glia_answer *answers = glia_predictor_begin(p->predictor, count, error);
    bool ok = answers && glia_detect(p->predictor, &p->detector, p->values, p->sizes, count, answers, error);
    for (size_t i = 0; i < count; i++) {
        ok = ok && write_answer(p, i, &answers[i], error);
        free(p->read[i].bytes);
    }
    return ok && glia_answers_flush(p->writer, error);
}

static bool answer_all(predicting *p, glia_error *error) {
    const image_prep *prep = &p->detector.prep;
    size_t size = (size_t)min64((int64_t)glia_image_chunk(prep), (int64_t)p->files.count);
    char *names = NULL; /* written last, so that a refusal leaves the old ones */
    bool ok = (p->values = glia_allocate(size, image_prep_count(prep) * sizeof *p->values, error)) &&
              (p->sizes = glia_allocate(size, sizeof *p->sizes, error)) &&
              (p->read = glia_allocate(size, sizeof *p->read, error)) &&
              (p->form != AS_YOLO || p->writer->files.count ||
               (names = glia_answers_file(p->writer, "classes", "classes", "", "txt", error))) &&
              (p->form != AS_COCO || glia_coco_results_open(&p->coco, p->predictor->model, p->input, error));
    for (; ok && p->first < p->files.count; p->first += size)
        ok = answer_chunk(p, (size_t)min64((int64_t)size, (int64_t)(p->files.count - p->first)), error);
    ok = ok && (!names || write_class_names(p, names, error));
    free(names);
    free(p->values);
    free(p->sizes);
    free(p->read);
    glia_coco_results_close(&p->coco);
    return ok;
}

bool glia_detect_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    predicting p = {predictor, writer, input, *(const detector *)predictor->model->state};
    glia_error cause = {0};
    if (!choose_form(&p, error))
        return false;
    if (p.form == AS_COCO)
        writer->format = ANSWERS_LIST;
    bool ok = glia_answers_list_pictures(writer, input, &p.files, &cause)
                  ? answer_all(&p, error)
                  : glia_answers_fail(writer, input, cause.message, error);
    glia_strings_free(&p.files);
    return ok;
}
