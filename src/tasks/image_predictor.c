#include "tasks/image_predictor.h"

#include "base/error.h"
#include "formats/json.h"
#include "graph/context.h"

bool glia_image_model_open(glia_model *model, image_prep *prep, glia_error *error) {
    json_t *record = model->file.record;
    if (!glia_image_prep_from_json(json_object_get(record, "image"), prep, error) ||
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

bool glia_image_predict(glia_predictor *predictor, const image_prep *prep, const glia_pixels *pictures, size_t count,
                        chunk_answerer *answer, glia_answer *answers, glia_error *error) {
    preparation p = {prep};
    size_t chunk = (size_t)min64((int64_t)glia_image_chunk(p.prep), (int64_t)count);
    bool ok = (p.values = glia_predictor_scratch(predictor, chunk, image_prep_count(p.prep) * sizeof(float), error)) &&
              (p.errors = glia_predictor_scratch(predictor, chunk, sizeof *p.errors, error));
    for (size_t done = 0; ok && done < count; done += chunk) {
        chunk = (size_t)min64((int64_t)chunk, (int64_t)(count - done));
        p.pictures = pictures + done;
        glia_pool_run(glia_context_pool(predictor->context), prepare, &p, (int64_t)chunk);
        for (size_t i = 0; i < chunk; i++)
            if (p.errors[i].status != GLIA_OK)
                return glia_fail(error, p.errors[i].status, "picture %zu: %s", done + i, p.errors[i].message);
        ok = answer(predictor, p.values, p.pictures, chunk, answers + done, error);
    }
    return ok;
}
