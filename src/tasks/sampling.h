/* What `glia sample` asks of a generative task. */
#ifndef GLIA_TASKS_SAMPLING_H
#define GLIA_TASKS_SAMPLING_H

#include "tasks/predictor.h"

#include <glia/progress.h>

typedef struct sample_order {
    size_t count;
    bool one_file; /* holds them all, as the task sees fit; otherwise each has its own */
    uint64_t seed; /* sample i depends only on it, on i and on its label */
    glia_monitor monitor;

    const glia_model *model;
    int64_t label; /* or -1 for each class in turn */
    const char *path, *format;
    json_t *written;
    size_t steps; /* samples on the way from each draw to the next; 1 unless it interpolates */
} sample_order;

/* Among the model's classes; 0 if it has none. */
static inline size_t order_label(const sample_order *order, size_t index) {
    index = (index + (order->steps - 1) / 2) / order->steps; /* the nearest draw */
    return order->label >= 0 ? (size_t)order->label : order->model->class_count ? index % order->model->class_count : 0;
}

/* Writes a sample's file, or with `one_file` the only one. */
bool glia_order_write(sample_order *order, size_t index, const void *bytes, size_t size, glia_error *error);

#endif
