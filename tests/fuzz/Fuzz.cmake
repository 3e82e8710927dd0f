# The programs of `./dev fuzz`, which no other target builds. Each has its own copy of the sources
# that it exercises, compiled under the sanitizers, and links everything else as it is.
set(fuzz_folder ${CMAKE_CURRENT_LIST_DIR})
set(fuzz_flags -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function
               -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -gline-tables-only)
set(fuzz_standard_flags ${fuzz_flags})
# Optimizing, and these checks, would each double the time that MLIR's templates take to compile.
set(fuzz_mlir_flags ${fuzz_flags} -O0 -fno-sanitize=null,alignment,object-size,pointer-overflow)

function(heddle_sanitize target)
  target_compile_options(${target} PRIVATE ${ARGN})
  # clang-tidy reads these sources with their ordinary flags.
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endfunction()

foreach(kind standard mlir)
  get_target_property(headers heddle-${kind}-pch PRECOMPILE_HEADERS)
  list(TRANSFORM headers REPLACE "[<>]" "")
  heddle_add_precompiled_header(fuzz-${kind}-pch ${headers})
  target_link_libraries(fuzz-${kind}-pch PRIVATE upstream-headers)
  heddle_sanitize(fuzz-${kind}-pch ${fuzz_${kind}_flags})
endforeach()

function(heddle_add_copy name folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/repl/Main.cpp$")
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/${folder})
  target_compile_definitions(${name} PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}"
                                             HEDDLE_RELEASE="${PROJECT_VERSION}")
  if(folder STREQUAL engine)
    target_link_libraries(${name} PUBLIC heddle-engine-headers upstream-headers)
  else()
    target_link_libraries(${name} PUBLIC heddle-headers heddle-common)
  endif()
endfunction()

function(heddle_add_instrumented name pch folder)
  heddle_add_copy(instrumented-${name} ${folder} ${ARGN})
  heddle_sanitize(instrumented-${name} ${fuzz_${pch}_flags})
  target_precompile_headers(instrumented-${name} REUSE_FROM fuzz-${pch}-pch)
  add_dependencies(instrumented-${name} heddle-generated)
endfunction()

heddle_add_instrumented(common standard common strings/*.cpp)
heddle_add_instrumented(lsp standard lsp protocol/Framing.cpp protocol/Uri.cpp Text.cpp)
heddle_add_instrumented(repl standard repl *.cpp data/*.cpp language/*.cpp support/*.cpp)
heddle_add_instrumented(worker standard engine support/*.cpp
                        session/protocol/Descriptor.cpp session/protocol/Frames.cpp
                        session/caller/Worker.cpp)
heddle_add_instrumented(source mlir engine source/Link.cpp source/SourceFile.cpp source/*/*.cpp
                        workarounds/Guarded.cpp workarounds/hooks/GpuSyntax.cpp)
heddle_add_instrumented(dialects mlir engine dialects/*.cpp dialects/*/*.cpp dialects/*/*/*.cpp
                        workarounds/Guarded.cpp workarounds/hooks/GpuSyntax.cpp)

function(heddle_add_fuzzer name file pch instrumented)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" "" "ENGINE;LINK")
  add_library(fuzz-${name}-entry OBJECT EXCLUDE_FROM_ALL ${fuzz_folder}/${file})
  target_link_libraries(fuzz-${name}-entry PRIVATE instrumented-${instrumented})
  target_precompile_headers(fuzz-${name}-entry REUSE_FROM heddle-${pch}-pch)
  list(TRANSFORM arg_ENGINE REPLACE "(.+)" "$<TARGET_OBJECTS:heddle-\\1>")
  # Of an inline function's copies, the linker keeps the first.
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:instrumented-${instrumented}>
                 $<TARGET_OBJECTS:instrumented-common> $<TARGET_OBJECTS:fuzz-${name}-entry>
                 ${arg_ENGINE})
  target_link_libraries(fuzz-${name} PRIVATE ${arg_LINK})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  if(pch STREQUAL mlir)
    get_property(wraps GLOBAL PROPERTY HEDDLE_WRAPS_GpuSyntax)
    target_link_options(fuzz-${name} PRIVATE ${wraps})
  endif()
  set_target_properties(fuzz-${name} PROPERTIES LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
endfunction()

heddle_add_fuzzer(framing Framing.cpp standard lsp)
heddle_add_fuzzer(protocol Protocol.cpp standard worker LINK upstream-archives)
heddle_add_fuzzer(statements Statements.cpp standard repl LINK heddle z)
heddle_add_fuzzer(arrays ArrayFiles.cpp standard repl LINK heddle z)
heddle_add_fuzzer(source Source.cpp mlir source ENGINE support layout hardware dialects
                  LINK upstream-archives)
heddle_add_fuzzer(dialects Dialects.cpp mlir dialects ENGINE support layout hardware
                  LINK upstream-archives)

# The language server under ThreadSanitizer, for scheduling.py.
find_package(Boost REQUIRED)
heddle_add_precompiled_header(fuzz-thread-pch ${HEDDLE_STANDARD_HEADERS})
heddle_add_copy(instrumented-server lsp *.cpp */*.cpp)
target_link_libraries(instrumented-server PRIVATE Boost::headers)
target_precompile_headers(instrumented-server REUSE_FROM fuzz-thread-pch)
add_executable(fuzz-scheduling $<TARGET_OBJECTS:instrumented-server>)
foreach(target fuzz-thread-pch instrumented-server fuzz-scheduling)
  heddle_sanitize(${target} -fsanitize=thread -gline-tables-only)
endforeach()
target_link_libraries(fuzz-scheduling PRIVATE heddle)
target_link_options(fuzz-scheduling PRIVATE -fsanitize=thread)
set_target_properties(fuzz-scheduling PROPERTIES LINKER_LANGUAGE CXX
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
add_dependencies(fuzz-scheduling heddle-worker)
