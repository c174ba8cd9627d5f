/* A program on its own. */
#include "cpu/job.h"

enum { PIECE = 4096 }; /* floats of each tensor that are fetched ahead */

typedef struct {
    job base;
    int64_t rows, columns, column_parts;
} pointwise_job;

static void run_part(const job *base, worker *w, int64_t task) {
    const pointwise_job *j = (const pointwise_job *)base;
    int64_t part = task / j->column_parts, vectors = divide_up(j->columns, WIDEST_LANES);
    patch p = {.first_row = piece_start(j->rows, base->parts, part),
               .first_column = WIDEST_LANES * piece_start(vectors, j->column_parts, task % j->column_parts)};
    p.rows = piece_start(j->rows, base->parts, part + 1) - p.first_row;
    p.columns = min64(j->columns, WIDEST_LANES * piece_start(vectors, j->column_parts, task % j->column_parts + 1)) -
                p.first_column;
    start_part(base, w, part, p.first_column, p.columns);
    for (int64_t end = p.first_row + p.rows, most = max64(1, PIECE / p.columns); p.first_row < end;
         p.first_row += p.rows) {
        p.rows = min64(most, end - p.first_row);
        patch next = {p.first_row + p.rows, min64(most, end - p.first_row - p.rows), p.first_column, p.columns};
        w->ahead.count = 0;
        if (next.rows)
            glia_look_ahead(base->epilogue, w, next);
        glia_run_program(base->epilogue, w, p, (sheet){0});
    }
}

job *glia_pointwise_job(const job *base) {
    pointwise_job *j = glia_new_job(base, sizeof *j, "pointwise");
    if (!j)
        return NULL;
    const program *p = base->step->epilogue;
    grid size = glia_grid(p->shape, p->order);
    j->rows = size.images * size.rows;
    j->columns = size.columns;
    int64_t vectors = divide_up(j->columns, WIDEST_LANES);
    int64_t tasks = glia_task_count(base, (double)(j->rows * vectors) * (p->count + 2), j->rows * vectors);
    j->base.parts = min64(tasks, j->rows);
    j->column_parts = tasks / j->base.parts;
    j->base.stages[0].run = run_part;
    j->base.stages[0].count = j->base.parts * j->column_parts;
    return &j->base;
}
