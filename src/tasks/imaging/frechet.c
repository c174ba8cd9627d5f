#include "tasks/imaging/frechet.h"

#include "base/error.h"
#include "data/walk.h"
#include "tasks/imaging/painter.h"
#include "tasks/predictor.h"
#include "train/imported.h"

#include <dlfcn.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { THUMBNAIL_SIDE = 8 };

/* ---- Features ---- */

bool glia_feature_model_open(feature_model *f, const char *name, const job *j, glia_error *error) {
    if (!name)
        return true;
    const glia_network *network = glia_is_folder(name) ? NULL : glia_catalogue_find("classify", name, NULL);
    name = network && network->pretrained.source ? network->pretrained.source : name;
    glia_options options = {.threads = glia_context_threads(j->context), .monitor = j->monitor};
    if (!(f->model = glia_model_open(name, options, error)))
        return glia_fail_within(error, "--features");
    const model_file *file = &f->model->file;
    f->features = glia_find_output(file->graph, "vector");
    f->features = f->features ? f->features : (glia_tensor *)glia_imported_features(file->graph);
    if (!glia_find_input(file->graph, "image") || glia_shape_of(f->features).rank != 2 ||
        glia_type_of(f->features) != GLIA_FLOAT32)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "--features: %s is no model that classifies or matches images",
                         name);
    return glia_image_prep_from_json(json_object_get(file->record, "image"), &f->prep, error) &&
           (f->context = glia_context_create(file->store, (glia_context_options){options.threads}, error));
}

void glia_feature_model_free(feature_model *f) {
    glia_context_free(f->context);
    glia_model_free(f->model);
}

static bool add_row(const feature_model *f, const image_prep *prep, const float *values, feature_rows *rows,
                    glia_error *error) {
    glia_array row = {GLIA_FLOAT32, image_batch_shape(prep, 1), values};
    glia_feed feed = {f->model ? glia_find_input(f->model->file.graph, "image") : NULL, row};
    if (f->model && !glia_run(f->context, &(glia_call){&feed, 1, &f->features, 1}, &row, error))
        return false;
    rows->width = (size_t)glia_shape_count(row.shape);
    if (!glia_grow(&rows->values, &rows->capacity, (rows->count + 1) * rows->width, sizeof(float), error))
        return false;
    memcpy(rows->values + rows->count++ * rows->width, row.data, rows->width * sizeof(float));
    return true;
}

bool glia_features_add(const feature_model *f, const image_prep *size, const float *pictures, size_t count,
                       feature_rows *rows, glia_error *error) {
    image_prep prep = f->model ? f->prep : (image_prep){THUMBNAIL_SIDE, THUMBNAIL_SIDE, size->channels};
    image picture = {size->width, size->height, size->channels, 8};
    float *values = glia_allocate(image_prep_count(&prep), sizeof *values, error);
    bool ok = values && glia_image_allocate(&picture, error);
    for (size_t i = 0; ok && i < count; i++) {
        glia_picture_of(pictures + i * image_prep_count(size), &picture);
        ok = glia_image_prepare(&prep, &picture, values, error) && add_row(f, &prep, values, rows, error);
    }
    glia_image_free(&picture);
    free(values);
    return ok;
}

/* ---- The distance ----
 *
 * With covariances A'A and B'B, the trace of the root of their product is the sum of the singular values of AB'. A and
 * B are the centred rows, or if there are more rows than features their triangular factors. */

typedef struct {
    typeof(LAPACKE_dgelqf_work) *factor;
    typeof(LAPACKE_dgesvd_work) *decompose;
    double *work;
    lapack_int room;
} lapack;

typedef struct {
    const float *values;
    size_t count, step; /* of rows, and the floats between them */
    double *mean, *root, trace;
    size_t rank; /* `root` is [rank, width] */
} gaussian;

