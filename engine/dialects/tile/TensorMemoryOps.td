// What a tile.mma becomes on tcgen05. Programs need not use these ops.
#ifndef HEDDLE_TILE_TENSOR_MEMORY_OPS
#define HEDDLE_TILE_TENSOR_MEMORY_OPS

include "dialects/tile/TileBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tmem_SelfOrdering : NativeOpTrait<"SelfOrdering"> { let cppNamespace = "::heddle::tile"; }

class Tmem_Op<string mnemonic, string scope, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits # [Tile_TileOpInterface]> {
  let extraClassDeclaration = "Scope getScope() { return Scope::" # scope # "; }";
}

// By the block, one of its threads does it: always the same one.
class Tmem_IssuedOp<string mnemonic, dag operands, string format, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits # [Tile_TileOpInterface]> {
  let arguments = !con(operands,
                       (ins DefaultValuedAttr<Tile_ScopeAttr, "::heddle::tile::Scope::Cta">:$scope));
  let assemblyFormat = "(`by` $scope^)? " # format;
}

def Tmem_Pipe : ConfinedType<StaticShapeMemRefOf<[I64]>, [HasAnyRankOfPred<[2]>]>;
def Tmem_Buffer : StaticShapeMemRefOf<[AnyInteger, AnyFloat]>;

def Tile_TmemAllocOp : Tmem_Op<"tmem_alloc", "Cta", [Tmem_SelfOrdering]> {
  let summary = "Takes columns of tensor memory, and gives their address";
  let description = "All threads come, producers too. The address reaches them through `word`.";
  let arguments = (ins I32Attr:$columns, StaticShapeMemRefOf<[I32]>:$word);
  let results = (outs Index:$address);
  let assemblyFormat = "$columns `through` $word attr-dict `:` type($word)";
}

def Tile_TmemDeallocOp : Tmem_Op<"tmem_dealloc", "Cta", [Tmem_SelfOrdering]> {
  let summary = "Gives tensor memory back, once the whole team has come";
  let arguments = (ins Index:$address, I32Attr:$columns, StaticShapeMemRefOf<[I32]>:$word);
  let assemblyFormat = "$address `,` $columns `through` $word attr-dict `:` type($word)";
}

def Tile_TmemStoreOp : Tmem_Op<"tmem_store", "Cta"> {
  let summary = "Writes a register tile to tensor memory, and waits for that";
  let arguments = (ins AnyStaticShapeTensor:$value, Index:$address, Tile_LayoutAttr:$places);
  let assemblyFormat = "$value `to` $address attr-dict `:` type($value)";
}

def Tile_TmemLoadOp : Tmem_Op<"tmem_load", "Cta"> {
  let summary = "Reads a register tile from tensor memory, and waits for that";
  let arguments = (ins Index:$address, Tile_LayoutAttr:$places);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$address attr-dict `:` type($result)";
}

def Tile_IssueOp : Tmem_IssuedOp<"issue",
    (ins AnyTypeOf<[Tmem_Buffer, Index]>:$a, Tmem_Buffer:$b, Index:$accumulator, I1:$accumulates,
         Variadic<Index>:$scales, UnitAttr:$transposeA, UnitAttr:$transposeB, StrAttr:$intrinsic,
         I64Attr:$rows),
    [{(`transposed` $transposeA^)? $a `,` (`transposed` $transposeB^)? $b `into` $accumulator
      `adding` $accumulates (`scaled` `by` $scales^)? attr-dict `:` type($a) `,` type($b)}],
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Starts the instructions of an MMA whose accumulator is in tensor memory";
  let description = "Each index is an address there. Unless it is `adding`, it overwrites.";
}

def Tile_SignalOp : Tmem_IssuedOp<"signal",
    (ins Tmem_Pipe:$pipe, UnitAttr:$releases, UnitAttr:$multicast),
    "(`release` $releases^)? $pipe attr-dict `:` type($pipe)", [Tmem_SelfOrdering]> {
  let summary = "Fills a pipe's next slot, or releases it, once the issued MMAs are complete";
}

def Tile_ClaimOp : Tmem_Op<"claim", "Thread", [Tmem_SelfOrdering]> {
  let summary = "Waits until the readers have released a pipe's next slot";
  let description = "With `ahead` all slots are free at first. Else the readers begin, by releasing.";
  let arguments = (ins Tmem_Pipe:$pipe, UnitAttr:$ahead);
  let results = (outs Index:$slot);
  let assemblyFormat = "(`ahead` $ahead^)? $pipe attr-dict `:` type($pipe)";
}

#endif
