/* glia's own GPU kernels: sweeps, long reductions, and every op's reference kernel. */
#include "cuda/gpu.h"
#include "cuda/sweep_thread.h"

#include "reference_kernels.inc" /* the top of each file in src/ops; CMake lists them */

enum { WARP = 32, LARGEST_TEAM = 512, ITEM_THREADS = 128, FEW_ITEMS = 1024, MOST_BLOCKS = 1 << 20 };

/* ---- Teams: a block whose threads share one output ---- */

static unsigned team_size(int64_t terms) {
    return (unsigned)min64(LARGEST_TEAM, round_up(divide_up(terms, 4), WARP));
}

static unsigned blocks_for(int64_t count) {
    return (unsigned)min64(count, MOST_BLOCKS);
}

/* Gives every thread the sum of all their values, or the largest. */
static __device__ double combine(double value, bool largest = false) {
    __shared__ double warps[LARGEST_TEAM / WARP];
    for (int distance = WARP / 2; distance; distance /= 2) {
        double other = __shfl_xor_sync(~0U, value, distance);
        value = largest ? fmax(value, other) : value + other;
    }
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = value;
    __syncthreads();
    value = warps[0];
    for (unsigned i = 1; i < blockDim.x / WARP; i++)
        value = largest ? fmax(value, warps[i]) : value + warps[i];
    return value;
}

/* ---- Sweeps ---- */

static __global__ void sweep_blocks(const __grid_constant__ sweep s) {
    extern __shared__ lanes slots[];
    sweep_rows(&s, slots, blockIdx.x, blockIdx.y, threadIdx.x);
    if (!s.reduces)
        return;
    __syncthreads();
    for (int column = threadIdx.x; column < s.width * LANES; column += blockDim.x)
        sweep_record(&s, slots, blockIdx.x, blockIdx.y, column);
}

static __global__ void sweep_totals(const sweep_total total) {
    double sums[MOMENT_COUNT];
    for (int i = 0; i < MOMENT_COUNT; i++)
        sums[i] = sweep_gather(&total, i, blockIdx.x, threadIdx.x, blockDim.x);
    for (double &sum : sums)
        sum = combine(sum);
    if (threadIdx.x == 0)
        sweep_finish(&total, blockIdx.x, sums);
}

cudaError_t glia_launch_sweep(cudaStream_t stream, const sweep_job *j) {
    const sweep *s = &j->kernel;
    if (s->count)
        sweep_blocks<<<dim3(j->column_blocks, s->parts), s->width * s->height, j->shared_bytes, stream>>>(*s);
    sweep_total total;
    for (int i = 0; i < s->count; i++)
        if (glia_sweep_total(j, i, &total))
            sweep_totals<<<total.outputs, team_size(total.count), 0, stream>>>(total);
    return cudaGetLastError();
}

/* ---- Sums, maxima and moments over any axes ---- */

static __device__ double team_reduce(const view *x, const reduction *r, bool largest) {
    double result = largest ? -INFINITY : 0;
    for (int64_t i = threadIdx.x; i < r->count; i += blockDim.x) {
        double next = reduced_element(x, r, i);
        result = largest ? fmax(result, next) : result + next;
    }
    return combine(result, largest);
}

static __global__ void reduce_teams(const __grid_constant__ operands k, int64_t outputs, op_kind kind) {
    for (int64_t item = blockIdx.x; item < outputs; item += gridDim.x) {
        reduction r = reduction_of(&k, item);
        double result = team_reduce(&k.in[0], &r, kind != OP_SUM && kind != OP_MOMENTS);
        if (kind == OP_MOMENTS) {
            double other = team_reduce(&k.in[1], &r, false) / r.count, sum = 0;
            result /= r.count;
            for (int64_t i = threadIdx.x; i < r.count; i += blockDim.x)
                sum += (reduced_element(&k.in[0], &r, i) - result) * (reduced_element(&k.in[1], &r, i) - other);
            sum = combine(sum);
            if (threadIdx.x == 0)
                *float_at(&k.out[1], &r.output) = (float)(sum / r.count);
        }
        if (threadIdx.x == 0)
            *float_at(&k.out[0], &r.output) = (float)result;
    }
}

cudaError_t glia_launch_team(cudaStream_t stream, const node *n) {
    operands k = {};
    glia_operands(n, &k);
    int64_t outputs = count_of(n->out[0]);
    reduce_teams<<<blocks_for(outputs), team_size(count_of(n->in[0]) / outputs), 0, stream>>>(k, outputs, n->op->kind);
    return cudaGetLastError();
}

/* ---- Reference kernels ---- */

/* Numbers the work items so that neighbouring threads write neighbouring memory. */
struct item_order {
    int64_t count;
    bool teams;                                          /* each item has a block */
    int rank;                                            /* 0 leaves them as they are */
    int64_t dims[GLIA_MAX_RANK], strides[GLIA_MAX_RANK]; /* fastest first */
};

static item_order order_of(const node *n) {
    const glia_tensor *t = n->op->kind == OP_ASSIGN ? n->in[0] : n->out[0];
    item_order order = {glia_items(n), n->op->team != 0};
    int64_t strides[GLIA_MAX_RANK];
    glia_dense_strides(t->shape, glia_row_major(t->shape.rank), strides);
    if (order.count != count_of(t) || glia_is_dense(t->shape, strides, t->place.order))
        return order;
    for (; order.rank < t->shape.rank; order.rank++) {
        int axis = axis_at(&t->place.order, t->shape.rank - 1 - order.rank);
        order.dims[order.rank] = t->shape.dims[axis];
        order.strides[order.rank] = strides[axis];
    }
    return order;
}

template <void kernel(int, const operands *, int64_t)>
static __global__ void run_items(const __grid_constant__ operands k, const __grid_constant__ item_order order,
                                 int code) {
    int64_t per_block = order.teams ? 1 : blockDim.x;
    for (int64_t at = blockIdx.x * per_block + (order.teams ? 0 : threadIdx.x); at < order.count;
         at += gridDim.x * per_block) {
        int64_t item = 0, rest = at;
        for (int i = 0; i < order.rank; rest /= order.dims[i++])
            item += rest % order.dims[i] * order.strides[i];
        kernel(code, &k, item + rest);
    }
}

template <void kernel(const operands *, int64_t)>
static __device__ void without_code(int, const operands *k, int64_t item) {
    kernel(k, item);
}

cudaError_t glia_launch_reference(cudaStream_t stream, const step *s, float *result) {
    const node *n = s->node;
    void (*kernel)(operands, item_order, int) = n->op->kind == OP_POINTWISE ? run_items<elementwise_kernel> : nullptr;
#define PICK(name) kernel = is_op(n, #name) ? run_items<without_code<name##_kernel>> : kernel;
#define SKIP(name)
    OPS(PICK, SKIP)
    operands k = {};
    glia_step_operands(s, result, &k);
    item_order order = order_of(n);
    if (!kernel)
        return cudaErrorInvalidDeviceFunction;
    /* An op's own items may be long and branch apart, so a few of them each get a block. */
    int64_t per_block = order.teams    ? 1
                        : n->op->items ? min64(ITEM_THREADS, divide_up(order.count, FEW_ITEMS))
                                       : ITEM_THREADS;
    kernel<<<blocks_for(divide_up(order.count, per_block)), order.teams ? n->op->team : per_block, 0, stream>>>(
        k, order, n->op->code);
    return cudaGetLastError();
}
