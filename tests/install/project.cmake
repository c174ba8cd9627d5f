# A user's CMakeLists.txt. It fetches glia from GLIA_URL if that is set, and otherwise finds an installed one.
cmake_minimum_required(VERSION 4.4)
project(application C)

if(GLIA_URL)
  include(FetchContent)
  FetchContent_Declare(glia GIT_REPOSITORY ${GLIA_URL} GIT_TAG main)
  FetchContent_MakeAvailable(glia)
else()
  find_package(glia 0.1 REQUIRED)
endif()

foreach(kind "" _static)
  add_executable(train${kind} train.c)
  target_link_libraries(train${kind} PRIVATE glia::glia${kind})
  add_executable(predict${kind} predict.c)
  target_link_libraries(predict${kind} PRIVATE glia::core${kind})
endforeach()
add_custom_target(version ALL COMMAND glia::command --version)
