heddle_tablegen(dialects/iree/ops/CodegenOps.td iree_gpu h=op-decls cpp=op-defs)
heddle_tablegen(dialects/iree/ops/DispatchOps.td hal h=op-decls cpp=op-defs)
