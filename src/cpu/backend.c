/* Which kernel takes which op, and running a plan's jobs on the thread pool. */
#include "base/error.h"
#include "base/system.h"
#include "cpu/cpu.h"
#include "cpu/geometry.h"
#include "ops/window.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const simd *simd;
    thread_pool *pool;
} processor;

static bool move(void *to, const void *from, size_t bytes, glia_error *error) {
    (void)error;
    memcpy(to, from, bytes);
    return true;
}

static void *open_processor(thread_pool *pool, glia_error *error) {
    const simd *set = glia_choose_simd(error);
    processor *cpu = set ? glia_allocate(1, sizeof *cpu, error) : NULL;
    if (cpu)
        *cpu = (processor){set, pool};
    return cpu;
}

static const char *kernels(const void *state) {
    return ((const processor *)state)->simd->name;
}

/* The wishes have a letter for each input that is read and then for the outputs: `i` for images with channels fastest,
 * `w` for weights with outputs fastest, `-` for no wish, and capitals for those that go through programs. NULL wishes
 * for rows throughout. */
static const struct {
    const op *op;
    const char *inputs, *outputs;
    kernel_function *jobs[3];
} fast_ops[] = {
    {&glia_convolve_op, "Iw", "I", {glia_slide_job, glia_winograd_job, glia_direct_job}},
    {&glia_convolve_transposed_op, "Iw", "I", {glia_slide_job, glia_winograd_job, glia_direct_job}},
    {&glia_convolve_weights_op, "II", "W", {glia_weight_gradient_job}},
    {&glia_max_pool_op, "I", "Ii", {glia_slide_job}},
    {&glia_sum_pool_op, "I", "I", {glia_slide_job}},
    {&glia_max_unpool_op, "II", "I", {glia_slide_job}},
    {&glia_sum_unpool_op, "I", "I", {glia_slide_job}},
    {&glia_resize_op, "I", "I", {glia_resize_job}},
    {&glia_unresize_op, "I", "I", {glia_resize_job}},
    {&glia_roi_align_op, "i", "i", {glia_align_job}},
    {&glia_roi_unalign_op, "i", "i", {glia_align_job}},
    {&glia_roi_pool_op, "i", "ii", {glia_region_pool_job}},
    {&glia_roi_unpool_op, "i-i", "i", {glia_region_pool_job}},
    {&glia_matmul_op, "", "", {glia_direct_job, glia_weight_gradient_job}},
    {&glia_batch_matmul_op, "", "", {glia_batch_product_job}},
    {&glia_sum_op, "", "", {glia_reduce_job}},
    {&glia_max_op, "", "", {glia_reduce_job}},
    {&glia_recur_op, NULL, NULL, {glia_recurrent_job}},
    {&glia_unrecur_op, NULL, NULL, {glia_recurrent_job}},
    {&glia_lookup_op, NULL, NULL, {glia_sequence_job}},
    {&glia_unlookup_op, NULL, NULL, {glia_sequence_job}},
    {&glia_chain_ids_op, NULL, NULL, {glia_sequence_job}},
    {&glia_update_rows_op, NULL, NULL, {glia_sequence_job}},
    {&glia_crf_loss_op, NULL, NULL, {glia_sequence_job}},
    {&glia_ctc_loss_op, NULL, NULL, {glia_sequence_job}},
    {&glia_token_loss_op, NULL, NULL, {glia_sequence_job}},
    {&glia_crf_decode_op, NULL, NULL, {glia_sequence_job}},
    {&glia_max_over_time_op, NULL, NULL, {glia_sequence_job}},
    {&glia_unconvolve_max_op, NULL, NULL, {glia_sequence_job}},
    {&glia_assign_op, "", "", {glia_copy_job}},
    {&glia_elementwise_ops[ELEMENTWISE_copy], "", "", {glia_copy_job}},
};

static size_t row_of(const node *n) {
    size_t row = 0;
    while (row < COUNT_OF(fast_ops) && fast_ops[row].op != n->op)
        row++;
    return row;
}

/* Returns a bit for each capital. */
static unsigned wish_for(const char *letters, axis_order *orders) {
    unsigned programs = 0;
    for (int i = 0; letters[i]; i++) {
        if (letters[i] == '-')
            continue;
        orders[i] = glia_order(strchr("iI", letters[i]) ? "0231" : "2310");
        programs |= (unsigned)(letters[i] < 'a') << i;
    }
    return programs;
}

static void wish_for_rows(const node *n, wishes *w) {
    for (int i = 0; i < n->input_count; i++)
        if (reads_values(n, i) && n->in[i]->type == GLIA_FLOAT32 && n->in[i]->shape.rank)
            w->in[i] = glia_row_major(n->in[i]->shape.rank);
    for (int i = 0; i < output_count(n); i++)
        w->out[i] = glia_row_major(n->out[i]->shape.rank);
}

