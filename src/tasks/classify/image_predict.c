/* Answering for picture files, folders of them and IDX files. */
#include "tasks/classify/image.h"

#include "base/error.h"
#include "data/image_file.h"
#include "data/image_settings.h"
#include "graph/context.h"
#include "tasks/answers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const image_prep *prep;
    const string_list *names;
    const idx_images *idx; /* NULL if the names are paths */
    size_t first;          /* of this chunk */
    float *values;
    glia_error *errors;
} chunk;

static void prepare(void *user, int64_t index, int thread) {
    (void)thread;
    const chunk *c = user;
    const char *name = c->names->items[c->first + (size_t)index];
    float *values = c->values + (size_t)index * image_prep_count(c->prep);
    glia_error *error = &c->errors[index];
    image picture = {0};
    bool ok = c->idx ? glia_idx_picture(c->idx, c->first + (size_t)index, &picture, error) &&
                           glia_image_prepare(c->prep, &picture, values, error)
                     : glia_image_prepare_file(c->prep, strcmp(name, "-") == 0 ? "/dev/stdin" : name, values, error);
    if (ok)
        error->status = GLIA_OK;
    else
        memset(values, 0, image_prep_count(c->prep) * sizeof *values);
    glia_image_free(&picture);
}

static bool answer_chunk(glia_predictor *predictor, chunk *c, size_t count, answer_writer *writer, glia_error *error) {
    glia_pool_run(glia_context_pool(predictor->context), prepare, c, (int64_t)count);
    glia_answer *answers = glia_predictor_begin(predictor, count, error);
    bool ok = answers && glia_predictor_classify(
                             predictor, "image",
                             (glia_array){GLIA_FLOAT32, image_batch_shape(c->prep, count), c->values}, answers, error);
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = c->names->items[c->first + i];
        ok = c->errors[i].status == GLIA_OK ? glia_answers_write(writer, name, &answers[i], error)
                                            : glia_answers_fail(writer, name, c->errors[i].message, error);
    }
    return ok && glia_answers_flush(writer, error);
}

static bool answer_all(glia_predictor *predictor, const string_list *names, const idx_images *idx,
                       answer_writer *writer, glia_error *error) {
    chunk c = {predictor->model->state, names, idx};
    size_t size = (size_t)min64((int64_t)glia_image_chunk(c.prep), (int64_t)names->count);
    bool ok = (c.values = glia_allocate(size, image_prep_count(c.prep) * sizeof *c.values, error)) &&
              (c.errors = glia_allocate(size, sizeof *c.errors, error));
    for (; ok && c.first < names->count; c.first += size)
        ok =
            answer_chunk(predictor, &c, (size_t)min64((int64_t)size, (int64_t)(names->count - c.first)), writer, error);
    free(c.values);
    free(c.errors);
    return ok;
}

bool glia_classify_images_predict(glia_predictor *predictor, const char *input, answer_writer *writer,
                                  glia_error *error) {
    picture_list list = {0};
    glia_error cause = {0};
    bool ok = glia_picture_list_open(writer, input, &list, &cause)
                  ? answer_all(predictor, &list.names, list.idx, writer, error)
                  : glia_answers_fail(writer, input, cause.message, error);
    glia_picture_list_free(&list);
    return ok;
}
