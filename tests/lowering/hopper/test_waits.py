"""Loops of any number of MMAs, among stores and other work, with each waited for at its first use."""

import os
import random
import re
import warnings

import heddle
import numpy as np
import pytest
from harness import EXAMPLES
from lowering.tile.conftest import machine
from lowering.tile.kernels import blank, exact, reseed, same, whole
from ml_dtypes import bfloat16
from programs import assembled

SUM, NARROW = "tensor<128x64xf32>", "tensor<128x64xbf16>"
TALL, SQUARE = "shared<128x64xbf16>", "shared<64x64xbf16>"
TRIPS = 5


class Loop:
    """A random body, as text and as NumPy. `%x` and `%y` are staged, and `%w` stays. The loop
    carries `%p` and `%q`, and writes `%t` itself."""

    def __init__(self, seed):
        self.choose = random.Random(seed).choice
        self.lines, self.steps = [], []
        self.tiles, self.sums, self.buffers = ["p", "q"], ["p", "q"], ["x", "w"]
        self.multiply("zero")
        for _ in range(self.choose([3, 5, 8])):
            self.choose([self.start, self.accumulate, self.combine, self.stash, self.read])()
        self.accumulate()
        self.start()

    def define(self, text, compute):
        name = f"v{len(self.lines)}"
        self.lines.append(f"%{name} = {text}")
        self.steps.append((name, compute))
        return name

    def narrow(self):
        tile = self.choose(self.tiles)
        low = self.define(f"arith.minnumf %{tile}, %two : {SUM}", lambda v: np.minimum(v[tile], 2))
        both = self.define(f"arith.maxnumf %{low}, %zero : {SUM}", lambda v: np.maximum(v[low], 0))
        return self.define(f"arith.truncf %{both} : {SUM} to {NARROW}", lambda v: v[both])

    def multiply(self, c):
        a = self.choose([*self.buffers, None]) or self.narrow()
        types = f"{TALL if a in self.buffers else NARROW}, {SQUARE} -> {SUM}"
        name = self.define(f"tile.mma %{a}, %y, %{c} : {types}", lambda v: v[a] @ v["y"] + v[c])
        self.tiles = [*self.tiles[-1:], name]
        return name

    def start(self):
        self.multiply("zero")

    def accumulate(self):
        which = self.choose([0, 1])
        self.sums[which] = self.multiply(self.sums[which])

    def combine(self):
        a, b = self.tiles
        self.tiles = [b, self.define(f"arith.subf %{a}, %{b} : {SUM}", lambda v: v[a] - v[b])]

    def stash(self):
        tile = self.narrow()
        self.lines.append(f"tile.store %{tile} to %t : {NARROW} to {TALL}")
        self.steps.append(("t", lambda v: v[tile]))
        self.buffers.append("t")

    def read(self):
        tile = self.define(f"tile.load %x : {TALL} to {NARROW}", lambda v: v["x"])
        self.tiles[0] = self.define(f"arith.extf %{tile} : {NARROW} to {SUM}", lambda v: v[tile])

    def text(self):
        body = "\n".join(self.lines)
        return f"""%zero = arith.constant dense<0.0> : {SUM}
          %two = arith.constant dense<2.0> : {SUM}
          %row = arith.muli %bx, %c128 : index
          %x = tile.alloc : {TALL}
          %w = tile.alloc : {TALL}
          %t = tile.alloc : {TALL}
          %y = tile.alloc : {SQUARE}
          tile.copy %a[%row, %c0] to %w : !a to {TALL}
          %end:2 = scf.for %k = %c0 to %c{64 * TRIPS} step %c64
              iter_args(%p = %zero, %q = %two) -> ({SUM}, {SUM}) {{
            tile.copy %a[%row, %k] to %x : !a to {TALL}
            tile.copy %b[%k, %c0] to %y : !b to {SQUARE}
            {body}
            tile.atomic_add %{self.tiles[-1]} to %d[%c0, %k] : {SUM} to !d
            scf.yield %{self.sums[0]}, %{self.sums[1]} : {SUM}, {SUM}
          }} {{tile.stages = 2}}
          %both = arith.addf %end#0, %end#1 : {SUM}
          tile.store %both to %c[%row, %c0] : {SUM} to !c"""

    def expected(self, a, b):
        c, d = [], np.zeros((128, 64 * TRIPS))
        for rows in exact(a).reshape(-1, 128, 64 * TRIPS):
            v = {"zero": 0, "w": rows[:, :64], "p": np.zeros((128, 64)), "q": np.full((128, 64), 2)}
            for k in range(0, 64 * TRIPS, 64):
                v["x"], v["y"] = rows[:, k : k + 64], exact(b[k : k + 64])
                for name, compute in self.steps:
                    v[name] = compute(v)
                d[:, k : k + 64] += v[self.tiles[-1]]
                v["p"], v["q"] = (v[name] for name in self.sums)
            c.append(v["p"] + v["q"])
        return np.concatenate(c), d