static void wish(const node *n, wishes *w) {
    size_t row = row_of(n);
    if (n->op == &glia_matmul_op) {
        glia_matmul_wishes(n, w);
    } else if (n->op == &glia_sum_op || n->op == &glia_max_op) {
        w->loads = glia_reduces_fast(n);
    } else if (row < COUNT_OF(fast_ops) && !fast_ops[row].inputs) {
        wish_for_rows(n, w);
    } else if (row < COUNT_OF(fast_ops)) {
        w->loads = wish_for(fast_ops[row].inputs, w->in);
        w->epilogue = wish_for(fast_ops[row].outputs, w->out);
    }
}

static size_t temporary_floats(const job *j) {
    size_t most = glia_temporary_floats(j->epilogue);
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        most = (size_t)max64((int64_t)most, (int64_t)glia_temporary_floats(j->loads[i]));
    return most;
}

static bool prepare(void *state, plan *p, step *s, glia_error *error) {
    const processor *cpu = state;
    job base = {.plan = p, .step = s, .simd = cpu->simd, .threads = glia_pool_size(cpu->pool)};
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        base.loads[i] = s->loads[i] ? glia_compile(p->graph, cpu->simd, s->loads[i], true) : NULL;
    base.epilogue = s->epilogue ? glia_compile(p->graph, cpu->simd, s->epilogue, false) : NULL;
    if (!glia_graph_check(p->graph, error))
        return false;

    job *j = s->node ? NULL : glia_pointwise_job(&base);
    size_t row = s->node && !p->reference ? row_of(s->node) : COUNT_OF(fast_ops);
    for (size_t i = 0; row < COUNT_OF(fast_ops) && i < COUNT_OF(fast_ops->jobs) && fast_ops[row].jobs[i]; i++)
        j = j || p->graph->error.status ? j : fast_ops[row].jobs[i](&base);
    if (!j && !p->graph->error.status)
        j = glia_reference_job(&base);
    if (!j || p->graph->error.status)
        return glia_graph_check(p->graph, error);
    s->job = j;
    s->tasks = (int)max64(j->stages[0].count, j->stages[1].count);
    s->scratch_bytes = (j->scratch_floats + temporary_floats(j)) * sizeof(float);
    s->workspace_bytes = (j->workspace_floats + (size_t)j->parts * glia_record_floats(j->epilogue)) * sizeof(float);
    /* The primitives' offsets are 32 bits wide. */
    return j->scratch_floats <= INT32_MAX || glia_refuse(glia_step_node(s), "a row of it is too large");
}

typedef struct {
    const job *job;
    task_function *run;
} stage;

static void run_task(void *argument, int64_t task, int thread) {
    const stage *s = argument;
    const job *j = s->job;
    worker w;
    w.simd = j->simd;
    w.scratch = (float *)(j->plan->arena + (size_t)thread * j->plan->scratch_bytes);
    w.temporaries = w.scratch + j->scratch_floats;
    w.workspace = (float *)(j->plan->arena + j->step->workspace_offset);
    w.ahead.count = 0;
    s->run(j, &w, task);
}

static bool run(void *state, plan *p, size_t first, size_t count, glia_error *error) {
    const processor *cpu = state;
    uint64_t mode = glia_flush_denormals();
    bool ok = true;
    for (const step *s = p->steps + first; ok && s < p->steps + first + count; s++) {
        const job *j = s->job;
        if (s->node && s->node->op->kind == OP_HOST) {
            ok = glia_run_host(p, s->node, error);
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(j->stages); i++)
            glia_pool_run(cpu->pool, run_task, &(stage){j, j->stages[i].run}, j->stages[i].count);
        if (j->epilogue)
            glia_finish_records(j->epilogue, (float *)(p->arena + s->workspace_offset) + j->workspace_floats, j->parts);
    }
    glia_restore_denormals(mode);
    return ok;
}

static bool peak(void *state, double *operations, double *bytes, glia_error *error) {
    const processor *cpu = state;
    return glia_measure_peak(cpu->simd, cpu->pool, operations, bytes, error);
}

const backend glia_cpu_backend = {
    .name = "cpu",
    .filter_order = "2310",
    .shares_memory = true,
    .fuses_reductions = true,
    .allocate = glia_allocate_large,
    .release = free,
    .upload = move,
    .download = move,
    .open = open_processor,
    .close = free,
    .kernels = kernels,
    .wish = wish,
    .prepare = prepare,
    .run = run,
    .peak = peak,
};
