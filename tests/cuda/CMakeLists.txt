# These parts of the CUDA module need no toolkit.
set(module ${PROJECT_SOURCE_DIR}/src/cuda)
target_sources(cuda_device PRIVATE imitation.c ${module}/order.c ${module}/route.c ${module}/sweep.c)
