#include "data/strips/strip.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/image_prep.h"
#include "formats/json.h"

#include <math.h>
#include <stdlib.h>

static const char *key_of(strip_kind kind) {
    return kind == STRIP_LINE ? "line" : "audio";
}

static bool check(const strip_prep *p, glia_error *error) {
    bool valid =
        p->features >= 1 && p->features <= (p->kind == STRIP_WAVE ? 1 : MAX_STRIP_FEATURES) && p->stride >= 1 &&
        p->stride <= 16 && p->window >= 0 && p->window <= MAX_IMAGE_SIDE &&
        (p->window >= 4 || (!p->window && !p->fixed)) &&
        (p->kind == STRIP_LINE ? p->stretch >= 0.1 && p->stretch <= 10 : p->rate >= LEAST_RATE && p->rate <= MOST_RATE);
    return valid ||
           glia_fail(error, GLIA_ERROR_DATA, "the record's \"%s\" is missing or out of range", key_of(p->kind));
}

bool glia_strip_prep_record(const strip_prep *p, json_t *record, glia_error *error) {
    json_t *json = p->kind == STRIP_LINE ? json_pack("{sf}", "stretch", p->stretch)
                                         : json_pack("{sisb}", "rate", p->rate, "per_band", p->per_band);
    return glia_json_set(record, key_of(p->kind), json, error) && check(p, error) &&
           glia_json_merge(json,
                           json_pack("{sisisisb}", "features", p->features, "stride", p->stride, "window", p->window,
                                     "fixed", p->fixed),
                           error);
}

static int whole(const json_t *json, const char *key) {
    return (int)fmin(fmax(glia_json_get_number(json, key, 0), -1), INT32_MAX);
}

bool glia_strip_prep_recall(const json_t *record, strip_kind kind, strip_prep *prep, glia_error *error) {
    const json_t *json = json_object_get(record, key_of(kind));
    *prep = (strip_prep){kind,
                         whole(json, "features"),
                         whole(json, "stride"),
                         whole(json, "window"),
                         json_is_true(json_object_get(json, "fixed")),
                         glia_json_get_number(json, "stretch", 0),
                         whole(json, "rate"),
                         json_is_true(json_object_get(json, "per_band"))};
    return check(prep, error);
}

/* ---- Lines ---- */

int64_t glia_line_length(const strip_prep *prep, double width, double height) {
    double steps = round(width / height * prep->features * prep->stretch / prep->stride);
    return prep->fixed ? prep->window : prep->stride * (int64_t)fmin(fmax(steps, 1), MAX_STRIP_VALUES);
}

static bool resample(const strip_prep *prep, const image *picture, image_view view, int64_t length, strip *line,
                     glia_error *error) {
    image fitted = {0};
    image_prep size = {(int)min64(length, INT32_MAX), prep->features, 1};
    bool ok = glia_image_fit(&size, picture, view, &fitted, error) &&
              (line->values = glia_allocate(image_prep_count(&size), sizeof(float), error));
    float unit = picture->depth == 8 ? 1.0F / UINT8_MAX : 1.0F / UINT16_MAX;
    for (int y = 0; ok && y < fitted.height; y++)
        for (int64_t x = 0; x < length; x++)
            line->values[x * fitted.height + y] =
                unit * (float)sample_at(image_row(&fitted, y), (size_t)x, fitted.depth);
    line->length = length;
    glia_image_free(&fitted);
    return ok;
}

