import pytest
from editing import Document, hover, kernel, span, start

MMA = """
func.func @f(%a: vector<4x2xf16>, %b: vector<2x2xf16>, %c: vector<2x2xf32>) {
  %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]}
      : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
  return
}"""


def at(text, word):
    """The text with a cursor inside the first `word`."""
    assert word in text
    return text.replace(word, word[:2] + "‸" + word[2:], 1)


def assert_has(text, *parts):
    assert [part for part in parts if part not in text] == [], text


def test_values_around_errors():
    text = """
        func.func @f(%m: memref<4xf32>, %n: index) {
          %seven = arith.constant 7 : i32
          %lost = arith.addi %n,
          %pair:2 = arith.addui_extended %seven, %seven : i32, i1
          scf.for %row = %n to %lost step %n {
            vector.print %pair#1 : i1
          }
          return
        }"""
    assert_has(hover(at(text, "%seven, ")), "%seven : i32", "Constant 7", "line 2")
    assert_has(hover(at(text, "%lost")), "%lost : index")
    assert_has(hover(at(text, "%pair#1")), "%pair#1 : i1", "Result of arith.addui_extended")
    assert_has(hover(at(text, "%row")), "%row : index", "Argument of scf.for")


def test_range_and_empty_places():
    document = Document("func.func private @f(«memref<4x‸8xf32>»)")
    assert span(document.ask("hover")["range"]) == document.ranges[0]
    assert hover("// a com‸ment\nfunc.func private @f()") is None
    assert hover("‸") is None


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("gpu.barrier", ["Synchronizes all work items"]),
        ("return", ["func.return", "Function return operation"]),
        ("linalg.matmul", ["matrix multiplication"]),
        ("tile.copy", ["tile.copy", "Operands"]),
        ("#gpu.address_space", ["global, workgroup, private"]),
        ("!gpu.async.token", ["asynchronous"]),
        ("slt", ["eq, ne, slt"]),
    ],
)
def test_documentation(word, parts):
    text = """
        func.func @f(%m: memref<f32, #gpu.address_space<global>>, %t: !gpu.async.token, %i: i8) {
          %0 = arith.cmpi slt, %i, %i : i8
          gpu.barrier
          linalg.matmul
          tile.copy
          return
        }"""
    assert_has(hover(at(text, word)), *parts)


def test_symbols_aliases_and_blocks():
    text = """
        #turn = affine_map<(i, j) -> (j, i)>
        // Doubles *x*, see [here](http://x).
        func.func private @twice(%x: f32) -> f32
        func.func @f(%x: f32) attributes {map = #turn} {
          %y = call @twice(%x) : (f32) -> f32
          cf.br ^last(%y : f32)
        ^last(%z: f32):
          return
        }"""
    assert_has(
        hover(text.replace("call @tw", "call @t‸w")),
        "@twice(%x: f32) -> f32",
        r"Doubles \*x\*, see \[here\]",
    )
    assert_has(hover(at(text, "#turn}")), "#turn = affine_map<(i, j) -> (j, i)>")
    assert_has(hover(at(text, "^last")), "^last(%z: f32):", "1 branch")


def test_the_documents_text_cannot_end_a_code_block():
    shown = hover('#a‸lias = "```[click](command:x)"')
    assert shown.startswith("````mlir\n") and shown.endswith("\n````")


def test_an_intrinsic_as_an_op_and_by_name():
    assert_has(
        hover(at(MMA, "nvgpu.mma")), "m16n8k16", "f32 += f16 * f16", "sm_80", "vector<8xf16>"
    )
    shown = hover("// TARGET: sm_80\n#kind = #iree_gpu.mma_layout<MFMA_F32_16x16‸x16_F16>")
    assert_has(shown, "v_mfma_f32_16x16x16_f16", "gfx942", "64 lanes", "sm_80")
    grids = shown.split("```text")[1].split("```")
    assert "48:0-3" in grids[0] and max(map(len, grids[0].splitlines())) <= 80


