// The emitter, driven by hand. Allocation, copies and the loop along K are the program's own.
#ifndef HEDDLE_TILE_WARP_OPS
#define HEDDLE_TILE_WARP_OPS

include "dialects/tile/Emitter.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Warp_Tile : StaticShapeTensorOf<[AnyInteger, AnyFloat]>;
def Warp_Memory : MemRefOf<[AnyInteger, AnyFloat]>;

class Warp_Op<string mnemonic, dag operands, string format, list<Trait> traits>
    : Op<Tile_Dialect, "warp." # mnemonic, traits> {
  let arguments = !con((ins Tile_EmitterAttr:$emitter), operands);
  let assemblyFormat = "qualified($emitter) " # format;
  let hasVerifier = 1;
}

def Tile_WarpBindingOp : Warp_Op<"binding",
    (ins Optional<Index>:$thread, OptionalAttr<BoolAttr>:$is_m_first),
    "(`thread` $thread^)? attr-dict", [NoMemoryEffect]> {
  let summary = "This thread's place in the emitter's grid of warps";
  let description = [{
    `thread` stands in for the thread's number in the block, here and in the other `tile.warp`
    ops. `is_m_first` overrides the emitter's own setting.

    ```mlir
    %lane, %warp_n, %warp_m, %group = tile.warp.binding #emitter
    ```
  }];
  let results = (outs Index:$lane, Index:$warp_n, Index:$warp_m, Index:$group);
}

class Warp_LoadOp<string mnemonic, dag more = (ins)> : Warp_Op<mnemonic,
    !con((ins Arg<Warp_Memory, "", [MemRead]>:$source, Variadic<Index>:$indices, Index:$step,
              Optional<Index>:$group, Optional<Index>:$thread), more),
    [{$source (`[` $indices^ `]`)? `step` $step (`group` $group^)? (`thread` $thread^)? attr-dict
      `:` type($source) `to` type($result)}],
    [AttrSizedOperandSegments]> {
  let results = (outs Warp_Tile:$result);
}

def Tile_WarpLoadAOp : Warp_LoadOp<"load_a"> {
  let summary = "Reads this warp's rows of A, for one step along K";
  let description = [{
    The indices, if any, give the first element of the block's tile. `group` picks one of the
    `reduce_k` chunks. The result is M by K, however A is stored.

    ```mlir
    %a = tile.warp.load_a #emitter %stage step %ki : !stage to tensor<32x16xf16>
    ```
  }];
}

def Tile_WarpLoadBOp : Warp_LoadOp<"load_b", (ins UnitAttr:$zero_extend, UnitAttr:$interleaved)> {
  let summary = "Reads this warp's columns of B, for one step along K";
  let description = [{
    Like `tile.warp.load_a`; the result is K by N. Packed values are widened to `b_dtype` as by
    `tile.unpack`, whose attributes `zero_extend` and `interleaved` apply.
  }];
}

def Tile_WarpMmaOp : Warp_Op<"mma",
    (ins Warp_Tile:$a, Warp_Tile:$b, Warp_Tile:$accumulator, Optional<Index>:$step),
    [{$a `,` $b `,` $accumulator (`step` $step^)? attr-dict `:` type($a) `,` type($b) `->`
      type($result)}],
    [NoMemoryEffect, AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "Multiplies one step of this warp's A and B, and adds its part of C";
  let description = [{
    An operand may hold the whole chunk instead, and then `step` picks the part to take.

    ```mlir
    %next = tile.warp.mma #emitter %a, %b, %sum
        : tensor<32x16xf16>, tensor<16x32xf16> -> tensor<32x32xf32>
    ```
  }];
  let results = (outs Warp_Tile:$result);
}

def Tile_WarpStoreOp : Warp_Op<"store",
    (ins Warp_Tile:$value, Arg<Warp_Memory, "", [MemWrite]>:$target, Variadic<Index>:$blockIds,
         Optional<Index>:$thread, UnitAttr:$atomic_add),
    [{$value `to` $target (`block` `[` $blockIds^ `]`)? (`thread` $thread^)? attr-dict `:`
      type($value) `to` type($target)}],
    [AttrSizedOperandSegments]> {
  let summary = "Writes this warp's part of C";
  let description = [{
    The target is the block's tile, as a matrix or as a matrix of micro tiles. With `block`, it is
    the whole result, and elements outside it are dropped. `atomic_add` adds to it instead.

    ```mlir
    tile.warp.store #emitter %sum to %c block [%bx, %by] : tensor<32x32xf32> to memref<?x?xf32>
    ```
  }];
}

def Tile_WarpStoreIndexOp : Warp_Op<"store_index", (ins UnitAttr:$inverse, Index:$first, Index:$second),
    "(`inverse` $inverse^)? $first `,` $second attr-dict", [Pure]> {
  let summary = "Where a lane's register lies in a micro tile of C, or the reverse";
  let description = [{
    ```mlir
    %row, %column = tile.warp.store_index #emitter %lane, %slot
    %owner, %place = tile.warp.store_index #emitter inverse %row, %column
    ```
  }];
  let results = (outs Index:$rowOrLane, Index:$columnOrSlot);
}

def Tile_WarpSplitOp : Warp_Op<"split", (ins StrAttr:$matrix, Warp_Tile:$source),
    "$matrix $source attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect]> {
  let summary = "This warp's part of a tile of the whole block";
  let description = [{
    Gives the block's tile the emitter's load layout for "A" or "B", or its store layout for "C".
    A and B hold one chunk, in the order in which they are stored. No element moves if the tile can
    be made in that layout.

    ```mlir
    %mine = tile.warp.split #emitter "A" %block : tensor<64x64xf16> to tensor<32x64xf16>
    ```
  }];
  let results = (outs Warp_Tile:$result);
}

def Tile_WarpJoinOp : Warp_Op<"join", (ins Warp_Tile:$source),
    "$source attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect]> {
  let summary = "The warps' parts of C, as one tile of the whole block";
  let description = [{
    It has the emitter's store layout, and no element moves. With `reduce_k` above 1 the result has
    a first axis for the groups, along which `tile.reduce` can add them.

    ```mlir
    %block = tile.warp.join #emitter %sum : tensor<32x32xf32> to tensor<64x64xf32>
    ```
  }];
  let results = (outs Warp_Tile:$result);
}

#endif
