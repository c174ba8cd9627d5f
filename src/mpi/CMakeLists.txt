# The MPI module, which src/train/ranks.c loads under a launcher.
option(GLIA_MPI "Build the MPI module if MPI is found" ${PROJECT_IS_TOP_LEVEL})
if(GLIA_MPI)
  find_package(MPI 3 QUIET COMPONENTS C)
endif()
if(NOT GLIA_MPI OR NOT MPI_FOUND)
  return()
endif()

add_library(glia_mpi MODULE transport.c)
target_link_libraries(glia_mpi PRIVATE glia_core MPI::MPI_C)
target_link_options(glia_mpi PRIVATE LINKER:--gc-sections,--as-needed,--exclude-libs=ALL)
set_target_properties(glia_mpi PROPERTIES OUTPUT_NAME glia-mpi-${PROJECT_VERSION} INSTALL_RPATH_USE_LINK_PATH ON
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(glia_command glia_mpi)
