// The manual of IREE's attributes. No code is generated from it: RecordTable.cpp has their syntax.
include "dialects/iree/IreeBase.td"

class Documented<Dialect owner, string spelling, string brief, code text = "">
    : AttrDef<owner, NAME> {
  let mnemonic = spelling;
  let summary = brief;
  let description = text;
}

def GpuLoweringConfig : Documented<IreeGpu_Dialect, "lowering_config",
    "How one op is tiled over workgroups, subgroups and threads", [{
  A tile list has one entry for each loop of the op, and 0 leaves a loop whole. `workgroup` always
  counts elements. Under TileAndFuse with an `mma_kind`, `subgroup` and `reduction` count intrinsics
  along the innermost m, n and k; under VectorDistribute everything counts elements.

  ```mlir
  #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
    workgroup = [64, 128, 0], subgroup = [2, 4, 0], reduction = [0, 0, 4], promote_operands = [0, 1]}>
  ```
}]>;
def MmaLayout : Documented<IreeGpu_Dialect, "mma_layout", "A matrix instruction", [{
  `#iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>`. With `col_major = true` the accumulator is
  transposed, by exchanging A and B in the instruction.
}]>;
def VirtualMmaLayout : Documented<IreeGpu_Dialect, "virtual_mma_layout",
    "One or two matrix instructions with k renumbered", [{
  `#iree_gpu.virtual_mma_layout<VMFMA_F32_16x16x32_F16>`. It allows wider reads of shared memory, or
  lets one product's result feed the next as it lies.
}]>;
def ScaledMmaLayout : Documented<IreeGpu_Dialect, "scaled_mma_layout",
    "A matrix instruction with a scale for each 32 elements along k", [{
  It takes `intrinsic`, `lhs_elem_type`, `rhs_elem_type` and `acc_elem_type`. The operands come in
  the order lhs, rhs, lhs scale, rhs scale, accumulator.
}]>;
def DataTiledMmaLayout : Documented<IreeGpu_Dialect, "data_tiled_mma_layout",
    "A block of matrix instructions whose operands are stored in the order that lanes read them">;
def DataTiledScaledMmaLayout : Documented<IreeGpu_Dialect, "data_tiled_scaled_mma_layout",
    "A block of scaled matrix instructions, stored in the order that lanes read them">;
def MmaSemantics : Documented<IreeGpu_Dialect, "mma_semantics",
    "What the inner tiles of an inner_tiled op are", [{
  With `distributed = true` they are one lane's vectors, and otherwise the subgroup's matrices. With
  `opaque = true` only their element counts have to fit the instruction.
}]>;
def PipelineOptions : Documented<IreeGpu_Dialect, "pipeline_options",
    "Switches of a GPU pipeline", [{
  - `prefetch_num_stages`: 2 or more overlaps the copies into shared memory with the arithmetic.
  - `no_reduce_shared_memory_bank_conflicts`: leaves out the 64 bits of padding after each row.
  - `use_igemm_convolution`: tile lists then refer to the loops of the convolution's matmul.
  - `reorder_workgroups_strategy`: `<None>` or `<Transpose>`.
}]>;
def ReorderWorkgroups : Documented<IreeGpu_Dialect, "reorder_workgroups_strategy",
    "The order in which workgroups take their tiles: None or Transpose">;
def ConditionalTranspose : Documented<IreeGpu_Dialect, "conditional_transpose",
    "Orders workgroups for the caches of <XCDs, compute units in each>">;
def DerivedThreadConfig : Documented<IreeGpu_Dialect, "derived_thread_config",
    "Spreads a copy over all threads of the workgroup, in vectors as wide as fit">;
def UseGlobalLoadDma : Documented<IreeGpu_Dialect, "use_global_load_dma",
    "Copies from global to shared memory without passing through registers">;
def PromoteWithCacheSwizzle : Documented<IreeGpu_Dialect, "promote_with_cache_swizzle",
    "Promotes an operand, reading it through a buffer resource that swizzles cache lines">;
def SwizzleOperand : Documented<IreeGpu_Dialect, "swizzle_operand",
    "Promotes an operand into swizzled shared memory">;
def GpuPipeline : Documented<IreeGpu_Dialect, "pipeline",
    "An LLVMGPU pipeline, as IREE spells it from 3.11 on">;
def LaneId : Documented<IreeGpu_Dialect, "lane_id", "Maps a loop of an scf.forall to lanes">;
def GpuTarget : Documented<IreeGpu_Dialect, "target", "A GPU, as IREE describes it", [{
  `wgp` gives the limits and instructions of one compute unit, and `chip` how many units there are.
  Heddle checks configs against these figures, and not against its own table.
}]>;
def TargetWgp : Documented<IreeGpu_Dialect, "target_wgp",
    "The limits and instructions of one compute unit">;
def TargetChip : Documented<IreeGpu_Dialect, "target_chip", "The size and speed of one product">;

def TranslationInfo : Documented<IreeCodegen_Dialect, "translation_info",
    "The pipeline and the workgroup of a function", [{
  ```mlir
  #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [256, 1, 1]
    subgroup_size = 64, {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2>}>
  ```
}]>;
def CompilationInfo : Documented<IreeCodegen_Dialect, "compilation_info",
    "A lowering config and a translation info together, on an op", [{
  IREE ignores it if the function already has a `translation_info`.
}]>;
def CodegenLoweringConfig : Documented<IreeCodegen_Dialect, "lowering_config",
    "Tile sizes by position: the first level is the workgroup's">;
def DenormalFpMath : Documented<IreeCodegen_Dialect, "denormal_fp_math",
    "What happens to denormal floats: none, \"preserve-sign\" or \"positive-zero\"">;
def UkernelDescriptor : Documented<IreeCodegen_Dialect, "ukernel_descriptor",
    "Asks for an op to be replaced by a named kernel, on tensors, on buffers or in bitcode">;
def WorkgroupMapping : Documented<IreeCodegen_Dialect, "workgroup_mapping",
    "Maps a loop of an scf.forall to a dimension of the grid", [{
  The dimensions are `x`, `y` and `z`. Further loops share z, as `z:1`, `z:2` and so on.
}]>;

def ExecutableTarget : Documented<Hal_Dialect, "executable.target",
    "A back end, a binary format and their settings, among which is the GPU">;
def PipelineLayout : Documented<Hal_Dialect, "pipeline.layout",
    "The constants and the buffers that a dispatch is called with">;
