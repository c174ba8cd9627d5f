#include "data/proposals/grouping.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    LANES = 8,
    TEXTURES = PLANES * AXES * TEXTURE_BINS,
    BINS = TEXTURES + (PLANES * COLOUR_BINS + LANES - 1) / LANES * LANES,
};

typedef struct {
    float shares[BINS]; /* of texture, then of colour; each sums to 1 */
    float size;
    box bounds;
    int32_t joined;    /* the group that it became part of, or itself */
    int32_t met;       /* the last group that it was found to touch */
    size_t first, end; /* of its neighbours */
} group;

typedef struct {
    float likeness;
    int32_t a, b;
} pair;

typedef struct {
    float pixels;
    bool by_colour;
    group *groups;
    int32_t *neighbours; /* as they were when listed, with repeats */
    size_t neighbour_count, neighbour_capacity;
    pair *heap; /* the most alike first; some have been joined to others since */
    size_t pair_count, pair_capacity;
} grouping;

/* ---- The segments ---- */

static void describe_segments(const segmentation *s, group *groups) {
    for (group *g = groups; g < groups + s->count; g++)
        g->bounds = (box){(float)s->width, (float)s->height, 0, 0};
    for (int y = 0, i = 0; y < s->height; y++)
        for (int x = 0; x < s->width; x++, i++) {
            group *g = &groups[s->labels[i]];
            g->size++;
            g->bounds = box_union(g->bounds, (box){(float)x, (float)y, (float)x + 1, (float)y + 1});
            for (int k = 0; k < PLANES * AXES; k++)
                g->shares[s->bins[i].texture[k]]++;
            for (int k = 0; k < PLANES; k++)
                g->shares[TEXTURES + s->bins[i].colour[k]]++;
        }
    for (group *g = groups; g < groups + s->count; g++)
        for (int bin = 0; bin < BINS; bin++)
            g->shares[bin] /= g->size * (bin < TEXTURES ? PLANES * AXES : PLANES);
}

/* With no list, it only counts. */
static inline void note_border(group *groups, int32_t *neighbours, int32_t a, int32_t b) {
    if (a == b)
        return;
    size_t at_a = groups[a].end++, at_b = groups[b].end++;
    if (neighbours) {
        neighbours[at_a] = b;
        neighbours[at_b] = a;
    }
}

static void walk_borders(const segmentation *s, group *groups, int32_t *neighbours) {
    const int32_t *label = s->labels;
    for (int y = 0; y < s->height; y++)
        for (int x = 0; x < s->width; x++, label++) {
            note_border(groups, neighbours, *label, label[x + 1 < s->width]);
            note_border(groups, neighbours, *label, label[y + 1 < s->height ? s->width : 0]);
        }
}

static bool list_neighbours(const segmentation *s, grouping *h, glia_error *error) {
    walk_borders(s, h->groups, NULL);
    for (group *g = h->groups; g < h->groups + s->count; g++) {
        g->first = h->neighbour_count;
        h->neighbour_count += g->end;
        g->end = g->first;
    }
    if (!glia_grow(&h->neighbours, &h->neighbour_capacity, h->neighbour_count + 1, sizeof *h->neighbours, error))
        return false;
    walk_borders(s, h->groups, h->neighbours);
    return true;
}

/* ---- Pairs ---- */

static float likeness_of(const grouping *h, const group *a, const group *b) {
    float shared[LANES] = {0}, both = a->size + b->size;
    for (int bin = 0, end = h->by_colour ? BINS : TEXTURES; bin < end; bin += LANES)
        for (int lane = 0; lane < LANES; lane++)
            shared[lane] += lesser(a->shares[bin + lane], b->shares[bin + lane]);
    float size = 1 - both / h->pixels, fill = 1 - (box_area(box_union(a->bounds, b->bounds)) - both) / h->pixels;
    float sum = size + fill;
    for (int lane = 0; lane < LANES; lane++)
        sum += shared[lane];
    return sum;
}

