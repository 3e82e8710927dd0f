"""Definitions, calls and the commands that transform, through scripts."""

import json
import re

import pytest
from harness import EXAMPLES, ROOT, heddle
from repl.driving import KERNELS, error_of, lines, script

LOAD = f":load {KERNELS}\n"


def constant(name, value):
    return f"func.func @{name}() -> i32 {{\n  %c = arith.constant {value} : i32\n  return %c : i32\n}}\n"


FOLDS = """func.func @four() -> i32 {
  %two = arith.constant 2 : i32
  %sum = arith.addi %two, %two : i32
  return %sum : i32
}
"""


def test_the_demo(device):
    output = heddle("--echo", "examples/demo.hd", "--device", device, cwd=ROOT).stdout
    assert "heddle> matmul(a, b, c)\n" in output
    assert re.search(rf"match: largest error.*\n.*\n.* on {device}.*median of", output)


@pytest.mark.parametrize(
    ("tour", "expected"),
    [
        ("debugger", r"flip.mlir:22 +block 0, thread 37.*watchpoint 1.*match.*the call has ended"),
        ("first-kernel", r"10\.\] : 6xf32\nmatch.*tour-first-kernel.hd:12: %new = arith.mulf"),
        ("race", r"\+ +gpu.barrier.*clean.*match"),
        ("bank-conflict", r" 992 bank conflicts.* 0 bank conflicts.*match"),
        ("lowering", r"chose cp_async.*match.*the pipeline is done.*no change"),
    ],
)
def test_tours(tour, expected, tmp_path):
    done = heddle(EXAMPLES / f"tour-{tour}.hd", "--device", "cpu", cwd=tmp_path)
    assert re.search(expected, done.stdout, re.DOTALL), done.stdout


def test_arrays_pass_between_kernels_and_host_code(device):
    text = """x = iota(256xf32)
              scale<<<2, 128>>>(x, 2.0)
              scaling::scale<<<grid=1, block=(4, 1)>>>(x, 10)
              x[4] = -1
              scale<<<256/64, 64>>>(x, 0.5)
              x[0:6]
              total, size = sum(x)
              size
              total"""
    total = 60 - 0.5 + sum(range(5, 256))
    assert lines(LOAD + text, device=device) == [
        "[ 0.0, 10.0, 20.0, 30.0, -0.5,  5.0] : 6xf32",
        "256",
        str(total),
    ]


def test_a_large_result_stays_on_the_device_until_it_is_read(device):
    text = """x = ones(5242880xf32)
              scale<<<20480, 256>>>(x, 3.0)
              scale<<<20480, 256>>>(x, 2.0)
              :pass canonicalize
              :device cpu
              scale<<<1, 1>>>(x, 0.5)
              x[0]
              :compare x[1:] 6"""
    assert lines(LOAD + text, device=device)[-2] == "3.0"


def test_a_definition_replaces_the_old_one_for_its_callers():
    caller = "func.func @outer() -> i32 {\n %r = call @inner() : () -> i32\n return %r : i32\n}\n"
    assert lines(
        caller + constant("inner", 1) + "outer()\n" + constant("inner", 2) + "outer()"
    ) == [
        "1",
        "2",
    ]


def test_resources_and_locations_may_follow_their_uses():
    text = """func.func @f() -> tensor<2xi8> {
      %c = arith.constant dense_resource<blob> : tensor<2xi8> loc(#here)
      return %c : tensor<2xi8>
    }
    #here = loc("model.py":1:1)
    {-# dialect_resources: { builtin: { blob: "0x010000000709" } } #-}
    :pass cse
    f()"""
    assert lines(text)[-1] == "[7, 9] : 2xi8"


def test_aliases_last_and_do_not_move_errors():
    error = error_of(
        "!t = f32\n!m = memref<4x\n  !t>\nfunc.func @f(%m: !m) -> !t {\n  return %m : !m\n}\n"
    )
    assert error.startswith("<stdin>:5:3: error:")
    assert "'memref<4xf32>'" in error and "\n  return %m : !m\n  ^" in error


