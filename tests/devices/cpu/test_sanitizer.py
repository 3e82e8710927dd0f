"""Each kind of finding, beside the correct program that is most like it."""

import heddle
import numpy as np
import pytest
from devices.cpu.small_kernel import Kernel, inputs

LOAD = "%v = memref.load %in[%t] : !g\n"
STORE = "\nmemref.store %r, %out[%t] : !g // result"


def exchange(synchronize, distance=32, memory="%s[{}] : !s", **options):
    body = f"""{LOAD}
      %partner = arith.xori %t, %c{distance} : index
      memref.store %v, {memory.format("%t")} // write
      {synchronize}
      %r = memref.load {memory.format("%partner")} // read"""
    return Kernel(body + STORE, **options)


GLOBAL = {"memory": "%in[{}] : !g"}
NAMED = """%pair = gpu.initialize_named_barrier %i{} : i32 -> !gpu.named_barrier
  gpu.barrier named(%pair : !gpu.named_barrier)"""
SHARED_FENCE = "gpu.barrier memfence [#shared]"


@pytest.mark.parametrize(
    ("synchronize", "options"),
    [
        ("gpu.barrier", {}),
        ("gpu.barrier", GLOBAL),
        (SHARED_FENCE, {}),
        (NAMED.format(2), {}),
        ("gpu.barrier scope <subgroup>", {"distance": 16}),
    ],
)
def test_barriers_order_accesses(synchronize, options):
    distance = options.get("distance", 32)
    assert list(exchange(synchronize, **options).run()) == [
        inputs(64)[t ^ distance] for t in range(64)
    ]


@pytest.mark.parametrize(
    ("synchronize", "options"),
    [
        ("", {"distance": 1}),
        ("", GLOBAL),
        (SHARED_FENCE, GLOBAL),
        ("gpu.barrier memfence []", {}),
        (NAMED.format(1), {}),
        ("gpu.barrier scope <subgroup>", {}),
    ],
)
def test_weaker_barriers_leave_a_race(synchronize, options):
    report = exchange(synchronize, **options).expect("race", "write", "read")
    assert report.count(": error: ") == 1


def test_the_target_decides_what_a_subgroup_is():
    exchange("gpu.barrier scope <subgroup>", target="gfx942").run()


def test_a_race_names_the_threads_and_the_element():
    report = exchange("").expect("race")
    assert "thread (32, 0, 0) of block (0, 0, 0) writes element [32] of memref<64xi32>" in report
    assert "note: thread (0, 0, 0) of block (0, 0, 0) reads it here" in report


def test_blocks_race_unless_they_write_the_same():
    assert list(Kernel("%r = memref.load %in[%t] : !g" + STORE, grid=3).run()) == list(inputs(64))
    report = Kernel("%r = memref.load %in[%b] : !g" + STORE, grid=3).expect("race", "result")
    assert "block (1, 0, 0)" in report
    assert "block (0, 0, 0)" in report


def test_neighbouring_bytes_do_not_race():
    body = """
      %bytes = gpu.dynamic_shared_memory : memref<?xi8, #shared>
      %byte = arith.index_cast %t : index to i8
      memref.store %byte, %bytes[%t] : memref<?xi8, #shared> // write
      {}
      %words = memref.view %bytes[%c0][] : memref<?xi8, #shared> to memref<16xi32, #shared>
      %r = memref.load %words[%c0] : memref<16xi32, #shared> // read"""
    assert set(Kernel(body.format("gpu.barrier") + STORE, dynamic=64).run()) == {0x03020100}
    Kernel(body.format("") + STORE, dynamic=64).expect("race", "write", "read")


