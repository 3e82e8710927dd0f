"""Each rule of IREE's attributes and ops, broken once."""

import pytest
from harness import heddle

ATTRIBUTES = {
    "#iree_gpu.mma_layout<MFMA_F32_16x16x16_F61>": "did you mean 'MFMA_F32_16x16x16_F16'",
    "#iree_gpu.mma_layout<VMFMA_F32_16x16x32_F16>": "unknown intrinsic",
    "#iree_gpu.lowering_confg<{}>": "did you mean 'lowering_config'",
    "#iree_gpu.pipeline_options<prefetch_num_stage = 2>": "did you mean 'prefetch_num_stages'",
    "#iree_gpu.mma_semantics<opaque = true>": "needs 'distributed'",
    "#iree_gpu.mma_semantics<opaque = true, opaque = true>": "given twice",
    "#iree_gpu.expand_dims<[[0], [2, 1]], output_shape = [?, ?, 4]>": "in order",
    "#iree_gpu.expand_dims<[[0, 1]], output_shape = [?, ?]>": "at most one part",
    "#iree_gpu.conditional_transpose<0, 4>": "at least 1",
    "#iree_gpu.data_tiled_mma_layout<intrinsic = MFMA_F32_16x16x4_F32, subgroups_m = 0>": "1 to 1024",
    "#iree_gpu.target_wgp<compute = fp33>": "unknown flag 'fp33'",
    "#iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuze>": "did you mean 'LLVMGPUTileAndFuse'",
    "#iree_codegen.translation_info<pipeline = None codegen_spec = @s>": "only the pipeline Transform",
    "#iree_codegen.translation_info<pipeline = None workgroup_size = [1, 2, 3, 4]>": "at most 3",
    "#iree_codegen.translation_info<pipeline = None workgroup_size = [0]>": "at least 1",
    "#iree_codegen.translation_info<pipeline = None subgroup_size = -2>": "negative",
    "#iree_codegen.compilation_info<lowering_config = 1, translation_info = 2>": "has to be a #iree",
    '#iree_codegen.lowering_config<tile_sizes = [["a"]]>': "list of integers",
    "#iree_codegen.denormal_fp_math<flush>": "expected none, preserve-sign, positive-zero",
    "#iree_codegen.workgroup_mapping<y:2>": "a part of z",
}


def inner_tiled(a="vector<2x4xf16>", maps="#k, #k, #none", more="", distributed="true"):
    return (
        f"%a: {a}, %b: vector<2x4xf16>, %c: vector<4xf32>",
        f"""iree_codegen.inner_tiled ins(%a, %b) outs(%c) {{indexing_maps = [{maps}], {more}
          iterator_types = [#linalg.iterator_type<reduction>], kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
          semantics = #iree_gpu.mma_semantics<distributed = {distributed}, opaque = false>
        }} : {a}, vector<2x4xf16> into vector<4xf32>""",
    )


def gather(source, indices, init):
    return (
        f"%s: {source}, %i: {indices}, %d: {init}, %l: index",
        f"iree_gpu.coalesced_gather_dma %s[%i] into %d lane(%l) : {source}, {indices}, {init}, index",
    )


def attention(k, maps):
    return (
        f"%x: memref<4x4xf16>, %k: {k}, %s: f16",
        f"""iree_linalg_ext.attention {{indexing_maps = [{maps}]}}
          ins(%x, %k, %x, %s : memref<4x4xf16>, {k}, memref<4x4xf16>, f16) outs(%x : memref<4x4xf16>)""",
    )


