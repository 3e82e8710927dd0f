heddle_tablegen(dialects/tile/HopperOps.td tile h=op-decls cpp=op-defs)
