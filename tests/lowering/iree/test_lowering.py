"""IREE's ops, run on the CPU device."""

import json
import re

import numpy as np
import pytest
from calling import call
from catalogue import explain, intrinsics
from harness import heddle
from one_instruction import Case, Product, in_lanes, kernels, to_bytes, wrong_results

IN_IREE = [
    entry
    for entry in intrinsics("MFMA", "virtual MFMA", "scaled MFMA", "WMMAR3", "WMMAR4", "WMMA")
    if "value" in entry
]
TARGETS = sorted({entry["targets"][0] for entry in IN_IREE})


def run(cases, target):
    return wrong_results(cases, "--device", "cpu", "--target", target)


def one_lane(product, option=""):
    """One instruction, as an inner_tiled with no loops."""
    name, family = product.entry["name"], product.entry["family"]
    kind = f"{'virtual_' * (family == 'virtual MFMA')}mma_layout<{name}{option}>"
    inputs = ["A", "B"]
    if family == "scaled MFMA":
        inputs += ["A_scale", "B_scale"]
        name = f"MFMA_SCALE_F32_{name.split('_')[3]}_B32"
        kind = f"scaled_mma_layout<intrinsic = {name}, lhs_elem_type = {product.types['A']}, rhs_elem_type = {product.types['B']}, acc_elem_type = f32{option}>"
    return product.case(f"""
      %d = iree_codegen.inner_tiled ins({", ".join(f"%{x.lower()}" for x in inputs)}) outs(%c) {{
        indexing_maps = [{", ".join(["affine_map<() -> ()>"] * (len(inputs) + 1))}], iterator_types = [],
        kind = #iree_gpu.{kind}, semantics = #iree_gpu.mma_semantics<distributed = true, opaque = false>
      }} : {", ".join(map(product.vector, inputs))} into {product.vector("C")}""")


@pytest.mark.parametrize("target", TARGETS)
def test_every_intrinsic_through_inner_tiled(target):
    names = [entry["name"] for entry in IN_IREE if entry["targets"][0] == target]
    assert run([one_lane(Product(name)) for name in names], target) == []


