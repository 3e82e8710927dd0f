import pytest

DOUBLE = """func.func @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func private @printMemrefF32(memref<*xf32>)
"""


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shells = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    shell = shells.instance(
        config=pytest.importorskip("traitlets.config").Config(HistoryManager={"enabled": False})
    )
    shell.run_line_magic("load_ext", "heddle")
    yield shell
    shell.restore_sys_module_state()
    shells.clear_instance()


def test_functions_become_variables(shell):
    shell.run_cell("%%heddle --device cpu\n" + DOUBLE).raise_error()
    assert shell.ev("double(21)") == 42


def test_a_named_module_passes_and_main(shell, capsys):
    main = 'func.func @main() {\n vector.print str "ran\\n"\n return\n}'
    shell.run_cell(
        f"%%heddle m --device cpu --passes symbol-dce --run\n{DOUBLE}{main}"
    ).raise_error()
    assert capsys.readouterr().out == "ran\n"
    assert [symbol.name for symbol in shell.ev("m.symbols")] == ["double", "main"]
    assert "double" not in shell.user_ns


def test_an_error_points_into_the_cell(shell, capsys):
    result = shell.run_cell("%%heddle\n" + DOUBLE.replace("return %y", "return %z"))
    assert result.error_in_exec.range.line == 4
    shown = capsys.readouterr().out
    assert shown.startswith("<cell>:4:10: error:") and "Traceback" not in shown


def test_a_wrong_flag_is_a_usage_error(shell, capsys):
    shell.run_cell("%%heddle --emit png\n" + DOUBLE)
    assert "UsageError: argument --emit" in capsys.readouterr().err
