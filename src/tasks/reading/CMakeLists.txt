glia_core_sources(decoder.c sampler.c)
glia_sources(classify.c edits.c examples.c generate.c predict.c scores.c spell.c)
