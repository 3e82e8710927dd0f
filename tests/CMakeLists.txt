# Three GoogleTest programs, by what they have to link. `./dev test` builds and runs them.
find_package(GTest REQUIRED)
add_custom_target(heddle-tests)

heddle_add_precompiled_header(heddle-test-pch ${HEDDLE_STANDARD_HEADERS} gmock/gmock.h)
target_compile_options(heddle-test-pch PRIVATE -O0)
target_link_libraries(heddle-test-pch PRIVATE GTest::gmock)
set_target_properties(heddle-test-pch PROPERTIES EXCLUDE_FROM_ALL ON)

function(heddle_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PCH" "FOLDERS;LINK")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name} EXCLUDE_FROM_ALL ${sources} ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock_main)
  target_compile_options(${name} PRIVATE -fPIC)
  target_precompile_headers(${name} REUSE_FROM ${arg_PCH})
  if(arg_PCH STREQUAL heddle-test-pch)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(heddle-tests ${name})
endfunction()

heddle_add_test_program(plain-tests PCH heddle-test-pch FOLDERS support layout hardware
                        LINK heddle-plain-engine)
heddle_add_test_program(engine-tests PCH heddle-mlir-pch
                        FOLDERS dialects source values lowering analysis backends devices session
                        LINK heddle-engine)
# With LeakSanitizer, so that a leak anywhere in the C ABI fails the run.
heddle_add_test_program(capi-tests PCH heddle-test-pch FOLDERS capi LINK lsan heddle)

# Stand-in drivers and other helpers of single tests.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS *.cmake)
foreach(part ${parts})
  include(${part})
endforeach()

# What clang-tidy reads besides the sources.
add_custom_target(lint-inputs)
add_dependencies(lint-inputs heddle-generated heddle-standard-pch heddle-mlir-pch heddle-test-pch)
