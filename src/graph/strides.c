#include "graph/strides.h"

#include "base/memory.h"

#include <string.h>

axis_order glia_order(const char *axes) {
    axis_order order = {.known = true};
    memcpy(order.axes, axes, strnlen(axes, GLIA_MAX_RANK));
    return order;
}

axis_order glia_row_major(int rank) {
    axis_order order = glia_order("012345");
    order.axes[rank] = 0;
    return order;
}

bool glia_order_equal(axis_order a, axis_order b) {
    return a.known && b.known && !strcmp(a.axes, b.axes);
}

void glia_dense_strides(glia_shape shape, axis_order order, int64_t *strides) {
    int64_t stride = 1;
    for (int i = shape.rank - 1; i >= 0; i--) {
        strides[axis_at(&order, i)] = stride;
        stride *= shape.dims[axis_at(&order, i)];
    }
}

bool glia_is_dense(glia_shape shape, const int64_t *strides, axis_order order) {
    int64_t dense[GLIA_MAX_RANK] = {0};
    glia_dense_strides(shape, order, dense);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] > 1 && strides[axis] != dense[axis])
            return false;
    return true;
}

grid glia_grid(glia_shape shape, axis_order order) {
    grid g = {1, 1, 1};
    for (int i = 0; i < shape.rank; i++)
        *(i == shape.rank - 1        ? &g.columns
          : i == 0 && shape.rank > 2 ? &g.images
                                     : &g.rows) *= shape.dims[axis_at(&order, i)];
    return g;
}

bool glia_grid_strides(glia_shape shape, const int64_t *strides, glia_shape domain, axis_order order, grid *result) {
    grid size = glia_grid(domain, order), g = {0, size.columns, 1};
    int64_t rows = 1;
    for (int i = domain.rank - 1; i >= 0; i--) {
        int axis = axis_at(&order, i), own = axis - (domain.rank - shape.rank);
        int64_t stride = own >= 0 && shape.dims[own] > 1 ? strides[own] : 0;
        if (domain.dims[axis] == 1)
            continue;
        if (i == domain.rank - 1) {
            g.columns = stride;
        } else if (i == 0 && domain.rank > 2) {
            g.images = stride;
        } else {
            g.rows = rows == 1 ? stride : g.rows;
            if (stride != g.rows * rows)
                return false;
            rows *= domain.dims[axis];
        }
    }
    if (size.images == 1)
        g.images = g.rows * size.rows;
    else if (size.rows == 1)
        g.rows = g.images;
    *result = g;
    return g.columns <= 1;
}

bool glia_is_regular(glia_shape shape, const int64_t *strides, axis_order order) {
    grid size = glia_grid(shape, order), g;
    return glia_grid_strides(shape, strides, shape, order, &g) && g.columns == 1 && g.rows >= size.columns &&
           g.images == g.rows * size.rows;
}

typedef struct {
    int64_t count, to, from; /* strides in bytes */
} loop;

static inline __attribute__((always_inline)) void copy_plane(char *to, const char *from, loop outer, loop inner,
                                                             size_t size) {
    for (int64_t i = 0; i < outer.count; i++)
        for (int64_t j = 0; j < inner.count; j++)
            memcpy(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from, size);
}

/* Runs loops[0] innermost. */
static void copy_loops(char *to, const char *from, const loop *loops, int count, size_t size) {
    if (count > 2) {
        const loop *last = &loops[count - 1];
        for (int64_t i = 0; i < last->count; i++)
            copy_loops(to + i * last->to, from + i * last->from, loops, count - 1, size);
    } else if (size == sizeof(float)) {
        copy_plane(to, from, loops[1], loops[0], sizeof(float));
    } else {
        copy_plane(to, from, loops[1], loops[0], size);
    }
}

void glia_copy_view(const view *to, const view *from) {
    int64_t size = (int64_t)glia_type_size(to->type);
    loop loops[GLIA_MAX_RANK + 2];
    int count = 0, fastest = 0;
    for (int axis = 0; axis < to->shape.rank; axis++) { /* sorted by the source's strides */
        loop next = {to->shape.dims[axis], to->strides[axis] * size, from->strides[axis] * size};
        if (next.count == 1)
            continue;
        int at = count++;
        for (; at > 0 && loops[at - 1].from > next.from; at--)
            loops[at] = loops[at - 1];
        loops[at] = next;
    }
    for (; count && loops[0].to == size && loops[0].from == size; memmove(loops, loops + 1, --count * sizeof *loops))
        size *= loops[0].count;
    for (int i = 1; i < count; i++)
        fastest = loops[i].to < loops[fastest].to ? i : fastest;
    while (count < 2)
        loops[count++] = (loop){1, 0, 0};

    /* The destination's fastest axis goes innermost, a cache line or two at a time, while the source is read in order.
     */
    loop whole = loops[fastest];
    memmove(loops + 1, loops, (size_t)fastest * sizeof *loops);
    for (int64_t start = 0, piece = fastest ? 16 : whole.count; start < whole.count; start += piece) {
        loops[0] = (loop){min64(piece, whole.count - start), whole.to, whole.from};
        copy_loops((char *)to->data + start * whole.to, (const char *)from->data + start * whole.from, loops, count,
                   (size_t)size);
    }
}