/* The box round the corners is scaled first, which smooths it, and the line is then picked out of that. */
static bool straighten(const strip_prep *prep, const image *picture, const float *c, image_view box, double scale,
                       strip *line, glia_error *error) {
    strip around = {0};
    strip_prep upright = {.features = (int)fmin(ceil(box.height * scale), MAX_IMAGE_SIDE)};
    bool ok = resample(&upright, picture, box, (int64_t)ceil(box.width * scale), &around, error) &&
              (line->values = glia_allocate((size_t)line->length, (size_t)prep->features * sizeof(float), error));
    for (int64_t t = 0; ok && t < line->length; t++)
        for (int f = 0; f < prep->features; f++) {
            double u = ((double)t + 0.5) / (double)line->length, v = (f + 0.5) / prep->features, at[2];
            for (int i = 0; i < 2; i++)
                at[i] = (1 - v) * (c[i] + u * (c[2 + i] - c[i])) + v * (c[6 + i] + u * (c[4 + i] - c[6 + i]));
            line->values[t * prep->features + f] =
                strip_at(around, upright.features, (float)((at[0] - box.x) / box.width * (double)around.length - 0.5),
                         (float)((at[1] - box.y) / box.height * upright.features - 0.5));
        }
    free(around.values);
    return ok;
}

bool glia_strip_of_picture(const strip_prep *prep, const image *picture, const float *c, strip *line,
                           glia_error *error) {
    image_view box = {0, 0, picture->width, picture->height};
    *line = (strip){0};
    if (!c)
        return resample(prep, picture, box, glia_line_length(prep, box.width, box.height), line, error);
    double low[2], high[2], width = hypotf(c[2] - c[0], c[3] - c[1]), height = hypotf(c[6] - c[0], c[7] - c[1]);
    for (int i = 0; i < 2; i++) {
        low[i] = fmax(0, fminf(fminf(c[i], c[2 + i]), fminf(c[4 + i], c[6 + i])));
        high[i] = fmin(i ? box.height : box.width, fmaxf(fmaxf(c[i], c[2 + i]), fmaxf(c[4 + i], c[6 + i])));
    }
    box = (image_view){low[0], low[1], high[0] - low[0], high[1] - low[1]};
    if (!(box.width >= 1 && box.height >= 1 && width >= 1 && height >= 1))
        return glia_fail(error, GLIA_ERROR_DATA, "the box is empty or outside the picture");
    if (c[1] == c[3] && c[2] == c[4] && c[5] == c[7] && c[6] == c[0] && c[0] < c[2] && c[1] < c[7])
        return resample(prep, picture, box, glia_line_length(prep, box.width, box.height), line, error);
    line->length = glia_line_length(prep, width, height);
    return straighten(prep, picture, c, box, fmin(1.5 * prep->features / height, 4), line, error);
}

/* ---- Normalising ---- */

static void standardise(float *values, int64_t count) {
    const double least_deviation = 0.02; /* so that a blank line's noise stays faint */
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    double mean = sum / (double)count, variance = fmax(squares / (double)count - mean * mean, 0);
    float centre = (float)mean, scale = (float)(1 / fmax(sqrt(variance), least_deviation));
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - centre) * scale;
}

/* What lies 80 dB below the loudest value is silence. The scale is fixed, so that a pause stays flat. */
static void centre_spectra(const strip_prep *prep, strip s) {
    const float range = 18.420681F, scale = 1.0F / 3;
    int bands = prep->features;
    double means[MAX_STRIP_FEATURES] = {0}, overall = 0;
    float loudest = -INFINITY;
    for (int64_t i = 0; i < s.length * bands; i++)
        loudest = s.values[i] > loudest ? s.values[i] : loudest;
    for (float *frame = s.values; frame < s.values + s.length * bands; frame += bands)
        for (int band = 0; band < bands; band++)
            means[band] += frame[band] = frame[band] > loudest - range ? frame[band] : loudest - range;
    for (int band = 0; band < bands; band++)
        overall += (means[band] /= (double)s.length) / bands;
    for (float *frame = s.values; frame < s.values + s.length * bands; frame += bands)
        for (int band = 0; band < bands; band++)
            frame[band] = (frame[band] - (float)(prep->per_band ? means[band] : overall)) * scale;
}

void glia_strip_normalise(const strip_prep *prep, strip s) {
    if (prep->kind == STRIP_LINE)
        standardise(s.values, s.length * prep->features);
    else
        centre_spectra(prep, s);
}