@pytest.mark.parametrize(
    ("statement", "place", "expected"),
    [
        ("sum(x, 1)", "3:1", "'sum' takes 1 argument, not 2 [argument]"),
        ("sum(zeros(4xi32))", "3:1", "must be memref<?xf32>, not an array of 4xi32 [argument]"),
        ("scale(x, 1.0)", "3:1", "needs a grid and a block"),
        ("sum<<<1, 1>>>(x)", "3:1", "takes no grid or block"),
        ("scale<<<1, 0>>>(x, 1.0)", "3:12", "[launch-limit]"),
        ("y = sun(x)", "3:5", "did you mean 'sum'?"),
        ("y = zeros(4xf23)", "3:5", "did you mean 'f32'?"),
        ("y = [1, 300] : i8", "3:9", "300 does not fit i8"),
        ("y = [[1, 2], [3]]", "3:14", "not shaped like the first"),
        ("x[8]", "3:3", "[out-of-bounds]"),
        ("x +", "3:4", "[syntax]"),
        ("y =\u00a01", "3:4", "no-break space"),
        ("(" * 300 + "1" + ")" * 300, "3:201", "[input-limit]"),
        ("y = zeros(1000000x130000xf32)", "3:5", "[out-of-memory]"),
        ("y = zeros(4294967296x4294967296xf32)", "3:5", "[input-limit]"),
        (":comp x x", "3:1", "did you mean ':compare'?"),
        ("q", "3:1", "there is no array or number 'q' ["),
        (":lod a.mlir", "3:1", "did you mean ':load'?"),
        (":load missing.mlir", "3:7", "No such file or directory [file]"),
        (":pass canonicalise", "3:7", "did you mean 'canonicalize'?"),
        (":pass canonicalize{fast=1}", "3:7", "no such option fast"),
        (":time sum(x) --fast", "3:7", "usage: :time CALL"),
        (":device cuda:99", "3:9", "[device]"),
        (":undo 5", "3:7", "only 1 step"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_name_the_place_and_the_cause(statement, place, expected):
    done = script(f"{LOAD}x = zeros(8xf32)\n{statement}\n1 + 1", status=1)
    assert done.stderr.startswith(f"<stdin>:{place}: error: ")
    assert expected in done.stderr
    assert done.stdout == ""


def test_a_transformed_kernel_is_still_reported_on_its_own_line():
    error = error_of(
        LOAD + ":pass canonicalize\n:lower\n:sanitize scale<<<1, 9>>>(ones(8xf32), 1.0)"
    )
    assert re.search(r"kernels.mlir:7:\d+: error: .*\[out-of-bounds\]\n +%old = memref.load", error)


def test_undo_redo_and_checkpoints():
    text = ":checkpoint raw\n:pass canonicalize\n:diff\n:undo\n:diff raw\n:redo\n:restore raw\n:undo\n:ir four"
    output = script(FOLDS + text).stdout
    assert re.search(r"-.*arith.addi.*\n(-.*\n)*\+.*arith.constant 4", output)
    assert "undid :pass canonicalize\nno change\nredid :pass canonicalize" in output
    assert output.endswith("constant 4 : i32\n  return %c4_i32 : i32\n}\n")


def test_a_function_pass_reaches_functions_at_any_depth():
    loop = "affine.for %i = 0 to 2 { vector.print %i : index }"
    text = (
        f"module @inner {{ func.func @f() {{ {loop}\n return }} }}\nfunc.func @g() {{ return }}\n"
    )
    output = script(
        constant("c", 1) + text + ":pass affine-loop-unroll{unroll-factor=-1}\n:ir"
    ).stdout
    assert output.count("vector.print") == 2 and "affine.for" not in output


def test_a_transform_script(tmp_path):
    unroll = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        %loop = transform.structured.match ops{["scf.for"]} in %root
            : (!transform.any_op) -> !transform.any_op
        transform.loop.unroll %loop {factor = 2} : !transform.any_op
        transform.yield
      }
    }"""
    (tmp_path / "unroll.mlir").write_text(unroll)
    for operand in ["unroll.mlir", unroll]:
        output = script(
            f"{LOAD}:transform {operand}\n:ir sum\nsum(iota(5xf32))", cwd=tmp_path
        ).stdout
        assert output.count("arith.addf") == 3 and output.endswith("10.0\n5\n")


def test_bisect_names_the_pass_that_changes_the_result():
    # Widening the operations lets the rounding between them be dropped.
    text = """func.func @f(%x: bf16) -> bf16 {
      %one = arith.constant -1.0 : bf16
      %square = arith.mulf %x, %x : bf16
      %r = arith.addf %square, %one : bf16
      return %r : bf16
    }
    :pass cse
    :bisect f(1.0234375)
    :pass func.func(arith-emulate-unsupported-floats{source-types=bf16 target-type=f32}, canonicalize), cse
    :bisect f(1.0234375)"""
    output = script(text).stdout
    assert "the result stays the same through 1 step" in output
    assert "after arith-emulate-unsupported-floats (step 2), result 1 changes" in output


def test_time_reports_json_and_leaves_arrays_as_after_one_call(device):
    text = (
        "x = ones(256xf32)\n:time scale<<<2, 128>>>(x, 2.0) --repeats 5 --flops 4*64 --json\nx[255]"
    )
    report, element = lines(LOAD + text, device=device)
    timing = json.loads(report)
    assert element == "2.0"
    assert (timing["repeats"], timing["bytes"]) == (5, 1024)
    assert 0 < timing["min_seconds"] <= timing["median_seconds"] <= timing["max_seconds"]
    assert timing["tflops"] == pytest.approx(256 / timing["median_seconds"] / 1e12)
    assert [kernel["name"] for kernel in timing["kernels"]] == ["scale"]


def test_bisect_takes_no_number_for_close_to_an_infinity():
    # The square overflows f16, but not f32.
    text = """func.func @f(%x: f16) -> f16 {
      %square = arith.mulf %x, %x : f16
      %r = arith.divf %square, %x : f16
      return %r : f16
    }
    :pass func.func(arith-emulate-unsupported-floats{source-types=f16 target-type=f32}, canonicalize)
    :bisect f(300.0) --rtol 0.01"""
    assert "result 1 changes from the number inf to the number 300" in script(text).stdout


def test_a_failed_compare_names_the_lanes():
    error = error_of(
        LOAD
        + """x = ones(256xf32)
             scale<<<1, 192>>>(x, 2.0)
             wanted = full(256xf32, 2)
             wanted[68:72] = 3
             :compare x wanted"""
    )
    assert "68 of 256 elements differ: largest error 1 at [68]" in error
    assert "they lie in elements 68-71, 192-255" in error
    assert re.search(
        r"kernels.mlir:9:\d+: note: 4 of them .* warps 2; lanes 4-7; blocks x 0", error
    )
    assert "no thread of scale stored 64 of them" in error


def test_a_failed_compare_follows_tma_and_stmatrix_to_the_lane():
    row, column = 128 + 83, 45
    error = error_of(
        f""":load {EXAMPLES / "matmul.mlir"}
            :target sm_90a
            a = ones(256x64xbf16)
            b = ones(64x256xbf16)
            c = zeros(256x256xbf16)
            matmul(a, b, c)
            wanted = full(c, 64)
            wanted[{row}, {column}] = 0
            :compare c wanted"""
    )
    # Where the PTX manual puts the elements of a wgmma accumulator.
    warp, lane = row % 128 // 16, row % 8 * 4 + column % 8 // 2
    assert f"1 of them came from here: warps {warp}; lanes {lane}; blocks x 1" in error
    assert "tile.store %half" in error


def test_a_failed_compare_follows_atomics_and_copies():
    error = error_of(
        """func.func @count(%out: memref<8xi32>) {
             %c1 = arith.constant 1 : index
             %c8 = arith.constant 8 : index
             %one = arith.constant 1 : i32
             %device = gpu.alloc () : memref<8xi32>
             gpu.memcpy %device, %out : memref<8xi32>, memref<8xi32>
             gpu.launch blocks(%x, %y, %z) in (%a = %c1, %b = %c1, %c = %c1)
                        threads(%t, %u, %v) in (%d = %c8, %e = %c1, %f = %c1) {
               %old = memref.atomic_rmw addi %one, %device[%t] : (i32, memref<8xi32>) -> i32
               gpu.terminator
             }
             gpu.memcpy %out, %device : memref<8xi32>, memref<8xi32>
             gpu.dealloc %device : memref<8xi32>
             return
           }
           x = zeros(8xi32)
           count(x)
           :compare x [1, 1, 1, 1, 1, 0, 0, 1]"""
    )
    assert re.search(r":9:\d+: note: 2 of them came from here: warps 0; lanes 5-6", error)


@pytest.mark.parametrize(
    ("got", "wanted", "agrees"),
    [
        ("[256, 0.5] : bf16", "[258, 0] : bf16", True),
        ("[256, 0.5] : bf16", "[264, 0.5] : bf16", False),
        ("[256, 0.5] : f32", "[258, 0.5] : f32", False),
        ("[nan, inf]", "[nan, inf]", True),
        ("[nan, 1]", "[1.0, 1]", False),
        ("[1.0]", "[inf]", False),
        ("[9007199254740993] : i64", "[9007199254740992] : i64", False),
        ("[1, 2]", "[1, 2, 3]", False),
    ],
)
def test_tolerances_suit_the_type(got, wanted, agrees):
    script(f"a = {got}\nb = {wanted}\n:compare a b", status=0 if agrees else 1)


def test_save_rebuilds_the_session(tmp_path):
    look = ":ir\n:diff raw\n:checkpoint\nx[::50]\nr\nk\nrandn(2xf32)\n"
    text = f"""{LOAD}{FOLDS}:checkpoint raw
        :pass canonicalize
        :checkpoint abandoned
        :undo
        :pass cse
        x = randn(256xf32)
        r = randn(3xbf16)
        k = 1 / 3
        scale<<<2, 128>>>(x, 2.0)
        :save today.hd
        12345
        """
    before = script(text + look, cwd=tmp_path).stdout.partition("12345\n")[2]
    moved = tmp_path / "elsewhere"
    moved.mkdir()
    for file in tmp_path.glob("today.*"):
        file.rename(moved / file.name)
    after = script(f":load {moved}/today.hd\n12345\n{look}").stdout.partition("12345\n")[2]
    assert after == before
    assert "r = randn(3xbf16)" in (moved / "today.hd").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_scripts_as_windows_saves_them(encoding, tmp_path):
    path = tmp_path / "caf\u00e9 au lait.hd"
    text = "\ufeff" + constant("f", 7) + "// \u00e9\nf()\n[1.5]"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert heddle(path, "--device", "CPU").stdout == "7\n[1.5] : 1xf32\n"
    assert (
        heddle(
            "--device", "cpu", stdin=path.read_bytes().decode("latin-1"), encoding="latin-1"
        ).stdout
        == "7\n[1.5] : 1xf32\n"
    )


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("1 + 1\n".encode("utf-32"), "is UTF-32"),
        ("1 + 1\n".encode("utf-16-le"), "without a byte order mark"),
        ("1 + 1\n".encode("utf-16-be"), "without a byte order mark"),
        ("1 + 1\n".encode("utf-16")[:-1], "not valid UTF-16"),
        ("1 + 1 // \ud800\n".encode("utf-16", "surrogatepass"), "not valid UTF-16"),
    ],
)
def test_a_script_that_cannot_be_decoded_is_not_run(contents, cause, tmp_path):
    path = tmp_path / "a.hd"
    path.write_bytes(contents)
    done = heddle(path, status=1)
    assert done.stderr.startswith(f"{path}: error:") and cause in done.stderr and not done.stdout


def test_every_command_has_help_with_an_example():
    names = re.findall(r"^  :(\w+)", script(":help").stdout, re.MULTILINE)
    assert {"load", "pass", "time", "compare", "bisect", "watch"} < set(names)
    pages = script("".join(f":help {name}\n" for name in names)).stdout
    assert re.findall(r"Example:\n  :(\w+)", pages) == names
