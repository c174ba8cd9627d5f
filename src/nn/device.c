/* Choosing a store's back end by name. */
#include "base/error.h"
#include "cpu/cpu.h"
#include "graph/store.h"

#include <dlfcn.h>
#include <string.h>

/* The module shares the engine's structures, so only this version's will do. It is never unloaded. */
static const backend *load_cuda(glia_error *error) {
    void *module = dlopen("libglia-cuda-" GLIA_VERSION ".so", RTLD_NOW);
    backend_entry *entry = module ? (backend_entry *)dlsym(module, "glia_module_backend") : NULL;
    const backend *device = entry ? entry(error) : NULL;
    if (!entry)
        glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                  "%s; it needs glia's CUDA module, which is built where the CUDA 13 toolkit and cuDNN 9 are installed",
                  dlerror());
    if (!device)
        glia_error_prefix(error, "cannot use the device \"cuda\"");
    return device;
}

glia_store *glia_store_create(glia_store_options options, glia_error *error) {
    const backend *device = NULL;
    if (!options.device || !strcmp(options.device, "cpu"))
        device = &glia_cpu_backend;
    else if (!strcmp(options.device, "cuda"))
        device = load_cuda(error);
    else
        glia_fail(error, GLIA_ERROR_ARGUMENT, "unknown device \"%s\"; expected cpu or cuda", options.device);
    return device ? glia_store_open(device, options.seed, error) : NULL;
}
