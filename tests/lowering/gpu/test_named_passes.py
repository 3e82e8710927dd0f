"""Each pass, pipeline and transform op around the gpu dialect does its work, from both clients."""

import re

import pytest
from harness import EXAMPLES, heddle

LAUNCH = """func.func @main(%data: memref<8x8xf32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %device = gpu.alloc () : memref<8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    gpu.barrier
    %x = memref.load %data[%c1, %tx] : memref<8x8xf32>
    memref.store %x, %device[%tx] : memref<8xf32>
    gpu.terminator
  }
  return
}"""
LOOPS = """func.func @main(%data: memref<8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %c1) step (%c1, %c1) {
    memref.store %x, %data[%i] : memref<8xf32>
  }
  return
}"""
AFFINE = """func.func @main(%data: memref<8x8xf32>, %x: f32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 8 {
    memref.store %x, %data[%i, %j] : memref<8x8xf32>
  } }
  return
}"""
PRODUCT = """func.func @main(%m: memref<32x32xf16>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f16
  %a = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]} : memref<32x32xf16>, !square
  %b = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]} : memref<32x32xf16>, !square
  %c = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]} : memref<32x32xf16>, !square
  %d = vector.contract {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]}
      %a, %b, %c : !square, !square into !square
  vector.transfer_write %d, %m[%c0, %c0] {in_bounds = [true, true]} : !square, memref<32x32xf16>
  return
}""".replace("!square", "vector<32x32xf16>")
COLLECTIVES = """gpu.module @kernels {
  gpu.func @kernel(%out: memref<64xi32>, %x: i32, %h: f16) kernel {
    %c16 = arith.constant 16 : i32
    %c64 = arith.constant 64 : i32
    %i = gpu.global_id x
    gpu.barrier
    %y, %valid = gpu.shuffle xor %x, %c16, %c64 : i32
    %z = gpu.subgroup_reduce add %y uniform : (i32) -> i32
    %t = gpu.thread_id y
    memref.store %x, %out[%i] : memref<64xi32>
    memref.store %z, %out[%t] : memref<64xi32>
    gpu.return
  }
}"""
MATRIX = """gpu.module @kernels {
  gpu.func @kernel(%out: memref<16x16xf16>, %i: index, %x: f16) kernel {
    %m = gpu.subgroup_mma_constant_matrix %x : !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %m, %out[%i, %i] {leadDimension = 16 : index}
        : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16>
    gpu.return
  }
}"""
OUTLINE = "gpu-kernel-outlining"
TO_NVVM = [OUTLINE, "convert-gpu-to-nvvm", "reconcile-unrealized-casts", "nvvm-attach-target"]
OPENCL = "spirv-attach-target{ver=v1.0 caps=Addresses,Int64,Kernel}"

# The source, the passes, and a pattern that only the last pass makes the program match.
PASSES = [
    (LAUNCH, ["gpu-launch-sink-index-computations"], r"gpu.launch .*arith.constant 1 "),
    (LAUNCH, [OUTLINE], r"gpu.launch_func"),
    (LAUNCH, [OUTLINE, "gpu-async-region"], r"gpu.alloc async"),
    (LAUNCH, ["gpu-eliminate-barriers"], r"\A(?!.*gpu.barrier)"),
    (LAUNCH, ["gpu-decompose-memrefs"], r"memref.reinterpret_cast"),
    (LAUNCH, [OUTLINE, "nvvm-attach-target{chip=sm_90 O=3}"], r'O = 3, chip = "sm_90"'),
    (LAUNCH, [OUTLINE, "rocdl-attach-target{chip=gfx942 module=main.*}"], r"#rocdl.target"),
    (LAUNCH, [OUTLINE, OPENCL], r"#spirv.target_env"),
    (LAUNCH, [OUTLINE, "xevm-attach-target{chip=pvc}"], r"#xevm.target"),
    (LAUNCH, [OUTLINE, "convert-gpu-to-nvvm"], r"nvvm.read.ptx.sreg.tid.x"),
    (LAUNCH, [OUTLINE, "convert-gpu-to-rocdl"], r"rocdl.workitem.id.x"),
    (LAUNCH, [OUTLINE, OPENCL, "convert-gpu-to-spirv"], r"spirv.ControlBarrier"),
    (LAUNCH, [OUTLINE, "convert-gpu-to-llvm-spv"], r"get_local_id"),
    (LAUNCH, [*TO_NVVM, "gpu-to-llvm"], r"@mgpuMemAlloc"),
    (LAUNCH, [*TO_NVVM, "gpu-module-to-binary{format=offloading}"], r'offload = "BC'),
    (LAUNCH, [*TO_NVVM, "gpu-module-to-binary{format=assembly}"], r"\.entry main_kernel"),
    (LAUNCH, ["gpu-lower-to-nvvm-pipeline{cubin-chip=sm_80}"], r"gpu.binary.*#nvvm.target"),
    (LAUNCH, ["gpu-lower-to-rocdl-pipeline{chip=gfx90a}"], r"gpu.binary.*#rocdl.target"),
    (LAUNCH, ["gpu-lower-to-xevm-pipeline"], r"gpu.binary.*#xevm.target"),
    (LOOPS, ["gpu-map-parallel-loops{mapping-policy=innermost-first}"], r"block_y.*block_x"),
    (LOOPS, ["gpu-map-parallel-loops", "convert-parallel-loops-to-gpu"], r"gpu.launch"),
    (AFFINE, ["convert-affine-for-to-gpu"], r"gpu.launch"),
    (PRODUCT, ["convert-vector-to-gpu"], r"gpu.subgroup_mma_compute"),
]


