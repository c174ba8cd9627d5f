/* Convolution and its two gradients on cuDNN, with channels fastest and in float32 throughout. */
#include "base/error.h"
#include "base/shape.h"
#include "cuda/gpu.h"
#include "ops/window.h"

#include <cudnn.h>
#include <limits.h>

enum { MOST_ALGORITHMS = 32, MOST_WORKSPACE = 1 << 30 };

typedef struct {
    convolution_pass pass;
    cudnnHandle_t cudnn;
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t window;
} convolution;

static bool cudnn_ok(cudnnStatus_t status, glia_error *error) {
    return status == CUDNN_STATUS_SUCCESS ||
           glia_fail(error, GLIA_ERROR_UNSUPPORTED, "cuDNN: %s", cudnnGetErrorString(status));
}

void glia_close_cudnn(gpu *g) {
    if (g->cudnn)
        cudnnDestroy(g->cudnn);
}

static bool describe_images(cudnnTensorDescriptor_t *images, const glia_tensor *t, glia_error *error) {
    const int64_t *d = t->shape.dims;
    if (count_of(t) > INT_MAX)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "%s is too large for cuDNN; try a smaller batch",
                         glia_shape_text(t->shape).text);
    return cudnn_ok(cudnnCreateTensorDescriptor(images), error) &&
           cudnn_ok(cudnnSetTensor4dDescriptor(*images, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, d[0], d[1], d[2], d[3]),
                    error);
}

static bool describe(gpu *g, const node *n, convolution *c, glia_error *error) {
    *c = (convolution){glia_convolution_pass(n), g->cudnn};
    const int64_t *a = n->attr.ints, *w = n->in[c->pass == MAKES_WEIGHT ? 2 : 1]->shape.dims;
    return describe_images(&c->x, c->pass == MAKES_INPUT ? n->out[0] : n->in[0], error) &&
           describe_images(&c->y, c->pass == MAKES_OUTPUT ? n->out[0] : n->in[c->pass == MAKES_WEIGHT], error) &&
           cudnn_ok(cudnnCreateFilterDescriptor(&c->w), error) &&
           cudnn_ok(cudnnSetFilter4dDescriptor(c->w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, w[0], w[1], w[2], w[3]),
                    error) &&
           cudnn_ok(cudnnCreateConvolutionDescriptor(&c->window), error) &&
           cudnn_ok(cudnnSetConvolution2dDescriptor(c->window, a[WINDOW_PAD], a[WINDOW_PAD + 1], a[WINDOW_STRIDE],
                                                    a[WINDOW_STRIDE + 1], a[WINDOW_DILATION], a[WINDOW_DILATION + 1],
                                                    CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
                    error) &&
           cudnn_ok(cudnnSetConvolutionGroupCount(c->window, a[WINDOW_GROUPS]), error) &&
           cudnn_ok(cudnnSetConvolutionMathType(c->window, CUDNN_FMA_MATH), error); /* and so never TF32 */
}

static void discard(convolution *c) {
    if (c->x)
        cudnnDestroyTensorDescriptor(c->x);
    if (c->y)
        cudnnDestroyTensorDescriptor(c->y);
    if (c->w)
        cudnnDestroyFilterDescriptor(c->w);
    if (c->window)
        cudnnDestroyConvolutionDescriptor(c->window);
}

/* Takes the first in cuDNN's ranking that gives the same bytes in every run. Timing them would make the choice vary.
 * The three passes differ only in their names and the order of their descriptors. */
#define CHOOSE(results, pass, ...) \
    do { \
        results ranked[MOST_ALGORITHMS]; \
        int count = 0; \
        cudnnGetConvolution##pass##Algorithm_v7(c->cudnn, __VA_ARGS__, MOST_ALGORITHMS, &count, ranked); \
        for (int i = 0; i < count && !found; i++) { \
            j->algorithm = (int)ranked[i].algo; \
            found = \
                !ranked[i].status && ranked[i].determinism == CUDNN_DETERMINISTIC && \
                !cudnnGetConvolution##pass##WorkspaceSize(c->cudnn, __VA_ARGS__, ranked[i].algo, &j->library_bytes) && \
                j->library_bytes <= MOST_WORKSPACE; \
        } \
    } while (0)

static bool choose(const convolution *c, gpu_job *j) {
    bool found = false;
    if (c->pass == MAKES_OUTPUT)
        CHOOSE(cudnnConvolutionFwdAlgoPerf_t, Forward, c->x, c->w, c->window, c->y);
    else if (c->pass == MAKES_INPUT)
        CHOOSE(cudnnConvolutionBwdDataAlgoPerf_t, BackwardData, c->w, c->y, c->window, c->x);
    else
        CHOOSE(cudnnConvolutionBwdFilterAlgoPerf_t, BackwardFilter, c->x, c->y, c->window, c->w);
    return found;
}

bool glia_prepare_convolution(gpu *g, const node *n, gpu_job *j, glia_error *error) {
    if (!g->cudnn && !(cudnn_ok(cudnnCreate(&g->cudnn), error) && cudnn_ok(cudnnSetStream(g->cudnn, g->stream), error)))
        return false;
    convolution c;
    bool ok = describe(g, n, &c, error);
    if (ok && !choose(&c, j)) {
        j->route = BY_REFERENCE;
        j->library_bytes = 0;
    }
    discard(&c);
    return ok;
}

bool glia_launch_convolution(gpu *g, const node *n, const gpu_job *j, void *workspace, glia_error *error) {
    const float one = 1, zero = 0, *first = n->in[0]->place.data, *second = n->in[1]->place.data;
    float *result = j->epilogue->result;
    convolution c;
    bool ok = describe(g, n, &c, error);
    if (ok && c.pass == MAKES_OUTPUT)
        ok = cudnn_ok(cudnnConvolutionForward(c.cudnn, &one, c.x, first, c.w, second, c.window, j->algorithm, workspace,
                                              j->library_bytes, &zero, c.y, result),
                      error);
    else if (ok && c.pass == MAKES_INPUT)
        ok = cudnn_ok(cudnnConvolutionBackwardData(c.cudnn, &one, c.w, second, c.y, first, c.window, j->algorithm,
                                                   workspace, j->library_bytes, &zero, c.x, result),
                      error);
    else if (ok)
        ok = cudnn_ok(cudnnConvolutionBackwardFilter(c.cudnn, &one, c.x, first, c.y, second, c.window, j->algorithm,
                                                     workspace, j->library_bytes, &zero, c.w, result),
                      error);
    discard(&c);
    return ok;
}
