"""Ops with IREE's configs give NumPy's results. configs.mlir checks the code's shape."""

import numpy as np
import pytest
from calling import Failure, call, generic, on_tensors, whole_numbers
from harness import heddle
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from products import SCALED_BODY, SCALED_MAPS, scaled_operands

MFMA = "mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>"
BOTH = "promote_operands = [0, 1]"


def config(entries):
    return f"lowering_config = #iree_gpu.lowering_config<{{{entries}}}>"


def translation(pipeline="TileAndFuse", block=(128, 1, 1), options="", entries=""):
    if options:
        entries = f"gpu_pipeline_options = #iree_gpu.pipeline_options<{options}>"
    return f""", translation_info = #iree_codegen.translation_info<pipeline = LLVMGPU{pipeline}
        workgroup_size = {list(block)} subgroup_size = 64{f", {{{entries}}}" if entries else ""}>"""


MATMULS = {
    "prefetch": (
        f"{MFMA}, {BOTH}, workgroup = [32, 32, 0], subgroup = [1, 2, 0], reduction = [0, 0, 1]",
        translation(options="prefetch_num_stages = 3, reorder_workgroups_strategy = <Transpose>"),
    ),
    "promoted result, no swizzle": (
        f"{MFMA}, promote_operands = [1, 2], workgroup = [32, 32, 0], subgroup = [2, 1, 0], reduction = [0, 0, 2]",
        translation(block=(64, 2, 1), options="no_reduce_shared_memory_bank_conflicts = true"),
    ),
    "vector distribute": (
        f"{MFMA}, workgroup = [32, 32, 0], reduction = [0, 0, 32], subgroup_basis = [[2, 1, 1], [0, 1, 2]]",
        translation("VectorDistribute"),
    ),
    "thread tiles": (
        f"{BOTH}, workgroup = [32, 32, 0], reduction = [0, 0, 4], thread = [2, 4]",
        translation(),
    ),
    "thread tiles from global memory": (
        "workgroup = [16, 32, 0], reduction = [0, 0, 4], thread = [1, 2, 0]",
        translation("Vectorize"),
    ),
    "column major": (
        f"{MFMA.replace('>', ', col_major = true>')}, {BOTH}, workgroup = [32, 96, 0], subgroup = [1, 6, 0], reduction = [0, 0, 2]",
        translation(),
    ),
    "more subgroups than the basis": (
        f"{MFMA}, {BOTH}, workgroup = [16, 16, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]",
        translation("VectorDistribute"),
    ),
    "serial": (
        f"{MFMA}, {BOTH}, workgroup = [64, 96, 0], serial = [32, 48, 16], reduction = [0, 0, 32], subgroup_basis = [[2, 1, 1], [0, 1, 2]]",
        translation("VectorDistribute"),
    ),
    "subgroup and lane tiles": (
        f"{BOTH}, workgroup = [32, 32, 0], subgroup = [32, 16, 0], lane = [2, 4, 0], reduction = [0, 0, 8]",
        translation(),
    ),
    "lanes along the depth, from shared memory": (
        "workgroup = [1, 8, 0], reduction = [0, 0, 32], thread = [0, 0, 2], promote_operands = [1], "
        "lane_basis = [[1, 4, 16], [0, 1, 2]], subgroup_basis = [[1, 2, 1], [0, 1, 2]]",
        translation("VectorDistribute"),
    ),
    "partial reduction": (
        "workgroup = [1, 4, 0], partial_reduction = [0, 0, 64], thread = [0, 0, 1], "
        "lane_basis = [[1, 1, 64], [0, 1, 2]], subgroup_basis = [[1, 1, 1], [0, 1, 2]]",
        translation("VectorDistribute", (64, 1, 1)),
    ),
}


def one_matmul(entries, function, element="f16"):
    a, b = whole_numbers((64, 64), element), whole_numbers((64, 96), element)
    c = whole_numbers((64, 96))
    text = on_tensors("linalg.matmul", [a, b], c, f"{{{config(entries)}}}", function=function)
    return text, [a, b, c], a.astype(float) @ b + c


