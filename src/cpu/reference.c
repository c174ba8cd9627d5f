/* Any op, on its reference kernel. */
#include "cpu/job.h"

static void run_items(const job *j, worker *w, int64_t task) {
    const node *n = j->step->node;
    int64_t items = glia_items(n), tasks = j->stages[0].count;
    operands k;
    (void)w;
    glia_operands(n, &k);
    for (int64_t item = piece_start(items, tasks, task), end = piece_start(items, tasks, task + 1); item < end; item++)
        n->op->kernel(&k, item);
}

job *glia_reference_job(const job *base) {
    const node *n = base->step->node;
    job *j = glia_new_job(base, sizeof *j, n->op->kind == OP_HOST ? "host" : "reference");
    if (j) {
        j->stages[0].run = run_items;
        j->stages[0].count = glia_task_count(j, 10 * j->step->operations, glia_items(n));
    }
    return j;
}
