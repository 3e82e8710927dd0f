// RUN: heddle opt %s --tensor-make-kernels=target=gfx942 --cse --mlir-print-local-scope | FileCheck %s
// RUN: heddle opt %s --tensor-make-kernels=target=sm_80 | FileCheck %s --check-prefix=ASYNC

!a = memref<256x200xf16>
!b = memref<200x512xf16>
!c = memref<256x512xf32>
#mfma = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>

// Columns vary fastest, and a step is 4 instructions deep.
// CHECK-LABEL: @tile_and_fuse
// CHECK: gpu.launch blocks({{.*}}) in (%{{.*}} = %c2, %{{.*}} = %c4, %{{.*}} = %c1) threads({{.*}}) in (%{{.*}} = %c128, %{{.*}} = %c2,
// CHECK: scf.for {{.*}} to %c200 step %c64
// CHECK-NEXT: tile.copy {{.*}} to memref<64x64xf16,
// CHECK-NEXT: tile.copy {{.*}} to memref<64x256xf16,
// CHECK-NEXT: tile.mma {{.*}} {intrinsic = "MFMA_F32_16x16x16_F16", m_first, warps = array<i64: 1, 4>}
func.func @tile_and_fuse(%a: !a, %b: !b, %c: !c) attributes {translation_info =
    #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [128, 2, 1]>} {
  linalg.matmul {lowering_config = #iree_gpu.lowering_config<{mma_kind = #mfma,
      promote_operands = [0, 1], workgroup = [64, 256, 0], subgroup = [4, 4, 0], reduction = [0, 0, 4]}>}
      ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// Rows vary fastest. A is loaded two steps early, B goes straight to registers, the depth is padded
// to 256, and the result goes through workgroup memory.
// CHECK-LABEL: @options
// CHECK: gpu.launch blocks({{.*}}) in (%{{.*}} = %c4, %{{.*}} = %c8,
// CHECK: %[[A:.*]] = tile.alloc {layout = #tile.layout<"64x32 offset[32:d1, 64:d0]">}
// CHECK: scf.for {{.*}} to %c256{{.*}} step %c32
// CHECK-NEXT: tile.copy {{.*}} to %[[A]]
// CHECK: %[[B:.*]] = tile.load {{.*}} to tensor<32x64xf16>
// CHECK-NEXT: tile.mma %[[A]], %[[B]], {{.*}} warps = array<i64: 2, 2>
// CHECK: {tile.stages = 3 : i64}
// CHECK: tile.alloc {{.*}} : memref<64x64xf32,
// ASYNC-LABEL: @options
// ASYNC: tile.copy
// ASYNC: {tile.stages = 3 : i64}
func.func @options(%a: !a, %b: !b, %c: !c) attributes {translation_info =
    #iree_codegen.translation_info<pipeline = LLVMGPUVectorDistribute workgroup_size = [256, 1, 1],
      {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 3,
        no_reduce_shared_memory_bank_conflicts = true, reorder_workgroups_strategy = <Transpose>>}>} {
  linalg.matmul {lowering_config = #iree_gpu.lowering_config<{mma_kind = #mfma,
      promote_operands = [0, 2], workgroup = [64, 64, 0], reduction = [0, 0, 32],
      padding = [64, 64, 128], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>}
      ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// CHECK-LABEL: @thread_tiles
// CHECK: tile.mma {{.*}} {tile.variant = "fma"} {{.*}} register[4:d1, 8:d0] lane[16:d1*4, 4:d0*8] warp[2:d0*32]
func.func @thread_tiles(%a: !a, %b: !b, %c: !c) attributes {translation_info =
    #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [128, 1, 1]>} {
  linalg.matmul {lowering_config = #iree_gpu.lowering_config<{promote_operands = [0, 1],
      workgroup = [64, 64, 0], thread = [8, 4], reduction = [0, 0, 4]}>}
      ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// The block takes its 64 rows in two turns, and multiplies B's transpose by A's.
// CHECK-LABEL: @serial_and_column_major
// CHECK: scf.for {{.*}} step %c32
// CHECK: scf.for {{.*}} to %c200 step %c16
// CHECK: tile.mma transposed {{.*}}, transposed {{.*}} warps = array<i64: 1, 2>} {{.*}} -> tensor<64x32xf32>
func.func @serial_and_column_major(%a: !a, %b: !b, %c: !c) {
  linalg.matmul {lowering_config = #iree_gpu.lowering_config<{promote_operands = [0, 1],
      mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
      workgroup = [64, 64, 0], serial = [32, 0, 16], subgroup_basis = [[2, 1, 1], [0, 1, 2]]}>}
      ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// The basis puts neighbouring lanes in different rows. The second loop is split into 64 and 4.
// CHECK-LABEL: @lanes
// CHECK: tile.load {{.*}} to tensor<4x256xf32, #tile.layout<"4x256 register[4:d1, 2:d1*128] lane[4:d0, 16:d1*4] warp[2:d1*64]">>
func.func @lanes(%x: !c, %sums: memref<256xf32>) attributes {translation_info =
    #iree_codegen.translation_info<pipeline = LLVMGPUVectorDistribute workgroup_size = [128, 1, 1]>} {
  linalg.reduce ins(%x : !c) outs(%sums : memref<256xf32>) dimensions = [1]
      {lowering_config = #iree_gpu.lowering_config<{
        expand_dims = #iree_gpu.expand_dims<[[0], [1, 2]], output_shape = [?, ?, 4]>,
        workgroup = [4, 0, 0], partial_reduction = [0, 64, 0], thread = [0, 1, 4],
        lane_basis = [[1, 16, 4], [2, 1, 0]], subgroup_basis = [[1, 2, 1], [0, 1, 2]]}>}
      (%element: f32, %sum: f32) {
    %next = arith.addf %element, %sum : f32
    linalg.yield %next : f32
  }
  return
}
