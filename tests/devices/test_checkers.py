"""The drivers are used as their makers' own checkers and headers want."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from devices.kernel_cases import CASES
from devices.kernel_runs import flags_of, program
from devices.test_programs import in_kernel
from harness import EXAMPLES, HEDDLE, ROOT, heddle
from programs import require_program, run

INPUTS = Path(__file__).parent / "inputs"
FOR_NVIDIA = sorted(
    path
    for path in EXAMPLES.rglob("*.mlir")
    if "@main(" in path.read_text() and "TARGET: gfx" not in path.read_text()
)


def under_compute_sanitizer(path, device):
    command = [require_program("compute-sanitizer"), "--target-processes", "all"]
    command += [HEDDLE, "run", path, "--device", device]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("path", FOR_NVIDIA, ids=lambda path: path.stem)
def test_examples_are_clean_under_compute_sanitizer(path, gpu):
    done = under_compute_sanitizer(path, gpu)
    assert done.returncode == 0 and "ERROR SUMMARY: 0 errors" in done.stdout, done


def test_compute_sanitizer_sees_the_workers_kernels(gpu, tmp_path):
    source = in_kernel("memref.store %tx, %data[%tx] : memref<4xindex>", 32)
    path = tmp_path / "overrun.mlir"
    path.write_text(source.replace("{", "{ %data = gpu.alloc () : memref<4xindex>", 1))
    assert "Invalid __global__ write" in under_compute_sanitizer(path, gpu).stdout


@pytest.mark.parametrize("name", ["kernel_cases", "ok_async_tokens", "ok_host_memory", "ok_printf"])
def test_vulkan_is_clean_under_the_validation_layer(name):
    flags = flags_of("vulkan")
    kernels = [case.kernel for case in CASES if not {"vulkan", "lavapipe"} & set(case.refused)]
    source = program(kernels) if name == "kernel_cases" else (INPUTS / f"{name}.mlir").read_text()
    layer = "VK_LAYER_KHRONOS_validation"
    checks = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
    settings = {"VK_INSTANCE_LAYERS": layer, "VK_LAYER_ENABLES": checks, "VK_LOADER_DEBUG": "layer"}
    done = heddle("run", "-", *flags, stdin=source, env=os.environ | settings)
    if not re.search(f"Insert.*{layer}", done.stderr):
        pytest.skip("Vulkan's validation layer is not installed")
    assert re.findall(r"Validation (?:Error|Warning).*", done.stdout + done.stderr) == []


def test_a_buffer_past_vulkans_limit_is_refused():
    source = f"""func.func @main() {{
      %m = gpu.alloc () : memref<{2**50}xi8>
      %zero = arith.constant 0 : i8
      gpu.memset %m, %zero : memref<{2**50}xi8>, i8
      return
    }}"""
    done = heddle("run", "-", *flags_of("vulkan"), stdin=source, status=1)
    assert "[out-of-memory]" in done.stderr


CUDA_CONSTANTS = {
    "mappedHostMemory": ["CU_MEMHOSTALLOC_DEVICEMAP", "CU_MEMHOSTREGISTER_DEVICEMAP"],
    "sharedBytesAttribute": ["CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES"],
    "registersAttribute": ["CU_FUNC_ATTRIBUTE_NUM_REGS"],
    "unitsAttribute": ["CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT"],
    "majorVersionAttribute": ["CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR"],
    "minorVersionAttribute": ["CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR"],
    "printfBufferLimit": ["CU_LIMIT_PRINTF_FIFO_SIZE"],
    "errorLogOption": ["CU_JIT_ERROR_LOG_BUFFER"],
    "errorLogSizeOption": ["CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES"],
    "maxDynamicSharedAttribute": ["CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"],
    "memoryTypeAttribute": ["CU_POINTER_ATTRIBUTE_MEMORY_TYPE"],
    "devicePointerAttribute": ["CU_POINTER_ATTRIBUTE_DEVICE_POINTER"],
    "hostMemoryType": ["CU_MEMORYTYPE_HOST"],
    "unsupportedPtxVersion": ["CUDA_ERROR_UNSUPPORTED_PTX_VERSION"],
}


def test_the_declarations_agree_with_nvidias_header(tmp_path):
    roots = Path("/usr/local/cuda"), Path("/opt/cuda")
    headers = [path for root in roots for path in root.glob("targets/*/include/cuda.h")]
    if not headers:
        pytest.skip("the CUDA toolkit is not installed")
    claims = [
        f"int(CudaApi::{ours}) == int({name})"
        for ours, theirs in CUDA_CONSTANTS.items()
        for name in theirs
    ]
    claims += [
        "CudaLaunchAttribute::clusterDimension == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION",
        "sizeof(CudaLaunchAttribute) == sizeof(CUlaunchAttribute)",
        "offsetof(CudaLaunchAttribute, value) == offsetof(CUlaunchAttribute, value)",
        "sizeof(CudaLaunchConfig) == sizeof(CUlaunchConfig)",
        "offsetof(CudaLaunchConfig, stream) == offsetof(CUlaunchConfig, hStream)",
    ]
    loader = (ROOT / "engine/devices/cuda/CudaApi.cpp").read_text()
    calls = re.findall(r'\.(\w+) = cuda\["(\w+)"\]', loader)
    # The header renames this one for toolkits from 12.8 on, and older drivers lack the new name.
    calls.remove(("elapsedMilliseconds", "cuEventElapsedTime"))
    claims += [f"sameShape(decltype(CudaApi::{ours})(), {theirs})" for ours, theirs in calls]
    claims += [f'std::string_view(EXPANDED({name})) == "{name}"' for _, name in calls]
    source = tmp_path / "claims.cpp"
    source.write_text(f"""#include "devices/cuda/CudaApi.h"
      #include "{headers[0]}"
      #include <string_view>
      #define QUOTED(name) #name
      #define EXPANDED(name) QUOTED(name)
      using namespace heddle;
      template <typename... Ours, typename... Theirs>
      constexpr bool sameShape(int (*)(Ours...), CUresult (*)(Theirs...)) {{
        return ((sizeof(Ours) == sizeof(Theirs)) && ...);
      }}
      {chr(10).join(f"static_assert({claim});" for claim in claims)}""")
    run("clang++-22", "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'engine'}", source)
