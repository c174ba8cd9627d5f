/* Joining CTPN's slices into lines. Part of libglia-core. */
#ifndef GLIA_TASKS_DETECT_LINES_H
#define GLIA_TASKS_DETECT_LINES_H

#include "base/memory.h"

/* Takes `count` rows of detections, and gives as many in `memory`: the lines, best first, and then zeros. */
const float *glia_join_slices(const float *slices, size_t count, region *memory, glia_error *error);

#endif
