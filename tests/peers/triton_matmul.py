"""One matmul in Triton and in tiles, compiled by each for a card that need not be there."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass

import heddle
import triton
import triton.language as tl
from lowering.tile.kernels import blank, source
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

IN_TRITON = {"bf16": "bf16", "f16": "fp16", "f32": "fp32", "f8E4M3FN": "fp8e4nv"}
IN_TRITON |= {"i8": "u8", "f8E8M0FNU": "u8"}


@triton.jit
def matmul(a, b, of_a, of_b, c, stride, depth, FORM: tl.constexpr):
    M: tl.constexpr = FORM[0]
    N: tl.constexpr = FORM[1]
    K: tl.constexpr = FORM[2]
    SCALES: tl.constexpr = FORM[5]
    i = tl.program_id(0) * M + tl.arange(0, M)
    j = tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        k = start + tl.arange(0, K)
        if FORM[3]:
            x = tl.load(a + k[:, None] * stride + i[None, :]).T
        else:
            x = tl.load(a + i[:, None] * stride + k[None, :])
        if FORM[4]:
            y = tl.load(b + j[:, None] * stride + k[None, :]).T
        else:
            y = tl.load(b + k[:, None] * stride + j[None, :])
        if SCALES:
            s = start // K * SCALES + tl.arange(0, SCALES)
            sx = tl.load(of_a + i[:, None] * stride + s[None, :])
            sy = tl.load(of_b + j[:, None] * stride + s[None, :])
            total = tl.dot_scaled(x, sx, FORM[6], y, sy, FORM[6], total)
        else:
            total = tl.dot(x, y, total)
    tl.store(c + i[:, None] * stride + j[None, :], total)


@dataclass(frozen=True)
class Matmul:
    """`k` counts stored elements. `scales` is how many each row of a tile has."""

    element: str
    m: int
    n: int
    k: int
    transposes_a: bool = False
    transposes_b: bool = False
    scales: int = 0
    scale: str = "f8E8M0FNU"
    stages: int = 1

    def by_triton(self, target):
        is_amd = target.startswith("gfx")
        card = GPUTarget("hip", target, 64) if is_amd else GPUTarget("cuda", int(target[3:-1]), 32)
        types = [self.element, self.element, self.scale, self.scale, "f32"]
        signature = [f"*{IN_TRITON[each]}" for each in types] + ["i32", "i32", "constexpr"]
        form = self.m, self.n, self.k, self.transposes_a, self.transposes_b, self.scales
        kernel = ASTSource(
            matmul,
            dict(zip(matmul.arg_names, signature, strict=True)),
            {"FORM": tuple(map(tl.constexpr, (*form, "e2m1" if self.element == "i8" else "e4m3")))},
            {(position,): [["tt.divisibility", 16]] for position in range(7)},
        )
        options = {"num_warps": 4, "num_stages": self.stages}
        with warnings.catch_warnings(action="ignore"):
            return triton.compile(kernel, target=card, options=options)

    def by_heddle(self, target, form):
        m, n, k = self.m, self.n, self.k
        shapes = (k, m) if self.transposes_a else (m, k), (n, k) if self.transposes_b else (k, n)
        a, b = (f"shared<{rows}x{columns}x{self.element}>" for rows, columns in shapes)
        loads = scaled = types = ""
        if self.scales:
            of_a, of_b = (f"tensor<{rows}x{self.scales}x{self.scale}>" for rows in (m, n))
            loads = f"""%fa = tile.load %s[%i, %k] : !s to {of_a}
                        %fb = tile.load %s[%j, %k] : !s to {of_b}"""
            scaled, types = "scaled by %fa, %fb", f", {of_a}, {of_b}"
        total = f"tensor<{m}x{n}xf32>"
        body = f"""%i = arith.muli %bx, %c{m} : index
          %j = arith.muli %by, %c{n} : index
          %depth = memref.dim %a, %c1 : !a
          %sa = tile.alloc : {a}
          %sb = tile.alloc : {b}
          %zero = arith.constant dense<0.0> : {total}
          %all = scf.for %k = %c0 to %depth step %c{k} iter_args(%sum = %zero) -> {total} {{
            tile.copy %a[{"%k, %i" if self.transposes_a else "%i, %k"}] to %sa : !a to {a}
            tile.copy %b[{"%j, %k" if self.transposes_b else "%k, %j"}] to %sb : !b to {b}
            {loads}
            %next = tile.mma {"transposed" * self.transposes_a} %sa, {"transposed" * self.transposes_b} %sb,
                %sum {scaled} {{tf32}} : {a}, {b} {types} -> {total}
            scf.yield %next : {total}
          }} {{tile.stages = {self.stages}}}
          tile.store %all to %c[%i, %j] : {total} to !c"""
        elements = {"a": self.element, "b": self.element, "s": self.scale, "c": "f32"}
        arrays = {name: blank((1, 1), element) for name, element in elements.items()}
        text = source(body, arrays, 256 if target.startswith("gfx") else 128)
        with warnings.catch_warnings(action="ignore"):
            return heddle.compile(text, device="cpu", target=target).emit(form)


def main_loop(isa):
    """How often each instruction is on the loop's way that has its MFMAs and its wide loads."""
    blocks = re.split(r"(?m)^\.LBB\w+:", isa)
    inside = [
        block
        for block in blocks
        if "Loop" in "".join(block.splitlines()[:2])
        and re.search(r"v_mfma|_dword.* lds|s_barrier|_dwordx4|ds_write_b128", block)
    ]
    return Counter(re.findall(r"(?m)^\t([a-z]\w+)", "".join(inside)))
