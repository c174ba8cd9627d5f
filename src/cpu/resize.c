/* Resizing and its gradient, a target row at a time: source rows are mixed into one, and then that row's pixels. */
#include "ops/resize.h"
#include "cpu/job.h"

/* For each target along one axis, from starts[target]: its sources, times a stride, and their weights. */
typedef struct {
    int32_t *starts, *sources;
    float *weights;
} terms;

typedef struct {
    job base;
    terms down, across;
    int64_t stride;               /* of pixels in scratch */
    size_t loaded, mixed, target; /* rows in scratch */
} resize_job;

static terms terms_of(const job *j, int axis, int64_t stride) {
    const node *n = j->step->node;
    resizing r = {glia_dim(n->in[0], axis), glia_dim(n->out[0], axis), n->attr.ints[RESIZE_FILTER],
                  n->op == &glia_unresize_op};
    int64_t most = 2 * (r.backward ? r.sources : r.targets), source, end;
    terms t = {glia_new_table(j, r.targets + 1), glia_new_table(j, most),
               glia_graph_allocate(j->plan->graph, (size_t)most, sizeof(float))};
    int32_t count = 0;
    for (int64_t target = 0; t.starts && t.sources && t.weights && target < r.targets; t.starts[++target] = count)
        for (resize_reach(&r, target, &source, &end); source < end; source++) {
            float weight = resize_weight(&r, target, source);
            if (weight != 0) {
                t.sources[count] = (int32_t)(source * stride);
                t.weights[count++] = weight;
            }
        }
    return t;
}

static void mix_rows(const resize_job *j, worker *w, int64_t image, int64_t row) {
    const glia_tensor *x = j->base.step->node->in[0];
    int64_t width = glia_dim(x, 3), channels = glia_dim(x, 1);
    sheet loaded = {w->scratch + j->loaded, j->stride}, mixed = {w->scratch + j->mixed, j->stride};
    w->simd->spread(mixed, (sheet){&(float){0}, 0}, width, j->stride);
    for (int32_t i = j->down.starts[row]; i < j->down.starts[row + 1]; i++) {
        patch source = {(image * glia_dim(x, 2) + j->down.sources[i]) * width, width, 0, channels};
        glia_run_program(j->base.loads[0], w, source, loaded);
        w->simd->map[ELEMENTWISE_blend](&mixed, &mixed, &loaded, NULL, width, j->stride,
                                        (const float[]){1, j->down.weights[i]});
    }
}

static void resize_part(const job *base, worker *w, int64_t part) {
    const resize_job *j = (const resize_job *)base;
    const int64_t *dims = base->step->node->out[0]->shape.dims, rows = dims[0] * dims[2];
    sheet target = {w->scratch + j->target, j->stride};
    start_part(base, w, part, 0, dims[1]);
    for (int64_t row = piece_start(rows, base->parts, part); row < piece_start(rows, base->parts, part + 1); row++) {
        mix_rows(j, w, row / dims[2], row % dims[2]);
        w->simd->mix(&(mixture){w->scratch + j->mixed, target, j->across.starts, j->across.sources, j->across.weights,
                                (int)dims[3], (int)dims[1]});
        glia_run_program(base->epilogue, w, (patch){row * dims[3], dims[3], 0, dims[1]}, target);
    }
}

job *glia_resize_job(const job *base) {
    resize_job *j = glia_new_job(base, sizeof *j, "resize");
    if (!j)
        return NULL;
    const glia_tensor *x = base->step->node->in[0], *y = base->step->node->out[0];
    j->stride = round_up(glia_dim(x, 1), base->simd->lanes);
    j->down = terms_of(base, 2, 1);
    j->across = terms_of(base, 3, j->stride);
    j->loaded = glia_reserve(&j->base.scratch_floats, glia_dim(x, 3) * j->stride);
    j->mixed = glia_reserve(&j->base.scratch_floats, glia_dim(x, 3) * j->stride);
    j->target = glia_reserve(&j->base.scratch_floats, glia_dim(y, 3) * j->stride);
    j->base.parts = glia_task_count(base, (double)(count_of(x) + count_of(y)) / 2, glia_dim(y, 0) * glia_dim(y, 2));
    j->base.stages[0].run = resize_part;
    j->base.stages[0].count = j->base.parts;
    return &j->base;
}
