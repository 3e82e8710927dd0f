heddle_tablegen(dialects/ptx/WgmmaOps.td ptx h=op-decls cpp=op-defs)
