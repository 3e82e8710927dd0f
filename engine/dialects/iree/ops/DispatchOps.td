// What surrounds a dispatch that IREE has dumped.
include "dialects/iree/IreeBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar Container = [IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock, Symbol,
                    SymbolTable];

// The generic form passes no custom parser, so the verifier has to hold these.
class RecordAttr<string name> : ConfinedAttr<AnyAttr, [
    AttrConstraint<CPred<"bool(::heddle::iree::Record::from($_self, \"" # name # "\"))">,
                   "that is a #" # name>]>;
def ExecutableTarget : RecordAttr<"hal.executable.target">;
def PipelineLayout : RecordAttr<"hal.pipeline.layout">;

def Hal_ExecutableOp : Op<Hal_Dialect, "executable", Container> {
  let summary = "A dispatch, with a variant for each target";
  let arguments = (ins OptionalAttr<StrAttr>:$sym_visibility, SymbolNameAttr:$sym_name);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    `` custom<Visibility>($sym_visibility) $sym_name attr-dict-with-keyword $body
  }];
}

def Hal_VariantOp : Op<Hal_Dialect, "executable.variant", Container> {
  let summary = "A dispatch's code for one target";
  let arguments = (ins OptionalAttr<StrAttr>:$sym_visibility, SymbolNameAttr:$sym_name,
                       ExecutableTarget:$target, OptionalAttr<AnyAttr>:$objects,
                       OptionalAttr<AnyAttr>:$sources);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    `` custom<Visibility>($sym_visibility) $sym_name
    `target` `(` custom<Record>($target, "\"hal.executable.target\"") `)`
    (`objects` `(` $objects^ `)`)? (`sources` `(` $sources^ `)`)? attr-dict-with-keyword $body
  }];
}

def Hal_ExportOp : Op<Hal_Dialect, "executable.export", [IsolatedFromAbove, Symbol]> {
  let summary = "An entry point; its `count` region gives the grid";
  let arguments = (ins OptionalAttr<StrAttr>:$sym_visibility, SymbolNameAttr:$sym_name,
                       OptionalAttr<IndexAttr>:$ordinal, PipelineLayout:$layout);
  let regions = (region MaxSizedRegion<1>:$count);
  let assemblyFormat = [{
    `` custom<Visibility>($sym_visibility) $sym_name (`ordinal` `(` $ordinal^ `)`)?
    `layout` `(` custom<Record>($layout, "\"hal.pipeline.layout\"") `)`
    `` custom<Count>($count, attr-dict)
  }];
}

def Hal_HalReturnOp : Op<Hal_Dialect, "return", [Pure, Terminator]> {
  let summary = "Ends a region, and gives its results";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "($values^ `:` type($values))? attr-dict";
}

def Hal_SubspanOp : Op<Hal_Dialect, "interface.binding.subspan", [Pure, AttrSizedOperandSegments]> {
  let summary = "One of the dispatch's buffers, from a byte offset on";
  let arguments = (ins PipelineLayout:$layout, IndexAttr:$binding, Optional<Index>:$byte_offset,
                       Variadic<Index>:$dynamic_dims, OptionalAttr<IndexAttr>:$alignment,
                       OptionalAttr<I64Attr>:$descriptor_flags);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    `layout` `(` custom<Record>($layout, "\"hal.pipeline.layout\"") `)` `binding` `(` $binding `)`
    (`alignment` `(` $alignment^ `)`)? (`offset` `(` $byte_offset^ `)`)?
    (`flags` `(` custom<BindingFlags>($descriptor_flags)^ `)`)?
    attr-dict `:` qualified(type($result)) (`` `{` $dynamic_dims^ `}`)?
  }];
  let hasVerifier = 1;
}

def Hal_ConstantLoadOp : Op<Hal_Dialect, "interface.constant.load", [Pure]> {
  let summary = "One of the 32-bit constants that the dispatch is called with";
  let arguments = (ins PipelineLayout:$layout, IndexAttr:$ordinal, OptionalAttr<IndexAttr>:$alignment,
                       OptionalAttr<ArrayAttr>:$values);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    `layout` `(` custom<Record>($layout, "\"hal.pipeline.layout\"") `)` `ordinal` `(` $ordinal `)`
    (`alignment` `(` $alignment^ `)`)? (`values` `(` $values^ `)`)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

class WorkgroupQuery<string what, string brief>
    : Op<Hal_Dialect, "interface.workgroup." # what, [Pure]> {
  let summary = brief;
  let arguments = (ins IndexAttr:$dimension, OptionalAttr<IndexAttr>:$upper_bound);
  let results = (outs Index:$result);
  let assemblyFormat = [{
    `[` $dimension `]` (`upper_bound` $upper_bound^)? attr-dict `:` type($result)
  }];
}
def Hal_WorkgroupIdOp : WorkgroupQuery<"id", "The workgroup's place along a dimension of the grid">;
def Hal_WorkgroupCountOp : WorkgroupQuery<"count", "The grid's size along a dimension">;

