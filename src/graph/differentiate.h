/* Differentiation that can be watched. */
#ifndef GLIA_GRAPH_DIFFERENTIATE_H
#define GLIA_GRAPH_DIFFERENTIATE_H

#include "graph/graph.h"

/* Called as soon as a gradient is whole, so nodes that it appends run in the midst of the backward pass. */
typedef struct {
    void (*ready)(size_t index, glia_tensor *gradient, void *user);
    void *user;
} gradient_watcher;

/* glia_gradients. With a watcher, `of` must be in the order in which its tensors were made. */
void glia_watched_gradients(glia_tensor *loss, glia_tensor *const *of, glia_tensor **gradients, size_t count,
                            gradient_watcher watcher);

#endif
