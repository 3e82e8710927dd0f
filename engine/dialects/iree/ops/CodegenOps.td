// The ops of iree_gpu, iree_codegen and iree_linalg_ext.
include "dialects/iree/IreeBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/ParallelCombiningOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class YieldLike<Dialect owner, string mnemonic, list<Trait> traits = []>
    : Op<owner, mnemonic, traits # [Pure, Terminator]> {
  let summary = "Ends a region, and gives its results";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* With no values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def IreeGpu_GpuYieldOp : YieldLike<IreeGpu_Dialect, "yield", [HasParent<"BarrierRegionOp">]>;
def IreeCodegen_CodegenYieldOp : YieldLike<IreeCodegen_Dialect, "yield">;
def LinalgExt_LinalgExtYieldOp : YieldLike<LinalgExt_Dialect, "yield">;

def IreeGpu_BarrierRegionOp : Op<IreeGpu_Dialect, "barrier_region",
    [RecursiveMemoryEffects, SingleBlockImplicitTerminator<"GpuYieldOp">]> {
  let summary = "Runs a region between two barriers";
  let description = [{
    All workers wait for the inputs, run the body, and wait for the results. It appears where a
    loop that writes shared memory is fused into one that reads it.

    ```mlir
    %s = iree_gpu.barrier_region ins(%shared : tensor<64xf32>) {
    ^bb0(%t: tensor<64xf32>):
      %w = tensor.insert %v into %t[%id] : tensor<64xf32>
      iree_gpu.yield %w : tensor<64xf32>
    } : tensor<64xf32>
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`ins` `(` $inputs^ `:` type($inputs) `)`)? $region attr-dict (`:` type($outputs)^)?
  }];
  let hasRegionVerifier = 1;
}

def IreeGpu_ValueBarrierOp : Op<IreeGpu_Dialect, "value_barrier", [Pure]> {
  let summary = "Waits until all workers have written these tensors, or have these vectors";
  let description = [{
    It returns its inputs without a copy. Outside parallel code it does nothing.
  }];
  let arguments = (ins Variadic<AnyTypeOf<[AnyRankedTensor, AnyVectorOfAnyRank]>>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
  let assemblyFormat = "$inputs attr-dict `:` custom<SameTypes>(type($inputs), type($outputs))";
  let hasVerifier = 1;
}

def IreeGpu_BufferResourceCastOp : Op<IreeGpu_Dialect, "buffer_resource_cast",
    [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Asks for a tensor to be read through an AMD buffer resource";
  let description = [{
    It returns its input. The optional stride, in bytes, turns on the swizzling of cache lines.
  }];
  let arguments = (ins AnyRankedTensor:$input, Optional<Index>:$cache_swizzle_stride);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $input (`cacheSwizzleStride` `(` $cache_swizzle_stride^ `)`)? attr-dict `:` type($input)
  }];
}

def TensorOrMemRef : AnyTypeOf<[AnyRankedTensor, AnyMemRef]>;

def IreeGpu_CoalescedGatherDmaOp : Op<IreeGpu_Dialect, "coalesced_gather_dma",
    [DeclareOpInterfaceMethods<ParallelCombiningOpInterface, ["getIteratingParent"]>]> {
  let summary = "The lanes of a subgroup together copy or gather into a destination";
  let description = [{
    Index vectors address the leading dimensions of the source; without them it is a copy. On
    tensors it belongs in `scf.forall.in_parallel`. This one sets `%to[i, j] = %table[%rows[i], j]`:

    ```mlir
    iree_gpu.coalesced_gather_dma %table[%rows] into %to lane(%lane)
      : memref<1000x64xf32>, vector<8xi32>, memref<8x64xf32, #gpu.address_space<workgroup>>, index
    ```

    Along a dimension that `in_bounds` marks false, what lies past the source's end reads as zero.
  }];
  let arguments = (ins TensorOrMemRef:$source, Variadic<AnyShaped>:$indices, TensorOrMemRef:$init,
                       Index:$lane, OptionalAttr<BoolArrayAttr>:$in_bounds);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let assemblyFormat = [{
    $source (`[` $indices^ `]`)? `into` $init `lane` `(` $lane `)` (`in_bounds` $in_bounds^)?
    attr-dict `:` type(operands) (`->` type($result)^)?
  }];
  let hasVerifier = 1;
}

def IreeCodegen_InnerTiledOp : Op<IreeCodegen_Dialect, "inner_tiled",
    [Pure, AttrSizedOperandSegments]> {
  let summary = "A contraction whose scalars are whole tiles of a matrix instruction";
  let description = [{
    The indexing maps cover each operand's leading dimensions, and the rest are its inner tile.
    `kind` names the instruction, `semantics` says whether a tile is the subgroup's or one lane's,
    and `permutations` may reorder the dimensions of each tile.

    ```mlir
    %d = iree_codegen.inner_tiled ins(%a, %b) outs(%c) {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                       affine_map<(m, n, k) -> (m, n)>],
      iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>,
                        #linalg.iterator_type<reduction>],
      kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>,
      semantics = #iree_gpu.mma_semantics<distributed = false, opaque = false>
    } : tensor<2x6x32x8xf16>, tensor<6x3x8x32xf16> into tensor<2x3x32x32xf32>
    ```
  }];
  let arguments = (ins Variadic<AnyTypeOf<[AnyRankedTensor, AnyVectorOfAnyRank]>>:$inputs,
                       Variadic<AnyTypeOf<[AnyRankedTensor, AnyVectorOfAnyRank]>>:$outputs,
                       AffineMapArrayAttr:$indexing_maps, ArrayAttr:$iterator_types, AnyAttr:$kind,
                       OptionalAttr<AnyAttr>:$semantics, OptionalAttr<ArrayAttr>:$permutations);
  let results = (outs Variadic<AnyType>:$sums);
  let assemblyFormat = [{
    `ins` `(` $inputs `)` `outs` `(` $outputs `)` `` custom<Attributes>(attr-dict)
    `:` type($inputs) `into` custom<SameTypes>(type($outputs), type($sums))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// What follows the op's earlier name, iree_gpu.multi_mma.
    static ::mlir::ParseResult parseMultiMma(::mlir::OpAsmParser &, ::mlir::OperationState &);
    /// Whether the tiles are one lane's. Before 2026 that was told from their size.
    bool isDistributed();
    /// The dimensions of an operand that its map does not cover.
    ::llvm::ArrayRef<int64_t> getInnerShape(size_t operand);
  }];
}

def IreeCodegen_LoadFromBufferOp : Op<IreeCodegen_Dialect, "load_from_buffer"> {
  let summary = "The contents of a buffer, as a tensor";
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$buffer);
  let results = (outs AnyRankedTensor:$tensor);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `->` type($tensor)";
  let hasVerifier = 1;
}

def IreeCodegen_StoreToBufferOp : Op<IreeCodegen_Dialect, "store_to_buffer"> {
  let summary = "Writes a tensor into a buffer";
  let arguments = (ins AnyRankedTensor:$tensor, Arg<AnyMemRef, "", [MemWrite]>:$buffer);
  let assemblyFormat = "$tensor `,` $buffer attr-dict `:` type($tensor) `into` type($buffer)";
  let hasVerifier = 1;
}

def IreeCodegen_DispatchConfigOp : Op<IreeCodegen_Dialect, "dispatch_config", [IsolatedFromAbove]> {
  let summary = "How a function is launched: its region gives the grid";
  let arguments = (ins FlatSymbolRefAttr:$function_ref,
                       OptionalAttr<DenseI64ArrayAttr>:$workgroup_size,
                       OptionalAttr<I64Attr>:$subgroup_size);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $function_ref (`workgroup_size` `=` $workgroup_size^)? (`subgroup_size` `=` $subgroup_size^)?
    $body attr-dict-with-keyword
  }];
}

class MappedStore<string mnemonic> : Op<LinalgExt_Dialect, mnemonic,
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Writes each element of the input to the place that a region computes";
  let description = [{
    The region takes an element's indices, and yields its indices in the output and whether to
    write it. IREE 3.10 calls the op `map_scatter`, and later versions `map_store`.
  }];
  let arguments = (ins AnyShaped:$input, AnyShaped:$output);
  let results = (outs Variadic<AnyRankedTensor>:$tensors);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    attr-dict $input `into` $output $region `:` type($input) `into` type($output)
    (`->` type($tensors)^)?
  }];
}

def LinalgExt_MapScatterOp : MappedStore<"map_scatter">;
def LinalgExt_MapStoreOp : MappedStore<"map_store">;

class IndexedBase<string mnemonic> : Op<LinalgExt_Dialect, mnemonic,
    [AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = (ins Variadic<AnyShaped>:$inputs, Variadic<AnyShaped>:$outputs,
                       DenseI64ArrayAttr:$dimension_map, OptionalAttr<BoolAttr>:$unique_indices);
  let results = (outs Variadic<AnyRankedTensor>:$tensors);
  let regions = (region MaxSizedRegion<1>:$region);
  let assemblyFormat = [{
    `` custom<Attributes>(attr-dict) `dimension_map` `=` $dimension_map
    (`unique_indices` `(` $unique_indices^ `)`)? `ins` `(` $inputs `:` type($inputs) `)`
    `outs` `(` $outputs `:` type($outputs) `)` ($region^)? (`->` type($tensors)^)?
  }];
}

def LinalgExt_ScatterOp : IndexedBase<"scatter"> {
  let summary = "Combines slices of the first input with those of the output that the second indexes";
  let description = [{
    Component i of an index addresses the output's dimension `dimension_map[i]`. The region takes
    the new element and the old one. With `unique_indices(false)` the slices are taken in order.
  }];
}

def LinalgExt_GatherOp : IndexedBase<"gather"> {
  let summary = "The slices of the first input that the second indexes";
}

def LinalgExt_ScanOp : Op<LinalgExt_Dialect, "scan",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Running totals along a dimension, which a region computes";
  let description = [{
    The region takes the total so far and the next element. The second output lacks the dimension.
    It gives an exclusive scan its first element, and gets each line's last one.
  }];
  let arguments = (ins TensorOrMemRef:$input, TensorOrMemRef:$output, TensorOrMemRef:$accumulator,
                       I64Attr:$dimension, BoolAttr:$inclusive);
  let results = (outs Variadic<AnyRankedTensor>:$tensors);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    attr-dict `dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)`
    `ins` `(` $input `:` type($input) `)`
    `outs` `(` $output `,` $accumulator `:` type($output) `,` type($accumulator) `)`
    $region (`->` type($tensors)^)?
  }];
  let hasVerifier = 1;
}

def LinalgExt_SortOp : Op<LinalgExt_Dialect, "sort",
    [AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Sorts arrays together along a dimension";
  let description = [{
    The region takes two elements of each array, and yields whether the first goes before the
    second. Without inputs, as in IREE 3.10, it sorts the outputs. Heddle's sort is always stable.
  }];
  let arguments = (ins Variadic<TensorOrMemRef>:$inputs, Variadic<TensorOrMemRef>:$outputs,
                       I64Attr:$dimension, OptionalAttr<BoolAttr>:$is_stable);
  let results = (outs Variadic<AnyRankedTensor>:$tensors);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    attr-dict `dimension` `(` $dimension `)` (`is_stable` `(` $is_stable^ `)`)?
    (`ins` `(` $inputs^ `:` type($inputs) `)`)? `outs` `(` $outputs `:` type($outputs) `)`
    $region (`->` type($tensors)^)?
  }];
  let hasVerifier = 1;
}

class AttentionBase<string mnemonic> : Op<LinalgExt_Dialect, mnemonic,
    [AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyShaped>:$outputs,
                       AffineMapArrayAttr:$indexing_maps,
                       OptionalAttr<DictionaryAttr>:$decomposition_config);
  let results = (outs Variadic<AnyRankedTensor>:$tensors);
  let regions = (region MaxSizedRegion<1>:$region);
  let assemblyFormat = [{
    `` custom<Attributes>(attr-dict) `ins` `(` $inputs `:` type($inputs) `)`
    `outs` `(` $outputs `:` type($outputs) `)` ($region^)? (`->` type($tensors)^)?
  }];
  let hasVerifier = 1;
}

def LinalgExt_AttentionOp : AttentionBase<"attention"> {
  let summary = "softmax(scale * Q * transpose(K) + mask) * V";
  let description = [{
    The inputs are Q, K, V, the scale and optionally a mask, and there is an indexing map for each
    and for the output. The region may change each score before the softmax. `decomposition_config`
    holds the attributes of the two matmuls, as `qk_attrs` and `pv_attrs`.
  }];
}

def LinalgExt_OnlineAttentionOp : AttentionBase<"online_attention"> {
  let summary = "Attention that carries each row's maximum and sum, and leaves the division undone";
}
