"""An integer division that has no true result gives some value, and spoils nothing beside it."""

import re

import numpy as np
import pytest
from calling import call
from devices.cpu.small_kernel import Kernel, inputs
from harness import heddle

REFERENCES = {
    "divsi": lambda a, b: np.trunc(a / b),
    "remsi": np.fmod,
    "floordivsi": np.floor_divide,
    "ceildivsi": lambda a, b: -(-a // b),
    "divui": lambda a, b: a.view("u4") // b.view("u4"),
    "remui": lambda a, b: a.view("u4") % b.view("u4"),
}


def ragged(op, size):
    return f"""!m = memref<{size}xi32>
    func.func @f(%a: !m, %b: !m, %o: !m) {{
      %c1 = arith.constant 1 : index
      %c32 = arith.constant 32 : index
      %c128 = arith.constant 128 : index
      %blocks = arith.constant {-(-size // 128)} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {{
        %at = arith.muli %bx, %c128 : index
        %x = tile.load %a[%at] : !m to tensor<128xi32>
        %y = tile.load %b[%at] : !m to tensor<128xi32>
        %q = arith.{op} %x, %y : tensor<128xi32>
        tile.store %q to %o[%at] : tensor<128xi32> to !m
        gpu.terminator
      }}
      return
    }}"""


@pytest.mark.parametrize("size", [3, 201])
@pytest.mark.parametrize("op", REFERENCES)
def test_the_padding_of_a_tile_may_be_divided(device, op, size):
    rng = np.random.default_rng(size)
    a = rng.integers(-999, 999, size, dtype="i4")
    b = rng.choice(np.array([-7, -1, 1, 2, 30], "i4"), size)
    result = np.zeros_like(a)
    call(ragged(op, size), a, b, result, device=device, sanitize=device == "cpu")
    np.testing.assert_array_equal(result, REFERENCES[op](a, b).astype("i4"))


# LLVM sees the zero, which would make the whole vector undefined.
BESIDE_ZERO = Kernel("""%v = memref.load %in[%t] : !g
  %pair = vector.broadcast %v : i32 to vector<2xi32>
  %divisors = arith.constant dense<[3, 0]> : vector<2xi32>
  %both = arith.divsi %pair, %divisors : vector<2xi32>
  %r = vector.extract %both[0] : i32 from vector<2xi32>
  memref.store %r, %out[%t] : !g""")


def test_a_division_of_constants():
    body = """%dividends = arith.constant dense<[12, 12]> : vector<2xi32>
      %divisors = arith.constant dense<[3, 0]> : vector<2xi32>
      %both = arith.divui %dividends, %divisors : vector<2xi32> // divide
      %r = vector.extract %both[{}] : i32 from vector<2xi32>
      memref.store %r, %out[%t] : !g // use"""
    assert set(Kernel(body.format(0)).run()) == {4}
    Kernel(body.format(1)).expect("uninitialized", "divide", "use")


def test_a_constant_zero_leaves_its_neighbour_alone(device):
    assert list(BESIDE_ZERO.run(device)) == list(inputs(64) // 3)


@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
def test_llvm_keeps_the_neighbour_of_a_constant_zero(target):
    done = heddle("compile", "-", "--emit", "llvm", "--target", target, stdin=BESIDE_ZERO.text())
    assert re.search(r"sdiv i32 %\w+, 3|sdiv <2 x i32> %\w+, <i32 3, i32 1>", done.stdout)


@pytest.mark.parametrize(
    ("op", "dividend", "divisor"),
    [("divui", 7, 0), ("remsi", 7, 0), ("divsi", -(2**31), -1), ("remsi", -(2**31), -1)],
)
def test_only_using_the_value_is_a_finding(op, dividend, divisor):
    def kept_by(predicate):
        body = f"""%bad = arith.cmpi eq, %t, %c5 : index
          %divisor = arith.select %bad, %i{divisor}, %i2 : i32
          %q = arith.{op} %i{dividend}, %divisor : i32 // divide
          %keeps = arith.cmpi {predicate}, %divisor, %i2 : i32
          %r = arith.select %keeps, %q, %i9 : i32
          memref.store %r, %out[%t] : !g // use"""
        return Kernel(body, block=8, size=8)

    good = int(REFERENCES[op](np.int32(dividend), np.int32(2)))
    assert list(kept_by("eq").run()) == [good] * 5 + [9] + [good] * 2
    kept_by("ne").start()
    report = kept_by("ne").expect("uninitialized", "divide", "use")
    assert "thread (5, 0, 0) of block (0, 0, 0) divides" in report
