/* Rectangles in a picture, where pixel (0, 0) spans 0 to 1. */
#ifndef GLIA_OPS_BOX_H
#define GLIA_OPS_BOX_H

#include "base/portable.h"

typedef struct {
    float x1, y1, x2, y2;
} box;

PORTABLE float lesser(float a, float b) {
    return a < b ? a : b;
}

PORTABLE float greater(float a, float b) {
    return a > b ? a : b;
}

/* So is one with a corner that is not a number. */
PORTABLE bool box_is_empty(box b) {
    return !(b.x2 > b.x1 && b.y2 > b.y1);
}

PORTABLE float box_area(box b) {
    return box_is_empty(b) ? 0 : (b.x2 - b.x1) * (b.y2 - b.y1);
}

PORTABLE box box_intersection(box a, box b) {
    box both = {greater(a.x1, b.x1), greater(a.y1, b.y1), lesser(a.x2, b.x2), lesser(a.y2, b.y2)};
    return both;
}

/* The smallest that holds both. */
PORTABLE box box_union(box a, box b) {
    box either = {lesser(a.x1, b.x1), lesser(a.y1, b.y1), greater(a.x2, b.x2), greater(a.y2, b.y2)};
    return either;
}

PORTABLE box box_clipped(box b, float width, float height) {
    box frame = {0, 0, width, height};
    return box_intersection(frame, b);
}

/* Intersection over union. */
PORTABLE float box_overlap(box a, box b) {
    float both = box_area(box_intersection(a, b));
    return both > 0 ? both / (box_area(a) + box_area(b) - both) : 0;
}

#endif
