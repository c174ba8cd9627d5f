glia_core_sources(decoder.c search.c)
glia_sources(metrics.c predict.c prepare.c read.c report.c score.c task.c)
