/* The pixels of one object, as runs. Part of libglia-core.
 *
 * Pixels are numbered down each column in turn, as COCO numbers them: (x, y) is x * height + y. */
#ifndef GLIA_DATA_OUTLINE_H
#define GLIA_DATA_OUTLINE_H

#include "ops/box.h"

#include <glia/base.h>

typedef struct {
    uint32_t first, end;
} pixel_run;

/* Start it as {width, height}, of the picture. Its runs ascend and do not touch. */
typedef struct {
    int width, height;
    pixel_run *runs;
    size_t count, capacity;
} outline;

void glia_outline_free(outline *o);

/* Adds pixels, none of which comes before the start of the last run. */
bool glia_outline_add(outline *o, uint32_t first, uint32_t end, glia_error *error);

/* Adds the pixels that COCO's own tools give a polygon of `corners` x, y pairs. */
bool glia_outline_add_polygon(outline *o, const double *points, size_t corners, glia_error *error);

/* COCO's run-length form: the lengths of background and object in turn, as numbers or packed into text. Reading fills
 * an empty outline, and the text that writing gives is to be freed. */
bool glia_outline_from_lengths(outline *o, const int64_t *lengths, size_t count, glia_error *error);
bool glia_outline_from_text(outline *o, const char *text, glia_error *error);
char *glia_outline_text(const outline *o, glia_error *error);

int64_t glia_outline_area(const outline *o);
int64_t glia_outline_shared_area(const outline *a, const outline *b);
box glia_outline_bounds(const outline *o);
bool glia_outline_holds(const outline *o, int x, int y);

/* Sets its pixels in a row-major [height, width] plane. */
void glia_outline_paint(const outline *o, uint8_t value, uint8_t *plane);

#endif
