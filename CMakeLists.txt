cmake_minimum_required(VERSION 3.25)
project(Heddle VERSION 0.2.0 DESCRIPTION "A workbench for GPU kernels in MLIR" LANGUAGES C CXX)

option(HEDDLE_BUILD_TESTS "Define the test programs" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Toolchain.cmake)
include(cmake/Upstream.cmake)

add_subdirectory(common)
add_subdirectory(engine)
add_subdirectory(capi)
add_subdirectory(lsp)
add_subdirectory(repl)
add_subdirectory(dap)
add_subdirectory(examples)
add_subdirectory(packaging)
if(HEDDLE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
