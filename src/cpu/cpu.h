/* The back end for processors. */
#ifndef GLIA_CPU_CPU_H
#define GLIA_CPU_CPU_H

#include "graph/backend.h"

extern const backend glia_cpu_backend;

/* The names that GLIA_ISA takes on this machine, fastest first; NULL past the last. */
const char *glia_instruction_set(size_t index);

#endif
