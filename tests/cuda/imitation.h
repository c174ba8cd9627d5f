/* A back end that plans as the CUDA module does and runs on the processor: the module's own sweeps, thread by thread,
 * and reference kernels in place of NVIDIA's libraries. */
#ifndef GLIA_TESTS_IMITATION_H
#define GLIA_TESTS_IMITATION_H

#include "graph/backend.h"

backend imitation_gpu(void);

#endif