@pytest.mark.parametrize("name", MATMULS)
def test_matmul(name):
    text, arrays, expected = one_matmul(*MATMULS[name])
    assert_array_equal(call(text, *arrays, target="gfx942", sanitize=True), expected)


def test_nv_wmma(device):
    entries = f"""mma_kind = #iree_gpu.mma_layout<NV_WMMA_F32_16x16x16_F16>, {BOTH},
                  workgroup = [32, 96, 0], subgroup = [1, 3, 0], reduction = [0, 0, 2]"""
    text, arrays, expected = one_matmul(entries, translation().replace("= 64", "= 32"))
    assert_array_equal(call(text, *arrays, device=device, sanitize=device == "cpu"), expected)
    assert "wmma.mma.sync" in heddle("compile", "-", "--emit", "ptx", stdin=text).stdout


@pytest.mark.parametrize(
    ("intrinsic", "subgroup"),
    [("16x16x128_B32", [2, 2]), ("32x32x64_B32, col_major = true", [1, 1])],
)
def test_a_scaled_intrinsic(intrinsic, subgroup):
    entries = f"""mma_kind = #iree_gpu.scaled_mma_layout<intrinsic = MFMA_SCALE_F32_{intrinsic},
        lhs_elem_type = f4E2M1FN, rhs_elem_type = f4E2M1FN, acc_elem_type = f32>, promote_operands = [0, 1, 2, 3],
        workgroup = [32, 64, 0, 0], subgroup = {subgroup}, reduction = [0, 0, 2, 1], padding = [32, 64, 8, 32]"""
    arrays, expected = scaled_operands(40, 70, 9)
    attributes = generic(SCALED_MAPS, "kl", ", " + config(entries))
    text = on_tensors(
        "linalg.generic", arrays[:-1], arrays[-1], attributes, SCALED_BODY, translation()
    )
    assert_array_equal(call(text, *arrays, target="gfx950", sanitize=True), expected)
    isa = heddle("compile", "-", "--emit", "isa", "--target", "gfx950", stdin=text).stdout
    assert f"v_mfma_scale_f32_{intrinsic.partition('_')[0]}" in isa


@pytest.mark.parametrize(
    ("name", "more", "said"),
    [
        ("prefetch", "promotion_types = [#iree_gpu.derived_thread_config, #iree_gpu.derived_thread_config]", ""),
        ("prefetch", "promotion_types = [#iree_gpu.derived_thread_config, #iree_gpu.use_global_load_dma]", "'promotion_types' has"),
        ("vector distribute", "lane_basis = [[1, 1, 64], [0, 1, 2]], thread = [0, 0, 4]", "'thread', 'lane_basis' have"),
        ("thread tiles from global memory", "padding = [0, 0, 0]", "'reduction' has"),
    ],
)  # fmt: skip
def test_what_has_no_effect_says_so(name, more, said):
    entries, function = MATMULS[name]
    text = one_matmul(f"{entries}, {more}", function)[0]
    done = heddle("opt", "-", "--tensor-make-kernels=target=gfx942", stdin=text)
    assert f"remark: {said} no effect" in done.stderr if said else done.stderr == ""


def test_padding_and_a_batch_tile():
    entries = f"""{MFMA}, {BOTH}, padding = [2, 32, 32, 32], workgroup = [2, 16, 32, 0],
                  subgroup = [2, 1, 1, 0], reduction = [0, 0, 0, 1]"""
    a, b = whole_numbers((3, 37, 39), "f16"), whole_numbers((3, 39, 21), "f16")
    c = whole_numbers((3, 37, 21))
    text = on_tensors(
        "linalg.batch_matmul", [a, b], c, f"{{{config(entries)}}}", function=translation()
    )
    assert_array_equal(call(text, a, b, c, target="gfx942", sanitize=True), a.astype(float) @ b + c)