@pytest.mark.parametrize("element", ["i8", "i16"])
def test_packed_records_lose_nothing(element):
    """Each page is written by many blocks from several lines, so its fields widen on the way."""
    blocks, threads, stride, victim = 40, 1024, 37, 20_000
    size = blocks * threads
    array = f"memref<{size}x{element}>"
    stores = "\n".join(
        f"""%is{n} = arith.cmpi eq, %line, %c{n} : index
        scf.if %is{n} {{
          memref.store %one, %narrow[%at] : {array} // write {n}
        }}"""
        for n in range(6)
    )
    body = f"""
      %one = arith.constant 1 : {element}
      %me = gpu.global_id x
      %at = affine.apply affine_map<(me) -> (me * {stride} mod {size})>(%me)
      %line = arith.remui %me, %c6 : index
      {stores}
      gpu.barrier
      %last = arith.cmpi eq, %me, %c{size - 1} : index
      scf.if %last {{
        %r = memref.load %narrow[%c{victim * stride % size}] : {array} // read
        memref.store %r, %narrow[%at] : {array}
      }}"""
    options = {"before": f"%narrow = gpu.alloc () : {array}", "argument": f"%narrow : {array}"}
    kernel = Kernel(body, block=threads, grid=blocks, **options)
    report = kernel.expect("race", "read", f"write {victim % 6}")
    assert report.count(": error: ") == 1
    block, thread = divmod(victim, threads)
    assert f"note: thread ({thread}, 0, 0) of block ({block}, 0, 0) writes it" in report


def test_atomics_race_only_with_plain_accesses():
    add = "%old = memref.atomic_rmw addi %i1, %out[%c0] : (i32, !g) -> i32 // atomic\n"
    assert Kernel(add, grid=2).run()[0] == 128
    peek = "%r = memref.load %out[%c0] : !g // read\nmemref.store %r, %in[%t] : !g"
    Kernel(add + peek).expect("race", "atomic", "read")


@pytest.mark.parametrize(("counter", "type"), [("%s", "!s"), ("%in", "!g")])
@pytest.mark.parametrize("first", [0, 63])
def test_tickets_do_not_order_the_reset_of_their_counter(counter, type, first):
    def tickets(synchronize):
        body = f"""%first = arith.cmpi eq, %t, %c{first} : index
          scf.if %first {{
            memref.store %i0, {counter}[%c0] : {type} // reset
          }}
          {synchronize}
          %r = memref.atomic_rmw addi %i1, {counter}[%c0] : (i32, {type}) -> i32 // atomic"""
        return Kernel(body + STORE)

    assert sorted(tickets("gpu.barrier").run()) == list(range(64))
    tickets("").expect("race", "reset", "atomic")


@pytest.mark.parametrize(
    "load",
    [
        "volatile %pointer : !llvm.ptr -> i32",
        "%pointer atomic acquire {alignment = 4 : i64} : !llvm.ptr -> i32",
    ],
    ids=["volatile", "atomic"],
)
def test_an_atomic_load_races_only_with_plain_writes(load):
    watch = f"""%address = memref.extract_aligned_pointer_as_index %in : !g -> index
      %number = arith.index_cast %address : index to i64
      %pointer = llvm.inttoptr %number : i64 to !llvm.ptr
      %r = llvm.load {load} // watch{STORE}
      """
    read = "%v = memref.load %in[%c0] : !g\nmemref.store %v, %s[%t] : !s"
    assert list(Kernel(watch + read).run()) == [inputs(1)[0]] * 64
    Kernel(watch + "%old = memref.atomic_rmw addi %i0, %in[%c0] : (i32, !g) -> i32").run()
    Kernel(watch + "memref.store %i1, %in[%c0] : !g // write").expect("race", "watch", "write")


