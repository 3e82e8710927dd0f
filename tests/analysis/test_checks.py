"""Each static check: what it proves, and its near misses, which it must leave alone."""

import pytest
from editing import Document, expect, kernel
from harness import heddle

SHARED = "#gpu.address_space<workgroup>"


def outlined(body, threads=64, head="", parameters="", arguments="", launch="gpu.launch_func"):
    return f"""
module attributes {{gpu.container_module}} {{
  gpu.module @kernels {{
    gpu.func @k({parameters}) {head} kernel {{
      %tx = gpu.thread_id x
      %c32 = arith.constant 32 : index
      {body}
      gpu.return
    }}
  }}
  func.func @main({parameters}) {{
    %c1 = arith.constant 1 : index
    %bytes = arith.constant 40000 : i32
    %threads = arith.constant {threads} : index
    {launch} @kernels::@k blocks in (%c1, %c1, %c1) threads in (%threads, %c1, %c1) {arguments}
    return
  }}
}}"""


TILE = f"memref<32x16xf16, {SHARED}>"
FRAGMENT = '!gpu.mma_matrix<16x16xf16, "COp">'
ROWS = "{leadDimension = 16 : index}"
INDEXED = {
    f"%x = «gpu.subgroup_mma_load_matrix» %m[AT] {ROWS} : {TILE} -> {FRAGMENT}": "sm_80",
    f"""%x = gpu.subgroup_mma_constant_matrix %h : {FRAGMENT}
      «gpu.subgroup_mma_store_matrix» %x, %m[AT] {ROWS} : {FRAGMENT}, {TILE}""": "sm_80",
    f"%x = «nvgpu.ldmatrix» %m[AT] {{numTiles = 4 : i32, transpose = false}} : {TILE} -> vector<4x2xf16>": "sm_80",
    f"%x = «amdgpu.transpose_load» %m[AT] : {TILE} -> vector<4xf16>": "gfx950",
    f"«amdgpu.gather_to_lds» %g[%c0, %c0], %m[AT] : f32, memref<8x8xf16>, {TILE}": "gfx942",
    f"«amdgpu.gather_to_lds» %g[AT], %m[%c0, %c0] : f32, memref<8x8xf16>, {TILE}": "gfx942",
}


def compile_unmarked(marked, target, status):
    text = marked.replace("«", "").replace("»", "")
    return heddle("compile", "-", "--emit", "llvm", "--target", target, stdin=text, status=status)


@pytest.mark.parametrize("op", INDEXED)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_numbers_of_indices_that_upstream_does_not_verify(op, count):
    body = f"%m = memref.alloc() : {TILE}\n" + op.replace("AT", ", ".join(["%c0"] * count))
    marked = kernel(body, parameters="%g: memref<8x8xf16>, %h: f16")
    done = compile_unmarked(marked, INDEXED[op], status=int(count != 2))
    if count != 2:
        assert f"but has {count} [invalid-ir]" in done.stderr
        expect(marked, "error invalid-ir: needs one index for each dimension")


def test_an_impossible_alignment():
    store = "«llvm.store» %x, %p {alignment = 12} : i32, !llvm.ptr"
    marked = kernel(store, parameters="%p: !llvm.ptr, %x: i32")
    expect(marked, "error invalid-ir: power of two")
    assert "not 12 [invalid-ir]" in compile_unmarked(marked, "sm_80", status=1).stderr


def test_launch_limits():
    expect(kernel("", "32, 32, 1"))
    expect(
        kernel("", "64, 32, 1").replace("gpu.launch", "«gpu.launch»"), "error launch-limit: 2048"
    )
    expect(outlined("", 1025, launch="«gpu.launch_func»"), "error launch-limit: 1025")


@pytest.mark.parametrize(("name", "kept"), [("block", "64, 1, 1"), ("grid", "1, 1, 1")])
def test_promised_sizes(name, kept):
    def promising(sizes, **options):
        promise = f"kernel attributes {{known_{name}_size = array<i32: {sizes}>}}"
        return outlined("", **options).replace("kernel {", promise + " {")

    expect(promising(kept))
    expect(promising(kept[:-1] + "2", launch="«gpu.launch_func»"), "error broken-promise: along z")


