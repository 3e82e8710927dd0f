"""What orders accesses on each target: subgroup ops, atomics, fences and their scopes."""

import re

import pytest
from devices.cpu.small_kernel import Kernel, inputs
from harness import heddle

ROW = """%base = memref.extract_aligned_pointer_as_index %s : !s -> index
  %byte = affine.apply affine_map<(base, t) -> (base + 128 + 16 * (t mod 8))>(%base, %t)
  %integer = arith.index_cast %byte : index to i32
  %row = llvm.inttoptr %integer : i32 to !llvm.ptr<3>
  """
FORM = """layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>,
  eltType = #nvvm.ld_st_matrix_elt_type<b16>"""
LDMATRIX = f"%x = nvvm.ldmatrix %row {{num = 1 : i32, {FORM}}} : (!llvm.ptr<3>) -> i32"
STMATRIX = f"nvvm.stmatrix %row, %v {{{FORM}}} : !llvm.ptr<3>, i32"


def mirror(between, target, block=32):
    body = f"""%v = memref.load %in[%t] : !g
      %odd = arith.trunci %v : i32 to i1
      memref.store %v, %s[%t] : !s // write
      {between}
      %mirror = arith.subi %c{block - 1}, %t : index
      %r = memref.load %s[%mirror] : !s // read
      memref.store %r, %out[%t] : !g"""
    return Kernel(body, block=block, size=block, shared=max(block, 64), target=target)


@pytest.mark.parametrize(
    ("op", "target"),
    [
        ("%x = nvvm.vote.sync ballot %i-1, %odd -> i32", "sm_80"),
        ("%x = nvvm.shfl.sync bfly %i-1, %v, %i5, %i31 : i32 -> i32", "sm_80"),
        ("%x = nvvm.match.sync any %i-1, %v : i32 -> i32", "sm_80"),
        ("%x = nvvm.redux.sync max %v, %i-1 : i32 -> i32", "sm_80"),
        ("%x = nvvm.elect.sync -> i1", "sm_90a"),
        (ROW + LDMATRIX, "sm_80"),
        ("nvvm.memory.barrier #nvvm.mem_scope<cta>", "sm_80"),
        ("%x = rocdl.readlane %v, %i4 : (i32, i32) -> i32", "gfx942"),
        ("%x, %ok = gpu.shuffle xor %v, %i1, %i32 : i32", "gfx1100"),
        ("%x = gpu.subgroup_reduce add %v : (i32) -> i32", "vulkan"),
    ],
    ids=lambda text: re.findall(r"(?:nvvm|rocdl|gpu)\.([\w.]+)|$", text)[0] or text,
)
def test_subgroup_ops_order_no_memory(op, target):
    # Its result is used, or it might be removed.
    use = '\ngpu.printf "%d", %x : ' + ("i1" if "elect" in op else "i32") if "%x" in op else ""
    assert "[race]" in mirror(op + use, target).start("--sanitize", status=1).stderr


def test_a_warp_barrier_orders_its_lanes(device):
    assert list(mirror("nvvm.bar.warp.sync %i-1 : i32", "").run(device)) == list(inputs(32)[::-1])


def test_a_warp_finishes_its_matrix_moves_together():
    """A lane loads and stores its own word, whichever lane gives the row's address."""
    body = f"""{ROW}%v = memref.load %in[%t] : !g
      %own = arith.addi %t, %c32 : index
      {STMATRIX}
      %w = memref.load %s[%own] : !s
      {STMATRIX}
      {LDMATRIX}
      %r = arith.addi %x, %w : i32
      memref.store %r, %out[%t] : !g"""
    assert list(Kernel(body, block=32, size=32).run()) == list(2 * inputs(32))


@pytest.mark.parametrize(
    "before", ['llvm.fence syncscope("workgroup") release', "rocdl.s.waitcnt 0"]
)
def test_amds_bare_barrier_needs_a_fence_or_a_wait(before):
    kernel = mirror(before + "\nrocdl.s.barrier", "gfx942", block=128)
    assert list(kernel.run()) == list(inputs(128)[::-1])
    mirror("rocdl.s.barrier", "gfx942", block=128).expect("race", "write", "read")


FLAG = """%base = memref.extract_aligned_pointer_as_index %out : !g -> index
  %address = affine.apply affine_map<(base) -> (base + 4 * 63)>(%base)
  %number = arith.index_cast %address : index to i64
  %flag = llvm.inttoptr %number : i64 to !llvm.ptr
  %me = gpu.global_id x
  """


def scoped(order):
    """ "block release" as LLVM spells it."""
    *scope, ordering = order.split()
    return f'syncscope("{scope[0]}") {ordering}' if scope else ordering


def fence(order):
    return f"llvm.fence {scoped(order)}\n"


def update(order, by=1):
    return f"%seen = llvm.atomicrmw add %flag, %i{by} {scoped(order)} : !llvm.ptr, i32\n"


