/* Comparing and printing shapes. */
#ifndef GLIA_BASE_SHAPE_H
#define GLIA_BASE_SHAPE_H

#include <glia/base.h>

GLIA_BEGIN

enum { TYPE_COUNT = GLIA_FLOAT64 + 1 };

bool glia_shape_equal(glia_shape a, glia_shape b);

typedef struct {
    char text[24 * GLIA_MAX_RANK];
} shape_text;

/* Such as "[?, 3, 32, 32]". Use it as glia_shape_text(shape).text, within one expression. */
shape_text glia_shape_text(glia_shape shape);

GLIA_END
#endif
