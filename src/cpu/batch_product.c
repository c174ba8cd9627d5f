/* Batches of small matrix products, such as attention's. Each right-hand matrix is packed in scratch, and the left-hand
 * one is read where it lies. */
#include "cpu/job.h"

#include <string.h>

enum { BLOCK_ROWS = 48 };

typedef struct {
    job base;
    int64_t width; /* the columns, in whole vectors */
    int32_t *a_rows, *c_rows;
    size_t packed, block; /* in scratch */
} batch_job;

static void pack(const worker *w, const glia_tensor *b, int64_t index, sheet to) {
    const int64_t *strides = b->place.strides, depth = glia_dim(b, 1), columns = glia_dim(b, 2);
    float *from = (float *)b->place.data + index * strides[0];
    if (strides[2] == 1)
        w->simd->copy(to, (sheet){from, strides[1]}, depth, columns);
    else if (strides[1] == 1)
        w->simd->transpose(to, (sheet){from, strides[2]}, columns, depth);
    else
        for (int64_t i = 0; i < depth * columns; i++)
            to.data[i / columns * to.stride + i % columns] = from[i / columns * strides[1] + i % columns * strides[2]];
}

static void multiply_some(const job *base, worker *w, int64_t task) {
    const batch_job *j = (const batch_job *)base;
    const node *n = base->step->node;
    const placement *a = &n->in[0]->place, *c = &n->out[0]->place;
    int64_t batch = glia_dim(n->out[0], 0), rows = glia_dim(n->out[0], 1), tasks = base->stages[0].count;
    sheet packed = {w->scratch + j->packed, j->width};
    product p = {.b = packed.data,
                 .c = w->scratch + j->block,
                 .a_rows = j->a_rows,
                 .a_blocks = &(int32_t){0},
                 .c_rows = j->c_rows,
                 .a_step = a->strides[2],
                 .b_step = j->width,
                 .b_panel = w->simd->panel,
                 .columns = (int)glia_dim(n->out[0], 2),
                 .blocks = 1,
                 .depth = (int)glia_dim(n->in[0], 2)};
    if (p.columns < j->width)
        memset(packed.data, 0, (size_t)(p.depth * j->width) * sizeof(float));
    for (int64_t index = piece_start(batch, tasks, task); index < piece_start(batch, tasks, task + 1); index++) {
        pack(w, n->in[1], index, packed);
        for (int64_t row = 0; row < rows; row += BLOCK_ROWS) {
            p.a = (float *)a->data + index * a->strides[0] + row * a->strides[1];
            p.rows = (int)min64(BLOCK_ROWS, rows - row);
            w->simd->multiply(&p);
            w->simd->copy((sheet){(float *)c->data + index * c->strides[0] + row * c->strides[1], c->strides[1]},
                          (sheet){p.c, j->width}, p.rows, p.columns);
        }
    }
}

job *glia_batch_product_job(const job *base) {
    const node *n = base->step->node;
    int64_t row_stride = n->in[0]->place.strides[1];
    batch_job *j = row_stride <= INT32_MAX / BLOCK_ROWS ? glia_new_job(base, sizeof *j, "batched") : NULL;
    if (!j)
        return NULL;
    j->width = round_up(glia_dim(n->out[0], 2), base->simd->lanes);
    j->a_rows = glia_even_table(base, BLOCK_ROWS, row_stride);
    j->c_rows = glia_even_table(base, BLOCK_ROWS, j->width);
    j->packed = glia_reserve(&j->base.scratch_floats, glia_dim(n->in[0], 2) * j->width);
    j->block = glia_reserve(&j->base.scratch_floats, BLOCK_ROWS * j->width);
    j->base.stages[0].run = multiply_some;
    j->base.stages[0].count =
        glia_task_count(base, base->step->operations / (4 * base->simd->lanes) + (double)count_of(n->in[1]) / 4,
                        glia_dim(n->out[0], 0));
    return &j->base;
}
