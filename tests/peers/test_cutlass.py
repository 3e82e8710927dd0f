"""Blackwell's layouts and descriptors, against what CUTLASS's headers compute on the host."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import triton
from devices.cpu.tensor_memory import (
    OF_B,
    Block,
    descriptor,
    in_cores,
    mma,
    numbers,
    product,
    program,
)
from harness import ROOT, heddle
from programs import require_program, run

HEADERS = ROOT / "build/cutlass"
ELEMENTS = {
    "bf16": (ml_dtypes.bfloat16, "f16", 1),
    "e4m3": (ml_dtypes.float8_e4m3fn, "f8f6f4", 0),
    "tf32": (np.float32, "tf32", 2),
}


def explained(name, *flags):
    return json.loads(heddle("explain", name, "--format=json", *flags).stdout)


def holder_of(name, operand):
    """Each element's first lane and place in it, in the first block."""
    facts = explained(name, "--operand", operand)
    places = {}
    for lane, held in enumerate(facts["lanes"][operand][:128]):
        for column, element in enumerate(held):
            places.setdefault(
                tuple(element[::-1] if operand == "B_scale" else element), [lane, column]
            )
    return places


def check_tensor_memory(facts):
    for key in [key for key in facts if key.startswith("NV_TCGEN05") and " " in key]:
        places = holder_of(*key.split())
        table = [
            [places[row, column] for column in range(len(line))]
            for row, line in enumerate(facts[key])
        ]
        assert table == facts[key], key


def check_loads_and_stores(facts):
    for key in [key for key in facts if key[:3] in ("ld ", "st ")]:
        way, shape, count = key.split()
        shape = "16x32bx2" if shape == "16dp32b" else shape.replace("dp", "x")
        assert (
            explained(f"NV_TCGEN05_{way.upper()}_{shape}_X{count}")["lanes"]["D"] == facts[key]
        ), key


def check_scaled_mma_sync(facts):
    for key in [key for key in facts if key.startswith("NV_MMA_SYNC")]:
        name, operand = key.split()
        lanes = np.array(explained(name)["lanes"][operand])
        assert (lanes[..., ::-1] if operand[0] == "B" else lanes).tolist() == facts[key], key


def check_instruction_descriptors(facts):
    for name in [key for key in facts if key.startswith("NV_TCGEN05") and " " not in key]:
        assert explained(name, "--operand=A")["descriptor"] == facts[name], name


def check_shared_memory(facts):
    """The CPU device gets CUTLASS's descriptor, and the bytes where CUTLASS would put them."""
    for key in [key for key in facts if key.startswith("descriptor")]:
        _, major, _, element = key.split()
        dtype, kind, form = ELEMENTS[element]
        offsets = np.array(facts[key.replace("descriptor", "bytes")])[..., 0]
        block, operands = Block(), [numbers(offsets.shape, dtype, seed) for seed in (0, 1)]
        for side, start in enumerate([0, OF_B]):
            block.bytes[0].view(dtype)[(start + offsets) // np.dtype(dtype).itemsize] = operands[
                side
            ]
            block.words[side] = facts[key] + start // 16
        word = descriptor(128, 128, form, form, more=(major == "MN") * 3 << 15)
        sums = block.run(program(by_one=mma(kind)), word)
        np.testing.assert_array_equal(sums[0, :, :128], product(*operands), key)


def check_weight_stationary(facts):
    issue = """nvvm.tcgen05.mma.ws %t0, %d0, %d1, %idesc, %false {kind = #nvvm.tcgen05_mma_kind<f16>}
      : (!tmem, i64, i64, i32, i1)"""
    for m in 32, 64:
        a, b, block = (
            numbers((m, 16), ml_dtypes.bfloat16),
            numbers((64, 16), ml_dtypes.bfloat16, 1),
            Block(),
        )
        block.put(0, in_cores(a))
        block.put(OF_B, in_cores(b))
        lanes, columns = np.moveaxis(facts[f"ws {m}"], 2, 0)
        sums = block.run(program(by_one=issue), descriptor(m, 64))
        np.testing.assert_array_equal(sums[0, lanes, columns], product(a, b))


def test_heddle_agrees_with_cutlass(tmp_path):
    if not HEADERS.exists():
        pytest.skip("CUTLASS's headers are not installed")
    folders = [
        HEADERS / "cutlass_library/source/include",
        HEADERS / "nvidia/cuda_cccl/include",
        Path(triton.__file__).with_name("backends") / "nvidia/include",
    ]
    source = Path(__file__).with_name("cutlass_facts.cpp")
    flags = ["-std=c++17", "-w", *(f"-I{folder}" for folder in folders)]
    run(require_program("clang++-22"), *flags, source, "-o", tmp_path / "facts")
    lines = [json.loads(line) for line in run(tmp_path / "facts").splitlines() if line[0] == "{"]
    facts = {line["name"]: line["value"] for line in lines}
    assert len(facts) == 107
    check_tensor_memory(facts)
    check_loads_and_stores(facts)
    check_scaled_mma_sync(facts)
    check_instruction_descriptors(facts)
    check_shared_memory(facts)
    check_weight_stationary(facts)