@pytest.mark.parametrize(
    ("entries", "options"),
    [
        (
            f"{MFMA}, {BOTH}, padding = [1, 2, 16, 32, 16], workgroup = [1, 2, 16, 32, 0], "
            "subgroup = [1, 1, 1, 2, 0], reduction = [0, 0, 0, 0, 1]",
            "use_igemm_convolution = true, prefetch_num_stages = 2",
        ),
        (
            "workgroup = [1, 1, 4, 8, 0, 0, 0], thread = [1, 1, 1, 1, 0, 0, 0], reduction = [0, 0, 0, 0, 1, 3, 3]",
            "",
        ),
    ],
)
def test_convolution(entries, options):
    image, weights = whole_numbers((2, 7, 20, 6), "f16"), whole_numbers((3, 3, 6, 24), "f16")
    windows = sliding_window_view(image.astype(float), (3, 3), axis=(1, 2))
    expected = np.einsum("nyxchw,hwcf->nyxf", windows, weights).astype(np.float32)
    out, function = np.zeros_like(expected), translation(options=options)
    op = "linalg.conv_2d_nhwc_hwcf"
    text = on_tensors(op, [image, weights], out, f"{{{config(entries)}}}", function=function)
    assert_array_equal(call(text, image, weights, out, target="gfx942", sanitize=True), expected)


@pytest.mark.parametrize(
    ("mode", "tiny"), [("none", -(2.0**-130)), ('"preserve-sign"', -0.0), ('"positive-zero"', 0.0)]
)
@pytest.mark.parametrize("entries", ["workgroup = [64]", "workgroup = [64], thread = [1]"])
def test_denormals(mode, tiny, entries):
    a, b = np.float32([-(2.0**-100), -(2.0**-130), 3]), np.float32([2.0**-30, 1, 2])
    key = f"iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<{mode}>"
    function = translation(block=(64, 1, 1), entries=key)
    text = on_tensors("linalg.mul", [a, b], a, f"{{{config(entries)}}}", function=function)
    assert call(text, a, b, a, target="gfx942").tobytes() == np.float32([tiny, tiny, 6]).tobytes()


@pytest.mark.parametrize("target", ["sm_90a", "gfx942"])
def test_a_printed_config_is_valid_and_right(target):
    a, b, c = (
        whole_numbers((70, 64), "f16"),
        whole_numbers((64, 96), "f16"),
        whole_numbers((70, 96)),
    )
    plain = on_tensors("linalg.matmul", [a, b], c)
    text = heddle("opt", "-", f"--tensor-choose-configs=target={target}", stdin=plain).stdout
    assert "mma_kind" in text
    assert heddle("check", "-", "--target", target, stdin=text).stderr == ""
    assert_array_equal(call(text, a, b, c, target=target), a.astype(float) @ b + c)


def test_another_pipeline_says_that_it_is_not_followed():
    a = whole_numbers((8, 8))
    info = ", translation_info = #iree_codegen.translation_info<pipeline = CPUDoubleTilingExpert>"
    text = on_tensors("linalg.matmul", [a, a], a, function=info)
    said = heddle("opt", "-", "--tensor-make-kernels", stdin=text).stderr
    assert "CPUDoubleTilingExpert, so the default schedule is used" in said
    assert_array_equal(call(text, a, a, a), a @ a + a)


def ukernel(kind, name="sub"):
    return f'{{iree_codegen.ukernel = #iree_codegen.ukernel_descriptor<"{name}", {kind}>}}'


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_ukernel(kind):
    t = f"{kind}<?x?xf32>"
    op = f"linalg.sub ins(%a, %b : {t}, {t}) outs(%c : {t})"
    rest = (
        f"-> {t} {{ %r = {op} -> {t}\n return %r : {t} }}"
        if kind == "tensor"
        else f"{{ {op}\n return }}"
    )
    a, b = whole_numbers((4, 5)), whole_numbers((4, 5), seed=1)
    text = on_tensors("linalg.add", [a, b], a, ukernel(kind))
    text += f"\nfunc.func private @sub(%a: {t}, %b: {t}, %c: {t}) {rest}"
    assert_array_equal(call(text, a, b, a), a - b)


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        (ukernel("tensor", "missing"), "func.func @missing with a body"),
        (ukernel("tensor", "wrong"), r"has to fit .\(tensor<4xf32>, tensor<4xf32>\) -> tensor"),
        (ukernel("tensor", "f"), "one of its own ops"),
        (ukernel("bitcode"), "only tensor and memref"),
    ],
)
def test_bad_ukernel(attribute, message):
    a = whole_numbers((4,))
    text = on_tensors("linalg.abs", [a], a, attribute) + "\nfunc.func @wrong() { return }"
    with pytest.raises(Failure, match=message):
        call(text, a, a)


