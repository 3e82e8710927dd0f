# Compiler and linker settings shared by every target.

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build folder is laid out like an install, so both find their parts the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# -O1 compiles much sooner than -O2, and nearly all run time is spent in MLIR and LLVM.
# Folders with hot loops of their own raise it. NDEBUG has to match the MLIR archives.
add_compile_options(-O1 -fPIC -ffunction-sections -fdata-sections -Wall -Wextra
                    -Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare)
add_compile_definitions(NDEBUG)
# nlohmann/json's <=> takes seconds to instantiate, in each source that compares with <.
add_compile_definitions(JSON_HAS_THREE_WAY_COMPARISON=0)
add_link_options(-fuse-ld=lld -Wl,--gc-sections)

# Defines a target whose precompiled header others share with REUSE_FROM.
function(heddle_add_precompiled_header name)
  set(empty ${PROJECT_BINARY_DIR}/empty.cpp)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  add_library(${name} OBJECT ${empty})
  list(TRANSFORM ARGN REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endfunction()

set(HEDDLE_STANDARD_HEADERS
    algorithm array atomic bit charconv chrono cmath condition_variable deque filesystem fstream
    functional list map memory mutex numeric optional set span sstream string string_view thread
    unordered_map variant vector nlohmann/json.hpp ${CMAKE_CURRENT_LIST_DIR}/Instances.h)
heddle_add_precompiled_header(heddle-standard-pch ${HEDDLE_STANDARD_HEADERS})
