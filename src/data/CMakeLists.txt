glia_sources(notes.c)
