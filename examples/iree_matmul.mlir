// TARGET: gfx942
// max(A * B + bias, 0) as one kernel, scheduled by an IREE config. With no AMD card,
// `heddle run --device cpu` plays the 64 lanes of each subgroup and their MFMA instructions.
// `heddle compile --emit tiles` shows the kernel, and `heddle tune` looks for a better config.

// A workgroup computes 64x128 of the result. Each of its 2x2 subgroups does 2x4 instructions of
// 16x16 for each 16 values of k, and a step of the loop brings in 4 * 16 of those.
#config = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], subgroup = [2, 4, 0], reduction = [0, 0, 4]}>
#translation = #iree_codegen.translation_info<
  pipeline = LLVMGPUTileAndFuse workgroup_size = [256, 1, 1] subgroup_size = 64,
  {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2>}>

!a = tensor<128x192xf16>
!b = tensor<192x256xf16>
!bias = tensor<256xf32>
!c = tensor<128x256xf32>
#each = affine_map<(i, j) -> (i, j)>
#by_column = affine_map<(i, j) -> (j)>

func.func @layer(%a: !a, %b: !b, %bias: !bias) -> !c attributes {translation_info = #translation} {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %product = linalg.matmul {lowering_config = #config} ins(%a, %b : !a, !b) outs(%zeros : !c) -> !c
  %result = linalg.generic {indexing_maps = [#each, #by_column, #each],
                            iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : !c, !bias) outs(%empty : !c) {
  ^bb0(%sum: f32, %offset: f32, %unused: f32):
    %shifted = arith.addf %sum, %offset : f32
    %relu = arith.maximumf %shifted, %zero : f32
    linalg.yield %relu : f32
  } -> !c
  return %result : !c
}

// The same as plain loops on the host.
func.func @layer_reference(%a: !a, %b: !b, %bias: !bias) -> !c {
  %zero = arith.constant 0.0 : f32
  %result = tensor.generate {
  ^bb0(%i: index, %j: index):
    %offset = tensor.extract %bias[%j] : !bias
    %total = affine.for %k = 0 to 192 iter_args(%sum = %offset) -> f32 {
      %x = tensor.extract %a[%i, %k] : !a
      %y = tensor.extract %b[%k, %j] : !b
      %wide_x = arith.extf %x : f16 to f32
      %wide_y = arith.extf %y : f16 to f32
      %next = math.fma %wide_x, %wide_y, %sum : f32
      affine.yield %next : f32
    }
    %relu = arith.maximumf %total, %zero : f32
    tensor.yield %relu : f32
  } : !c
  return %result : !c
}

// A scattered whole number from -8 to 8. Sums of their products are exact in any order.
func.func private @scattered(%i: index, %j: index) -> f16 {
  %n = affine.apply affine_map<(i, j) -> ((i * 7919 + j * 104729) mod 1009 mod 17 - 8)>(%i, %j)
  %integer = arith.index_cast %n : index to i32
  %value = arith.sitofp %integer : i32 to f16
  return %value : f16
}

func.func @main() {
  %a = tensor.generate {
  ^bb0(%i: index, %k: index):
    %x = func.call @scattered(%i, %k) : (index, index) -> f16
    tensor.yield %x : f16
  } : !a
  %b = tensor.generate {
  ^bb0(%k: index, %j: index):
    %x = func.call @scattered(%k, %j) : (index, index) -> f16
    tensor.yield %x : f16
  } : !b
  %bias = tensor.generate {
  ^bb0(%j: index):
    %x = func.call @scattered(%j, %j) : (index, index) -> f16
    %wide = arith.extf %x : f16 to f32
    tensor.yield %wide : f32
  } : !bias
  %result = func.call @layer(%a, %b, %bias) : (!a, !b, !bias) -> !c
  %expected = func.call @layer_reference(%a, %b, %bias) : (!a, !b, !bias) -> !c
  affine.for %i = 0 to 128 {
    affine.for %j = 0 to 256 {
      %got = tensor.extract %result[%i, %j] : !c
      %want = tensor.extract %expected[%i, %j] : !c
      %same = arith.cmpf oeq, %got, %want : f32
      cf.assert %same, "layer differs from layer_reference"
    }
  }
  vector.print str "layer matches its reference\n"
  return
}
