"""Definitions that arrive one by one make the same program as one file would."""

import pytest
from repl.driving import error_of, lines, script


def function(name, body="%r = arith.constant 1 : i32", type="i32"):
    return f"func.func @{name}() -> {type} {{\n  {body}\n  return %r : {type}\n}}\n"


def caller(name, callee):
    return function(name, f"%x = call @{callee}() : () -> i32\n  %r = arith.addi %x, %x : i32")


def kernel(name, value):
    return f"""gpu.func @{name}(%out: memref<1xi32>) kernel {{
      %c0 = arith.constant 0 : index
      %value = arith.constant {value} : i32
      memref.store %value, %out[%c0] : memref<1xi32>
      gpu.return
    }}
    """


def launcher(name, launched, type="memref<1xi32>"):
    return f"""func.func @{name}(%out: {type}) {{
      %c1 = arith.constant 1 : index
      gpu.launch_func @kernels::@{launched} blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%out : {type})
      return
    }}
    """


CHAIN = function("f0") + "".join(caller(f"f{n + 1}", f"f{n}") for n in range(10))


def test_each_may_use_those_before_it():
    assert lines(CHAIN + "f10()\nf3()") == ["1024", "8"]


def test_they_print_in_their_order(tmp_path):
    text = CHAIN + kernel("k", 1) + function("g") + kernel("l", 2) + launcher("h", "l")
    one = tmp_path / "one.mlir"
    script(f"{text}:save {one}")
    names = [
        line.split("@")[1].split("(")[0].strip(" {\n")
        for line in one.open()
        if "func @" in line and "launch" not in line
    ]
    assert names == [*(f"f{n}" for n in range(11)), "k", "l", "g", "h"]
    assert lines(f"{text}x = zeros(1xi32)\nh(x)\nx[0]") == ["2"]


@pytest.mark.parametrize(
    "replacement",
    [
        function("f4", "%r = arith.constant 1 : i64", "i64"),
        '"func.func"() <{sym_name = "f4", function_type = () -> ()}> ({\n  func.return\n}) : () -> ()\n',
        'func.func @"f\\34"() {\n  return\n}\n',
    ],
    ids=["plain", "generic", "escaped"],
)
def test_a_replacement_has_to_suit_the_callers_that_it_does_not_name(replacement):
    error = error_of(CHAIN + replacement)
    assert error.startswith("<stdin>:26:8: error: 'func.call' op"), error


def test_a_new_definition_is_checked_against_the_old_ones():
    wrong_call = function("g", "%r = call @f7() : () -> i64", "i64")
    assert "result type mismatch" in error_of(CHAIN + wrong_call)
    assert "'f11' does not reference" in error_of(CHAIN + caller("g", "f11"))
    kernels = function("f") + kernel("k", 1) + kernel("l", 2)
    assert "argument 0 does not match" in error_of(kernels + launcher("h", "l", "memref<2xi32>"))


def test_errors_and_warnings_are_on_the_lines_of_the_script():
    before = CHAIN + "!t = i32\n"
    line = before.count("\n")
    for body in ("%r = arith.addi %x, %x : i32", "%r = arith.addi %x, %x : !t"):
        assert error_of(before + function("g", body)).startswith(f"<stdin>:{line + 2}:19: error")
    outside = kernel("k", 1).replace("constant 0", "constant 5").replace("xi32", "x!t")
    assert script(before + outside).stderr.startswith(f"<stdin>:{line + 4}:33: warning")


def test_a_kernel_cannot_push_out_a_function_called_kernels():
    assert "needs a gpu.module" in error_of(function("kernels") + kernel("k", 1))


def test_versions_that_part_ways_keep_their_own_definitions():
    text = (
        f"{CHAIN}!t = i32\n:checkpoint long\n:undo 6\n"
        + "!t = i8\n"
        + function("f6", "%r = arith.constant 7 : !t", "!t")
        + "f6()\n:restore long\n"
        + function("g", "%r = call @f6() : () -> !t", "!t")
        + "g()\n:history"
    )
    printed = [line.strip() for line in lines(text) if not line.startswith("undid")]
    assert printed[:2] == ["7", "64"]
    assert printed[-3:] == ["defined f6", "a definition  (long)", "> defined g"]


def test_an_alias_means_its_latest_definition_through_other_aliases():
    text = f"{function('f')}!a = i8\n!b = !a\n!a = i32\n"
    assert lines(text + function("g", "%r = arith.constant 300 : i32", "!b") + "g()") == ["300"]


def test_a_redefinition_reaches_its_callers_and_is_undone():
    new = function("f0", "%r = arith.constant 3 : i32")
    *results, _, undone = lines(f"{CHAIN}f10()\n{new}f10()\nf2()\n:undo\nf10()")
    assert results == ["1024", "3072", "12"] and undone == "1024"


def test_a_redefined_kernel_reaches_its_launcher_and_spares_its_neighbour():
    text = kernel("k", 1) + kernel("l", 2) + launcher("g", "k") + launcher("h", "l")
    calls = "g(x)\nx[0]\nh(x)\nx[0]\n"
    assert lines(f"{text}x = zeros(1xi32)\n{calls}{kernel('k', 5)}{calls}") == ["1", "2", "5", "2"]


def test_a_function_that_nothing_calls_may_change_its_type():
    wide = function("g", "%r = arith.constant 5000000000 : i64", "i64")
    assert lines(f"{CHAIN}{function('g')}g()\n{wide}g()\nf1()") == ["1", "5000000000", "2"]
