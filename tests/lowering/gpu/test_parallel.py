"""Mapped scf.parallel loops that reduce, against NumPy."""

import re

import numpy as np
import pytest
from calling import call
from harness import heddle

ROWS, COLUMNS = 7, 300
A = np.random.default_rng(0).integers(1, 100, (ROWS, COLUMNS))
MATRIX, VECTOR = "memref<?x?xi64>", f"memref<{ROWS}xi64>"


def parallel(result, ranges, processors, body, *reductions):
    """`ranges` is as "i=c0:rows:c1", and a reduction an initial value, a value and an op."""
    parts = zip(*(re.split("[=:]", each) for each in ranges.split()), strict=True)
    names, *bounds = ("(" + ", ".join(f"%{x}" for x in part) + ")" for part in parts)
    mapping = ", ".join(
        f"#gpu.loop_dim_map<processor = {each}, map = (d0) -> (d0), bound = (d0) -> (d0)>"
        for each in processors.split()
    )
    head, end = "scf.parallel {} = {} to {} step {}".format(names, *bounds), "scf.reduce"
    if reductions:
        inits, values, ops = zip(*reductions, strict=True)
        types = ", ".join(["i64"] * len(ops))
        head = f"{result} = {head} init({', '.join(inits)}) -> ({types})"
        end += f"({', '.join(values)} : {types}) " + ", ".join(
            f"{{ ^bb0(%l: i64, %r: i64): %c = arith.{op} %l, %r : i64 scf.reduce.return %c : i64 }}"
            for op in ops
        )
    return f"{head} {{\n{body}\n{end}\n}} {{mapping = [{mapping}]}}\n"


def function(body):
    return f"""func.func @f(%a: {MATRIX}, %out: {VECTOR}) {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 37))}
      %thousand = arith.constant 1000 : i64
      %rows = memref.dim %a, %c0 : {MATRIX}
      %columns = memref.dim %a, %c1 : {MATRIX}
      {body}
      return
    }}"""


def store(value, at):
    return f"memref.store {value}, %out[{at}] : {VECTOR}\n"


LOAD = f"%x = memref.load %a[%i, %j] : {MATRIX}"
SUM, LEAST = ("%thousand", "%x", "addi"), ("%thousand", "%x", "minsi")
EACH_ROW = "i=c0:rows:c1"


def whole(processors, columns="c0:columns:c1"):
    loop = parallel("%s, %m", f"{EACH_ROW} j={columns}", processors, LOAD, SUM, LEAST)
    return loop + store("%s", "%c0") + store("%m", "%c1")


def row_sum(processor="thread_x", columns="c0:columns:c1"):
    return parallel("%s", f"j={columns}", processor, LOAD, SUM)


def by_row(body, processor="block_x"):
    return parallel("", EACH_ROW, processor, body)


def nested(outer, inner):
    return parallel("%t", EACH_ROW, outer, row_sum(inner), ("%thousand", "%s", "addi")) + store(
        "%t", "%c0"
    )


ADD_TO_ROW = f"%old = memref.atomic_rmw addi %thousand, %out[%i] : (i64, {VECTOR}) -> i64\n"
SCRATCH = """%copy = memref.alloca() : memref<i64>
    memref.store %thousand, %copy[] : memref<i64>"""
SUMS = A.sum(1) + 1000
CASES = {
    **{
        processors: (whole(processors), [A.sum() + 1000, A.min()])
        for processors in (
            "block_x thread_x",
            "block_y block_x",
            "thread_y thread_x",
            "sequential block_x",
            "thread_x sequential",
            "sequential sequential",
        )
    },
    "strided": (
        whole("block_x thread_x", "c2:c37:c3"),
        [A[:, 2:37:3].sum() + 1000, A[:, 2:37:3].min()],
    ),
    "empty": (whole("block_x thread_x", "columns:c3:c1"), [1000, 1000]),
    "empty_in_sequence": (whole("thread_x sequential", "columns:c3:c1"), [1000, 1000]),
    "rows": (by_row(row_sum() + store("%s", "%i")), SUMS),
    "triangle": (
        by_row(row_sum(columns="c0:i:c1") + store("%s", "%i")),
        np.tril(A, -1).sum(1) + 1000,
    ),
    **{
        f"{inner} in {outer}": (nested(outer, inner), [SUMS.sum() + 1000])
        for outer, inner in [
            ("block_x", "thread_x"),
            ("block_x", "block_y"),
            ("thread_y", "thread_x"),
            ("sequential", "thread_x"),
            ("thread_x", "sequential"),
        ]
    },
    "a_write_around_the_loop_happens_once": (
        by_row(
            ADD_TO_ROW
            + parallel("%s", "j=c0:c37:c1", "thread_x", LOAD, ("%old", "%x", "addi"))
            + ADD_TO_ROW.replace("%thousand", "%s").replace("%old", "%unused")
        ),
        A[:, :37].sum(1) + 1000,
    ),
    "so_it_does_with_no_reduction": (
        by_row(parallel("", "j=c0:c37:c1", "thread_x", ADD_TO_ROW) + ADD_TO_ROW),
        [38000] * ROWS,
    ),
    "an_allocation_is_shared": (
        by_row(f"""{SCRATCH}
            {parallel("", "j=c0:c3:c1", "thread_x", "%y = memref.atomic_rmw addi %thousand, %copy[] : (i64, memref<i64>) -> i64")}
            %start = memref.load %copy[] : memref<i64>
            {parallel("%s", "j=c0:columns:c1", "thread_x", LOAD, ("%start", "%x", "addi"))}
            {store("%s", "%i")}"""),
        SUMS + 3000,
    ),
}


def check(text, expected, device="cpu"):
    out = np.zeros(ROWS, np.int64)
    call(text, A.copy(), out, device=device, sanitize=device == "cpu")
    np.testing.assert_array_equal(out[: len(expected)], expected)


@pytest.mark.parametrize("name", CASES)
def test_result(name, device):
    body, expected = CASES[name]
    check(function(body), expected, device)


SCRIPT = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %g = transform.apply_registered_pass "convert-parallel-loops-to-gpu" to %f
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""


def test_upstreams_pass_gives_the_same():
    body, expected = CASES["thread_x in block_x"]
    converted = heddle("opt", "-", "--convert-parallel-loops-to-gpu", stdin=function(body)).stdout
    assert "gpu.launch" in converted and "scf.parallel" not in converted
    check(converted, expected)
    check(function(body) + SCRIPT, expected)


@pytest.mark.parametrize(
    ("target", "form"), [("gfx942", "isa"), ("sm_80", "ptx"), ("vulkan", "spirv"), ("xe", "spirv")]
)
def test_compiles(target, form, tmp_path):
    source = function(CASES["thread_x in block_x"][0])
    heddle("compile", "-", "--target", target, "--emit", form, "-o", tmp_path / "out", stdin=source)
    assert b"f_kernel" in (tmp_path / "out").read_bytes()


def test_a_combiner_that_differs_by_iteration_is_refused():
    source = function(whole("block_x thread_x")).replace("addi %l, %r", "addi %l, %x")
    errors = heddle("compile", "-", "--emit", "ptx", stdin=source, status=1).stderr
    assert re.match(r"<stdin>:6:\d+: error: .*same for all iterations", errors), errors
