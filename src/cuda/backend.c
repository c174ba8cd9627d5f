/* The module's entry: the back end's table, its memory, and sending each step to its kernel. */
#include "base/error.h"
#include "cuda/gpu.h"
#include "cuda/order.h"

#include <stdio.h>
#include <stdlib.h>

enum { PINNED_BYTES = 32 << 20, FEED_PIECE = 4 << 20, COPY_TASK = 256 << 10 };

bool glia_cuda_ok(cudaError_t status, glia_error *error) {
    if (status == cudaSuccess)
        return true;
    cudaGetLastError(); /* or the next launch would report it again */
    return glia_fail(error, status == cudaErrorMemoryAllocation ? GLIA_ERROR_MEMORY : GLIA_ERROR_UNSUPPORTED,
                     "CUDA: %s", cudaGetErrorString(status));
}

static void *allocate(size_t bytes, glia_error *error) {
    void *memory = NULL;
    if (!glia_cuda_ok(cudaMalloc(&memory, bytes + !bytes), error))
        glia_error_prefix(error, "%.0f MB more are needed on the GPU", (double)bytes / 1e6);
    return memory;
}

static void release(void *memory) {
    cudaFree(memory);
}

static size_t available(void) {
    size_t unused = 0, all;
    cudaMemGetInfo(&unused, &all);
    return unused;
}

/* The default stream would wait for other threads' work, and break their captures. */
static bool move(void *to, const void *from, size_t bytes, glia_error *error) {
    return glia_cuda_ok(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread), error) &&
           glia_cuda_ok(cudaStreamSynchronize(cudaStreamPerThread), error);
}

typedef struct {
    char *to;
    const char *from;
    int64_t bytes;
} host_copy;

static void copy_part(void *job, int64_t task, int thread) {
    const host_copy *c = job;
    (void)thread;
    memcpy(c->to + task * COPY_TASK, c->from + task * COPY_TASK, (size_t)min64(COPY_TASK, c->bytes - task * COPY_TASK));
}

/* Each piece crosses to the GPU while the next is being copied into pinned memory. */
static bool feed(void *state, void *to, const void *from, size_t bytes, glia_error *error) {
    gpu *g = state;
    for (size_t done = 0; done < bytes; done += FEED_PIECE) {
        int64_t piece = min64(FEED_PIECE, (int64_t)(bytes - done));
        if (g->pinned_used + (size_t)piece > PINNED_BYTES) {
            if (!glia_cuda_ok(cudaStreamSynchronize(g->stream), error))
                return false;
            g->pinned_used = 0;
        }
        host_copy copy = {g->pinned + g->pinned_used, (const char *)from + done, piece};
        glia_pool_run(piece < FEED_PIECE / 4 ? NULL : g->pool, copy_part, &copy, divide_up(piece, COPY_TASK));
        g->pinned_used += (size_t)round_up(piece, WORKSPACE_ALIGNMENT);
        if (!glia_cuda_ok(cudaMemcpyAsync((char *)to + done, copy.to, (size_t)piece, cudaMemcpyHostToDevice, g->stream),
                          error))
            return false;
    }
    return true;
}

static void close_gpu(void *state) {
    gpu *g = state;
    glia_close_cublas(g);
    glia_close_cudnn(g);
    if (g->stream)
        cudaStreamDestroy(g->stream);
    cudaFreeHost(g->pinned);
    free(g);
}

static void *open_gpu(thread_pool *pool, glia_error *error) {
    gpu *g = glia_allocate(1, sizeof *g, error);
    struct cudaDeviceProp about;
    int device;
    if (!g)
        return NULL;
    if (!glia_cuda_ok(cudaGetDevice(&device), error) || !glia_cuda_ok(cudaGetDeviceProperties(&about, device), error) ||
        !glia_cuda_ok(cudaStreamCreateWithFlags(&g->stream, cudaStreamNonBlocking), error) ||
        !glia_cuda_ok(cudaMallocHost((void **)&g->pinned, PINNED_BYTES), error)) {
        close_gpu(g);
        return NULL;
    }
    g->pool = pool;
    snprintf(g->name, sizeof g->name, "%s", about.name);
    return g;
}

