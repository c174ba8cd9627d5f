/* Decoding an image_set into its cache, and filling batches from that. */
#include "base/error.h"
#include "base/random.h"
#include "base/system.h"
#include "data/image_file.h"
#include "data/image_source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    VALUES_PER_TASK = 16384, /* enough work to hide the cost of claiming a task */
    PREFETCH_BYTES = 4096,
};

static bool read_original(const struct image_source *source, size_t origin, image *picture, glia_error *error) {
    return source->idx ? glia_idx_picture(source->idx, origin, picture, error)
                       : glia_image_read_file(source->paths.items[origin], picture, NULL, error);
}

static bool read_fitted(const struct image_source *source, size_t origin, const image_prep *prep, image *fitted,
                        glia_error *error) {
    if (!source->idx && source->half == WHOLE_IMAGE)
        return glia_image_fit_file(prep, source->paths.items[origin], fitted, error);
    image picture;
    *fitted = (image){0};
    if (!read_original(source, origin, &picture, error))
        return false;
    image half = half_of(&picture, source->half);
    bool ok = glia_image_fit(prep, &half, glia_image_prep_view(prep, half.width, half.height), fitted, error);
    glia_image_free(&picture);
    return ok || glia_fail_within(error, "%s", source->name);
}

bool glia_image_set_original(const image_set *set, size_t example, image *picture, glia_error *error) {
    return read_original(set->source, set->origins[example], picture, error);
}

/* ---- Loading ---- */

typedef struct {
    image_set *set;
    const image_prep *prep;
    size_t memory;
    _Atomic size_t wanted; /* bytes */
} loading;

static bool load_example(void *job, size_t example, glia_error *error) {
    loading *load = job;
    size_t origin = load->set->origins[example];
    image *fitted = &load->set->source->pictures[origin];
    if (!read_fitted(load->set->source, origin, load->prep, fitted, error))
        return false;
    load->set->hashes[example] = glia_image_hash(fitted);
    if (atomic_fetch_add(&load->wanted, image_bytes(fitted)) + image_bytes(fitted) > load->memory)
        glia_image_free(fitted);
    return true;
}

bool glia_image_set_load(image_set *set, const image_prep *prep, image_load_options options, thread_pool *pool,
                         input_notes *notes, glia_error *error) {
    loading load = {set, prep, options.memory ? options.memory : glia_available_memory() / 2};
    set->source->half = options.half;
    if (!glia_image_prep_check(prep, error) ||
        !glia_image_set_sift(set, load_example, &load, options, pool, notes, error))
        return false;
    idx_images *file = set->source->idx;
    if (file && load.wanted <= load.memory && !options.originals) {
        free(file->unpacked);
        file->unpacked = NULL;
    }
    return true;
}

/* The cached picture; or, if the example streams, `fresh`, which the caller frees. */
static const image *fetch(const image_set *set, size_t example, const image_prep *prep, image *fresh,
                          glia_error *error) {
    size_t origin = set->origins[example];
    *fresh = (image){0};
    if (set->source->pictures[origin].pixels)
        return &set->source->pictures[origin];
    if (!read_fitted(set->source, origin, prep, fresh, error))
        return NULL;
    if (glia_image_hash(fresh) == set->hashes[example])
        return fresh;
    glia_fail(error, GLIA_ERROR_DATA, "%s has changed since it was first read",
              set->source->idx ? set->source->name : set->source->paths.items[origin]);
    return NULL;
}

/* ---- Measuring ---- */

enum { MEASURED_VALUES = 1 << 24 }; /* a sample this large gives the mean and deviation to about three digits */

static bool measure_range(const image_set *set, const size_t *examples, size_t count, image_prep *prep,
                          glia_error *error) {
    int64_t low = UINT16_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        if (set->source->pictures[set->origins[examples[i]]].depth != 16)
            continue;
        image fresh;
        const image *fitted = fetch(set, examples[i], prep, &fresh, error);
        for (size_t at = 0; fitted && at < image_prep_count(prep); at++) {
            low = min64(low, sample_at(fitted->pixels, at, 16));
            high = max64(high, sample_at(fitted->pixels, at, 16));
        }
        glia_image_free(&fresh);
        if (!fitted)
            return false;
    }
    prep->low = high > low ? (int)low : 0;
    prep->high = high > low ? (int)high : UINT16_MAX;
    return true;
}

