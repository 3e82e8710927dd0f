// LLVM ends its process when asked for sm_80 with a PTX version that is too old for it.
module attributes {gpu.container_module} {
  gpu.module @old [#nvvm.target<chip = "sm_80", features = "+ptx60">] {
    llvm.func @nothing() attributes {nvvm.kernel} {
      llvm.return
    }
  }
}
