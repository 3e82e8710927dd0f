heddle_tablegen(dialects/tile/TileBase.td tile Interfaces.h=op-interface-decls
                Interfaces.cpp=op-interface-defs)
heddle_tablegen(
  dialects/tile/TileOps.td tile
  Dialect.h=dialect-decls Dialect.cpp=dialect-defs Enums.h=enum-decls Enums.cpp=enum-defs
  Attrs.h=attrdef-decls Attrs.cpp=attrdef-defs h=op-decls cpp=op-defs)
heddle_tablegen(dialects/tile/WarpOps.td tile h=op-decls cpp=op-defs)
