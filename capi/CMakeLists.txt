add_library(heddle-headers INTERFACE)
target_include_directories(heddle-headers INTERFACE include)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(heddle-capi OBJECT ${sources})
target_link_libraries(heddle-capi PRIVATE heddle-headers heddle-engine-headers)
target_precompile_headers(heddle-capi REUSE_FROM heddle-standard-pch)

add_library(heddle SHARED $<TARGET_OBJECTS:heddle-capi>)
target_link_libraries(heddle PUBLIC heddle-headers PRIVATE heddle-engine)
# It stays loaded after dlclose, since the deleters of DLPack tensors may outlive every handle.
target_link_options(heddle PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/heddle.map
                    -Wl,--no-undefined -Wl,-z,nodelete)
set_target_properties(heddle PROPERTIES SOVERSION 0 LINKER_LANGUAGE CXX
                                        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/heddle.map)

install(TARGETS heddle LIBRARY DESTINATION lib)
install(DIRECTORY include/heddle DESTINATION include)

add_executable(heddle-worker worker/Main.c)
target_link_libraries(heddle-worker PRIVATE heddle)
install(TARGETS heddle-worker RUNTIME DESTINATION bin)

# The headers of any Python from 3.10 on will do, since only the stable ABI is used.
file(GLOB python_headers /usr/include/python3.1? $ENV{CONDA_PREFIX}/include/python3.1?)
find_path(HEDDLE_PYTHON_INCLUDE_DIR Python.h HINTS ${python_headers} REQUIRED)
add_library(heddle-python MODULE bindings/python/Enqueue.c)
target_include_directories(heddle-python SYSTEM PRIVATE ${HEDDLE_PYTHON_INCLUDE_DIR})
target_link_libraries(heddle-python PRIVATE heddle)
set_target_properties(heddle-python PROPERTIES C_STANDARD 11)
install(TARGETS heddle-python LIBRARY DESTINATION lib)
