#ifndef HEDDLE_TILE_EMITTER
#define HEDDLE_TILE_EMITTER

include "dialects/tile/TileBase.td"

defvar HalfByDefault = DefaultValuedParameter<"::mlir::Type", "::mlir::Float16Type::get($_ctxt)">;
class Count<string default> : DefaultValuedParameter<"int", default>;
defvar Flag = DefaultValuedParameter<"bool", "false">;

def Tile_EmitterAttr : AttrDef<Tile_Dialect, "Emitter"> {
  let mnemonic = "emitter";
  let summary = "How a block splits an MMA over its warps, for the tile.warp ops";
  let description = [{
    A grid of `block_row_warps` by `block_col_warps` warps each owns `warp_row_tiles` by
    `warp_col_tiles` elements of the result. A stage holds `chunk` elements along K for each of
    `reduce_k` copies of that grid, and a warp takes them in steps of 32 bytes of A. The names are
    those of TileLang's `TensorCoreIntrinEmitter`.

    ```mlir
    #emitter = #tile.emitter<accum_dtype = f32, b_transposed = true,
                             warp_row_tiles = 32, warp_col_tiles = 32, chunk = 64>
    ```

    `transform_kind_a` and `transform_kind_b` say that an operand is stored in a Ladder order, 1 to
    3. At kind 3, a byte of B can hold `num_elems_per_byte` values. With `int4`, both operands are
    declared i8 and hold two signed values a byte, and K counts bytes.
  }];
  let parameters = (ins
    HalfByDefault:$a_dtype, HalfByDefault:$b_dtype, HalfByDefault:$accum_dtype,
    Flag:$a_transposed, Flag:$b_transposed,
    Count<"2">:$block_row_warps, Count<"2">:$block_col_warps,
    Count<"16">:$warp_row_tiles, Count<"16">:$warp_col_tiles,
    Count<"16">:$chunk, Count<"1">:$reduce_k, Count<"1">:$num_elems_per_byte, Flag:$is_m_first,
    Count<"0">:$transform_kind_a, Count<"0">:$transform_kind_b, Flag:$int4);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The micro tile, in which Ladder orders and the store index map are defined.
    int64_t getMicroM() const { return getADtype().isF64() ? 8 : 16; }
    int64_t getMicroN() const { return getWarpColTiles() % 16 ? 8 : getMicroM(); }
    int64_t getMicroK() const { return 256 / getADtype().getIntOrFloatBitWidth(); }
  }];
}

#endif
