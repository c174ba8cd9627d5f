glia_sources(array.c values.c)
