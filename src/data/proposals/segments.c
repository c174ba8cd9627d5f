#include "data/proposals/segments.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { WEIGHT_UNITS = 8, HEAVIEST = 443 * WEIGHT_UNITS }; /* to a level; the diagonal of the colour cube */

static uint16_t weight_between(const float *planes, size_t pixels, size_t a, size_t b) {
    float squares = 0;
    for (const float *plane = planes; plane < planes + PLANES * pixels; plane += pixels)
        squares += (plane[a] - plane[b]) * (plane[a] - plane[b]);
    float weight = sqrtf(squares) * WEIGHT_UNITS;
    return weight < HEAVIEST ? (uint16_t)weight : HEAVIEST;
}

/* A counting sort. Edges that would leave the picture get a weight that puts them last, past the count. */
bool glia_pixel_graph_make(pixel_graph *g, const float *planes, int width, int height, glia_error *error) {
    size_t across = (size_t)width, pixels = across * (size_t)height;
    uint32_t starts[HEAVIEST + 3] = {0};
    *g = (pixel_graph){width, height, 2 * pixels - across - (size_t)height};
    if (!(g->edges = glia_allocate(2 * pixels, sizeof *g->edges, error)) ||
        !(g->weights = glia_allocate(2 * pixels, sizeof *g->weights, error)))
        return false;
    for (size_t row = 0; row < pixels; row += across)
        for (size_t i = row; i < row + across; i++) {
            g->weights[2 * i] = i + 1 < row + across ? weight_between(planes, pixels, i, i + 1) : HEAVIEST + 1;
            g->weights[2 * i + 1] = i + across < pixels ? weight_between(planes, pixels, i, i + across) : HEAVIEST + 1;
        }
    for (size_t edge = 0; edge < 2 * pixels; edge++)
        starts[g->weights[edge] + 1]++;
    for (size_t weight = 1; weight < COUNT_OF(starts); weight++)
        starts[weight] += starts[weight - 1];
    for (size_t edge = 0; edge < 2 * pixels; edge++)
        g->edges[starts[g->weights[edge]]++] = (uint32_t)edge;
    return true;
}

void glia_pixel_graph_free(pixel_graph *g) {
    free(g->edges);
    free(g->weights);
    *g = (pixel_graph){0};
}

/* Of a root in the union-find forest. */
typedef struct {
    int32_t size;
    float limit; /* the heaviest edge that it would take */
} component;

static int32_t root_of(int32_t *parents, int32_t pixel) {
    while (parents[pixel] != pixel)
        pixel = parents[pixel] = parents[parents[pixel]];
    return pixel;
}

/* Sets the roots of an edge's ends, the larger first, and tells whether they differ. */
static inline bool ends_differ(const pixel_graph *g, int32_t *parents, const component *parts, uint32_t edge,
                               int32_t ends[2]) {
    int32_t first = (int32_t)(edge / 2), a = root_of(parents, first);
    int32_t b = root_of(parents, first + (edge % 2 ? g->width : 1));
    ends[0] = parts[a].size < parts[b].size ? b : a;
    ends[1] = a + b - ends[0];
    return a != b;
}

static void join(int32_t *parents, component *parts, const int32_t ends[2]) {
    parents[ends[1]] = ends[0];
    parts[ends[0]].size += parts[ends[1]].size;
}

/* The forest becomes the labels. */
static int32_t number_segments(int32_t *parents, component *parts, int32_t pixels) {
    int32_t count = 0;
    for (int32_t i = 0; i < pixels; i++)
        if ((parents[i] = root_of(parents, i)) == i)
            parts[i].size = count++;
    for (int32_t i = 0; i < pixels; i++)
        parents[i] = parts[parents[i]].size;
    return count;
}

int32_t glia_segment_pixels(const pixel_graph *g, float grain, int least, int32_t *labels, glia_error *error) {
    int32_t pixels = g->width * g->height, ends[2];
    component *parts = glia_allocate((size_t)pixels, sizeof *parts, error);
    uint32_t *borders = parts ? glia_allocate(g->count, sizeof *borders, error) : NULL;
    size_t border_count = 0;
    for (int32_t i = 0; borders && i < pixels; i++) {
        labels[i] = i;
        parts[i] = (component){1, grain * WEIGHT_UNITS};
    }
    for (const uint32_t *edge = g->edges; borders && edge < g->edges + g->count; edge++) {
        float weight = g->weights[*edge];
        if (!ends_differ(g, labels, parts, *edge, ends))
            continue;
        if (weight > parts[ends[0]].limit || weight > parts[ends[1]].limit) {
            borders[border_count++] = *edge;
            continue;
        }
        join(labels, parts, ends);
        parts[ends[0]].limit = weight + grain * WEIGHT_UNITS / (float)parts[ends[0]].size;
    }
    for (size_t i = 0; i < border_count; i++)
        if (ends_differ(g, labels, parts, borders[i], ends) && parts[ends[1]].size < least)
            join(labels, parts, ends);
    int32_t count = borders ? number_segments(labels, parts, pixels) : 0;
    free(borders);
    free(parts);
    return count;
}
