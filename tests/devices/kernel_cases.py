"""A kernel for each gpu op that runs on a device, with its results as NumPy computes them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from devices.kernel_runs import Kernel

SHARED = "#gpu.address_space<workgroup>"
NO_CLUSTERS = ("amd", "vulkan", "xe")


@dataclass
class Case:
    kernel: Kernel
    # From the threads' numbers and the subgroup size. A masked element is unspecified.
    expected: Callable
    # The back ends that must refuse it. "lavapipe" stands for a device that plays subgroups.
    refused: tuple[str, ...] = ()


CASES: list[Case] = []


def case(body, results, refused=(), into=CASES, **options):
    def add(expected):
        into.append(Case(Kernel(expected.__name__, body, results, **options), expected, refused))
        return expected

    return add


def by_group(keys, values, reduce):
    """For each thread, the reduction over the threads with the same key."""
    return np.array([reduce(values[keys == key]) for key in keys])


@case(
    """%x = gpu.thread_id x
    %y = gpu.block_id y
    %global = gpu.global_id x
    %lane = gpu.lane_id
    %subgroup = gpu.subgroup_id : index
    %count = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index""",
    dict.fromkeys(["x", "y", "global", "lane", "subgroup", "count", "size"], "index"),
    block=(10, 3, 3),
    grid=(2, 2, 1),
)
def ids(t, size):
    within, block = t % 90, t // 90
    global_x = block % 2 * 10 + t % 10
    return [t % 10, block // 2, global_x, within % size, within // size, -(-90 // size), size]


CLUSTER_IDS = """%id = gpu.cluster_id x
    %count = gpu.cluster_dim x
    %rank = gpu.cluster_block_id x
    %size = gpu.cluster_dim_blocks x"""
CLUSTER_RESULTS = dict.fromkeys(["id", "count", "rank", "size"], "index")


@case(CLUSTER_IDS, CLUSTER_RESULTS, block=(2, 1, 1), grid=(6, 1, 1))
def blocks_as_clusters(t, size):
    return [t // 2, 6, 0, 1]


@case(
    CLUSTER_IDS + "\ngpu.barrier scope <cluster>",
    CLUSTER_RESULTS,
    NO_CLUSTERS,
    block=(2, 1, 1),
    grid=(6, 1, 1),
    clusters="clusters in (%c2, %c1, %c1)",
)
def clusters(t, size):
    return [t // 4, 3, t // 2 % 2, 2]


@case(
    """%size = gpu.subgroup_size : index
    %all = arith.index_cast %size : index to i32
    %xor, %xor_ok = gpu.shuffle xor %ti, %k5, %all : i32
    %up, %up_ok = gpu.shuffle up %ti, %k3, %all : i32
    %down, %down_ok = gpu.shuffle down %ti, %k3, %all : i32
    %real = arith.sitofp %ti : i32 to f64
    %wide, %wide_ok = gpu.shuffle idx %real, %k7, %all : f64
    %half = arith.sitofp %ti : i32 to f16
    %pair = vector.broadcast %half : f16 to vector<2xf16>
    %both, %both_ok = gpu.shuffle xor %pair, %k1, %all : vector<2xf16>
    %narrow = vector.extract %both[1] : f16 from vector<2xf16>""",
    {"xor": "i32", "up": "i32", "up_ok": "i1", "down": "i32", "down_ok": "i1"}
    | {"wide": "f64", "narrow": "f16"},
)
def shuffles(t, size):
    up, down = t % size >= 3, t % size < size - 3
    masked = np.ma.masked_where
    return [t ^ 5, masked(~up, t - 3), up, masked(~down, t + 3), down, t - t % size + 7, t ^ 1]


@case(
    """%up, %up_ok = gpu.shuffle up %ti, %k2, %k13 : i32
    %xor, %xor_ok = gpu.shuffle xor %ti, %k4, %k13 : i32
    %turned, %turned_ok = gpu.rotate %ti, 3, 8 : i32""",
    {"up": "i32", "up_ok": "i1", "xor_ok": "i1", "turned": "i32", "turned_ok": "i1"},
    block=(13, 1, 1),
)
def narrow_shuffles(t, size):
    masked = np.ma.masked_where
    return [masked(t < 2, t - 2), t >= 2, t ^ 4 < 13, masked(t >= 8, (t + 3) % 8), t < 8]


@case(
    """%sum = gpu.subgroup_reduce add %ti : (i32) -> i32
    %real = arith.sitofp %ti : i32 to f32
    %most = gpu.subgroup_reduce maxnumf %real cluster(size = 4) : (f32) -> f32
    %long = arith.extsi %ti : i32 to i64
    %parity = gpu.subgroup_reduce xor %long cluster(size = 4, stride = 2) : (i64) -> i64
    %total = gpu.all_reduce add %real {} : (f32) -> f32
    %again = gpu.all_reduce minsi %sum uniform {} : (i32) -> i32
    %largest = gpu.all_reduce %ti {
    ^bb(%left : i32, %right : i32):
      %larger = arith.maxsi %left, %right : i32
      gpu.yield %larger : i32
    } : (i32) -> i32
    %first = gpu.subgroup_broadcast %ti, first_active_lane : i32
    %third = gpu.subgroup_broadcast %real, specific_lane %k2 : f32""",
    {"sum": "i32", "most": "f32", "parity": "i64", "total": "f32", "again": "i32"}
    | {"largest": "i32", "first": "i32", "third": "f32"},
    block=(75, 1, 1),
)
def reductions_in_a_ragged_block(t, size):
    sums = by_group(t // size, t, np.sum)
    parity = by_group(t & ~6, t, np.bitwise_xor.reduce)
    first = t - t % size
    return [sums, by_group(t // 4, t, np.max), parity, t.sum(), sums.min(), 74, first, first + 2]


def ballot_of(t, size, votes):
    bits = votes.astype(np.uint64) << (t % size).astype(np.uint64)
    return by_group(t // size, bits, np.sum).view(np.int64)


THIRDS = """%rest = arith.remui %ti, %k3 : i32
    %chosen = arith.cmpi eq, %rest, %k1 : i32
