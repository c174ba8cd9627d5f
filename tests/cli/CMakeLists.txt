add_library(cli_shell STATIC shell.c)
target_link_libraries(cli_shell PUBLIC test_support)
target_compile_definitions(cli_shell PRIVATE COMMAND_FOLDER="$<TARGET_FILE_DIR:glia_command>"
                                     PUBLIC SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
add_dependencies(cli_shell glia_command)
foreach(name usage images tables terminal)
  target_link_libraries(cli_${name} PRIVATE cli_shell)
endforeach()
