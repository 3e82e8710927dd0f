"""Ops that crash MLIR 22's own parsers and verifiers get an ordinary error, on their line."""

import os

import heddle as package
import pytest
from editing import Document, expect, start
from harness import ROOT, heddle
from repl.driving import children

ARGUMENTS = "%m: memref<4x4xf32>, %t: tensor<4x4xf32>, %mask: tensor<4xi1>, %x: f32, %r: i32"
FATAL = {
    "linalg.transpose ins(%m : memref<4x4xf32>) outs(%m : memref<4x4xf32>) permutation = [1, ]": (
        "expected integer"
    ),
    "gpu.barrier {sizes = array<index: 1>}": "which 'index' is not",
    "%d = nvvm.mma.sync A[] B[%r] C[%r] : (i32, i32, i32) -> i32": "MLIR's parser",
    "%d = arith.select %mask, %x, %x : tensor<4xi1>, f32": "'arith.select' op is malformed",
    "%d = tensor.expand_shape %t [[], [0, 1]] output_shape [1, 4, 4] : tensor<4x4xf32> into tensor<1x4x4xf32>": "an empty group",
}


CRASHING = list(FATAL)[:4]
COUNTER = """memref.global "private" @n : memref<i32> = dense<0>
func.func @count() -> i32 {
  %n = memref.get_global @n : memref<i32>
  %old = memref.load %n[] : memref<i32>
  %one = arith.constant 1 : i32
  %new = arith.addi %old, %one : i32
  memref.store %new, %n[] : memref<i32>
  return %new : i32
}"""


def function_around(op):
    return f"""func.func @f({ARGUMENTS}, %c: i1) {{
      %before = arith.addf %x, %x : f32
      scf.if %c {{
        {op}
        %after = arith.addi %x, %x : f32
      }}
      return
    }}"""


@pytest.mark.parametrize("op", FATAL)
def test_the_rest_of_the_function_is_checked(op):
    found = Document(function_around(op)).diagnostics
    assert [each["range"]["start"]["line"] for each in found] == [3, 4]
    assert FATAL[op] in found[0]["message"]


@pytest.mark.parametrize("op", CRASHING)
def test_one_worker_retires_and_the_next_lasts_through_the_typing(op):
    uri, sound = "untitled:typed", "gpu.barrier"
    others = "".join(
        f"\nfunc.func @g{n}() {{ func.call @missing() : () -> () return }}" for n in (1, 2)
    )

    def lines_with_errors():
        return [each["range"]["start"]["line"] for each in client.wait_for_diagnostics(uri)]

    with start() as client:
        client.open(uri, function_around(sound) + others)
        assert lines_with_errors() == [4, 8, 9]
        first, current, seen = client.workers(), sound, []
        for text in [op, op + " ", sound, op, op + "  ", sound]:
            client.change(uri, text, (3, 8), (3, 8 + len(current)))
            current = text
            assert lines_with_errors() == [3] * (text != sound) + [4, 8, 9]
            seen.append(client.workers())
        assert first[0] not in seen[0]
        assert seen[2] and seen[2:] == [seen[2]] * 4


@pytest.mark.parametrize("op", CRASHING)
def test_a_session_goes_on_in_a_new_worker(op):
    others = set(children(os.getpid()))
    module = package.Session("cpu").compile(COUNTER)
    assert module.function("count")() == 1
    (worker,) = set(children(os.getpid())) - others
    with pytest.raises(package.Error, match=FATAL[op]):
        module.define(function_around(op))
    assert module.function("count")() == 2
    assert worker not in set(children(os.getpid()))


@pytest.mark.parametrize("op", FATAL)
@pytest.mark.parametrize("command", [("run", "-"), ("opt", "-"), ("--device", "cpu")])
def test_every_command_names_the_line(op, command):
    report = heddle(*command, stdin=function_around(op), status=1).stderr
    assert report.startswith("<stdin>:4:") and FATAL[op] in report.splitlines()[0]


def test_attributes_after_a_region():
    expect(
        """
        func.func @f(%n: index) {
          scf.for %i = %n to %n step %n {
            gpu.barrier
          } {sizes = array<«index»: 1>}
          return
        }
        """,
        "error syntax: which 'index' is not",
    )


def test_an_unfinished_alias_has_one_error():
    document = Document(
        """
        !tile = tensor<4x
        func.func @f(%mask: tensor<4xi1>, %x: !tile) {
          %y = arith.select %mask, %x, %x : tensor<4xi1>, !tile
          return
        }
        """
    )
    assert [each["range"]["start"]["line"] for each in document.diagnostics] == [0]


def test_a_tile_function_whose_return_is_broken():
    expect(
        """
        gpu.module @kernels {
          func.func @zeros() -> tensor<64xf32> {
            %zero = arith.constant 0.0 : f32
            return «%zero» : tensor<64xf32>
          }
          gpu.func @f(%out: memref<64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
            %c0 = arith.constant 0 : index
            %t = func.call @zeros() : () -> tensor<64xf32>
            tile.store %t to %out[%c0] : tensor<64xf32> to memref<64xf32>
            gpu.return
          }
        }
        """,
        "error syntax: expects different type",
    )


@pytest.mark.parametrize("command", ["check", "opt"])
def test_an_empty_name_is_refused_since_it_could_not_be_saved(command):
    report = heddle(command, "-", stdin='module { func.func private @""() }', status=1).stderr
    assert report.startswith("<stdin>:1:10: error: 'func.func' op has an empty name")


@pytest.mark.parametrize("sizes", ["tile_sizes [0, 0]", "num_threads [0]"])
def test_a_script_that_tiles_nothing(sizes):
    source = (ROOT / "examples/mapping/forall_script.mlir").read_text()
    report = heddle("run", "-", stdin=source.replace("tile_sizes [16, 16]", sizes), status=1).stderr
    assert report.startswith("<stdin>:24:") and "tiles no dimension" in report
