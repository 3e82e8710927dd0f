#ifndef HEDDLE_TILE_BASE
#define HEDDLE_TILE_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::heddle::tile";
  let summary = "Operations on whole tiles, carried out by a team of threads";
  let description = [{
    Tile ops sit in an ordinary kernel, among per-thread code. A `tensor` there is a tile spread
    over the registers of a team, on which `arith`, `math` and `scf` work as usual. Heddle infers
    who holds which element, picks the instructions, and inserts the barriers.
  }];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    void registerOps();
    void registerWarpOps();

    /// On an scf.for: how many iterations' copies may be under way at once.
    static constexpr llvm::StringLiteral kStages = "tile.stages";
    /// On a tile op: the variant that has to implement it.
    static constexpr llvm::StringLiteral kVariant = "tile.variant";
    /// On a tile op: bytes of workgroup memory for its variant's own use.
    static constexpr llvm::StringLiteral kScratch = "tile.scratch";
    /// On a tile.alloc, or an op with scratch: its place in the block's workgroup memory.
    static constexpr llvm::StringLiteral kOffset = "tile.offset";
  }];
}

def Tile_Scope : I32Enum<"Scope", "the team that carries out one instance of an op", [
    I32EnumCase<"Thread", 0, "thread">,
    I32EnumCase<"Warp", 1, "warp">,
    I32EnumCase<"Warpgroup", 2, "warpgroup">,
    I32EnumCase<"Cta", 3, "cta">,
    I32EnumCase<"Cluster", 4, "cluster">]> {
  let cppNamespace = "::heddle::tile";
}
def Tile_ScopeAttr : EnumAttr<Tile_Dialect, Tile_Scope, "scope">;

def Tile_Combiner : I32Enum<"Combiner", "how a reduction joins two values", [
    I32EnumCase<"Add", 0, "add">,
    I32EnumCase<"Mul", 1, "mul">,
    I32EnumCase<"Max", 2, "max">,
    I32EnumCase<"Min", 3, "min">]> {
  let cppNamespace = "::heddle::tile";
}
def Tile_CombinerAttr : EnumAttr<Tile_Dialect, Tile_Combiner, "combiner">;

def Tile_LayoutAttr : AttrDef<Tile_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which register, lane and warp, or which offset, holds each element";
  let description = [{
    Each axis is a list of digits, fastest first. `4:d1*2` takes the values 0 to 3, and each step
    moves two columns on; `2:copy` moves nowhere. This is the accumulator of one `mma.sync`:

    ```mlir
    #tile.layout<"16x8 register[2:d1, 2:d0*8] lane[4:d1*2, 8:d0]">
    ```

    A `padded` layout is larger than its tile. The places past the tile's end hold no element:

    ```mlir
    tensor<31xf32, #tile.layout<"32 lane[32:d0]", padded>>
    ```
  }];
  let parameters = (ins AttrOrTypeParameter<"::heddle::Layout", "">:$value, "bool":$padded);
  let builders = [AttrBuilder<(ins "const ::heddle::Layout &":$value),
                              "return $_get($_ctxt, value, false);">];
  let hasCustomAssemblyFormat = 1;
}

def Tile_TileOpInterface : OpInterface<"TileOp"> {
  let cppNamespace = "::heddle::tile";
  let description = "An op that a team carries out together, and that a variant implements.";
  let methods = [InterfaceMethod<"The kind of team.", "::heddle::tile::Scope", "getScope">];
}

#endif
