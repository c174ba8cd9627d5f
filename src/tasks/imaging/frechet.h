/* The Fréchet distance between two sets of pictures (Heusel et al., 2017), on a classifier's features. */
#ifndef GLIA_TASKS_IMAGING_FRECHET_H
#define GLIA_TASKS_IMAGING_FRECHET_H

#include "data/image_prep.h"
#include "train/task.h"

#include <glia/model.h>

/* With no model, a picture's features are its pixels at 8x8. */
typedef struct {
    glia_model *model;
    glia_context *context;
    image_prep prep;
    glia_tensor *features;
} feature_model;

/* `name` is any model of images, a network that has published weights, or NULL. Free it even if this fails. */
bool glia_feature_model_open(feature_model *f, const char *name, const job *j, glia_error *error);
void glia_feature_model_free(feature_model *f);

/* [count, width]. Start it as {0}, and free `values`. */
typedef struct {
    float *values;
    size_t count, width, capacity;
} feature_rows;

/* Appends a row for each of the pictures, which are rounded to 8 bits as a file's would be. */
bool glia_features_add(const feature_model *f, const image_prep *size, const float *pictures, size_t count,
                       feature_rows *rows, glia_error *error);

/* The squared distance between Gaussians with the rows' means and sample covariances; NaN if either has fewer than two.
 * Without LAPACKE it fails as GLIA_ERROR_UNSUPPORTED. */
bool glia_frechet_distance(feature_rows a, feature_rows b, double *distance, glia_error *error);

/* The same between the even rows and the odd ones. */
bool glia_frechet_halves(feature_rows rows, double *distance, glia_error *error);

#endif