static bool measure_moments(const image_set *set, const size_t *examples, size_t count, image_prep *prep,
                            glia_error *error) {
    size_t size = image_prep_count(prep), channels = (size_t)prep->channels;
    size_t sample = (size_t)min64((int64_t)count, max64(MEASURED_VALUES / (int64_t)size, 512));
    double sums[3] = {0}, squares[3] = {0}, pixels = (double)sample * prep->width * prep->height;
    float *values = glia_allocate(size, sizeof *values, error);
    bool ok = values != NULL;
    for (size_t i = 0; ok && i < sample; i++) {
        image_batch one = {prep, &examples[i * count / sample], 1, .values = values};
        ok = glia_image_set_fill(set, one, NULL, error);
        for (size_t c = 0; c < channels; c++) {
            double sum = 0, square = 0;
            for (size_t at = c; at < size; at += channels) {
                sum += values[at];
                square += (double)values[at] * values[at];
            }
            sums[c] += sum;
            squares[c] += square;
        }
    }
    for (size_t c = 0; ok && sample && c < channels; c++) {
        double mean = sums[c] / pixels, variance = squares[c] / pixels - mean * mean;
        prep->mean[c] = (float)mean;
        prep->std[c] = variance > 1e-8 ? (float)sqrt(variance) : 1; /* a constant channel is only centred */
    }
    free(values);
    return ok;
}

bool glia_image_set_measure(const image_set *set, const size_t *examples, size_t count, image_prep *prep,
                            glia_error *error) {
    return (prep->high || measure_range(set, examples, count, prep, error)) &&
           (prep->std[0] != 0 || measure_moments(set, examples, count, prep, error));
}

/* ---- Filling ---- */

typedef struct {
    const image_set *set;
    image_batch batch;
    size_t per_task;
    atomic_flag failed;
    glia_error *error;
} filling;

static bool fill_example(const image_set *set, const image_batch *batch, size_t row, glia_error *error) {
    const image_prep *prep = batch->prep;
    size_t example = batch->examples[row];
    image_view view;
    if (batch->augment)
        view = glia_augment_view(batch->augment, prep->width, prep->height, random_key(batch->key, example));
    image fresh;
    const image *fitted = fetch(set, example, prep, &fresh, error);
    bool ok = fitted && glia_image_render(prep, fitted, batch->augment ? &view : NULL,
                                          batch->values + row * image_prep_count(prep), error);
    if (ok && batch->augment)
        glia_augment_light(batch->augment, batch->values + row * image_prep_count(prep),
                           (size_t)prep->width * (size_t)prep->height, prep->channels, random_key(batch->key, example));
    glia_image_free(&fresh);
    return ok;
}

static void fill_rows(void *job, int64_t task, int thread) {
    (void)thread;
    filling *fill = job;
    size_t first = (size_t)task * fill->per_task;
    size_t end = (size_t)min64((int64_t)(first + fill->per_task), (int64_t)fill->batch.count);
    /* Small pictures lie scattered, so waiting for each in turn would take longer than converting it. */
    for (size_t row = first; row < end; row++) {
        const image *picture = &fill->set->source->pictures[fill->set->origins[fill->batch.examples[row]]];
        for (size_t at = 0; picture->pixels && at < image_bytes(picture) && at < PREFETCH_BYTES; at += 64)
            __builtin_prefetch((const char *)picture->pixels + at);
    }
    glia_error error;
    for (size_t row = first; row < end; row++)
        if (!fill_example(fill->set, &fill->batch, row, &error) && !atomic_flag_test_and_set(&fill->failed))
            glia_fail(fill->error, error.status, "%s", error.message);
}

bool glia_image_set_fill(const image_set *set, image_batch batch, thread_pool *pool, glia_error *error) {
    filling fill = {set, batch, (size_t)divide_up(VALUES_PER_TASK, (int64_t)image_prep_count(batch.prep)),
                    ATOMIC_FLAG_INIT, error};
    glia_pool_run(pool, fill_rows, &fill, divide_up((int64_t)batch.count, (int64_t)fill.per_task));
    return !atomic_flag_test_and_set(&fill.failed);
}
