// The gpu dialect's pattern ops, from a script. The second sequence is only parsed.
// RUN: heddle opt %s --transform-interpreter | FileCheck %s

// CHECK-LABEL: gpu.func @kernel
// CHECK-NOT: gpu.global_id
// CHECK: nvvm.read.ptx.sreg.tid.x
// CHECK-NOT: gpu.global_id
// CHECK: transform.named_sequence
module attributes {transform.with_named_sequence} {
  gpu.module @kernels {
    gpu.func @kernel(%out: memref<64xindex>) kernel {
      %i = gpu.global_id x
      memref.store %i, %out[%i] : memref<64xindex>
      gpu.return
    }
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %kernels = transform.structured.match ops{["gpu.module"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %kernels {
      transform.apply_patterns.gpu.gpu_rewrite_patterns
      transform.apply_patterns.gpu.eliminate_barriers
      transform.apply_patterns.gpu.unroll_vectors_subgroup_mma [16, 16, 16]
      transform.apply_patterns.gpu.gpu_shuffle_to_amdgpu
    } : !transform.any_op
    transform.apply_conversion_patterns to %kernels {
      transform.apply_conversion_patterns.gpu.gpu_to_nvvm
      transform.apply_conversion_patterns.gpu.gpu_wmma_to_nvvm
      transform.apply_conversion_patterns.gpu.gpu_subgroup_reduce_to_nvvm
    } with type_converter {
      transform.apply_conversion_patterns.memref.memref_to_llvm_type_converter
    } {legal_dialects = ["llvm", "nvvm"], legal_ops = ["gpu.func", "gpu.return"], partial_conversion}
        : !transform.any_op
    transform.yield
  }

  transform.named_sequence @for_amd(%kernels: !transform.any_op) {
    transform.apply_conversion_patterns to %kernels {
      transform.apply_conversion_patterns.gpu.gpu_to_rocdl chipset = "gfx942"
    } with type_converter {
      transform.apply_conversion_patterns.memref.memref_to_llvm_type_converter
    } {legal_dialects = ["llvm", "rocdl"], partial_conversion} : !transform.any_op
    transform.yield
  }
}
