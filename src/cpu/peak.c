/* The machine's limits, for a profile's floors: the microkernel on data in the first cache, and copying through memory.
 */
#include "base/system.h"
#include "cpu/cpu.h"
#include "cpu/job.h"

#include <string.h>

enum { ROWS = 24, DEPTH = 64, COLUMNS = 64, REPEATS = 1000, TRIES = 5, TASKS_PER_THREAD = 4, COPIED = 32 << 20 };

typedef struct {
    const simd *simd;
    float *memory;
    int64_t tasks;
} trial;

static void multiply(void *argument, int64_t task, int thread) {
    const trial *t = argument;
    alignas(64) float a[ROWS * DEPTH], b[DEPTH * COLUMNS], c[ROWS * COLUMNS];
    int32_t rows[ROWS];
    (void)task, (void)thread;
    for (int i = 0; i < DEPTH * COLUMNS; i++)
        a[i % (ROWS * DEPTH)] = b[i] = random_unit(random_key(0, (uint64_t)i));
    for (int i = 0; i < ROWS; i++)
        rows[i] = i * DEPTH;
    product p = {a, b, c, rows, rows, rows, 1, t->simd->panel, DEPTH * t->simd->panel, ROWS, COLUMNS, 1, DEPTH};
    for (int i = 0; i < REPEATS; i++)
        t->simd->multiply(&p);
}

static void copy(void *argument, int64_t task, int thread) {
    const trial *t = argument;
    int64_t first = piece_start(COPIED, t->tasks, task), count = piece_start(COPIED, t->tasks, task + 1) - first;
    (void)thread;
    t->simd->copy((sheet){t->memory + COPIED + first, 0}, (sheet){t->memory + first, 0}, 1, count);
}

static double best_seconds(thread_pool *pool, pool_task *task, trial *t) {
    double best = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        double start = glia_now();
        glia_pool_run(pool, task, t, t->tasks);
        best = fmin(best, glia_now() - start);
    }
    return best;
}

bool glia_measure_peak(const simd *set, thread_pool *pool, double *operations, double *bytes, glia_error *error) {
    size_t size = 2 * sizeof(float) * COPIED;
    trial t = {set, glia_cpu_backend.allocate(size, error), TASKS_PER_THREAD * glia_pool_size(pool)};
    if (!t.memory)
        return false;
    memset(t.memory, 1, size);
    *operations = 2.0 * ROWS * DEPTH * COLUMNS * REPEATS * (double)t.tasks / best_seconds(pool, multiply, &t);
    *bytes = (double)size / best_seconds(pool, copy, &t);
    glia_cpu_backend.release(t.memory);
    return true;
}
