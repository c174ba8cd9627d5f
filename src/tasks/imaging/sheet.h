/* Many pictures of one size in a grid. */
#ifndef GLIA_TASKS_IMAGING_SHEET_H
#define GLIA_TASKS_IMAGING_SHEET_H

#include "data/image_prep.h"

typedef struct {
    image_prep cell;
    size_t columns;
    image picture; /* to be freed */
} picture_grid;

/* Set the first two. A lone cell has no border. */
bool glia_grid_open(picture_grid *g, size_t cells, glia_error *error);

/* Cells are numbered along each row in turn. */
void glia_grid_put(const picture_grid *g, size_t cell, const float *values);

#endif
