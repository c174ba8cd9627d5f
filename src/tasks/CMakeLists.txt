glia_core_sources(array_decoders.c image_predictor.c model.c predictor.c)
glia_sources(answer_files.c answers.c arrays.c bench.c class_names.c evaluate.c export.c image_job.c
             inspect.c open.c predict.c table.c training.c)
add_subdirectory(classify)
add_subdirectory(detect)
add_subdirectory(regress)
add_subdirectory(segment)
add_subdirectory(table)
add_subdirectory(text)
