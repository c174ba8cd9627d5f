/* Classifying pictures in memory. The model's state is its image_prep. */
#include "base/error.h"
#include "graph/context.h"
#include "tasks/image_settings.h"
#include "tasks/predictor.h"

#include <stdlib.h>

static const glia_setting settings[] = {IMAGE_SIZE_SETTINGS, {0}};

static bool open_model(glia_model *model, glia_error *error) {
    image_prep *prep = model->state = glia_allocate(1, sizeof *prep, error);
    json_t *record = model->file.record;
    if (!prep || !glia_image_prep_from_json(json_object_get(record, "image"), prep, error) ||
        !glia_image_settings_apply(model->settings, prep, error) || !glia_image_prep_check(prep, error))
        return false;
    glia_shape input = glia_shape_of(glia_find_input(model->file.graph, "image"));
    if (input.rank != 4)
        return glia_fail(error, GLIA_ERROR_DATA, "its graph takes no image");
    if (input.dims[1] != GLIA_FREE && (input.dims[1] != prep->height || input.dims[2] != prep->width))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "its network works only at the size that it learned, %dx%d",
                         (int)input.dims[2], (int)input.dims[1]);
    json_t *json = glia_image_prep_to_json(prep, error);
    return json && glia_json_set(record, "image", json, error);
}

typedef struct {
    const image_prep *prep;
    const glia_pixels *pictures;
    float *values;
    glia_error *errors;
} preparation;

static void prepare(void *job, int64_t index, int thread) {
    (void)thread;
    const preparation *p = job;
    const glia_pixels *given = &p->pictures[index];
    glia_error *error = &p->errors[index];
    image picture = {given->width,  given->height,      given->channels, given->depth ? given->depth : 8,
                     given->stride, (void *)given->data};
    if (!given->data)
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "it has no pixels");
    else if (glia_image_check(&picture, error))
        glia_image_prepare(p->prep, &picture, p->values + (size_t)index * image_prep_count(p->prep), error);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    preparation p = {predictor->model->state};
    size_t chunk = (size_t)min64((int64_t)glia_image_chunk(p.prep), (int64_t)count);
    bool ok = (p.values = glia_predictor_scratch(predictor, chunk, image_prep_count(p.prep) * sizeof(float), error)) &&
              (p.errors = glia_predictor_scratch(predictor, chunk, sizeof *p.errors, error));
    for (size_t done = 0; ok && done < count; done += chunk) {
        chunk = (size_t)min64((int64_t)chunk, (int64_t)(count - done));
        p.pictures = (const glia_pixels *)examples + done;
        glia_pool_run(glia_context_pool(predictor->context), prepare, &p, (int64_t)chunk);
        for (size_t i = 0; i < chunk; i++)
            if (p.errors[i].status != GLIA_OK)
                return glia_fail(error, p.errors[i].status, "picture %zu: %s", done + i, p.errors[i].message);
        ok = glia_predictor_classify(predictor, "image",
                                     (glia_array){GLIA_FLOAT32, image_batch_shape(p.prep, chunk), p.values},
                                     answers + done, error);
    }
    return ok;
}

const decoder glia_classify_image_decoder = {"classify", "image", settings, open_model, free, predict};
