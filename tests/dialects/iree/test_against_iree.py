"""Heddle against IREE 3.10 itself: its parser, its Python queries and its dumps."""

import itertools
import json
import subprocess
from pathlib import Path

import pytest
from calling import call, generic, on_tensors, type_of, whole_numbers
from harness import heddle
from numpy.testing import assert_array_equal
from products import MULTIPLY_ADD, SCALED_BODY, SCALED_MAPS, scaled_operands

ir = pytest.importorskip("iree.compiler.ir")
iree_codegen = pytest.importorskip("iree.compiler.dialects.iree_codegen")
iree_gpu = pytest.importorskip("iree.compiler.dialects.iree_gpu")

HERE = Path(__file__).parent
TOOLS = Path(ir.__file__).parent / "_mlir_libs"


def tool(name, *flags, stdin):
    done = subprocess.run([TOOLS / name, "-", *flags], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_prints_what_iree_reads(text):
    printed = heddle("opt", "-", stdin=text).stdout
    assert tool("iree-opt", stdin=printed) == tool("iree-opt", stdin=text)


def explained(text):
    return json.loads(heddle("explain", "-", "--format", "json", stdin=text).stdout)["ops"]


def inner_ops(module, name):
    found = []
    module.operation.walk(lambda op: found.append(op) or ir.WalkResult.ADVANCE)
    return [op for op in found if op.name == name]


@pytest.fixture(autouse=True)
def context():
    with ir.Context():
        yield


@pytest.fixture(scope="module", params=["gfx942", "gfx1100"])
def dumps(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    tool(
        "iree-compile",
        "--iree-hal-target-device=hip",
        f"--iree-hip-target={request.param}",
        "--compile-to=executable-configurations",
        f"--iree-hal-dump-executable-sources-to={folder}",
        f"--iree-hal-dump-executable-configurations-to={folder}",
        stdin=(HERE / "inputs/programs.mlir").read_text(),
    )
    return sorted(folder.iterdir())


@pytest.mark.parametrize("name", ["attributes.mlir", "ops.mlir"])
def test_iree_reads_what_heddle_prints(name):
    assert_prints_what_iree_reads((HERE / name).read_text())


def test_dumps_open_without_a_finding(dumps):
    assert len(dumps) == 16
    assert heddle("check", *dumps).stderr == ""
    assert_prints_what_iree_reads("".join(path.read_text() for path in dumps[:8]))


def test_target_and_config_queries(dumps):
    text = next(path for path in dumps if "configured_module_matmul" in path.name).read_text()
    variant, function, product = explained(text)
    module = ir.Module.parse(text)

    target = inner_ops(module, "hal.executable.variant")[0].attributes["target"]
    info = iree_gpu.TargetInfo.get_gpu_target_info(target)
    found = variant["target_info"]
    assert found.pop("mma_intrinsics") == [each.name for each in info.mma_intrinsics]
    for key in found.keys() - {"compute", "storage", "subgroup", "dot"}:
        assert found[key] == getattr(info, key), key

    translation = inner_ops(module, "func.func")[0].attributes["translation_info"]
    found = function["translation_info"]
    assert found["workgroup_size"] == translation.workgroup_size
    assert found["subgroup_size"] == translation.subgroup_size
    assert found["pass_pipeline"]["raw_value"] == translation.pass_pipeline.raw_value

    config = inner_ops(module, "linalg.generic")[0].attributes["lowering_config"]
    found = product["lowering_config"]
    assert found["workgroup_tile_sizes"] == config.workgroup_tile_sizes
    assert found["reduction_tile_sizes"] == config.reduction_tile_sizes
    kind = iree_gpu.MMAAttr(config.mma_kind)
    assert found["mma_kind"]["mnk_shape"] == list(kind.mnk_shape)
    assert found["mma_kind"]["abc_vector_types"] == list(map(str, kind.abc_vector_types))


@pytest.mark.parametrize(
    "module, name",
    [(iree_codegen, name) for name in ("DispatchLoweringPassPipeline", "DenormalFpMath", "UKernelArgumentKind", "WorkgroupId")]
    + [(iree_gpu, name) for name in ("TilingLevel", "IteratorType", "ReorderWorkgroupsStrategy", "ComputeBitwidths", "StorageBitwidths", "SubgroupOps", "DotProductOps", "MMAIntrinsic", "VirtualMMAIntrinsic", "ScaledMMAIntrinsic")],
)  # fmt: skip
def test_enums(module, name):
    cases = json.loads(heddle("explain", name, "--format", "json").stdout)["cases"]
    expected = {case.name.rstrip("_"): case.value for case in getattr(module, name)}
    assert {case["name"]: case["value"] for case in cases} == expected


def convolution(number, image, kernel, output):
    """Each is a string of the letters n, h, w, c and f, and for the kernel y and x."""
    sizes = {"n": 2, "h": 5, "w": 7, "c": 4, "f": 6, "y": 3, "x": 2}
    maps, types = [], []
    for letters in image, kernel, output:
        window = {"h": "y", "w": "x"} if letters is image else {}
        results = [f"{dim} + {window[dim]}" if dim in window else dim for dim in letters]
        maps.append(f"affine_map<(n, h, w, f, y, x, c) -> ({', '.join(results)})>")
        shape = [sizes[dim] + sizes.get(window.get(dim), 1) - 1 for dim in letters]
        types.append(f"tensor<{'x'.join(map(str, shape))}xf32>")
    return f"""func.func @f{number}(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) {{
      %d = linalg.generic {{indexing_maps = [{", ".join(maps)}],
          iterator_types = {json.dumps(["parallel"] * 4 + ["reduction"] * 3)}}}
          ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]}) {{
      ^bb0(%x: f32, %y: f32, %z: f32):
        %p = arith.mulf %x, %y : f32
        %s = arith.addf %z, %p : f32
        linalg.yield %s : f32
      }} -> {types[2]}
      return
    }}"""


def test_implicit_gemm():
    forms = itertools.product(
        ["nhwc", "nchw", "chwn"], ["yxcf", "fcyx", "fyxc", "cfyx", "yxfc"], ["nhwf", "nfhw", "fhwn"]
    )
    text = "\n".join(convolution(number, *form) for number, form in enumerate(forms))
    module = ir.Module.parse(text)
    for found, op in zip(explained(text), inner_ops(module, "linalg.generic"), strict=True):
        details = iree_codegen.get_igemm_generic_conv_details(op)
        assert found["igemm"] == {
            "conv_to_igemm_dim_map": [details.conv_to_igemm_dim_map[loop] for loop in range(7)],
            "filter_reassoc_indices": details.filter_reassoc_indices,
            "igemm_contraction_maps": [str(each.value) for each in details.igemm_contraction_maps],
            "igemm_loop_bounds": details.igemm_loop_bounds,
            "igemm_loop_iterators": [each.value for each in details.igemm_loop_iterators],
            "im2col_output_perm": details.im2col_output_perm,
            "is_output_channel_first": details.is_output_channel_first,
        }


def test_attention_dims():
    text = (HERE / "inputs/programs.mlir").read_text()
    (found,) = (op["attention"] for op in explained(text) if "attention" in op)
    module = ir.Module.parse(text)
    maps = inner_ops(module, "iree_linalg_ext.attention")[0].attributes["indexing_maps"]
    details = iree_codegen.get_attention_op_detail(*(maps[i].value for i in (0, 1, 2, 4)))
    assert found == {key: getattr(details, key) for key in found} and len(found) == 6


def test_scaled_contraction_dims():
    text = """
    !x = tensor<2x4x4x32xf4E2M1FN>
    !s = tensor<2x4x4xf8E8M0FNU>
    func.func @f(%x: !x, %s: !s, %c: tensor<2x4x4xf32>) {
      %d = linalg.generic {iterator_types = ["reduction", "parallel", "parallel", "parallel", "reduction"],
          indexing_maps = [affine_map<(i, b, n, m, k) -> (b, m, k, i)>, affine_map<(i, b, n, m, k) -> (b, n, k, i)>,
            affine_map<(i, b, n, m, k) -> (b, m, k)>, affine_map<(i, b, n, m, k) -> (b, n, k)>, affine_map<(i, b, n, m, k) -> (b, m, n)>]}
          ins(%x, %x, %s, %s : !x, !x, !s, !s) outs(%c : tensor<2x4x4xf32>) {
      ^bb0(%a: f4E2M1FN, %b: f4E2M1FN, %sa: f8E8M0FNU, %sb: f8E8M0FNU, %z: f32):
        %u = arith.scaling_extf %a, %sa : f4E2M1FN, f8E8M0FNU to f32
        %v = arith.scaling_extf %b, %sb : f4E2M1FN, f8E8M0FNU to f32
        %p = arith.mulf %u, %v : f32
        %t = arith.addf %z, %p : f32
        linalg.yield %t : f32
      } -> tensor<2x4x4xf32>
      return
    }"""
    found = explained(text)[0]["scaled_contraction"]
    module = ir.Module.parse(text)
    dims = iree_codegen.infer_scaled_contraction_dimensions(inner_ops(module, "linalg.generic")[0])
    assert found == {key: getattr(dims, key) for key in ("batch", "m", "n", "k", "kB")}
    assert explained(text.replace("mulf", "subf")) == []


@pytest.mark.parametrize(
    ("rows", "columns", "depth", "down", "across"),
    [(16, 128, 16, 1, 8), (16, 128, 48, 1, 8), (48, 32, 16, 3, 1), (48, 32, 64, 3, 1)],
)
def test_both_refuse_the_same_copies(rows, columns, depth, down, across):
    a, b, c = (whole_numbers(shape, "f16") for shape in ((96, 192), (192, 256), (96, 256)))
    info = f"""{{compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
        promote_operands = [0, 1], workgroup = [{rows}, {columns}, 0], reduction = [0, 0, {depth}],
        subgroup_basis = [[{down}, {across}, 1], [0, 1, 2]]}}>,
      translation_info = #iree_codegen.translation_info<pipeline = LLVMGPUVectorDistribute
        workgroup_size = [{64 * down * across}, 1, 1] subgroup_size = 64>>}}"""
    text = on_tensors("linalg.matmul", [a, b], c.astype("f"), info)
    flags = (
        "--iree-hal-target-device=hip",
        "--iree-hip-target=gfx942",
        "--compile-to=executable-targets",
    )
    theirs = subprocess.run(
        [TOOLS / "iree-compile", "-", *flags], input=text, capture_output=True, text=True
    )
    ours = heddle("check", "-", "--target", "gfx942", stdin=text, status=theirs.returncode)
    assert (
        ("unsupported number of elements" in theirs.stderr)
        == ("evenly" in ours.stderr)
        == (depth > 16)
    )


def data_tiled(arrays, maps, body, target, lanes, instructions):
    """IREE's packing of a product's operands, its inner_tiled, and its unpacking of the result."""
    attributes = generic(maps, "kl" if "l" in maps else "k")
    listed = attributes[attributes.index("[") : attributes.index("]") + 1]
    elements = ", ".join(type_of(array).rpartition("x")[2][:-1] for array in arrays)
    kind, loops = ("scaled_matmul", "?, ?, ?, 32") if "l" in maps else ("matmul", "?, ?, ?")
    plain = list(map(type_of, arrays))
    encoded = [
        f"""{each[:-1]}, #iree_encoding.encoding<operand_index = {i}, op_type = {kind},
          element_types = [{elements}], user_indexing_maps = {listed}, iteration_sizes = [{loops}]>>"""
        for i, each in enumerate(plain)
    ]
    packs = (
        f"%e{i} = iree_encoding.set_encoding %x{i} : {plain[i]} -> {each}"
        for i, each in enumerate(encoded)
    )
    last = len(arrays) - 1
    text = f"""
    func.func @f({", ".join(f"%x{i}: {each}" for i, each in enumerate(plain))}) -> {plain[-1]} attributes {{
        hal.executable.target = #hal.executable.target<"rocm", "rocm-hsaco-fb", {{
          iree.encoding.resolver = #iree_gpu.gpu_encoding_resolver<>,
          iree_codegen.target_info = #iree_gpu.target<arch = "{target}", features = "", wgp = <
            compute = fp32, storage = b32, subgroup = shuffle, {instructions}, subgroup_size_choices = [{lanes}],
            max_workgroup_sizes = [1024, 1024, 1024], max_thread_count_per_workgroup = 1024,
            max_workgroup_memory_bytes = 65536, max_workgroup_counts = [65535, 65535, 65535],
            max_load_instruction_bits = 128, simds_per_wgp = 4, vgpr_space_bits = 4096>>}}>}} {{
      {" ".join(packs)}
      %d = linalg.generic {attributes} ins({", ".join(f"%e{i}" for i in range(last))} : {", ".join(encoded[:-1])})
          outs(%e{last} : {encoded[-1]}) {body} -> {encoded[-1]}
      %r = iree_encoding.unset_encoding %d : {encoded[-1]} -> {plain[-1]}
      return %r : {plain[-1]}
    }}"""
    passes = "--pass-pipeline=builtin.module(func.func(iree-codegen-materialize-device-encoding))"
    text = tool("iree-opt", passes, stdin=text)
    assert "data_tiled" in text
    return text.replace("attributes {", 'attributes {heddle.run_on = "host", ')


@pytest.mark.parametrize(
    ("target", "lanes", "intrinsic"),
    [("gfx942", 64, "MFMA_F32_32x32x8_F16"), ("gfx1100", 32, "WMMAR3_F32_16x16x16_F16")],
)
def test_data_tiled_operands_are_read_in_irees_order(target, lanes, intrinsic):
    a, b = whole_numbers((150, 40), "f16"), whole_numbers((140, 40), "f16")
    c = whole_numbers((150, 140))
    text = data_tiled([a, b, c], "ik,jk->ij", MULTIPLY_ADD, target, lanes, f"mma = [<{intrinsic}>]")
    assert "subgroups_" in text
    assert_array_equal(call(text, a, b, c, target=target), a.astype(float) @ b.T + c)


def test_data_tiled_scales_are_read_in_irees_order():
    arrays, expected = scaled_operands(70, 50, 20)
    instructions = """scaled_mma = [<intrinsic = MFMA_SCALE_F32_16x16x128_B32,
        lhs_elem_type = f4E2M1FN, rhs_elem_type = f4E2M1FN, acc_elem_type = f32>]"""
    text = data_tiled(arrays, SCALED_MAPS, SCALED_BODY, "gfx950", 64, instructions)
    assert_array_equal(call(text, *arrays, target="gfx950"), expected)
