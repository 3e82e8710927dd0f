"""A kernel of hand-written tcgen05 ops, between a given and a returned tensor memory."""

import re
import warnings

import heddle
import numpy as np

SHARED_BYTES = 40960
OF_B, OF_SCALES = 16384, 32768
ROW = "{shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<32xi32>"


def program(by_all="", by_one="", blocks=1, columns=512):
    """`%t7` is address 7 of the allocation, and `%own7` that column in the warp's own lanes. `%d7`
    is argument 7, a descriptor, plus the start of shared memory. A step's comment is its name."""
    group = f"{{group = #nvvm.cta_group<cta_{blocks}>}}"
    both = by_all + by_one
    names = "\n".join(
        f"%{name}{n} = llvm.getelementptr %{name}[{n}] : (!tmem) -> !tmem, i8"
        for name, n in sorted(set(re.findall(r"%(t|own)(\d+)\b", both)))
    )
    for n in sorted(set(re.findall(r"%d(\d+)\b", both))):
        names += f"""
        %given{n} = affine.load %words[{n}] : memref<8xi64>
        %d{n} = arith.addi %given{n}, %start : i64"""
    return f"""
!tmem = !llvm.ptr<6>
!cells = memref<{blocks}x128x512xi32>
!shared = memref<{SHARED_BYTES}xi8, 3>
gpu.module @kernels {{
  gpu.func @kernel(%bytes: memref<{blocks}x{SHARED_BYTES}xi8>, %cells: !cells, %words: memref<8xi64>,
                   %idesc: i32) workgroup(%shared: !shared, %control: memref<2xi64, 3>) kernel {{
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %columns = arith.constant {columns} : i32
    %true = arith.constant true
    %false = arith.constant false
    %lane = gpu.thread_id x
    %rank = gpu.block_id x
    %leads = arith.cmpi eq, %lane, %c0 : index
    %in_first_warp = arith.cmpi ult, %lane, %c32 : index
    %at = memref.extract_aligned_pointer_as_index %control : memref<2xi64, 3> -> index
    %wide = arith.index_cast %at : index to i64
    %barrier = llvm.inttoptr %wide : i64 to !llvm.ptr<3>
    %slot = llvm.getelementptr %barrier[1] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i64
    %first = memref.extract_aligned_pointer_as_index %shared : !shared -> index
    %units = affine.apply affine_map<(a) -> (a mod 262144 floordiv 16)>(%first)
    %start = arith.index_cast %units : index to i64
    affine.for %i = 0 to {SHARED_BYTES // 2048} {{
      %byte = affine.apply affine_map<(i, t) -> (2048 * i + 16 * t)>(%i, %lane)
      %run = vector.load %bytes[%rank, %byte] : memref<{blocks}x{SHARED_BYTES}xi8>, vector<16xi8>
      vector.store %run, %shared[%byte] : !shared, vector<16xi8>
    }}
    nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}} // proxy fence
    scf.if %leads {{
      nvvm.mbarrier.init %barrier, %one : !llvm.ptr<3>, i32
    }}
    scf.if %in_first_warp {{
      nvvm.tcgen05.alloc %slot, %columns {group} : !llvm.ptr<3>, i32 // alloc
    }}
    gpu.barrier // barrier after alloc
    %t = llvm.load %slot : !llvm.ptr<3> -> !tmem
    %quarter = affine.apply affine_map<(t) -> (t floordiv 32 * 32 * 65536)>(%lane)
    %offset = arith.index_cast %quarter : index to i32
    %own = llvm.getelementptr %t[%offset] : (!tmem, i32) -> !tmem, i8
    {names}
    affine.for %column = 0 to {columns} step 32 {{
      %row = vector.load %cells[%rank, %lane, %column] : !cells, vector<32xi32>
      %narrow = arith.index_cast %column : index to i32
      %to = llvm.getelementptr %own[%narrow] : (!tmem, i32) -> !tmem, i8
      nvvm.tcgen05.st %to, %row {ROW} // store
    }}
    nvvm.tcgen05.wait #nvvm.tcgen05_wait<store> // wait for stores
    {by_all}
    nvvm.cluster.arrive nvvm.cluster.wait // barrier before the MMA
    %is_even = arith.cmpi eq, %rank, %c0 : index
    %issues = arith.andi %leads, %is_even : i1
    scf.if %issues {{
      {by_one}
      %all = arith.constant {2**blocks - 1} : i16
      nvvm.tcgen05.commit %barrier, multicast_mask = %all {group} : !llvm.ptr<3>, i16 // commit
    }}
    nvvm.mbarrier.try_wait.parity %barrier, %zero, %columns : !llvm.ptr<3>, i32, i32 // wait for the MMA
    affine.for %column = 0 to {columns} step 32 {{
      %narrow = arith.index_cast %column : index to i32
      %from = llvm.getelementptr %own[%narrow] : (!tmem, i32) -> !tmem, i8
      %row = nvvm.tcgen05.ld %from {ROW} // load
      vector.store %row, %cells[%rank, %lane, %column] : !cells, vector<32xi32>
    }}
    nvvm.cluster.arrive nvvm.cluster.wait // barrier before dealloc
    scf.if %in_first_warp {{
      nvvm.tcgen05.dealloc %t, %columns {group} : !tmem, i32 // dealloc
    }}
    // end
    gpu.return
  }}
}}"""


