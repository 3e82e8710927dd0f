heddle_tablegen(dialects/gpu/NewerOps.td gpu h=op-decls cpp=op-defs)
