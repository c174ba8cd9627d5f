/* Separable resampling in fixed point. The weights, their rounding and the order of the passes are those that give
 * Pillow's bytes, because published weights were trained on those. */
#include "base/error.h"
#include "base/memory.h"
#include "data/image.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FRACTION_BITS = 22, CHUNK = 256 };

/* Which source pixels make one target pixel along an axis. There are none if it lies outside the source. */
typedef struct {
    int first, count;
    const int32_t *weights;
} taps;

typedef struct {
    taps *targets;
    int32_t *weights;
    int first, end; /* the source pixels that any target reads */
} axis;

static double filter_weight(image_filter filter, double x) {
    x = fabs(x);
    if (filter == FILTER_BILINEAR)
        return fmax(0, 1 - x);
    if (x < 1) /* Keys (1981), with a = -0.5 */
        return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static bool plan_axis(axis *plan, int sources, double start, double length, int targets, image_filter filter,
                      glia_error *error) {
    double step = length / targets, stretch = fmax(step, 1), reach = stretch * (filter == FILTER_BICUBIC ? 2 : 1);
    size_t most = (size_t)fmin(2 * ceil(reach) + 1, sources);
    *plan = (axis){glia_allocate((size_t)targets, sizeof(taps), error),
                   glia_allocate((size_t)targets * most, sizeof(int32_t), error), sources, 0};
    if (!plan->targets || !plan->weights)
        return false;
    for (int i = 0; i < targets; i++) {
        double centre = start + (i + 0.5) * step, total = 0;
        if (!(centre >= 0 && centre < sources))
            continue;
        int first = (int)fmax(centre - reach + 0.5, 0), end = (int)fmin(centre + reach + 0.5, sources);
        int32_t *weights = plan->weights + (size_t)i * most;
        for (int j = first; j < end; j++)
            total += filter_weight(filter, (j - centre + 0.5) / stretch);
        for (int j = first; j < end; j++)
            weights[j - first] =
                lround(filter_weight(filter, (j - centre + 0.5) / stretch) / total * (1 << FRACTION_BITS));
        plan->targets[i] = (taps){first, end - first, weights};
        plan->first = (int)min64(plan->first, first);
        plan->end = (int)max64(plan->end, end);
    }
    return true;
}

SPECIALISED uint32_t to_sample(int64_t sum, int depth) {
    return (uint32_t)min64(max64((sum + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS, 0), (1 << depth) - 1);
}

SPECIALISED void resample_row(const void *from, void *to, const axis *plan, int width, size_t channels, int depth) {
    for (size_t x = 0; x < (size_t)width; x++) {
        taps source = plan->targets[x];
        int64_t sums[4] = {0};
        for (size_t k = 0; k < (size_t)source.count; k++)
            for (size_t c = 0; c < channels; c++)
                sums[c] +=
                    (int64_t)source.weights[k] * sample_at(from, ((size_t)source.first + k) * channels + c, depth);
        for (size_t c = 0; c < channels; c++)
            set_sample(to, x * channels + c, depth, to_sample(sums[c], depth));
    }
}

/* Row y of `to` comes from row `top` + y of `from`. */
static void across(const image *from, int top, const axis *plan, const image *to) {
    for (int y = 0; y < to->height; y++) {
        const void *row = image_row(from, top + y);
        if (to->depth == 8 && to->channels == 3)
            resample_row(row, image_row(to, y), plan, to->width, 3, 8);
        else if (to->depth == 8 && to->channels == 1)
            resample_row(row, image_row(to, y), plan, to->width, 1, 8);
        else
            resample_row(row, image_row(to, y), plan, to->width, (size_t)to->channels, to->depth);
    }
}

SPECIALISED void blend_rows(const image *from, int top, taps source, void *to, int depth) {
    size_t length = (size_t)from->width * (size_t)from->channels;
    for (size_t start = 0; start < length; start += CHUNK) {
        size_t count = (size_t)min64(CHUNK, (int64_t)(length - start));
        int64_t sums[CHUNK];
        memset(sums, 0, count * sizeof *sums);
        for (int k = 0; k < source.count; k++) {
            const void *row = image_row(from, source.first + k - top);
            for (size_t i = 0; i < count; i++)
                sums[i] += (int64_t)source.weights[k] * sample_at(row, start + i, depth);
        }
        for (size_t i = 0; i < count; i++)
            set_sample(to, start + i, depth, to_sample(sums[i], depth));
    }
}

/* `from` starts at row `top` of the source. */
static void down(const image *from, int top, const axis *plan, const image *to) {
    for (int y = 0; y < to->height; y++) {
        if (to->depth == 8)
            blend_rows(from, top, plan->targets[y], image_row(to, y), 8);
        else
            blend_rows(from, top, plan->targets[y], image_row(to, y), 16);
    }
}

bool glia_image_resample(const image *source, image_view view, image_filter filter, const image *target,
                         glia_error *error) {
    if (view.x == 0 && view.y == 0 && view.width == source->width && view.height == source->height &&
        source->width == target->width && source->height == target->height) {
        for (int y = 0; y < target->height; y++)
            memcpy(image_row(target, y), image_row(source, y), image_row_bytes(target));
        return true;
    }
    axis columns = {0}, rows = {0};
    bool ok = plan_axis(&columns, source->width, view.x, view.width, target->width, filter, error) &&
              plan_axis(&rows, source->height, view.y, view.height, target->height, filter, error);

    /* Widening a very tall picture before shortening it would take far more memory than either end. */
    bool shorten_first = source->height > 100 * source->width && source->height > target->height;
    int top = rows.end ? rows.first : 0;
    image half = {shorten_first ? source->width : target->width,
                  shorten_first ? target->height : (int)max64(rows.end - top, 1), source->channels, source->depth};
    ok = ok && (half.pixels = glia_allocate(image_bytes(&half), 1, error));
    if (ok && shorten_first) {
        down(source, 0, &rows, &half);
        across(&half, 0, &columns, target);
    } else if (ok) {
        across(source, top, &columns, &half);
        down(&half, top, &rows, target);
    }
    glia_image_free(&half);
    free(columns.targets);
    free(columns.weights);
    free(rows.targets);
    free(rows.weights);
    return ok;
}
