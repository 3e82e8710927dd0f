"""The prompt, through a pseudo-terminal."""

import os
import signal

import pytest
from repl.driving import INPUTS, KERNELS, Terminal, children, wait_until_gone

pytest.importorskip("pexpect")

UP, LEFT, CONTROL_A, CONTROL_R = "\x1b[A", "\x1b[D", "\x01", "\x12"
MORE = "   ...> "
SEVEN = "func.func @f() -> i32 {\n\t%c = arith.constant 7 : i32\n\treturn %c : i32\n}"


def paste(terminal, text):
    terminal.child.send(text + "\n")
    return terminal.wait()


def test_editing_and_a_history_that_lasts():
    with Terminal() as terminal:
        assert terminal.type(f"20 + 3{LEFT}1{CONTROL_A}1") == "133"
        assert terminal.type('"caf\u00e9"') == '"caf\u00e9"'
        assert terminal.type(UP + UP) == "133"
        assert terminal.type("5 * 5") == "25"
    with Terminal() as terminal:
        assert terminal.type(UP) == "25"
        terminal.child.send(f"{CONTROL_R}120\n")
        terminal.child.expect("\n133")
        terminal.wait()
        terminal.child.sendeof()
        terminal.child.read()
        assert terminal.child.wait() == 0


@pytest.mark.parametrize(
    ("keys", "completed"),
    [
        (":checkp\t", ":checkpoint"),
        (":load kern\t", ":load kernels.mlir"),
        (":pass cse, canonica\t{max-it\t", ":pass cse, canonicalize{max-iterations="),
        ("1 + long_\t", "1 + long_name"),
        (":time sca\t", ":time scale<<<"),
        (":target gfx94\t", ":target gfx942"),
        (":explain mfma_f32_32x32x8_f1\t", ":explain MFMA_F32_32x32x8_F16"),
        ("func.func @f() { gpu.barr\t }", "func.func @f() { gpu.barrier }"),
    ],
)
def test_completion(keys, completed):
    with Terminal(cwd=INPUTS) as terminal:
        terminal.type(":load kernels.mlir")
        terminal.type("long_name = 1")
        terminal.type(keys + CONTROL_A + "1 // ")
    with open(os.environ["XDG_STATE_HOME"] + "/heddle/history") as history:
        assert history.read().splitlines()[-1].strip() == "1 // " + completed


def test_a_faulty_definition_leaves_the_old_one():
    with Terminal() as terminal:
        assert "defined f" in paste(terminal, SEVEN)
        assert "<input 2>:3:" in paste(terminal, SEVEN.replace("return %c", "return %d"))
        terminal.type("func.func @f() {", MORE)
        terminal.child.sendintr()
        terminal.wait()
        assert terminal.type("f()") == "7"


def test_colours_and_paging():
    with Terminal(rows=10, NO_COLOR="", PAGER="sed s/^/paged:/") as terminal:
        paste(terminal, SEVEN)
        short = terminal.type(":ir f")
        assert "\x1b[34marith.constant\x1b[0m" in short and "paged:" not in short
        assert "paged:" in terminal.type(":help")
        assert "\x1b[31merror:" in terminal.type("nothing")


def test_edit_keeps_a_text_that_fails(tmp_path):
    editor = tmp_path / "my editor"
    editor.write_text('#!/bin/sh\nsed -i "s/oops/8/; s/ 7 / oops /" "$1"\n')
    editor.chmod(0o755)
    with Terminal(VISUAL=f"'{editor}'") as terminal:
        paste(terminal, SEVEN)
        assert "your text is kept" in terminal.type(":edit f")
        assert terminal.type("f()") == "7"
        terminal.type(":edit")
        assert terminal.type("f()") == "8"


def test_watch_reruns_at_each_save(tmp_path):
    path = tmp_path / "f.mlir"
    path.write_text(SEVEN)
    with Terminal() as terminal:
        terminal.child.sendline(f":watch {path} f() * 100")
        terminal.child.expect(r"700\s+watching")
        path.write_text(SEVEN.replace("7", "oops"))
        terminal.child.expect("(?s)error:.*watching")
        path.write_text(SEVEN.replace("7", "9"))
        terminal.child.expect(r"900\s+watching")
        terminal.child.sendintr()
        terminal.wait()
        assert terminal.type("f()") == "9"


def start_spinning(terminal):
    terminal.type(f":load {KERNELS}")
    terminal.type("x = iota(4xf32)")
    terminal.type("scale<<<1, 4>>>(x, 2.0)")
    terminal.child.sendline("announce_and_spin(zeros(1xi32))")
    terminal.child.expect("spinning")


def assert_intact(terminal):
    assert terminal.type("scale<<<1, 4>>>(x, 2.0)") == ""
    assert terminal.type("x[3]") == "12.0"


def test_control_c_stops_a_spinning_kernel(device):
    with Terminal(device=device) as terminal:
        start_spinning(terminal)
        terminal.child.sendintr()
        assert "[interrupted]" in terminal.wait()
        assert_intact(terminal)


def test_the_prompt_survives_faults_aborts_and_killed_workers(device):
    with Terminal(device=device) as terminal:
        start_spinning(terminal)
        (worker,) = children(terminal.child.pid)
        os.kill(worker, signal.SIGKILL)
        assert "was killed from outside" in terminal.wait()

        assert "wild" in terminal.type("wild<<<1, 1>>>(zeros(4xf32))").partition("error:")[2]
        terminal.type(":reset")
        terminal.type(f":load {INPUTS}/aborts.mlir")
        assert "[crash]" in terminal.type(":pass gpu-module-to-binary{format=isa}")
        terminal.type(":undo 2")

        terminal.type(":ir sum")
        for worker in children(terminal.child.pid):
            os.kill(worker, signal.SIGKILL)
            wait_until_gone(worker)
        assert_intact(terminal)


def test_a_gpu_fault_names_the_array_that_it_loses(gpu):
    with Terminal(device=gpu) as terminal:
        terminal.type(f":load {KERNELS}")
        terminal.type("large = ones(5242880xf32)")
        terminal.type("scale<<<1, 4>>>(large, 2.0)")
        assert "'large' is lost" in terminal.type("wild<<<1, 1>>>(zeros(4xf32))")
        assert "[array-lost]" in terminal.type("large[0]")


def test_no_worker_outlives_the_repl():
    with Terminal() as terminal:
        start_spinning(terminal)
        (worker,) = children(terminal.child.pid)
        terminal.child.kill(signal.SIGKILL)
        wait_until_gone(worker)
