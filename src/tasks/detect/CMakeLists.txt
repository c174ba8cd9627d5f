glia_core_sources(detector.c lines.c)
glia_sources(coco_results.c draw.c linear_models.c precision.c predict.c proposals.c read.c report.c score.c sizes.c
             svm_stage.c task.c)
# LIBLINEAR is loaded on demand, so only its header is needed here.
find_path(GLIA_LIBLINEAR_HEADERS linear.h PATH_SUFFIXES liblinear REQUIRED)
target_include_directories(glia_full SYSTEM PRIVATE ${GLIA_LIBLINEAR_HEADERS})
if(GLIA_MEDIA)
  set_source_files_properties(draw.c TARGET_DIRECTORY glia_full PROPERTIES COMPILE_DEFINITIONS GLIA_LETTERING)
endif()