@pytest.mark.parametrize(
    ("element", "update"),
    [
        ("i32", "memref.atomic_rmw muli %two, %cell[] : (i32, memref<i32>) -> i32"),
        ("f32", "memref.atomic_rmw mulf %two, %cell[] : (f32, memref<f32>) -> f32"),
        (
            "i32",
            """memref.generic_atomic_rmw %cell[] : memref<i32> {
            ^bb0(%current: i32):
              %next = arith.addi %current, %two : i32
              memref.atomic_yield %next : i32
            }""",
        ),
    ],
    ids=["muli", "mulf", "generic"],
)
def test_a_compare_and_swap_loop_is_one_atomic(element, update):
    two = f"%two = arith.constant {'2.0' if element == 'f32' else 2} : {element}\n"
    cell = f"memref<{element}>"
    before = f"{two}%cell = memref.alloc() : {cell}\nmemref.store %two, %cell[] : {cell}"
    options = {"block": 4, "grid": 2, "before": before, "argument": f"%cell : {cell}"}
    Kernel(f"{two}%old = {update}", **options).run()
    plain = f"\nmemref.store %old, %cell[] : {cell} // plain"
    Kernel(f"{two}%old = {update}{plain}", **options).expect("race", "plain")


@pytest.mark.parametrize("kind", ["muli", "mulf"])
def test_atomic_products(kind, device):
    element, two = ("i32", "2") if kind == "muli" else ("f32", "2.0")
    cell = f"memref<{element}, #shared>"
    convert = (
        "arith.addi %product, %i0 : i32" if kind == "muli" else "arith.fptosi %product : f32 to i32"
    )
    body = f"""
      %two = arith.constant {two} : {element}
      %cell = memref.get_global @cell : {cell}
      memref.store %two, %cell[] : {cell}
      gpu.barrier
      %old = memref.atomic_rmw {kind} %two, %cell[] : ({element}, {cell}) -> {element}
      gpu.barrier
      %product = memref.load %cell[] : {cell}
      %r = {convert}"""
    beside = f'memref.global "private" @cell : {cell}'
    assert Kernel(body + STORE, block=8, beside=beside).run(device)[0] == 2**9


SQUARE = "%square = memref.reinterpret_cast %in to offset: [0], sizes: [8, 8], strides: [8, 1] : !g to memref<8x8xi32>\n"
WINDOW = "memref<?xi32, strided<[1], offset: ?>>"
BYTES = "%bytes = gpu.dynamic_shared_memory : memref<?xi8, #shared>\n"


@pytest.mark.parametrize(
    ("ops", "words"),
    [
        ("%at = arith.subi %t, %c1 : index\n%r = memref.load %in[%at] : !g", "element [-1]"),
        (SQUARE + "%r = memref.load %square[%b, %t] : memref<8x8xi32>", "axis 1 has 8"),
        (
            f"""%size = arith.addi %b, %c60 : index
            %part = memref.subview %in[%b][%size][1] : !g to {WINDOW}
            %r = memref.load %part[%t] : {WINDOW}""",
            "has 60 elements",
        ),
        (
            f"""%size = arith.addi %b, %c64 : index
            %part = memref.subview %in[%t][%size][1] : !g to {WINDOW}
            %r = memref.load %part[%t] : {WINDOW}""",
            "through a view",
        ),
        (
            """%wide = vector.load %in[%t] : !g, vector<4xi32> // access
            %r = vector.extract %wide[0] : i32 from vector<4xi32>""",
            "4 elements from element [61]",
        ),
        (
            BYTES
            + """%words = memref.view %bytes[%c0][] : memref<?xi8, #shared> to !s
            %r = arith.constant 0 : i32
            memref.store %r, %words[%t] : !s""",
            "128 bytes of dynamic workgroup memory",
        ),
    ],
    ids=["negative", "row", "view", "source", "vector", "dynamic"],
)
def test_out_of_bounds(ops, words):
    body = ops + ("" if "// access" in ops else " // access") + STORE
    assert words in Kernel(body, dynamic=128).expect("out-of-bounds", "access")


def test_masked_elements_are_not_accessed():
    body = """
      %left = arith.subi %c64, %t : index
      %mask = vector.create_mask %left : vector<4xi1>
      %zeros = arith.constant dense<0> : vector<4xi32>
      %wide = vector.maskedload %in[%t], %mask, %zeros : !g, vector<4xi1>, vector<4xi32> into vector<4xi32>
      %r = vector.reduction <add>, %wide : vector<4xi32> into i32"""
    assert list(Kernel(body + STORE).run()) == [inputs(64)[t : t + 4].sum() for t in range(64)]