"""


@case(THIRDS + "%votes = gpu.ballot %chosen : i64", {"votes": "i64"})
def ballot(t, size):
    return [ballot_of(t, size, t % 3 == 1)]


@case(
    THIRDS
    + """%none = arith.constant 0 : i64
    %sum, %first, %votes = scf.if %chosen -> (i32, i32, i64) {
      %s = gpu.subgroup_reduce add %ti : (i32) -> i32
      %f = gpu.subgroup_broadcast %ti, first_active_lane : i32
      %v = gpu.ballot %chosen : i64
      scf.yield %s, %f, %v : i32, i32, i64
    } else {
      scf.yield %k0, %k0, %none : i32, i32, i64
    }""",
    {"sum": "i32", "first": "i32", "votes": "i64"},
    ("lavapipe",),
)
def divergent_collectives(t, size):
    chosen = t % 3 == 1
    keys = t // size * 2 + chosen
    results = by_group(keys, t, np.sum), by_group(keys, t, np.min), ballot_of(t, size, chosen)
    return [result * chosen for result in results]


def exchange(buffer, barrier, partner):
    return f"""memref.store %ti, %{buffer}[%t] : memref<128xi32, {SHARED}>
    {barrier}
    %{buffer}_at = arith.xori %t, %c{partner} : index
    %from_{buffer} = memref.load %{buffer}[%{buffer}_at] : memref<128xi32, {SHARED}>
    """


@case(
    f"""%d = memref.alloc() : memref<128xi32, {SHARED}>
    %raw = gpu.dynamic_shared_memory : memref<?xi8, {SHARED}>
    %c = memref.view %raw[%c16][] : memref<?xi8, {SHARED}> to memref<128xi32, {SHARED}>
    """
    + exchange("a", "gpu.barrier", 64)
    + exchange("b", f"gpu.barrier memfence [{SHARED}]", 33)
    + exchange("c", "gpu.barrier scope <workgroup>", 63)
    + exchange("d", "gpu.barrier scope <subgroup>", 9),
    dict.fromkeys(["from_a", "from_b", "from_c", "from_d"], "i32"),
    ("xe",),
    attributions=f"workgroup(%a : memref<128xi32, {SHARED}>, %b : memref<128xi32, {SHARED}>)",
    dynamic_bytes=528,
)
def workgroup_memory(t, size):
    return [t ^ 64, t ^ 33, t ^ 63, t ^ 9]


@case(
    f"""%far = arith.constant 14000 : index
    %own = arith.addi %t, %far : index
    memref.store %ti, %big[%own] : memref<15000xi32, {SHARED}>
    """
    + exchange("a", "gpu.barrier memfence [#gpu.address_space<global>, " + SHARED + "]", 1)
    + f"""%other = arith.addi %a_at, %far : index
    %from_big = memref.load %big[%other] : memref<15000xi32, {SHARED}>""",
    {"from_a": "i32", "from_big": "i32"},
    ("vulkan",),
    attributions=f"workgroup(%a : memref<128xi32, {SHARED}>, %big : memref<15000xi32, {SHARED}>)",
)
def over_48_kib_of_static_memory(t, size):
    return [t ^ 1, t ^ 1]


@case(
    f"""%pair = gpu.initialize_named_barrier %k2 : i32 -> !gpu.named_barrier
    %takes_part = arith.cmpi ult, %t, %c64 : index
    %seen = scf.if %takes_part -> i32 {{
      {exchange("a", "gpu.barrier named(%pair : !gpu.named_barrier)", 32)}
      scf.yield %from_a : i32
    }} else {{
      scf.yield %k0 : i32
    }}""",
    {"seen": "i32"},
    NO_CLUSTERS,
    attributions=f"workgroup(%a : memref<128xi32, {SHARED}>)",
)
def named_barrier(t, size):
    return [(t ^ 32) * (t < 64)]


@case(
    """%table = memref.get_global @primes : memref<4xi32, #gpu.address_space<constant>>
    %slot = arith.remui %t, %c4 : index
    %prime = memref.load %table[%slot] : memref<4xi32, #gpu.address_space<constant>>
    %stack = memref.alloca() : memref<4xi16>
    scf.for %i = %c0 to %c4 step %c1 {
      %n = arith.index_cast %i : index to i16
      memref.store %n, %stack[%i] : memref<4xi16>
      memref.store %ti, %own[%i] : memref<4xi32, #gpu.address_space<private>>
    }
    %stacked = memref.load %stack[%slot] : memref<4xi16>
    %kept = memref.load %own[%slot] : memref<4xi32, #gpu.address_space<private>>
    %square = func.call @square(%ti) : (i32) -> i32""",
    {"prime": "i32", "stacked": "i16", "kept": "i32", "square": "i32"},
    attributions="private(%own : memref<4xi32, #gpu.address_space<private>>)",
    definitions="""memref.global "private" constant @primes
        : memref<4xi32, #gpu.address_space<constant>> = dense<[2, 3, 5, 7]>
    func.func @square(%x : i32) -> i32 {
      %y = arith.muli %x, %x : i32
      return %y : i32
    }""",
)
def constant_and_private_memory(t, size):
    return [np.array([2, 3, 5, 7])[t % 4], t % 4, t, t * t]


@case(
    """%lane = arith.remui %t, %c16 : index
    %own = vector.broadcast %ti : i32 to vector<1xi32>
    %back, %sum = gpu.warp_execute_on_lane_0(%lane)[16] args(%own : vector<1xi32>)
        -> (vector<1xi32>, i32) {
    ^bb0(%all : vector<16xi32>):
      %reversed = vector.shuffle %all, %all [15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]
          : vector<16xi32>, vector<16xi32>
      %total = vector.reduction <add>, %all : vector<16xi32> into i32
      gpu.yield %reversed, %total : vector<16xi32>, i32
    }
    %mirrored = vector.extract %back[0] : i32 from vector<1xi32>""",
    {"mirrored": "i32", "sum": "i32"},
)
def lane_zero_region(t, size):
    return [t ^ 15, by_group(t // 16, t, np.sum)]


@case(
    """%row = arith.remui %t, %c4 : index
    %v = vector.transfer_read %data[%row, %c2], %k9 : memref<4x8xi32>, vector<8xi32>
    %even, %odd = vector.deinterleave %v : vector<8xi32> -> vector<4xi32>
    %woven = vector.interleave %odd, %even : vector<4xi32> -> vector<8xi32>
    %picked = vector.extract %woven[%row] : i32 from vector<8xi32>
    %sum = vector.reduction <add>, %v : vector<8xi32> into i32
    %longs = vector.bitcast %even : vector<4xi32> to vector<2xi64>
    %packed = vector.extract %longs[0] : i64 from vector<2xi64>
    %steps:2 = scf.while (%n = %ti, %count = %k0) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %n, %k0 : i32
      scf.condition(%more) %n, %count : i32, i32
    } do {
    ^bb0(%n : i32, %count : i32):
      %half = arith.shrui %n, %k1 : i32
      %next = arith.addi %count, %k1 : i32
      scf.yield %half, %next : i32, i32
    }
    %zeros = math.ctlz %ti : i32
    %whole = arith.addi %steps#1, %zeros : i32
    %cube = math.ipowi %ti, %k3 : i32""",
    {"picked": "i32", "sum": "i32", "packed": "i64", "whole": "i32", "cube": "i32"},
    inputs={"data": np.arange(32, dtype=np.int32).reshape(4, 8)},
)
def vectors_and_loops(t, size):
    start = t % 4 * 8 + 2
    return [start + (t % 4 ^ 1), 6 * start + 15 + 18, start + (start + 2 << 32), 32, t**3]


def matrix_case(m, n, k, inputs, result, transposed=False):
    """Each thread hands back some elements of (a @ b + 3) - c, with the lanes' own doubled."""
    rng = np.random.default_rng(m + n + k)
    dtype = {"f16": np.float16, "f32": np.float32, "si8": np.int8}[inputs]
    a, b = rng.integers(-4, 5, (m, k)).astype(dtype), rng.integers(-4, 5, (k, n)).astype(dtype)
    c = rng.integers(-4, 5, (m, n)).astype({"f16": "f2", "f32": "f4", "i32": "i4"}[result])
    stored, kind = inputs.lstrip("s"), "i" if result == "i32" else "f"
    b_memory = b.T.copy() if transposed else b
    tile_a = f'!gpu.mma_matrix<{m}x{k}x{inputs}, "AOp">'
    tile_b = f'!gpu.mma_matrix<{k}x{n}x{inputs}, "BOp">'
    tile_c = f'!gpu.mma_matrix<{m}x{n}x{result}, "COp">'
    out = f"memref<{m}x{n}x{result}, {SHARED}>"
    body = f"""
    %left = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {{leadDimension = {k} : index}}
        : memref<{m}x{k}x{stored}> -> {tile_a}
    %right = gpu.subgroup_mma_load_matrix %b[%c0]
        {{leadDimension = {b_memory.shape[1]} : index{", transpose" * transposed}}}
        : memref<{k * n}x{stored}> -> {tile_b}
    %less = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {{leadDimension = {n} : index}}
        : memref<{m}x{n}x{result}> -> {tile_c}
    %three = arith.constant {"3" if kind == "i" else "3.0"} : {result}
    %start = gpu.subgroup_mma_constant_matrix %three : {tile_c}
    %sum = gpu.subgroup_mma_compute %left, %right, %start : {tile_a}, {tile_b} -> {tile_c}
    %rest = gpu.subgroup_mma_elementwise sub{kind} %sum, %less : ({tile_c}, {tile_c}) -> {tile_c}
    %lanes = gpu.subgroup_size : index
    %elements = arith.constant {m * n} : index
    %held = arith.divui %elements, %lanes : index
    %doubled = scf.for %i = %c0 to %held step %c1 iter_args(%tile = %rest) -> {tile_c} {{
      %x = gpu.subgroup_mma_extract_thread_local %tile[%i] : {tile_c} -> {result}
      %y = arith.add{kind} %x, %x : {result}
      %next = gpu.subgroup_mma_insert_thread_local %y, %tile[%i] : {result}, {tile_c} -> {tile_c}
      scf.yield %next : {tile_c}
    }}
    %subgroup = gpu.subgroup_id : index
    %is_first = arith.cmpi eq, %subgroup, %c0 : index
    scf.if %is_first {{
      gpu.subgroup_mma_store_matrix %doubled, %d[%c0, %c0] {{leadDimension = {n} : index}}
          : {tile_c}, {out}
    }}
    gpu.barrier"""
    for part in range(m * n // 64):
        body += f"""
    %row{part}, %column{part} = affine.delinearize_index %t into ({m}, {n}) : index, index
    %lower{part} = arith.addi %row{part}, %c{part * 64 // n} : index
    %r{part} = memref.load %d[%lower{part}, %column{part}] : {out}"""
    kernel = Kernel(
        f"mma_{m}x{n}x{k}_{inputs}_{result}",
        body,
        {f"r{part}": result for part in range(m * n // 64)},
        block=(64, 1, 1),
        inputs={"a": a, "b": b_memory.ravel(), "c": c},
        attributions=f"workgroup(%d : {out})",
    )
    product = 2 * (a.astype(int) @ b.astype(int) + 3 - c)
    CASES.append(Case(kernel, lambda t, size: list(product.reshape(-1, 64))))


matrix_case(16, 16, 16, "f16", "f32")
matrix_case(16, 16, 16, "f16", "f16", transposed=True)
matrix_case(8, 32, 16, "f16", "f32")
matrix_case(16, 16, 8, "f32", "f32")
matrix_case(32, 8, 16, "si8", "i32", transposed=True)
