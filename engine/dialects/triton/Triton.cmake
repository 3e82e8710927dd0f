heddle_tablegen(
  dialects/triton/TritonOps.td tt
  Dialect.h=dialect-decls Dialect.cpp=dialect-defs Enums.h=enum-decls Enums.cpp=enum-defs
  Types.h=typedef-decls Types.cpp=typedef-defs h=op-decls cpp=op-defs)
heddle_tablegen(
  dialects/triton/TritonGpuOps.td ttg
  Dialect.h=dialect-decls Dialect.cpp=dialect-defs Attrs.h=attrdef-decls Attrs.cpp=attrdef-defs
  Types.h=typedef-decls Types.cpp=typedef-defs h=op-decls cpp=op-defs)