def test_misaligned():
    body = """
      %wide = vector.load %in[%t] {alignment = 16} : !g, vector<4xi32> // access
      %r = vector.extract %wide[0] : i32 from vector<4xi32>"""
    report = Kernel(body + STORE, block=8).expect("misaligned", "access")
    assert "4 bytes past a multiple of 16" in report


EXTRA = {"argument": "%extra : !g"}
READ_EXTRA = "%r = memref.load %extra[%t] : !g // read" + STORE


@pytest.mark.parametrize(("dialect", "options"), [("gpu", "host_shared"), ("memref", "")])
def test_use_after_free(dialect, options):
    before = f"""
      %extra = {dialect}.alloc {options} () : !g
      memref.copy %in, %extra : !g to !g
      {dialect}.dealloc %extra : !g"""
    Kernel(READ_EXTRA, before=before, **EXTRA).expect("use-after-free", "read")


@pytest.mark.parametrize("allocate", ["gpu.alloc ()", "memref.alloc()"])
def test_unwritten_global_memory(allocate):
    kernel = Kernel(READ_EXTRA, before=f"%extra = {allocate} : !g", **EXTRA)
    kernel.expect("uninitialized", "read", "result")


# What the sanitizer fills new memory with.
WORD = np.uint32(0xFFD7FFB3).astype(np.int32)
FILL = f"scf.for %k = %c0 to %c64 step %c1 {{{{ memref.store %i{WORD}, {{}}[%k] : !g }}}}\n"
FILL_ON_DEVICE = f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
    threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {{
  memref.store %i{WORD}, %extra[%tx] : !g
  gpu.terminator
}}"""
COPY_EXTRA = """%copy = nvgpu.device_async_copy %extra[%t], %s[%t], 1 : !g to !s
  %group = nvgpu.device_async_create_group %copy
  nvgpu.device_async_wait %group
  %r = memref.load %s[%t] : !s // read"""


@pytest.mark.parametrize(
    "write",
    [
        FILL.format("%extra"),
        FILL.format("%in") + "memref.copy %in, %extra : !g to !g",
        FILL.format("%in") + "gpu.memcpy %extra, %in : !g, !g",
        f"gpu.memset %extra, %i{WORD} : !g, i32",
        FILL_ON_DEVICE,
    ],
    ids=["store", "copy", "memcpy", "memset", "kernel"],
)
def test_data_may_look_like_unwritten_memory(write):
    for read in (READ_EXTRA, COPY_EXTRA + STORE):
        kernel = Kernel(read, before="%extra = memref.alloc() : !g\n" + write, **EXTRA)
        assert set(kernel.start("--sanitize").stdout.split()) == {str(WORD)}


@pytest.mark.parametrize(
    "copy", ["memref.copy %new, %extra : !g to !g", "gpu.memcpy %extra, %new : !g, !g"]
)
def test_a_copy_of_unwritten_memory_is_unwritten(copy):
    before = "%new = memref.alloc() : !g\n%extra = memref.alloc() : !g\n" + copy
    Kernel(COPY_EXTRA + STORE, before=before, **EXTRA).expect("uninitialized", "read", "result")


# Only the first half of %s is written, so %u is undefined in the second subgroup.
HALF_WRITTEN = """
  %low = arith.cmpi ult, %t, %c32 : index
  scf.if %low { memref.store %i1, %s[%t] : !s }
  gpu.barrier
  %u = memref.load %s[%t] : !s // read
"""


