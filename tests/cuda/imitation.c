#include "imitation.h"

#include "cpu/cpu.h"
#include "cuda/order.h"
#include "cuda/route.h"
#include "cuda/sweep_thread.h"
#include "support/check.h"

#include <stdlib.h>

/* What nothing has written reads as NaN. */
static void *allocate(size_t bytes, glia_error *error) {
    void *memory = glia_cpu_backend.allocate(bytes, error);
    return memory ? memset(memory, 0xff, bytes) : NULL;
}

static bool prepare(void *state, plan *p, step *s, glia_error *error) {
    (void)state;
    const sweep_job *j = s->job = s->epilogue ? glia_sweep_create(p, s->epilogue) : NULL;
    s->workspace_bytes = j ? j->workspace_bytes : 0;
    return glia_graph_check(p->graph, error);
}

static void run_sweep(const sweep_job *j) {
    const sweep *s = &j->kernel;
    lanes *shared = allocate(j->shared_bytes, NULL);
    if (!shared)
        abort();
    for (int64_t block = 0; s->count && block < j->column_blocks; block++)
        for (int part = 0; part < s->parts; part++) {
            for (int thread = 0; thread < s->width * s->height; thread++)
                sweep_rows(s, shared, block, part, thread);
            for (int column = 0; s->reduces && column < s->width * LANES; column++)
                sweep_record(s, shared, block, part, column);
        }
    glia_cpu_backend.release(shared);
    sweep_total total;
    for (int i = 0; i < s->count; i++)
        for (int64_t output = 0; glia_sweep_total(j, i, &total) && output < total.outputs; output++) {
            double sums[MOMENT_COUNT];
            for (int which = 0; which < MOMENT_COUNT; which++)
                sums[which] = sweep_gather(&total, which, output, 0, 1);
            sweep_finish(&total, output, sums);
        }
}

static float *element(matrix m, int64_t row, int64_t column) {
    return m.data + (m.by_columns ? column * m.stride + row : row * m.stride + column);
}

/* With the checks that cuBLAS makes. */
static void multiply(product p) {
    const matrix all[] = {p.a, p.b, p.result};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_true(all[i].stride >= (all[i].by_columns ? all[i].rows : all[i].columns));
    assert_true(p.result.by_columns && p.a.columns == p.b.rows);
    for (int64_t row = 0; row < p.a.rows; row++)
        for (int64_t column = 0; column < p.b.columns; column++) {
            double sum = 0;
            for (int64_t i = 0; i < p.a.columns; i++)
                sum += (double)*element(p.a, row, i) * *element(p.b, i, column);
            *element(p.result, row, column) = (float)sum;
        }
}

static bool run_step(const plan *p, const step *s, glia_error *error) {
    const node *n = s->node;
    sweep_job *j = s->job;
    if (glia_route(p, n) == BY_HOST)
        return glia_run_host(p, n, error);
    if (j)
        glia_sweep_attach(j, p->arena + s->workspace_offset);
    if (glia_route(p, n) == BY_PRODUCT) {
        multiply(glia_product_of(n, j ? j->result : NULL));
    } else if (n) {
        operands k;
        glia_step_operands(s, j ? j->result : NULL, &k);
        for (int64_t item = 0, items = glia_items(n); item < items; item++)
            n->op->kernel(&k, item);
    }
    if (j)
        run_sweep(j);
    return true;
}

static bool note_depth(size_t index, const size_t *waits, size_t wait_count, void *user, glia_error *error) {
    int64_t *depths = user;
    (void)error;
    for (size_t i = 0; i < wait_count; i++)
        depths[index] = max64(depths[index], depths[waits[i]] + 1);
    return true;
}

/* Each step runs as early as its waits allow, and later ones first, so a missing wait changes the result. */
static bool run(void *state, plan *p, size_t first, size_t count, glia_error *error) {
    int64_t *depths = glia_allocate(count, sizeof *depths, error);
    bool ok = depths && glia_order_steps(p, first, count, note_depth, depths, error);
    (void)state;
    for (int64_t depth = 0; ok && depth < (int64_t)count; depth++)
        for (size_t i = count; ok && i-- > 0;)
            ok = depths[i] != depth || run_step(p, &p->steps[first + i], error);
    free(depths);
    return ok;
}

backend imitation_gpu(void) {
    backend b = glia_cpu_backend;
    b.name = "the imitation GPU";
    b.filter_order = "0231";
    b.shares_memory = false;
    b.overlapping_steps = OVERLAPPING_STEPS;
    b.allocate = allocate;
    b.wish = glia_cuda_wish;
    b.prepare = prepare;
    b.forget = NULL;
    b.run = run;
    return b;
}
