/* Choosing a store's back end by name. */
#include "base/error.h"
#include "cpu/cpu.h"
#include "graph/store.h"

#include <string.h>

glia_store *glia_store_create(glia_store_options options, glia_error *error) {
    if (!options.device || !strcmp(options.device, "cpu"))
        return glia_store_open(&glia_cpu_backend, options.seed, error);
    if (!strcmp(options.device, "cuda"))
        glia_fail(error, GLIA_ERROR_UNSUPPORTED, "this build of glia has no CUDA module; use the device \"cpu\"");
    else
        glia_fail(error, GLIA_ERROR_ARGUMENT, "unknown device \"%s\"; expected cpu or cuda", options.device);
    return NULL;
}
