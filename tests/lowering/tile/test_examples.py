"""Each example checks itself against its own reference."""

import re
import subprocess

import pytest
from harness import EXAMPLES, PREFIX, ROOT, heddle

PORTABLE = ["matmul", "attention", "softmax", "rmsnorm"]
OTHERS = ["matmul_fp8", "matmul_w4a16", "matmul_int4", "matmul_mxfp4", "split_k", "emitter_by_hand"]


def check(name, *flags):
    assert "matches its reference" in heddle("run", EXAMPLES / f"{name}.mlir", *flags).stdout


@pytest.mark.parametrize("target", ["sm_80", "gfx942", "gfx1201"])
@pytest.mark.parametrize("name", PORTABLE)
def test_portable_examples_are_clean_and_compile(name, target):
    check(name, "--device", "cpu", "--target", target, "--sanitize")
    form = "ptx" if target == "sm_80" else "isa"
    code = heddle("compile", EXAMPLES / f"{name}.mlir", "--target", target, "--emit", form).stdout
    instruction = {"sm_80": "mma.sync", "gfx942": "v_mfma", "gfx1201": "v_wmma"}[target]
    assert (instruction in code) == (name in ("matmul", "attention"))


@pytest.mark.parametrize("target", ["sm_100a", "sm_120a", "gfx950", "sm_100"])
@pytest.mark.parametrize("name", ["matmul", "attention", "matmul_mxfp4"])
def test_examples_are_clean_on_todays_cards(name, target):
    check(name, "--device", "cpu", "--target", target, "--sanitize")


@pytest.mark.parametrize("target", ["sm_75", "sm_86", "sm_120a", "gfx942", "gfx950", "gfx1201"])
@pytest.mark.parametrize("name", ["attention", "attention_training", "matmul_fp8", "matmul_mxfp4"])
def test_examples_fit_in_shared_memory(name, target):
    heddle("compile", EXAMPLES / f"{name}.mlir", "--target", target, "--emit", "threads")


@pytest.mark.parametrize("name", OTHERS)
def test_other_examples_are_clean(name):
    check(name, "--device", "cpu", "--sanitize")


@pytest.mark.parametrize("name", PORTABLE + OTHERS)
def test_examples_on_the_gpu(gpu, name):
    check(name, "--device", gpu)


def test_a_target_kind_of_ones_own(tmp_path):
    program, library = tmp_path / "own_target", PREFIX / "lib"
    flags = [f"-I{ROOT / 'capi/include'}", f"-L{library}", "-lheddle", f"-Wl,-rpath,{library}"]
    subprocess.run(
        ["clang-22", "-std=c99", EXAMPLES / "own_target.c", *flags, "-o", program], check=True
    )
    code = subprocess.check_output([program], text=True)
    assert re.findall(r"call @trn\.(\w+)", code) == ["load", "matmul", "store"]
    assert re.findall(r"tile\.\w+", code) == ["tile.alloc"]
