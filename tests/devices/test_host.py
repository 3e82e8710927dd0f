"""Host code: its helper functions, tensors, and the mistakes that it catches."""

import re
from pathlib import Path

import pytest
from harness import heddle


def run(body, definitions="", status=0):
    text = f"{definitions}\nfunc.func @main() {{\n{body}\nreturn\n}}"
    return heddle("run", "-", "--device", "cpu", stdin=text, status=status)


def test_helpers_print_as_mlir_runner_does():
    printed = run(
        """%data = memref.alloc() : memref<2x1x2xf32>
        %dynamic = memref.cast %data : memref<2x1x2xf32> to memref<?x?x?xf32>
        %value = arith.constant 2.5e-7 : f32
        call @fillResource3DFloat(%dynamic, %value) : (memref<?x?x?xf32>, f32) -> ()
        %any = memref.cast %data : memref<2x1x2xf32> to memref<*xf32>
        call @printMemrefF32(%any) : (memref<*xf32>) -> ()
        %errors = call @verifyMemRefF32(%any, %any) : (memref<*xf32>, memref<*xf32>) -> i64
        call @printI64(%errors) : (i64) -> ()
        call @printNewline() : () -> ()
        %before = call @rtclock() : () -> f64
        %zero = arith.constant 0.0 : f64
        %is_positive = arith.cmpf ogt, %before, %zero : f64
        vector.print %is_positive : i1
        %grid = arith.constant dense<[[1, -2], [3, 4]]> : vector<2x2xi8>
        vector.print %grid : vector<2x2xi8>""",
        """func.func private @fillResource3DFloat(memref<?x?x?xf32>, f32)
        func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
        func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64
        func.func private @printI64(i64)
        func.func private @printNewline()
        func.func private @rtclock() -> f64
        llvm.func @never_called(i32)""",
    ).stdout
    assert re.sub("0x[0-9a-f]+", "BASE", printed).splitlines() == [
        "Unranked Memref base@ = BASE rank = 3 offset = 0 sizes = [2, 1, 2] strides = [2, 2, 1] data = ",
        "[[[2.5e-07,    2.5e-07]], ",
        " [[2.5e-07,    2.5e-07]]]",
        "0",
        "1",
        "( ( 1, -2 ), ( 3, 4 ) )",
    ]


def test_tensors_loops_and_names_of_the_c_library():
    printed = run(
        """%a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
        %b = call @exp(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
        %sum = affine.parallel (%i, %j) = (0, 0) to (2, 2) reduce ("addf") -> f32 {
          %x = tensor.extract %b[%i, %j] : tensor<2x2xf32>
          %y = tensor.extract %a[%i, %j] : tensor<2x2xf32>
          %is_larger = arith.cmpf ogt, %x, %y : f32
          cf.assert %is_larger, "the argument was written"
          affine.yield %x : f32
        }
        %logarithm = math.log2 %sum : f32
        vector.print %logarithm : f32""",
        """func.func @exp(%a : tensor<2x2xf32>) -> tensor<2x2xf32> {
          %r = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>)
                             outs(%a : tensor<2x2xf32>) -> tensor<2x2xf32>
          return %r : tensor<2x2xf32>
        }""",
    ).stdout
    assert printed == "6\n"


@pytest.mark.parametrize(
    ("definitions", "body", "message"),
    [
        (
            "func.func private @getpid() -> i32",
            "%id = call @getpid() : () -> i32",
            r"3:\d+: error: .*getpid.*\[external-function\]",
        ),
        (
            "",
            'llvm.inline_asm has_side_effects "nop", "" : () -> ()',
            r"3:1: error: .*inline assembly.*\[external-function\]",
        ),
        (
            "func.func private @printMemrefF32(f32)",
            "%x = arith.constant 1.0 : f32\ncall @printMemrefF32(%x) : (f32) -> ()",
            r"4:1: error: @printMemrefF32 has to be declared as \(memref\) -> \(\)",
        ),
        (
            "",
            '%no = arith.constant false\ncf.assert %no, "it was so"',
            r"4:1: error: .*it was so.*\[assertion\]",
        ),
        (
            "",
            "%m = gpu.alloc () : memref<4xf32>\n"
            + "gpu.dealloc %m : memref<4xf32>\n" * 2
            + "%v = arith.constant 0.0 : f32\ngpu.memset %m, %v : memref<4xf32>, f32",
            r"5:1: error: .*\[use-after-free\]",
        ),
        (
            "",
            "%n = arith.constant 4611686018427387904 : index\n%m = gpu.alloc (%n) : memref<?xf32>\n"
            "%v = arith.constant 0.0 : f32\ngpu.memset %m, %v : memref<?xf32>, f32",
            r"4:\d+: error: .*\[out-of-memory\]",
        ),
        (
            "",
            "%t = async.runtime.create : !async.token\nasync.runtime.await %t : !async.token",
            r"4:1: error: .*only later code sets",
        ),
        (
            "",
            "%one = arith.constant 1 : i32\ngpu.set_default_device %one",
            r"4:1: error: there is no device 1",
        ),
    ],
)
def test_mistakes(definitions, body, message):
    errors = run(body, definitions, status=1).stderr
    assert re.search(message, errors), errors


@pytest.mark.parametrize(
    ("attributes", "threads", "message"),
    [
        ("", 2048, "[launch-limit]"),
        ("attributes {known_block_size = array<i32: 32, 1, 1>}", 64, "[broken-promise]"),
    ],
)
def test_sizes_known_only_at_run_time_are_checked(attributes, threads, message):
    text = f"""module attributes {{gpu.container_module}} {{
      gpu.module @kernels {{ gpu.func @empty() kernel {attributes} {{ gpu.return }} }}
      func.func @launch(%n : index) {{
        %c1 = arith.constant 1 : index
        gpu.launch_func @kernels::@empty blocks in (%c1, %c1, %c1) threads in (%n, %c1, %c1)
        return
      }}
      func.func @main() {{
        %n = arith.constant {threads} : index
        call @launch(%n) : (index) -> ()
        return
      }}
    }}"""
    errors = heddle("run", "-", "--device", "cpu", stdin=text, status=1).stderr
    assert ":5:9: error" in errors
    assert message in errors


def test_async_code_that_upstream_has_lowered_to_its_run_time():
    source = (Path(__file__).parent / "inputs/ok_async_regions.mlir").read_text()
    passes = ["func-to-async-runtime", "to-async-runtime", "runtime-ref-counting"]
    flags = ["--gpu-kernel-outlining", *(f"--async-{name}" for name in passes)]
    lowered = heddle("opt", "-", *flags, stdin=source).stdout
    assert "async.runtime.await_and_resume" in lowered
    assert heddle("run", "-", "--device", "cpu", stdin=lowered).stdout.split() == ["15", "30"]


def test_async_runtime_ops_keep_errors_and_ranks():
    printed = run("""%two = arith.constant 2 : index
        %group = async.runtime.create_group %two : !async.group
        %good = async.execute { async.yield }
        %bad = async.runtime.create : !async.token
        async.runtime.set_error %bad : !async.token
        %first = async.add_to_group %good, %group : !async.token
        %before = async.runtime.is_error %group : !async.group
        %second = async.runtime.add_to_group %bad, %group : !async.token
        async.runtime.await %group : !async.group
        %after = async.runtime.is_error %group : !async.group
        vector.print %first : index
        vector.print %second : index
        vector.print %before : i1
        vector.print %after : i1""").stdout
    assert printed.split() == ["0", "1", "0", "1"]
