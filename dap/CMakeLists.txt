file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle-dap ${sources} ${PROJECT_SOURCE_DIR}/lsp/protocol/Framing.cpp)
target_include_directories(heddle-dap PRIVATE ${PROJECT_SOURCE_DIR}/lsp)
target_precompile_headers(heddle-dap REUSE_FROM heddle-standard-pch)
target_link_libraries(heddle-dap PRIVATE heddle-repl Threads::Threads)
add_dependencies(heddle-dap heddle-worker)

install(TARGETS heddle-dap RUNTIME DESTINATION bin)
