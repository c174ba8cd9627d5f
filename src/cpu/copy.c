/* Copies that change the order in memory, and assignments that did not fuse. */
#include "cpu/job.h"

typedef struct {
    job base;
    int axis; /* that the tasks divide */
} copy_job;

static void copy_part(const job *base, worker *w, int64_t task) {
    const node *n = base->step->node;
    int axis = ((const copy_job *)base)->axis;
    operands k;
    (void)w;
    glia_operands(n, &k);
    view *sides[] = {n->op->kind == OP_ASSIGN ? &k.in[0] : &k.out[0], &k.in[n->input_count - 1]};
    for (int i = 0; i < 2 && sides[i]->shape.rank; i++) {
        int64_t *dim = &sides[i]->shape.dims[axis], first = piece_start(*dim, base->stages[0].count, task);
        *dim = piece_start(*dim, base->stages[0].count, task + 1) - first;
        sides[i]->data =
            (char *)sides[i]->data + first * sides[i]->strides[axis] * (int64_t)glia_type_size(sides[i]->type);
    }
    glia_copy_view(sides[0], sides[1]);
}

job *glia_copy_job(const job *base) {
    copy_job *j = glia_new_job(base, sizeof *j, "copy");
    if (!j)
        return NULL;
    const node *n = base->step->node;
    const glia_tensor *to = n->op->kind == OP_ASSIGN ? n->in[0] : n->out[0];
    for (int i = to->shape.rank - 1; i >= 0; i--) { /* the slowest that is worth dividing */
        int axis = axis_at(&to->place.order, i);
        j->axis = glia_dim(to, axis) >= min64(base->threads, glia_dim(to, j->axis)) ? axis : j->axis;
    }
    j->base.stages[0].run = copy_part;
    j->base.stages[0].count = glia_task_count(base, (double)count_of(to), glia_dim(to, j->axis));
    return &j->base;
}