def through_the_repl(source, passes, folder):
    (folder / "program.mlir").write_text(source)
    lines = [":load program.mlir", *(f":pass {each}" for each in passes), ":ir"]
    return heddle("--device", "cpu", stdin="\n".join(lines), cwd=folder).stdout


@pytest.mark.parametrize(("source", "passes", "pattern"), PASSES, ids=[p[1][-1] for p in PASSES])
def test_pass(source, passes, pattern, tmp_path):
    flags = ["--" + each.replace("{", "=").rstrip("}") for each in passes]
    assert not re.search(pattern, heddle("opt", "-", *flags[:-1], stdin=source).stdout, re.S)
    assert re.search(pattern, heddle("opt", "-", *flags, stdin=source).stdout, re.S)
    assert re.search(pattern, through_the_repl(source, passes, tmp_path), re.S)


def rewriting(name):
    return f"transform.apply_patterns to %scope {{ transform.apply_patterns.gpu.{name} }} : !transform.any_op"


def converting(name):
    return f"""transform.apply_conversion_patterns to %scope {{
      transform.apply_conversion_patterns.gpu.{name}
    }} with type_converter {{
      transform.apply_conversion_patterns.memref.memref_to_llvm_type_converter
    }} {{legal_dialects = ["llvm", "nvvm", "rocdl"], partial_conversion}} : !transform.any_op"""


def with_script(source, step):
    scope = "gpu.module" if "gpu.module" in source else "func.func"
    return f"""{source}
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %scope = transform.structured.match ops{{["{scope}"]}} in %root
            : (!transform.any_op) -> !transform.any_op
        {step}
        transform.yield
      }}
    }}"""


WITH_ITS_TYPES = "transform.apply_conversion_patterns.gpu.gpu_to_nvvm"
SCRIPTS = {
    "gpu_rewrite_patterns": (COLLECTIVES, rewriting, "", r"gpu.block_dim"),
    "eliminate_barriers": (COLLECTIVES, rewriting, "", r"global_id +x\s+%\S+, %\S+ = gpu.shuffle"),
    "unroll_vectors_subgroup_mma": (PRODUCT, rewriting, "[16, 16, 16]", r"into vector<16x16xf16>"),
    "gpu_shuffle_to_amdgpu": (COLLECTIVES, rewriting, "", r"amdgpu.swizzle_bitmode"),
    "gpu_to_nvvm": (COLLECTIVES, converting, "", r"nvvm.shfl.sync"),
    "gpu_wmma_to_nvvm": (MATRIX, converting, WITH_ITS_TYPES, r"nvvm.wmma.store"),
    "gpu_subgroup_reduce_to_nvvm": (COLLECTIVES, converting, "", r"nvvm.redux.sync"),
    "gpu_to_rocdl": (COLLECTIVES, converting, 'chipset = "gfx942"', r"rocdl.workitem.id.y"),
}


@pytest.mark.parametrize("name", [*SCRIPTS, "map_forall"])
def test_transform_op(name, tmp_path):
    if name == "map_forall":
        source = (EXAMPLES / "mapping/forall_script.mlir").read_text()
        assert "map_forall_to_blocks" in source and "map_nested_forall_to_threads" in source
        pattern = r"gpu.launch .*gpu.block_id.*gpu.thread_id"
    else:
        payload, step, arguments, pattern = SCRIPTS[name]
        source = with_script(payload, step(f"{name} {arguments}"))
    assert not re.search(pattern, heddle("opt", "-", stdin=source).stdout, re.S)
    assert re.search(
        pattern, heddle("opt", "-", "--transform-interpreter", stdin=source).stdout, re.S
    )
    assert re.search(pattern, through_the_repl(source, ["transform-interpreter"], tmp_path), re.S)
