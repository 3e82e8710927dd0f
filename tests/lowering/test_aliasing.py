"""Arguments and operands that share memory, against NumPy."""

import re
import warnings

import heddle
import ml_dtypes
import numpy as np
import pytest
from benchmarks.gpu import variations
from calling import generic, whole_numbers
from lowering.tile.kernels import counting, source
from numpy.testing import assert_allclose, assert_array_equal


def run(device, text, *arguments, name="f", target=None):
    """Calls a function, under the sanitizer where there is one."""
    module = heddle.default_session(device, target).compile(text)
    with warnings.catch_warnings():
        warnings.simplefilter("error", heddle.DiagnosticWarning)
        module.function(name, sanitize=device == "cpu")(*arguments)
    return module.function(name)


def kernels_of(function, *arguments):
    return [kernel["name"] for kernel in function.time(*arguments, repeats=1).kernels]


def view(pool, start, shape, strides):
    return np.lib.stride_tricks.as_strided(pool[start:], shape, np.multiply(strides, pool.itemsize))


def on_views(body, names, shape, strides, attributes=""):
    """@f(pool, starts...) runs the body in a function that is given views of the pool."""
    kind = f"memref<{'x'.join(map(str, shape))}xf32, strided<{list(strides)}, offset: ?>>"
    views = "".join(
        f"%{name} = memref.reinterpret_cast %pool to offset: [%{name}_at], sizes: {list(shape)}, "
        f"strides: {list(strides)} : memref<?xf32> to !v\n"
        for name in names
    )
    constants = "".join(
        f"%c{n} = arith.constant {n} : index\n" for n in set(re.findall(r"%c(\d+)\b", body))
    )
    return f"""!v = {kind}
func.func @work({", ".join(f"%{name}: !v" for name in names)}) attributes {{{attributes}}} {{
  {constants}{body}
  return
}}
func.func @f(%pool: memref<?xf32>, {", ".join(f"%{name}_at: index" for name in names)}) {{
  {views}
  func.call @work({", ".join(f"%{name}" for name in names)}) : ({", ".join(["!v"] * len(names))}) -> ()
  return
}}"""


def launch(body):
    return f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {{
      {body}
      gpu.terminator
    }}"""


def test_two_views_from_the_host_side_of_a_launch(device):
    text = f"""
