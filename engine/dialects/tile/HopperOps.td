// What tile-specialize-warps writes. These ops make its work readable; programs need not use them.
#ifndef HEDDLE_TILE_HOPPER_OPS
#define HEDDLE_TILE_HOPPER_OPS

include "dialects/tile/TileBase.td"
include "mlir/Dialect/LLVMIR/LLVMOpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

// Such an op orders its own accesses, so it gets no barriers.
def Hopper_SelfOrdering : NativeOpTrait<"SelfOrdering"> { let cppNamespace = "::heddle::tile"; }

class Hopper_Op<string mnemonic, string scope, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits # [Tile_TileOpInterface, Hopper_SelfOrdering]> {
  let extraClassDeclaration = "Scope getScope() { return Scope::" # scope # "; }";
}

def Hopper_Pipe : ConfinedType<StaticShapeMemRefOf<[I64]>, [HasAnyRankOfPred<[2]>]>;
def Hopper_Buffer : StaticShapeMemRefOf<[AnyInteger, AnyFloat]>;

def Hopper_OpenPipeOp : Hopper_Op<"open_pipe", "Thread"> {
  let summary = "Sets up the mbarriers that hand slots from a producer to its readers";
  let description = [{
    A pipe is a `tile.alloc` of 2×S mbarriers: for each of S slots, one that says it is full and
    one that says it is empty. Both sides go through the slots in turn. `readers` is the number of
    arrivals that empty a slot.
  }];
  let arguments = (ins Hopper_Pipe:$pipe, Index:$readers);
  let assemblyFormat = "$pipe `for` $readers attr-dict `:` type($pipe)";
}

def Hopper_ReserveOp : Hopper_Op<"reserve", "Thread"> {
  let summary = "Waits until a pipe's next slot is empty, and announces the bytes that will fill it";
  let arguments = (ins Hopper_Pipe:$pipe, I32Attr:$bytes);
  let results = (outs Index:$slot);
  let assemblyFormat = "$pipe `for` $bytes attr-dict `:` type($pipe)";
}

def Hopper_AcquireOp : Hopper_Op<"acquire", "Thread"> {
  let summary = "Waits until a pipe's next slot is full";
  let arguments = (ins Hopper_Pipe:$pipe);
  let results = (outs Index:$slot);
  let assemblyFormat = "$pipe attr-dict `:` type($pipe)";
}

def Hopper_ReleaseOp : Hopper_Op<"release", "Cta"> {
  let summary = "Gives back the oldest slot that was acquired";
  let description = [{
    One thread in each group of `threads` arrives for it. With `multicast` it does so in every
    block of the cluster, since each of them writes to the slot.
  }];
  let arguments = (ins Hopper_Pipe:$pipe, I32Attr:$threads, UnitAttr:$multicast);
  let assemblyFormat = "$pipe attr-dict `:` type($pipe)";
}

def Hopper_TmaLoadOp : Hopper_Op<"tma_load", "Thread"> {
  let summary = "Starts filling a reserved slot from a tensor map";
  let description = [{
    `box` is the map's. If `shared`, both blocks of a cluster want this tile, and each fetches half
    of the boxes for both. If `last`, nothing will read it again, so it leaves the L2 cache first.
  }];
  let arguments = (ins LLVM_DefaultPointer:$map, Variadic<Index>:$indices, Hopper_Buffer:$target,
                       Hopper_Pipe:$pipe, Index:$slot, I1:$shared, I1:$last,
                       DenseI64ArrayAttr:$box);
  let assemblyFormat = [{
    $map `[` $indices `]` `to` $target `filling` $pipe `[` $slot `]` `shared` $shared `last` $last
    attr-dict `:` type($target) `,` type($pipe)
  }];
}

def Hopper_TmaStoreOp : Hopper_Op<"tma_store", "Cta"> {
  let summary = "Starts writing a register tile to a tensor map, or adding it";
  let description = "Each warp passes its part through buffers of its own, a box at a time.";
  let arguments = (ins AnyRankedTensor:$value, LLVM_DefaultPointer:$map, Variadic<Index>:$indices,
                       Hopper_Buffer:$staging, UnitAttr:$adds);
  let assemblyFormat = [{
    $value `to` $map `[` $indices `]` `through` $staging attr-dict `:` type($value) `,`
    type($staging)
  }];
}

def Hopper_AwaitOp : Hopper_Op<"await", "Cta", [AllTypesMatch<["sum", "result"]>]> {
  let summary = "Waits for the result of a `tile.mma` that is `async`";
  let description = "It returns once all but the `pending` newest MMAs are complete.";
  let arguments = (ins AnyRankedTensor:$sum, I32Attr:$pending);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$sum `leaving` $pending attr-dict `:` type($result)";
}

#endif
