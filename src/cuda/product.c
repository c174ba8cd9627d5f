/* Products on cuBLAS, in float32 throughout: matmul, and the three passes of a 1 x 1 convolution. */
#include "base/error.h"
#include "base/system.h"
#include "cuda/gpu.h"

#include <cublas_v2.h>

/* cuBLAS needs a workspace for splitting a long sum, which takes that many copies of the result. */
enum { MOST_SPLITS = 256, LEAST_WORKSPACE = 64 << 10, MOST_WORKSPACE = 16 << 20 };

static bool cublas_ok(cublasStatus_t status, glia_error *error) {
    return status == CUBLAS_STATUS_SUCCESS ||
           glia_fail(error, status == CUBLAS_STATUS_ALLOC_FAILED ? GLIA_ERROR_MEMORY : GLIA_ERROR_UNSUPPORTED,
                     "cuBLAS: %s", cublasGetStatusString(status));
}

static bool open_cublas(gpu *g, glia_error *error) {
    return g->cublas ||
           (cublas_ok(cublasCreate(&g->cublas), error) && cublas_ok(cublasSetStream(g->cublas, g->stream), error));
}

void glia_close_cublas(gpu *g) {
    if (g->cublas)
        cublasDestroy(g->cublas);
}

static bool multiply(gpu *g, product p, glia_error *error) {
    float one = 1, zero = 0;
    return cublas_ok(cublasSgemm_64(g->cublas, p.a.by_columns ? CUBLAS_OP_N : CUBLAS_OP_T,
                                    p.b.by_columns ? CUBLAS_OP_N : CUBLAS_OP_T, p.a.rows, p.b.columns, p.a.columns,
                                    &one, p.a.data, p.a.stride, p.b.data, p.b.stride, &zero, p.result.data,
                                    p.result.stride),
                     error);
}

bool glia_prepare_product(gpu *g, const node *n, gpu_job *j, glia_error *error) {
    int64_t result_bytes = min64(MOST_WORKSPACE, count_of(n->out[0]) * (int64_t)sizeof(float));
    j->library_bytes = (size_t)max64(LEAST_WORKSPACE, min64(MOST_WORKSPACE, MOST_SPLITS * result_bytes));
    return open_cublas(g, error);
}

bool glia_launch_product(gpu *g, const node *n, const gpu_job *j, void *workspace, glia_error *error) {
    return cublas_ok(cublasSetWorkspace(g->cublas, workspace, j->library_bytes), error) &&
           multiply(g, glia_product_of(n, j->epilogue->result), error);
}

/* The best of a few large products, and of a few large copies. */
bool glia_measure_gpu(void *state, double *operations, double *bytes, glia_error *error) {
    enum { SIDE = 4096, MATRICES = 4, TRIES = 4 };
    const size_t count = (size_t)SIDE * SIDE, half = MATRICES / 2 * count * sizeof(float);
    gpu *g = state;
    float *memory = NULL;
    bool ok = open_cublas(g, error) && glia_cuda_ok(cudaMalloc((void **)&memory, 2 * half), error) &&
              glia_cuda_ok(cudaMemsetAsync(memory, 0x3d, 2 * half, g->stream), error) &&
              cublas_ok(cublasSetStream(g->cublas, g->stream), error); /* which lets go of a step's workspace */
    *operations = *bytes = 0;
    for (int i = 0; ok && i < 2 * TRIES; i++) {
        matrix from = {memory, SIDE, SIDE, SIDE, true}, to = {memory + MATRICES / 2 * count, SIDE, SIDE, SIDE, true};
        double start = glia_now(), *best = i % 2 ? bytes : operations;
        ok = (i % 2 ? glia_cuda_ok(cudaMemcpyAsync(to.data, memory, half, cudaMemcpyDeviceToDevice, g->stream), error)
                    : multiply(g, (product){from, from, to}, error)) &&
             glia_cuda_ok(cudaStreamSynchronize(g->stream), error);
        *best = fmax(*best, 2 * (double)(i % 2 ? half : count * SIDE) / (glia_now() - start));
    }
    cudaFree(memory);
    return ok;
}
