#include "tasks/detect/lines.h"

#include "base/error.h"
#include "ops/box.h"

#include <stdlib.h>

typedef struct {
    box box;
    float score, label;
} row;

typedef struct {
    row own;
    size_t place;  /* among the detections, to break ties */
    size_t leader; /* in the union-find forest */
    float members, weight;
} slice;

static int from_the_top(const void *a, const void *b) {
    const slice *x = a, *y = b;
    return x->own.box.y1 != y->own.box.y1 ? (x->own.box.y1 > y->own.box.y1) - (x->own.box.y1 < y->own.box.y1)
                                          : (x->place > y->place) - (x->place < y->place);
}

static int best_first(const void *a, const void *b) {
    const slice *x = a, *y = b;
    return x->own.score != y->own.score ? (x->own.score < y->own.score) - (x->own.score > y->own.score)
                                        : from_the_top(a, b);
}

static size_t leader_of(slice *slices, size_t at) {
    while (slices[at].leader != at)
        at = slices[at].leader = slices[slices[at].leader].leader;
    return at;
}

/* A slice stops where its line does, so those of two lines do not overlap even when the gap between them is narrow. */
static bool are_linked(row a, row b) {
    const float least_across = 0.3F, least_down = 0.6F;
    box both = box_intersection(a.box, b.box), either = box_union(a.box, b.box);
    return a.label == b.label && both.y2 - both.y1 > least_down * (either.y2 - either.y1) &&
           both.x2 - both.x1 > least_across * lesser(a.box.x2 - a.box.x1, b.box.x2 - b.box.x1);
}

static void link_slices(slice *slices, size_t count) {
    qsort(slices, count, sizeof *slices, from_the_top);
    for (size_t i = 0; i < count; i++)
        slices[i].leader = i;
    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1; k < count && 2 * slices[k].own.box.y1 < slices[i].own.box.y1 + slices[i].own.box.y2; k++)
            if (are_linked(slices[i].own, slices[k].own)) {
                size_t a = leader_of(slices, i), b = leader_of(slices, k);
                slices[a > b ? a : b].leader = a > b ? b : a;
            }
}

/* Each leader, which comes before its members, becomes their line: with their outermost sides, and their mean top,
 * bottom and score. Returns how many lines there are, at the start of the array. */
static size_t merge_slices(slice *slices, size_t count) {
    for (size_t i = 0; i < count; i++) {
        slice *line = &slices[leader_of(slices, i)];
        row next = slices[i].own;
        float share = next.score / (line->weight += next.score);
        box *b = &line->own.box;
        *b = (box){lesser(b->x1, next.box.x1), b->y1 + share * (next.box.y1 - b->y1), greater(b->x2, next.box.x2),
                   b->y2 + share * (next.box.y2 - b->y2)};
        line->own.score = line->weight / ++line->members;
    }
    size_t lines = 0;
    for (size_t i = 0; i < count; i++)
        if (slices[i].leader == i)
            slices[lines++] = slices[i];
    return lines;
}

/* A few slices of the wrong height make a second line on top of the true one. */
static bool is_stray(const slice *lines, size_t count, const slice *line) {
    for (const slice *other = lines; other < lines + count; other++)
        if (other->weight > line->weight && other->own.label == line->own.label &&
            2 * box_area(box_intersection(other->own.box, line->own.box)) > box_area(line->own.box))
            return true;
    return false;
}

const float *glia_join_slices(const float *slices, size_t count, region *memory, glia_error *error) {
    const row *given = (const row *)slices;
    size_t found = 0;
    while (found < count && given[found].score > 0 && !box_is_empty(given[found].box))
        found++;
    row *rows = glia_region_allocate(memory, count, sizeof *rows), *next = rows;
    slice *all = rows || glia_fail_memory(error) ? glia_allocate(found, sizeof *all, error) : NULL;
    if (!all)
        return NULL;
    for (size_t i = 0; i < found; i++)
        all[i] = (slice){given[i], i};
    link_slices(all, found);
    size_t lines = merge_slices(all, found);
    qsort(all, lines, sizeof *all, best_first);
    for (const slice *line = all; line < all + lines; line++)
        if (!is_stray(all, lines, line))
            *next++ = line->own;
    free(all);
    return (const float *)rows;
}