static const char *kernels(const void *state) {
    return ((const gpu *)state)->name;
}

static bool prepare(void *state, plan *p, step *s, glia_error *error) {
    static const char *const names[] = {[BY_PROGRAM] = "pointwise",   [BY_PRODUCT] = "cublas",
                                        [BY_CONVOLUTION] = "cudnn",   [BY_TEAM] = "reduce",
                                        [BY_REFERENCE] = "reference", [BY_HOST] = "host"};
    gpu_job *j = s->job = glia_graph_allocate(p->graph, 1, sizeof *j);
    if (!j || (s->epilogue && !(j->epilogue = glia_sweep_create(p, s->epilogue))))
        return glia_graph_check(p->graph, error);
    j->route = glia_route(p, s->node);
    if ((j->route == BY_PRODUCT && !glia_prepare_product(state, s->node, j, error)) ||
        (j->route == BY_CONVOLUTION && !glia_prepare_convolution(state, s->node, j, error)))
        return false;
    s->kernel = names[j->route];
    s->tasks = 1;
    s->workspace_bytes = j->library_bytes + (j->epilogue ? j->epilogue->workspace_bytes : 0);
    s->workspace_bytes += s->workspace_bytes ? WORKSPACE_ALIGNMENT : 0;
    return true;
}

static bool launch_node(gpu *g, const step *s, char *workspace, glia_error *error) {
    const gpu_job *j = s->job;
    if (j->route == BY_PRODUCT)
        return glia_launch_product(g, s->node, j, workspace, error);
    if (j->route == BY_CONVOLUTION)
        return glia_launch_convolution(g, s->node, j, workspace, error);
    if (j->route == BY_TEAM)
        return glia_cuda_ok(glia_launch_team(g->stream, s->node), error);
    return glia_cuda_ok(glia_launch_reference(g->stream, s, j->epilogue ? j->epilogue->result : NULL), error);
}

bool glia_launch_step(gpu *g, const plan *p, const step *s, glia_error *error) {
    sweep_job *epilogue = ((gpu_job *)s->job)->epilogue;
    char *workspace = p->arena + round_up((int64_t)s->workspace_offset, WORKSPACE_ALIGNMENT);
    if (!epilogue)
        return launch_node(g, s, workspace, error);
    glia_sweep_attach(epilogue, workspace);
    return (!s->node || launch_node(g, s, workspace + epilogue->workspace_bytes, error)) &&
           glia_cuda_ok(glia_launch_sweep(g->stream, epilogue), error);
}

static const backend table = {
    .name = "cuda",
    .filter_order = "0231",
    .fuses_reductions = true,
    .overlapping_steps = OVERLAPPING_STEPS,
    .allocate = allocate,
    .release = release,
    .available = available,
    .upload = move,
    .download = move,
    .feed = feed,
    .open = open_gpu,
    .close = close_gpu,
    .kernels = kernels,
    .wish = glia_cuda_wish,
    .prepare = prepare,
    .forget = glia_forget_replays,
    .run = glia_run_steps,
    .peak = glia_measure_gpu,
};

GLIA_API backend_entry glia_module_backend;

const backend *glia_module_backend(glia_error *error) {
    int driver = 0, count;
    cudaDriverGetVersion(&driver);
    if (!driver)
        glia_fail(error, GLIA_ERROR_UNSUPPORTED, "this machine has no NVIDIA driver");
    else if (driver / 1000 < CUDART_VERSION / 1000)
        glia_fail(error, GLIA_ERROR_UNSUPPORTED, "the NVIDIA driver is for CUDA %d, and glia needs one for CUDA %d",
                  driver / 1000, CUDART_VERSION / 1000);
    else if (glia_cuda_ok(cudaGetDeviceCount(&count), error) && glia_cuda_ok(cudaFree(NULL), error))
        return &table;
    return NULL;
}
