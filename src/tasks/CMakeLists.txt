glia_core_sources(array_decoders.c image_settings.c model.c predictor.c)
glia_sources(answers.c arrays.c bench.c evaluate.c inspect.c open.c predict.c table.c training.c)
add_subdirectory(classify)
