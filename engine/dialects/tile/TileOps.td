#ifndef HEDDLE_TILE_OPS
#define HEDDLE_TILE_OPS

include "dialects/tile/Emitter.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Registers : StaticShapeTensorOf<[AnyInteger, AnyFloat, Index]>;
def Tile_Memory : MemRefOf<[AnyInteger, AnyFloat]>;
def Tile_Buffer : StaticShapeMemRefOf<[AnyInteger, AnyFloat]>;

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

// An op of a team. `by warp`, straight after its name, picks one other than the whole block.
class Tile_TeamOp<string mnemonic, dag operands, string format, list<Trait> traits = [],
                  dag options = (ins)>
    : Tile_Op<mnemonic, traits # [Tile_TileOpInterface]> {
  let arguments = !con(operands,
                       (ins DefaultValuedAttr<Tile_ScopeAttr, "::heddle::tile::Scope::Cta">:$scope),
                       options);
  let assemblyFormat = "(`by` $scope^)? " # format;
  let hasVerifier = 1;
}

//===- Memory -----------------------------------------------------------------------------------===//

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer in workgroup memory";
  let description = [{
    One buffer for the whole block. Buffers whose lifetimes do not overlap share memory. If only
    tile ops use it, it is swizzled against bank conflicts; otherwise it is row-major.

    ```mlir
    %stage = tile.alloc : memref<128x64xbf16, #gpu.address_space<workgroup>>
    ```
  }];
  let arguments = (ins OptionalAttr<Tile_LayoutAttr>:$layout);
  let results = (outs Res<Tile_Buffer, "", [MemAlloc<AutomaticAllocationScopeResource>]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_SlotOp : Tile_Op<"slot", [Pure]> {
  let summary = "One of several buffers that were allocated together";
  let description = [{
    Drops the first dimension of a `tile.alloc`, and keeps its swizzle.

    ```mlir
    %stage = tile.slot %ring[%i] : !three_stages to !stage
    ```
  }];
  let arguments = (ins Tile_Buffer:$ring, Index:$index);
  let results = (outs Tile_Buffer:$result);
  let assemblyFormat = "$ring `[` $index `]` attr-dict `:` type($ring) `to` type($result)";
  let hasVerifier = 1;
}

def Tile_CopyOp : Tile_TeamOp<"copy",
    (ins Arg<Tile_Memory, "", [MemRead]>:$source, Variadic<Index>:$sourceIndices,
         Arg<Tile_Memory, "", [MemWrite]>:$target, Variadic<Index>:$targetIndices,
         UnitAttr:$async),
    [{(`async` $async^)? $source (`[` $sourceIndices^ `]`)? `to` $target (`[` $targetIndices^ `]`)?
      attr-dict `:` type($source) `to` type($target)}],
    [AttrSizedOperandSegments]> {
  let summary = "Copies a tile from one memory to another";
  let description = [{
    The side without indices is the whole tile. On the other side the indices give its first
    element, and the tile covers the last dimensions. Elements outside the source read as zero,
    and those outside the target are dropped. An `async` copy is complete only after a
    `tile.commit` and a `tile.wait`.

    ```mlir
    tile.copy %a[%row, %k] to %stage : memref<?x?xbf16> to !stage
    ```
  }];
  let extraClassDeclaration = [{
    llvm::ArrayRef<int64_t> getTileShape() {
      return (getTargetIndices().empty() ? getTarget() : getSource()).getType().getShape();
    }
  }];
}

def Tile_CommitOp : Tile_Op<"commit"> {
  let summary = "Closes a group of asynchronous copies";
  let description = "The group holds every `tile.copy async` since the last commit, or none.";
  let assemblyFormat = "attr-dict";
}

def Tile_WaitOp : Tile_Op<"wait"> {
  let summary = "Waits for groups of asynchronous copies";
  let description = "`tile.wait 2` returns once all but the two newest groups are complete.";
  let arguments = (ins ConfinedAttr<I32Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def Tile_BarrierOp : Tile_TeamOp<"barrier", (ins), "attr-dict"> {
  let summary = "Waits for the whole team, and makes its writes visible to it";
  let description = "Heddle inserts these wherever a tile op shares memory with another op.";
}

def Tile_FillOp : Tile_TeamOp<"fill",
    (ins AnyType:$value, Arg<Tile_Buffer, "", [MemWrite]>:$target),
    "$value `to` $target attr-dict `:` type($target)",
    [TypesMatchWith<"the value is an element", "target", "value",
                    "llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "Sets every element of a buffer";
  let description = "For a tile in registers, use `arith.constant` or `tensor.splat`.";
}

def Tile_LoadOp : Tile_TeamOp<"load",
    (ins Arg<Tile_Memory, "", [MemRead]>:$source, Variadic<Index>:$indices,
         Optional<AnyType>:$padding),
    [{$source (`[` $indices^ `]`)? (`else` $padding^)? attr-dict `:` type($source) `to`
      type($result)}],
    [AttrSizedOperandSegments,
     OptionalTypesMatchWith<"the padding is an element", "result", "padding",
                            "llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "Reads a tile into registers";
  let description = [{
    The indices give the tile's first element, and it covers the last dimensions. Elements
    outside the source take the value after `else`, or zero.

    ```mlir
    %t = tile.load %x[%row, %c0] else %minus_inf : memref<?x?xf32> to tensor<4x1024xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
}

class Tile_WriteOp<string mnemonic, list<MemoryEffect> effects> : Tile_TeamOp<mnemonic,
    (ins Tile_Registers:$value, Arg<Tile_Memory, "", effects>:$target, Variadic<Index>:$indices),
    "$value `to` $target (`[` $indices^ `]`)? attr-dict `:` type($value) `to` type($target)">;

def Tile_StoreOp : Tile_WriteOp<"store", [MemWrite]> {
  let summary = "Writes a tile from registers to memory";
  let description = [{
    Elements outside the target are dropped.

    ```mlir
    tile.store %t to %c[%row, %col] : tensor<128x256xbf16> to memref<?x?xbf16>
    ```
  }];
}

def Tile_AtomicAddOp : Tile_WriteOp<"atomic_add", [MemRead, MemWrite]> {
  let summary = "Adds a tile to memory, each element atomically";
  let description = "Written like `tile.store`. Elements outside the target are dropped.";
}

//===- Registers --------------------------------------------------------------------------------===//

def Tile_MmaOp : Tile_TeamOp<"mma",
    (ins AnyTypeOf<[Tile_Buffer, Tile_Registers]>:$a, AnyTypeOf<[Tile_Buffer, Tile_Registers]>:$b,
         Tile_Registers:$accumulator, Variadic<Tile_Registers>:$scales,
         UnitAttr:$transposeA, UnitAttr:$transposeB, UnitAttr:$tf32,
         OptionalAttr<StrAttr>:$intrinsic, OptionalAttr<DenseI64ArrayAttr>:$warps,
         UnitAttr:$m_first, UnitAttr:$fast_accum),
    [{(`transposed` $transposeA^)? $a `,` (`transposed` $transposeB^)? $b `,` $accumulator
      (`scaled` `by` $scales^)? attr-dict `:` type($a) `,` type($b) (`,` type($scales)^)?
      `->` type($result)}],
    [AllTypesMatch<["accumulator", "result"]>,
     DeclareOpInterfaceMethods<MemoryEffectsOpInterface>],
    (ins UnitAttr:$int4)> {
  let summary = "Multiplies two tiles and adds a third";
  let description = [{
    A is M×K and B is K×N, each in workgroup memory or in registers; a `transposed` one is stored
    the other way round. Signless integers count as signed.

    ```mlir
    %next = tile.mma %q, transposed %k, %sum : !queries, !keys -> tensor<64x32xf32>
    ```

    Heddle picks the `intrinsic` and the grid of `warps`, rows by columns, unless they are given.
    Warps are numbered down the columns, or with `m_first` along the rows. `tf32` lets f32
    operands be rounded to tf32, so that NVIDIA's tensor cores can take them. With `int4`, each i8
    holds two signed 4-bit values along K.

    The fp8 tensor cores of Ada and Hopper add with 14 bits, so their partial sums are promoted to
    the f32 accumulator at least every 128 products. `fast_accum` leaves that out, and its error
    grows with K.

    Block scales multiply each run of elements along K by a number of its own, as in MXFP8, MXFP4
    and NVFP4. A's are M×S and B's are N×S, where S divides K, in `f8E8M0FNU` or `f8E4M3FN`. The
    operands are then fp8, or `i8` with two `f4E2M1FN` along K in each, the first in the low bits.
    A target without such an instruction multiplies them in bf16.

    ```mlir
    %next = tile.mma %a, transposed %b, %sum scaled by %sa, %sb
        : !fp4, !fp4, !scales, !scales -> tensor<128x128xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
  let extraClassDeclaration = [{
    int64_t getM() { return getType().getDimSize(0); }
    int64_t getN() { return getType().getDimSize(1); }
    int64_t getK() {
      return llvm::cast<mlir::ShapedType>(getA().getType()).getDimSize(getTransposeA() ? 0 : 1);
    }
    /// How many fp4 values an element of A or B holds: 2, or else 1 for any other.
    int64_t packingOf(mlir::Value operand) {
      bool holdsBytes = llvm::cast<mlir::ShapedType>(operand.getType()).getElementType().isInteger(8);
      return !getScales().empty() && holdsBytes ? 2 : 1;
    }
    /// The values along K that share a scale.
    int64_t getScaleBlock() {
      return getK() * packingOf(getA()) /
             llvm::cast<mlir::ShapedType>(getScales().front().getType()).getDimSize(1);
    }
  }];
}

def Tile_IotaOp : Tile_TeamOp<"iota", (ins I64Attr:$axis),
    "`along` $axis attr-dict `:` type($result)", [Pure]> {
  let summary = "Each element's own index along an axis";
  let description = "`%columns = tile.iota along 1 : tensor<64x64xi32>`";
  let results = (outs StaticShapeTensorOf<[AnySignlessInteger, Index]>:$result);
}

def Tile_BroadcastOp : Tile_TeamOp<"broadcast", (ins Tile_Registers:$source, I64Attr:$axis),
    "$source `along` $axis attr-dict `:` type($source) `to` type($result)", [Pure]> {
  let summary = "Repeats a tile along a new axis";
  let description = [{
    ```mlir
    %wide = tile.broadcast %row_max along 1 : tensor<64xf32> to tensor<64x128xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_ReduceOp : Tile_TeamOp<"reduce",
    (ins Tile_CombinerAttr:$combiner, Tile_Registers:$source, I64Attr:$axis),
    "$combiner $source `along` $axis attr-dict `:` type($source) `to` type($result)",
    [NoMemoryEffect]> {
  let summary = "Joins the elements along an axis";
  let description = [{
    With `add`, `mul`, `max` or `min`, in no fixed order. Integers count as signed, and `max` and
    `min` skip NaNs. A tile with one axis gives a scalar, which every thread of the team gets.

    ```mlir
    %row_max = tile.reduce max %scores along 1 : tensor<64x128xf32> to tensor<64xf32>
    ```
  }];
  let results = (outs AnyType:$result);
}

def Tile_TransposeOp : Tile_TeamOp<"transpose", (ins Tile_Registers:$source),
    "$source attr-dict `:` type($source) `to` type($result)", [Pure]> {
  let summary = "Exchanges the two axes of a tile";
  let description = "No element moves between threads: only the layout changes.";
  let results = (outs Tile_Registers:$result);
}

def Tile_ConvertLayoutOp : Tile_TeamOp<"convert_layout", (ins Tile_Registers:$source),
    "$source attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect],
    (ins UnitAttr:$if_needed)> {
  let summary = "The same tile, in another layout";
  let description = [{
    Layout inference inserts these where two ops disagree. With `if_needed`, it gives both sides
    one layout where it can.
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_ReshapeOp : Tile_TeamOp<"reshape", (ins Tile_Registers:$source),
    "$source attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect],
    (ins OptionalAttr<Tile_LayoutAttr>:$order)> {
  let summary = "The same elements, in another shape";
  let description = [{
    The source is read in row-major order. That is also the order of the result, unless `order`
    gives each of its elements another offset. Usually only the layout changes.

    ```mlir
    %groups = tile.reshape %rows : tensor<8x128xf32> to tensor<8x4x32xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_UnpackOp : Tile_TeamOp<"unpack", (ins StaticShapeTensorOf<[I8]>:$source, I64Attr:$axis),
    "$source `along` $axis attr-dict `:` type($source) `to` type($result)", [Pure],
    (ins UnitAttr:$zero_extend, UnitAttr:$interleaved)> {
  let summary = "Widens the 4-, 2- or 1-bit integers that are packed into bytes";
  let description = [{
    The axis grows by the number of values in a byte, which come from its low bits first. They are
    signed, unless `zero_extend` is set.

    ```mlir
    %weights = tile.unpack %bytes along 1 : tensor<64x32xi8> to tensor<64x64xf16>
    ```

    If they are `interleaved`, each four bytes are a word in which neighbours lie as far apart as
    they will in the result: for f16, the nibbles hold values 0, 2, 4, 6, 1, 3, 5, 7. Two of them
    are then widened by two instructions.
  }];
  let results = (outs Tile_Registers:$result);
  let extraClassDeclaration = [{
    int64_t getValuesPerByte() {
      return getType().getDimSize(getAxis()) / getSource().getType().getDimSize(getAxis());
    }
  }];
}

def Tile_ToRegistersOp : Tile_TeamOp<"to_registers", (ins Tile_Registers:$source),
    "$source attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect]> {
  let summary = "This thread's own elements of a tile, for per-thread code";
  let description = [{
    They are in the order of the tile's layout, which can be written into its type.

    ```mlir
    %mine = tile.to_registers %t : tensor<16x64xf32> to vector<8xf32>
    ```
  }];
  let results = (outs FixedVectorOfRank<[1]>:$result);
}

def Tile_FromRegistersOp : Tile_TeamOp<"from_registers", (ins FixedVectorOfRank<[1]>:$source),
    "$source attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect]> {
  let summary = "A tile made of each thread's own elements";
  let description = [{
    The reverse of `tile.to_registers`. Threads that hold copies of an element must agree on it.
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_RandomOp : Tile_TeamOp<"random",
    (ins I64:$seed, StaticShapeTensorOf<[I32, I64]>:$counters),
    "$seed `,` $counters attr-dict `:` type($counters) `to` type($result)", [Pure]> {
  let summary = "A random number for each counter";
  let description = [{
    The first word of Philox4x32-10, with the seed as its key. It depends on nothing else, so a
    backward pass can draw the same numbers again. An f32 is its top 24 bits, uniform in [0, 1).

    ```mlir
    %uniform = tile.random %seed, %offsets : tensor<1024xi32> to tensor<1024xf32>
    ```
  }];
  let results = (outs StaticShapeTensorOf<[I32, F32]>:$result);
}

def Tile_PrintOp : Tile_TeamOp<"print", (ins StrAttr:$label, Tile_Registers:$source),
    "$label `,` $source attr-dict `:` type($source)", [MemoryEffects<[MemWrite]>]> {
  let summary = "Prints a tile, a line for each element";
  let description = "`tile.print \"max\", %t : tensor<4x2xf32>` starts with `max[0, 0] = 1.5`.";
}

def Tile_AssertOp : Tile_TeamOp<"assert",
    (ins StaticShapeTensorOf<[I1]>:$source, StrAttr:$message),
    "$source `,` $message attr-dict `:` type($source)", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the launch unless every element is true";
  let description = "`tile.assert %in_range, \"a token is unknown\" : tensor<128xi1>`";
}

include "dialects/tile/AxisOps.td"
include "dialects/tile/IndexedOps.td"

#endif
