glia_core_sources(image_decoder.c)
glia_sources(array.c classes.c image.c image_list.c image_predict.c image_read.c report.c scores.c)
