/* Running a plan. Its first run launches each step, which also loads the libraries' kernels. The second records the
 * steps between host ops as CUDA graphs, in which steps wait only for those they must, and later runs replay those. */
#include "base/error.h"
#include "cuda/gpu.h"
#include "cuda/order.h"

#include <stdlib.h>

typedef struct {
    gpu *gpu;
    const plan *plan;
    const step *steps;
    cudaGraphNode_t *ends; /* the nodes that end each step, one step after another */
    size_t *bounds, capacity;
} recorder;

static bool wait_for(cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned how, glia_error *error) {
    return glia_cuda_ok(cudaStreamUpdateCaptureDependencies(stream, nodes, NULL, count, how), error);
}

static bool record_step(size_t index, const size_t *waits, size_t wait_count, void *user, glia_error *error) {
    recorder *r = user;
    cudaStream_t stream = r->gpu->stream;
    bool ok = wait_for(stream, NULL, 0, cudaStreamSetCaptureDependencies, error);
    for (size_t i = 0; ok && i < wait_count; i++)
        ok = wait_for(stream, r->ends + r->bounds[waits[i]], r->bounds[waits[i] + 1] - r->bounds[waits[i]],
                      cudaStreamAddCaptureDependencies, error);

    enum cudaStreamCaptureStatus status;
    const cudaGraphNode_t *ends;
    const cudaGraphEdgeData *edges;
    size_t count;
    if (!ok || !glia_launch_step(r->gpu, r->plan, &r->steps[index], error) ||
        !glia_cuda_ok(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, &ends, &edges, &count), error) ||
        !glia_grow(&r->ends, &r->capacity, r->bounds[index] + count, sizeof *r->ends, error))
        return false;
    for (size_t i = 0; i < count; i++)
        r->ends[r->bounds[index] + i] = ends[i];
    r->bounds[index + 1] = r->bounds[index] + count;
    return true;
}

static void forget(gpu_job *j) {
    if (j && j->replay) {
        cudaGraphExecDestroy(j->replay);
        j->replay = NULL;
    }
}

static bool record(gpu *g, const plan *p, size_t first, size_t count, glia_error *error) {
    gpu_job *j = p->steps[first].job;
    recorder r = {g, p, p->steps + first, .bounds = glia_allocate(count + 1, sizeof *r.bounds, error)};
    cudaGraph_t graph = NULL;
    forget(j);
    bool ok = r.bounds && glia_cuda_ok(cudaStreamBeginCapture(g->stream, cudaStreamCaptureModeRelaxed), error);
    if (ok) { /* a capture ends only once the stream waits for every branch */
        ok = glia_order_steps(p, first, count, record_step, &r, error) &&
             wait_for(g->stream, r.ends, r.bounds[count], cudaStreamSetCaptureDependencies, error);
        ok = glia_cuda_ok(cudaStreamEndCapture(g->stream, &graph), ok ? error : NULL) && ok;
    }
    ok = ok && glia_cuda_ok(cudaGraphInstantiate(&j->replay, graph, 0), error);
    j->replay_arena = p->arena;
    if (graph)
        cudaGraphDestroy(graph);
    free(r.ends);
    free(r.bounds);
    return ok;
}

/* Steps with no host op among them. Only a run of the whole plan uses graphs. */
static bool queue(gpu *g, const plan *p, size_t first, size_t count, bool whole, glia_error *error) {
    gpu_job *j = p->steps[first].job;
    if (whole && j->has_run)
        return ((j->replay && j->replay_arena == p->arena) || record(g, p, first, count, error)) &&
               glia_cuda_ok(cudaGraphLaunch(j->replay, g->stream), error);
    for (size_t i = first; i < first + count; i++)
        if (!glia_launch_step(g, p, &p->steps[i], error))
            return false;
    j->has_run |= whole;
    return true;
}

static bool finish(gpu *g, glia_error *error) {
    g->pinned_used = 0;
    return glia_cuda_ok(cudaStreamSynchronize(g->stream), error);
}

static bool is_host(const step *s) {
    return ((const gpu_job *)s->job)->route == BY_HOST;
}

bool glia_run_steps(void *state, plan *p, size_t first, size_t count, glia_error *error) {
    bool ok = true;
    for (size_t at = first, length; ok && at < first + count; at += length) {
        length = 1;
        if (is_host(&p->steps[at])) {
            ok = finish(state, error) && glia_run_host(p, p->steps[at].node, error);
            continue;
        }
        while (at + length < first + count && !is_host(&p->steps[at + length]))
            length++;
        ok = queue(state, p, at, length, count == p->step_count, error);
    }
    return finish(state, ok ? error : NULL) && ok;
}

void glia_forget_replays(void *state, plan *p) {
    (void)state;
    for (size_t i = 0; i < p->step_count; i++)
        forget(p->steps[i].job);
}
