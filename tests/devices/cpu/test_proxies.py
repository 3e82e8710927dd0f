"""Memory that passes between ordinary accesses and TMA, with and without a proxy fence."""

import pytest
from devices.cpu.small_kernel import Kernel, inputs


def proxy_fence(kind, space=""):
    space = space and f", space = #nvvm.shared_space<{space}>"
    return f"nvvm.fence.proxy {{kind = #nvvm.proxy_kind<{kind}>{space}}}"


ALL, GLOBAL = proxy_fence("async"), proxy_fence("async.global")
OWN, CLUSTER = proxy_fence("async.shared", "cta"), proxy_fence("async.shared", "cluster")

# The first 256 bytes of %s are a slot, and an mbarrier follows.
POINTERS = """%shared = memref.extract_aligned_pointer_as_index %s : !s -> index
  %low = arith.index_cast %shared : index to i32
  %slot = llvm.inttoptr %low : i32 to !llvm.ptr<3>
  %far = llvm.addrspacecast %slot : !llvm.ptr<3> to !llvm.ptr<7>
  %full = llvm.getelementptr %slot[256] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i8
  %first = arith.cmpi eq, %t, %c0 : index
  %me = gpu.global_id x
  %leader = arith.cmpi eq, %me, %c0 : index
  %both = arith.constant 3 : i16
  scf.if %first { nvvm.mbarrier.init %full, %i1 : !llvm.ptr<3>, i32 }
  """ + "".join(
    f"""%{name}_at = memref.extract_aligned_pointer_as_index %{name} : !g -> index
  %{name}_number = arith.index_cast %{name}_at : index to i64
  %{name}_bytes = llvm.inttoptr %{name}_number : i64 to !llvm.ptr<1>
  """
    for name in ("in", "out")
)
FETCH = """nvvm.cp.async.bulk.shared.cluster.global %far, %in_bytes, %full, %i256 {} : !llvm.ptr<7>, !llvm.ptr<1> // copy"""
EXPECT = "scf.if %first { nvvm.mbarrier.arrive.expect_tx %full, %i256 : !llvm.ptr<3>, i32 }"
WAIT = "nvvm.mbarrier.try_wait.parity %full, %i{}, %i1000000 : !llvm.ptr<3>, i32, i32"
READ = "%v = memref.load %s[%t] : !s // access\nmemref.store %v, %out[%me] : !g"
WRITE = "memref.store %i1, %s[%t] : !s // access"
UPDATE = "%v = memref.atomic_rmw addi %i1, %s[%t] : (i32, !s) -> i32 // access"


def refill(access, before="", after="", late="", cluster=0):
    """A slot is loaded, accessed and loaded again. Fences may go around the barrier between."""
    barrier = "gpu.barrier" + " scope <cluster>" * bool(cluster)
    fetch = FETCH.format("multicast_mask = %both" * bool(cluster))
    body = f"""{POINTERS}{barrier}
      {EXPECT}
      scf.if %leader {{
        {fetch} first
      }}
      {WAIT.format(0)}
      {access}
      {before}
      {barrier}
      {late}
      {EXPECT}
      scf.if %leader {{
        {after}
        {fetch}
      }}
      {WAIT.format(1)}
      %r = memref.load %s[%t] : !s
      memref.store %r, %out[%me] : !g
      {barrier}"""
    blocks = cluster or 1
    return Kernel(body, grid=blocks, cluster=cluster, size=64 * blocks, shared=128)


@pytest.mark.parametrize("access", [READ, WRITE, UPDATE], ids=["read", "write", "atomic"])
def test_a_refill_needs_a_fence_after_any_access(device, access):
    assert list(refill(access, before=OWN).run(device)) == list(inputs(64))
    assert "no proxy fence" in refill(access).expect("async-hazard", "access", "copy")


