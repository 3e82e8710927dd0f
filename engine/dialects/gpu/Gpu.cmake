heddle_tablegen(dialects/gpu/NewerOps.td gpu h=op-decls cpp=op-defs)

# Syntax.cpp names the functions that it wraps, each as the one mangled name on a line.
set(syntax ${CMAKE_CURRENT_LIST_DIR}/Syntax.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${syntax})
file(STRINGS ${syntax} wrapped REGEX "\"_ZN")
list(TRANSFORM wrapped REPLACE ".*\"(_ZN[^\"]+)\".*" "LINKER:--wrap=\\1")
target_link_options(heddle-engine INTERFACE ${wrapped})
