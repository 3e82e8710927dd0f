// LLVM ends its process when it meets an instruction that the chip lacks.
module attributes {gpu.container_module} {
  gpu.module @old [#nvvm.target<chip = "sm_80">] {
    llvm.func @fence() attributes {nvvm.kernel} {
      llvm.call_intrinsic "llvm.nvvm.wgmma.fence.sync.aligned"() : () -> ()
      llvm.return
    }
  }
}
