"""Threads, barriers, subgroup ops and faults. Tests with `device` also run on the GPU."""

import os

import numpy as np
import pytest
from devices.cpu.small_kernel import Kernel, inputs

LOAD = "%v = memref.load %in[%t] : !g\n"
STORE = "\nmemref.store %r, %out[%t] : !g"


@pytest.mark.parametrize("block", [(5, 3, 2), (64, 1, 1), (1, 7, 1)])
def test_values_outlive_barriers(device, block):
    count = int(np.prod(block))
    body = f"""
      %y = gpu.thread_id y
      %z = gpu.thread_id z
      %me = affine.apply affine_map<(x, y, z) -> (x + {block[0]} * (y + {block[1]} * z))>(%t, %y, %z)
      %mirror = arith.subi %c{count - 1}, %me : index
      %v = memref.load %in[%me] : !g
      %old:2 = scf.for %k = %c0 to %c3 step %c1 iter_args(%p = %v, %q = %i1) -> (i32, i32) {{
        memref.store %p, %s[%me] : !s
        gpu.barrier
        %theirs = memref.load %s[%mirror] : !s
        gpu.barrier
        %sum = arith.addi %theirs, %q : i32
        scf.yield %sum, %p : i32, i32
      }}
      %both = arith.muli %old#0, %old#1 : i32
      %r = arith.subi %both, %v : i32
      memref.store %r, %out[%me] : !g"""
    p, q = inputs(count), 1
    for _ in range(3):
        p, q = p[::-1] + q, p
    assert list(Kernel(body, block).run(device)[:count]) == list(p * q - inputs(count))


def test_private_arrays_outlive_barriers(device):
    body = """
      %own = memref.alloca() : memref<4xi32>
      scf.for %k = %c0 to %c4 step %c1 {
        %at = affine.apply affine_map<(t, k) -> ((t + k) mod 64)>(%t, %k)
        %v = memref.load %in[%at] : !g
        memref.store %v, %own[%k] : memref<4xi32>
      }
      gpu.barrier
      %pick = arith.remui %t, %c4 : index
      %r = memref.load %own[%pick] : memref<4xi32>"""
    t = np.arange(64)
    assert list(Kernel(body + STORE).run(device)) == list(inputs(64)[(t + t % 4) % 64])


@pytest.mark.parametrize(
    ("predicate", "bound", "chosen"),
    [
        ("slt", -3, []),
        ("ult", -3, range(64)),
        ("slt", 5, range(5)),
        ("eq", 63, [63]),
        ("eq", -1, []),
    ],
)
def test_threads_chosen_by_a_uniform_bound(device, predicate, bound, chosen):
    body = f"""
      %block = arith.index_cast %b : index to i32
      %bound = arith.addi %block, %i{bound} : i32
      %x = arith.index_cast %t : index to i32
      %chosen = arith.cmpi {predicate}, %x, %bound : i32
      scf.if %chosen {{ memref.store %i1, %out[%t] : !g }}"""
    assert list(np.flatnonzero(Kernel(body).run(device))) == list(chosen)


@pytest.mark.parametrize(("target", "lanes"), [("sm_90a", 32), ("gfx942", 64)])
def test_ballots_see_each_iteration_apart(target, lanes):
    body = """
      %true = arith.constant true
      %r = scf.for %k = %c1 to %c5 step %c1 iter_args(%sum = %i0) -> i32 {
        %rest = arith.remui %t, %k : index
        %active = arith.cmpi ne, %rest, %c1 : index
        %seen = scf.if %active -> i32 {
          %mask = gpu.ballot %true : i64
          %count = math.ctpop %mask : i64
          %narrow = arith.trunci %count : i64 to i32
          scf.yield %narrow : i32
        } else {
          scf.yield %i0 : i32
        }
        %next = arith.addi %sum, %seen : i32
        scf.yield %next : i32
      }"""
    t = np.arange(64).reshape(-1, lanes)
    expected = sum((t % k != 1) * (t % k != 1).sum(1, keepdims=True) for k in range(1, 5))
    assert list(Kernel(body + STORE, target=target).run()) == list(expected.ravel())


