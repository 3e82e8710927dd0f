"""Each rule for a lowering config: where it is reported, what it says, and that its fix works."""

import json

import pytest
from harness import heddle

MFMA = "#iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>"
TILE_AND_FUSE = f"""// TARGET: gfx942
#config = #iree_gpu.lowering_config<{{mma_kind = {MFMA},
  workgroup = [64, 128, 0], subgroup = [2, 4, 0], reduction = [0, 0, 4], promote_operands = [0, 1]}}>
#info = #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [256, 1, 1] subgroup_size = 64>
func.func @f(%a: tensor<384x1024xf16>, %b: tensor<1024x256xf16>, %c: tensor<384x256xf32>) attributes {{translation_info = #info}} {{
  %d = linalg.matmul {{lowering_config = #config}} ins(%a, %b : tensor<384x1024xf16>, tensor<1024x256xf16>)
      outs(%c : tensor<384x256xf32>) -> tensor<384x256xf32>
  return
}}
"""
VECTOR_DISTRIBUTE = (
    TILE_AND_FUSE.replace("TileAndFuse", "VectorDistribute")
    .replace("subgroup = [2, 4, 0]", "subgroup_basis = [[2, 2, 1], [0, 1, 2]]")
    .replace("[0, 0, 4]", "[0, 0, 64]")
)
ATTENTION = f"""// TARGET: gfx942
#qk = #iree_gpu.lowering_config<{{mma_kind = {MFMA}, subgroup_basis = [[4, 1, 1, 1], [0, 1, 2]]}}>
#pv = #iree_gpu.lowering_config<{{subgroup_basis = [[4, 1, 1, 1], [0, 2, 3]], mma_kind = {MFMA}}}>
#config = #iree_gpu.lowering_config<{{workgroup = [128, 0, 0, 64], reduction = [0, 0, 32, 0], promote_operands = [0, 1, 2]}}>
#info = #iree_codegen.translation_info<pipeline = LLVMGPUVectorDistribute workgroup_size = [256] subgroup_size = 64>
!t = tensor<1024x64xf16>
func.func @f(%x: !t, %scale: f16) attributes {{translation_info = #info}} {{
  %o = iree_linalg_ext.attention {{
      indexing_maps = [affine_map<(m, a, b, n) -> (m, a)>, affine_map<(m, a, b, n) -> (b, a)>,
        affine_map<(m, a, b, n) -> (b, n)>, affine_map<(m, a, b, n) -> ()>, affine_map<(m, a, b, n) -> (m, n)>],
      lowering_config = #config,
      decomposition_config = {{qk_attrs = {{lowering_config = #qk}}, pv_attrs = {{lowering_config = #pv}}}}}}
      ins(%x, %x, %x, %scale : !t, !t, !t, f16) outs(%x : !t) -> !t
  return
}}
"""


def findings(text):
    done = heddle("check", "-", "--format", "json", stdin=text, status=None)
    return json.loads(done.stdout)["diagnostics"]


def span(text, place):
    def offset(line, column):
        return sum(len(each) + 1 for each in text.split("\n")[: line - 1]) + column - 1

    return slice(
        offset(place["line"], place["column"]), offset(place["end_line"], place["end_column"])
    )


@pytest.mark.parametrize("text", [TILE_AND_FUSE, VECTOR_DISTRIBUTE, ATTENTION], ids=range(3))
def test_a_good_config_is_left_alone(text):
    assert findings(text) == []


