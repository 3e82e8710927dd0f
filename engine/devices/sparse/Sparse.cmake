find_package(Eigen3 3.4 REQUIRED NO_MODULE)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/EigenSparse.cpp
                            PROPERTIES COMPILE_OPTIONS "-isystem${EIGEN3_INCLUDE_DIR}")
