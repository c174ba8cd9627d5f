glia_core_sources(decoder.c)
glia_sources(overlay.c predict.c read.c report.c scores.c task.c)
