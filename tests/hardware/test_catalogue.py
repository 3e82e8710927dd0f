"""The catalogue, against IREE's tables, AMD's calculator and the PTX manual's formulas."""

import ctypes
import json
from pathlib import Path

import numpy as np
import pytest
from catalogue import explain, intrinsics

INPUTS = Path(__file__).parent / "inputs"
IREE = json.loads((INPUTS / "mma_intrinsics.json").read_text())
CALCULATOR = json.loads((INPUTS / "amd_lane_maps.json").read_text())["intrinsics"]

# The hardware has these, although IREE's targets leave them out.
UNLISTED = {
    "MFMA_F32_16x16x8_BF16": "gfx908",
    "MFMA_F32_32x32x4_BF16": "gfx908",
    "MFMA_F32_16x16x16_BF16": "gfx90a",
    "MFMA_F32_32x32x8_BF16": "gfx90a",
}


def by_name(record):
    return record["name"]


def nested_lanes(operand, subgroup_size):
    """IREE's definition of its four lists."""
    outer, thread, strides, element = (
        operand[key] for key in ("outer", "thread", "tstrides", "element")
    )
    radices = [extent for pair in zip(outer, element, strict=True) for extent in pair]
    return [
        [
            [
                (digits[2 * d] * thread[d] + lane // max(strides[d], 1) % thread[d]) * element[d]
                + digits[2 * d + 1]
                for d in range(len(outer))
            ]
            for digits in np.ndindex(*radices)
        ]
        for lane in range(subgroup_size)
    ]


@pytest.mark.parametrize("record", IREE["intrinsics"], ids=by_name)
def test_equals_iree(record):
    name = record["name"]
    found = explain(name)
    for key in ("name", "enum", "value", "m", "n", "k", "subgroup_size", "base_intrinsic"):
        assert found.get(key) == record.get(key), key
    assert found["virtual_intrinsics"] == record.get("virtual_intrinsics", [])
    for operand in "ABC":
        if expected := record[f"{operand.lower()}_type"]:
            assert found["operands"][operand]["type"] == expected

    if name.startswith("NV_WMMA"):
        assert found["opaque"] and found["lanes"] is None and "opaque" in found["note"]
        return
    assert set(found["targets"]) == {*record["architectures"], UNLISTED.get(name)} - {None}
    assert found["mnemonic"] == record["llvm22_instruction"][found["targets"][-1]]
    assert found["operands"].keys() == record["operands"].keys()
    for operand, expected in record["operands"].items():
        for key in ("shape", "outer", "thread", "tstrides", "element", "vector_length", "copies"):
            assert found["operands"][operand][key] == expected[key], (operand, key)
        assert found["lanes"][operand] == nested_lanes(expected, record["subgroup_size"])
    assert (found["evidence"] == "amd-calculator") == (name in CALCULATOR)


@pytest.mark.parametrize("name", CALCULATOR)
def test_agrees_with_amds_calculator(name):
    found = explain(name)
    for operand, k_axis in (("A", 1), ("B", 0), ("C", None)):
        lanes = np.array(found["lanes"][operand])
        if name.startswith("WMMAR4") and name.endswith("F16") and k_axis is not None:
            assert "k = 4-7 with k = 8-11" in found["note"]
            lanes[..., k_axis] = np.r_[0:4, 8:12, 4:8, 12:16][lanes[..., k_axis]]
        assert lanes.tolist() == CALCULATOR[name][operand]
    for target, mnemonic in CALCULATOR[name]["instructions"].items():
        assert explain(mnemonic.upper(), target)["name"] == name


@pytest.mark.parametrize(("side", "k"), [(16, 128), (32, 64)])
def test_a_scaled_mfma_deals_out_fp8_in_runs_of_16(side, k):
    """As AMD's simulator, rocjitsu, does. Narrower formats come in one run of 32."""
    lanes = explain(f"MFMA_SCALE_F32_{side}x{side}x{k}_F8E5M2_F6E2M3FN")["lanes"]
    groups = 64 // side
    for depth in range(k):
        run, place = divmod(depth, 16)
        element = lanes["A"][run % groups * side + 3][run // groups * 16 + place]
        assert element == [3, *divmod(depth, 32)]
        assert lanes["B"][depth // 32 * side + 3][depth % 32] == [*divmod(depth, 32), 3]


@pytest.mark.parametrize("record", IREE["later_nvidia_intrinsics"], ids=by_name)
def test_has_irees_later_nvidia_lists(record):
    found = explain(record["name"])["operands"]
    for operand, expected in record["operands"].items():
        for key in ("outer", "thread", "tstrides", "element"):
            assert found[operand][key] == expected[key]


@pytest.mark.parametrize("name", [entry["name"] for entry in intrinsics("mma.sync")])
def test_mma_sync_follows_the_ptx_manual(name):
    found = explain(name)
    per_register = {"f64": 1, "tf32": 1, "f16": 2, "bf16": 2, "i4": 8, "ui4": 8}
    e = per_register.get(found["operands"]["A"]["type"], 4)
    halves = found["m"] // 8
    for lane in range(32):
        g, q = divmod(lane, 4)
        a, b, c = (found["lanes"][operand][lane] for operand in "ABC")
        assert a == [
            [g + 8 * (i // e % halves), e * q + i % e + 4 * e * (i // (halves * e))]
            for i in range(found["m"] * found["k"] // 32)
        ]
        assert b == [[e * q + i % e + 4 * e * (i // e), g] for i in range(found["k"] // 4)]
        assert c == [[g + 8 * (i // 2), 2 * q + i % 2] for i in range(2 * halves)]


@pytest.mark.parametrize("target", [t for t in IREE["target_mma_order"] if t != "sm_70"])
def test_target_lists_what_iree_does(target):
    listed = [name for name in IREE["target_mma_order"][target] if "SCALE" not in name]
    found = explain(target)["mma_intrinsics"]
    assert sorted(name for name in found if not name.startswith("V")) == sorted(listed)


def test_a_product_gives_its_units():
    found = explain("MI300X")
    assert (found["arch"], found["workgroup_count"], found["simds_per_workgroup"]) == (
        "gfx942",
        304,
        4,
    )


def test_the_table_agrees_with_the_driver(gpu):
    driver = ctypes.CDLL("libcuda.so.1")
    assert driver.cuInit(0) == 0

    def attribute(number):
        value = ctypes.c_int()
        assert driver.cuDeviceGetAttribute(ctypes.byref(value), number, 0) == 0
        return value.value

    name = f"sm_{attribute(75)}{attribute(76)}"
    if name not in explain("NV_LDMATRIX_X1")["targets"]:
        pytest.skip(f"{name} is not in the table")
    found = explain(name)
    # The numbers are those of CUdevice_attribute.
    expected = {
        "max_thread_count_per_workgroup": attribute(1),
        "max_workgroup_sizes": [attribute(n) for n in (2, 3, 4)],
        "max_workgroup_counts": [attribute(n) for n in (5, 6, 7)],
        "subgroup_size": attribute(10),
        "max_threads_per_unit": attribute(39),
        "memory_bytes_per_unit": attribute(81),
        "registers_per_unit": attribute(82),
        "max_workgroup_memory_bytes": attribute(97),
        "max_workgroups_per_unit": attribute(106),
    }
    assert {key: found[key] for key in expected} == expected
