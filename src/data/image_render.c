/* The last step of preprocessing, which training repeats for every example of every epoch. */
#include "base/error.h"
#include "base/memory.h"
#include "data/image_prep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));

/* `count` samples, from the one at `start`, as floats from 0 to 1. */
static void to_floats(const image_prep *prep, const image *fitted, size_t start, size_t count, float *restrict values) {
    if (fitted->depth == 8) {
        const uint8_t *samples = (const uint8_t *)fitted->pixels + start;
        for (size_t i = 0; i < count; i++)
            values[i] = (float)samples[i] * (1.0F / 255);
        return;
    }
    const uint16_t *samples = (const uint16_t *)fitted->pixels + start;
    int low = prep->low, range = (prep->high ? prep->high : UINT16_MAX) - low;
    for (size_t i = 0; i < count; i++) {
        int above = samples[i] > low ? samples[i] - low : 0;
        values[i] = (float)(above < range ? above : range) / (float)range;
    }
}

/* A shift is one long copy, after which the columns that wrapped round from the neighbouring row are blanked. */
static void render_shifted(const image_prep *prep, const image *fitted, int64_t dx, int64_t dy, float *values) {
    int64_t row = (int64_t)prep->width * prep->channels, total = row * prep->height;
    int64_t offset = dy * row + dx * prep->channels, margin = llabs(dx) * prep->channels;
    int64_t first = max64(-offset, 0), end = total - max64(offset, 0);
    memset(values, 0, (size_t)first * sizeof *values);
    to_floats(prep, fitted, (size_t)(first + offset), (size_t)(end - first), values + first);
    memset(values + end, 0, (size_t)(total - end) * sizeof *values);
    for (int64_t column = dx < 0 ? 0 : row - margin, last = column + margin; column < last; column++)
        for (int64_t at = column; at < total; at += row)
            values[at] = 0;
}

SPECIALISED void mirror_rows(float *values, size_t width, size_t height, size_t channels) {
    for (float *row = values; height--; row += width * channels) {
        for (size_t x = 0; x < width / 2; x++) {
            float pixel[3], *left = row + x * channels, *right = row + (width - 1 - x) * channels;
            memcpy(pixel, left, channels * sizeof(float));
            memcpy(left, right, channels * sizeof(float));
            memcpy(right, pixel, channels * sizeof(float));
        }
    }
}

/* A target pixel is `near` times source pixel `index` plus `far` times the next. Outside the source both are 0. */
typedef struct {
    int index;
    float near, far;
} blend;

static blend blend_at(double centre, int size) {
    if (!(centre >= 0 && centre < size))
        return (blend){0};
    double at = centre < 0.5 ? 0 : centre > size - 0.5 ? size - 1 : centre - 0.5;
    float far = (float)(at - (int)at);
    return (blend){(int)at, 1 - far, far};
}

/* Both rows have room for a pixel and a float more. */
static void zoom_row(const float *from, const blend *columns, int width, int channels, float *restrict to) {
    if (channels == 1) {
        for (int x = 0; x < width; x++)
            to[x] = columns[x].near * from[columns[x].index] + columns[x].far * from[columns[x].index + 1];
        return;
    }
    for (int x = 0; x < width; x++) {
        const float *pixel = from + 3 * columns[x].index;
        *(four_floats *)(to + 3 * x) =
            columns[x].near * *(const four_floats *)pixel + columns[x].far * *(const four_floats *)(pixel + 3);
    }
}

/* Bilinear. Each source row is converted and stretched once, and two neighbours are held for blending. */
static bool render_zoomed(const image_prep *prep, const image *fitted, const image_view *view, float *values,
                          glia_error *error) {
    int width = prep->width, height = prep->height;
    size_t length = (size_t)width * (size_t)prep->channels, padded = length + 4;
    blend *columns = glia_allocate((size_t)width * sizeof(blend) + 3 * padded * sizeof(float), 1, error);
    if (!columns)
        return false;
    for (int x = 0; x < width; x++)
        columns[view->mirror ? width - 1 - x : x] = blend_at(view->x + (x + 0.5) * view->width / width, width);
    float *source = (float *)(columns + width), *rows[2] = {source + padded, source + 2 * padded};
    int held[2] = {-1, -1};
    for (int y = 0; y < height; y++, values += length) {
        blend mix = blend_at(view->y + (y + 0.5) * view->height / height, height);
        for (int row = mix.index; row <= mix.index + 1 && row < height; row++) {
            if (held[row % 2] == row)
                continue;
            to_floats(prep, fitted, (size_t)row * length, length, source);
            zoom_row(source, columns, width, prep->channels, rows[row % 2]);
            held[row % 2] = row;
        }
        const float *upper = rows[mix.index % 2], *lower = rows[1 - mix.index % 2];
        for (size_t i = 0; i < length; i++)
            values[i] = mix.near * upper[i] + mix.far * lower[i];
    }
    free(columns);
    return true;
}

bool glia_image_render(const image_prep *prep, const image *fitted, const image_view *view, float *values,
                       glia_error *error) {
    if (!view) {
        to_floats(prep, fitted, 0, image_prep_count(prep), values);
        return true;
    }
    if (view->width != prep->width || view->height != prep->height || fabs(view->x) >= prep->width ||
        fabs(view->y) >= prep->height || view->x != (int)view->x || view->y != (int)view->y)
        return render_zoomed(prep, fitted, view, values, error);
    render_shifted(prep, fitted, (int64_t)view->x, (int64_t)view->y, values);
    if (view->mirror && prep->channels == 1)
        mirror_rows(values, (size_t)prep->width, (size_t)prep->height, 1);
    else if (view->mirror)
        mirror_rows(values, (size_t)prep->width, (size_t)prep->height, 3);
    return true;
}
