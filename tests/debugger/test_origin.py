"""Bugs that the sanitizer passes, each traced to the line that is marked."""

import numpy as np
import pytest
from debugger.kernels import Kernel, launch

LOAD, STORE = "%v = memref.load %x[%t] : !array\n", "\nmemref.store %r, %y[%t] : !array"
X = np.arange(1, 65, dtype=np.float32)


def threads(body, **options):
    return launch(LOAD + body + STORE, **options)


def tiles(body):
    return launch(body + "\ntile.store %r to %y[%c0] : !tile to !array", workgroup="")


#: The code, what it should give, the element to follow, and the thread and value at the bug.
BUGS = {
    "overwritten shared element": (
        threads("""memref.store %v, %buffer[%t] : !shared
        gpu.barrier
        %last = arith.cmpi eq, %t, %c63 : index
        scf.if %last {
          memref.store %v, %buffer[%c4] : !shared // here
        }
        gpu.barrier
        %r = memref.load %buffer[%t] : !shared"""),
        X, 4, 63, 64,
    ),
    "index off by one": (
        threads("""%next = arith.addi %t, %c1 : index
        %at = arith.minui %next, %c63 : index
        %r = memref.load %x[%at] : !array // here"""),
        X, 9, 9, 11,
    ),
    "shuffle from the wrong lane": (
        threads("""%by2 = arith.constant 2 : i32
        %width = arith.constant 32 : i32
        %r, %valid = gpu.shuffle xor %v, %by2, %width : f32 // here"""),
        X[np.arange(64) ^ 1], 8, 8, 11,
    ),
    "operands swapped": (
        threads("""%square = arith.mulf %v, %v : f32
        %less = arith.subf %v, %square : f32 // here
        %r = arith.addf %less, %zero : f32"""),
        X * X - X, 2, 2, -6,
    ),
    "select inverted": (
        threads("""%low = arith.cmpi uge, %t, %c32 : index
        %r = arith.select %low, %v, %zero : f32 // here"""),
        X * (X <= 32), 50, 50, 51,
    ),
    "narrow integer wraps": (
        threads("""%whole = arith.fptosi %v : f32 to i8
        %square = arith.muli %whole, %whole : i8 // here
        %r = arith.sitofp %square : i8 to f32"""),
        X * X, 11, 11, -112,
    ),
    "accumulator dropped in a loop": (
        threads("""%r = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> f32 {
          %more = arith.addf %zero, %v : f32 // here
          scf.yield %more : f32
        }"""),
        4 * X, 6, 6, 7,
    ),
    "wrong value from an earlier launch": (
        "%between = memref.alloc() : !array\n"
        + launch(LOAD + """%minus = arith.negf %v : f32 // here
        %opposite = arith.subi %c63, %t : index
        memref.store %minus, %between[%opposite] : !array""")
        + launch("%r = memref.load %between[%t] : !array" + STORE)
        + "memref.dealloc %between : !array",
        X[::-1], 3, 60, -61,
    ),
    "atomic add done twice": (
        launch(LOAD + """memref.store %v, %y[%t] : !array
        gpu.barrier
        %first = arith.cmpi eq, %t, %c2 : index
        scf.if %first {
          %old = memref.atomic_rmw addf %v, %y[%c32] : (f32, !array) -> f32 // here
        }"""),
        X, 32, 2, 36,
    ),
    "tile copied from the wrong origin": (
        tiles("""%stage = tile.alloc : !shared
        tile.copy %x[%c4] to %stage : !array to !shared // here
        %r = tile.load %stage : !shared to !tile"""),
        X, 7, None, 12,
    ),
    "maximum in place of a sum": (
        tiles("""%all = tile.load %x[%c0] : !array to !tile
        %square = tile.reshape %all : !tile to tensor<8x8xf32>
        %sums = tile.reduce max %square along 1 : tensor<8x8xf32> to tensor<8xf32> // here
        %spread = tile.broadcast %sums along 1 : tensor<8xf32> to tensor<8x8xf32>
        %r = tile.reshape %spread : tensor<8x8xf32> to !tile"""),
        X.reshape(8, 8).sum(1).repeat(8), 19, None, 24,
    ),
    "product without its transposition": (
        tiles("""%all = tile.load %x[%c0] : !array to !tile
        %a = tile.reshape %all : !tile to tensor<8x8xf32>
        %none = arith.constant dense<0.0> : tensor<8x8xf32>
        %p = tile.mma %a, %a, %none : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32> // here
        %r = tile.reshape %p : tensor<8x8xf32> to !tile"""),
        (X.reshape(8, 8) @ X.reshape(8, 8).T).ravel(), 10, None, (X.reshape(8, 8) @ X.reshape(8, 8))[1, 2],
    ),
}  # fmt: skip


@pytest.mark.parametrize("target", ["sm_90a", "gfx942"])
@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_traced_to_its_line(bug, target):
    code, wanted, element, thread, value = BUGS[bug]
    kernel = Kernel(code, target)
    kernel.module.function("f", sanitize=True)(kernel.x, kernel.y)
    assert kernel.y[element] != wanted[element]

    links = kernel.run.origin(kernel.y, element)
    assert float(links[0].value) == kernel.y[element]
    link = next(link for link in links if link.site.line == kernel.line())
    assert float(link.value) == value
    assert thread in (None, link.thread)
    stop = kernel.run.goto(link)
    assert (stop.line, stop.thread) == (kernel.line(), link.thread)


def test_an_element_that_nobody_wrote():
    kernel = Kernel(threads("%r = arith.negf %v : f32"))
    [link] = kernel.run.origin(kernel.x, 5)
    assert (link.thread, float(link.value)) == (None, 6)
    assert "no kernel has written it" in link.note