!w = memref<32x32xf32>
!o = memref<1024xf32>
func.func @f(%a: !w, %w: !w, %o: !o) {{
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c128 = arith.constant 128 : index
  %flat = memref.collapse_shape %w [[0, 1]] : !w into !o
  {
        launch('''%t = tile.load %a : !w to tensor<32x32xf32>
    %u = tile.transpose %t : tensor<32x32xf32> to tensor<32x32xf32>
    tile.store %u to %w : tensor<32x32xf32> to !w
    %x = tile.load %flat[%c5] : !o to tensor<1024xf32>
    tile.store %x to %o : tensor<1024xf32> to !o''')
    }
  return
}}"""
    a, w, o = counting((32, 32)), np.zeros((32, 32), "f4"), np.ones(1024, "f4")
    run(device, text, a, w, o)
    assert_array_equal(o, np.pad(a.T.ravel()[5:], (0, 5)))


@pytest.mark.parametrize(
    "body",
    [
        "%t = tile.load %x : !v to tensor<32x32xf32>\ntile.store %t to %y : tensor<32x32xf32> to !v",
        "tile.copy %x to %y : !v to !v",
    ],
    ids=["registers", "copy"],
)
def test_a_tile_moves_within_its_array(device, body):
    text = on_views(launch(body), "xy", (32, 32), (32, 1))
    for x, y in (0, 32), (33, 0), (0, 0):
        pool = counting(1100)
        expected = pool.copy()
        expected[y : y + 1024] = pool[x : x + 1024]
        run(device, text, pool, x, y)
        assert_array_equal(pool, expected)


@pytest.mark.parametrize(("rows", "variant"), [(1100, ""), (32, '{tile.variant = "vector"}')])
def test_a_long_or_forced_copy_moves_within_one_array(device, rows, variant):
    whole, part = f"memref<{rows + 1}x32xf32>", f"memref<{rows}x32xf32, strided<[32, 1]>>"
    body = f"""%top = memref.subview %m[0, 0] [{rows}, 32] [1, 1] : {whole} to {part}
      tile.copy %top to %m[%c1, %c0] {variant} : {part} to {whole}"""
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 128))
    pool = counting((rows + 1, 32))
    expected = np.vstack([pool[:1], pool[:-1]])
    run(device, f"func.func @f(%m: {whole}) {{ {constants}{launch(body)}\nreturn }}", pool)
    assert_array_equal(pool, expected)


STAGE = "memref<8x32xf32, #gpu.address_space<workgroup>>"
DOUBLE_ROWS = f"""
  %stage = tile.alloc : {STAGE}
  scf.for %i = %c0 to %c40 step %c8 {{
    tile.copy %x[%i, %c0] to %stage : !v to {STAGE}
    %t = tile.load %stage : {STAGE} to tensor<8x32xf32>
    %u = arith.addf %t, %t : tensor<8x32xf32>
    tile.store %u to %y[%i, %c0] : tensor<8x32xf32> to !v
  }} {{tile.stages = 3}}"""


@pytest.mark.parametrize(
    ("x", "y", "kernel"),
    [
        (0, 8 * 64, "work_kernel"),  # Each iteration reads what the last one wrote.
        (0, 0, "work_kernel"),
        (0, 31, "work_kernel"),
        (0, 32, "work_kernel_disjoint"),  # The two halves of each row.
        (39 * 64 + 32, 0, "work_kernel_disjoint"),
    ],
)
def test_copies_start_early_only_if_the_loop_does_not_write_their_source(device, x, y, kernel):
    pool = counting(5200)
    expected = pool.copy()
    for row in range(0, 40 * 64, 8 * 64):
        view(expected, y + row, (8, 32), (64, 1))[:] = 2 * view(expected, x + row, (8, 32), (64, 1))
    function = run(device, on_views(launch(DOUBLE_ROWS), "xy", (40, 32), (64, 1)), pool, x, y)
    assert_array_equal(pool, expected)
    assert kernels_of(function, pool, x, y) == [kernel]


SHIFT_ROWS = """scf.for %i = %c0 to %c32 step %c8 {
  %t = tile.load TEAM %x[%i, %c0] : !x to tensor<8x32xf32>
  tile.store TEAM %t to %y[%i, %c1] : tensor<8x32xf32> to !y
}"""


@pytest.mark.parametrize(("team", "blocks"), [("", 1), ("by cluster", 2)])
def test_a_launch_picks_the_kernel_that_is_safe_for_its_arrays(device, team, blocks):
    a, b = counting((32, 33)), counting((32, 33))
    text = source(SHIFT_ROWS.replace("TEAM", team), {"x": a, "y": b}, cluster=blocks)
    module = heddle.default_session(device).compile(text)
    kernel = module.function("kernel", sanitize=device == "cpu")
    for target in b, a:
        kernel.launch(blocks, 128, cluster=blocks if team else None)(a, target)
        assert_array_equal(target[:, 1:], counting((32, 33))[:, :32])
    entries = dict(each.split("(", 1) for each in module.emit("ptx").split(".entry ")[1:])
    barriers = {name: len(re.findall(r"\bbar(rier)?\.", ptx)) for name, ptx in entries.items()}
    assert barriers["kernel_disjoint"] < barriers["kernel"]


def test_an_argument_that_is_marked_disjoint_has_to_be(device):
    a = counting((32, 33))
    text = source(SHIFT_ROWS.replace("TEAM", ""), {"x": a, "y": a}, disjoint=True)
    module = heddle.default_session(device).compile(text)
    # One orders each store after the last. None stands between the load and the store.
    assert module.emit("threads").count("gpu.barrier") == 1
    with pytest.raises(heddle.Error, match=r"argument 1 of @kernel .* overlaps argument 2"):
        module.function("kernel").launch(1, 128)(a, a)


def test_tma_is_for_arrays_that_overlap_only_where_they_are_read(device):
    a, c = (whole_numbers((64, 64), "bf16", seed) for seed in range(2))
    square = (a.astype("f4") @ a.astype("f4")).astype(ml_dtypes.bfloat16)
    for output, kernel in (c, "matmul_kernel_tma"), (a, "matmul_kernel"), (c, "matmul_kernel_tma"):
        a[:] = whole_numbers((64, 64), "bf16")
        text = variations.matmul(64, 64, 32, 2, 128)
        function = run(device, text, a, a, output, name="matmul", target="sm_90a")
        assert_array_equal(output, square)
        assert kernels_of(function, a, a, output) == [kernel]


def test_a_sum_is_added_to_its_output(device):
    text = """func.func @f(%a: memref<32x16x8xf32>, %o: memref<32x16xf32>) {
      linalg.reduce { arith.addf } ins(%a : memref<32x16x8xf32>) outs(%o : memref<32x16xf32>) dimensions = [2]
      return
    }"""
    a, o = whole_numbers((32, 16, 8)), whole_numbers((32, 16))
    expected = o + a.sum(2)
    run(device, text, a, o)
    assert_array_equal(o, expected)


def test_two_subgroups_add_a_product_to_its_output():
    config = """, lowering_config = #iree_gpu.lowering_config<{workgroup = [2, 1, 0],
      partial_reduction = [0, 0, 1024], thread = [0, 0, 8],
      subgroup_basis = [[1, 1, 2], [0, 1, 2]], lane_basis = [[1, 1, 64], [0, 1, 2]]}>"""
    text = f"""
