/* Drawing boxes, masks and their captions on a picture. */
#ifndef GLIA_TASKS_DETECT_DRAW_H
#define GLIA_TASKS_DETECT_DRAW_H

#include "data/image_prep.h"

#include <glia/model.h>

/* A new 8-bit RGB copy of a picture file's bytes, shrunk to at most `longest` pixels a side, with the boxes on it. A
 * box with no score is captioned with its label alone, and one with no label is grey. `prep` gives the 16-bit range. */
bool glia_draw_boxes(const void *bytes, size_t size, const image_prep *prep, int longest, const glia_box *boxes,
                     size_t count, image *drawn, glia_error *error);

#endif
