/* Orders of axes in memory, and the strides that they give. */
#ifndef GLIA_GRAPH_STRIDES_H
#define GLIA_GRAPH_STRIDES_H

#include "graph/kernel.h"

GLIA_BEGIN

/* The axes as digits, slowest first: "0231" is NHWC. */
typedef struct {
    char axes[GLIA_MAX_RANK + 1];
    bool known;
} axis_order;

static inline int axis_at(const axis_order *order, int index) {
    return order->axes[index] - '0';
}

axis_order glia_order(const char *axes);
axis_order glia_row_major(int rank);
bool glia_order_equal(axis_order a, axis_order b);

void glia_dense_strides(glia_shape shape, axis_order order, int64_t *strides);
bool glia_is_dense(glia_shape shape, const int64_t *strides, axis_order order);

/* A shape in some order, seen as a table: the fastest axis gives its columns and the others its rows. With three axes
 * or more, the slowest parts the rows into images. */
typedef struct {
    int64_t images, rows, columns; /* rows in each image */
} grid;

grid glia_grid(glia_shape shape, axis_order order);

/* The strides with which a tensor, broadcast to `domain`, is read as that table. False if it cannot be, or if its
 * column stride is neither 0 nor 1. */
bool glia_grid_strides(glia_shape shape, const int64_t *strides, glia_shape domain, axis_order order, grid *result);

/* Whether all rows are evenly spaced and each is contiguous, which is what most fast kernels need. */
bool glia_is_regular(glia_shape shape, const int64_t *strides, axis_order order);

/* Copies between two views of one shape and type in the host's memory. `from` need not be aligned. */
void glia_copy_view(const view *to, const view *from);

GLIA_END
#endif