@pytest.mark.parametrize(
    "use",
    [
        "%float = arith.sitofp %u : i32 to f32\n%root = math.exp %float : f32\n"
        "%r = arith.fptosi %root : f32 to i32" + STORE,
        "%odd = arith.trunci %u : i32 to i1\nscf.if %odd { memref.store %i1, %out[%t] : !g } // result",
        "%some = arith.andi %u, %i7 : i32\n%at = arith.index_cast %some : i32 to index\n"
        "%r = memref.load %in[%at] : !g // result\nmemref.store %r, %s[%t] : !s",
        "%r, %ok = gpu.shuffle xor %u, %i1, %i32 : i32" + STORE,
        "memref.store %u, %s[%t] : !s\ngpu.barrier\n%r = memref.load %s[%c40] : !s" + STORE,
        'gpu.printf "%d", %u : i32 // result',
    ],
    ids=["math", "branch", "index", "shuffle", "memory", "printf"],
)
def test_undefined_values_are_followed(use):
    Kernel(HALF_WRITTEN + use).expect("uninitialized", "read", "result")


@pytest.mark.parametrize(
    "use",
    [
        "%r = arith.select %low, %u, %i1 : i32",
        "%odd = arith.trunci %u : i32 to i1\n%both = arith.andi %odd, %low : i1\n"
        "%r = scf.if %both -> i32 { scf.yield %u : i32 } else { scf.yield %i1 : i32 }",
        "%wide = vector.load %s[%c30] : !s, vector<4xi32>\n"
        "%r = vector.extract %wide[1] : i32 from vector<4xi32>",
        "%at = arith.addi %t, %c31 : index\n%in_range = arith.remui %at, %c64 : index\n"
        "%mixed = memref.load %s[%in_range] : !s\n%first = arith.select %low, %i0, %i1 : i32\n"
        "%r, %ok = gpu.shuffle idx %mixed, %first, %i32 : i32",
    ],
    ids=["select", "and", "element", "shuffle"],
)
def test_undefined_values_that_go_nowhere_are_fine(use):
    assert set(Kernel(HALF_WRITTEN + use + STORE).run()) == {1}


@pytest.mark.parametrize(
    "shuffle",
    [
        "%other, %valid = gpu.shuffle down %v, %i4, %i32 : i32",
        "%other = nvvm.shfl.sync down %i-1, %v, %i4, %i31 : i32 -> i32",
    ],
    ids=["gpu", "nvvm"],
)
def test_a_shuffle_past_the_end_of_a_short_subgroup_is_undefined(shuffle):
    def keep_below(limit):
        body = f"""{LOAD}{shuffle} // shuffle
          %wanted = arith.cmpi ult, %t, %c{limit} : index
          %r = arith.select %wanted, %other, %v : i32"""
        return Kernel(body + STORE, block=12, size=12)

    assert list(keep_below(8).run()) == [*inputs(12)[4:], *inputs(12)[8:]]
    assert "in thread (8, 0, 0)" in keep_below(9).expect("uninitialized", "shuffle", "result")


def test_unwritten_private_memory():
    body = """
      %own = memref.alloca() : memref<2xi32>
      memref.store %i1, %own[%c0] : memref<2xi32>
      %odd = arith.remui %t, %c2 : index
      %r = memref.load %own[%odd] : memref<2xi32> // read"""
    Kernel(body + STORE).expect("uninitialized", "read", "result")


@pytest.mark.parametrize(
    ("taken", "other", "words"),
    [
        ("gpu.barrier // op", "", "threads 40-63 have returned"),
        ("gpu.barrier // op", "memref.store %i1, %s[%t] : !s\ngpu.barrier", "at this one instead"),
        (
            "%r, %ok = gpu.shuffle xor %i1, %i1, %i32 : i32 // op" + STORE,
            "",
            "needs lanes 8-31 of subgroup 1",
        ),
    ],
)
def test_divergent_collectives(taken, other, words):
    body = f"%some = arith.cmpi ult, %t, %c40 : index\nscf.if %some {{\n{taken}\n}} else {{\n{other}\n}}"
    assert words in Kernel(body).expect("divergent-barrier", "op")


