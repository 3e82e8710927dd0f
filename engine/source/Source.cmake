# These read every character of a file after each edit.
set_source_files_properties(source/text/Braces.cpp source/text/Lexer.cpp source/text/Syntax.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
