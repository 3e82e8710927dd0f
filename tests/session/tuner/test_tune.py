"""`heddle tune`, `:tune`, and the steps of them that the C ABI offers one by one."""

import ctypes as c
import json
import math
import os
import pty
import re
import signal
import subprocess

import pytest
from calling import Failure, generic, get, make, session
from harness import EXAMPLES, HEDDLE, heddle

TYPES = """!a = memref<64x64xf16>
!c = memref<64x64xf32>
"""
OPERANDS = "ins(%a, %a : !a, !a) outs(%c : !c)"
BARE = f"""{TYPES}// A comment {{ that mentions lowering_config = #nothing.
func.func @f(%a: !a,   %c: !c) {{
  linalg.matmul {OPERANDS}  // Two spaces.
  return
}}
"""
LOWERING = "#iree_gpu.lowering_config<{thread = [1, 1, 0], workgroup = [2, 32, 0]}>"
TRANSLATION = (
    "#iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [64, 1, 1]>"
)
SLOW = f"#iree_codegen.compilation_info<lowering_config = {LOWERING}, translation_info = {TRANSLATION}>"
CPU = "--device", "cpu", "--target", "gfx942"


def step(name, text, *arguments):
    source = text.encode()
    made = make(
        f"tune_{name}", session("cpu", "gfx942"), source, len(source), b"t.mlir", *arguments
    )
    return get("text_data", c.c_char_p, made).decode()


def apply(text, op=0):
    return step("apply", text, op, SLOW.encode())


def test_the_winner_replaces_a_slow_config(tmp_path, device):
    slow = apply(BARE)
    path = tmp_path / "slow.mlir"
    path.write_text(slow)
    done = heddle("tune", path, "--device", device, "--trials", 2, "--jobs", 2, "--format", "json")
    report = json.loads(done.stdout)
    [op] = report["ops"]
    assert report["estimated"] == (device == "cpu")
    assert [trial["status"] for trial in op["trials"]] == ["ok"] * 3
    times = [trial["seconds"] for trial in op["trials"]]
    assert times == sorted(times)
    if device == "cpu":
        assert op["winner"] == op["trials"][0]["candidate"] != ""
    assert path.read_text() == slow.replace(SLOW, op["winner"] or SLOW)


def test_a_spent_budget_still_gives_an_answer_and_says_that_it_is_an_estimate():
    done = heddle("tune", "-", *CPU, "--budget", 0.001, "--jobs", 1, stdin=apply(BARE))
    assert "estimate" in done.stderr
    assert "mma_kind" in done.stdout