SYNC = """func.func @sync() {
  gpu.barrier // op
  return
}
func.func @outer() {
  func.call @sync() : () -> ()
  return
}"""


@pytest.mark.parametrize("callee", ["sync", "outer"])
@pytest.mark.parametrize("split", [8, 32])
def test_one_barrier_through_two_calls(callee, split):
    def calls(id):
        return f"""%some = arith.cmpi ult, {id}, %c{split} : index
          scf.if %some {{
            func.call @{callee}() : () -> ()
          }} else {{
            func.call @{callee}() : () -> () // call
          }}"""

    Kernel(calls("%b"), beside=SYNC).run()
    report = Kernel(calls("%t"), beside=SYNC).expect("divergent-barrier", "op", "call")
    assert f"threads {split}-63 wait at the same op, but came another way" in report


TWO_TRIPS = [
    "scf.for %k = %c0 to %c2 step %c1 {{ // loop\n{}\n}}",
    """%end = scf.while (%k = %c0) : (index) -> index {{ // loop
      {}
      %again = arith.cmpi eq, %k, %c0 : index
      scf.condition(%again) %c1 : index
    }} do {{
    ^bb0(%next: index):
      scf.yield %next : index
    }}""",
]


@pytest.mark.parametrize("loop", TWO_TRIPS, ids=["for", "while"])
def test_one_barrier_in_two_iterations(loop):
    def turns(id):
        barrier = f"""%turn = arith.divui {id}, %c32 : index
          %now = arith.cmpi eq, %k, %turn : index
          scf.if %now {{ func.call @sync() : () -> () }}"""
        return Kernel(loop.format(barrier), beside=SYNC)

    turns("%b").run()
    assert "in another iteration" in turns("%t").expect("divergent-barrier", "op", "loop")


def test_threads_meet_after_loops_of_their_own_length():
    body = """%never = arith.cmpi eq, %b, %c9 : index
      scf.for %k = %t to %c256 step %c64 {
        scf.for %j = %c0 to %t step %c1 {
          scf.if %never { gpu.barrier }
        }
        gpu.barrier
      }
      gpu.barrier
      %r = memref.load %in[%t] : !g"""
    assert list(Kernel(body + STORE, grid=2).run()) == list(inputs(64))


def test_a_reduction_that_a_subgroup_misses_has_one_finding():
    reduce = "%r = gpu.all_reduce add %i1 uniform {} : (i32) -> i32 // op"
    body = f"%low = arith.cmpi ult, %t, %c32 : index\nscf.if %low {{\n{reduce}{STORE}\n}}"
    Kernel(body).expect("divergent-barrier", "op")


@pytest.mark.parametrize("op", ["thread_id x", "block_dim x", "global_id x", "lane_id"])
def test_broken_upper_bound(op):
    body = f"%id = gpu.{op} upper_bound 16 // promise\n%r = arith.index_cast %id : index to i32"
    Kernel(body + STORE, block=16).run()
    Kernel(body + STORE, block=17).expect("broken-promise", "promise")


def test_broken_known_block_size():
    Kernel("", attributes="known_block_size = array<i32: 32, 1, 1>").expect("broken-promise")


@pytest.mark.parametrize("element, dtype", [("i8", np.int8), ("i16", np.int16)])
def test_watching_narrow_host_stores_changes_no_result(element, dtype):
    buffer = f"memref<4x3x{element}>"
    text = f"""func.func @f(%a: {buffer}, %b: {buffer}) attributes {{heddle.run_on = "host"}} {{
      linalg.max ins(%a, %b : {buffer}, {buffer}) outs(%b : {buffer})
      return
    }}"""
    a, b = np.random.default_rng(0).integers(-99, 99, (2, 4, 3), dtype)
    expected = np.maximum(a, b)
    heddle.compile(text, device="cpu").function("f", sanitize=True)(a, b)
    assert np.array_equal(b, expected)
