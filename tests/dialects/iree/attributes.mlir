// RUN: heddle opt %s --mlir-print-local-scope | heddle opt - --mlir-print-local-scope | FileCheck %s
// IREE 3.10 reads all of this too; test_against_iree.py holds that.

// CHECK: a = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>
// CHECK-SAME: b = #iree_gpu.virtual_mma_layout<VMFMA_F32_16x16x32_F16, col_major = true>
// CHECK-SAME: c = #iree_gpu.scaled_mma_layout<intrinsic = MFMA_SCALE_F32_32x32x64_B32, lhs_elem_type = f4E2M1FN, rhs_elem_type = f8E5M2, acc_elem_type = f32>
// CHECK-SAME: d = #iree_gpu<mma_intrinsic WMMAR4_I32_16x16x16_I8>
// CHECK-SAME: e = #iree_gpu.data_tiled_mma_layout<intrinsic = MFMA_I32_16x16x32_I8, intrinsics_m = 8, subgroups_n = 4>
func.func private @kinds() attributes {
  a = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16, col_major = false>,
  b = #iree_gpu.virtual_mma_layout<VMFMA_F32_16x16x32_F16, col_major = true>,
  c = #iree_gpu.scaled_mma_layout<acc_elem_type = f32, rhs_elem_type = f8E5M2, lhs_elem_type = f4E2M1FN, intrinsic = MFMA_SCALE_F32_32x32x64_B32>,
  d = #iree_gpu<mma_intrinsic WMMAR4_I32_16x16x16_I8>,
  e = #iree_gpu.data_tiled_mma_layout<intrinsic = MFMA_I32_16x16x32_I8, subgroups_n = 4, intrinsics_k = 1, intrinsics_m = 8>}

// CHECK: a = #iree_codegen.translation_info<pipeline = TransformDialectCodegen codegen_spec = @script>
// CHECK-SAME: b = #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [64, 2] subgroup_size = 32, {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 3, use_igemm_convolution = false, reorder_workgroups_strategy = <Transpose>>, iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<"preserve-sign">}>
// CHECK-SAME: c = #iree_codegen.compilation_info<lowering_config = #iree_gpu.derived_thread_config, translation_info = #iree_codegen.translation_info<pipeline = None>>
func.func private @translations() attributes {
  a = #iree_codegen.translation_info<pipeline = TransformDialectCodegen codegen_spec = @script>,
  b = #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [64, 2] subgroup_size = 32, {
    gpu_pipeline_options = #iree_gpu.pipeline_options<reorder_workgroups_strategy = <Transpose>, use_igemm_convolution = false, prefetch_num_stages = 3>,
    iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<"preserve-sign">}>,
  c = #iree_codegen.compilation_info<lowering_config = #iree_gpu.derived_thread_config,
                                     translation_info = #iree_codegen.translation_info<pipeline = None>>}

// CHECK: a = #iree_codegen.lowering_config<tile_sizes = {{\[}}[8, [4]], {sizes = [0, 2], interchange = [1, 0]}]>
// CHECK-SAME: b = #iree_gpu.lowering_config<{promotion_types = [#iree_gpu.use_global_load_dma], workgroup = [16, 0], workgroup_reordering_strategy = #iree_gpu.conditional_transpose<4, 20>}>
// CHECK-SAME: c = #iree_codegen.ukernel_descriptor<"my_gemm", memref>
// CHECK-SAME: d = [#iree_codegen.workgroup_mapping<z>, #iree_codegen.workgroup_mapping<z:2>, #iree_gpu.lane_id<0>]
func.func private @configs() attributes {
  a = #iree_codegen.lowering_config<tile_sizes = [[8, [4]], {sizes = [0, 2], interchange = [1, 0]}]>,
  b = #iree_gpu.lowering_config<{workgroup = [16, 0], promotion_types = [#iree_gpu.use_global_load_dma],
                                 workgroup_reordering_strategy = #iree_gpu.conditional_transpose<4, 20>}>,
  c = #iree_codegen.ukernel_descriptor<"my_gemm", memref>,
  d = [#iree_codegen.workgroup_mapping<z:0>, #iree_codegen.workgroup_mapping<z:2>, #iree_gpu.lane_id<0>]}

// CHECK: #iree_gpu.target<arch = "gfx90a", features = "", wgp = <compute = fp32|fp16|int32, storage = b32|b16, subgroup = none, mma = [<MFMA_F32_32x32x8_F16>], subgroup_size_choices = [64], {{.*}} simds_per_wgp = 4>, chip = <wgp_count = 104, sku = "mi210">>
func.func private @target() attributes {
  a = #iree_gpu.target<arch = "gfx90a", features = "", wgp = <compute = int32|fp32|fp16, storage = b32|b16,
    subgroup = none, dot = none, mma = [<MFMA_F32_32x32x8_F16>], subgroup_size_choices = [64],
    max_workgroup_sizes = [1024, 1024, 1024], max_thread_count_per_workgroup = 1024, simds_per_wgp = 4,
    max_workgroup_memory_bytes = 65536, max_workgroup_counts = [65535, 65535, 65535]>,
    chip = <wgp_count = 104, sku = "mi210">>}

// What Heddle does not read is kept as it is.
// CHECK: a = #iree_gpu.gpu_encoding_resolver<>, b = #iree_codegen.xor_shuffle<128, 16>
func.func private @unread() attributes {a = #iree_gpu.gpu_encoding_resolver<>, b = #iree_codegen.xor_shuffle<128, 16>}
