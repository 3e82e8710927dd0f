file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Main.cpp$")
# The debug adapter's console is this REPL too.
add_library(heddle-repl OBJECT ${sources})
target_include_directories(heddle-repl PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(heddle-repl PUBLIC HEDDLE_RELEASE="${PROJECT_VERSION}")
# The selftest holds the examples' text.
target_compile_options(heddle-repl PRIVATE --embed-dir=${PROJECT_SOURCE_DIR}/examples -Wno-c23-extensions)
target_precompile_headers(heddle-repl REUSE_FROM heddle-standard-pch)

# Linked statically where it can be, so that the bundle runs on a machine without libedit.
foreach(name edit tinfo bsd md)
  find_library(HEDDLE_LIB${name} NAMES lib${name}.a ${name})
  if(HEDDLE_LIB${name})
    target_link_libraries(heddle-repl PUBLIC ${HEDDLE_LIB${name}})
  endif()
endforeach()
target_link_libraries(heddle-repl PUBLIC heddle heddle-common z)

add_executable(heddle-program Main.cpp)
set_target_properties(heddle-program PROPERTIES OUTPUT_NAME heddle)
target_precompile_headers(heddle-program REUSE_FROM heddle-standard-pch)
target_link_libraries(heddle-program PRIVATE heddle-repl)
add_dependencies(heddle-program heddle-worker)

install(TARGETS heddle-program RUNTIME DESTINATION bin)
