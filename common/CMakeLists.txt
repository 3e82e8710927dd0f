# Helpers that know nothing of kernels. The library and each program link a copy of their own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle-common STATIC ${sources})
target_include_directories(heddle-common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_precompile_headers(heddle-common REUSE_FROM heddle-standard-pch)