def test_shared_memory_limits_follow_the_target():
    half = outlined(
        "",
        head=f"workgroup(%t: memref<8192xf32, {SHARED}>)",
        arguments="dynamic_shared_memory_size %bytes",
    )
    expect(half)
    amd = half.replace(
        "gpu.module @kernels", 'gpu.module @kernels [#rocdl.target<chip = "gfx942">]'
    )
    expect(amd.replace("gpu.launch_func", "«gpu.launch_func»"), "error shared-memory-limit: 72768")
    large = outlined("", head=f"workgroup(%t: memref<16385xf32, {SHARED}>)")
    expect(
        "// TARGET: gfx942" + large.replace("gpu.func", "«gpu.func»"),
        "error shared-memory-limit: 65540",
    )
    assert (
        "[shared-memory-limit]"
        in heddle("check", "-", "--target", "GFX942", stdin=large, status=1).stderr
    )


def test_a_misspelt_target_comment():
    expect("// TARGET: «gfx943»\n", "warning unknown-name: did you mean")


def test_matrix_instructions_need_a_named_target():
    product = """
func.func @f(%a: vector<4xf16>, %c: vector<4xf32>) {
  %d = «amdgpu.mfma» 16x16x16 %a * %a + %c blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>
  return
}"""
    expect("// TARGET: sm_80" + product, "error intrinsic-target")
    for comment in ["// TARGET: gfx942", ""]:
        assert Document(comment + product).diagnostics == []


GUARDED = "%in = arith.cmpi ult, %tx, %c32 : index\nscf.if %in {\n  «gpu.barrier»\n}"


def test_a_barrier_that_some_threads_skip():
    expect(kernel(GUARDED), "error divergent-barrier: only 32 of the block's 64 threads")
    expect(outlined(GUARDED), "error divergent-barrier: thread 32 does not")
    expect(outlined(GUARDED, launch="// "), "warning divergent-barrier: large enough block")
    expect(
        kernel("scf.for %i = %tx to %c50 step %c32 {\n  «gpu.barrier»\n}", "32, 1, 1"),
        "error divergent-barrier: different numbers of times",
    )
    expect(
        outlined(
            "%in = arith.cmpi ult, %tx, %c32 : index\ncf.cond_br %in, ^a, ^b\n^b:\ngpu.return\n^a:\n«gpu.barrier»"
        ),
        "error divergent-barrier",
    )


def test_a_barrier_in_the_ragged_last_block():
    guard = "%i = gpu.global_id x\n%in = arith.cmpi ult, %i, LIMIT : index\nscf.if %in {\n  «gpu.barrier»\n}"
    expect(
        kernel(guard.replace("LIMIT", "%c50"), "32, 1, 1", blocks=2),
        "error divergent-barrier: thread 18 of block 1",
    )
    expect(
        kernel(guard.replace("LIMIT", "%n"), parameters="%n: index"),
        "warning divergent-barrier: may be",
    )
    assert Document(kernel(guard.replace("LIMIT", "%c32"), "16, 1, 1", blocks=50)).diagnostics == []


@pytest.mark.parametrize(
    "body",
    [
        GUARDED,
        "%in = arith.cmpi eq, %bx, %c1 : index\nscf.if %in {\n  gpu.barrier\n}",
        "%in = arith.cmpi eq, %n, %c1 : index\nscf.if %in {\n  gpu.barrier\n}",
        "%in = arith.cmpi eq, %tx, %c1 : index\nscf.if %in {\n  gpu.barrier scope <subgroup>\n}",
        "%in = memref.load %flags[%c0] : memref<1xi1>\nscf.if %in {\n  gpu.barrier\n}",
        "scf.for %i = %c0 to %n step %c1 {\n  gpu.barrier\n}",
        "%end = arith.addi %c32, %c32 : index\nscf.for %i = %tx to %end step %c32 {\n  gpu.barrier\n}",
    ],
)
def test_barriers_that_all_reach(body):
    assert (
        Document(
            kernel(body, "32, 1, 1", 2, parameters="%n: index, %flags: memref<1xi1>")
        ).diagnostics
        == []
    )