static bool fit(gaussian *g, size_t width, const lapack *l, glia_error *error) {
    if (!(g->mean = glia_allocate(g->count + 2, width * sizeof(double), error)))
        return false;
    double *reflectors = g->mean + width, scale = 1 / sqrt((double)g->count - 1);
    g->root = reflectors + width;
    for (size_t i = 0; i < g->count * width; i++)
        g->mean[i % width] += g->values[i / width * g->step + i % width] / (double)g->count;
    for (size_t i = 0; i < g->count * width; i++) {
        g->root[i] = (g->values[i / width * g->step + i % width] - g->mean[i % width]) * scale;
        g->trace += g->root[i] * g->root[i];
    }
    g->rank = g->count < width ? g->count : width;
    if (!isfinite(g->trace))
        return glia_fail(error, GLIA_ERROR_NUMERIC, "the features are not numbers");
    if (g->count > width)
        l->factor(LAPACK_COL_MAJOR, (lapack_int)width, (lapack_int)g->count, g->root, (lapack_int)width, reflectors,
                  l->work, l->room);
    for (size_t row = 0; g->count > width && row < width; row++)
        memset(g->root + row * width, 0, row * sizeof(double));
    return true;
}

static bool compare(const gaussian *a, const gaussian *b, size_t width, const lapack *l, double *distance,
                    glia_error *error) {
    double *product = glia_allocate(a->rank + 1, b->rank * sizeof *product, error);
    if (!product)
        return false;
    double *singular = product + a->rank * b->rank, sum = a->trace + b->trace;
    for (size_t i = 0; i < a->rank * b->rank; i++)
        for (size_t k = 0; k < width; k++)
            product[i] += a->root[i / b->rank * width + k] * b->root[i % b->rank * width + k];
    lapack_int rows = (lapack_int)b->rank;
    bool converged = l->decompose(LAPACK_COL_MAJOR, 'N', 'N', rows, (lapack_int)a->rank, product, rows, singular, NULL,
                                  1, NULL, 1, l->work, l->room) == 0;
    for (size_t k = 0; k < width; k++)
        sum += pow(a->mean[k] - b->mean[k], 2) - (k < b->rank ? 2 * singular[k] : 0);
    *distance = converged ? fmax(sum, 0) : NAN;
    free(product);
    return true;
}

/* The library stays loaded: a threaded BLAS does not take well to being unloaded. */
static bool measure(gaussian a, gaussian b, size_t width, double *distance, glia_error *error) {
    enum { WORK_PER_FEATURE = 128 };
    *distance = NAN;
    if (a.count < 2 || b.count < 2)
        return true;
    lapack l = {.room = (lapack_int)(WORK_PER_FEATURE * width)};
    void *library = dlopen("liblapacke.so.3", RTLD_NOW | RTLD_NODELETE);
    if (library) {
        l.factor = dlsym(library, "LAPACKE_dgelqf_work");
        l.decompose = dlsym(library, "LAPACKE_dgesvd_work");
        dlclose(library);
    }
    if (!l.factor || !l.decompose)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "Fréchet distances need liblapacke.so.3 (on Debian, the package liblapacke)");
    bool ok = (l.work = glia_allocate((size_t)l.room, sizeof *l.work, error)) && fit(&a, width, &l, error) &&
              fit(&b, width, &l, error) && compare(&a, &b, width, &l, distance, error);
    free(l.work);
    free(a.mean);
    free(b.mean);
    return ok;
}

bool glia_frechet_distance(feature_rows a, feature_rows b, double *distance, glia_error *error) {
    return measure((gaussian){a.values, a.count, a.width}, (gaussian){b.values, b.count, b.width}, a.width, distance,
                   error);
}

bool glia_frechet_halves(feature_rows rows, double *distance, glia_error *error) {
    size_t half = rows.count / 2, step = 2 * rows.width;
    *distance = NAN;
    return !half || measure((gaussian){rows.values, half, step}, (gaussian){rows.values + rows.width, half, step},
                            rows.width, distance, error);
}
