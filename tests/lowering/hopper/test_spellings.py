"""Other ways to write a matmul's loop and its operands keep TMA, and their results."""

import re

import harness
import heddle
import numpy as np
import pytest
from lowering.hopper.test_specialized import product, run, whole_numbers

STEP = """tile.copy %a[%row, %k] to %sa : !a to !stage
    tile.copy %b[%k, %c0] to %sb : !b to !stage
    %next = tile.mma %sa, %sb, %acc : !stage, !stage -> !acc"""
STORE = "tile.store %sum to %c[%row, %c0] : !acc to !c"
LOOP = f"""%sum = scf.for %k = %c0 to %depth step %c64 iter_args(%acc = %zero) -> !acc {{
    {STEP}
    scf.yield %next : !acc
  }} {{tile.stages = 3}}"""
OWN_ROW = "%row = arith.muli %bx, %c64 : index"
PLAIN = "!a = memref<?x?xbf16>\n!b = memref<?x?xbf16>\n!c = memref<?x?xf32>"


def program(body, aliases=PLAIN, parameters="%a: !a, %b: !b, %c: !c, %depth: index"):
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 64, 128, 256))
    return f"""{aliases}
    !stage = memref<64x64xbf16, #gpu.address_space<workgroup>>
    !acc = tensor<64x64xf32>
    func.func @f({parameters}) {{
      {constants}
      %blocks = arith.constant {2 if "%c128" in body else 4} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {{
        %sa = tile.alloc : !stage
        %sb = tile.alloc : !stage
        %zero = arith.constant dense<0.0> : !acc
        {body}
        gpu.terminator
      }}
      return
    }}"""


SPELLINGS = {
    "carried_offset": f"""{OWN_ROW}
      %steps = arith.ceildivui %depth, %c64 : index
      %sum, %end = scf.for %i = %c0 to %steps step %c1 iter_args(%acc = %zero, %k = %c0) -> (!acc, index) {{
        {STEP}
        %later = arith.addi %c64, %k : index
        scf.yield %next, %later : !acc, index
      }} {{tile.stages = 3}}
      {STORE}""",
    "while_around": f"""%first = arith.muli %bx, %c64 : index
      %end = scf.while (%at = %first) : (index) -> index {{
        %more = arith.cmpi ult, %at, %c256 : index
        scf.condition(%more) %at : index
      }} do {{
      ^bb0(%row: index):
        {LOOP}
        {STORE}
        %later = arith.addi %row, %c128 : index
        scf.yield %later : index
      }}""",
    "row_carried_by_an_outer_loop": f"""%first = arith.muli %bx, %c64 : index
      %end = scf.for %i = %c0 to %c2 step %c1 iter_args(%row = %first) -> index {{
        {LOOP}
        {STORE}
        %later = arith.addi %row, %c128 : index
        scf.yield %later : index
      }}""",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_loop_keeps_tma(device, name):
    a, b, c = whole_numbers(250, 328), whole_numbers(328, 56), whole_numbers(250, 56, dtype="f4")
    assert run(device, program(SPELLINGS[name]), "f", a, b, c, 328) == ["f_kernel_tma"]
    np.testing.assert_array_equal(c, product(a, b))


def test_two_mmas_into_one_accumulator_stay_in_flight(device):
    twice = (
        "%once = tile.mma %sa, %sb, %acc : !stage, !stage -> !acc\n%next = tile.mma %sa, %sb, %once"
    )
    text = program(f"{OWN_ROW}\n{LOOP}\n{STORE}".replace("%next = tile.mma %sa, %sb, %acc", twice))
    a, b, c = whole_numbers(250, 328), whole_numbers(328, 56), whole_numbers(250, 56, dtype="f4")
    assert run(device, text, "f", a, b, c, 328) == ["f_kernel_tma"]
    np.testing.assert_array_equal(c, 2 * product(a, b))
    ptx = heddle.default_session("cpu", "sm_90a").compile(text).emit("ptx")
    assert re.search(r"wgmma.wait_group.sync.aligned\s+2", ptx)


VIEWS = """!a = memref<?x?xbf16, strided<[?, 1], offset: ?>>
!b = memref<?x56xbf16, strided<[?, 1], offset: ?>>
!c = memref<?x56xf32, strided<[?, 1], offset: ?>>
!halves = memref<?x?x?xbf16>
!turned = memref<?x?x?xbf16, strided<[?, ?, 1]>>
!floats = memref<?x?x?xf32>"""
HEADS = f"""{OWN_ROW}
  %rows = memref.dim %z, %c0 : !floats
  %a = memref.subview %x[0, %head, 0] [%rows, 1, %depth] [1, 1, 1] : !halves to !a
  %yt = memref.transpose %y (i, j, k) -> (j, i, k) : !halves to !turned
  %b = memref.subview %yt[1, 0, 0] [1, %depth, 56] [1, 1, 1] : !turned to !b
  %c = memref.subview %z[0, %head, 0] [%rows, 1, 56] [1, 1, 1] : !floats to !c
  {LOOP}
  {STORE}"""
OF_HEADS = "%x: !halves, %y: !halves, %z: !floats, %head: index, %depth: index"


def test_a_view_keeps_tma_and_its_own_ends(device):
    x, y, z = (
        whole_numbers(256, 3, 256),
        whole_numbers(256, 2, 64),
        whole_numbers(250, 3, 64, dtype="f4"),
    )
    x[:, :, 200:] = y[200:] = np.nan
    expected = z.copy()
    expected[:, 2, :56] = product(x[:250, 2, :200], y[:200, 1, :56])
    assert run(device, program(HEADS, VIEWS, OF_HEADS), "f", x, y, z, 2, 200) == ["f_kernel_tma"]
    np.testing.assert_array_equal(z, expected)


def test_a_view_that_loses_tma_is_told_why():
    text = program(HEADS.replace("%x[0, %head, 0]", "%x[%c1, %head, 0]"), VIEWS, OF_HEADS)
    report = harness.heddle("check", "-", "--target", "sm_90a", stdin=text)
    assert "its view skips elements" in report.stdout + report.stderr
