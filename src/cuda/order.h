/* Which steps must wait for which, judged by the memory that they touch. The others may run side by side. */
#ifndef GLIA_CUDA_ORDER_H
#define GLIA_CUDA_ORDER_H

#include "graph/plan.h"

/* A buffer stays reserved for this many steps after its last use, so that reusing it does not order near neighbours. */
enum { OVERLAPPING_STEPS = 8 };

/* `waits` are earlier steps, counted from the first one visited, none of which waits for another. */
typedef bool step_visitor(size_t index, const size_t *waits, size_t wait_count, void *user, glia_error *error);

/* Visits `count` steps from `first`, in order. The plan must be attached. */
bool glia_order_steps(const plan *p, size_t first, size_t count, step_visitor *visit, void *user, glia_error *error);

#endif
