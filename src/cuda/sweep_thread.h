/* What each thread of a sweep does. It is plain C, so the tests run it on the processor too. */
#ifndef GLIA_CUDA_SWEEP_THREAD_H
#define GLIA_CUDA_SWEEP_THREAD_H

#include "cuda/sweep.h"

#ifdef __CUDA_ARCH__
#include <cuda_pipeline_primitives.h>
#define START_COPY __pipeline_memcpy_async
#define FINISH_COPIES() (__pipeline_commit(), __pipeline_wait_prior(0))
#define STORE_LANES(to, value) __stwb((float4 *)(to), *(const float4 *)&(value))
#define UNROLLED _Pragma("unroll")
#else
#include <string.h>
#define START_COPY memcpy
#define FINISH_COPIES() (void)0
#define STORE_LANES(to, value) (*(lanes *)(to) = (value))
#define UNROLLED
#endif

#define EXP expf
#define LOG logf
#define TANH tanhf
#define ERF erff
#define EACH_LANE UNROLLED for (int lane = 0; lane < LANES; lane++)

typedef struct {
    lanes *slots; /* its first; the others follow at `threads` apart */
    int threads, lane_count;
    int64_t image, row, column;
} sweep_thread;

PORTABLE float *sweep_address(const sweep_operation *o, const sweep_thread *t) {
    return o->data + t->image * o->image_gap + t->row * o->row_stride + t->column * o->column_stride;
}

PORTABLE void sweep_load(const sweep_operation *o, const sweep_thread *t) {
    const float *from = sweep_address(o, t);
    lanes *to = &t->slots[o->out * t->threads];
    if (o->whole && t->lane_count == LANES)
        START_COPY(to, from, sizeof(lanes));
    else
        for (int lane = 0; lane < t->lane_count; lane++)
            START_COPY(&to->at[lane], from + lane * o->column_stride, sizeof(float));
}

PORTABLE void sweep_store(const sweep_operation *o, const sweep_thread *t, lanes value) {
    float *to = sweep_address(o, t);
    if (o->whole && t->lane_count == LANES) {
        STORE_LANES(to, value);
        return;
    }
    EACH_LANE {
        if (lane < t->lane_count)
            to[lane] = value.at[lane];
    }
}

/* Welford's update of two means and their co-moment. `share` is one over the number of rows so far. */
PORTABLE void sweep_moments(lanes *kept, int threads, lanes a, lanes b, float share) {
    lanes first = kept[0], second = kept[threads], both = kept[2 * threads];
    EACH_LANE {
        float distance = a.at[lane] - first.at[lane];
        first.at[lane] += distance * share;
        second.at[lane] += (b.at[lane] - second.at[lane]) * share;
        both.at[lane] += distance * (b.at[lane] - second.at[lane]);
    }
    kept[0] = first;
    kept[threads] = second;
    kept[2 * threads] = both;
}

#define SWEEP_CASE(name, inputs, p_name, q_name, costly, low, value, ...) \
    case ELEMENTWISE_##name: { \
        lanes second = (inputs) > 1 ? t->slots[o->in[1] * t->threads] : x; \
        lanes third = (inputs) > 2 ? t->slots[o->in[2] * t->threads] : x; \
        EACH_LANE { \
            [[maybe_unused]] float a = x.at[lane], b = second.at[lane], c = third.at[lane]; \
            x.at[lane] = value; \
        } \
        break; \
    }

PORTABLE void sweep_compute(const sweep_operation *o, const sweep_thread *t, int rows_so_far) {
    lanes x = t->slots[o->in[0] * t->threads], *out = &t->slots[o->out * t->threads];
    float p = o->settings[0], q = o->settings[1];
    switch (o->code) {
        ELEMENTWISE(SWEEP_CASE)
    case SWEEP_SUM: {
        lanes sum = *out;
        EACH_LANE {
            x.at[lane] += sum.at[lane];
        }
        break;
    }
    case SWEEP_MOMENTS:
        sweep_moments(out, t->threads, x, t->slots[o->in[1] * t->threads], 1 / (float)rows_so_far);
        return;
    default:
        sweep_store(o, t, x);
        return;
    }
    *out = x;
}

