"""cp.async, mbarriers, TMA and wgmma: their results, and what a missing step does."""

from dataclasses import replace

import numpy as np
import pytest
from devices.cpu.small_kernel import Kernel, inputs


def without(kernel, mark):
    lines = kernel.body.splitlines()
    return replace(kernel, body="\n".join(x for x in lines if not x.endswith(f"// {mark}")))


COPY = Kernel(
    """
    %at = arith.muli %t, %c4 : index
    %count = arith.remui %t, %c5 : index
    %copy = nvgpu.device_async_copy %in[%at], %s[%at], 4, %count : !g to !s // copy
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group // wait
    gpu.barrier // barrier
    %mirror = arith.subi %c252, %at : index
    %row = vector.load %s[%mirror] : !s, vector<4xi32> // read
    vector.store %row, %out[%at] : !g, vector<4xi32>""",
    size=256,
    shared=256,
)


def test_cp_async_fills_with_zeros(device):
    rows = inputs(256).reshape(64, 4) * (np.arange(4) < np.arange(64)[:, None] % 5)
    assert list(COPY.run(device)) == list(rows[::-1].ravel())


def test_cp_async_lands_at_its_wait():
    hasty = without(COPY, "wait")
    assert hasty.start().stdout != COPY.start().stdout
    hasty.expect("async-hazard", "copy", "read")
    without(COPY, "barrier").expect("race", "copy", "read")


def tensor_map(box, swizzle="none", element="i32"):
    return (
        f"!nvgpu.tensormap.descriptor<tensor = memref<{box}x{element}, #shared>,"
        f" swizzle = {swizzle}, l2promo = none, oob = zero, interleave = none>"
    )


def describe(matrix, rows, columns, box, descriptor):
    """Host code that makes %map for a view of %in or %out."""
    return f"""
      %matrix = memref.expand_shape {matrix} [[0, 1]] output_shape [{rows}, {columns}]
          : !g into memref<{rows}x{columns}xi32>
      %unranked = memref.cast %matrix : memref<{rows}x{columns}xi32> to memref<*xi32>
      %map = nvgpu.tma.create.descriptor %unranked box[%c{box[0]}, %c{box[1]}]
          : memref<*xi32> -> {descriptor}"""


GROUP = "!nvgpu.mbarrier.group<memorySpace = #shared>"
BYTES = "memref<?xi8, #shared>"


def tma_load(swizzle, width, cluster=0):
    """Loads a box of 8 rows that hangs over two edges of a 16x32 matrix."""
    columns = width // 4
    tile = f"memref<8x{columns}xi32, #shared>"
    descriptor = tensor_map(f"8x{columns}", swizzle)
    body = f"""
      %false = arith.constant false
      %receivers = arith.constant 3 : i16
      %bytes = gpu.dynamic_shared_memory : {BYTES}
      %tile = memref.view %bytes[%c0][] : {BYTES} to {tile}
      %flat = memref.view %bytes[%c0][] : {BYTES} to memref<256xi32, #shared>
      %full = nvgpu.mbarrier.create -> {GROUP}
      %first = arith.cmpi eq, %t, %c0 : index
      nvgpu.mbarrier.init %full[%c0], %c1, predicate = %first : {GROUP} // init
      gpu.barrier {"scope <cluster>" if cluster else ""} // barrier
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c{8 * width}, predicate = %first : {GROUP} // expect
      %me = gpu.global_id x
      %sender = arith.cmpi eq, %me, %c0 : index
      scf.if %sender {{
        nvgpu.tma.async.load %map[%c{36 - columns}, %c-2], %full[%c0] to %tile {"multicast_mask = %receivers" * bool(cluster)} : {descriptor}, {GROUP} -> {tile} // copy
      }}
      nvgpu.mbarrier.try_wait.parity %full[%c0], %false, %c1000000 : {GROUP} // wait
      %r = memref.load %flat[%t] : memref<256xi32, #shared> // read
      memref.store %r, %out[%me] : !g
      {"gpu.barrier scope <cluster>" * bool(cluster)}"""
    return Kernel(
        body,
        block=8 * columns,
        grid=cluster or 1,
        cluster=cluster,
        size=512,
        shared=1024 - 256,
        dynamic=1024,
        before=describe("%in", 16, 32, (8, columns), descriptor),
        argument=f"%map : {descriptor}",
    )


