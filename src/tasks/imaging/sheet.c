#include "tasks/imaging/sheet.h"

#include "base/error.h"
#include "base/memory.h"
#include "tasks/imaging/painter.h"

#include <string.h>

enum { GAP = 2 };

bool glia_grid_open(picture_grid *g, size_t cells, glia_error *error) {
    int64_t width = (int64_t)g->columns * (g->cell.width + GAP) - GAP;
    int64_t height = divide_up((int64_t)cells, (int64_t)g->columns) * (g->cell.height + GAP) - GAP;
    g->picture = (image){(int)min64(width, INT32_MAX), (int)min64(height, INT32_MAX), g->cell.channels, 8};
    if (!glia_image_allocate(&g->picture, error))
        return glia_fail_within(error, "a grid of %zu pictures", cells);
    memset(g->picture.pixels, UINT8_MAX, image_bytes(&g->picture));
    return true;
}

void glia_grid_put(const picture_grid *g, size_t cell, const float *values) {
    uint8_t *row = image_row(&g->picture, (int)(cell / g->columns) * (g->cell.height + GAP));
    glia_picture_of(values,
                    &(image){g->cell.width, g->cell.height, g->cell.channels, 8, image_row_bytes(&g->picture),
                             row + cell % g->columns * (size_t)(g->cell.width + GAP) * (size_t)g->cell.channels});
}
