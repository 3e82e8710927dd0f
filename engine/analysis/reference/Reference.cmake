# The manual is compiled in, from the TableGen files of the installed MLIR and of Heddle's dialects.
add_executable(heddle-extract-reference ${PROJECT_SOURCE_DIR}/tools/ExtractReference.cpp)
target_link_libraries(
  heddle-extract-reference
  PRIVATE upstream-headers ${LLVM_LIBDIR}/libLLVMTableGen.a ${LLVM_LIBDIR}/libLLVMSupport.a
          ${LLVM_LIBDIR}/libLLVMDemangle.a z zstd Threads::Threads)
set_target_properties(heddle-extract-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                          ${PROJECT_BINARY_DIR}/tools)

file(GLOB_RECURSE Upstream_files ${LLVM_INCLUDEDIR}/mlir/Dialect/*.td)
list(FILTER Upstream_files INCLUDE REGEX "(Ops|Passes|Dialect|Types|Attrs|Attributes|IR/[A-Z][A-Za-z0-9]*)\\.td$")
# These are parts of other files, and cannot be read or need not be read again.
list(FILTER Upstream_files EXCLUDE REGEX "Interface|Base\\.td|Enums\\.td|SPIRV/IR/|Linalg/IR/")
foreach(name Dialect/SPIRV/IR/SPIRVOps Dialect/Linalg/IR/LinalgDoc IR/BuiltinOps IR/BuiltinTypes
             IR/BuiltinAttributes Conversion/Passes Transforms/Passes)
  list(APPEND Upstream_files ${LLVM_INCLUDEDIR}/mlir/${name}.td)
endforeach()
file(GLOB_RECURSE Own_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/engine/dialects/*.td)

set(reference_folder ${PROJECT_BINARY_DIR}/generated/analysis/reference)
file(MAKE_DIRECTORY ${reference_folder})
foreach(part Upstream Own)
  add_custom_command(
    OUTPUT ${reference_folder}/${part}.inc
    COMMAND heddle-extract-reference ${reference_folder}/${part}.inc ${LLVM_INCLUDEDIR}
            ${PROJECT_SOURCE_DIR}/engine ${${part}_files}
    DEPENDS heddle-extract-reference ${${part}_files}
    COMMENT "Extracting the manual: ${part}")
endforeach()
add_custom_target(heddle-reference DEPENDS ${reference_folder}/Upstream.inc
                                           ${reference_folder}/Own.inc)
add_dependencies(heddle-generated heddle-reference)
set_source_files_properties(analysis/reference/Reference.cpp PROPERTIES COMPILE_OPTIONS
                                                                        -Wno-overlength-strings)
