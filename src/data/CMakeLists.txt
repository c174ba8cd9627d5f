glia_sources(notes.c)
add_subdirectory(table)
