"""Each AMD intrinsic: right on the CPU device, compiled to itself, and refused where it is missing."""

import re

import numpy as np
import pytest
from catalogue import intrinsics
from harness import heddle
from one_instruction import Product, kernels, to_bytes, wrong_results

REAL = intrinsics("MFMA", "scaled MFMA", "WMMAR3", "WMMAR4", "WMMA")
TARGETS = sorted({target for entry in REAL for target in entry["targets"]})
SMALL_FLOATS = ["F8E4M3FN", "F8E5M2", "F6E2M3FN", "F6E3M2FN", "F4E2M1FN"]


def issue(product, attributes="", half=0):
    entry = product.entry
    shape = f"{entry['m']}x{entry['n']}x{entry['k']}"
    a, b, c = (product.vector(operand) for operand in "ABC")
    if entry["family"] == "scaled MFMA":
        return f"""%sa = vector.extract %a_scale[0] : f8E8M0FNU from vector<1xf8E8M0FNU>
          %sb = vector.extract %b_scale[0] : f8E8M0FNU from vector<1xf8E8M0FNU>
          %d = amdgpu.scaled_mfma {shape} (%sa[0] * %a) * (%sb[0] * %b) + %c
              : f8E8M0FNU, {a}, f8E8M0FNU, {b}, {c}"""
    if entry["family"] == "WMMAR3" and product.types["C"].endswith("16"):
        wide = f"vector<16x{product.types['C']}>"
        return f"""%zeros = arith.constant dense<0.0> : {c}
          %wide = vector.interleave {"%zeros, %c" if half else "%c, %zeros"} : {c} -> {wide}
          %sum = amdgpu.wmma {shape} %a * %b + %wide {{subwordOffset = {half} : i32}} : {a}, {b}, {wide}
          {"%unused, %d" if half else "%d, %unused"} = vector.deinterleave %sum : {wide} -> {c}"""
    if entry["family"] != "MFMA":
        return f"%d = amdgpu.wmma {shape} %a * %b + %c {attributes} : {a}, {b}, {c}"
    if product.types["A"] == "tf32":
        attributes = "{reducePrecision}"
    if not a.startswith("vector<1x"):
        return f"%d = amdgpu.mfma {shape} %a * %b + %c {attributes} blgp = none : {a}, {b}, {c}"
    scalar = product.types["A"]
    return f"""%x = vector.extract %a[0] : {scalar} from {a}
      %y = vector.extract %b[0] : {scalar} from {b}
      %d = amdgpu.mfma {shape} %x * %y + %c {attributes} blgp = none : {scalar}, {scalar}, {c}"""


def case(name):
    product = Product(name)
    return product.case(issue(product))


def run(cases, target):
    return wrong_results(cases, "--device", "cpu", "--target", target)


@pytest.mark.parametrize("target", sorted({entry["targets"][0] for entry in REAL}))
def test_products_are_right(target):
    cases = [case(entry["name"]) for entry in REAL if entry["targets"][0] == target]
    assert cases and run(cases, target) == []


def test_scaled_products_take_every_format():
    pairs = zip(SMALL_FLOATS, SMALL_FLOATS[1:] + SMALL_FLOATS[:1], strict=True)
    shapes = ["16x16x128", "32x32x64"]
    cases = [case(f"MFMA_SCALE_F32_{shape}_{a}_{b}") for a, b in pairs for shape in shapes]
    assert run(cases, "gfx950") == []


def test_a_scale_is_chosen_by_its_index():
    product = Product("MFMA_SCALE_F32_16x16x128_B32")
    scales, inputs = "vector<4xf8E8M0FNU>", product.vector("A")
    chosen = product.case(f"""%d = amdgpu.scaled_mfma 16x16x128 (%s[2] * %a) * (%s[1] * %b) + %c
        : {scales}, {inputs}, {scales}, {inputs}, vector<4xf32>""")
    (_, of_a), (_, of_b) = chosen.inputs.pop("a_scale"), chosen.inputs.pop("b_scale")
    chosen.inputs["s"] = scales, np.hstack([0 * of_a, of_b, of_a, 0 * of_a])
    assert run([chosen], "gfx950") == []


def test_wmma_modifiers():
    unsigned = Product("WMMAR3_I32_16x16x16_I8", A="ui8")
    halves = Product("WMMAR3_F16_16x16x16_F16")
    full = Product("WMMAR3_I32_16x16x16_I8")
    full.matrices["C"][:] = 2**31 - 9
    clamped, wrapped = full.case(issue(full, "{clamp}"), "_clamp"), full.case(issue(full), "_wrap")
    clamped.expected = np.minimum(clamped.expected, 2**31 - 1)
    wrapped.expected = (wrapped.expected + 2**31) % 2**32 - 2**31
    cases = [unsigned.case(issue(unsigned, "{unsignedA}")), halves.case(issue(halves, half=1))]
    assert run([*cases, clamped, wrapped], "gfx1100") == []


def test_f64_operands_can_be_negated():
    product = Product("MFMA_F64_16x16x4_F64")
    given = product.case(issue(product, "{negateA, negateC}"))
    given.expected = -given.expected
    assert run([given], "gfx942") == []


def test_rdna3_shows_copies_that_differ():
    given = case("WMMAR3_F32_16x16x16_F16")
    given.inputs["a"][1][16:] = to_bytes(np.zeros((16, 16)), "f16")
    assert run([given], "gfx1100") != []


@pytest.mark.parametrize("target", TARGETS)
def test_each_compiles_to_itself(target):
    entries = [entry for entry in REAL if target in entry["targets"]]
    source = kernels([case(entry["name"]) for entry in entries])
    isa = heddle("compile", "-", "--emit", "isa", "--target", target, stdin=source).stdout

    def plain(mnemonic):
        # CDNA3 renamed the older instructions.
        return mnemonic.replace("_1k", "").replace("_", "")

    for entry in entries:
        code = isa.split(f"\n{entry['name']}:", 1)[1].split("s_endpgm", 1)[0]
        issued = re.findall(r"\bv_(?:mfma|wmma)\w+", code)
        assert list(map(plain, issued)) == [plain(entry["mnemonic"])], entry["name"]


@pytest.mark.parametrize("target", [*TARGETS, "sm_90a"])
def test_each_is_refused_where_it_is_missing(target):
    names = [entry["name"] for entry in REAL if target not in entry["targets"]]
    source = kernels([case(name) for name in names])
    done = heddle("compile", "-", "--emit", "llvm", "--target", target, stdin=source, status=1)
    pattern = rf"{target} does not have (\w+), .*the nearest on {target} .*\[intrinsic-target\]"
    assert sorted(re.findall(pattern, done.stderr)) == sorted(names)
