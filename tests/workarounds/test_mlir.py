"""Each test shows a fault of upstream's own mlir-opt. When one fails, its workaround can go."""

import re
import subprocess

import pytest
from harness import ROOT, heddle
from programs import llvm_tool
from source.test_guards import CRASHING, function_around

WORKAROUNDS = ROOT / "engine/workarounds"


def upstream(text, *flags):
    command = [llvm_tool("mlir-opt"), *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")


def function(body, arguments=""):
    return f"func.func @f({arguments}) {{\n{body}\nreturn\n}}"


def kernel(body, arguments="", attributes=""):
    return f"""module attributes {{gpu.container_module}} {{ gpu.module @m {{
      gpu.func @k({arguments}) kernel {attributes} {{
        {body}
        gpu.return
      }}
    }} }}"""


@pytest.mark.parametrize("op", CRASHING)
def test_guarded_ops_crash_it(op):
    assert upstream(function_around(op)).returncode < 0


CONSTANT = "memref<4xf32, #gpu.address_space<constant>>"


@pytest.mark.parametrize(
    "text",
    [
        f"func.func private @f({CONSTANT})",
        "func.func private @f(!gpu.named_barrier)",
        kernel("gpu.barrier scope <subgroup>"),
    ],
)
def test_it_lacks_the_newer_gpu_syntax(text):
    heddle("opt", "-", stdin=text)
    assert upstream(text).returncode == 1


def test_it_lacks_a_rocdl_pipeline():
    assert "Unknown command line argument" in upstream("", "--gpu-lower-to-rocdl-pipeline").stderr


LAUNCH = function(
    """%c1 = arith.constant 1 : index
    gpu.launch blocks(%a, %b, %c) in (%d = %c1, %e = %c1, %f = %c1)
               threads(%g, %h, %i) in (%j = %c1, %k = %c1, %l = %c1) {
      memref.store %g, %m[%g] : memref<1xindex>
      gpu.terminator
    }""",
    "%m: memref<1xindex>",
)
REDUCTION = function(
    """%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%n) -> index {
      scf.reduce(%i : index) {
      ^bb0(%a: index, %b: index):
        %both = arith.addi %a, %b : index
        scf.reduce.return %both : index
      }
    } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
    memref.store %sum, %m[] : memref<index>""",
    "%n: index, %m: memref<index>",
)
MATRIX = '!gpu.mma_matrix<16x16xf16, "COp">'
MATRIX_LOOP = kernel(
    f"""%zero = gpu.subgroup_mma_constant_matrix %x : {MATRIX}
    %r = scf.for %i = %n to %n step %n iter_args(%m = %zero) -> {MATRIX} {{
      %twice = gpu.subgroup_mma_elementwise addf %m, %m : ({MATRIX}, {MATRIX}) -> {MATRIX}
      scf.yield %twice : {MATRIX}
    }}""",
    "%x: f16, %n: index",
)
COUNT = kernel(
    "%n = gpu.num_subgroups : index\nmemref.store %n, %m[] : memref<index>", "%m: memref<index>"
)
TANH = """gpu.module @m [#nvvm.target] {
  llvm.func @f(%x: f64) -> f64 {
    %y = llvm.intr.tanh(%x) : (f64) -> f64
    llvm.return %y : f64
  }
}"""
BLOCK = "attributes {known_block_size = array<i32: 32, 1, 1>}"

# For each pass: its options, a program, and what the result has only if it is right.
MENDED = {
    "convert-gpu-to-nvvm": ("", COUNT, r"^(?!.*num_subgroups)"),
    "convert-gpu-to-rocdl": ("chipset=gfx942", COUNT, r"^(?!.*num_subgroups)"),
    "convert-gpu-to-spirv": ("", kernel("", attributes=BLOCK), "spirv.func"),
    "convert-nvgpu-to-nvvm": ("", MATRIX_LOOP, r"cf\.br"),
    "convert-parallel-loops-to-gpu": (
        "",
        REDUCTION,
        r"gpu\.launch.*(atomic|gpu\.terminator.*addi)",
    ),
    "gpu-module-to-binary": ("format=isa", TANH, r"^(?!.*\.extern).*gpu\.binary"),
    "gpu-to-llvm": ("", function("%m = gpu.alloc () : memref<4xf32>"), "mgpuMemAlloc"),
    "gpu-lower-to-xevm-pipeline": ("", LAUNCH, r"gpu\.binary"),
}


@pytest.mark.parametrize("name", MENDED)
def test_a_mended_pass_is_wrong_alone(name):
    options, text, right = MENDED[name]
    flag = f"--{name}={options}"
    assert re.search(right, heddle("opt", "-", flag, stdin=text).stdout, re.S)
    alone = upstream(text, flag)
    assert alone.returncode or not re.search(right, alone.stdout, re.S)


def test_it_lowers_an_op_that_the_chip_lacks():
    text = function("amdgpu.memory_counter_wait load(0)\nrocdl.s.wait.dscnt 0")
    flag = "--convert-amdgpu-to-rocdl=chipset=gfx942"
    assert "gfx942" in heddle("opt", "-", flag, stdin=text, status=1).stderr
    assert upstream(text, flag).returncode == 0


def test_every_mending_has_its_example():
    steps = re.findall(r'^ +\{"([\w-]+)", \w', (WORKAROUNDS / "hooks/Mend.cpp").read_text(), re.M)
    assert {*steps, "gpu-lower-to-xevm-pipeline"} == {*MENDED, "convert-amdgpu-to-rocdl"}


MEMORY = "%m: memref<4xf32>, %i: index, %x: f32"
PROVOKED = [
    (function("%a = arith.negf %b : f32"), "kUndeclaredValue"),
    (function("", "%a: !missing"), "kUndefinedAlias"),
    (function("") + function(""), "kRedefinition"),
    (function("nothing"), "kCustomOp kIsUnknown"),
    (function("scf.execute_region {\nreturn\n}"), "kNoDialect"),
    (function("%a = arith.negf %i : f32", MEMORY), "kOtherType kVersus"),
    (function("%a = arith.negf %x f32", MEMORY), "kExpectedToken"),
    ('{-# dialect_resources: {builtin: {a: "b"}} #-}', "kResourceKey"),
    ("func.func @f() { %a = arith.constant 1 : i32 }", "kNoTerminator"),
    (
        function(
            "gpu.launch_func @m::@k blocks in (%i, %i, %i) threads in (%i, %i, %i)", "%i: index"
        ),
        "kNoContainer",
    ),
    (function("scf.execute_region {\nfunc.return\n}"), "kAboutSurroundings"),
    (
        function("%a = spirv.GroupNonUniformBroadcast <Subgroup> %i, %i : i32, i32", "%i: i32"),
        "kAboutProducer",
    ),
]


def messages():
    header = (WORKAROUNDS / "Messages.h").read_text()
    found = re.findall(r"StringLiteral (k\w+)(?:\[\])? = (.*?);", header, re.S)
    return {name: re.findall(r'"([^"]*)"', words) for name, words in found}


@pytest.mark.parametrize(("text", "names"), PROVOKED)
def test_its_messages_keep_their_words(text, names):
    said = upstream(text).stderr
    for name in names.split():
        assert any(words in said for words in messages()[name]), said


def test_so_do_its_complaints_about_options():
    assert messages()["kOptionsParser"][0] in upstream("", "--canonicalize=nothing").stderr
    assert messages()["kTryHelp"][0] in upstream("", "--nothing").stderr


def test_its_passes_can_still_be_listed_only_as_text():
    header = llvm_tool("mlir-opt").parent.parent / "include/mlir/Pass/PassRegistry.h"
    about_all = set(re.findall(r"\b\w*(?:Registered|All|Each)\w*(?=\()", header.read_text()))
    assert about_all == {"printRegisteredPasses"}