def test_ctrl_c_keeps_the_best_so_far(tmp_path):
    path = tmp_path / "slow.mlir"
    path.write_text(apply(BARE))
    screen, terminal = pty.openpty()
    command = [HEDDLE, "tune", path, *CPU, "--jobs", "1", "--budget", "1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as tuner:
        os.close(terminal)
        shown = b""
        while not any(b"] %d of " % count in shown for count in range(2, 30)):
            shown += os.read(screen, 4096)
        tuner.send_signal(signal.SIGINT)
        assert "the best so far is kept" in tuner.communicate(timeout=120)[0]
    os.close(screen)
    assert tuner.returncode == 0
    assert "mma_kind" in path.read_text()


@pytest.mark.parametrize("example", ["conv", "iree_matmul"])
def test_a_convolution_and_a_fused_product_on_tensors(example):
    text = (EXAMPLES / f"{example}.mlir").read_text()
    [op] = json.loads(step("candidates", text, None))["ops"]
    candidate = op["candidates"][1].encode()
    assert json.loads(step("measure", text, None, op["id"], candidate))["status"] == "ok"
    tuned = step("apply", text, op["id"], candidate)
    assert "matches its reference" in heddle("run", "-", *CPU, stdin=tuned).stdout


def test_a_candidate_that_does_not_compile_is_a_failed_trial():
    trial = json.loads(step("measure", BARE, None, 0, SLOW.replace("[64, 1", "[4096, 1").encode()))
    assert trial["status"] == "failed"
    assert "4096" in trial["message"]


def test_hopper_is_offered_wgmma_first():
    text = BARE.replace("64x64", "4096x4096")
    first = heddle("tune", "-", "--device", "cpu", "--list", "--trials", 1, stdin=text).stdout
    assert "WGMMA" in first
    assert "workgroup_size = [256, 1, 1]" in first


@pytest.mark.parametrize(("m", "n"), [(4096, 4096), (1024, 1024), (4096, 4104), (128, 8192)])
def test_the_first_tile_keeps_hoppers_132_units_busy(m, n):
    flags = "--device", "cpu", "--list", "--trials", 1, "--extents", f"{m}x{n}x4096"
    first = heddle("tune", "-", *flags, stdin=BARE.replace("64x64", "?x?")).stdout
    rows, columns = map(int, re.search(r"workgroup = \[(\d+), (\d+)", first).groups())
    waves = math.ceil(math.ceil(m / rows) * math.ceil(n / columns) / 132)
    assert m * n / (waves * 132 * rows * columns) > 0.9


def test_no_wgmma_is_too_wide_for_its_blocks_registers():
    fill = "%zero = arith.constant 0.0 : f32\n linalg.fill ins(%zero : f32) outs(%c : !c)\n"
    text = BARE.replace("64x64", "4096x4096").replace("  linalg", fill + "linalg")
    listed = heddle("tune", "-", "--device", "cpu", "--list", stdin=text).stdout
    offered = set(re.findall(r"WGMMA_F32_64x(\d+).*workgroup_size = \[(\d+)", listed))
    assert {("256", "256"), ("192", "384")} <= offered
    assert ("256", "384") not in offered


def test_dynamic_extents():
    text = BARE.replace("64x64", "?x?")
    done = heddle(
        "tune", "-", *CPU, "--list", "--extents", "16x512", "--format", "json", stdin=text
    )
    [op] = json.loads(done.stdout)["ops"]
    assert op["extents"] == [16, 512, 512]
    assert "workgroup = [16, " in op["candidates"][1]


BODY = """{
  ^bb0(%x: f16, %y: f16, %z: f32):
    %p = arith.mulf %x, %y : f16
    %q = arith.extf %p : f16 to f32
    %r = arith.addf %z, %q : f32
    linalg.yield %r : f32
  }"""
GENERIC = f"linalg.generic {generic('ik,kj->ij', 'k')} {OPERANDS}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"linalg.matmul {OPERANDS}", f"linalg.matmul {{@}} {OPERANDS}"),
        (f"linalg.matmul {{}} {OPERANDS}", f"linalg.matmul {{@}} {OPERANDS}"),
        (f'linalg.matmul {{x = "}}"}} {OPERANDS}', f'linalg.matmul {{@, x = "}}"}} {OPERANDS}'),
        (
            f"linalg.matmul {{x,\n lowering_config = {LOWERING} , y}} {OPERANDS}",
            f"linalg.matmul {{x,\n @ , y}} {OPERANDS}",
        ),
        (f"{GENERIC} {BODY}", f"{GENERIC} attrs = {{@}} {BODY}"),
        (f"{GENERIC} attrs = {{x}} {BODY}", f"{GENERIC} attrs = {{@, x}} {BODY}"),
    ],
)
def test_only_the_attribute_changes(before, after):
    around = f"{TYPES}func.func @f(%a: !a, %c: !c) {{\r\n  OP\r\n  return\r\n}}"
    expected = around.replace("OP", after.replace("@", f"compilation_info = {SLOW}"))
    assert apply(around.replace("OP", before)) == expected


def test_aliases_are_changed_where_they_are_defined():
    text = (EXAMPLES / "iree_matmul.mlir").read_text()
    tuned = apply(text, op=1)
    assert f"\n#config = {LOWERING}\n#translation = {TRANSLATION}\n" in tuned
    assert tuned.split("!a = ")[1] == text.split("!a = ")[1]


def test_a_dumped_dispatch_keeps_its_target_and_its_spelling():
    later = TRANSLATION.replace("LLVMGPUTileAndFuse", "#iree_gpu.pipeline<TileAndFuse>")
    text = f"""{TYPES}
hal.executable @e {{
  hal.executable.variant @v target(<"rocm", "rocm-hsaco-fb", {{iree_codegen.target_info = #iree_gpu.target<
      arch = "gfx1100", features = "", wgp = <compute = fp32, storage = b32, subgroup = shuffle,
      subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 1024],
      max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 65536,
      max_workgroup_counts = [65535, 65535, 65535]>>}}>) {{
    builtin.module {{
      func.func @f(%a: !a, %c: !c) attributes {{translation_info = {later}}} {{
        linalg.matmul {{lowering_config = {LOWERING}}} {OPERANDS}
        return
      }}
    }}
  }}
}}"""
    listed = heddle("tune", "-", "--device", "cpu", "--list", "--format", "json", stdin=text)
    assert json.loads(listed.stdout)["target"] == "gfx1100"
    assert apply(text) == text


def test_other_kernels_stay_kernels():
    other = "func.func @g(%c: !c) {\n  linalg.exp ins(%c : !c) outs(%c : !c)\n  return\n}"
    assert 'linalg.exp {heddle.run_on = "device"} ins' in apply(BARE + other)


def test_wrong_use(tmp_path):
    for flags in ["--budget", "0"], ["--trials", "x"], ["--extents", "8x"], ["--jobs", "-1"]:
        heddle("tune", "-", *flags, stdin=BARE, status=2)
    done = heddle("tune", "-", *CPU, stdin="func.func @f() { return }", status=1)
    assert "nothing to tune" in done.stderr
    with pytest.raises(Failure, match="no op with the id 7"):
        apply(BARE, op=7)
    with pytest.raises(Failure, match="a candidate is the text of"):
        step("apply", BARE, 0, b"42")


def test_the_tour(device):
    assert "configs tried" in heddle(EXAMPLES / "tour-tuning.hd", "--device", device).stdout
