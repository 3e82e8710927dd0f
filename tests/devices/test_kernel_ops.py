"""Each op that runs on a device gives NumPy's results wherever it runs, and compiles elsewhere."""

import re

import numpy as np
import pytest
from devices import core_cases, kernel_cases
from devices.kernel_runs import PLATFORMS, compile_binary, flags_of, program, run_kernels
from harness import heddle

CASES = kernel_cases.CASES + core_cases.CASES
BACK_END = {"cpu": "nvidia", "cuda": "nvidia", "cpu-as-amd": "amd", "vulkan": "vulkan"}
BINARIES = {
    "amd": ("gfx942", "hsaco"),
    "vulkan": ("vulkan", "spirv"),
    "xe": ("xe", "spirv"),
    "nvidia": ("sm_90a", "ptx"),
}


def plays_subgroups(platform):
    if platform != "vulkan":
        return False
    return not re.search(r"vulkan:0.*NVIDIA", heddle("list", "devices").stdout)


def assert_results(cases, outcomes, subgroup_size):
    wrong = []
    for case, outcome in zip(cases, outcomes, strict=True):
        expected = case.expected(np.arange(case.kernel.threads), subgroup_size)
        for (name, actual), wanted in zip(outcome.items(), expected, strict=True):
            if not np.ma.allequal(actual, wanted):
                wrong.append(f"{case.kernel.name} %{name}: {actual} is not {wanted}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_results(platform):
    flags_of(platform)
    lacks = {BACK_END[platform], "lavapipe" if plays_subgroups(platform) else None}
    cases = [case for case in CASES if not lacks & set(case.refused)]
    # What these kernels do is correct, so the sanitizer has to agree.
    flags = ["--sanitize"] if platform == "cpu" else []
    outcomes = run_kernels(platform, [case.kernel for case in cases], *flags)
    assert_results(cases, outcomes, PLATFORMS[platform][1])


@pytest.mark.xe
def test_results_on_xe():
    # Unlike Intel's GPUs, its OpenCL for CPUs starts a subgroup with each row of a block.
    cases = [case for case in CASES if "xe" not in case.refused and case.kernel.name != "ids"]
    assert_results(cases, run_kernels("xe", [case.kernel for case in cases]), 16)


@pytest.mark.parametrize("back_end", BINARIES)
def test_compiles(back_end, tmp_path):
    kernels = [case.kernel for case in CASES if back_end not in case.refused]
    binary = compile_binary(program(kernels), *BINARIES[back_end], tmp_path)
    assert all(kernel.name.encode() in binary for kernel in kernels)


@pytest.mark.parametrize(
    ("case", "back_end"),
    [(case, back_end) for case in CASES for back_end in case.refused],
    ids=lambda value: value if isinstance(value, str) else value.kernel.name,
)
def test_refusals_name_the_place_and_the_target(case, back_end):
    if back_end == "lavapipe":
        command, target = ["run", "-", *flags_of("vulkan")], "Vulkan"
        if not plays_subgroups("vulkan"):
            pytest.skip("the device has subgroups of the target's size")
    else:
        target, form = BINARIES[back_end]
        command = ["compile", "-", "--target", target, "--emit", form]
    errors = heddle(*command, stdin=program([case.kernel]), status=1).stderr
    assert re.search(rf":\d+:\d+: error: .*{target}", errors), errors


def test_on_amd_named_barriers_need_gfx1250():
    (case,) = (case for case in CASES if case.kernel.name == "named_barrier")
    flags = "--target", "gfx1250", "--emit", "isa"
    assert "s_barrier_join" in heddle("compile", "-", *flags, stdin=program([case.kernel])).stdout
    flags = "--target", "gfx1201", "--emit", "isa"
    errors = heddle("compile", "-", *flags, stdin=program([case.kernel]), status=1).stderr
    assert "it has no named barriers" in errors
