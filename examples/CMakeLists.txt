# Built as strict C99, which also holds heddle.h to that standard.
add_executable(heddle-example-launch launch.c)
target_link_libraries(heddle-example-launch PRIVATE heddle)
target_compile_options(heddle-example-launch PRIVATE -pedantic-errors)
set_target_properties(heddle-example-launch PROPERTIES C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY
                                                       ${PROJECT_BINARY_DIR}/examples)
add_dependencies(heddle-example-launch heddle-worker)