SCRIPTED = f"""
#info = #iree_codegen.translation_info<pipeline = TransformDialectCodegen codegen_spec = @NAME>
!row = memref<256xf32>
func.func @f(%a: !row, %b: !row) attributes {{translation_info = #info}} {{
  linalg.generic {generic("i->i")} ins(%a : !row) outs(%b : !row) {{
  ^bb0(%x: f32, %y: f32):
    %z = arith.addf %x, %y : f32
    linalg.yield %z : f32
  }}
  return
}}
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @NAME(%f: !transform.any_op {{transform.readonly}}) {{
    %op = transform.structured.match ops{{["linalg.generic"]}} in %f : (!transform.any_op) -> !transform.any_op
    %block, %grid = transform.structured.tile_using_forall %op tile_sizes [32] (mapping = [#gpu.block<x>])
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %thread, %threads = transform.structured.tile_using_forall %block tile_sizes [1] (mapping = [#gpu.thread<x>])
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }}
}}"""


@pytest.mark.parametrize("name", ["by_hand", "__transform_main"])
def test_transform_script(name):
    text = SCRIPTED.replace("NAME", name)
    a, b = whole_numbers((256,)), whole_numbers((256,), seed=1)
    expected = a + b
    call(text, a, b)
    assert_array_equal(b, expected)
    lowered = heddle("compile", "-", "--emit", "tiles", stdin=text).stdout
    assert "known_block_size = array<i32: 32, 1, 1>" in lowered


def test_missing_transform_script():
    a = whole_numbers((256,))
    with pytest.raises(Failure, match="@absent, but the file has none"):
        call(SCRIPTED.replace("NAME", "absent", 1), a, a)


def test_a_dumped_dispatch_takes_arrays_for_its_bindings():
    binding = "#hal.pipeline.binding<storage_buffer>"
    whole = "offsets = [0, 0], sizes = [32, 32], strides = [1, 1]"
    text = f"""
#abi = #hal.pipeline.layout<bindings = [{binding}, {binding}]>
!square = tensor<32x32xf32>
!input = !iree_tensor_ext.dispatch.tensor<readonly:!square>
!output = !iree_tensor_ext.dispatch.tensor<readwrite:!square>
hal.executable public @f {{
  hal.executable.variant public @gpu target(<"rocm", "rocm-hsaco-fb">) {{
    builtin.module {{
      func.func @f() attributes {{{translation()[1:]}}} {{
        %0 = hal.interface.binding.subspan layout(#abi) binding(0) : !input
        %1 = hal.interface.binding.subspan layout(#abi) binding(1) : !output
        %a = iree_tensor_ext.dispatch.tensor.load %0, {whole} : !input -> !square
        %c = iree_tensor_ext.dispatch.tensor.load %1, {whole} : !output -> !square
        %r = linalg.matmul {{{config(MATMULS["thread tiles"][0])}}}
            ins(%a, %a : !square, !square) outs(%c : !square) -> !square
        iree_tensor_ext.dispatch.tensor.store %r, %1, {whole} : !square -> !output
        return
      }}
    }}
  }}
}}"""
    a, c = whole_numbers((32, 32)), whole_numbers((32, 32), seed=1)
    expected = a @ a + c
    call(text, a, c, target="gfx942")
    assert_array_equal(c, expected)
