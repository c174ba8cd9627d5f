# The CUDA module, which src/nn/device.c loads when the device "cuda" is asked for.
set(wanted OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT GLIA_TESTS)
  set(wanted ON)
endif()
option(GLIA_CUDA "Build the CUDA module if the toolkit and cuDNN are found" ${wanted})
if(NOT GLIA_CUDA)
  return()
endif()

find_package(CUDAToolkit 13 QUIET)
if(CUDAToolkit_FOUND)
  find_path(GLIA_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS}) # new in cuDNN 9
  find_library(GLIA_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/..
               PATH_SUFFIXES lib64 lib)
endif()
if(NOT CUDAToolkit_FOUND OR NOT GLIA_CUDNN_INCLUDE_DIR OR NOT GLIA_CUDNN_LIBRARY)
  message(STATUS "Leaving out the CUDA module, which needs the CUDA 13 toolkit and cuDNN 9")
  return()
endif()

# CUDA 13's nvcc refuses GCC 16 for the host's part.
if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(GLIA_CUDA_HOST_COMPILER NAMES g++-15 g++-14 g++-13 g++-12)
  if(NOT GLIA_CUDA_HOST_COMPILER)
    message(STATUS "Leaving out the CUDA module, as nvcc needs one of g++-12 to g++-15, or CUDAHOSTCXX")
    return()
  endif()
  set(CMAKE_CUDA_HOST_COMPILER ${GLIA_CUDA_HOST_COMPILER})
endif()

# The driver compiles the second form for any newer GPU, and the first for Turing.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)

# One file holds every op's reference kernels, each source in a namespace of its own.
file(GLOB op_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/ops/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../ops/list.h)
foreach(source ${op_sources})
  file(STRINGS ../${source} has_kernels REGEX "^#ifndef __CUDACC__")
  if(has_kernels)
    string(MAKE_C_IDENTIFIER ${source} space)
    string(APPEND bodies "namespace ${space} {\n#include \"${source}\"\n}\nusing namespace ${space};\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT reference_kernels.inc CONTENT "${bodies}")

add_library(glia_cuda_kernels OBJECT kernels.cu)
target_include_directories(glia_cuda_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR} .. ../../include)
target_compile_options(glia_cuda_kernels PRIVATE -Xcompiler=-fno-exceptions,-fno-threadsafe-statics)
set_target_properties(glia_cuda_kernels PROPERTIES CUDA_VISIBILITY_PRESET hidden CUDA_STANDARD 20)

add_library(glia_cuda MODULE backend.c convolution.c order.c product.c replay.c route.c sweep.c
                             $<TARGET_OBJECTS:glia_cuda_kernels>)
target_include_directories(glia_cuda SYSTEM PRIVATE ${GLIA_CUDNN_INCLUDE_DIR})
target_link_libraries(glia_cuda PRIVATE glia_core CUDA::cudart_static CUDA::cublas ${GLIA_CUDNN_LIBRARY})
target_link_options(glia_cuda PRIVATE LINKER:--gc-sections,--as-needed,--no-undefined,--exclude-libs=ALL)
set_target_properties(glia_cuda PROPERTIES OUTPUT_NAME glia-cuda-${PROJECT_VERSION} INSTALL_RPATH_USE_LINK_PATH ON
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(glia_command glia_cuda)