def store(order):
    return f"llvm.store %i1, %flag atomic {scoped(order)} {{alignment = 4}} : i32, !llvm.ptr\n"


def load(order):
    return f"%seen = llvm.load %flag atomic {scoped(order)} {{alignment = 4}} : !llvm.ptr -> i32\n"


def message(signal, poll, then="", early="", blocks=2, target=""):
    """The second of two threads passes a number to the first, which waits for a flag."""
    body = f"""{FLAG}%sends = arith.cmpi eq, %me, %c1 : index
      scf.if %sends {{
        {early}
        memref.store %i7, %out[%c0] : !g // write
        {signal}
      }} else {{
        scf.while : () -> () {{
          {poll}
          %again = arith.cmpi eq, %seen, %i0 : i32
          scf.condition(%again)
        }} do {{
          scf.yield
        }}
        {then}
        %r = memref.load %out[%c0] : !g // read
        memref.store %r, %out[%c1] : !g
      }}"""
    return Kernel(body, block=2 // blocks, grid=blocks, target=target)


RELAXED = "monotonic"
MEMBAR = "nvvm.memory.barrier #nvvm.mem_scope<gpu>\n"
VOLATILE_STORE = "llvm.store volatile %i1, %flag : i32, !llvm.ptr"
VOLATILE_LOAD = "%seen = llvm.load volatile %flag : !llvm.ptr -> i32"


@pytest.mark.parametrize("blocks", [1, 2])
@pytest.mark.parametrize(
    "parts",
    [
        (store("release"), load("acquire")),
        (update("release"), update("acquire", by=0)),
        (fence("release") + store(RELAXED), load(RELAXED), fence("acquire")),
        (fence("seq_cst") + update(RELAXED), load("device acquire")),
        (MEMBAR + VOLATILE_STORE, VOLATILE_LOAD, MEMBAR),
    ],
    ids=["accesses", "updates", "fences", "mixed", "volatile"],
)
def test_a_release_and_an_acquire_pass_a_message(device, parts, blocks):
    assert message(*parts, blocks=blocks).run(device)[1] == 7


@pytest.mark.parametrize("blocks", [1, 2])
@pytest.mark.parametrize(
    "parts",
    [
        (update(RELAXED), update(RELAXED, by=0)),
        (VOLATILE_STORE, VOLATILE_LOAD),
        (store(RELAXED), load("acquire")),
        (store("release"), load(RELAXED)),
        (store("release"), load(RELAXED), fence("release")),
        (store("release"), fence("acquire") + load(RELAXED)),
        (store(RELAXED) + fence("release"), load("acquire")),
        (store(RELAXED), load("acquire"), "", fence("release")),
    ],
    ids=[
        "relaxed",
        "volatile",
        "no release",
        "no acquire",
        "wrong fence",
        "early acquire",
        "late release",
        "early release",
    ],
)
def test_half_a_pattern_passes_none(parts, blocks):
    message(*parts, blocks=blocks).expect("race", "write", "read")


@pytest.mark.parametrize(
    ("parts", "target"),
    [
        ((MEMBAR.replace("gpu", "cta") + store(RELAXED), load("acquire")), "sm_80"),
        ((store("release"), load(RELAXED), fence("block acquire")), "sm_80"),
        ((update("workgroup release"), load("agent acquire")), "gfx942"),
    ],
)
def test_a_scope_has_to_hold_both_threads(parts, target):
    assert message(*parts, blocks=1, target=target).run()[1] == 7
    message(*parts, blocks=2, target=target).expect("race", "write", "read")


def test_atomics_of_one_block_are_not_atomic_for_another():
    body = FLAG + update("workgroup monotonic").rstrip() + " // atomic"
    assert Kernel(body, target="gfx942").run()[63] == 64
    assert "scope leaves out" in Kernel(body, grid=2, target="gfx942").expect("race", "atomic")


def test_ptx_keeps_the_ordering_of_an_update():
    def instructions(order):
        text = Kernel(FLAG + update(order)).text()
        ptx = heddle("compile", "-", "--emit", "ptx", "--target", "sm_90a", stdin=text).stdout
        return re.findall(r"^\s*(fence[\w.]+|atom|red)\b", ptx, re.M)

    assert instructions("device acq_rel") == ["fence.release.gpu", "atom", "fence.acquire.gpu"]
    assert instructions(RELAXED) == ["atom"]


def last_block(marks, target=""):
    """Each block writes four numbers. The last one to be done sums them, and resets the counter."""

    def at(mark):
        return fence("seq_cst") * (mark in marks)

    body = f"""%me = gpu.global_id x
      %v = memref.load %in[%me] : !g
      memref.store %v, %out[%me] : !g // write
      {at("all release")}
      gpu.barrier
      %first = arith.cmpi eq, %t, %c0 : index
      scf.if %first {{
        {at("one releases")}
        %ticket = memref.atomic_rmw addi %i1, %out[%c63] : (i32, !g) -> i32
        {at("one acquires")}
        memref.store %ticket, %s[%c0] : !s
      }}
      gpu.barrier
      %drawn = memref.load %s[%c0] : !s
      %last = arith.cmpi eq, %drawn, %i2 : i32
      scf.if %last {{
        {at("all acquire")}
        %sum = scf.for %k = %t to %c12 step %c4 iter_args(%before = %i0) -> i32 {{
          %part = memref.load %out[%k] : !g // read
          %next = arith.addi %before, %part : i32
          scf.yield %next : i32
        }}
        %slot = arith.addi %t, %c12 : index
        memref.store %sum, %out[%slot] : !g
        scf.if %first {{ memref.store %i0, %out[%c63] : !g }}
      }}"""
    return Kernel(body, block=4, grid=3, target=target)


SUMS = list(inputs(12).reshape(3, 4).sum(0))


@pytest.mark.parametrize(
    "marks", [("one releases", "one acquires"), ("all release", "all acquire")], ids=["one", "all"]
)
def test_the_last_block_sees_what_the_others_released(device, marks):
    assert list(last_block(marks).run(device)[12:16]) == SUMS
    for mark in marks:
        last_block([mark]).expect("race", "write", "read")


def test_memref_atomics_order_what_the_back_end_makes_them_order():
    assert list(last_block([], "gfx942").run()[12:16]) == SUMS
    for target in ("sm_80", "vulkan"):
        assert last_block([], target).expect("race", "write", "read").count(": error: ") == 1


@pytest.mark.parametrize(
    ("take", "after", "give"),
    [
        ("acquire", "", store("release")),
        (
            RELAXED,
            MEMBAR,
            MEMBAR + "%was = llvm.atomicrmw xchg %flag, %i1 monotonic : !llvm.ptr, i32",
        ),
    ],
    ids=["orderings", "fences"],
)
def test_a_spin_lock(device, take, after, give):
    def locked(take, after, give):
        body = f"""{FLAG}scf.while : () -> () {{
            %outcome = llvm.cmpxchg %flag, %i1, %i0 {take} monotonic : !llvm.ptr, i32
            %held = llvm.extractvalue %outcome[0] : !llvm.struct<(i32, i1)>
            %again = arith.cmpi eq, %held, %i0 : i32
            scf.condition(%again)
          }} do {{
            scf.yield
          }}
          {after}
          %count = memref.load %out[%c0] : !g // read
          %more = arith.addi %count, %i1 : i32
          memref.store %more, %out[%c0] : !g // write
          {give}"""
        return Kernel(body, block=40, grid=3, before="memref.store %i1, %out[%c63] : !g")

    assert locked(take, after, give).run(device)[0] == 120
    locked(RELAXED, "", give).expect("race", "read", "write")
    locked(take, after, store(RELAXED)).expect("race", "read", "write")


BARRIER = """%base = memref.extract_aligned_pointer_as_index %s : !s -> index
  %byte = affine.apply affine_map<(base) -> (base + 128)>(%base)
  %integer = arith.index_cast %byte : index to i32
  %barrier = llvm.inttoptr %integer : i32 to !llvm.ptr<3>
  """


@pytest.mark.parametrize("side", ["arrival", "wait"])
def test_a_relaxed_mbarrier_op_needs_a_fence(side):
    def meet(fences):
        relaxed = {side: "{relaxed = true}"}.get
        kernel = mirror(
            f"""{fence("block release") * fences}
            %state = nvvm.mbarrier.arrive %barrier {relaxed("arrival", "")} : !llvm.ptr<3> -> i64
            scf.while : () -> () {{
              %open = nvvm.mbarrier.test.wait %barrier, %state {relaxed("wait", "")} : !llvm.ptr<3>, i64 -> i1
              %false = arith.constant false
              %again = arith.cmpi eq, %open, %false : i1
              scf.condition(%again)
            }} do {{
              scf.yield
            }}
            {fence("block acquire") * fences}""",
            "sm_90a",
        )
        start = "nvvm.mbarrier.init %barrier, %i32 : !llvm.ptr<3>, i32\ngpu.barrier\n"
        kernel.body = BARRIER + start + kernel.body
        return kernel

    assert list(meet(True).run()) == list(inputs(32)[::-1])
    meet(False).expect("race", "write", "read")


def test_a_relaxed_cluster_barrier_needs_a_fence():
    def meet(before):
        kernel = mirror(before + "nvvm.cluster.arrive.relaxed\nnvvm.cluster.wait", "sm_90a")
        kernel.cluster = 1
        return kernel

    assert list(meet("nvvm.fence.sc.cluster\n").run()) == list(inputs(32)[::-1])
    meet("").expect("race", "write", "read")