def test_constant_indices():
    expect(
        """
        func.func @f(%m: memref<4x8xf32>, %t: tensor<4xf32>, %any: memref<?xf32>, %maybe: i1) {
          %c3 = arith.constant 3 : index
          %c8 = arith.constant 8 : index
          %minus = arith.constant -1 : index
          %never = arith.cmpi ult, %c8, %c3 : index
          %0 = memref.load %m[%c3, «%c8»] : memref<4x8xf32>
          %1 = tensor.extract %t[«%minus»] : tensor<4xf32>
          %2 = memref.load %any[%c8] : memref<?xf32>
          scf.if %never {
            memref.store %0, %m[%c8, %c8] : memref<4x8xf32>
          }
          scf.if %maybe {
            memref.store %0, %m[«%c8», %c3] : memref<4x8xf32>
          }
          affine.for %i = 0 to 8 {
            %3 = «affine.load» %m[0, %i + 1] : memref<4x8xf32>
            %4 = affine.load %m[%i floordiv 2, %i] : memref<4x8xf32>
          }
          return
        }
        """,
        "error out-of-bounds: index 8 is out of bounds for dimension 1",
        "error out-of-bounds: index -1",
        "warning out-of-bounds: dimension 0",
        "error out-of-bounds: index 8",
    )


def test_a_guard_that_is_off_by_one():
    body = "%in = arith.cmpi ule, %tx, %c50 : index\nscf.if %in {\n  %x = memref.load %m[«%tx»] : memref<50xf32>\n}"
    text = kernel(body, parameters="%m: memref<50xf32>")
    expect(text, "error out-of-bounds: in thread 50")
    assert Document(text.replace("ule", "ult")).diagnostics == []
    assert (
        Document(
            text.replace("%tx, %c50", "%tx, %n").replace("(%m:", "(%n: index, %m:")
        ).diagnostics
        == []
    )


def test_address_spaces():
    shared = f"memref<4xf32, {SHARED}>"
    expect(
        outlined("", parameters=f"%s: {shared}", arguments=f"args(«%s» : {shared})"),
        "error address-space: cannot pass",
    )
    constant = "memref<64xf32, #gpu.address_space<constant>>"
    expect(
        kernel(
            f"""
            %x = memref.load %k[%tx] : {constant}
            memref.store %x, «%k»[%tx] : {constant}
            %any = memref.memory_space_cast %s : {shared} to memref<4xf32>
            %far = memref.memory_space_cast «%s» : {shared} to memref<4xf32, #gpu.address_space<global>>
            """,
            head=f"workgroup(%s: {shared})",
            parameters=f"%k: {constant}",
        ),
        "error address-space: constant memory",
        "error address-space: copy it",
    )
    expect(
        f"""
        func.func @host(%i: index) {{
          %device = gpu.alloc() : memref<4xf32>
          %both = gpu.alloc host_shared () : memref<4xf32>
          %shared = memref.alloc() : {shared}
          %0 = memref.load «%device»[%i] : memref<4xf32>
          %1 = memref.load %both[%i] : memref<4xf32>
          %2 = memref.load «%shared»[%i] : {shared}
          return
        }}
        func.func @dispatch(%i: index) {{
          %shared = memref.alloc() : {shared}
          %2 = memref.load %shared[%i] : {shared}
          return
        }}
        """,
        "warning address-space: gpu.memcpy",
        "error address-space: the host cannot reach workgroup",
    )


def test_a_column_of_shared_memory_and_its_remedy():
    tile = f"memref<32x32xf32, {SHARED}>"
    body = f"%x = «memref.load» %t[%tx, %ty] : {tile}\nmemref.store %x, %t[%ty, %tx] : {tile}"
    document = expect(
        kernel(body, "32, 32, 1", head=f"workgroup(%t: {tile})"),
        "warning bank-conflict: 32-way bank conflict, and takes 32 passes instead of 1; padding the rows to 32x33",
    )
    assert document.fixed() == document.text.replace("32x32x", "32x33x")
    assert Document(document.fixed()).diagnostics == []


@pytest.mark.parametrize(
    ("stride", "ways"), [(0, 1), (1, 1), (2, 2), (4, 4), (16, 16), (17, 1), (24, 8)]
)
def test_strided_accesses_conflict_by_their_common_factor_with_32(stride, ways):
    row = f"memref<4096xf32, {SHARED}>"
    body = f"""
        %i = affine.apply affine_map<(t)[n] -> (t * {stride} + n)>(%tx)[%n]
        %x = memref.load %t[%i] : {row}"""
    found = Document(kernel(body, head=f"workgroup(%t: {row})", parameters="%n: index")).diagnostics
    assert [f" {ways}-way" in d["message"] for d in found] == [True] * (ways >= 4)


def test_checking_runs_nothing():
    endless = (
        'func.func @main() {\n  cf.br ^again\n^again:\n  vector.print str "ran"\n  cf.br ^again\n}'
    )
    done = heddle("check", "-", stdin=endless)
    assert done.stdout + done.stderr == ""
