glia_core_sources(graph_json.c json.c model_file.c safetensors.c)
glia_core_needs(jansson)
glia_sources(onnx_export.c)
include(onnx.cmake)
