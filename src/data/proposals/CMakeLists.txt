glia_core_sources(grouping.c search.c segments.c)
