glia_core_sources(decoder.c)
glia_sources(predict.c scores.c task.c)
