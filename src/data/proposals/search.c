#include "data/proposals/search.h"

#include "base/memory.h"
#include "data/proposals/grouping.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GRAINS = 2, LEVELS = 256, CURVE_STEPS = 4096 };

typedef struct {
    float rank; /* lower is better */
    uint32_t order;
    box box;
} candidate;

typedef struct {
    int width, height;
    size_t pixels;
    float *planes, *spare; /* [PLANES, pixels] and [pixels] */
    pixel_bins *bins;
    int32_t *labels;
    candidate *found;
    size_t count, capacity;
} search;

/* ---- Colour spaces. Each plane runs from 0 to 255. ---- */

static int step_of(float value, int steps) {
    return value > 0 ? (int)(lesser(value, 1) * (float)(steps - 1) + 0.5F) : 0;
}

static void to_hsv(const search *s, const float *pixel, int channels) {
    for (size_t i = 0; i < s->pixels; i++, pixel += channels) {
        float red = pixel[0], green = pixel[channels / 2], blue = pixel[channels - 1];
        float most = greater(red, greater(green, blue)), range = most - lesser(red, lesser(green, blue));
        float sixths = !(range > 0)    ? 0
                       : most == red   ? (green - blue) / range + (green < blue ? 6.0F : 0.0F)
                       : most == green ? (blue - red) / range + 2
                                       : (red - green) / range + 4;
        s->planes[i] = sixths * (UINT8_MAX / 6.0F);
        s->planes[s->pixels + i] = range > 0 ? UINT8_MAX * range / most : 0;
        s->planes[2 * s->pixels + i] = UINT8_MAX * most;
    }
}

/* CIE L*a*b* of sRGB, under D65. */
static void to_lab(const search *s, const float *pixel, int channels) {
    static const float to_xyz[3][3] = {
        {0.4339F, 0.3762F, 0.1899F}, {0.2127F, 0.7152F, 0.0721F}, {0.0178F, 0.1095F, 0.8727F}};
    float linear[LEVELS], curve[CURVE_STEPS];
    for (int i = 0; i < LEVELS; i++) {
        float level = (float)i / (LEVELS - 1);
        linear[i] = level > 0.04045F ? powf((level + 0.055F) / 1.055F, 2.4F) : level / 12.92F;
    }
    for (int i = 0; i < CURVE_STEPS; i++) {
        float light = (float)i / (CURVE_STEPS - 1);
        curve[i] = light > 0.008856F ? cbrtf(light) : 7.787F * light + 16.0F / 116;
    }
    for (size_t i = 0; i < s->pixels; i++, pixel += channels) {
        float rgb[3], f[3];
        for (int c = 0; c < 3; c++)
            rgb[c] = linear[step_of(pixel[c * (channels / 2)], LEVELS)];
        for (int c = 0; c < 3; c++)
            f[c] = curve[step_of(to_xyz[c][0] * rgb[0] + to_xyz[c][1] * rgb[1] + to_xyz[c][2] * rgb[2], CURVE_STEPS)];
        s->planes[i] = 2.55F * (116 * f[1] - 16);
        s->planes[s->pixels + i] = 128 + 500 * (f[0] - f[1]);
        s->planes[2 * s->pixels + i] = 128 + 200 * (f[1] - f[2]);
    }
}

/* ---- What each pixel looks like ---- */

/* Near a Gaussian with the paper's deviation of 0.8. */
static void smooth(const search *s, float *plane) {
    const float side = 0.27F, centre = 1 - 2 * side;
    size_t width = (size_t)s->width;
    for (size_t row = 0; row < s->pixels; row += width) {
        const float *above = plane + (row ? row - width : 0),
                    *below = plane + (row + width < s->pixels ? row + width : row);
        for (size_t x = 0; x < width; x++)
            s->spare[row + x] = centre * plane[row + x] + side * (above[x] + below[x]);
    }
    for (size_t row = 0; row < s->pixels; row += width)
        for (size_t x = 0; x < width; x++) {
            const float *at = s->spare + row + x;
            plane[row + x] = centre * *at + side * (*(at - (x > 0)) + at[x + 1 < width]);
        }
}

