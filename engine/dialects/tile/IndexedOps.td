// Accesses whose indices are tiles. A part of TileOps.td.

def Tile_Index : AnyTypeOf<[Index, StaticShapeTensorOf<[AnySignlessInteger, Index]>]>;

// `before` and `after` are the operands around the place, which all of these ops spell alike.
class Tile_IndexedOp<string mnemonic, list<MemoryEffect> effects, dag before, dag after,
                     string opening, string middle, string closing, list<Trait> traits = []>
    : Tile_TeamOp<mnemonic,
        !con(before, (ins Arg<Tile_Memory, "", effects>:$memory, Variadic<Tile_Index>:$indices,
                          Optional<StaticShapeTensorOf<[I1]>>:$mask), after,
             (ins UnitAttr:$unchecked)),
        opening # " $memory `[` $indices `]` (`if` $mask^)? " # middle #
        " type($memory) `[` type($indices) `]` (`if` type($mask)^)? " # closing,
        traits # [AttrSizedOperandSegments]>;

def Tile_GatherOp : Tile_IndexedOp<"gather", [MemRead], (ins), (ins Optional<AnyType>:$padding),
    "", "(`else` $padding^)? attr-dict `:`", "`to` type($result)",
    [OptionalTypesMatchWith<"the padding is an element", "result", "padding",
                            "llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "Reads a tile from the places that other tiles name";
  let description = [{
    There is an index for each axis of the memref. A tile of the result's shape gives each element
    its own, and one without the last axis gives each row its own. A scalar is the same for all,
    except that the last index then counts up along each row. Indices are signed.

    ```mlir
    %t = tile.gather %x[%tokens, %k] : memref<?x?xf16>[tensor<128xi32>, index] to tensor<128x64xf16>
    ```

    The mask after `if` is of elements or of rows. Where it is false, and outside the memref,
    nothing is read, and the result is the value after `else`, or zero. Accesses are 16 bytes wide
    if all the indices and the mask are of rows, or scalars.

    `unchecked` makes the indices behave like C's pointers. It promises that those which are tiles
    stay inside where the mask is true, and that no signed arithmetic on the way to them or to the
    mask overflows. An access of a flat memref then becomes a strided one wherever it is one.
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_GatherCopyOp : Tile_IndexedOp<"gather_copy", [MemRead], (ins),
    (ins Arg<Tile_Buffer, "", [MemWrite]>:$target, UnitAttr:$async),
    "(`async` $async^)?", "`to` $target attr-dict `:`", "`to` type($target)"> {
  let summary = "Gathers straight into a buffer";
  let description = [{
    It reads as `tile.gather` does, with zeros for what is masked or outside, and is pipelined as
    `tile.copy` is. The target is a `tile.alloc`, or a slot of one.

    ```mlir
    tile.gather_copy %x[%tokens, %k] to %stage : !matrix[tensor<128xi32>, index] to !stage
    ```
  }];
}

def Tile_ScatterOp : Tile_IndexedOp<"scatter", [MemWrite], (ins Tile_Registers:$value), (ins),
    "$value `to`", "attr-dict `:` type($value) `to`", ""> {
  let summary = "Writes a tile to the places that other tiles name";
  let description = [{
    The indices and the mask are those of `tile.gather`. Two elements for one place are a race.

    ```mlir
    tile.scatter %t to %y[%i] if %valid : !tile to memref<?xf32>[tensor<64xi32>] if tensor<64xi1>
    ```
  }];
}

def Tile_Update : I32Enum<"Update", "a kind of memref.atomic_rmw", [
    I32EnumCase<"addf", 0>, I32EnumCase<"addi", 1>, I32EnumCase<"andi", 2>,
    I32EnumCase<"assign", 3>, I32EnumCase<"maximumf", 4>, I32EnumCase<"maxnumf", 5>,
    I32EnumCase<"maxs", 6>, I32EnumCase<"maxu", 7>, I32EnumCase<"minimumf", 8>,
    I32EnumCase<"minnumf", 9>, I32EnumCase<"mins", 10>, I32EnumCase<"minu", 11>,
    I32EnumCase<"mulf", 12>, I32EnumCase<"muli", 13>, I32EnumCase<"ori", 14>,
    I32EnumCase<"xori", 15>]> {
  let cppNamespace = "::heddle::tile";
}
def Tile_UpdateAttr : EnumAttr<Tile_Dialect, Tile_Update, "update">;

class Tile_OneOf<list<string> words> : StringBasedAttr<
    CPred<"llvm::isa<mlir::StringAttr>($_self) && llvm::is_contained({\"" #
          !interleave(words, "\", \"") # "\"}, llvm::cast<mlir::StringAttr>($_self).getValue())">,
    "one of " # !interleave(words, ", ")>;

class Tile_AtomicBase<string mnemonic, dag before, string opening, list<string> alike>
    : Tile_IndexedOp<mnemonic, [MemRead, MemWrite], before,
        (ins OptionalAttr<Tile_OneOf<["relaxed", "acquire", "release", "acq_rel"]>>:$order,
             OptionalAttr<Tile_OneOf<["block", "device", "system"]>>:$among),
        opening, "attr-dict `:` type($value) `to`", "", [AllTypesMatch<alike>]> {
  let results = (outs Tile_Registers:$result);
}

def Tile_AtomicOp : Tile_AtomicBase<"atomic",
    (ins Tile_UpdateAttr:$kind, Tile_Registers:$value), "$kind $value `to`",
    ["value", "result"]> {
  let summary = "Updates each element atomically, and gives its old value";
  let description = [{
    The kinds are those of `memref.atomic_rmw`, and the indices and the mask those of
    `tile.gather`. What is masked or outside gives zero.

    ```mlir
    %tickets = tile.atomic addi %ones to %counts[%bins] : !ints to memref<?xi32>[!ints]
    ```

    It is relaxed, unless `order` is "release", "acquire" or "acq_rel". That orders the accesses of
    the whole team, `among` the threads of the "block", the "device" by default, or the "system".
  }];
}

def Tile_AtomicCasOp : Tile_AtomicBase<"atomic_cas",
    (ins Tile_Registers:$expected, Tile_Registers:$value), "$expected `,` $value `to`",
    ["value", "expected", "result"]> {
  let summary = "Replaces each element that has the expected bits, and gives its old value";
  let description = [{
    In all else it is like `tile.atomic`.

    ```mlir
    %owners = tile.atomic_cas %free, %mine to %table[%slots] : !ints to memref<?xi32>[!ints]
    ```
  }];
}
