glia_core_sources(json.c model_file.c safetensors.c)
glia_core_needs(jansson)
