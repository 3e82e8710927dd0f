"""The tile.warp ops. Index maps and Ladder orders are compared with their closed forms."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from lowering.tile.kernels import TYPES, blank, counting, exact, on, same, whole
from lowering.tile.ladder import ladder, pack

NVIDIA = on("sm_90", "cuda")


def text(shape, element):
    return "x".join([*map(str, shape), element])


@dataclass
class Emitter:
    element: str = "f16"
    total: str = "f32"
    warps: tuple = (2, 2)
    tile: tuple = (32, 16)
    steps: int = 2
    spare_warps: int = 0
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        self.groups = self.options.get("reduce_k", 1)
        self.step = 32 // np.dtype(TYPES[self.element]).itemsize
        self.m, self.n = np.multiply(self.warps, self.tile)
        self.k = self.steps * self.step * self.groups
        self.a = f"tensor<{self.tile[0]}x{self.step}x{self.element}>"
        self.b = f"tensor<{self.step}x{self.tile[1]}x{self.element}>"
        self.c = f"tensor<{text(self.tile, self.total)}>"
        self.zero = f"%zero = arith.constant dense<{0 if self.total == 'i32' else 0.0}> : {self.c}"

    def __str__(self):
        more = "".join(f", {name} = {str(value).lower()}" for name, value in self.options.items())
        return (
            f"#tile.emitter<a_dtype = {self.element}, b_dtype = {self.element}, "
            f"accum_dtype = {self.total}, block_row_warps = {self.warps[0]}, "
            f"block_col_warps = {self.warps[1]}, warp_row_tiles = {self.tile[0]}, "
            f"warp_col_tiles = {self.tile[1]}, chunk = {self.steps * self.step}{more}>"
        )

    def threads(self, run):
        return run.lanes * (self.warps[0] * self.warps[1] * self.groups + self.spare_warps)

    def multiply(self, run, a, b, b_element=None, b_options=""):
        """Takes the operands as they are stored. The groups add their sums to C."""
        sa = f"shared<{text(a.shape, self.element)}>"
        sb = f"shared<{text(b.shape, b_element or self.element)}>"
        body = f"""
          %sa = tile.alloc : {sa}
          %sb = tile.alloc : {sb}
          tile.copy %a to %sa : !a to {sa}
          tile.copy %b to %sb : !b to {sb}
          %lane, %n, %m, %group = tile.warp.binding {self}
          {self.zero}
          %all = scf.for %ki = %c0 to %c{self.steps} step %c1 iter_args(%sum = %zero) -> {self.c} {{
            %left = tile.warp.load_a {self} %sa step %ki group %group : {sa} to {self.a}
            %right = tile.warp.load_b {self} %sb step %ki group %group {{{b_options}}} : {sb} to {self.b}
            %next = tile.warp.mma {self} %left, %right, %sum : {self.a}, {self.b} -> {self.c}
            scf.yield %next : {self.c}
          }}
          tile.warp.store {self} %all to %c {{atomic_add}} : {self.c} to !c"""
        c = np.zeros((self.m, self.n), TYPES[self.total])
        a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
        run(body, threads=self.threads(run), static=True, disjoint=True, a=a, b=b, c=c)
        return c

    def check(self, run):
        a, b = whole((self.m, self.k), self.element), whole((self.k, self.n), self.element)
        stored_a = a.T if self.options.get("a_transposed") else a
        stored_b = b.T if self.options.get("b_transposed") else b
        if kind := self.options.get("transform_kind_a"):
            stored_a = ladder(stored_a, kind, is_b=False)
        if kind := self.options.get("transform_kind_b"):
            stored_b = ladder(stored_b, kind, is_b=True)
        same(self.multiply(run, stored_a, stored_b), exact(a) @ exact(b))


@NVIDIA
@pytest.mark.parametrize(
    "emitter",
    [
        Emitter(total="f16", tile=(16, 8), warps=(1, 3)),
        Emitter("bf16", options={"a_transposed": True, "b_transposed": True, "is_m_first": True}),
        Emitter("f32", spare_warps=3, options={"a_transposed": True}),
        Emitter("f64", "f64", tile=(8, 24)),
        Emitter("i8", "i32", options={"b_transposed": True, "reduce_k": 2}),
        Emitter("ui8", "i32", warps=(1, 2)),
        Emitter("f8E4M3FN", warps=(2, 1), options={"b_transposed": True}),
    ],
    ids=lambda emitter: emitter.element,
)
def test_types_transposes_and_grids(run, emitter):
    emitter.check(run)


@on("gfx942", "gfx1100", "gfx1201")
def test_the_same_ops_drive_mfma_and_wmma(run):
    Emitter(options={"reduce_k": 2, "b_transposed": True, "transform_kind_b": 3}).check(run)
    assert run.count("amdgpu.mfma" if run.target == "gfx942" else "amdgpu.wmma") > 0


@NVIDIA
@pytest.mark.parametrize(("element", "total"), [("f16", "f32"), ("i8", "i32")])
@pytest.mark.parametrize("kind", [1, 2, 3])
def test_ladder_orders(run, kind, element, total):
    options = {"b_transposed": True, "transform_kind_a": kind, "transform_kind_b": kind}
    Emitter(element, total, tile=(32, 32), options=options).check(run)
    assert run.count("nvgpu.ldmatrix") == (0 if kind == 3 else 4)
    assert run.count("gpu.barrier") == 1


@pytest.mark.parametrize(
    ("run", "element", "bits", "options"),
    [
        (machine, *case)
        for case in [
            ("f16", 4, ""),
            ("f16", 4, "interleaved, zero_extend"),
            ("bf16", 2, ""),
            ("i8", 2, "interleaved"),
        ]
        for machine in ["sm_80", "cuda"]
    ]
    + [("gfx942", "f16", 4, "interleaved")],
    indirect=["run"],
)
def test_packed_weights_are_widened(run, element, bits, options):
    packing = {"b_transposed": True, "transform_kind_b": 3, "num_elems_per_byte": 8 // bits}
    emitter = Emitter(element, "i32" if element == "i8" else "f32", options=packing)
    low = 0 if "zero_extend" in options else -(2 ** (bits - 1))
    a = whole((emitter.m, emitter.k), element)
    weights = whole((emitter.n, emitter.k), element, low, low + 2**bits - 1)
    packed = pack(ladder(weights, 3, is_b=True), bits, 8 * a.itemsize if "inter" in options else 32)
    same(emitter.multiply(run, a, packed, "i8", options), exact(a) @ exact(weights).T)


@pytest.mark.parametrize("kind", [0, 3])
def test_int4_with_negative_values(run, kind):
    options = {"b_transposed": True, "int4": True, "transform_kind_b": kind}
    emitter = Emitter("i8", "i32", options=options)
    a, b = (whole((rows, 2 * emitter.k), "i8", -8, 7) for rows in (emitter.m, emitter.n))
    stored = ladder(pack(b, 4), kind, is_b=True) if kind else pack(b, 4)
    same(emitter.multiply(run, pack(a, 4), stored), exact(a) @ exact(b).T)
    assert (run.count("16x8x64_I4") > 0) == (run.lanes == 32)


@NVIDIA
@pytest.mark.parametrize("m_first", [False, True])
def test_thread_binding_and_store_index_map(run, m_first):
    emitter = Emitter(warps=(2, 3), options={"reduce_k": 2, "is_m_first": not m_first})
    names = ["lane", "n", "m", "group", "row", "column", "owner", "place"]
    body = f"""
      %shifted = arith.addi %tid, %c64 : index
      %lane, %n, %m, %group = tile.warp.binding {emitter} thread %shifted {{is_m_first = {str(m_first).lower()}}}
      %slot = arith.divui %tid, %c32 : index
      %row, %column = tile.warp.store_index {emitter} %lane, %slot
      %owner, %place = tile.warp.store_index {emitter} inverse %row, %column"""
    for number, name in enumerate(names):
        body += f"""
          %{name}_32 = arith.index_cast %{name} : index to i32
          memref.store %{name}_32, %y[%c{number}, %tid] : !y"""
    y = blank((len(names), 256), "i32")
    run(body, threads=256, y=y)
    slot, t = np.divmod(np.arange(256), 32)
    w = slot + 2
    n, m = (w % 3, w // 3 % 2) if m_first else (w // 2 % 3, w % 2)
    row, column = t // 4 + 8 * (slot // 2 % 2), 8 * (slot // 4) + 2 * (t % 4) + slot % 2
    same(y, [t, n, m, w // 6 % 2, row, column, t, slot])


@NVIDIA
@pytest.mark.parametrize("m_first", [False, True])
def test_load_and_store_layouts(run, m_first):
    emitter = Emitter(warps=(2, 3), tile=(32, 16), options={"is_m_first": m_first})
    body = ""
    shapes = {"a": ((64, 32), (32, 32)), "b": ((32, 48), (32, 16)), "c": ((64, 48), (32, 16))}
    for name, (block, part) in shapes.items():
        block, part, mine = (
            text(block, "f16"),
            text(part, "f16"),
            f"vector<{np.prod(part) // 32}xf16>",
        )
        body += f"""
          %t{name} = tile.load %{name} : !{name} to tensor<{block}>
          %w{name} = tile.warp.split {emitter} "{name.upper()}" %t{name} : tensor<{block}> to tensor<{part}>
          %r{name} = tile.to_registers by warp %w{name} : tensor<{part}> to {mine}
          vector.store %r{name}, %y{name}[%tid, %c0] : !y{name}, {mine}"""
    given = {
        name: (counting(block) - 1500).astype(np.float16) for name, (block, _) in shapes.items()
    }
    got = {
        f"y{name}": blank((192, np.prod(part) // 32), "f16") for name, (_, part) in shapes.items()
    }
    run(body, threads=192, static=True, disjoint=True, **given, **got)
    assert run.count("barrier") == 0

    w, t = np.divmod(np.arange(192)[:, None], 32)
    g, q = np.divmod(t, 4)
    n, m = (w % 3, w // 3) if m_first else (w // 2, w % 2)
    micro, slot = np.divmod(np.arange(32), 8)
    low, high = 8 * (slot // 2 % 2), 8 * (slot // 4)
    pair = 2 * q + slot % 2
    same(
        got["ya"], given["a"][32 * m + 16 * (micro % 2) + g + low, 16 * (micro // 2) + pair + high]
    )
    micro, low, high, pair = micro[:16], low[:16], high[:16], pair[:, :16]
    same(got["yb"], given["b"][16 * micro + pair + low, 16 * n + g + high])
    same(got["yc"], given["c"][32 * m + 16 * micro + g + low, 16 * n + pair + high])


def test_chunks_in_registers_regions_and_every_destination(run):
    emitter = Emitter(tile=(16, 32), options={"a_transposed": True})
    a, b = whole((32, 32), "f16"), whole((2, 48, 80), "f16")
    tiles, placed, joined = blank((2, 4, 16, 16)), blank((50, 100)), blank((32, 64))
    body = f"""
      %block = tile.load %a : !a to tensor<32x32xf16>
      %chunk = tile.warp.split {emitter} "A" %block : tensor<32x32xf16> to tensor<16x32xf16>
      {emitter.zero}
      %all = scf.for %ki = %c0 to %c2 step %c1 iter_args(%sum = %zero) -> {emitter.c} {{
        %right = tile.warp.load_b {emitter} %b[%c1, %c16, %c8] step %ki : !b to {emitter.b}
        %next = tile.warp.mma {emitter} %chunk, %right, %sum step %ki : tensor<16x32xf16>, {emitter.b} -> {emitter.c}
        scf.yield %next : {emitter.c}
      }}
      tile.warp.store {emitter} %all to %tiles : {emitter.c} to !tiles
      tile.warp.store {emitter} %all to %placed block [%c1, %c1] : {emitter.c} to !placed
      %whole = tile.warp.join {emitter} %all : {emitter.c} to tensor<32x64xf32>
      tile.store %whole to %joined : tensor<32x64xf32> to !joined"""
    arrays = {"a": a, "b": b, "tiles": tiles, "placed": placed, "joined": joined}
    run(body, threads=emitter.threads(run), static=True, **arrays)
    expected = exact(a).T @ exact(b)[1, 16:, 8:72]
    same(joined, expected)
    same(tiles, expected.reshape(2, 16, 4, 16).transpose(0, 2, 1, 3))
    same(placed, np.pad(expected, ((32, 0), (64, 0)), constant_values=77)[:50, :100])