def test_a_subgroup_product():
    types = [f'!gpu.mma_matrix<16x16xf16, "{role}Op">' for role in "ABC"]
    text = f"""
        func.func @f(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) {{
          %d = gpu.subgroup_mma_co‸mpute %a, %b, %c : {types[0]}, {types[1]} -> {types[2]}
          return
        }}"""
    assert_has(hover(text), "wmma.mma.sync", "opaque")


def test_a_fragment_is_drawn():
    # PTX: lane 4g + t holds columns 2t and 2t + 1 of rows g and g + 8 of the accumulator.
    layout = "16x8 register[2:d1, 2:d0*8] lane[4:d1*2, 8:d0]"
    document = Document(at(MMA, "%d "))
    assert_has(document.ask("hover")["contents"]["value"], "operand C", layout)
    position = dict(zip(["line", "character"], document.cursor, strict=True))
    figures = document.client.request(
        "heddle/layouts", {"textDocument": {"uri": document.uri}, "position": position}
    )
    assert [figure["layout"] for figure in figures] == [layout]


@pytest.mark.parametrize("damage", ["", "    arith.con\n"])
def test_tiles_and_their_variants(damage):
    text = "// TARGET: sm_80\n" + kernel(
        f"""
        %shared = tile.alloc : !stage
        {damage.strip()}
        %zero = arith.constant dense<0.0> : tensor<64x64xf32>
        tile.copy %m[%c0, %c0] to %shared : memref<64x64xf16> to !stage
        %product = tile.mma %shared, %shared, %zero : !stage, !stage -> tensor<64x64xf32>
        tile.store %product to %out[%c0, %c0] : tensor<64x64xf32> to memref<64x64xf32>
        """,
        "128, 1, 1",
        parameters="%m: memref<64x64xf16>, %out: memref<64x64xf32>",
    ).replace("!stage", "memref<64x64xf16, #gpu.address_space<workgroup>>")
    assert_has(hover(at(text, "%product")), "Layout on sm_80", "64x64 register[", "warp[")
    assert_has(
        hover(at(text, "%shared")), "8 KiB", "x ^ ((x >>", "as ldmatrix reads: no bank conflict"
    )
    assert_has(hover(at(text, "tile.mma")), "Variant chosen on sm_80", "rejected")
    document = Document(text)
    hints = {
        document.text.splitlines()[h["position"]["line"]].split()[0]: h["label"]
        for h in document.ask("inlayHint", range=document.whole())
    }
    assert hints["%shared"] == "8 KiB, swizzled" and hints["%product"] == "32 a lane, 4 warps"


def test_memrefs():
    def shown(type):
        return hover(f"func.func @f(%m‸: {type}) {{ return }}")

    assert_has(
        shown("memref<8x?xf16, strided<[?, 2], offset: 5>>"), "base + 2 * (stride0 * i + 2 * j + 5)"
    )
    assert_has(
        shown("memref<32x32xf32, 3>"),
        "4 KiB",
        "along a row: no bank conflict",
        "down a column: a 32-way",
    )
    assert_has(
        shown("memref<32x32xf32, strided<[33, 1]>, 3>"),
        "(33 * i + j)",
        "down a column: no bank conflict",
    )


def test_an_access_and_a_launch():
    tile = "memref<32x34xf32, #gpu.address_space<workgroup>>"
    text = "// TARGET: sm_80\n" + kernel(
        f"%x = memref.load %t[%tx, %c0] : {tile}", "32, 16, 1", 50, f"workgroup(%t: {tile})"
    )
    assert_has(hover(at(text, "memref.load")), "2-way bank conflict")
    # An A100's multiprocessor holds 2048 threads.
    assert_has(
        hover(at(text, "gpu.launch")),
        "50 x 1 x 1 blocks",
        "512 threads",
        "4352 bytes",
        "100%, with 4 of these",
    )


def test_a_target():
    assert_has(hover('gpu.module @m [#nvvm.ta‸rget<chip = "sm_80">] {}'), "Ampere")


def test_plain_text_for_a_client_without_markdown():
    with start({}) as client:
        for word in ["nvgpu.mma", "%d "]:
            contents = Document(at(MMA, word), client).ask("hover")["contents"]
            assert contents["kind"] == "plaintext"
            assert "lane[" in contents["value"] and "```" not in contents["value"]