LANES = inputs(64).reshape(2, 32)
LANE = np.arange(32)
ODD = LANES % 2
PREDICATE = "%odd = arith.trunci %v : i32 to i1\n"


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("%r = nvvm.shfl.sync bfly %i-1, %v, %i5, %i31 : i32 -> i32", LANES[:, LANE ^ 5]),
        ("%r = nvvm.shfl.sync idx %i-1, %v, %i3, %i6175 : i32 -> i32", LANES[:, LANE & 24 | 3]),
        (
            "%r = nvvm.shfl.sync up %i-1, %v, %i2, %i4096 : i32 -> i32",
            LANES[:, np.where(LANE % 16 >= 2, LANE - 2, LANE)],
        ),
        ("%r = nvvm.redux.sync max %v, %i-1 : i32 -> i32", LANES.max(1).repeat(32)),
        (
            PREDICATE + "%r = nvvm.vote.sync ballot %i-1, %odd -> i32",
            (ODD << LANE).sum(1).astype(np.int32).repeat(32),
        ),
        (
            "%bit = arith.andi %v, %i1 : i32\n%r = nvvm.match.sync any %i-1, %bit : i32 -> i32",
            ((ODD[:, :, None] == ODD[:, None]) << LANE).sum(2).astype(np.int32),
        ),
        (
            "%bit = arith.andi %v, %i1 : i32\n%r = nvvm.barrier #nvvm.reduction<popc> %bit -> i32",
            [ODD.sum()] * 64,
        ),
    ],
    ids=["bfly", "idx", "up", "redux", "vote", "match", "bar.red"],
)
def test_nvvm_subgroup_ops(device, ops, expected):
    assert list(Kernel(LOAD + ops + STORE).run(device)) == list(np.ravel(expected))


WAVE = inputs(64)
AT = np.arange(64)


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("%r = amdgpu.dpp %i-1 %v row_shr(3 : i32) : i32", np.where(AT % 16 < 3, -1, WAVE[AT - 3])),
        (
            "%r = amdgpu.dpp %i-1 %v row_bcast_15 {row_mask = 10 : i32} : i32",
            np.where(AT & 16, WAVE[(AT & 48) - 1], -1),
        ),
        (
            "%r = amdgpu.dpp %v %v quad_perm([1 : i32, 0 : i32, 3 : i32, 3 : i32]) : i32",
            WAVE.reshape(-1, 4)[:, [1, 0, 3, 3]].ravel(),
        ),
        ("%r = amdgpu.swizzle_bitmode %v 31 0 17 : i32", WAVE[AT ^ 17]),
        ("%r = rocdl.readlane %v, %i40 : (i32, i32) -> i32", [WAVE[40]] * 64),
        (
            "%byte = arith.muli %v, %i4 : i32\n%r = rocdl.ds_bpermute %byte, %v : (i32, i32) -> i32",
            WAVE[WAVE % 64],
        ),
        (
            "%r = amdgpu.raw_buffer_load %in[%v] : !g, i32 -> i32",
            np.where(WAVE < 64, WAVE[WAVE % 64], 0),
        ),
        (
            """%from = arith.subi %c63, %t : index
            amdgpu.gather_to_lds %in[%from], %s[%c0] : i32, !g, !s
            amdgpu.lds_barrier
            %r = memref.load %s[%t] : !s""",
            WAVE[::-1],
        ),
    ],
    ids=["shr", "bcast", "quad", "swizzle", "readlane", "bpermute", "buffer", "lds"],
)
def test_amd_ops(ops, expected):
    assert list(Kernel(LOAD + ops + STORE, target="gfx942").run()) == list(expected)


def test_packing_instructions(device):
    body = """
      %float = arith.sitofp %v : i32 to f32
      %negative = arith.negf %float : f32
      %pair = nvvm.convert.f32x2.to.f16x2 %negative, %float {rnd = #nvvm.fp_rnd_mode<rn>} : vector<2xf16>
      %word = llvm.bitcast %pair : vector<2xf16> to i32
      %r = nvvm.prmt #nvvm.permute_mode<default> %i45328, %word, %i0 : i32"""
    # The selector is 0xB110: the low half, its high byte again, and the sign of the high half.
    low = inputs(64).astype(np.float16).view(np.uint16).astype(np.int64)
    expected = (0xFF000000 | low >> 8 << 16 | low).astype(np.int32)
    assert list(Kernel(LOAD + body + STORE).run(device)) == list(expected)


