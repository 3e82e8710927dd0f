file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle-program ${sources})
set_target_properties(heddle-program PROPERTIES OUTPUT_NAME heddle)
target_include_directories(heddle-program PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(heddle-program PRIVATE HEDDLE_RELEASE="${PROJECT_VERSION}")
target_precompile_headers(heddle-program REUSE_FROM heddle-standard-pch)
add_dependencies(heddle-program heddle-worker)

# Linked statically where it can be, so that the bundle runs on a machine without libedit.
foreach(name edit tinfo bsd md)
  find_library(HEDDLE_LIB${name} NAMES lib${name}.a ${name})
  if(HEDDLE_LIB${name})
    target_link_libraries(heddle-program PRIVATE ${HEDDLE_LIB${name}})
  endif()
endforeach()
target_link_libraries(heddle-program PRIVATE heddle heddle-common z)

install(TARGETS heddle-program RUNTIME DESTINATION bin)
