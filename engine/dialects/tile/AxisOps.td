// Ops that combine or rearrange the elements along an axis. A part of TileOps.td.

class Tile_CombiningOp<string mnemonic, dag options = (ins)> : Tile_TeamOp<mnemonic,
    (ins Variadic<Tile_Registers>:$sources, I64Attr:$axis),
    "$sources `along` $axis attr-dict-with-keyword $body `:` type($sources) `to` type($results)",
    [NoMemoryEffect, SingleBlock], options> {
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$body);
}

def Tile_ReduceWithOp : Tile_CombiningOp<"reduce_with"> {
  let summary = "Reduces several tiles together, with a function of your own";
  let description = [{
    The region takes an element of each tile, then another of each, and yields their combination.
    It has to be associative and commutative. Tiles with one axis give scalars.

    ```mlir
    %max, %at = tile.reduce_with %scores, %columns along 1 {
    ^bb0(%x: f32, %i: i32, %y: f32, %j: i32):
      %greater = arith.cmpf ogt, %y, %x : f32
      %score = arith.select %greater, %y, %x : f32
      %column = arith.select %greater, %j, %i : i32
      tile.yield %score, %column : f32, i32
    } : tensor<8x64xf32>, tensor<8x64xi32> to tensor<8xf32>, tensor<8xi32>
    ```
  }];
}

def Tile_ScanOp : Tile_CombiningOp<"scan", (ins UnitAttr:$reverse)> {
  let summary = "Combines each element with all those before it along an axis";
  let description = [{
    The region is as in `tile.reduce_with`, with the earlier elements first. It only has to be
    associative. With `attributes {reverse}`, the scan starts at the end of the axis.

    ```mlir
    %running = tile.scan %t along 0 {
    ^bb0(%earlier: f32, %later: f32):
      %sum = arith.addf %earlier, %later : f32
      tile.yield %sum : f32
    } : tensor<256xf32> to tensor<256xf32>
    ```
  }];
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, ParentOneOf<["ReduceWithOp", "ScanOp"]>]> {
  let summary = "Ends the region of a reduction or a scan";
  let description = "It gives one element for each tile.";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Tile_SortOp : Tile_TeamOp<"sort", (ins Tile_Registers:$source, I64Attr:$axis),
    "$source `along` $axis attr-dict `:` type($source) `to` type($sorted) `,` type($positions)",
    [NoMemoryEffect], (ins UnitAttr:$descending)> {
  let summary = "Sorts along an axis, and tells where each element was";
  let description = [{
    The order is ascending unless `descending` is set. Equal elements keep their order, integers
    are signed, and NaN is the greatest. Each element is compared with all along its axis, so this
    suits a few hundred.

    ```mlir
    %best, %experts = tile.sort %scores along 1 {descending} : !floats to !floats, tensor<8x64xi32>
    ```
  }];
  let results = (outs Tile_Registers:$sorted, StaticShapeTensorOf<[I32]>:$positions);
}

def Tile_TakeOp : Tile_TeamOp<"take",
    (ins Tile_Registers:$source, StaticShapeTensorOf<[AnySignlessInteger, Index]>:$positions,
         I64Attr:$axis),
    [{$source `[` $positions `]` `along` $axis attr-dict `:` type($source) `[` type($positions) `]`
      `to` type($result)}], [NoMemoryEffect]> {
  let summary = "Picks elements of a tile by their positions along an axis";
  let description = [{
    As NumPy's `take_along_axis`, except that a position outside the tile gives zero.

    ```mlir
    %picked = tile.take %t[%columns] along 1 : tensor<8x64xf32>[tensor<8x4xi32>] to tensor<8x4xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_SliceOp : Tile_TeamOp<"slice", (ins Tile_Registers:$source, DenseI64ArrayAttr:$offsets),
    "$source `` $offsets attr-dict `:` type($source) `to` type($result)", [NoMemoryEffect]> {
  let summary = "A part of a tile";
  let description = [{
    It is free if it only drops some registers of each thread.

    ```mlir
    %right = tile.slice %t[0, 64] : tensor<64x128xf32> to tensor<64x64xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
}

def Tile_ConcatOp : Tile_TeamOp<"concat", (ins Variadic<Tile_Registers>:$sources, I64Attr:$axis),
    "$sources `along` $axis attr-dict `:` type($sources) `to` type($result)", [NoMemoryEffect]> {
  let summary = "Joins tiles end to end";
  let description = [{
    It is free for tiles of one shape and one layout.

    ```mlir
    %whole = tile.concat %left, %right along 1 : !half, !half to tensor<64x128xf32>
    ```
  }];
  let results = (outs Tile_Registers:$result);
}