def mma(kind="f16", a="%d0", blocks=1, adds="%false", more=""):
    return f"""nvvm.tcgen05.mma %t0, {a}, %d1, %idesc, {adds} {more}
      {{kind = #nvvm.tcgen05_mma_kind<{kind}>, ctaGroup = #nvvm.cta_group<cta_{blocks}>}}
      : (!tmem, {"i64" if a == "%d0" else "!tmem"}, i64, i32, i1{"".join(TYPES[w] for w in TYPES if w in more)})"""


TYPES = {"scale =": ", i64", "mask =": ", vector<4xi32>"}


def plain_descriptor(start):
    """K-major with no swizzle, as `in_cores` lays a matrix out."""
    return start // 16 | 8 << 16 | 16 << 32 | 1 << 46


def in_cores(rows):
    """Rows of 32 bytes, cut into core matrices of 8 rows by 16."""
    return rows.view(np.uint8).reshape(-1, 8, 2, 16).transpose(0, 2, 1, 3).ravel()


class Block:
    """What a kernel starts with. `run` changes `cells`."""

    def __init__(self, blocks=1):
        self.bytes = np.zeros((blocks, SHARED_BYTES), np.uint8)
        self.cells = np.zeros((blocks, 128, 512), np.int32)
        self.words = np.zeros(8, np.uint64)
        self.words[:2] = plain_descriptor(0), plain_descriptor(OF_B)

    def put(self, start, data, rank=0):
        self.bytes[rank, start : start + data.size] = data

    def compile(self, text, target="sm_100a"):
        with warnings.catch_warnings(action="ignore", category=heddle.DiagnosticWarning):
            return heddle.compile(text, device="cpu", target=target)

    def arguments(self, idesc):
        return self.bytes.view(np.int8), self.cells, self.words.view(np.int64), idesc

    def run(self, text, idesc=0, sanitize=True, target="sm_100a"):
        blocks = len(self.cells)
        kernel = self.compile(text, target).function("kernel", sanitize=sanitize)
        kernel.launch(blocks, 128, cluster=blocks)(*self.arguments(idesc))
        return self.cells.view(np.float32)


def descriptor(m, n, a=1, b=1, d=1, more=0):
    """From the PTX manual's table. By default for bf16 into f32."""
    return d << 4 | a << 7 | b << 10 | n // 8 << 17 | m // 16 << 24 | more


def numbers(shape, dtype, seed=0):
    low = 0 if np.dtype(dtype) == np.uint8 else -3
    return np.random.default_rng([seed, *shape]).integers(low, 4, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64).T
