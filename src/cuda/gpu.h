/* What the files that call NVIDIA's libraries share. */
#ifndef GLIA_CUDA_GPU_H
#define GLIA_CUDA_GPU_H

#include "cuda/route.h"
#include "cuda/sweep.h"

#include <cuda_runtime_api.h>

GLIA_BEGIN

/* One context's share of the GPU. The libraries start when a plan first needs them. */
typedef struct {
    cudaStream_t stream;
    struct cublasContext *cublas;
    struct cudnnContext *cudnn;
    thread_pool *pool;
    char *pinned; /* inputs pass through it */
    size_t pinned_used;
    char name[256];
} gpu;

typedef struct {
    route route;
    sweep_job *epilogue;
    size_t library_bytes; /* its workspace follows the epilogue's */
    int algorithm;        /* cuDNN's */

    /* In the first of some steps that have no host op between them: their graph, and the arena that it points into. */
    cudaGraphExec_t replay;
    const char *replay_arena;
    bool has_run;
} gpu_job;

bool glia_cuda_ok(cudaError_t status, glia_error *error);

/* Queues one step on the stream. */
bool glia_launch_step(gpu *g, const plan *p, const step *s, glia_error *error);

/* The back end's `run` and `forget`. */
bool glia_run_steps(void *state, plan *p, size_t first, size_t count, glia_error *error);
void glia_forget_replays(void *state, plan *p);

/* These fill in the job, and then queue a node whose result goes where the job's epilogue expects it. A convolution
 * that cuDNN has no repeatable algorithm for is left to its reference kernel. */
bool glia_prepare_product(gpu *g, const node *n, gpu_job *j, glia_error *error);
bool glia_launch_product(gpu *g, const node *n, const gpu_job *j, void *workspace, glia_error *error);
bool glia_prepare_convolution(gpu *g, const node *n, gpu_job *j, glia_error *error);
bool glia_launch_convolution(gpu *g, const node *n, const gpu_job *j, void *workspace, glia_error *error);
void glia_close_cublas(gpu *g);
void glia_close_cudnn(gpu *g);

bool glia_measure_gpu(void *state, double *operations, double *bytes, glia_error *error);

/* glia's own kernels. */
cudaError_t glia_launch_sweep(cudaStream_t stream, const sweep_job *j);
cudaError_t glia_launch_team(cudaStream_t stream, const node *n);
cudaError_t glia_launch_reference(cudaStream_t stream, const step *s, float *result);

GLIA_END
#endif
