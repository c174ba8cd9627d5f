glia_core_sources(decoder.c)
glia_sources(least_squares.c linear.c predict.c read.c report.c rows.c task.c)
# LAPACKE is loaded on demand, so only its header is needed here.
target_link_libraries(glia_full PUBLIC ${CMAKE_DL_LIBS})
