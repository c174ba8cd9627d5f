glia_core_sources(decoder.c matcher.c)
glia_sources(inputs.c predict.c read.c report.c score.c task.c thumbnails.c)
