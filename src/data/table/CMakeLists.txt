glia_core_sources(cell.c column.c schema.c vocabulary.c)
glia_core_needs(libutf8proc)
glia_sources(csv.c csv_record.c fit.c infer.c review.c sheet.c table.c text.c)
# libcsv has no pkg-config file.
find_library(GLIA_CSV_LIBRARY csv REQUIRED)
target_link_libraries(glia_full PUBLIC ${GLIA_CSV_LIBRARY})
