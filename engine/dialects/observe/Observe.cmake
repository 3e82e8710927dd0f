heddle_tablegen(dialects/observe/ObserveOps.td observe Dialect.h=dialect-decls
                Dialect.cpp=dialect-defs h=op-decls cpp=op-defs)