/* Slopes are binned by their square roots, as most are slight. */
static void bin_plane(const search *s, int index) {
    const float *plane = s->planes + (size_t)index * s->pixels;
    uint8_t bin_of_slope[2 * LEVELS];
    for (int slope = 0; slope < LEVELS; slope++) {
        int steepness = (int)min64((int64_t)sqrtf((float)slope), TEXTURE_BINS / 2 - 1);
        bin_of_slope[LEVELS + slope] = (uint8_t)(TEXTURE_BINS / 2 + steepness);
        bin_of_slope[LEVELS - 1 - slope] = (uint8_t)(TEXTURE_BINS / 2 - 1 - steepness);
    }
    pixel_bins *bins = s->bins;
    for (int y = 0; y < s->height; y++) {
        int up = y ? -s->width : 0, down = y + 1 < s->height ? s->width : 0;
        for (int x = 0; x < s->width; x++, plane++, bins++) {
            int left = -(x > 0), right = x + 1 < s->width;
            const float slopes[AXES] = {plane[right] - plane[left], plane[down + right] - plane[up + left],
                                        plane[down] - plane[up], plane[down + left] - plane[up + right]};
            bins->colour[index] = (uint8_t)(index * COLOUR_BINS + (int)*plane % LEVELS * COLOUR_BINS / LEVELS);
            for (int axis = 0, at = index * AXES; axis < AXES; axis++, at++)
                bins->texture[at] =
                    (uint8_t)(at * TEXTURE_BINS + bin_of_slope[(unsigned)(int)(slopes[axis] + LEVELS) % (2 * LEVELS)]);
        }
    }
}

/* ---- Candidates ---- */

/* A group's rank is its place from the top of its hierarchy times its box's longer side, so that large and thin boxes
 * do not fill the first places. The paper multiplies by a random share, which needs more proposals for the same recall.
 */
static bool add_candidates(search *s, int32_t segments, glia_error *error) {
    size_t each = 2 * (size_t)segments - 1;
    box *boxes = glia_allocate(HIERARCHIES * each, sizeof *boxes, error);
    bool ok = boxes && glia_grow(&s->found, &s->capacity, s->count + HIERARCHIES * each, sizeof *s->found, error) &&
              glia_group_segments(&(segmentation){s->width, s->height, s->bins, s->labels, segments}, boxes, error);
    for (size_t i = 0; ok && i < HIERARCHIES * each; i++, s->count++) {
        float side = greater(boxes[i].x2 - boxes[i].x1, boxes[i].y2 - boxes[i].y1);
        s->found[s->count] = (candidate){(float)(each - i % each) * side, (uint32_t)s->count, boxes[i]};
    }
    free(boxes);
    return ok;
}

static bool search_planes(search *s, int grain, glia_error *error) {
    for (int i = 0; i < PLANES; i++) {
        smooth(s, s->planes + (size_t)i * s->pixels);
        bin_plane(s, i);
    }
    pixel_graph graph;
    bool ok = glia_pixel_graph_make(&graph, s->planes, s->width, s->height, error);
    for (int i = 0; ok && i < GRAINS; i++, grain *= 2) {
        int32_t segments = glia_segment_pixels(&graph, (float)grain, grain / 2, s->labels, error);
        ok = segments && add_candidates(s, segments, error);
    }
    glia_pixel_graph_free(&graph);
    return ok;
}

static int best_first(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    return x->rank != y->rank ? (x->rank > y->rank) - (x->rank < y->rank)
                              : (x->order > y->order) - (x->order < y->order);
}

/* Slivers and near copies would take the places of other objects. */
static void choose(search *s, int count, box *boxes) {
    const float thinnest = 4, most_overlap = 0.7F;
    int kept = 0;
    qsort(s->found, s->count, sizeof *s->found, best_first);
    for (const candidate *c = s->found; c < s->found + s->count && kept < count; c++) {
        bool wanted = lesser(c->box.x2 - c->box.x1, c->box.y2 - c->box.y1) >= thinnest;
        for (int i = 0; wanted && i < kept; i++)
            wanted = box_overlap(boxes[i], c->box) <= most_overlap;
        if (wanted)
            boxes[kept++] = c->box;
    }
    memset(boxes + kept, 0, (size_t)(count - kept) * sizeof *boxes);
}

bool glia_selective_search(const image_prep *prep, const float *values, search_options options, box *boxes,
                           glia_error *error) {
    search s = {prep->width, prep->height, (size_t)prep->width * (size_t)prep->height};
    bool ok = (s.planes = glia_allocate(s.pixels, PLANES * sizeof *s.planes, error)) &&
              (s.spare = glia_allocate(s.pixels, sizeof *s.spare, error)) &&
              (s.bins = glia_allocate(s.pixels, sizeof *s.bins, error)) &&
              (s.labels = glia_allocate(s.pixels, sizeof *s.labels, error));
    for (int space = 0; ok && space < 2; space++) {
        (space ? to_lab : to_hsv)(&s, values, prep->channels);
        ok = search_planes(&s, options.grain, error);
    }
    if (ok)
        choose(&s, options.count, boxes);
    free(s.planes);
    free(s.spare);
    free(s.bins);
    free(s.labels);
    free(s.found);
    return ok;
}