LAYOUT = "layout(<bindings = [<storage_buffer>]>)"
BINDING = "!iree_tensor_ext.dispatch.tensor<readonly:tensor<4xf32>>"
OPS = {
    "2 indexing maps": inner_tiled(maps="#k, #k"),
    "to take 1 loops": inner_tiled(maps="#two, #k, #none"),
    "no inner tile in operand 2": inner_tiled(maps="#k, #k, #k"),
    "different, whole loops": inner_tiled(maps="affine_map<(k) -> (2 * k)>, #k, #none"),
    "static inner tile": inner_tiled(a="tensor<2x?xf16>"),
    "the sizes 3 and, in operand 1, 2": inner_tiled(a="vector<3x4xf16>"),
    "1 permutations": inner_tiled(more="permutations = [array<i64: 0>],"),
    "permutation 1 to reorder": inner_tiled(
        more="permutations = [array<i64: 0>, array<i64: 1>, array<i64: 0>],"
    ),
    "takes 'f16'": inner_tiled(a="vector<2x4xbf16>"),
    "inner tile of 2x2 in operand 0": inner_tiled(a="vector<2x2x2xf16>"),
    "a subgroup of MFMA_F32_16x16x16_F16 it is 16x16": inner_tiled(distributed="false"),
    "both tensors or both memrefs": gather("tensor<9x4xf32>", "vector<2xi32>", "memref<2x4xf32>"),
    "static list of i32 or index": gather("memref<9x4xf32>", "vector<2xi64>", "memref<2x4xf32>"),
    "has 3 indices": gather("memref<9x4xf32>", "vector<3xi32>", "memref<2x4xf32>"),
    "copies dimension 1 whole": gather("memref<9x8xf32>", "vector<2xi32>", "memref<2x4xf32>"),
    "may exceed the next": gather("memref<9xf32>", "vector<2xi32>", "memref<2x4xf32>"),
    "5 operands, but 1 indexing maps": attention("memref<4x4xf16>", "#two"),
    "gives loop d1 the sizes 4 and": attention(
        "memref<4x5xf16>", "#two, #two, #two, affine_map<(a, b) -> ()>, #two"
    ),
    "either tensors or vectors": (
        "%a: tensor<2xi8>, %b: vector<2xi8>",
        "iree_gpu.value_barrier %a, %b : tensor<2xi8>, vector<2xi8>",
    ),
    "block arguments": ("%a: i8", "iree_gpu.barrier_region ins(%a : i8) { ^bb0(%x: i16): }"),
    "yielded values": ("%a: i8", "iree_gpu.barrier_region { iree_gpu.yield %a : i8 } : i16"),
    "expects parent op": ("", "scf.execute_region { iree_gpu.yield }"),
    "asks for binding 1": ("", f"hal.interface.binding.subspan {LAYOUT} binding(1) : memref<4xi8>"),
    "1 dynamic dimensions": (
        "",
        f"hal.interface.binding.subspan {LAYOUT} binding(0) : memref<?xi8>",
    ),
    "asks for constant 0": ("", f"hal.interface.constant.load {LAYOUT} ordinal(0) : i32"),
    "expected 1 offset": (
        f"%b: {BINDING}",
        f"iree_tensor_ext.dispatch.tensor.load %b, offsets = [], sizes = [4], strides = [1] : {BINDING} -> tensor<4xf32>",
    ),
    "differ in shape": (
        "%m: memref<4xi8>",
        "iree_codegen.load_from_buffer %m : memref<4xi8> -> tensor<5xi8>",
    ),
}


def errors_of(text):
    return heddle("check", "-", stdin=text, status=1).stderr


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_attribute(attribute):
    assert ATTRIBUTES[attribute] in errors_of(f"module attributes {{a.b = {attribute}}} {{}}")


@pytest.mark.parametrize("message", OPS)
def test_op(message):
    arguments, op = OPS[message]
    assert message in errors_of(f"""
      #k = affine_map<(k) -> (k)>
      #none = affine_map<(k) -> ()>
      #two = affine_map<(a, b) -> (a, b)>
      func.func @f({arguments}) {{
        {op}
        return
      }}""")


@pytest.mark.parametrize(
    ("op", "wanted"),
    [
        ('"hal.executable.variant"() <{sym_name = "v", target = 1}> ({^b:}) : () -> ()', "executable.target"),
        ('"hal.executable.export"() <{sym_name = "e", layout = 1}> ({}) : () -> ()', "pipeline.layout"),
    ],
)  # fmt: skip
def test_the_generic_form_is_held_to_the_same_attributes(op, wanted):
    text = f'"hal.executable"() <{{sym_name = "x"}}> ({{\n{op}\n}}) : () -> ()'
    assert f"that is a #hal.{wanted}" in errors_of(text)
