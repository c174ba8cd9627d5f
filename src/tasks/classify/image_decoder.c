/* Classifying pictures in memory. The model's state is its image_prep. */
#include "tasks/image_predictor.h"

#include <stdlib.h>

static const glia_setting settings[] = {IMAGE_SIZE_SETTINGS, {0}};

static bool open_model(glia_model *model, glia_error *error) {
    image_prep *prep = model->state = glia_allocate(1, sizeof *prep, error);
    return prep && glia_image_model_open(model, prep, error);
}

static bool answer_chunk(glia_predictor *predictor, const float *values, const glia_pixels *pictures, size_t count,
                         glia_answer *answers, glia_error *error) {
    (void)pictures;
    glia_array images = {GLIA_FLOAT32, image_batch_shape(predictor->model->state, count), values};
    return glia_predictor_classify(predictor, "image", images, answers, error);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    return glia_image_predict(predictor, predictor->model->state, examples, count, answer_chunk, answers, error);
}

const decoder glia_classify_image_decoder = {"classify", "image", settings, open_model, free, predict};
