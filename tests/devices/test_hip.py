"""The HIP device, against a stand-in that records its calls. It has not run on an AMD card."""

import os
import re
from pathlib import Path

import pytest
from devices.test_programs import in_kernel
from harness import ROOT, heddle

STAND_IN = ROOT / "build/tests/hip"
INPUTS = Path(__file__).parent / "inputs"


def run(text, *flags, status=0):
    if not STAND_IN.exists():
        pytest.skip("the stand-in for HIP is not built")
    environment = os.environ | {"LD_LIBRARY_PATH": str(STAND_IN)}
    return heddle("run", "-", "--device", "hip", *flags, stdin=text, status=status, env=environment)


def test_async_tokens_become_streams_and_events():
    calls = run((INPUTS / "ok_async_tokens.mlir").read_text()).stderr
    shared_object, amdgpu = 3, 224
    assert f"hipModuleLoadData ELF type={shared_object} machine={amdgpu}\n" in calls
    assert "hipModuleGetFunction kernel\n" in calls
    first, second = re.findall(r"hipStreamCreateWithFlags (\d+) blocking=1", calls)
    assert re.findall(r"hipMemcpyAsync 256 inferred=1 stream=(\d+)", calls) == [
        first,
        second,
        first,
    ]
    launch = f"hipModuleLaunchKernel grid=1,1,1 block=64,1,1 shared=0 stream={first}\n"
    assert re.search(
        rf"hipEventRecord event=(\d+) stream={second}\nhipStreamWaitEvent stream={first} event=\1\n"
        rf"hipMalloc 256\nhipMemsetD32Async 7 x64\n{launch}{launch}",
        calls,
    )
    assert calls.count("hipMalloc") == calls.count("hipFree") == 3


def test_registered_memory_is_not_copied():
    calls = run((INPUTS / "ok_dynamic_shared.mlir").read_text()).stderr
    assert calls.count("hipHostRegister 256 mapped=1") == calls.count("hipHostUnregister") == 2
    assert "shared=512 stream=0\nhipDeviceSynchronize" in calls
    assert "hipMemcpyAsync" not in calls


def test_printed_records_are_formatted_on_the_host():
    assert run(in_kernel('gpu.printf "got %04d\\n", %tx : index')).stdout == "got 0042\n"


def test_a_binary_is_loaded():
    source = (INPUTS / "ok_async_tokens.mlir").read_text()
    passes = "--convert-gpu-to-rocdl", "--rocdl-attach-target=chip=gfx942", "--gpu-module-to-binary"
    compiled = heddle("opt", "-", *passes, stdin=source).stdout
    assert "gpu.binary @kernels" in compiled
    assert run(compiled).stderr.count("hipModuleLaunchKernel") == 2


def test_another_target_is_refused():
    errors = run(in_kernel(""), "--target", "gfx1100", status=1).stderr
    assert "hip:0 (gfx942) cannot run code for gfx1100" in errors


def test_a_failed_probe_is_not_left_as_the_last_error():
    source = in_kernel("memref.store %tx, %data[%tx] : memref<1xindex>")
    calls = run(source.replace("{", "{ %data = memref.alloc() : memref<1xindex>", 1)).stderr
    assert "hipGetLastError" in calls


def test_a_grid_is_limited_to_32_bits_of_threads():
    source = in_kernel("", 1024).replace("%gx = %c1", "%gx = %many")
    source = source.replace("{", f"{{ %many = arith.constant {2**22} : index", 1)
    assert "4294967295 threads in all along x [launch-limit]" in run(source, status=1).stderr