T, V, A = TILE_AND_FUSE, VECTOR_DISTRIBUTE, ATTENTION
THREADS = T.replace(f"mma_kind = {MFMA},", "").replace("subgroup = [2, 4, 0]", "thread = [4, 8, 0]")
STORING = T.replace(
    "  return",
    """  %m = memref.alloc() : memref<4xindex, #gpu.address_space<workgroup>>
  scf.forall (%i) in (4) {
    memref.store %i, %m[%i] : memref<4xindex, #gpu.address_space<workgroup>>
  } {mapping = [#gpu.thread<x>]}
  return""",
)
ERROR, WARNING = "error lowering-config", "warning lowering-config"
SHARED, LIMIT = "error shared-memory-limit", "error launch-limit"
# The text to break, what to change and into what, the finding, the text that it blames, and its fix.
# fmt: off
BROKEN = {
    "64×256×2 + 256×128×2 = 98304 bytes, but gfx942 has 65536": (T, "[0, 0, 4]", "[0, 0, 16]", SHARED, "[0, 0, 16]", "[0, 0, 8]"),
    "64×256×2 + 256×128×2 = 98304": (V, "[0, 0, 64]", "[0, 0, 256]", SHARED, "[0, 0, 256]", "[0, 0, 128]"),
    "512×64×2 + 512×64×2 = 131072": (A, "[0, 0, 32, 0]", "[0, 0, 512, 0]", SHARED, "[0, 0, 512, 0]", "[0, 0, 256, 0]"),
    "gfx942 does not have MFMA_F32_16x16x32_F16": (T, "x16_F16", "x32_F16", "error intrinsic-target", MFMA.replace("x16_", "x32_"), MFMA),
    "takes A as bf16, but here it is f16": (T, "_F16>", "_BF16>", ERROR, MFMA.replace("_F16", "_BF16"), MFMA),
    "takes C as f32, but here it is f64": (T, "xf32", "xf64", ERROR, MFMA, None),
    "72 along m (d0) is no multiple of 2 to a subgroup × 16 = 32": (T, "[64, 128, 0]", "[72, 128, 0]", ERROR, "[72, 128, 0]", "[64, 128, 0]"),
    "48 along m (d0) is no multiple of 2 subgroups × 16 = 32": (V, "[64, 128, 0]", "[48, 128, 0]", ERROR, "[48, 128, 0]", "[32, 128, 0]"),
    "4 along k (d2) is no multiple of the instruction's 16": (V, "[0, 0, 64]", "[0, 0, 4]", ERROR, "[0, 0, 4]", "[0, 0, 16]"),
    "3 instructions × 16 = 48 along k (d2) does not divide the loop's 1024": (T, "[0, 0, 4]", "[0, 0, 3]", ERROR, "[0, 0, 3]", "[0, 0, 2]"),
    "2×2 subgroups × 64 lanes = 256 threads, but workgroup_size gives 128": (T, "[256, 1, 1]", "[64, 2, 1]", ERROR, "[64, 2, 1]", "[256, 1, 1]"),
    "4×8 subgroups × 64 lanes = 2048 threads, but gfx942 allows 1024": (T, "[2, 4, 0]", "[1, 1, 0]", LIMIT, "[1, 1, 0]", None),
    "has 2048 threads, but gfx942 allows 1024": (T, "[256, 1, 1]", "[256, 8, 1]", LIMIT, "[256, 8, 1]", None),
    "runs on 64 lanes, but subgroup_size is 32": (T, "subgroup_size = 64", "subgroup_size = 32", ERROR, "32", "64"),
    "subgroups of 64 lanes, not 32": (THREADS, "subgroup_size = 64", "subgroup_size = 32", WARNING, "32", "64"),
    "'workgroup' tiles k (d2) by 16": (V, "[64, 128, 0]", "[64, 128, 16]", ERROR, "[64, 128, 16]", "[64, 128, 0]"),
    "'reduction' tiles m (d0) by 1": (V, "[0, 0, 64]", "[1, 0, 64]", ERROR, "[1, 0, 64]", "[0, 0, 64]"),
    "has 4 entries, but the op has 3 loops": (V, "[0, 0, 64]", "[0, 0, 64, 0]", ERROR, "[0, 0, 64, 0]", "[0, 0, 64]"),
    "none of them negative": (T, "[0, 0, 4]", "[0, 0, -4]", ERROR, "[0, 0, -4]", None),
    "names operand 3": (T, "[0, 1]}", "[0, 3]}", ERROR, "[0, 3]", None),
    "one entry for each of the 2": (T, "[0, 1]}", "[0, 1], promotion_types = []}", ERROR, "[]", None),
    "cannot be combined with 'subgroup'": (T, "[0, 1]}", "[0, 1], thread = [1, 1]}", ERROR, "[1, 1]", None),
    "needs 'subgroup' too": (T, "subgroup = [", "lane = [", ERROR, "[2, 4, 0]", None),
    "whole instructions of 16": (T, "[0, 1]}", "[0, 1], padding = [64, 128, 8]}", ERROR, "[64, 128, 8]", None),
    "needs a 'subgroup_basis'": (V, "subgroup_basis = [[2, 2, 1], [0, 1, 2]],", "", ERROR, None, None),
    "a different position": (V, "[0, 1, 2]]", "[0, 0, 2]]", ERROR, "[[2, 2, 1], [0, 0, 2]]", None),
    "maps 2 loops, but the op has 3": (V, "[0, 1, 2]]", "[0, 1]]", ERROR, "[[2, 2, 1], [0, 1]]", None),
    "8×16×1 = 128 lanes, but a subgroup has 64": (V, "[0, 1]}", "[0, 1], lane_basis = [[8, 16, 1], [0, 1, 2]]}", ERROR, None, None),
    "one accumulator layout": (A, f"{MFMA}}}", "#iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>}", ERROR, None, None),
    "can spread only m": (A, "[[4, 1, 1, 1], [0, 2, 3]]", "[[2, 1, 1, 2], [0, 2, 3]]", ERROR, "[[2, 1, 1, 2], [0, 2, 3]]", None),
    "add subgroup = [4, 8, 0]": (T, "subgroup = [2, 4, 0],", "", ERROR, MFMA, None),
    "every lane would write the subgroup's whole tile": (T, f"mma_kind = {MFMA},", "", ERROR, "[2, 4, 0]", None),
    "VectorDistribute needs a 'subgroup_basis'": (THREADS, "TileAndFuse", "VectorDistribute", ERROR, None, None),
    "gives 512; in IREE the others repeat the work": (V, "[256, 1, 1]", "[512, 1, 1]", WARNING, "[512, 1, 1]", "[256, 1, 1]"),
    "256 threads cannot copy a tile of 64×48 evenly: a row is 6 loads of 8": (V.replace("1024", "192"), "[0, 0, 64]", "[0, 0, 48]", ERROR, "[0, 0, 48]", "[0, 0, 32]"),
    "operand 0, 256 threads cannot copy a tile of 128×80 evenly": (A, "1024x64", "1024x80", ERROR, "[0, 1, 2]", None),
    "a loop over lanes needs a loop over subgroups": (T, "  return", "  scf.forall (%i) in (64) {} {mapping = [#iree_gpu.lane_id<0>]}\n  return", ERROR, "[#iree_gpu.lane_id<0>]", None),
    "all 256 threads would make this store": (STORING, "#gpu.thread<x>", "#gpu.warp<x>", ERROR, None, None),
    "did you mean 'promote_operands'": (T, "promote_operands", "promote_operand", WARNING, "promote_operand", "promote_operands"),
    "it is now 'lane_basis'": (V, "[0, 1]}", "[0, 1], thread_basis = [[1, 1, 64], [0, 1, 2]]}", WARNING, "thread_basis", "lane_basis"),
    "subgroup_basis gives the counts now": (V, "subgroup_basis = [[2, 2, 1], [0, 1, 2]]", "subgroup_m_count = 2", WARNING, "subgroup_m_count", None),
    "write 'prefetch_num_stages = 2'": (T, "= 64>", "= 64, {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_shared_memory = true>}>", WARNING, "prefetch_shared_memory", "prefetch_num_stages = 2"),
    "a translation_info of its own": (T, "{lowering_config = #config}", "{compilation_info = #iree_codegen.compilation_info<lowering_config = #config, translation_info = #info>}", WARNING, "compilation_info", None),
    "65540 bytes of workgroup memory": (T, "  return", "  %m = memref.alloc() : memref<16385xf32, #gpu.address_space<workgroup>>\n  return", SHARED, None, None),
    "none maps to y": (T, "  return", "  scf.forall (%i, %j) in (2, 2) {} {mapping = [#iree_codegen.workgroup_mapping<z>, #iree_codegen.workgroup_mapping<x>]}\n  return", ERROR, None, None),
}
# fmt: on


