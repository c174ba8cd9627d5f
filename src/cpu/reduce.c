/* Sums and maxima that are not part of a program: over each row's columns, or over each image's rows. */
#include "cpu/geometry.h"

enum { PIECE = 4096 }; /* floats that are loaded at a time */

typedef enum { NEITHER, OVER_COLUMNS, OVER_ROWS } direction;

typedef struct {
    job base;
    grid size, to; /* the input's; the output's strides */
    bool largest;
} reduce_job;

/* Axes of 1 do not count. */
static direction direction_of(const node *n) {
    const glia_tensor *x = n->in[0];
    bool over_columns = true, over_rows = x->shape.rank > 2;
    for (int i = 0; i < x->shape.rank; i++) {
        int axis = axis_at(&x->place.order, i);
        bool reduced = n->attr.ints[0] >> axis & 1, last = i == x->shape.rank - 1, single = x->shape.dims[axis] == 1;
        over_columns &= single || reduced == last;
        over_rows &= single || reduced == (i > 0 && !last);
    }
    return over_columns ? OVER_COLUMNS : over_rows ? OVER_ROWS : NEITHER;
}

/* The output's strides as if it had kept the reduced axes. */
static bool output_strides(const node *n, grid *result) {
    const glia_tensor *x = n->in[0], *y = n->out[0];
    glia_shape kept = x->shape;
    int64_t strides[GLIA_MAX_RANK] = {0};
    for (int axis = 0, from = 0; axis < kept.rank; axis++) {
        bool reduced = n->attr.ints[0] >> axis & 1;
        kept.dims[axis] = reduced ? 1 : kept.dims[axis];
        strides[axis] = reduced ? 0 : y->place.strides[from];
        from += !reduced || y->shape.rank == kept.rank;
    }
    return glia_grid_strides(kept, strides, x->shape, x->place.order, result);
}

bool glia_reduces_fast(const node *n) {
    const glia_tensor *x = n->in[0];
    return x->place.order.known && n->out[0]->place.order.known && direction_of(n) != NEITHER &&
           glia_grid_strides(x->shape, x->place.strides, x->shape, x->place.order, &(grid){0}) &&
           output_strides(n, &(grid){0});
}

/* Reduces some rows of one image. */
static void reduce_rows(const reduce_job *j, worker *w, int64_t image, int64_t first, int64_t end, bool over_columns) {
    float start = j->largest ? -INFINITY : 0;
    sheet out = {(float *)j->base.step->node->out[0]->place.data + image * j->to.images + first * j->to.rows,
                 j->to.rows};
    int64_t width = min64(PIECE, j->size.columns), height = PIECE / width;
    w->simd->spread(out, (sheet){&start, 0}, over_columns ? end - first : 1, over_columns ? 1 : j->size.columns);
    for (int64_t row = first; row < end; row += height)
        for (int64_t column = 0; column < j->size.columns; column += width) {
            patch p = {image * j->size.rows + row, min64(height, end - row), column,
                       min64(width, j->size.columns - column)};
            sheet in = {w->scratch, p.columns},
                  to = {out.data + (row - first) * out.stride + column * j->to.columns, out.stride};
            glia_run_program(j->base.loads[0], w, p, in);
            (over_columns ? w->simd->fold_columns : w->simd->fold_rows)[j->largest](to, in, p.rows, p.columns);
        }
}

static void reduce_part(const job *base, worker *w, int64_t task) {
    const reduce_job *j = (const reduce_job *)base;
    bool over_columns = direction_of(base->step->node) == OVER_COLUMNS;
    int64_t rows = j->size.rows, unit = over_columns ? 1 : rows, units = j->size.images * rows / unit;
    int64_t end = unit * piece_start(units, base->stages[0].count, task + 1);
    for (int64_t row = unit * piece_start(units, base->stages[0].count, task); row < end; row += rows - row % rows)
        reduce_rows(j, w, row / rows, row % rows, min64(rows, row % rows + end - row), over_columns);
}

job *glia_reduce_job(const job *base) {
    reduce_job *j = base->loads[0] ? glia_new_job(base, sizeof *j, "reduce") : NULL;
    if (!j)
        return NULL;
    const node *n = base->step->node;
    j->size = glia_grid(n->in[0]->shape, n->in[0]->place.order);
    j->largest = n->op == &glia_max_op;
    output_strides(n, &j->to);
    glia_reserve(&j->base.scratch_floats, PIECE);
    j->base.stages[0].run = reduce_part;
    j->base.stages[0].count = glia_task_count(base, (double)count_of(n->in[0]) / 2,
                                              j->size.images * (direction_of(n) == OVER_COLUMNS ? j->size.rows : 1));
    return &j->base;
}
