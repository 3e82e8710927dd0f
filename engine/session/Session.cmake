find_package(Boost 1.81 REQUIRED)
target_link_libraries(heddle-engine-headers INTERFACE Boost::headers)
set_source_files_properties(
  ${CMAKE_CURRENT_LIST_DIR}/protocol/Frames.cpp
  PROPERTIES COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")
