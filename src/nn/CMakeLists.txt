glia_core_sources(attention.c device.c layers.c losses.c optimizers.c replay.c schedule.c)
target_link_libraries(glia_core PUBLIC ${CMAKE_DL_LIBS})
glia_core_sources(adversaries.c matching.c)