def DispatchTensor : Type<CPred<"::llvm::isa<::heddle::iree::DispatchTensorType>($_self)">,
                          "!iree_tensor_ext.dispatch.tensor", "::heddle::iree::DispatchTensorType">;

defvar Slice = (ins Variadic<Index>:$dynamic_dims, Variadic<Index>:$offsets, Variadic<Index>:$sizes,
                    Variadic<Index>:$strides, DenseI64ArrayAttr:$static_offsets,
                    DenseI64ArrayAttr:$static_sizes, DenseI64ArrayAttr:$static_strides);
defvar SliceFormat = [{
  `,` `offsets` `=` custom<DynamicIndexList>($offsets, $static_offsets)
  `,` `sizes` `=` custom<DynamicIndexList>($sizes, $static_sizes)
  `,` `strides` `=` custom<DynamicIndexList>($strides, $static_strides) attr-dict `:`
}];
defvar BindingFormat = " qualified(type($binding)) (`` `{` $dynamic_dims^ `}`)? ";

def TensorExt_TensorLoadOp : Op<TensorExt_Dialect, "dispatch.tensor.load",
    [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "A slice of a binding, as a tensor";
  let arguments = !con((ins DispatchTensor:$binding), Slice);
  let results = (outs AnyRankedTensor:$tensor);
  let assemblyFormat = !strconcat("$binding", SliceFormat, BindingFormat, "`->` type($tensor)");
  let hasVerifier = 1;
}

def TensorExt_TensorStoreOp : Op<TensorExt_Dialect, "dispatch.tensor.store",
    [AttrSizedOperandSegments]> {
  let summary = "Writes a tensor into a slice of a binding";
  let arguments = !con((ins AnyRankedTensor:$tensor, DispatchTensor:$binding), Slice);
  let assemblyFormat =
      !strconcat("$tensor `,` $binding", SliceFormat, "type($tensor) `->`", BindingFormat);
  let hasVerifier = 1;
}

class WorkgroupCount<string from> : Op<TensorExt_Dialect, "dispatch.workgroup_count_from_" # from,
    [Pure]> {
  let summary = "Stands for the grid that tiling will arrive at";
  let arguments = (ins Variadic<Index>:$workload);
  let results = (outs Index:$x, Index:$y, Index:$z);
  let assemblyFormat = "`` custom<Workload>($workload) attr-dict";
}
def TensorExt_CountFromSliceOp : WorkgroupCount<"slice">;

def TensorExt_CountSplitReductionOp
    : Op<TensorExt_Dialect, "dispatch.workgroup_count_split_reduction_modifier", [Pure]> {
  let summary = "Multiplies the number of workgroups by the parts of a split reduction";
  let arguments = (ins Index:$x, Index:$y, Index:$z, Variadic<Index>:$workload);
  let results = (outs Index:$result_x, Index:$result_y, Index:$result_z);
  let assemblyFormat = "`workgroups` `(` $x `,` $y `,` $z `)` `workload` `(` $workload `)` attr-dict";
}
def TensorExt_CountFromDagRootOp : WorkgroupCount<"dag_root">;

def TensorExt_WorkloadOrdinalOp : Op<TensorExt_Dialect, "dispatch.workload.ordinal", [Pure]> {
  let summary = "Returns its operand, and ties it to an argument of the export's `count` region";
  let arguments = (ins Index:$value, IndexAttr:$ordinal);
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict $value `,` $ordinal `:` type($value)";
}

def Util_AssumeIntOp : Op<Util_Dialect, "assume.int", [Pure]> {
  let summary = "Returns its operands, with promises of their ranges and divisors";
  let arguments = (ins Variadic<AnySignlessIntegerOrIndex>:$values, ArrayAttr:$assumptions);
  let results = (outs Variadic<AnyType>:$promised);
  let assemblyFormat = [{
    custom<Assumptions>($values, $assumptions) `:` custom<SameTypes>(type($values), type($promised))
    attr-dict
  }];
  let hasVerifier = 1;
}

def Util_OptimizationBarrierOp : Op<Util_Dialect, "optimization_barrier"> {
  let summary = "Returns its operands, and hides them from the optimizer";
  let arguments = (ins Variadic<AnyType>:$values);
  let results = (outs Variadic<AnyType>:$hidden);
  let assemblyFormat = [{
    attr-dict ($values^ `:` custom<SameTypes>(type($values), type($hidden)))?
  }];
}
