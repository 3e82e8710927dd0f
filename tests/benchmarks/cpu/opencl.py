"""Times one kernel of kernels.cl: opencl.py KERNEL N BLOCK_X BLOCK_Y REPEATS.

Prints the best time and a checksum. Runs on PoCL, or under `oclgrind` on that.
"""

import ctypes
import sys
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

import numpy as np

DEVICE_TYPE_CPU, READ_WRITE_COPYING_HOST = 2, 33


class OpenCL:
    def __init__(self):
        process = ctypes.CDLL(None)
        preloaded = hasattr(process, "clGetPlatformIDs")
        self.library = process if preloaded else ctypes.CDLL("libOpenCL.so.1")

    def call(self, name, *arguments):
        status = getattr(self.library, name)(*arguments)
        assert status == 0, f"{name} failed with {status}"

    def create(self, name, *arguments):
        function, status = getattr(self.library, name), c_int()
        function.restype = c_void_p
        handle = function(*arguments, byref(status))
        assert status.value == 0, f"{name} failed with {status.value}"
        return c_void_p(handle)


def main():
    name = sys.argv[1]
    n, block_x, block_y, repeats = map(int, sys.argv[2:])
    cl = OpenCL()
    platform, device = c_void_p(), c_void_p()
    cl.call("clGetPlatformIDs", 1, byref(platform), None)
    cl.call("clGetDeviceIDs", platform, c_uint64(DEVICE_TYPE_CPU), 1, byref(device), None)
    context = cl.create("clCreateContext", None, 1, byref(device), None, None)
    queue = cl.create("clCreateCommandQueue", context, device, c_uint64(0))
    source = c_char_p(Path(__file__).with_name("kernels.cl").read_bytes())
    program = cl.create("clCreateProgramWithSource", context, 1, byref(source), None)
    cl.call("clBuildProgram", program, 0, None, None, None, None)
    kernel = cl.create("clCreateKernel", program, name.encode())

    positions = np.arange(n * n)
    arrays = [(positions % modulus).astype(np.float32) for modulus in (7, 5, 1)]
    flags, size = c_uint64(READ_WRITE_COPYING_HOST), c_size_t(4 * n * n)
    buffers = [
        cl.create("clCreateBuffer", context, flags, size, c_void_p(array.ctypes.data))
        for array in arrays
    ]
    for position, value in enumerate([*buffers, c_int(n)]):
        cl.call("clSetKernelArg", kernel, position, c_size_t(ctypes.sizeof(value)), byref(value))

    grid, block = (c_size_t * 2)(n, n), (c_size_t * 2)(block_x, block_y)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        cl.call("clEnqueueNDRangeKernel", queue, kernel, 2, None, grid, block, 0, None, None)
        cl.call("clFinish", queue)
        times.append(time.perf_counter() - start)
    out = c_void_p(arrays[2].ctypes.data)
    read = (queue, buffers[2], c_uint(1), c_size_t(0), size, out, 0, None, None)
    cl.call("clEnqueueReadBuffer", *read)
    print(min(times), int(arrays[2].astype(np.int64) @ (positions % 11)))


if __name__ == "__main__":
    main()
