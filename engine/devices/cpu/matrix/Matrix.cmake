set_source_files_properties(devices/cpu/matrix/MatrixProduct.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