@pytest.mark.parametrize("message", BROKEN, ids=range(len(BROKEN)))
def test_rule(message):
    good, old, new, kind, blamed, replacement = BROKEN[message]
    assert old in good
    text = good.replace(old, new)
    matching = [each for each in findings(text) if message in each["message"]]
    assert len(matching) == 1, findings(text)
    found = matching[0]
    assert f"{found['severity']} {found['code']}" == kind
    assert blamed in (None, text[span(text, found["range"])])
    if replacement:
        (fix,) = found["fixes"]
        assert fix["replacement"] == replacement
        where = span(text, fix["range"])
        assert findings(text[: where.start] + replacement + text[where.stop :]) == []


def test_a_store_in_a_loop_over_threads_is_left_alone():
    assert findings(STORING) == []


def test_a_tuners_limits_are_no_errors():
    large = T.replace("384x", "2048x").replace("[64, 128, 0]", "[1024, 16, 0]")
    large = large.replace("[2, 4, 0]", "[4, 1, 0]").replace("[256, 1, 1]", "[1024, 1, 1]")
    assert findings(large.replace("[0, 0, 4]", "[0, 0, 1]")) == []


def test_without_a_target_only_the_rest_is_checked():
    assert findings(T.replace("// TARGET: gfx942", "").replace("[0, 0, 4]", "[0, 0, 16]")) == []


