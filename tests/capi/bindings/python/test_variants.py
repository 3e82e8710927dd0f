import gc

import heddle
import numpy as np
import pytest

PROGRAM = """
gpu.module @m {
  gpu.func @fill(%x: memref<8xf32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %two = arith.constant 2.0 : f32
    tile.fill %two to %x : memref<8xf32>
    gpu.return
  }
}"""
SQUARE = """func.func @variant(%value: f32, %x: memref<8xf32>) {
  %square = arith.mulf %value, %value : f32
  tile.fill %square to %x : memref<8xf32>
  return
}"""


@pytest.fixture
def session():
    return heddle.Session("cpu", "sm_80")


def filled(module):
    x = np.zeros(8, np.float32)
    module.fill[1, 32](x)
    return set(x)


def test_the_first_that_fits_is_used_and_the_report_says_why(session):
    module = session.compile(PROGRAM)
    assert filled(module) == {2}
    session.variant("tile.fill", "shy", priority=2)(lambda op: op.decline("not today"))

    @session.variant("tile.fill", priority=1)
    def for_amd(op):
        op.require("the target is AMD's", op.facts["target_kind"] == "amd")
        return "never parsed"

    session.variant("tile.fill", "square")(lambda op: SQUARE)
    del session
    gc.collect()
    assert filled(module) == {4}
    tried = [each for op in module.tile_report() for each in op["variants"]]
    assert [(each["name"], each["chosen"]) for each in tried[:3]] == [
        ("shy", False),
        ("for_amd", False),
        ("square", True),
    ]
    assert [each["reason"] for each in tried[:2]] == [
        "declined: not today",
        "needs that the target is AMD's",
    ]


def test_an_exception_reaches_the_caller_and_the_session_goes_on(session):
    module = session.compile(PROGRAM)
    for wrong, expected in [
        (lambda op: op.facts["missing"], KeyError),
        (lambda op: None, TypeError),
        (lambda op: session.zeros(1), RuntimeError),
        (lambda op: "not MLIR", heddle.Error),
    ]:
        session.variant("tile.fill", "mine")(wrong)
        with pytest.raises(expected):
            module.emit("tiles")
    # Another session is free to be used.
    session.variant("tile.fill", "mine")(lambda op: heddle.compile(PROGRAM) and SQUARE)
    assert filled(module) == {4}


def test_a_target_kind_of_ones_own(session):
    code = """func.func private @dma_fill(f32, memref<8xf32>)
      func.func @variant(%value: f32, %x: memref<8xf32>) {
        call @dma_fill(%value, %x) : (f32, memref<8xf32>) -> ()
        return
      }"""
    session.variant("tile.fill", "dma", target_kind="trn")(lambda op: code)
    dispatched = str(session.compile(PROGRAM).dispatch("trn"))
    assert "call @dma_fill" in dispatched and "tile.fill" not in dispatched


def filling(team, type):
    return f"""gpu.module @m {{
      gpu.func @k(%x: {type}, %v: f32) kernel attributes {{known_block_size = array<i32: 16, 1, 1>}} {{
        tile.fill {team} %v to %x : {type}
        gpu.return
      }}
    }}"""


def test_a_kind_has_its_own_scopes_and_memories(session):
    seen = []

    def record(op):
        seen.append((op.facts["lanes"], op.facts["operands"][1].get("memory")))
        types = [each["type"] for each in op.facts["operands"]]
        return f"func.func @variant(%a: {types[0]}, %b: {types[1]}) {{ return }}"

    def dispatch(kind, *program):
        session.compile(filling(*program)).dispatch(kind)
        return seen.pop()

    for kind in "trn", "dsp", "other":
        session.variant("tile.fill", target_kind=kind)(record)
    session.add_target_kind("dsp", scopes=["warp"], lanes=8, memories=[("tcm", "5", 256)])
    assert dispatch("dsp", "by warp", "memref<64xf32, 5>") == (8, "tcm")
    assert dispatch("trn", "", "memref<64xf32, #gpu.address_space<workgroup>>") == (1, "sbuf")
    assert dispatch("trn", "by warp", "memref<64xf32, 5>") == (1, None)
    assert dispatch("other", "by warp", "memref<64xf32, 5>") == (1, None)
    for kind, team, type, message in [
        ("dsp", "", "memref<64xf32, 5>", "3:9: error: dsp has no scope 'cta'; it has warp"),
        ("dsp", "by warp", "memref<64xf32>", "dsp has no memory for"),
        ("dsp", "by warp", "memref<65xf32, 5>", "does not fit in the 256 bytes of tcm"),
    ]:
        with pytest.raises(heddle.Error, match=message):
            dispatch(kind, team, type)
    with pytest.raises(heddle.Error, match="there is no scope 'wave'"):
        session.add_target_kind("dsp", scopes=["wave"])


def test_ladder_packs_weights(session):
    packed = session.array([[1, 2, 3, -1]], "i8").ladder(0, operand_bits=4)
    assert packed.numpy().view(np.uint8).tolist() == [[0x21, 0xF3]]
