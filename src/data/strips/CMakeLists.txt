glia_core_sources(spelling.c strip.c)
glia_sources(augment.c listing.c set.c)
