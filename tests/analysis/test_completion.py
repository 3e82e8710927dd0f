import pytest
from editing import Document, edited


def inside(statement):
    return f"""
#identity = affine_map<(i) -> (i)>
!row = memref<8xf32>
module attributes {{gpu.container_module}} {{
  gpu.module @kernels {{
    gpu.func @scale(%m: !row, %by: f32) kernel {{ gpu.return }}
  }}
  func.func private @helper(%left: f32, %right: tuple<i1, i1>) -> f32
  func.func @main(%n: index, %m: !row) {{
    %x = arith.constant 1.0 : f32
    scf.for %hidden = %n to %n step %n {{
    }}
    scf.for %i = %n to %n step %n {{
      {statement}
      %later = arith.constant 1 : i8
    }}
    return
  }}
}}"""


def offered(marked):
    return {item["label"]: item for item in Document(marked).ask("completion")["items"]}


@pytest.mark.parametrize(
    ("statement", "present", "absent"),
    [
        ("‸", ["arith", "gpu.barrier", "return"], ["%x"]),
        ("gpu.‸", ["gpu.barrier", "gpu.ballot"], ["arith.addi", "gpu.scoped_barrier"]),
        ("%y = arith.add‸", ["arith.addf", "arith.addi"], ["gpu.barrier"]),
        ("barr‸", ["gpu.barrier"], ["arith.addi"]),
        ("%y = arith.cmpi ‸", ["eq", "ult"], ["oeq"]),
        ("%y = gpu.thread_id ‸", ["x", "y", "z"], []),
        ("%y = arith.addf %x, %x fastmath<‸", ["nnan", "fast"], []),
        ("scf.for %j = %n ‸", ["to"], ["step"]),
        ("%y = memref.load %m[%i] {‸} : !row", ["nontemporal"], ["eq"]),
        ("%y = arith.constant 1 : ‸", ["i32", "bf16", "memref"], ["arith"]),
        ("%y = memref.alloc() : !‸", ["!row"], ["#identity"]),
        ("%y = affine.apply #‸", ["#identity", "#gpu.address_space"], ["!row"]),
        (
            "%y = memref.alloc() : memref<4xf32, #gpu.address_space<‸",
            ["workgroup", "private"],
            ["f32"],
        ),
        ("my.op {a = #nvvm.target<‸>}", ["chip", "triple"], []),
        ("%y = func.call @‸", ["@helper", "@main"], ["@scale"]),
        ("gpu.launch_func @kernels::@‸", ["@scale"], ["@helper"]),
        ("// gpu.‸", [], ["gpu.barrier"]),
        ('vector.print str "gpu.‸', [], ["gpu.barrier"]),
    ],
)
def test_what_fits_the_place(statement, present, absent):
    labels = offered(inside(statement))
    assert [label for label in present + absent if label in labels] == present


def test_values_in_scope_with_their_types_nearest_first():
    items = sorted(
        offered(inside("%y = arith.addf %‸")).values(), key=lambda item: item["sortText"]
    )
    assert [(item["label"], item["detail"]) for item in items] == [
        ("%i", "index"),
        ("%x", "f32"),
        ("%m", "memref<8xf32>"),
        ("%n", "index"),
    ]


def test_blocks_and_the_top_of_a_file():
    assert list(offered("func.func @f() {\n  cf.br ^‸\n^exit:\n  return\n}")) == ["^exit"]
    assert "func.func" in offered("func.‸")
    assert "func.func" in offered("module {\n  func.func private @f()\n\n  fu‸\n}")


@pytest.mark.parametrize(
    ("marked", "label", "result"),
    [
        ("%y = arith.ad‸xx", "arith.addf", "%y = arith.addf"),
        ("%y = arith.negf %‸ : f32", "%x", "%y = arith.negf %x : f32"),
        ("%y = memref.alloc() : memref<4x8xb‸>", "bf16", "%y = memref.alloc() : memref<4x8xbf16>"),
    ],
)
def test_an_item_replaces_the_word(marked, label, result):
    document = Document(inside(marked))
    [item] = [item for item in document.ask("completion")["items"] if item["label"] == label]
    assert edited(document.text, [item["textEdit"]]) == inside(result).lstrip()


def test_ops_come_with_documentation():
    item = offered(inside("gpu.‸"))["gpu.barrier"]
    assert "Synchronizes" in item["detail"] and "work items" in item["documentation"]["value"]


def test_only_the_targets_intrinsics():
    def on(target):
        return set(offered(f"// TARGET: {target}\n#kind = #iree_gpu.mma_layout<‸>"))

    assert "MFMA_F32_16x16x16_F16" in on("gfx942") - on("gfx1100")
    assert "WMMAR3_F32_16x16x16_F16" in on("gfx1100") - on("gfx942")


@pytest.mark.parametrize(
    ("statement", "label", "active"),
    [
        ("%y = arith.addf ‸", "arith.addf $lhs, $rhs", "$lhs"),
        ("%y = arith.addf %x, ‸", "arith.addf $lhs, $rhs", "$rhs"),
        ("memref.store %x, %m[%i, ‸", "memref.store $value, $memref[$indices]", "$indices"),
        ("%y = func.call @helper(%x, ‸", "func.func private @helper(", "%right: tuple<i1, i1>"),
        (
            "gpu.launch_func @kernels::@scale blocks in (%n, %n, %n) threads in (%n, %n, %n) args(‸",
            "gpu.func @scale(",
            "%m: !row",
        ),
    ],
)
def test_signature_help(statement, label, active):
    help = Document(inside(statement)).ask("signatureHelp")
    [signature] = help["signatures"]
    assert signature["label"].startswith(label)
    assert signature["parameters"][help["activeParameter"]]["label"] == active
