# The command links glia statically, so it runs from wherever it is copied or installed.
add_executable(glia_command bench.c check.c completion.c errors.c eval.c export.c help.c info.c main.c manual.c
                            models.c options.c parse.c predict.c progress.c result.c sample.c terminal.c train.c
                            index.c search.c)
pkg_check_modules(GLIA_COMMAND REQUIRED QUIET IMPORTED_TARGET jansson libutf8proc)
target_link_libraries(glia_command PRIVATE glia_full PkgConfig::GLIA_COMMAND)
target_link_options(glia_command PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(glia_command PROPERTIES OUTPUT_NAME glia RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(glia::command ALIAS glia_command)
