# Only Boost's headers are used, so the program runs where Boost is not installed.
find_package(Boost 1.74 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle-lsp ${sources})
target_include_directories(heddle-lsp PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(heddle-lsp PRIVATE HEDDLE_RELEASE="${PROJECT_VERSION}")
target_precompile_headers(heddle-lsp REUSE_FROM heddle-standard-pch)
target_link_libraries(heddle-lsp PRIVATE heddle heddle-common Boost::headers Threads::Threads)
add_dependencies(heddle-lsp heddle-worker)

install(TARGETS heddle-lsp RUNTIME DESTINATION bin)
