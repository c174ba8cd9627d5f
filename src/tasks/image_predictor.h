/* What the decoders share that fit each picture to one input. Part of libglia-core. */
#ifndef GLIA_TASKS_IMAGE_PREDICTOR_H
#define GLIA_TASKS_IMAGE_PREDICTOR_H

#include "data/image_settings.h"
#include "tasks/predictor.h"

/* The record's preparation under the model's settings, which is written back to the record. */
bool glia_image_model_open(glia_model *model, image_prep *prep, glia_error *error);

/* Prepares the pictures a chunk at a time, and has `answer` run the network on each chunk's values. */
typedef bool chunk_answerer(glia_predictor *predictor, const float *values, const glia_pixels *pictures, size_t count,
                            glia_answer *answers, glia_error *error);
bool glia_image_predict(glia_predictor *predictor, const image_prep *prep, const glia_pixels *pictures, size_t count,
                        chunk_answerer *answer, glia_answer *answers, glia_error *error);

#endif
