# LLVM, MLIR and lld, as the interface targets upstream-headers and upstream-archives.
#
# MLIR's own CMake targets would pull in the shared libLLVM and libMLIR. Heddle names the static
# archives instead, so that it runs where no LLVM is installed, and beside another LLVM.

find_program(HEDDLE_LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR REQUIRED)
foreach(query version includedir libdir bindir)
  string(TOUPPER ${query} name)
  execute_process(COMMAND ${HEDDLE_LLVM_CONFIG} --${query} OUTPUT_VARIABLE LLVM_${name}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
if(NOT LLVM_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "Heddle needs LLVM 22, but ${HEDDLE_LLVM_CONFIG} is ${LLVM_VERSION}")
endif()

find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

add_library(upstream-headers INTERFACE)
target_include_directories(upstream-headers SYSTEM INTERFACE ${LLVM_INCLUDEDIR})

# lld takes only the members that it needs, in any order.
file(GLOB archives ${LLVM_LIBDIR}/libMLIR*.a ${LLVM_LIBDIR}/libLLVM*.a ${LLVM_LIBDIR}/libPolly*.a
     ${LLVM_LIBDIR}/liblldCommon.a ${LLVM_LIBDIR}/liblldELF.a)
list(FILTER archives EXCLUDE REGEX "MLIRCAPI|Exegesis|TableGen|Tblgen|FuzzMutate|FuzzerCLI")
add_library(upstream-archives INTERFACE)
target_link_libraries(upstream-archives INTERFACE ${archives} z zstd Threads::Threads
                                                  ${CMAKE_DL_LIBS})

heddle_add_precompiled_header(
  heddle-mlir-pch
  ${HEDDLE_STANDARD_HEADERS}
  llvm/ADT/TypeSwitch.h
  llvm/IR/IRBuilder.h
  llvm/IR/Module.h
  llvm/Support/FormatVariadic.h
  llvm/Support/SourceMgr.h
  mlir/Analysis/DataFlowFramework.h
  mlir/Conversion/LLVMCommon/Pattern.h
  mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h
  mlir/Dialect/Affine/IR/AffineOps.h
  mlir/Dialect/Arith/IR/Arith.h
  mlir/Dialect/ControlFlow/IR/ControlFlowOps.h
  mlir/Dialect/Func/IR/FuncOps.h
  mlir/Dialect/GPU/IR/GPUDialect.h
  mlir/Dialect/LLVMIR/LLVMDialect.h
  mlir/Dialect/LLVMIR/NVVMDialect.h
  mlir/Dialect/LLVMIR/ROCDLDialect.h
  mlir/Dialect/Linalg/IR/Linalg.h
  mlir/Dialect/Math/IR/Math.h
  mlir/Dialect/MemRef/IR/MemRef.h
  mlir/Dialect/NVGPU/IR/NVGPUDialect.h
  mlir/Dialect/SCF/IR/SCF.h
  mlir/Dialect/Tensor/IR/Tensor.h
  mlir/Dialect/Vector/IR/VectorOps.h
  mlir/IR/AsmState.h
  mlir/IR/DialectImplementation.h
  mlir/IR/IRMapping.h
  mlir/IR/Matchers.h
  mlir/IR/Verifier.h
  mlir/Pass/Pass.h
  mlir/Pass/PassManager.h
  mlir/Transforms/DialectConversion.h
  mlir/Transforms/GreedyPatternRewriteDriver.h
  mlir/Transforms/Passes.h)
target_link_libraries(heddle-mlir-pch PRIVATE upstream-headers)

# Generates NAME.SUFFIX.inc from NAME.td, for each SUFFIX=GENERATOR pair that follows. The files
# are included by their path under engine/, like headers.
function(heddle_tablegen td dialect)
  cmake_path(GET td STEM name)
  cmake_path(GET td PARENT_PATH folder)
  cmake_path(ABSOLUTE_PATH td OUTPUT_VARIABLE source)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/engine
             OUTPUT_VARIABLE here)
  cmake_path(APPEND PROJECT_BINARY_DIR generated ${here} ${folder} OUTPUT_VARIABLE destination)
  file(MAKE_DIRECTORY ${destination})
  foreach(pair ${ARGN})
    string(REGEX MATCH "(.+)=(.+)" pair ${pair})
    cmake_path(APPEND destination ${name}.${CMAKE_MATCH_1}.inc OUTPUT_VARIABLE output)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${LLVM_BINDIR}/mlir-tblgen -gen-${CMAKE_MATCH_2} -dialect=${dialect}
              -attrdefs-dialect=${dialect} -typedefs-dialect=${dialect} -I${LLVM_INCLUDEDIR}
              -I${PROJECT_SOURCE_DIR}/engine ${source} -o ${output} -d ${output}.d
              --write-if-changed
      DEPENDS ${source}
      DEPFILE ${output}.d
      COMMENT "Generating ${name}.${CMAKE_MATCH_1}.inc")
    list(APPEND outputs ${output})
  endforeach()
  add_custom_target(heddle-tablegen-${name} DEPENDS ${outputs})
  add_dependencies(heddle-generated heddle-tablegen-${name})
endfunction()
