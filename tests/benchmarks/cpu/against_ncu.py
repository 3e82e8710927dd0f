"""Compares --profile's counts with Nsight Compute's, on ten kernels. Needs a GPU, ncu and NumPy.

HEDDLE_PREFIX=heddle python3 tests/benchmarks/cpu/against_ncu.py
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from devices.cpu.small_kernel import Kernel
from harness import HEDDLE

SECTORS = [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")]
PASSES, IDEAL_PASSES = "memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal"


def access(verb, memory, index, width):
    """A load of %v or a store of it, at an affine function of t."""
    kind = "!g" if memory in ("%in", "%out") else "!s"
    at = f"%{verb}_{memory[1:]}"
    vector = f"vector<{width}xi32>"
    place = f"{memory}[{at}] {{alignment = {4 * width}}} : {kind}, {vector}"
    op = f"%v_{memory[1:]} = vector.load {place}"
    if verb == "store":
        op = f"vector.store {'%v_in' if memory == '%s' else '%v_s'}, {place}"
    return f"{at} = affine.apply affine_map<(t) -> ({index})>(%t)\n{op}\n"


def staged(load="t", store="t", reload="t", write="t", width=1, guard=""):
    """Global to shared memory and back. The indices count vectors of `width` words."""
    scaled = [f"({index}) * {width}" for index in (load, store, reload, write)]
    inward = access("load", "%in", scaled[0], width) + access("store", "%s", scaled[1], width)
    outward = access("load", "%s", scaled[2], width) + access("store", "%out", scaled[3], width)
    if guard:
        outward = f"affine.if affine_set<(t) : ({guard})>(%t) {{\n{outward}}}"
    return Kernel(f"{inward}gpu.barrier\n{outward}", block=256, grid=4, size=8448, shared=8448)


LDMATRIX = """
  %v = memref.load %in[%t] : !g
  memref.store %v, %s[%t] : !s
  gpu.barrier
  %rows = memref.expand_shape %s [[0, 1]] output_shape [32, 16] : !s into memref<32x16xi32, #shared>
  %lane = gpu.lane_id
  %tiles = nvgpu.ldmatrix %rows[%lane, %c0] {numTiles = 4 : i32, transpose = false}
      : memref<32x16xi32, #shared> -> vector<4x1xi32>
  %flat = vector.shape_cast %tiles : vector<4x1xi32> to vector<4xi32>
  %r = vector.reduction <add>, %flat : vector<4xi32> into i32
  memref.store %r, %out[%t] : !g"""

KERNELS = {
    "contiguous": staged(),
    "offset by one word": staged(load="t + 1", write="t + 1"),
    "stride 2": staged(*["t * 2"] * 4),
    "columns": staged(load="t * 32", reload="t mod 32 * 32 + t floordiv 32"),
    "padded columns": staged(reload="t mod 32 * 33 + t floordiv 32", write="t * 33"),
    "broadcast": staged(load="t floordiv 32", reload="t floordiv 8"),
    "every third lane": staged(reload="t * 8", guard="t mod 3 == 0"),
    "8 bytes, stride 2": staged(store="t * 2", reload="t * 2", width=2),
    "16 bytes, stride 4": staged(load="t * 4", reload="t * 4", width=4),
    "ldmatrix, 64-byte rows": Kernel(LDMATRIX, block=256, grid=4, size=256, shared=512),
}


def predicted(kernel):
    printed = kernel.start("--profile", "--format", "json", "--target", "sm_90a").stdout
    (profile,) = json.loads(printed[printed.index("{") :])["profile"]
    counts = ("sectors_fetched", "bank_passes", "bank_conflicts")
    return [sum(line[count] for line in profile["lines"]) for count in counts]


def measured(kernel):
    with tempfile.TemporaryDirectory() as folder:
        source, log = Path(folder, "kernel.mlir"), Path(folder, "log.csv")
        source.write_text(kernel.text())
        ncu = ["ncu", "--target-processes", "all", "--clock-control", "none", "--log-file", log]
        ncu += ["--csv", "--page", "raw", "--print-units", "base"]
        ncu += ["--metrics", ",".join([*SECTORS, PASSES, IDEAL_PASSES])]
        subprocess.run([*ncu, HEDDLE, "run", source, "--device", "cuda"], stdout=subprocess.DEVNULL)
        report = log.read_text()
    rows = list(csv.DictReader(line for line in report.splitlines() if line.startswith('"')))
    if not rows or PASSES not in rows[-1]:
        sys.exit(f"ncu measured nothing:\n{report}")

    def count(metric):
        return int(float(rows[-1][metric].replace(",", "").split()[0]))

    return [sum(map(count, SECTORS)), count(PASSES), count(PASSES) - count(IDEAL_PASSES)]


if __name__ == "__main__":
    print(f"{'--profile / ncu':<24}{'sectors':>16}{'bank passes':>16}{'conflicts':>16}")
    for name, kernel in KERNELS.items():
        pairs = zip(predicted(kernel), measured(kernel), strict=True)
        print(f"{name:<24}" + "".join(f"{f'{ours} / {theirs}':>16}" for ours, theirs in pairs))
