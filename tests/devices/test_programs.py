"""Whole programs, each with what it prints in its first line."""

import re
from pathlib import Path

import pytest
from devices.kernel_runs import compile_binary, flags_of
from harness import EXAMPLES, heddle

PROGRAMS = [
    *sorted((Path(__file__).parent / "inputs").glob("ok_*.mlir")),
    *sorted((EXAMPLES / "mapping").glob("*.mlir")),
]
RUNNERS = ["cpu", "cuda", "vulkan"]


def in_kernel(body, threads=1):
    return f"""func.func @main() {{
      %c1 = arith.constant 1 : index
      %n = arith.constant {threads} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {{
        {body}
        gpu.terminator
      }}
      return
    }}"""


@pytest.mark.parametrize("platform", RUNNERS)
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_output(platform, path):
    expected = re.search(r"// (?:EXPECT-OUT|Prints): (.*)", path.read_text())[1]
    assert heddle("run", path, *flags_of(platform)).stdout.split() == expected.split()


@pytest.mark.parametrize("platform", RUNNERS)
def test_failed_assertion_names_each_thread(platform):
    body = """%is_first = arith.cmpi ult, %tx, %c1 : index
        cf.assert %is_first, "only 1% may pass" """
    done = heddle("run", "-", *flags_of(platform), stdin=in_kernel(body, 3), status=1)
    threads = re.findall(
        r"thread: \[(\d),0,0\] Assertion `only 1% may pass`", done.stdout + done.stderr
    )
    assert sorted(threads) == ["1", "2"]
    assert "[assertion]" in done.stderr


def test_fault_names_the_launch(gpu):
    body = """%address = arith.constant 64 : i64
        %pointer = llvm.inttoptr %address : i64 to !llvm.ptr<1>
        llvm.store %address, %pointer : i64, !llvm.ptr<1>"""
    errors = heddle("run", "-", "--device", gpu, stdin=in_kernel(body), status=1).stderr
    assert re.search(r":4:\d+: error: @main_kernel touched an illegal address", errors)


def with_binary(chip):
    source = (Path(__file__).parent / "inputs/ok_async_tokens.mlir").read_text()
    pipeline = (
        f"builtin.module(nvvm-attach-target{{chip={chip} features=+ptx80}},"
        "gpu.module(convert-gpu-to-nvvm,reconcile-unrealized-casts),"
        "gpu-module-to-binary{format=isa})"
    )
    return heddle("opt", "-", f"--pass-pipeline={pipeline}", stdin=source).stdout


def test_binary_runs(gpu):
    printed = heddle("run", "-", "--device", gpu, stdin=with_binary("sm_75")).stdout
    assert printed.split() == ["11", "63", "37", "211086"]


@pytest.mark.parametrize("platform", ["cpu", "vulkan"])
def test_binary_is_refused(platform):
    done = heddle("run", "-", *flags_of(platform), stdin=with_binary("sm_75"), status=1)
    assert "cannot run a gpu.binary" in done.stderr


@pytest.mark.parametrize(("target", "form"), [("gfx942", "hsaco"), ("xe", "spirv")])
def test_printf_compiles(target, form, tmp_path):
    source = (Path(__file__).parent / "inputs/ok_printf.mlir").read_text()
    assert b"main_kernel" in compile_binary(source, target, form, tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gpu", "there is no device 'gpu'"),
        ("cuda:x", "there is no device"),
        ("vulkan:99", ""),
        ("vulkan:4294967295", "there is no device"),
    ],
)
def test_unknown_device(name, message):
    done = heddle("run", "-", "--device", name, stdin="func.func @main() { return }", status=None)
    assert done.returncode in (1, 2)
    assert f"error: {message}" in done.stderr
