heddle_tablegen(dialects/tile/HopperOps.td tile h=op-decls cpp=op-defs)
heddle_tablegen(dialects/tile/TensorMemoryOps.td tile h=op-decls cpp=op-defs)
