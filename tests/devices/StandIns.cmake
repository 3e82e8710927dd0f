add_library(hip-stand-in SHARED EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/HipStandIn.c)
target_compile_definitions(hip-stand-in PRIVATE __HIP_PLATFORM_AMD__)
set_target_properties(
  hip-stand-in PROPERTIES OUTPUT_NAME amdhip64 C_STANDARD 11
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hip)
add_dependencies(heddle-tests hip-stand-in)

add_library(cuda-stand-in SHARED EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/CudaStandIn.c)
set_target_properties(
  cuda-stand-in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_STANDARD 11 C_EXTENSIONS ON
                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/cuda)
add_dependencies(heddle-tests cuda-stand-in)