def test_a_virtual_intrinsic_compiles_to_its_base():
    entries = [explain(entry["name"]) for entry in intrinsics("virtual MFMA")]
    source = kernels([one_lane(Product(entry["name"])) for entry in entries])
    isa = heddle("compile", "-", "--emit", "isa", "--target", "gfx942", stdin=source).stdout
    issues = [[e["mnemonic"]] * (e["k"] // explain(e["base_intrinsic"])["k"]) for e in entries]
    assert re.findall(r"v_mfma\w+", isa) == sum(issues, [])


def test_col_major_transposes_the_sum():
    cases = []
    for name in "MFMA_F32_32x32x16_F8E5M2_F8E4M3FN", "MFMA_SCALE_F32_16x16x128_B32":
        product = Product(name)
        flags = "--col-major", "--format", "json"
        product.entry = json.loads(heddle("explain", name, *flags).stdout)
        assert product.entry["lanes"]["C"][1][0] == [1, 0]
        cases.append(one_lane(product, ", col_major = true"))
    assert run(cases, "gfx950") == []


def test_mma_sync_takes_a_in_irees_order():
    product = Product("NV_MMA_SYNC_F32_16x8x16_F16")
    case = one_lane(product)
    along_k_first = np.array(product.entry["lanes"]["A"])[:, [0, 1, 4, 5, 2, 3, 6, 7]]
    values = in_lanes(product.matrices["A"], along_k_first)
    case.inputs["a"] = product.vector("A"), to_bytes(values, "f16")
    assert run([case], "sm_80") == []


def test_a_scaled_mfma_takes_fp8_in_irees_order():
    cases = []
    for shape, inputs in ("16x16x128", "F8E4M3FN_F4E2M1FN"), ("32x32x64", "F8E5M2_F8E4M3FN"):
        product = Product(f"MFMA_SCALE_F32_{shape}_{inputs}")
        product.entry = product.entry | {"lanes": explain(f"MFMA_SCALE_F32_{shape}_B32")["lanes"]}
        cases.append(one_lane(product))
    assert run(cases, "gfx950") == []
    heddle("compile", "-", "--emit", "isa", "--target", "gfx950", stdin=kernels(cases))


def test_outer_loops_are_unrolled():
    lanes = explain("MFMA_F32_16x16x4_F32")["lanes"]
    random = np.random.default_rng(0)
    a, b = random.integers(-9, 9, (2, 3, 16, 4)), random.integers(-9, 9, (3, 4, 16))
    sums = np.einsum("mkij,kjl->mil", a, b)

    def tiles(matrices, operand):
        return np.hstack([in_lanes(matrix, lanes[operand]) for matrix in matrices])

    inputs = {
        "a": ("vector<6xf32>", to_bytes(tiles(a.reshape(6, 16, 4), "A"), "f32")),
        "b": ("vector<3xf32>", to_bytes(tiles(b, "B"), "f32")),
    }
    body = """%x = vector.shape_cast %a : vector<6xf32> to vector<2x3x1xf32>
      %y = vector.shape_cast %b : vector<3xf32> to vector<3x1xf32>
      %zero = arith.constant dense<0.0> : vector<2x4xf32>
      %sum = iree_codegen.inner_tiled ins(%x, %y) outs(%zero) {
        indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>],
        iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>],
        kind = #iree_gpu.mma_layout<MFMA_F32_16x16x4_F32>
      } : vector<2x3x1xf32>, vector<3x1xf32> into vector<2x4xf32>
      %d = vector.shape_cast %sum : vector<2x4xf32> to vector<8xf32>"""
    assert run([Case("tiles", inputs, body, "vector<8xf32>", tiles(sums, "C"))], "gfx942") == []


@pytest.mark.parametrize(
    "target, is_direct", [("gfx950", True), ("gfx942", True), ("gfx90a", False)]
)
def test_a_gather_into_shared_memory(target, is_direct):
    """Each lane's bytes are a row of the table. After the barrier, it reads a column."""
    table = np.random.default_rng(0).integers(-999, 999, (64, 256))
    rows, shared = [41, 7], "memref<2x256xi32, #gpu.address_space<workgroup>>"
    body = f"""%bytes = memref.collapse_shape %in [[0, 1]] : memref<64x1024xi8> into memref<65536xi8>
      %table = memref.view %bytes[%first][] : memref<65536xi8> to memref<64x256xi32>
      %rows = arith.constant dense<{rows}> : vector<2xi32>
      %shared = memref.get_global @shared : {shared}
      iree_gpu.coalesced_gather_dma %table[%rows] into %shared lane(%thread)
        : memref<64x256xi32>, vector<2xi32>, {shared}, index
      %d = iree_gpu.barrier_region {{
        %column = affine.apply affine_map<(lane) -> (255 - 3 * lane)>(%thread)
        %second = arith.constant 1 : index
        %x = memref.load %shared[%first, %column] : {shared}
        %y = memref.load %shared[%second, %column] : {shared}
        %both = vector.from_elements %x, %y : vector<2xi32>
        iree_gpu.yield %both : vector<2xi32>
      }} : vector<2xi32>"""
    case = Case(
        "gather",
        {"unused": ("vector<256xi32>", to_bytes(table, "i32"))},
        body,
        "vector<2xi32>",
        table[rows][:, 255 - 3 * np.arange(64)].T,
        declarations=f'memref.global "private" @shared : {shared}',
    )
    assert wrong_results([case], "--device", "cpu", "--target", target, "--sanitize") == []
    isa = heddle("compile", "-", "--emit", "isa", "--target", target, stdin=kernels([case])).stdout
    assert ("global_load_lds" in isa) == is_direct


def test_a_loop_over_workgroups_becomes_the_grid(device):
    text = """
func.func @f(%x: memref<2x3x4x5x32xi64>) {
  scf.forall (%a, %b, %c, %d) in (2, 3, 4, 5) {
    scf.forall (%e) in (32) {
      %id = gpu.block_id x
      %number = arith.index_cast %id : index to i64
      memref.store %number, %x[%a, %b, %c, %d, %e] : memref<2x3x4x5x32xi64>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#iree_codegen.workgroup_mapping<z:1>, #iree_codegen.workgroup_mapping<z>,
                #iree_codegen.workgroup_mapping<y>, #iree_codegen.workgroup_mapping<x>]}
  return
}"""
    x = np.zeros((2, 3, 4, 5, 32), np.int64)
    call(text, x, device=device)
    assert (x == np.arange(120).reshape(2, 3, 4, 5, 1)).all()
