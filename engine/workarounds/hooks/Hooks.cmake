# These name the functions that they wrap, each as the one mangled name on a line.
foreach(name GpuSyntax XevmPipeline)
  set(source ${CMAKE_CURRENT_LIST_DIR}/${name}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} wrapped REGEX "\"_ZN")
  list(TRANSFORM wrapped REPLACE ".*\"(_ZN[^\"]+)\".*" "LINKER:--wrap=\\1")
  set_property(GLOBAL APPEND PROPERTY HEDDLE_WRAPS_${name} ${wrapped})
  target_link_options(heddle-engine INTERFACE ${wrapped})
endforeach()
