# The scalar f32 and f64 functions of libclc's generic build, which use no vendor's instructions.
find_file(HEDDLE_LIBCLC nvptx64--.bc PATHS /usr/lib/clc ${LLVM_LIBDIR}/../share/clc REQUIRED)

set(unary acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p
          log2 sin sinh tan tanh)
set(symbols _Z5atan2ff _Z5atan2dd _Z4fmodff _Z4fmoddd _Z3powff _Z3powdd)
foreach(name ${unary})
  string(LENGTH ${name} length)
  list(APPEND symbols _Z${length}${name}f _Z${length}${name}d)
endforeach()
list(JOIN symbols , symbols)

set(bitcode ${PROJECT_BINARY_DIR}/generated/PortableMath.bc)
add_custom_command(
  OUTPUT ${bitcode}
  COMMAND ${LLVM_BINDIR}/opt -passes=internalize,globaldce -internalize-public-api-list=${symbols}
          ${HEDDLE_LIBCLC} -o ${bitcode}
  DEPENDS ${HEDDLE_LIBCLC}
  COMMENT "Extracting the math library")
add_custom_target(heddle-portable-math DEPENDS ${bitcode})
add_dependencies(heddle-generated heddle-portable-math)
set_source_files_properties(
  ${CMAKE_CURRENT_LIST_DIR}/PortableMath.cpp
  PROPERTIES OBJECT_DEPENDS ${bitcode}
             COMPILE_OPTIONS "--embed-dir=${PROJECT_BINARY_DIR}/generated;-Wno-c23-extensions")
