/* The inside of a context, and what upper floors may borrow from it. */
#ifndef GLIA_GRAPH_CONTEXT_H
#define GLIA_GRAPH_CONTEXT_H

#include "base/pool.h"

#include <glia/graph.h>

GLIA_BEGIN

/* Between runs the context's threads are free for other work, such as preparing a batch. */
thread_pool *glia_context_pool(glia_context *context);

/* The back end's state. */
void *glia_context_device(glia_context *context);

/* Bytes that its device still has for tensors. */
size_t glia_context_available(const glia_context *context);

/* The call's plan, from the cache or new. It lasts until the context's next use. */
struct plan *glia_context_plan(glia_context *context, const glia_call *call, glia_error *error);

/* The same, attached to memory and with the call's inputs in place. */
struct plan *glia_context_load(glia_context *context, const glia_call *call, glia_error *error);

GLIA_END
#endif
