glia_core_sources(painter.c)
glia_sources(folders.c frechet.c likeness.c predict.c read.c report.c scores.c sheet.c task.c)
