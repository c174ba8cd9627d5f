#include "cpu/job.h"

enum {
    CYCLES_PER_TASK = 6000, /* several times what handing one to another thread costs */
    TASKS_PER_THREAD = 16,  /* so that a thread that is held up leaves little for the others to wait on */
};

void *glia_new_job(const job *base, size_t bytes, const char *kernel) {
    job *j = glia_graph_allocate(base->plan->graph, 1, bytes);
    if (j)
        *j = *base;
    base->step->kernel = kernel;
    return j;
}

size_t glia_reserve(size_t *total, int64_t floats) {
    size_t start = *total;
    *total += (size_t)round_up(floats, WIDEST_LANES) + WIDEST_LANES;
    return start;
}

int32_t *glia_new_table(const job *j, int64_t count) {
    return glia_graph_allocate(j->plan->graph, (size_t)count, sizeof(int32_t));
}

int32_t *glia_even_table(const job *j, int64_t count, int64_t stride) {
    int32_t *table = glia_new_table(j, count);
    for (int64_t i = 0; table && i < count; i++)
        table[i] = (int32_t)(i * stride);
    return table;
}

int64_t glia_task_count(const job *j, double cycles, int64_t most) {
    int64_t count = (int64_t)fmin(cycles / CYCLES_PER_TASK, TASKS_PER_THREAD * j->threads);
    return max64(1, min64(count > j->threads ? count / j->threads * j->threads : count, most));
}
