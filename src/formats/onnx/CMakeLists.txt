glia_sources(attributes.c file.c import.c indexing.c layers.c maths.c recurrent.c reductions.c resize.c shapes.c table.c values.c windows.c)
