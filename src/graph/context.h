/* What upper floors may borrow from a context. */
#ifndef GLIA_GRAPH_CONTEXT_H
#define GLIA_GRAPH_CONTEXT_H

#include "base/pool.h"

#include <glia/graph.h>

/* Between runs the context's threads are free for other work, such as preparing a batch. */
thread_pool *glia_context_pool(glia_context *context);

#endif
