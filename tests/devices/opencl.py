"""Runs modules for the target xe on Intel's OpenCL for CPUs, since Heddle has no device for them."""

import math
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from harness import ROOT

RUNTIME = ROOT / "build/tools/intel-opencl-rt"


def launch_all(modules, kernels):
    """Returns each kernel's rows of results."""
    if not RUNTIME.exists():
        pytest.skip("intel-opencl-rt is not installed")
    # It needs its own libraries from the start of a process.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", f"{RUNTIME}/lib:{RUNTIME}/lib/intel-ocl-cpu")
        patch.setenv("OCL_ICD_VENDORS", f"{RUNTIME}/etc/OpenCL/vendors")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return list(pool.map(launch, modules, kernels))


def launch(module, kernel):
    """docs/devices.md has the order of the arguments."""
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    rows = np.zeros((len(kernel.results), kernel.threads), np.int64)
    arguments = []
    for array in rows, *kernel.inputs.values():
        data = np.ascontiguousarray(array).view(np.uint8)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
        strides = (math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim))
        arguments += [buffer, buffer, *map(np.int64, [0, *array.shape, *strides])]
    workgroup = kernel.attributions.split("private(")[0]
    for shape, bits in re.findall(r"memref<([\dx]+)x[a-z]+(\d+)", workgroup):
        arguments.append(cl.LocalMemory(math.prod(map(int, shape.split("x"))) * int(bits) // 8))
    try:
        function = cl.Kernel(cl.Program(context, module).build(), kernel.name)
    except cl.Error as error:  # It could not be pickled.
        raise RuntimeError(f"{kernel.name}: {error}") from None
    with cl.CommandQueue(context) as queue:
        function(queue, tuple(np.multiply(kernel.grid, kernel.block)), kernel.block, *arguments)
        cl.enqueue_copy(queue, rows, arguments[0])
    return rows
