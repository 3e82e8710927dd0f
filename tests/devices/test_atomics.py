"""Each kind of memref.atomic_rmw on each type, with all threads of a block on two neighbours."""

import numpy as np
import pytest
from devices.kernel_cases import SHARED
from devices.kernel_runs import DTYPES, XE, Kernel, compile_binary, program, run_kernels
from harness import heddle


def unsigned(function):
    return lambda values: function(values.view(f"u{values.itemsize}")).view(values.dtype)


INTEGER_KINDS = {
    "addi": np.sum,
    "muli": np.prod,
    "andi": np.bitwise_and.reduce,
    "ori": np.bitwise_or.reduce,
    "xori": np.bitwise_xor.reduce,
    "maxs": np.max,
    "mins": np.min,
    "maxu": unsigned(np.max),
    "minu": unsigned(np.min),
}
FLOAT_KINDS = {
    "addf": np.sum,
    "mulf": np.prod,
    "maximumf": np.max,
    "minimumf": np.min,
    "maxnumf": np.max,
    "minnumf": np.min,
}
# The last two are what the cells start from. No order of these rounds a sum or a product.
VALUES = np.array([-3, 1, 1, 5, 1, -1, 2, 1, 1, -2, 1, 1, -1, 1, 3, 1, 1, 1])
WIDE, NARROW = ["i32", "i64", "f32", "f64"], ["i8", "i16", "f16", "bf16"]


def kinds_of(element):
    return FLOAT_KINDS if "f" in element else INTEGER_KINDS


def kernel_for(element, is_shared):
    name, kinds = f"{element}_{'shared' if is_shared else 'global'}", [*kinds_of(element), "assign"]
    cells = f"memref<{len(kinds)}x2x{element}{f', {SHARED}' * is_shared}>"
    data = f"memref<18x{element}>"

    def each(line):
        return "\n".join(line.format(kind, f"%cells[%c{n}, %side]") for n, kind in enumerate(kinds))

    body = f"""%side = arith.remui %t, %c2 : index
    %x = memref.load %data[%t] : {data}
    %first = arith.cmpi ult, %t, %c2 : index
    scf.if %first {{
      %start = memref.load %data[%c16] : {data}
      {each(f"memref.store %start, {{1}} : {cells}")}
    }}
    gpu.barrier
    {each(f"%old_{{0}} = memref.atomic_rmw {{0}} %x, {{1}} : ({element}, {cells}) -> {element}")}
    gpu.barrier
    {each(f"%{{0}} = memref.load {{1}} : {cells}")}"""
    inputs = {"data": VALUES.astype(DTYPES[element])}
    if not is_shared:
        inputs["cells"] = np.zeros((len(kinds), 2), DTYPES[element])
    attributions = f"workgroup(%cells : {cells})" * is_shared
    results = dict.fromkeys([*kinds, "old_assign"], element)
    return Kernel(
        name,
        body,
        results,
        (16, 1, 1),
        inputs=inputs,
        attributions=attributions,
        writes_inputs=True,
    )


def kernels_for(back_end):
    pairs = [(element, is_shared) for element in WIDE + NARROW for is_shared in (False, True)]
    if back_end in ("vulkan", "xe"):
        pairs = [pair for pair in pairs if pair[0] in WIDE]
    if back_end == "vulkan":
        pairs = [pair for pair in pairs if pair not in (("i64", True), ("f64", True))]
    return [kernel_for(*pair) for pair in pairs]


@pytest.mark.parametrize("platform", ["cpu", "cuda", "vulkan", XE])
def test_results(platform):
    kernels = kernels_for(platform)
    for kernel, outcome in zip(kernels, run_kernels(platform, kernels), strict=True):
        for side in 0, 1:
            values = kernel.inputs["data"][side::2].copy()
            for kind, function in kinds_of(kernel.results["assign"]).items():
                assert outcome[kind][side] == function(values).astype(values.dtype), (
                    kernel.name,
                    kind,
                )
            swapped = [*outcome["old_assign"][side::2], outcome["assign"][side]]
            assert sorted(swapped) == sorted(values), kernel.name


@pytest.mark.parametrize(
    ("target", "form"),
    [
        ("sm_75", "ptx"),
        ("gfx942", "hsaco"),
        ("gfx1100", "hsaco"),
        ("vulkan", "spirv"),
        ("xe", "spirv"),
    ],
)
def test_compiles(target, form, tmp_path):
    kernels = kernels_for(target)
    binary = compile_binary(program(kernels), target, form, tmp_path)
    assert all(kernel.name.encode() in binary for kernel in kernels)


@pytest.mark.parametrize("target", ["vulkan", "xe"])
@pytest.mark.parametrize("element", NARROW)
def test_narrow_atomics_are_refused_in_spirv(element, target):
    source, flags = program([kernel_for(element, False)]), ("--target", target, "--emit", "spirv")
    errors = heddle("compile", "-", *flags, stdin=source, status=1).stderr
    assert errors.startswith("<stdin>:") and f"target {target}" in errors and "atomic" in errors