def loaded_box(width):
    padded = np.pad(inputs(512).reshape(16, 32), ((2, 0), (0, 4)))
    return padded[:8, 36 - width // 4 :].ravel()


@pytest.mark.parametrize("width", [32, 64, 128])
def test_tma_swizzles_and_fills(width):
    units = np.arange(width // 2)
    expected = loaded_box(width).reshape(-1, 4)[units ^ (units >> 3) % (width // 16)].ravel()
    assert list(tma_load(f"swizzle_{width}b", width).run()[: 2 * width]) == list(expected)


def test_tma_multicasts(device):
    assert list(tma_load("none", 128, cluster=2).run(device)) == 2 * list(loaded_box(128))


def test_faults_around_a_tma_load():
    kernel = tma_load("none", 128)
    without(kernel, "wait").expect("async-hazard", "copy", "read")
    without(kernel, "barrier").expect("race", "init", "wait")
    report = without(kernel, "copy").expect("deadlock", "wait", flags=())
    assert "lacks 0 of 1 arrivals and 1024 bytes" in report
    short = replace(kernel, body=kernel.body.replace("%c1024, pred", "%c512, pred"))
    assert "expects only 512" in short.expect("async-hazard", "copy")


TILE = "memref<8x32xi32, #shared>"
TMA_STORE = Kernel(
    f"""
    %bytes = gpu.dynamic_shared_memory : {BYTES}
    %tile = memref.view %bytes[%c0][] : {BYTES} to {TILE}
    %flat = memref.view %bytes[%c0][] : {BYTES} to memref<256xi32, #shared>
    %v = memref.load %in[%t] : !g
    memref.store %v, %flat[%t] : memref<256xi32, #shared> // write
    nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}} // fence
    gpu.barrier
    %first = arith.cmpi eq, %t, %c0 : index
    scf.if %first {{
      nvgpu.tma.async.store %tile to %map[%c4, %c11] : {TILE} -> {tensor_map("8x32")} // copy
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0 // wait
    }}
    gpu.barrier
    memref.store %i0, %flat[%t] : memref<256xi32, #shared> // reuse""",
    block=256,
    size=512,
    dynamic=1024,
    before=describe("%out", 16, 32, (8, 32), tensor_map("8x32")),
    argument=f"%map : {tensor_map('8x32')}",
)


def test_tma_stores_what_lies_inside(device):
    expected = np.zeros((16, 32), int)
    expected[11:, 4:] = inputs(256).reshape(8, 32)[:5, :28]
    assert list(TMA_STORE.run(device)) == list(expected.ravel())


def test_faults_around_a_tma_store():
    assert "proxy fence" in without(TMA_STORE, "fence").expect("async-hazard", "write", "copy")
    without(TMA_STORE, "wait").expect("async-hazard", "copy", "reuse")


HALVES = "memref<8192xf16, #shared>"
SUMS = f"!llvm.struct<({', '.join(['f32'] * 32)})>"


def wgmma(swizzle_bits, transposed):
    """Multiplies the 64x16 and 16x64 matrices that two descriptors find among small integers."""
    fields = swizzle_bits << 62 | (1024 >> 4) << 32 | (128 >> 4 if not swizzle_bits else 32) << 16
    layouts = ("col", "row") if transposed else ("row", "col")
    body = f"""
      %bytes = gpu.dynamic_shared_memory : {BYTES}
      %base = memref.extract_aligned_pointer_as_index %bytes : {BYTES} -> index
      %start = affine.apply affine_map<(base) -> (base ceildiv 1024 * 1024)>(%base)
      %shift = arith.subi %start, %base : index
      %halves = memref.view %bytes[%shift][] : {BYTES} to {HALVES}
      scf.for %at = %t to %c8192 step %c128 {{
        %v = memref.load %in[%at] : !g
        %half = arith.sitofp %v : i32 to f16
        memref.store %half, %halves[%at] : {HALVES} // write
      }}
      nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}} // fence
      gpu.barrier // barrier
      %units = affine.apply affine_map<(start) -> (start mod 262144 floordiv 16)>(%start)
      %address = arith.index_cast %units : index to i64
      %fields = arith.constant {np.uint64(fields).astype(np.int64)} : i64
      %distance = arith.constant 512 : i64
      %left = arith.ori %fields, %address : i64
      %right = arith.addi %left, %distance : i64
      %zeros = llvm.mlir.zero : {SUMS}
      nvvm.wgmma.fence.aligned
      %sums = nvvm.wgmma.mma_async %left, %right, %zeros, #nvvm.shape<m = 64, n = 64, k = 16>, // product
          D [<f32>, <one>], A [<f16>, <one>, <{layouts[0]}>], B [<f16>, <one>, <{layouts[1]}>]
          : {SUMS} -> {SUMS}
      nvvm.wgmma.commit.group.sync.aligned
      nvvm.wgmma.wait.group.sync.aligned 0 // wait
      gpu.barrier
      %zero = arith.constant 0.0 : f16
      memref.store %zero, %halves[%t] : {HALVES} // reuse"""
    for i in range(32):
        body += f"""
          %sum{i} = llvm.extractvalue %sums[{i}] : {SUMS}
          %exact{i} = arith.fptosi %sum{i} : f32 to i32
          %place{i} = affine.apply affine_map<(t) -> (t * 32 + {i})>(%t)
          memref.store %exact{i}, %out[%place{i}] : !g"""
    return Kernel(body, block=128, size=8192, dynamic=17408)


def operand(start, width, transposed):
    """The PTX manual's layouts, for the offsets that wgmma() puts in its descriptors."""
    r, k = np.ogrid[:64, :16]
    if not transposed and width:
        offset = r // 8 * 1024 + r % 8 * width + 2 * k
    elif not transposed:
        offset = r // 8 * 1024 + r % 8 * 16 + k // 8 * 128 + k % 8 * 2
    elif width:
        offset = 2 * r // width * 512 + 2 * r % width + k % 8 * width + k // 8 * 1024
    else:
        offset = r // 8 * 1024 + r % 8 * 2 + k % 8 * 16 + k // 8 * 128
    offset ^= ((offset >> 7) & max(width // 16 - 1, 0)) << 4
    return inputs(8192)[(start + offset) // 2]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("bits", "width"), [(0, 0), (1, 128), (2, 64)])
def test_wgmma_reads_its_descriptors(device, bits, width, transposed):
    product = operand(0, width, transposed) @ operand(8192, width, transposed).T
    t, i = np.ogrid[:128, :32]
    rows, columns = (
        16 * (t // 32) + t % 32 // 4 + 8 * (i // 2 % 2),
        8 * (i // 4) + 2 * (t % 4) + i % 2,
    )
    assert list(wgmma(bits, transposed).run(device)[:4096]) == list(product[rows, columns].ravel())


def test_faults_around_wgmma():
    kernel = wgmma(1, False)
    without(kernel, "fence").expect("async-hazard", "write", "product")
    without(kernel, "wait").expect("async-hazard", "product", "reuse")


def test_a_warpgroup_stores_together_but_is_no_barrier():
    sums, tile = "<fragmented = vector<64x8xf32>>", "memref<64x8xf32, #shared>"
    body = f"""
      %bytes = gpu.dynamic_shared_memory : {BYTES}
      %tile = memref.view %bytes[%c0][] : {BYTES} to {tile}
      %words = memref.view %bytes[%c0][] : {BYTES} to memref<512xi32, #shared>
      %at = affine.apply affine_map<(t) -> (511 - 4 * t)>(%t)
      memref.store %i1, %words[%at] : memref<512xi32, #shared>
      gpu.barrier
      %zeros = nvgpu.warpgroup.mma.init.accumulator -> {sums}
      nvgpu.warpgroup.mma.store %zeros, %tile : {sums} to {tile} // write
      %r = memref.load %words[%at] : memref<512xi32, #shared> // read
      memref.store %r, %out[%t] : !g"""
    kernel = Kernel(body, block=128, size=128, dynamic=2048)
    assert set(kernel.start().stdout.split()) == {"0"}
    kernel.expect("race", "write", "read")


@pytest.mark.parametrize("layout", ["row", "col"])
def test_matrix_moves(device, layout):
    form = (
        "shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>"
    )
    body = f"""
      %base = memref.extract_aligned_pointer_as_index %s : !s -> index
      %byte = affine.apply affine_map<(base, t) -> (base + 16 * (t mod 8))>(%base, %t)
      %integer = arith.index_cast %byte : index to i32
      %row = llvm.inttoptr %integer : i32 to !llvm.ptr<3>
      %v = memref.load %in[%t] : !g
      nvvm.stmatrix %row, %v {{layout = #nvvm.mma_layout<{layout}>, {form}}} : !llvm.ptr<3>, i32
      gpu.barrier
      %stored = memref.load %s[%t] : !s
      memref.store %stored, %out[%t] : !g
      %back = nvvm.ldmatrix %row {{num = 1 : i32, layout = #nvvm.mma_layout<{layout}>, {form}}}
          : (!llvm.ptr<3>) -> i32
      %later = arith.addi %t, %c32 : index
      memref.store %back, %out[%later] : !g"""
    matrix = inputs(32).astype(np.int32).view(np.int16).reshape(8, 8)
    stored = (matrix.T if layout == "col" else matrix).ravel().view(np.int32)
    assert list(Kernel(body, block=32).run(device)) == [*stored, *inputs(32)]
