// Pointers, and the accesses through them. A part of TritonOps.td.

class Tt_PointsTo<string value> : OptionalTypesMatchWith<"`" # value # "` is what `ptr` points to",
    "ptr", value, "::heddle::tt::pointeeOf($_self)">;

// Triton 3.6 spells its hints to the cache like this, and 3.9 as an attribute.
defvar Hints = (ins OptionalAttr<Tt_Cache>:$cache, OptionalAttr<Tt_Eviction>:$evict);
defvar HintsFormat = " oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict) attr-dict `:` ";

def Tt_AddPtrOp : Tt_Op<"addptr", "Moves pointers on by a number of elements",
                        [Pure, Elementwise, AllTypesMatch<["ptr", "result"]>]> {
  let arguments = (ins Tt_Pointers:$ptr, Tt_Integers:$offset);
  let results = (outs Tt_Pointers:$result);
  let assemblyFormat = "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)";
}

def Tt_LoadOp : Tt_Op<"load", "Reads through pointers. What is masked is `other`, or else undefined",
    [AttrSizedOperandSegments, MemoryEffects<[MemRead]>, Tt_MaskFits<"ptr">, Tt_PointsTo<"other">,
     TypesMatchWith<"the result is what `ptr` points to", "ptr", "result",
                    "::heddle::tt::pointeeOf($_self)">]> {
  let arguments = !con((ins Tt_Place:$ptr, Optional<Tt_Mask>:$mask, Optional<Tt_Any>:$other,
                            OptionalAttr<DenseI32ArrayAttr>:$boundaryCheck,
                            OptionalAttr<Tt_Padding>:$padding, OptionalAttr<BoolAttr>:$isVolatile),
                       Hints);
  let results = (outs Tt_Any:$result);
  let assemblyFormat =
      !strconcat("$ptr (`,` $mask^)? (`,` $other^)?", HintsFormat, "type($ptr)");
}

def Tt_StoreOp : Tt_Op<"store", "Writes through pointers, where the mask is true",
    [MemoryEffects<[MemWrite]>, Tt_MaskFits<"ptr">, Tt_PointsTo<"value">]> {
  let arguments = !con((ins Tt_Place:$ptr, Tt_Any:$value, Optional<Tt_Mask>:$mask,
                            OptionalAttr<DenseI32ArrayAttr>:$boundaryCheck), Hints);
  let assemblyFormat =
      !strconcat("$ptr `,` $value (`,` $mask^)?", HintsFormat, "type($ptr)");
}

defvar Ordered = (ins Tt_Order:$sem, Tt_Scope:$scope, Tt_Pointers:$ptr);
defvar Signature = " attr-dict `:` functional-type(operands, $result)";

def Tt_AtomicRmwOp : Tt_Op<"atomic_rmw", "Updates each element atomically, and gives its old value",
    [Tt_MaskFits<"ptr">, Tt_PointsTo<"value">, AllTypesMatch<["value", "result"]>]> {
  let arguments = !con((ins Tt_Update:$atomic_rmw_op), Ordered,
                       (ins Tt_Numbers:$value, Optional<Tt_Mask>:$mask));
  let results = (outs Tt_Numbers:$result);
  let assemblyFormat =
      !strconcat("$atomic_rmw_op `,` $sem `,` $scope `,` $ptr `,` $value (`,` $mask^)?", Signature);
}

def Tt_AtomicCasOp : Tt_Op<"atomic_cas", "Replaces each element that has the expected value",
    [Tt_PointsTo<"value">, AllTypesMatch<["expected", "value", "result"]>]> {
  let arguments = !con(Ordered, (ins Tt_Numbers:$expected, Tt_Numbers:$value));
  let results = (outs Tt_Numbers:$result);
  let assemblyFormat =
      !strconcat("$sem `,` $scope `,` $ptr `,` $expected `,` $value", Signature);
}

def Tt_AtomicLoadOp : Tt_Op<"atomic_load", "Reads each element atomically",
                            [Tt_MaskFits<"ptr">, Tt_PointsTo<"result">]> {
  let arguments = !con(Ordered, (ins Optional<Tt_Mask>:$mask));
  let results = (outs Tt_Numbers:$result);
  let assemblyFormat =
      !strconcat("$sem `,` $scope `,` $ptr (`,` $mask^)?", Signature);
}

def Tt_AtomicStoreOp : Tt_Op<"atomic_store", "Writes each element atomically",
                             [Tt_MaskFits<"ptr">, Tt_PointsTo<"value">]> {
  let arguments = !con(Ordered, (ins Tt_Numbers:$value, Optional<Tt_Mask>:$mask));
  let assemblyFormat = "$sem `,` $scope `,` $ptr `,` $value (`,` $mask^)? attr-dict `:` type($ptr)";
}

