"""Mapped scf.forall loops give what the same loops give one iteration after the other."""

import re

import pytest
from harness import heddle

MEMORY = "memref<4x40xindex>"


def mapped(head, body, *units):
    mapping = ", ".join(f"#gpu.{unit}" for unit in units)
    return f"scf.forall {head} {{\n{body}\n}} {{mapping = [{mapping}]}}\n"


def program(loops):
    return f"""func.func @fill(%m: {MEMORY}, %n: {MEMORY}, %negative: index) {{
      %c1 = arith.constant 1 : index
      %c39 = arith.constant 39 : index
      {loops}
      return
    }}
    func.func @main() {{
      %c0 = arith.constant 0 : index
      %negative = arith.constant -2 : index
      %m = memref.alloc() : {MEMORY}
      %n = memref.alloc() : {MEMORY}
      linalg.fill ins(%c0 : index) outs(%m : {MEMORY})
      call @fill(%m, %n, %negative) : ({MEMORY}, {MEMORY}, index) -> ()
      affine.for %row = 0 to 4 {{
        %all = vector.load %m[%row, %c0] : {MEMORY}, vector<40xindex>
        vector.print %all : vector<40xindex>
      }}
      return
    }}"""


def in_block(body):
    return mapped("(%b) in (1)", body, "block<x>")


def in_launch(body, threads):
    return f"""%threads = arith.constant {threads} : index
      gpu.launch blocks(%x, %y, %z) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {{
        {body}
        gpu.terminator
      }}"""


def over_lanes(body):
    return mapped("(%j) in (40)", body, "lane<linear_dim_0>")


NUMBER = f"memref.store %j, %m[%i, %j] : {MEMORY}"
MIRROR = over_lanes(NUMBER.replace("%m", "%n")) + over_lanes(
    f"""%other = arith.subi %c39, %j : index
    %value = memref.load %n[%i, %other] : {MEMORY}
    memref.store %value, %m[%i, %j] : {MEMORY}"""
)
ADD = f"""%old = memref.load %m[%i, %j] : {MEMORY}
    %new = arith.addi %old, %j : index
    memref.store %new, %m[%i, %j] : {MEMORY}"""
IREE_LANES = over_lanes(ADD).replace("#gpu.lane<linear_dim_0>", "#iree_gpu.lane_id<0>")
LINEAR = ("thread<linear_dim_1>", "thread<linear_dim_0>")
LOOPS = {
    "lanes_read_each_other": in_block(mapped("(%i) in (4)", MIRROR, "warp<x>")),
    "lanes_as_iree_spells_them": in_block(mapped("(%i) in (4)", IREE_LANES, "warp<x>")),
    "a_warp_is_cut_short": in_launch(mapped("(%i) in (4)", over_lanes(NUMBER), "warp<x>"), 48),
    "two_empty_ranges": in_block(mapped("(%i, %j) in (%negative, %negative)", NUMBER, *LINEAR)),
}


@pytest.mark.parametrize("loops", LOOPS.values(), ids=LOOPS)
def test_result(loops, device):
    # Without a mapping the loops run in order, on the host or in a launch of one thread.
    in_order = re.sub(r" \{mapping = .*", "", loops).replace("constant 48", "constant 1")
    expected = heddle("run", "-", "--device", "cpu", stdin=program(in_order)).stdout
    flags = ["--sanitize"] if device == "cpu" else []
    assert heddle("run", "-", "--device", device, *flags, stdin=program(loops)).stdout == expected


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("thread<y>", "thread<x>"),
        ("warp<x>", "thread<x>"),
        ("warpgroup<x>", "warp<x>"),
        ("thread<x>", "lane<linear_dim_0>"),
        ("lane<linear_dim_0>", "lane<linear_dim_0>"),
        ("thread<x>", "block<y>"),
    ],
)
def test_loops_that_share_their_ids_are_refused(outer, inner):
    loops = in_block(mapped("(%i) in (4)", mapped("(%j) in (40)", NUMBER, inner), outer))
    done = heddle("run", "-", "--device", "cpu", stdin=program(loops), status=1)
    assert "that an outer loop has already taken" in done.stderr