@pytest.mark.parametrize("fences", [{"before": ALL}, {"after": OWN}], ids=["reader", "issuer"])
def test_the_fence_may_be_anywhere_on_the_path(fences):
    assert list(refill(READ, **fences).run()) == list(inputs(64))


@pytest.mark.parametrize(
    "kernel",
    [
        refill(READ, before=GLOBAL),
        refill(OWN + "\n" + READ),
        refill(READ, before=f"scf.if %first {{ {OWN} }}"),
        refill(READ, late=f"scf.if %first {{ }} else {{ {OWN} }}"),
    ],
    ids=["other memory", "too early", "one thread", "off the path"],
)
def test_other_fences_do_not_help(kernel):
    kernel.expect("async-hazard", "access", "copy")


def test_a_multicast_needs_a_fence_for_each_blocks_memory(device):
    for fences in ({"before": OWN}, {"after": CLUSTER}):
        assert list(refill(READ, cluster=2, **fences).run(device)) == 2 * list(inputs(64))
    report = refill(READ, cluster=2, after=OWN).expect("async-hazard", "access", "copy")
    assert "of block (1, 0, 0) reads it here" in report


def test_global_writes_need_a_fence_before_tma_reads_them(device):
    def fetched(fence):
        body = f"""{POINTERS}memref.store %i7, %in[%t] : !g // access
          {fence}
          gpu.barrier
          {EXPECT}
          scf.if %first {{
            {FETCH.format("")}
          }}
          {WAIT.format(0)}
          %r = memref.load %s[%t] : !s
          memref.store %r, %out[%t] : !g"""
        return Kernel(body, shared=128)

    assert set(fetched(GLOBAL).run(device)) == {7}
    assert "async.global" in fetched(OWN).expect("async-hazard", "access", "copy")


@pytest.mark.parametrize("place", ["writer", "reader", None])
def test_so_do_those_of_another_block(place):
    flag = "llvm.fence seq_cst\n%seen = memref.atomic_rmw addi %i1, %out[%c0] : (i32, !g) -> i32"
    body = f"""{POINTERS}memref.store %i7, %in[%b] : !g // access
      {GLOBAL * (place == "writer")}
      {flag}
      %last = arith.cmpi eq, %seen, %i1 : i32
      scf.if %last {{
        {GLOBAL}
        llvm.fence seq_cst
        {GLOBAL * (place == "reader")}
        {EXPECT}
        {FETCH.format("")}
        {WAIT.format(0)}
      }}"""
    kernel = Kernel(body, block=1, grid=2, shared=128)
    kernel.run() if place else kernel.expect("async-hazard", "access", "copy")


def stored(before="", fence=OWN, wait="", then=""):
    body = f"""{POINTERS}{before}
      memref.store %i7, %s[%t] : !s
      {fence}
      gpu.barrier
      scf.if %first {{
        nvvm.cp.async.bulk.global.shared.cta %out_bytes, %slot, %i256 : !llvm.ptr<1>, !llvm.ptr<3> // copy
        nvvm.cp.async.bulk.commit.group
        nvvm.cp.async.bulk.wait_group 0 {wait}
      }}
      gpu.barrier
      memref.store %i0, %s[%t] : !s
      {then}"""
    return Kernel(body, shared=128)


PEEK = "%v = memref.load %out[%t] : !g // access\nmemref.store %v, %in[%t] : !g"


@pytest.mark.parametrize("access", [PEEK, "memref.store %i1, %out[%t] : !g // access"])
def test_a_tma_store_needs_a_fence_after_accesses_to_its_target(device, access):
    assert set(stored(access, fence=ALL).run(device)) == {7}
    stored(access).expect("async-hazard", "access", "copy")


def test_completion_needs_no_fence_but_a_wait_for_reads_is_none(device):
    assert set(stored(then=PEEK).run(device)) == {7}
    assert set(stored(wait="{read}").run(device)) == {7}
    stored(wait="{read}", then=PEEK).expect("async-hazard", "access", "copy")
