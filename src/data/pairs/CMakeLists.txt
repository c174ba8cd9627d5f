glia_core_sources(pieces.c)
glia_sources(merging.c reader.c)
