// RUN: heddle opt %s --mlir-print-local-scope | FileCheck %s

// Later spellings are kept, so that the IREE that wrote them can read them back.
// CHECK: a = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1]>
// CHECK-SAME: b = #iree_codegen.translation_info<pipeline = #iree_codegen.transform_dialect_codegen codegen_spec = @script>
// CHECK-SAME: c = #iree_gpu.mma_layout<MFMA_F32_4x4x4x16B_F16>
// CHECK-SAME: d = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_BF16>
// CHECK-SAME: e = #iree_gpu.expand_dims<{{\[}}[0], [1, 2]], output_shape = [?, ?, 4]>
func.func private @later() attributes {
  e = #iree_gpu.expand_dims<[[0], [1, 2]], output_shape = [?, ?, 4]>,
  a = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1]>,
  b = #iree_codegen.translation_info<pipeline = #iree_codegen.transform_dialect_codegen codegen_spec = @script>,
  c = #iree_gpu.mma_layout<MFMA_F32_4x4x4x16B_F16>,
  d = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_BF16>}

// CHECK: iree_linalg_ext.attention <{indexing_maps = {{.*}}}> ins(
#q = affine_map<(m, k1, k2, n) -> (m, k1)>
#k = affine_map<(m, k1, k2, n) -> (k2, k1)>
#v = affine_map<(m, k1, k2, n) -> (k2, n)>
#s = affine_map<(m, k1, k2, n) -> ()>
#o = affine_map<(m, k1, k2, n) -> (m, n)>
!square = tensor<8x8xf16>
func.func @properties(%x: !square, %scale: f16) -> !square {
  %0 = iree_linalg_ext.attention <indexing_maps = [#q, #k, #v, #s, #o]> ins(%x, %x, %x, %scale : !square, !square, !square, f16) outs(%x : !square) -> !square
  return %0 : !square
}

// CHECK: iree_linalg_ext.map_store
// CHECK: split_reduction_modifier workgroups(%{{.*}}) workload(%{{.*}})
func.func @later_ops(%x: memref<8xf32>, %y: memref<8xf32>, %n: index) {
  iree_linalg_ext.map_store %x into %y {
  ^bb0(%i: index):
    %true = arith.constant true
    iree_linalg_ext.yield %i, %true : index, i1
  } : memref<8xf32> into memref<8xf32>
  %0:3 = iree_tensor_ext.dispatch.workgroup_count_split_reduction_modifier workgroups(%n, %n, %n) workload(%n)
  return
}

// Older ones are brought up to date.
// CHECK: func.func public @older(%{{.*}}: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4xf32>>
// CHECK-SAME: translation_info<pipeline = LLVMGPUVectorDistribute workgroup_size = [64]>
util.func public @older(%in: !flow.dispatch.tensor<readonly:tensor<4xf32>>, %a: vector<4xf16>, %c: vector<4xf32>)
    attributes {translation_info = #iree_codegen.translation_info<LLVMGPUVectorDistribute workgroup_size = [64]>} {
  // CHECK: iree_tensor_ext.dispatch.tensor.load
  %0 = flow.dispatch.tensor.load %in, offsets = [0], sizes = [4], strides = [1] : !flow.dispatch.tensor<readonly:tensor<4xf32>> -> tensor<4xf32>
  // CHECK: iree_codegen.inner_tiled ins({{.*}} iterator_types = [#linalg.iterator_type<parallel>]
  %1 = iree_gpu.multi_mma %a, %a, %c {
    indexing_maps = [affine_map<(i) -> ()>, affine_map<(i) -> ()>, affine_map<(i) -> ()>],
    iterator_types = [#iree_gpu.iterator_type<parallel>], kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>
  } : vector<4xf16>, vector<4xf16> into vector<4xf32>
  // CHECK: iree_tensor_ext.dispatch.workgroup_count_from_slice()
  %x, %y, %z = flow.dispatch.workgroup_count_from_slice
  util.return
}
