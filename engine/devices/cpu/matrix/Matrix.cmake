set_source_files_properties(devices/cpu/matrix/MmaEmulator.cpp
                            devices/cpu/matrix/NarrowMma.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