def test_a_dispatchs_own_target_has_the_last_word():
    target = """#iree_gpu.target<arch = "gfx942", features = "", wgp = <compute = fp32, storage = b32,
      subgroup = none, mma = [<MFMA_F32_16x16x16_F16>], subgroup_size_choices = [64], max_workgroup_sizes = [256],
      max_thread_count_per_workgroup = 256, max_workgroup_memory_bytes = 20000>>"""
    head, function = T.split("func.func")
    (found,) = findings(f"""{head} hal.executable @e {{
      hal.executable.variant @v target(<"rocm", "rocm-hsaco-fb", {{iree_codegen.target_info = {target}}}>) {{
        builtin.module {{ func.func {function} }} }} }}""")
    assert "24576 bytes, but gfx942 has 20000" in found["message"]


def test_running_refuses_a_bad_config():
    text = T.replace("[0, 0, 4]", "[0, 0, 16]") + "func.func @main() { return }"
    done = heddle("run", "-", "--device", "cpu", "--target", "gfx942", stdin=text, status=1)
    assert "[shared-memory-limit]" in done.stderr


@pytest.mark.parametrize("text", [T, V], ids=range(2))
def test_both_pipelines_explain_the_same_schedule(text):
    words = heddle("explain", "-", stdin=text).stdout
    assert "256 threads computes 64×128 of the result's 384×256 elements" in words
    assert "16 steps of 64 along k (d2)" in words
    assert "2×2 subgroups computes 32×64 of those, and at each step issues 2×4×4 = 32" in words
    assert "Each lane holds 32 accumulators" in words


def test_serial_and_lane_tiles_are_explained():
    levels = "serial = [32, 0, 0], subgroup = [16, 64, 0], lane = [2, 8, 0]"
    words = heddle("explain", "-", stdin=THREADS.replace("thread = [4, 8, 0]", levels)).stdout
    assert "2 steps of 32 along m (d0)" in words
    assert "Each subgroup computes 16×64 of those, and each of its lanes 2×8." in words
