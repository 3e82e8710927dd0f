"""iree_linalg_ext's two attention ops, against NumPy."""

import numpy as np
import pytest
from calling import Failure, call, type_of, whole_numbers
from numpy.testing import assert_allclose

SAME = "iree_linalg_ext.yield %score : f32"


def attention(arrays, maps, outputs=1, region=SAME, attributes="", function="", dynamic=False):
    """@f(q, k, v, any mask, outputs...), with a scale of 1/8."""
    types = [type_of(array, dynamic=dynamic) for array in arrays]
    names = [f"%x{i}" for i in range(len(arrays))]
    parameters = ", ".join(f"{name}: {each}" for name, each in zip(names, types, strict=True))
    names.insert(3, "%scale")
    types.insert(3, "f32")
    listed = ", ".join(f"affine_map<(b, m, h, k, n) -> ({', '.join(x)})>" for x in maps.split(","))
    results = ", ".join(types[-outputs:])
    return f"""
func.func @f({parameters}) -> ({results}) {function} {{
  %scale = arith.constant 0.125 : f32
  %r:{outputs} = iree_linalg_ext.{"attention" if outputs == 1 else "online_attention"}
      {{indexing_maps = [{listed}]{attributes}}}
      ins({", ".join(names[:-outputs])} : {", ".join(types[:-outputs])})
      outs({", ".join(names[-outputs:])} : {results}) {{
  ^bb0(%score: f32):
    {region}
  }} -> {results}
  return {", ".join(f"%r#{i}" for i in range(outputs))} : {results}
}}"""


def operands(element="f16", head=24):
    shapes = (2, 70, head), (2, 90, head), (2, 90, 40)
    return [whole_numbers(shape, element, most=2) for shape in shapes]


def scores(q, k):
    return np.einsum("bmh,bkh->bmk", q.astype(float), k.astype(float)) / 8


def attend(score, v):
    weights = np.exp(score - score.max(axis=2, keepdims=True))
    return weights / weights.sum(axis=2, keepdims=True) @ v.astype(float)


@pytest.mark.parametrize(("element", "dynamic"), [("f16", False), ("f16", True), ("f32", False)])
def test_plain(device, element, dynamic):
    q, k, v = operands(element)
    out = np.zeros((2, 70, 40), np.float32)
    text = attention([q, k, v, out], "bmh,bkh,bkn,,bmn", dynamic=dynamic)
    assert_allclose(call(text, q, k, v, out, device=device), attend(scores(q, k), v), atol=2e-3)


def test_a_single_query_needs_no_loop(device):
    q, k, v = operands()
    arrays = [q[:, 0].copy(), k, v, np.zeros((2, 40), np.float32)]
    text = attention(arrays, "bh,bkh,bkn,,bn").replace("(b, m, h,", "(b, h,")
    assert_allclose(call(text, *arrays, device=device), attend(scores(q, k), v)[:, 0], atol=2e-3)


def test_mask_region_and_transposed_values(device):
    q, k, v = operands()
    seen, out = np.tri(70, 90, -1, dtype=bool), np.zeros((2, 70, 40), np.float16)
    arrays = [q, k, v.transpose(0, 2, 1), seen, out]
    capped = "%capped = math.tanh %score : f32\n iree_linalg_ext.yield %capped : f32"
    got = call(attention(arrays, "bmh,bkh,bnk,,mk,bmn", region=capped), *arrays, device=device)
    expected = attend(np.where(seen, np.tanh(scores(q, k)), -np.inf)[:, 1:], v)
    assert_allclose(got[:, 1:], expected, atol=3e-3)
    assert not got[:, 0].any(), "a row that sees no key gives zeros"


def test_online_attention_carries_on_where_it_stopped(device):
    q, k, v = operands()
    state = [
        np.zeros((2, 70, 40), np.float32),
        *(np.full((2, 70), x, np.float32) for x in (-1e30, 0)),
    ]
    for half in slice(0, 45), slice(45, 90):
        arrays = [q, k[:, half], v[:, half], *(each.copy() for each in state)]
        state = call(attention(arrays, "bmh,bkh,bkn,,bmn,bm,bm", 3), *arrays, device=device)
    assert_allclose(state[0] / state[2][..., None], attend(scores(q, k), v), atol=2e-3)


MFMA = "mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16{}>"


@pytest.mark.parametrize(
    "kind", [MFMA.format(""), MFMA.format(", col_major = true"), "thread = [0, 0, 4, 4]"]
)
def test_with_a_config(kind):
    def product(basis):
        return f"{{lowering_config = #iree_gpu.lowering_config<{{{kind}, subgroup_basis = [[1, 2, 1, 1, 1], {basis}]}}>}}"

    config = f""",
      decomposition_config = {{qk_attrs = {product([0, 1, 2, 3])}, pv_attrs = {product([0, 1, 3, 4])}}},
      lowering_config = #iree_gpu.lowering_config<{{promote_operands = [0, 1, 2],
          reduction = [0, 0, 0, 32, 0], workgroup = [1, 32, 0, 0, 32]}}>"""
    function = """attributes {translation_info = #iree_codegen.translation_info<
      pipeline = LLVMGPUVectorDistribute workgroup_size = [128, 1, 1] subgroup_size = 64>}"""
    q, k, v = (whole_numbers((1, 64, 32), "f16", seed, most=2) for seed in range(3))
    text = attention([q, k, v, q], "bmh,bkh,bkn,,bmn", attributes=config, function=function)
    got = call(text, q, k, v, q.copy(), target="gfx942", sanitize=True)
    assert_allclose(got, attend(scores(q, k), v), atol=3e-3)


def test_integers_are_refused():
    arrays = [*operands("i8"), np.zeros((2, 70, 40), np.float32)]
    with pytest.raises(Failure, match=r"have to be floats \[unsupported\]"):
        call(attention(arrays, "bmh,bkh,bkn,,bmn"), *arrays)
