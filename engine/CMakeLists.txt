# One object library a folder. A folder may include only those before it; a test holds that.
set(plain_folders support layout hardware)
set(mlir_folders workarounds dialects source values lowering analysis backends devices session)

add_custom_target(heddle-generated)
add_library(heddle-engine-headers INTERFACE)
target_include_directories(heddle-engine-headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(heddle-engine-headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(heddle-engine-headers INTERFACE heddle-common)

add_library(heddle-plain-engine INTERFACE)
add_library(heddle-engine INTERFACE)
target_link_libraries(heddle-plain-engine INTERFACE heddle-engine-headers)
target_link_libraries(heddle-engine INTERFACE heddle-plain-engine upstream-headers
                                              upstream-archives)

foreach(folder ${plain_folders} ${mlir_folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(heddle-${folder} OBJECT ${sources} ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(heddle-${folder} PRIVATE heddle-engine-headers)
  if(folder IN_LIST plain_folders)
    target_precompile_headers(heddle-${folder} REUSE_FROM heddle-standard-pch)
    target_link_libraries(heddle-plain-engine INTERFACE $<TARGET_OBJECTS:heddle-${folder}>)
  else()
    target_precompile_headers(heddle-${folder} REUSE_FROM heddle-mlir-pch)
    target_link_libraries(heddle-${folder} PRIVATE upstream-headers)
    target_link_libraries(heddle-engine INTERFACE $<TARGET_OBJECTS:heddle-${folder}>)
    add_dependencies(heddle-${folder} heddle-generated)
  endif()
endforeach()

# A part that needs generated code, flags or a library says so in a .cmake file beside its source.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS *.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
