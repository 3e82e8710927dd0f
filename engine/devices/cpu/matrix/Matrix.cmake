set_source_files_properties(devices/cpu/matrix/MatrixProduct.cpp
                            devices/cpu/matrix/NarrowProduct.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
