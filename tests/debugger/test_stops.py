"""Where a call stops, and how it moves."""

import heddle
import numpy as np
import pytest
from debugger.kernels import Kernel, launch
from harness import EXAMPLES

LOOP = """%v = memref.load %x[%t] : !array
%total = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> f32 {
  %more = arith.addf %sum, %v : f32 // here
  scf.yield %more : f32
}
%first = arith.cmpi eq, %b, %c2 : index
scf.if %first {
  memref.store %total, %y[%t] : !array
}"""


@pytest.mark.parametrize(
    "condition, block, thread, iteration",
    [
        ("", 0, 0, 0),
        ("block == 3 and thread == 40", 3, 40, 0),
        ("warp == 1 and lane == 2 and iteration == 3", 0, 34, 3),
        ("%sum > 150 and not block < 2", 2, 50, 3),
        ("abs(%v - 10) < 0.5 or isnan(%v)", 0, 9, 0),
    ],
)
def test_conditions(condition, block, thread, iteration):
    kernel = Kernel(launch(LOOP, "%c4"))
    kernel.run.break_at(kernel.line(), condition)
    stop = kernel.run.resume()
    assert (stop.block[0], stop.thread, kernel.run["i"]) == (block, thread, iteration)
    np.testing.assert_array_equal(kernel.run["sum"], iteration * kernel.x)


@pytest.mark.parametrize(
    "condition, words",
    [("%nothing > 1", "%nothing"), ("thread ==", "expected"), ("(" * 5000, "shorter")],
    ids=["name", "cut", "deep"],
)
def test_a_bad_condition_is_refused(condition, words):
    kernel = Kernel(launch(LOOP))
    with pytest.raises(ValueError, match=words):
        kernel.run.break_at(kernel.line(), condition)
    assert kernel.run.resume().reason == "end"


def test_steps_back_retrace_steps_forwards():
    kernel = Kernel(launch(LOOP))
    forwards = [kernel.run.next().line for _ in range(8)]
    assert forwards[1:7] == [kernel.line("scf.for"), *[kernel.line()] * 4, kernel.line("cmpi")]
    assert [kernel.run.back().line for _ in range(7)] == forwards[-2::-1]


def test_a_watched_element_stops_the_block_that_stores_it():
    kernel = Kernel(launch(LOOP, "%c4"))
    kernel.run.watch(kernel.y, 17)
    stop = kernel.run.resume()
    assert (stop.reason, stop.block[0], stop.thread) == ("watchpoint", 2, 17)
    assert "from 0 to 72" in stop.message
    assert kernel.run.resume().reason == "end"
    assert kernel.run.reverse().thread == 17


def test_another_block_is_shown_at_the_same_place():
    kernel = Kernel(launch(LOOP, "%c4"))
    kernel.run.break_at(kernel.line(), "iteration == 2")
    kernel.run.resume()
    stop = kernel.run.focus(block=3, thread=5)
    assert (stop.line, stop.thread, kernel.run["b"], kernel.run["i"]) == (kernel.line(), 5, 3, 2)
    with pytest.raises(heddle.Error, match="has no block"):
        kernel.run.focus(block=4)


def test_into_and_out_of_a_call():
    x, y = np.arange(128, dtype=np.float32), np.zeros(128, np.float32)
    run = heddle.load(EXAMPLES / "flip.mlir", device="cpu").flip.debug(x, y)
    call = run.break_at(28).line
    run.resume()
    assert [frame.line for frame in run.into().stack] == [5, call]
    np.testing.assert_array_equal(run["value"], run["other"])
    assert [frame.line for frame in run.out().stack] == [call + 1]
    np.testing.assert_array_equal(run["result"], 2 * run["other"])


FAULTS = {
    "assertion": """%fine = arith.cmpi ne, %t, %c32 : index
    cf.assert %fine, "not this one" // here""",
    "out-of-bounds": """%own = memref.load %x[%t] : !array
    %number = arith.fptosi %own : f32 to i32
    %position = arith.index_cast %number : i32 to index
    %before = arith.subi %position, %c1 : index
    %far = arith.muli %before, %c2 : index
    %v = memref.load %x[%far] : !array // here
    memref.store %v, %y[%t] : !array""",
}


@pytest.mark.parametrize("code", FAULTS)
def test_it_stops_by_itself(code):
    kernel = Kernel(launch(FAULTS[code]), sanitize=code == "out-of-bounds")
    stop = kernel.run.resume()
    assert (stop.reason, stop.line, stop.thread) == ("finding", kernel.line(), 32)
    assert [finding.code for finding in stop.findings] == [code]
    assert kernel.run["t"][32] == 32


def test_a_deadlock_shows_who_waits_for_what():
    kernel = Kernel(
        launch("""%barrier = nvgpu.mbarrier.create -> !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
    %first = arith.cmpi eq, %t, %c32 : index
    scf.if %first {
      nvgpu.mbarrier.init %barrier[%c0], %c2 : <memorySpace = #gpu.address_space<workgroup>>
      %even = arith.constant false
      nvgpu.mbarrier.try_wait.parity %barrier[%c0], %even, %c64 : <memorySpace = #gpu.address_space<workgroup>> // here
    }
    gpu.barrier""")
    )
    stop = kernel.run.resume()
    assert ([finding.code for finding in stop.findings], stop.line) == (
        ["deadlock"],
        kernel.line("gpu.barrier"),
    )
    [stuck] = [wait for wait in stop.waits if 32 in wait.threads]
    assert (stuck.threads, stuck.site.line) == ([32], kernel.line())
    assert "lacks 2 of 2 arrivals" in stuck.reason
    kernel.run.break_at(kernel.line())
    before_waiting = kernel.run.reverse()
    assert (before_waiting.thread, before_waiting.barriers) == (32, [stuck.reason])


def test_the_first_nan_is_the_one_that_is_made_and_not_one_that_is_passed_on():
    kernel = Kernel(
        launch("""%v = memref.load %x[%t] : !array
    %lowest = arith.constant 0xFF800000 : f32
    %masked = arith.addf %v, %lowest : f32
    %limit = arith.constant 20.5 : f32
    %rest = arith.subf %limit, %v : f32
    %root = math.sqrt %rest : f32 // here
    %r = arith.maxnumf %root, %masked : f32
    memref.store %r, %y[%t] : !array""")
    )
    kernel.run.break_at_nan()
    stop = kernel.run.resume()
    assert (stop.reason, stop.line, stop.thread) == ("not-finite", kernel.line(), 20)