def test_a_cluster_shares_its_memory(device):
    body = """
      %me = gpu.global_id x
      %v = memref.load %in[%me] : !g
      memref.store %v, %s[%t] : !s
      gpu.barrier scope <cluster>
      %base = memref.extract_aligned_pointer_as_index %s : !s -> index
      %byte = affine.apply affine_map<(base, t) -> (base + 4 * t)>(%base, %t)
      %integer = arith.index_cast %byte : index to i32
      %own = llvm.inttoptr %integer : i32 to !llvm.ptr<3>
      %rank = nvvm.read.ptx.sreg.cluster.ctarank : i32
      %peer = arith.xori %rank, %i1 : i32
      %theirs = nvvm.mapa %own, %peer : !llvm.ptr<3> -> !llvm.ptr<7>
      %r = llvm.load %theirs : !llvm.ptr<7> -> i32
      nvvm.cluster.arrive
      memref.store %r, %out[%me] : !g
      nvvm.cluster.wait"""
    result = Kernel(body, block=16, grid=4, cluster=2).run(device)
    assert list(result) == list(inputs(64)[np.arange(64) ^ 16])


WAIT_FOR_ALL_BLOCKS = """
  %first = arith.cmpi eq, %t, %c0 : index
  scf.if %first {
    %v = memref.load %in[%b] : !g
    memref.store %v, %out[%b] : !g
    llvm.fence seq_cst
    %ticket = memref.atomic_rmw addi %i1, %out[%c63] : (i32, !g) -> i32
    scf.while : () -> () {
      %count = memref.atomic_rmw addi %i0, %out[%c63] : (i32, !g) -> i32 // poll
      %more = arith.cmpi ult, %count, %i4 : i32
      scf.condition(%more)
    } do {
      scf.yield
    }
    llvm.fence seq_cst
    %last = arith.subi %c3, %b : index
    %r = memref.load %out[%last] : !g
    %slot = arith.addi %b, %c4 : index
    memref.store %r, %out[%slot] : !g
  }"""


def test_a_block_may_wait_for_a_later_one(device):
    assert list(Kernel(WAIT_FOR_ALL_BLOCKS, grid=4).run(device)[4:8]) == list(inputs(4)[::-1])


@pytest.mark.parametrize("flags", [(), ("--sanitize",)])
def test_waiting_for_a_block_that_does_not_exist(flags):
    Kernel(WAIT_FOR_ALL_BLOCKS, grid=3).expect("deadlock", "poll", flags=flags)


def test_kernels_on_two_streams_may_wait_for_each_other():
    body = """
      %ticket = memref.atomic_rmw addi %i1, %out[%c0] : (i32, !g) -> i32
      scf.while : () -> () {
        %count = memref.atomic_rmw addi %i0, %out[%c0] : (i32, !g) -> i32
        %more = arith.cmpi ult, %count, %i128 : i32
        scf.condition(%more)
      } do {
        scf.yield
      }"""
    launch = """
      %stream{0} = gpu.wait async
      %done{0} = gpu.launch_func async [%stream{0}] @kernels::@kernel blocks in (%c1, %c1, %c1)
          threads in (%c64, %c1, %c1) args(%in : !g, %out : !g)"""
    before = launch.format(1) + launch.format(2) + "\ngpu.wait [%done1, %done2]"
    assert Kernel(body, before=before).run()[0] == 3 * 64


def test_guarded_work_in_whole_and_ragged_blocks(device):
    body = """
      %me = gpu.global_id x
      %shifted = arith.subi %me, %c5 : index
      %inside = arith.cmpi ult, %shifted, %c50 : index
      %r = scf.if %inside -> i32 {
        %sum = scf.for %k = %c0 to %c3 step %c1 iter_args(%before = %i0) -> i32 {
          %at = arith.addi %shifted, %k : index
          %v = memref.load %in[%at] : !g
          %next = arith.addi %before, %v : i32
          scf.yield %next : i32
        }
        memref.store %sum, %s[%t] : !s
        scf.yield %sum : i32
      } else {
        scf.yield %i-1 : i32
      }
      memref.store %r, %out[%me] : !g"""
    sums = [inputs(64)[start : start + 3].sum() for start in range(50)]
    assert list(Kernel(body, block=16, grid=4).run(device)) == [-1] * 5 + sums + [-1] * 9


