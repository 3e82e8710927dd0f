"""Seeded products: types, shapes, transposes, operand places, warp grids and stages."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
from lowering.tile.kernels import blank, exact, on, same, whole

# A, B, the sum, and attributes of the product.
TYPES = [
    ("f16", "f16", "f32", ""),
    ("f16", "f16", "f16", ""),
    ("bf16", "bf16", "f32", ""),
    ("f32", "f32", "f32", "tf32"),
    ("f32", "f32", "f32", ""),
    ("f64", "f64", "f64", ""),
    ("i8", "i8", "i32", ""),
    ("ui8", "i8", "i32", ""),
    ("i8", "i8", "i32", "int4"),
    ("f8E4M3FN", "f8E4M3FN", "f32", ""),
    ("f8E5M2", "f8E4M3FN", "f32", ""),
]
CASES = 330


@dataclass
class Product:
    """Every choice follows from the seed."""

    seed: int

    def __post_init__(self):
        choose = random.Random(self.seed).choice
        self.a, self.b, self.sum, self.option = TYPES[self.seed % len(TYPES)]
        self.grid = choose([(1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (1, 4), (4, 2), (3, 1), (4, 1)])
        self.m, self.n = (warps * choose([16, 32, 48][: 5 - warps] + [16]) for warps in self.grid)
        self.k = choose([32, 64, 96]) // (2 if self.a in ("f32", "f64") else 1)
        self.transposed = choose([False, True]), choose([False, True])
        self.in_registers = choose([False, False, True]), choose([False, False, False, True])
        self.stages = choose([1, 2, 3, 4])
        self.forces_grid, self.m_first = choose([False, True]), choose([False, True])
        # Whole tiles, ragged ones with aligned rows, and ragged ones without.
        cut = choose([0, 16, 5])
        self.size = 2 * self.m - cut, 2 * self.n - cut, choose([2, 3, 5]) * self.k - cut

    def operand(self, which):
        name, element = "ab"[which], (self.a, self.b)[which]
        shape, at = (
            [(self.m, self.k), (self.k, self.n)][which],
            ["%i, %k", "%k, %j"][which].split(", "),
        )
        if self.transposed[which]:
            shape, at = shape[::-1], at[::-1]
        tile, source = f"{shape[0]}x{shape[1]}x{element}", f"%{name}[{at[0]}, {at[1]}]"
        use = f"{'transposed ' * self.transposed[which]}%t{name}"
        if self.in_registers[which]:
            code = f"%t{name} = tile.load {source} : !{name} to tensor<{tile}>"
            return code, use, f"tensor<{tile}>"
        code = f"""%t{name} = tile.alloc : shared<{tile}>
            tile.copy {source} to %t{name} : !{name} to shared<{tile}>"""
        return code, use, f"shared<{tile}>"

    def body(self, target):
        (load_a, a, type_a), (load_b, b, type_b) = self.operand(0), self.operand(1)
        options = [self.option] * bool(self.option) + ["m_first"] * self.m_first
        if self.forces_grid and self.has_instruction(target):
            options.append(f"warps = array<i64: {self.grid[0]}, {self.grid[1]}>")
        tile = f"tensor<{self.m}x{self.n}x{self.sum}>"
        return f"""
          %i = arith.muli %bx, %c{self.m} : index
          %j = arith.muli %by, %c{self.n} : index
          %depth = memref.dim %a, %c{int(not self.transposed[0])} : !a
          %zero = arith.constant dense<{0 if self.sum == "i32" else 0.0}> : {tile}
          %all = scf.for %k = %c0 to %depth step %c{self.k} iter_args(%sum = %zero) -> {tile} {{
            {load_a}
            {load_b}
            %next = tile.mma {a}, {b}, %sum {{{", ".join(options)}}} : {type_a}, {type_b} -> {tile}
            scf.yield %next : {tile}
          }} {{tile.stages = {self.stages}}}
          tile.store %all to %c[%i, %j] : {tile} to !c"""

    def has_instruction(self, target):
        """Only then can a grid of warps be asked for."""
        if self.a in ("f16", "bf16", "i8") and self.sum != "f16":
            return target != "vulkan"
        is_nvidia = target is None or target.startswith("sm_")
        lacks_fp8 = self.a.startswith("f8") and target == "sm_80"
        return is_nvidia and not lacks_fp8 and (self.a, self.option) != ("f32", "")

    def check(self, run):
        m, n, k = self.size
        low, high = (-128, 127) if self.sum == "i32" else (-2, 2)
        a, b = whole((m, k), self.a, low, high), whole((k, n), self.b, low, high)
        c = blank((m, n), self.sum)
        stored = [
            np.ascontiguousarray(x.T if t else x)
            for x, t in zip((a, b), self.transposed, strict=True)
        ]
        threads = run.lanes * self.grid[0] * self.grid[1]
        run(self.body(run.target), threads=threads, grid=(2, 2), a=stored[0], b=stored[1], c=c)
        if self.option == "int4":
            same(c, exact(a >> 4) @ exact(b >> 4) + exact(a << 4 >> 4) @ exact(b << 4 >> 4))
        else:
            same(c, exact(a) @ exact(b))


@on("cuda")
@pytest.mark.parametrize("seed", range(CASES))
def test_every_case_on_the_gpu(run, seed):
    Product(seed).check(run)


# Seeds take the types in turn, so this has each of them twice.
SLICE = ["sm_90a", "gfx942", "sm_80", "gfx1201", "sm_90", "vulkan", "sm_90a", "sm_80"]


@pytest.mark.parametrize(
    ("run", "seed"),
    [(SLICE[seed % len(SLICE)], seed) for seed in range(2 * len(TYPES))],
    indirect=["run"],
)
def test_a_slice_on_the_cpu_device(run, seed):
    Product(seed).check(run)
    # The back ends have limits that the CPU device does not.
    form = {"sm": "ptx", "gf": "hsaco", "vu": "spirv"}[run.target[:2]]
    assert run.emit(form)