@pytest.mark.parametrize("name", ["sm_90a", "sm_100a", "cuda"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("HEDDLE_LOOPS", 8))))
def test_random_loops(name, seed, tmp_path):
    reseed(seed)
    loop, run = Loop(seed), machine(name)
    blocks = 5 if run.is_simulated else 300
    a, b = whole((128 * blocks, 64 * TRIPS), "bf16", -1, 1), whole((64 * TRIPS, 64), "bf16", -1, 1)
    c, d = blank((128 * blocks, 64)), np.zeros((128, 64 * TRIPS), np.float32)
    run(loop.text(), threads=256, grid=blocks, a=a, b=b, c=c, d=d)
    for got, wanted in zip((c, d), loop.expected(a, b), strict=True):
        same(got, wanted)
    assert run.count("cp.async.bulk.tensor.reduce")
    if name == "sm_90a":
        assert "Performance Loss" not in assembled(run.emit("ptx"), name, tmp_path)


@pytest.mark.parametrize("name", ["sm_90a", "sm_100a", "sm_120a", "gfx942", "cuda"])
@pytest.mark.parametrize("tokens", [200, 131])
def test_attention_backward(name, tokens):
    run, generator = machine(name), np.random.default_rng(0)
    do, q, k, v = generator.standard_normal((4, 2, tokens, 128)).astype(bfloat16)
    o, dk, dv, dq = (np.empty_like(q) for _ in range(4))
    lse = np.empty((2, tokens), np.float32)
    with warnings.catch_warnings(action="ignore", category=heddle.DiagnosticWarning):
        module = run.session.compile((EXAMPLES / "attention_training.mlir").read_text())
        module.function("forward", sanitize=run.is_simulated)(q, k, v, o, lse)
        module.function("backward", sanitize=run.is_simulated)(do, q, k, v, o, lse, dq, dk, dv)

    do, q, k, v = map(exact, (do, q, k, v))
    p = np.tril(np.exp(q @ k.mT / 128**0.5))
    p /= p.sum(-1, keepdims=True)
    dp = do @ v.mT
    ds = p * (dp - (p * dp).sum(-1, keepdims=True)) / 128**0.5
    for got, wanted in (dq, ds @ k), (dk, ds.mT @ q), (dv, p.mT @ do):
        np.testing.assert_allclose(exact(got), wanted, atol=0.03, rtol=0.01)


def test_attention_backward_computes_while_its_mmas_run():
    with warnings.catch_warnings(action="ignore", category=heddle.DiagnosticWarning):
        module = heddle.load(EXAMPLES / "attention_training.mlir", device="cpu", target="sm_90a")
        kernel = module.emit("threads").partition("func @backward_kernel_tma")[2]
    assert re.findall(r"wgmma.wait.group.sync.aligned (\d)", kernel)[:2] == ["1", "1"]