PORTABLE int sweep_sum_count(const sweep_operation *o) {
    return o->code == SWEEP_MOMENTS ? MOMENT_COUNT : o->code == SWEEP_SUM;
}

/* `shared` is the block's memory. */
PORTABLE void sweep_rows(const sweep *s, lanes *shared, int64_t column_block, int part, int thread) {
    sweep_thread t = {
        shared + thread, s->width * s->height, 0, 0, 0, (column_block * s->width + thread % s->width) * LANES};
    if (t.column >= s->columns)
        return;
    t.lane_count = s->columns - t.column < LANES ? (int)(s->columns - t.column) : LANES;
    for (int i = 0; i < s->fixed_count; i++)
        sweep_load(&s->operations[i], &t);
    lanes zeros = {{0}};
    for (int i = s->load_count; s->reduces && i < s->count; i++)
        for (int j = 0; j < sweep_sum_count(&s->operations[i]); j++)
            t.slots[(s->operations[i].out + j) * t.threads] = zeros;

    int rows_so_far = 0;
    for (t.row = part * s->height + thread / s->width; t.row < s->rows; t.row += s->parts * s->height) {
        t.image = s->image_rows ? t.row / s->image_rows : 0;
        for (int i = s->fixed_count; i < s->load_count; i++)
            sweep_load(&s->operations[i], &t);
        FINISH_COPIES();
        rows_so_far++;
        for (int i = s->load_count; i < s->count; i++)
            sweep_compute(&s->operations[i], &t, rows_so_far);
    }
    FINISH_COPIES();
}

/* Once all its threads have swept: the block's records for one of its columns. Plain sums lose nothing in float64. */
PORTABLE void sweep_record(const sweep *s, const lanes *shared, int64_t column_block, int part, int own_column) {
    int64_t column = column_block * s->width * LANES + own_column, per_round = s->parts * s->height;
    int64_t rounds = s->rows / per_round, longer = s->rows % per_round - part * s->height;
    int slot = s->width * s->height * LANES;
    for (int i = s->load_count; column < s->columns && i < s->count; i++) {
        const sweep_operation *o = &s->operations[i];
        const float *kept = (const float *)shared + o->out * slot + own_column;
        double sums[MOMENT_COUNT] = {0};
        for (int y = 0; o->code == SWEEP_SUM && y < s->height; y++)
            sums[0] += kept[y * s->width * LANES];
        for (int y = 0; o->code == SWEEP_MOMENTS && y < s->height; y++, kept += s->width * LANES) {
            double rows = (double)(rounds + (y < longer)), first = rows * kept[0];
            sums[0] += first;
            sums[1] += rows * kept[slot];
            sums[2] += first * kept[slot] + kept[2 * slot];
        }
        UNROLLED for (int j = 0; j < MOMENT_COUNT; j++) {
            if (j < sweep_sum_count(o))
                o->records[(j * s->columns + column) * s->parts + part] = sums[j];
        }
    }
}

/* One thread's share, of `threads`, of the records of one output. */
PORTABLE double sweep_gather(const sweep_total *total, int which, int64_t output, int thread, int threads) {
    double sum = 0;
    for (int64_t i = thread; (!which || total->second) && i < total->count; i += threads)
        sum += total->records[(which * total->outputs + output) * total->count + i];
    return sum;
}

PORTABLE void sweep_finish(const sweep_total *total, int64_t output, const double *sums) {
    double rows = (double)total->rows, mean = sums[0] / rows;
    total->first[output] = (float)(total->second ? mean : sums[0]);
    if (total->second)
        total->second[output] = (float)((sums[2] - mean * sums[1]) / rows);
}

#endif
