# The targets that other projects link, under the names that the installed package gives them too:
# glia::glia and glia::core are shared, glia::glia_static and glia::core_static are static.

# Before 1.0, each minor version may change the binary interface.
set(glia_abi ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Offers `archive` as lib`file`. Any further arguments are the archives below it, which the shared library holds as well.
function(glia_offer name file archive)
  set_target_properties(${archive} PROPERTIES OUTPUT_NAME ${file})
  add_library(glia_${name}_static INTERFACE)
  target_link_libraries(glia_${name}_static INTERFACE $<LINK_ONLY:${archive}>)

  set(shared glia_${name}_shared)
  add_library(${shared} SHARED $<TARGET_OBJECTS:glia_nothing>)
  target_link_libraries(${shared} PRIVATE -Wl,--whole-archive ${archive} ${ARGN} -Wl,--no-whole-archive)
  target_link_options(${shared} PRIVATE LINKER:--gc-sections,--as-needed,--no-undefined)
  set_target_properties(${shared} PROPERTIES OUTPUT_NAME ${file} VERSION ${PROJECT_VERSION} SOVERSION ${glia_abi})

  target_include_directories(${shared} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(glia_${name}_static INTERFACE ${PROJECT_SOURCE_DIR}/include)
  add_library(glia::${name} ALIAS ${shared})
  add_library(glia::${name}_static ALIAS glia_${name}_static)
endfunction()

# CMake wants a source for every library.
file(CONFIGURE OUTPUT nothing.c CONTENT "typedef int nothing;\n")
add_library(glia_nothing OBJECT ${PROJECT_BINARY_DIR}/nothing.c)

glia_offer(core glia-core glia_core)
glia_offer(glia glia glia_full glia_core)

# Whatever holds the engine looks for the CUDA and MPI modules beside itself and, once installed, among the libraries.
if(TARGET glia_cuda OR TARGET glia_mpi)
  include(GNUInstallDirs)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(glia_command glia_core_shared glia_glia_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN;$ORIGIN/${to_libraries}")
  set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR})
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
endif()

# A project that adds glia builds only what it links.
if(NOT GLIA_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()