def test_kernels_may_recurse():
    depth = """func.func @depth(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %two = arith.constant 2 : i32
      %done = arith.cmpi eq, %n, %zero : i32
      %r = scf.if %done -> i32 {
        %t = gpu.thread_id x
        %id = arith.index_cast %t : index to i32
        scf.yield %id : i32
      } else {
        %less = arith.subi %n, %two : i32
        %inner = func.call @depth(%less) : (i32) -> i32 // deeper
        %half = arith.divui %inner, %two : i32
        %mixed = arith.addi %half, %n : i32
        scf.yield %mixed : i32
      }
      return %r : i32
    }"""
    call = "%r = func.call @depth(%i{}) : (i32) -> i32" + STORE
    assert list(Kernel(call.format(4), beside=depth).run()) == list((AT // 2 + 2) // 2 + 4)
    report = Kernel(call.format(1), beside=depth).expect("fault", "deeper", flags=())
    assert "overflows its stack" in report


def test_results_and_output_do_not_depend_on_the_cores():
    printing = Kernel('gpu.printf "%lld %3lld%%\\n", %b, %t : index, index', block=3, grid=500)
    lines = printing.start().stdout.splitlines()[:1500]
    assert lines == [f"{b} {t:3}%" for b in range(500) for t in range(3)]

    body = "%r = memref.atomic_rmw addi %i1, %in[%c0] : (i32, !g) -> i32\n"
    tickets = Kernel(body + "memref.store %r, %out[%b] : !g", block=1, grid=4096, size=4096)
    assert list(tickets.run()) == list(3 + np.arange(4096))
    one_core = {min(os.sched_getaffinity(0))}
    pinned = printing.start(preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert pinned.stdout.splitlines()[:1500] == lines


@pytest.mark.parametrize("collective", ["", "%x, %ok = gpu.shuffle xor %i1, %i1, %i32 : i32"])
def test_a_wild_access_names_its_line_and_the_first_block(collective):
    body = f"""{collective}
      memref.store %i1, %s[%t] : !s
      gpu.barrier
      %late = arith.divui %b, %c70 : index
      %far = arith.muli %late, %c35184372088832 : index
      %r = memref.load %in[%far] : !g // wild
      memref.store %r, %s[%t] : !s"""
    report = Kernel(body, grid=200).expect("fault", "wild", flags=())
    assert "kernel 'kernel'" in report
    assert "block (70, 0, 0)" in report


def test_leaving_workgroup_memory_is_an_error():
    body = "%far = arith.addi %t, %c5000 : index\nmemref.store %i1, %s[%far] : !s // wild"
    Kernel(body).expect("out-of-bounds", "wild", flags=())


def test_a_deadlock_says_who_waits_for_what():
    body = """
      %low = arith.cmpi ult, %t, %c32 : index
      scf.if %low {
        nvvm.barrier id = %i1 number_of_threads = %i64 // one
      } else {
        nvvm.barrier id = %i2 number_of_threads = %i64 // other
      }"""
    report = Kernel(body).expect("deadlock", "one", "other", flags=())
    assert "threads 32-63 of block (0, 0, 0) wait here for a barrier that has 1 of its 2" in report


@pytest.mark.parametrize(
    ("op", "target", "words"),
    [
        ("%r = nvvm.read.ptx.sreg.smid : i32", "sm_90a", "does not emulate"),
        ('%r = llvm.inline_asm has_side_effects "nop", "=r" : () -> i32', "sm_90a", "inline_asm"),
    ],
)
def test_what_is_not_emulated_is_refused_on_its_line(op, target, words):
    assert words in Kernel(op + " // op", target=target).expect("unsupported", "op", flags=())
