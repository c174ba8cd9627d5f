# The C code for ONNX's messages, generated from the system's copy of the schema.
find_file(GLIA_ONNX_SCHEMA onnx.proto PATH_SUFFIXES onnx include/onnx REQUIRED)
find_program(GLIA_PROTOC NAMES protoc-c protoc REQUIRED)

# The package's name starts every generated symbol and is no part of the file format. Changing it keeps those symbols
# apart from a host program's own.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
file(READ ${GLIA_ONNX_SCHEMA} schema)
string(REPLACE "package onnx;" "package glia_onnx;" schema "${schema}")
file(CONFIGURE OUTPUT onnx.proto CONTENT "@schema@" @ONLY)
add_custom_command(OUTPUT onnx.pb-c.c onnx.pb-c.h COMMAND ${GLIA_PROTOC} --c_out=. onnx.proto
                   DEPENDS ${generated}/onnx.proto)
add_custom_target(glia_onnx_schema DEPENDS onnx.pb-c.c onnx.pb-c.h)

add_dependencies(glia_full glia_onnx_schema)
set_source_files_properties(${generated}/onnx.pb-c.c TARGET_DIRECTORY glia_full PROPERTIES GENERATED ON)
target_include_directories(glia_full SYSTEM PUBLIC ${generated})
glia_sources(${generated}/onnx.pb-c.c)
glia_needs(libprotobuf-c)
