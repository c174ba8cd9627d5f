cmake_minimum_required(VERSION 3.18)
project(glia VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(GLIA_TESTS "Build the tests" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# What every file of glia's own is compiled with.
add_library(glia_flags INTERFACE)
target_include_directories(glia_flags INTERFACE include src)
target_compile_definitions(glia_flags INTERFACE _GNU_SOURCE GLIA_VERSION="${PROJECT_VERSION}")
target_compile_options(glia_flags INTERFACE -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                                            -Wno-missing-field-initializers -ffunction-sections -fdata-sections)

# Each folder adds its files to the core, which predicts from memory, or to the full library.
add_library(glia_core STATIC)
add_library(glia_full STATIC src/base/version.c)
target_link_libraries(glia_core PUBLIC glia_flags Threads::Threads m)
target_link_libraries(glia_full PUBLIC glia_core)
function(glia_core_sources)
  target_sources(glia_core PRIVATE ${ARGN})
endfunction()
function(glia_sources)
  target_sources(glia_full PRIVATE ${ARGN})
endfunction()

# glia_core_needs(jansson) and glia_needs(libwebp) link a system library by its pkg-config name.
function(glia_link target module)
  pkg_check_modules(GLIA_${module} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
  target_link_libraries(${target} PUBLIC PkgConfig::GLIA_${module})
endfunction()
function(glia_core_needs module)
  glia_link(glia_core ${module})
endfunction()
function(glia_needs module)
  glia_link(glia_full ${module})
endfunction()

file(GLOB floors CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(floor ${floors})
  get_filename_component(folder ${floor} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

if(GLIA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
