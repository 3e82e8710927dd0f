# Kernels spend much of their time in these. None needs MLIR, so they compile quickly at -O2.
file(GLOB hot_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/runtime/*.cpp
     ${CMAKE_CURRENT_LIST_DIR}/sanitizer/*.cpp ${CMAKE_CURRENT_LIST_DIR}/profiler/*.cpp)
list(FILTER hot_sources EXCLUDE REGEX "/Instrument[A-Za-z]*.cpp$")
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS -O2
                                                      SKIP_PRECOMPILE_HEADERS ON)
