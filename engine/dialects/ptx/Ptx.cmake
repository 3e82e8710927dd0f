heddle_tablegen(dialects/ptx/PtxOps.td ptx Dialect.h=dialect-decls Dialect.cpp=dialect-defs
                h=op-decls cpp=op-defs)
