glia_core_sources(legend.c planes.c)
glia_sources(census.c mask_file.c mask_set.c pairs.c)