func.func @f(%a: memref<4x2048xf32>, %b: memref<6x2048xf32>, %o: memref<4x6xf32>) attributes {{
    translation_info = #iree_codegen.translation_info<pipeline = LLVMGPUVectorDistribute
                                                      workgroup_size = [128, 1, 1] subgroup_size = 64>}} {{
  linalg.generic {generic("ik,jk->ij", "k", config)}
      ins(%a, %b : memref<4x2048xf32>, memref<6x2048xf32>) outs(%o : memref<4x6xf32>) {{
  ^bb0(%x: f32, %y: f32, %s: f32):
    %m = arith.mulf %x, %y : f32
    %t = arith.addf %s, %m : f32
    linalg.yield %t : f32
  }}
  return
}}"""
    a, b, o = whole_numbers((4, 2048)), whole_numbers((6, 2048)), whole_numbers((4, 6))
    expected = o + a @ b.T
    run("cpu", text, a, b, o, target="gfx942")
    assert_array_equal(o, expected)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


# Each op, and what it leaves in c.
FILL = (
    "%two = arith.constant 2.0 : f32\nlinalg.fill ins(%two : f32) outs(%c : !v)",
    lambda a, b, c: 2,
)
DOUBLE = "linalg.add ins(%a, %a : !v, !v) outs(%c : !v)", lambda a, b, c: a + a
ADD_B = "linalg.add ins(%c, %b : !v, !v) outs(%c : !v)", lambda a, b, c: c + b
MATMUL = "linalg.matmul ins(%a, %b : !v, !v) outs(%c : !v)", lambda a, b, c: c + a @ b
PROGRAMS = {
    "elementwise": [("linalg.sub ins(%a, %b : !v, !v) outs(%c : !v)", lambda a, b, c: a - b)],
    "transpose": [
        ("linalg.transpose ins(%a : !v) outs(%c : !v) permutation = [1, 0]", lambda a, b, c: a.T),
        ("linalg.transpose ins(%c : !v) outs(%c : !v) permutation = [1, 0]", lambda a, b, c: c.T),
    ],
    "softmax": [
        ("linalg.softmax dimension(1) ins(%a : !v) outs(%c : !v)", lambda a, b, c: softmax(a))
    ],
    "gather": [
        (
            f"""linalg.generic {generic("ij")} outs(%c : !v) {{
            ^bb0(%old: f32):
              %i = linalg.index 0 : index
              %j = linalg.index 1 : index
              %x = memref.load %a[%j, %i] : !v
              linalg.yield %x : f32
            }}""",
            lambda a, b, c: a.T,
        )
    ],
    "matmul": [MATMUL],
    "consumer": [DOUBLE, ADD_B],
    "fill": [FILL, DOUBLE],
    "epilogue": [FILL, MATMUL, ADD_B],
}
SHAPE, STRIDES = (70, 70), (72, 1)
APART = 0, 5040, 10080


@pytest.mark.parametrize("place", ["host", "device"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_op_reads_its_inputs_before_it_writes(device, place, name):
    body = "\n".join(op for op, _ in PROGRAMS[name])
    text = on_views(body, "abc", SHAPE, STRIDES, f'heddle.run_on = "{place}"')
    for starts in (
        APART,
        (0, 5040, 0),
        (0, 5040, 5040),
        (300, 6000, 373),
        (9000, 301, 300),
        (0, 0, 0),
    ):
        pool = whole_numbers((15120,))
        expected = pool.copy()
        a, b, c = (view(expected, start, SHAPE, STRIDES) for start in starts)
        for _, result in PROGRAMS[name]:
            c[:] = np.copy(result(a, b, c))
        run(device, text, pool, *starts)
        assert_allclose(pool, expected, rtol=1e-5 if name == "softmax" else 0, err_msg=str(starts))


def test_arrays_that_are_apart_keep_their_fusion(device):
    body = "\n".join(op for op, _ in PROGRAMS["epilogue"])
    pool = whole_numbers((15120,))
    function = run(device, on_views(body, "abc", SHAPE, STRIDES), pool, *APART)
    assert len(kernels_of(function, pool, *APART)) == 1
    assert len(kernels_of(function, pool, 0, 0, 5040)) == 1
    assert len(kernels_of(function, pool, 0, 5040, 5040)) == 2


def test_a_consumer_reads_the_output_through_a_cast(device):
    text = """
!v = memref<4096xf32>
func.func @f(%a: !v, %c: !v) {
  %loose = memref.cast %c : !v to memref<?xf32>
  %z = memref.cast %loose : memref<?xf32> to !v
  linalg.add ins(%a, %a : !v, !v) outs(%c : !v)
  linalg.add ins(%c, %z : !v, !v) outs(%c : !v)
  return
}"""
    a, c = whole_numbers((4096,)), whole_numbers((4096,), seed=1)
    run(device, text, a, c)
    assert_array_equal(c, 4 * a)


def test_a_gather_permutes_rows_in_place(device):
    text = """
!v = memref<?x300xf32>
func.func @f(%x: !v, %i: memref<?xi32>, %y: !v) {
  iree_linalg_ext.gather dimension_map = [0] ins(%x, %i : !v, memref<?xi32>) outs(%y : !v)
  return
}"""
    x, rows = counting((5, 300)), np.int32([4, 0, 1, 2, 3])
    expected = x[rows]
    run(device, text, x, rows, x)
    assert_array_equal(x, expected)
