/* What the machine offers this process. */
#ifndef GLIA_BASE_SYSTEM_H
#define GLIA_BASE_SYSTEM_H

#include <glia/base.h>

GLIA_BEGIN

/* Processors allowed by affinity and the cgroup's quota; at least 1. */
int glia_processors(void);

/* Bytes that can still be used without swapping or passing the cgroup's or the process's limit. */
size_t glia_available_memory(void);

/* Aligned for vectors, and on huge pages if it is large; not zeroed. It is freed with free(). */
void *glia_allocate_large(size_t bytes, glia_error *error);

/* Seconds on a steady clock. */
double glia_now(void);

GLIA_END
#endif
