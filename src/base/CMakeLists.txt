glia_core_sources(error.c file.c memory.c monitor.c pool.c shape.c system.c version.c number.c settings.c suggest.c)
