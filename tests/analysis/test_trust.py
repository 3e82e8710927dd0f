"""Layouts wherever a tile is, and only fixes that help."""

import re

import pytest
from editing import Document, hover, kernel
from harness import EXAMPLES

HELPED = """
!tile = tensor<64x32xf32>
gpu.module @m {
  func.func private @square(%x: !tile) -> !tile {
    %y = arith.mulf %x, %x : !tile
    return %y : !tile
  }
  func.func private @read(%from: memref<64x32xf32>) -> !tile {
    %c0 = arith.constant 0 : index
    %loaded = tile.load %from[%c0, %c0] : memref<64x32xf32> to !tile
    %squared = func.call @square(%loaded) : (!tile) -> !tile
    tile.store %squared to %from[%c0, %c0] : !tile to memref<64x32xf32>
    return %squared : !tile
  }
  gpu.func @k(%data: memref<64x32xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %got = func.call @read(%data) : (memref<64x32xf32>) -> !tile
    gpu.return
  }
}"""


def layout_in(text, word):
    return re.search(r"layout +(.*)", hover(text.replace(word, word[0] + "‸" + word[1:], 1)))[1]


@pytest.mark.parametrize("name", ["%x", "%y", "%squared", "%got"])
def test_helpers_and_calls_have_their_kernels_layouts(name):
    assert layout_in(HELPED, name) == layout_in(HELPED, "%loaded")


def test_an_mma_shows_its_accumulator_in_a_picture_that_fits():
    text = (EXAMPLES / "matmul.mlir").read_text()
    assert layout_in(text, "tile.mma %") == layout_in(text, "%next =")
    picture = hover(text.replace("%next = tile", "%‸next = tile")).splitlines()
    first_row = next(number for number, line in enumerate(picture) if "|" in line)
    assert any(line.startswith("Cells are") for line in picture[:first_row])
    assert len(picture) - first_row <= 18 and max(map(len, picture)) <= 100


def test_padding_goes_into_an_alias_that_only_this_buffer_has():
    text = (EXAMPLES / "flip.mlir").read_text()
    document = Document(text)
    assert document.fixed() == text.replace("!staged = memref<32x32x", "!staged = memref<32x33x")
    document.text += "\nfunc.func private @other(!staged)\n"
    document.client.change(document.uri, document.text)
    assert document.client.wait_for_diagnostics(document.uri)
    assert document.fixed() == document.text


@pytest.mark.parametrize(
    ("statement", "mended"),
    [
        ("arith.addi %tx, %tx : i32", "arith.addi %tx, %tx : index"),
        ("arith.addf %tx, %tx : f32", None),
        ("arith.extsi %tx : i32 to i64", None),
    ],
)
def test_a_type_is_offered_only_if_the_op_takes_it(statement, mended):
    document = Document(kernel(f"%sum = {statement}"))
    assert document.diagnostics
    assert document.fixed() == document.text.replace(statement, mended or statement)
