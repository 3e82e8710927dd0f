"""A tile kernel that names no block size takes it from each launch."""

import heddle
import numpy as np
import pytest
from repl.driving import lines

# It doubles 256 numbers, and leaves the size of its block in the next.
KERNEL = """gpu.func @NAME(%x: memref<257xf32>) kernel {
  %c0 = arith.constant 0 : index
  %t = tile.load %x[%c0] : memref<257xf32> to tensor<256xf32>
  %u = arith.addf %t, %t : tensor<256xf32>
  tile.store %u to %x[%c0] : tensor<256xf32> to memref<257xf32>
  %n = gpu.block_dim x
  %i = arith.index_cast %n : index to i32
  %f = arith.sitofp %i : i32 to f32
  affine.store %f, %x[256] : memref<257xf32>
  gpu.return
}
"""
KERNELS = KERNEL.replace("NAME", "k") + KERNEL.replace("NAME", "other")
PROGRAM = f"""module attributes {{gpu.container_module}} {{
  gpu.module @m {{ {KERNELS} }}
  func.func @both(%x: memref<257xf32>, %y: memref<257xf32>) {{
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1) args(%x : memref<257xf32>)
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1) args(%y : memref<257xf32>)
    return
  }}
}}"""


def numbers():
    return np.arange(257, dtype=np.float32)


def doubled_by(threads):
    return [*range(0, 512, 2), threads]


def test_each_launch_has_its_own(device):
    module = heddle.compile(PROGRAM, device=device)
    for block in (64, 1), (32, 4), (64, 1):
        module.k[1, block](x := numbers())
        assert x.tolist() == doubled_by(block[0])
    module.both(x := numbers(), y := numbers())
    assert (x.tolist(), y.tolist()) == (doubled_by(32), doubled_by(128))


def test_on_your_own_gpu_memory(gpu):
    torch = pytest.importorskip("torch")
    module = heddle.compile(PROGRAM, device=gpu)
    for threads in 64, 128:
        module.k[1, threads](x := torch.from_numpy(numbers()).to(gpu))
        assert x.tolist() == doubled_by(threads)


def test_in_the_repl():
    launches = "x = ones(257xf32)\nk<<<1, 128>>>(x)\nother<<<1, 64>>>(x)\nx[0] + x[256]\n"
    assert float(lines(KERNELS + launches)[-1]) == 4 + 64


def test_bad_launches():
    kernel = heddle.compile(PROGRAM, device="cpu").k
    with pytest.raises(heddle.Error, match="needs a grid and a block"):
        kernel(numbers())
    with pytest.raises(heddle.Error, match="does not divide into warps"):
        kernel[1, 48](numbers())
    with pytest.raises(heddle.Error, match="launch-limit"):
        kernel[1, 2048](numbers())