def Tt_AtomicPollOp : Tt_Op<"atomic_poll", "Waits until each element has the expected value",
    [Tt_PointsTo<"expected">, TypesMatchWith<"the result has an i1 for each element", "ptr", "result",
                                             "::heddle::tt::maskFor($_self)">]> {
  let arguments = !con(Ordered, (ins Tt_Integers:$expected, Optional<I64>:$timeout));
  let results = (outs Tt_Mask:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $expected (`timeout` $timeout^)? attr-dict `:` type($ptr) `,`
    type($expected) `->` type($result)
  }];
}

//===- Blocks of strided tensors ----------------------------------------------------------------===//

def Tt_MakeBlockPointerOp : Tt_Op<"make_tensor_ptr", "A pointer to a block of a strided tensor",
    [Pure, SameVariadicOperandSize, TypesMatchWith<"the base points to an element", "result", "base",
                                                   "::heddle::tt::elementPointerOf($_self)">]> {
  let arguments = (ins Tt_ElementPointer:$base, Variadic<I64>:$shape, Variadic<I64>:$strides,
                       Variadic<I32>:$offsets, DenseI32ArrayAttr:$order);
  let results = (outs Tt_BlockPointer:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` `,` `[` $offsets `]` attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Tt_AdvanceOp : Tt_Op<"advance", "Moves a block pointer along each axis",
                         [Pure, AllTypesMatch<["ptr", "result"]>]> {
  let arguments = (ins Tt_BlockPointer:$ptr, Variadic<I32>:$offsets);
  let results = (outs Tt_BlockPointer:$result);
  let assemblyFormat = "$ptr `,` `[` $offsets `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tt_MakeDescriptorOp : Tt_Op<"make_tensor_descriptor", "Describes a strided tensor",
                                [Pure, SameVariadicOperandSize]> {
  let arguments = (ins Tt_ElementPointer:$base, Variadic<I32>:$shape, Variadic<I64>:$strides,
                       OptionalAttr<Tt_Padding>:$padding);
  let results = (outs Tt_DescriptorType:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict `:` type($base) `,` type($result)
  }];
  let hasVerifier = 1;
}

class Tt_DescriptorOp<string mnemonic, string about, list<MemoryEffect> effects>
    : Tt_Op<mnemonic, about, [MemoryEffects<effects>]> {
  let hasVerifier = 1;
}

def Tt_DescriptorLoadOp : Tt_DescriptorOp<"descriptor_load",
    "Reads a block. What lies outside the tensor is padding", [MemRead]> {
  let arguments = !con((ins Tt_DescriptorType:$desc, Variadic<I32>:$indices), Hints);
  let results = (outs Tt_NumberTensor:$result);
  let assemblyFormat =
      !strconcat("$desc `[` $indices `]`", HintsFormat, "qualified(type($desc)) `->` type($result)");
}

defvar WritesBlock = "$desc `[` $indices `]` `,` $value attr-dict `:` qualified(type($desc)) `,` type($value)";

def Tt_DescriptorStoreOp : Tt_DescriptorOp<"descriptor_store",
    "Writes a block. What lies outside the tensor is dropped", [MemWrite]> {
  let arguments = (ins Tt_DescriptorType:$desc, Tt_NumberTensor:$value, Variadic<I32>:$indices);
  let assemblyFormat = WritesBlock;
}

def Tt_DescriptorReduceOp : Tt_DescriptorOp<"descriptor_reduce",
    "Updates a block, each element atomically", [MemRead, MemWrite]> {
  let arguments = (ins Tt_Reduction:$kind, Tt_DescriptorType:$desc, Tt_NumberTensor:$value,
                       Variadic<I32>:$indices);
  let assemblyFormat =
      !strconcat("$kind `,` ", WritesBlock);
}

def Tt_DescriptorGatherOp : Tt_DescriptorOp<"descriptor_gather", "Reads parts of some rows", [MemRead]> {
  let arguments = (ins Tt_DescriptorType:$desc, Tt_IntegerTensor:$rows, I32:$column);
  let results = (outs Tt_NumberTensor:$result);
  let assemblyFormat =
      !strconcat("$desc `[` $rows `,` $column `]`", Signature);
}

def Tt_DescriptorScatterOp : Tt_DescriptorOp<"descriptor_scatter", "Writes parts of some rows",
                                             [MemWrite]> {
  let arguments = (ins Tt_DescriptorType:$desc, Tt_IntegerTensor:$rows, I32:$column,
                       Tt_NumberTensor:$value);
  let assemblyFormat = "$desc `[` $rows `,` $column `]` `,` $value attr-dict `:` type(operands)";
}