static bool add_pair(grouping *h, int32_t a, int32_t b, glia_error *error) {
    pair added = {likeness_of(h, &h->groups[a], &h->groups[b]), a, b};
    if (!glia_grow(&h->heap, &h->pair_capacity, h->pair_count + 1, sizeof *h->heap, error))
        return false;
    size_t at = h->pair_count++;
    for (; at && h->heap[(at - 1) / 2].likeness < added.likeness; at = (at - 1) / 2)
        h->heap[at] = h->heap[(at - 1) / 2];
    h->heap[at] = added;
    return true;
}

static pair take_pair(grouping *h) {
    pair best = h->heap[0], last = h->heap[--h->pair_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < h->pair_count; at = child) {
        child += child + 1 < h->pair_count && h->heap[child + 1].likeness > h->heap[child].likeness;
        if (h->heap[child].likeness <= last.likeness)
            break;
        h->heap[at] = h->heap[child];
    }
    h->heap[at] = last;
    return best;
}

/* ---- Joining ---- */

/* Pairs a group with each earlier one that touches its `part`. A new group's list of neighbours is made meanwhile. */
static bool meet_neighbours(grouping *h, int32_t own, int32_t part, glia_error *error) {
    group *groups = h->groups;
    bool ok = glia_grow(&h->neighbours, &h->neighbour_capacity,
                        h->neighbour_count + groups[part].end - groups[part].first, sizeof *h->neighbours, error);
    for (size_t at = groups[part].first; ok && at < groups[part].end; at++) {
        int32_t other = h->neighbours[at];
        while (groups[other].joined != other)
            other = groups[other].joined = groups[groups[other].joined].joined;
        if (other >= own || groups[other].met == own)
            continue;
        groups[other].met = own;
        if (own != part)
            h->neighbours[h->neighbour_count++] = other;
        ok = add_pair(h, own, other, error);
    }
    return ok;
}

static bool join_pair(grouping *h, pair p, int32_t own, glia_error *error) {
    group *a = &h->groups[p.a], *b = &h->groups[p.b], *both = &h->groups[own];
    both->size = a->size + b->size;
    both->bounds = box_union(a->bounds, b->bounds);
    float share = b->size / both->size;
    for (int bin = 0; bin < BINS; bin++)
        both->shares[bin] = a->shares[bin] + share * (b->shares[bin] - a->shares[bin]);
    a->joined = b->joined = own;
    both->first = h->neighbour_count;
    bool ok = meet_neighbours(h, own, p.a, error) && meet_neighbours(h, own, p.b, error);
    both->end = h->neighbour_count;
    return ok;
}

static bool build_hierarchy(grouping *h, int32_t segments, box *boxes, glia_error *error) {
    int32_t count = 2 * segments - 1;
    size_t listed = h->neighbour_count;
    bool ok = true;
    for (int32_t i = 0; i < count; i++)
        h->groups[i].joined = h->groups[i].met = i;
    for (int32_t i = 0; ok && i < segments; i++)
        ok = meet_neighbours(h, i, i, error);
    for (int32_t next = segments; ok && h->pair_count;) {
        pair p = take_pair(h);
        if (h->groups[p.a].joined == p.a && h->groups[p.b].joined == p.b)
            ok = join_pair(h, p, next++, error);
    }
    for (int32_t i = 0; i < count; i++)
        boxes[i] = h->groups[i].bounds;
    h->neighbour_count = listed;
    return ok;
}

bool glia_group_segments(const segmentation *s, box *boxes, glia_error *error) {
    size_t count = 2 * (size_t)s->count - 1;
    grouping h = {(float)s->width * (float)s->height, .groups = glia_allocate(count, sizeof(group), error)};
    if (h.groups)
        describe_segments(s, h.groups);
    bool ok = h.groups && list_neighbours(s, &h, error);
    for (size_t i = 0; ok && i < HIERARCHIES; i++) {
        h.by_colour = i == 0;
        ok = build_hierarchy(&h, s->count, boxes + i * count, error);
    }
    free(h.groups);
    free(h.neighbours);
    free(h.heap);
    return ok;
}
