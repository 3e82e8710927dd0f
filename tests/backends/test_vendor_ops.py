"""Each vendor's op compiles for the chips that have it, and is refused on its line for the others."""

import re
import shutil

import pytest
from harness import heddle

AMD = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"]
NVIDIA = ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"]
VALUES = {
    "f": "f32",
    "d": "f64",
    "b": "bf16",
    "i": "i32",
    "l": "i64",
    "y": "i1",
    "h2": "vector<2xf16>",
    "b2": "vector<2xbf16>",
    "i2": "vector<2xi32>",
    "i4": "vector<4xi32>",
    "c2": "vector<2xi8>",
    "c4": "vector<4xi8>",
    "h4": "vector<4xf16>",
    "h8": "vector<8xf16>",
    "h16": "vector<16xf16>",
    "f4": "vector<4xf32>",
    "s4": "vector<4xi16>",
}
LDS = "memref<64xf16, #gpu.address_space<workgroup>>"

# By the chips that have them. What follows `=>` is the type of a result.
OPS = {
    "gfx942": """
        amdgpu.packed_trunc_2xfp8 %f, %f into undef[word 0] : f32 to vector<4xf8E4M3FNUZ> => vector<4xf8E4M3FNUZ>
        amdgpu.ext_packed_fp8 %fnuz[1] : vector<4xf8E5M2FNUZ> to f32 => f32""",
    "gfx950 gfx1201 gfx1250": """
        amdgpu.packed_trunc_2xfp8 %f, %f into undef[word 0] : f32 to vector<4xf8E4M3FN> => vector<4xf8E4M3FN>
        amdgpu.packed_stoch_round_fp8 %f + %i into undef[3] : f32 to vector<4xf8E5M2> => vector<4xf8E5M2>
        amdgpu.ext_packed_fp8 %fp8[1] : vector<4xf8E5M2> to vector<2xf32> => vector<2xf32>
        amdgpu.raw_buffer_atomic_fadd %b2 -> %bs[%i] : vector<2xbf16> -> memref<64xbf16>, i32""",
    "gfx942 gfx950 gfx1201 gfx1250": "rocdl.cvt.f32.fp8 %i[0] : f32 => f32",
    "gfx950": f"""
        amdgpu.scaled_ext_packed %fp8[1], %f : vector<4xf8E5M2> to vector<2xf16> => vector<2xf16>
        amdgpu.packed_scaled_trunc %h2 into undef[3], %f : vector<2xf16> to vector<8xf4E2M1FN> => vector<8xf4E2M1FN>
        amdgpu.transpose_load %lds[%n] : {LDS} -> vector<4xf16> => vector<4xf16>
        amdgpu.permlane_swap %f 32 : f32 => f32
        amdgpu.gather_to_lds %hs[%n], %lds[%n] : vector<8xf16>, memref<64xf16>, {LDS}
        amdgpu.sparse_mfma 16x16x64 %h8 * %h16 + %f4 sparse(%c4 : vector<4xi8>) : vector<8xf16>, vector<16xf16>, vector<4xf32> => vector<4xf32>
        rocdl.cvt.scalef32.f32.fp8 %i[0], %f : f32 => f32
        rocdl.ds.read.tr8.b64 %p3 : !llvm.ptr<3> -> vector<2xi32> => vector<2xi32>""",
    "gfx942 gfx950": """
        amdgpu.sparse_mfma 16x16x32 %h4 * %h8 + %f4 sparse(%c4 : vector<4xi8>) : vector<4xf16>, vector<8xf16>, vector<4xf32> => vector<4xf32>""",
    "gfx950 gfx1250": "amdgpu.permlane_swap %f 16 : f32 => f32",
    "gfx908 gfx90a gfx942 gfx950": f"""
        amdgpu.gather_to_lds %hs[%n], %lds[%n] : vector<2xf16>, memref<64xf16>, {LDS}
        amdgpu.dpp %f %f row_bcast_15 : f32 => f32
        amdgpu.dpp %d %d wave_shr : f64 => f64
        rocdl.global.load.lds %p1, %p3, 4, 0, 0""",
    "gfx90a gfx942 gfx950": """
        amdgpu.mfma 4x4x4 %d * %d + %d {blocks = 4 : i32} blgp = none : f64, f64, f64 => f64
        rocdl.mfma.f32.4x4x4bf16.1k %s4, %s4, %f4, %zero, %zero, %zero : (vector<4xi16>, vector<4xi16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32> => vector<4xf32>""",
    "gfx90a gfx942 gfx950 gfx1250": "amdgpu.raw_buffer_atomic_fmax %d -> %ds[%i] : f64 -> memref<64xf64>, i32",
    "gfx908 gfx90a gfx942 gfx950 gfx1201 gfx1250": """
        amdgpu.raw_buffer_atomic_fadd %h2 -> %hs[%i] : vector<2xf16> -> memref<64xf16>, i32""",
    "gfx1100 gfx1201 gfx1250": """
        amdgpu.raw_buffer_atomic_fmax %f -> %fs[%i] : f32 -> memref<64xf32>, i32
        rocdl.permlanex16 %i, %i, %i, %i, 0, 0 : i32, i32 => i32
        rocdl.update.dpp %i, %i with 353, 15, 15, false : i32 => i32
        rocdl.ballot %y : i32 => i32""",
    "gfx1201 gfx1250": """
        rocdl.s.wait.dscnt 0
        rocdl.s.barrier.signal id = -1
        rocdl.global.load.tr.b128 %p1 : !llvm.ptr<1> -> vector<8xf16> => vector<8xf16>""",
    "gfx1201": "rocdl.s.wait.expcnt 0",
    "gfx1250": """
        amdgpu.memory_counter_wait tensor(0)
        rocdl.tanh %f f32 -> f32 => f32
        rocdl.exp2 %b bf16 -> bf16 => bf16
        rocdl.cluster.id.x : i32 => i32
        rocdl.s.wait.asynccnt 0
        rocdl.cvt.scale.pk8.f16.fp4 %i, %i[0] : vector<8xf16> => vector<8xf16>
        rocdl.ds.load.tr8.b64 %p3 : !llvm.ptr<3> -> vector<2xi32> => vector<2xi32>""",
    " ".join(AMD[:-1]): "rocdl.s.waitcnt 0",
    " ".join(AMD): """
        amdgpu.raw_buffer_atomic_fadd %f -> %fs[%i] : f32 -> memref<64xf32>, i32
        amdgpu.raw_buffer_atomic_cmpswap %d, %d -> %ds[%i] : f64 -> memref<64xf64>, i32 => f64
        amdgpu.raw_buffer_load %hs[%i] : memref<64xf16>, i32 -> vector<8xf16> => vector<8xf16>
        amdgpu.dpp %b %b row_shl(1 : i32) : bf16 => bf16
        amdgpu.swizzle_bitmode %h4 1 2 4 : vector<4xf16> => vector<4xf16>
        amdgpu.memory_counter_wait load(0) store(1) ds(0)
        amdgpu.lds_barrier
        amdgpu.sched_barrier allow = <none>
        rocdl.barrier
        rocdl.cvt.pkrtz %f, %f : vector<2xf16> => vector<2xf16>""",
    "": """
        amdgpu.ext_packed_fp8 %fp8[2] : vector<4xf8E5M2> to vector<2xf32> => vector<2xf32>
        amdgpu.raw_buffer_atomic_cmpswap %b, %b -> %bs[%i] : bf16 -> memref<64xbf16>, i32 => bf16
        rocdl.log %d f64 -> f64 => f64
        nvvm.convert.f32x2.to.f6x2 %f, %f : i16 (f6E2M3FN) => i16
        nvvm.convert.f32x2.to.f8x2 %f, %f {rnd = #nvvm.fp_rnd_mode<rz>} : i16 (f8E8M0FNU) => i16
        nvvm.convert.f8x2.to.bf16x2 %c2 : vector<2xi8> (f8E8M0FNU) -> vector<2xbf16> => vector<2xbf16>
        nvvm.redux.sync fmax %f, %i : f32 -> f32 => f32
        nvvm.tcgen05.fence #nvvm.tcgen05_fence<before>
        nvvm.cp.async.bulk.tensor.prefetch %p0, box[%i, %i, %i, %i, %i] {mode = #nvvm.tma_load_mode<tile_gather4>} : !llvm.ptr""",
    " ".join(NVIDIA): """
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<alias>}
        nvvm.nanosleep %i
        nvvm.pmevent id = 3
        nvvm.read.ptx.sreg.total.smem.size : i32 => i32
        nvvm.dot.accumulate.4way %c4 <signed>, %c4 <unsigned>, %i : vector<4xi8>, vector<4xi8> => i32
        nvvm.match.sync any %i, %i : i32 -> i32 => i32""",
    " ".join(NVIDIA[1:]): """
        nvvm.convert.f32x2.to.bf16x2 %f, %f {rnd = #nvvm.fp_rnd_mode<rn>} : vector<2xbf16> => vector<2xbf16>
        nvvm.convert.float.to.tf32 %f {rnd = #nvvm.fp_rnd_mode<rna>} => i32
        nvvm.redux.sync add %i, %i : i32 -> i32 => i32
        nvvm.mbarrier.arrive %p3 : !llvm.ptr<3> -> i64 => i64
        nvvm.mbarrier.arrive_drop.nocomplete %p3, %i : !llvm.ptr<3>, i32 -> i64 => i64
        nvvm.mbarrier.inval %p3 : !llvm.ptr<3>
        nvvm.cp.async.mbarrier.arrive %p3 : !llvm.ptr<3>
        nvvm.wmma.store %p1, %i, %d, %d {eltype = #nvvm.mma_type<f64>, k = 4 : i32, layout = #nvvm.mma_layout<row>, m = 8 : i32, n = 8 : i32} : !llvm.ptr<1>, f64, f64
        %token = nvgpu.device_async_create_group
        nvvm.mbarrier.test.wait %p3, %i : !llvm.ptr<3>, i32 -> i1 => i1""",
    " ".join(NVIDIA[2:]): """
        nvvm.convert.f32x2.to.f16x2 %f, %f {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} : vector<2xf16> => vector<2xf16>
        nvvm.convert.f16x2.to.f8x2 %h2 : vector<2xf16> -> i16 (f8E4M3FN) => i16
        nvvm.convert.f8x2.to.f16x2 %c2 : vector<2xi8> (f8E5M2) -> vector<2xf16> => vector<2xf16>""",
    " ".join(NVIDIA[3:]): """
        nvvm.convert.float.to.tf32 %f {rnd = #nvvm.fp_rnd_mode<rn>} => i32
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
        nvvm.fence.proxy.release #nvvm.mem_scope<gpu>
        nvvm.fence.sc.cluster
        nvvm.fence.sync_restrict {order = #nvvm.mem_order<acquire>}
        nvvm.griddepcontrol wait
        nvvm.memory.barrier #nvvm.mem_scope<cluster>
        nvvm.mbarrier.arrive %p3, %i : !llvm.ptr<3> -> i64 => i64
        nvvm.mbarrier.test.wait %p3, %l {relaxed = true} : !llvm.ptr<3>, i64 -> i1 => i1
        nvvm.mbarrier.arrive_drop %p3 : !llvm.ptr<3> -> i64 => i64
        nvvm.read.ptx.sreg.aggr.smem.size : i32 => i32
        nvvm.mbarrier.expect_tx %p3, %i : !llvm.ptr<3>, i32
        nvvm.prefetch level = L2, %p1 : !llvm.ptr<1>
        nvvm.prefetch tensormap, %p0 : !llvm.ptr
        nvvm.read.ptx.sreg.nclusterid.y : i32 => i32
        nvvm.elect.sync -> i1 => i1""",
    " ".join(NVIDIA[4:]): """
        nvvm.convert.float.to.tf32 %f {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} => i32
        nvvm.st.bulk %p3, size = %l : !llvm.ptr<3>""",
}


def kernel(number, op):
    """All on one line."""
    op, _, result = op.partition(" => ")
    values = VALUES | {"fp8": "vector<4xf8E5M2>", "fnuz": "vector<4xf8E5M2FNUZ>", "n": "index"}
    values |= {f"p{space}": f"!llvm.ptr<{space}>" for space in (0, 1, 3)}
    values |= {f"{x[0]}s": f"memref<64x{x[1:]}>" for x in ("hf16", "bbf16", "ff32", "df64")}
    used = [f"%{name}: {each}" for name, each in values.items() if re.search(rf"%{name}\b", op)]
    if result:
        used.append(f"%out: memref<{result}>")
        op = f"%r = {op} memref.store %r, %out[] : memref<{result}>"
    return (
        f"gpu.func @k{number}({', '.join(used)}) workgroup(%lds: {LDS}) kernel "
        f'{{ %zero = arith.constant 0 : i32 {op} "gpu.return"() : () -> () }}'
    )


def module(ops):
    return "\n".join(["gpu.module @kernels {", *map(kernel, range(len(ops)), ops), "}"])


@pytest.mark.parametrize("target", AMD + NVIDIA)
def test_sweep(target, tmp_path):
    there, missing = [], []
    for chips, ops in OPS.items():
        for op in map(str.strip, ops.strip().splitlines()):
            if op.startswith("nv") == (target in NVIDIA):
                (there if target in chips.split() else missing).append(op)
    form = "hsaco" if target in AMD else "cubin" if shutil.which("ptxas") else "ptx"
    flags = "--target", target, "--emit", form, "-o", tmp_path / "out"
    heddle("compile", "-", *flags, stdin=module(there))
    heddle("check", "-", "--target", target, stdin=module(there))

    errors = heddle("check", "-", "--target", target, stdin=module(missing), status=1).stderr
    lines = re.findall(rf"^<stdin>:(\d+):\d+: error: .*{target}", errors, re.M)
    assert [op for line, op in enumerate(missing, 2) if str(line) not in lines] == [], errors


@pytest.mark.parametrize(
    "command",
    [
        "compile --target gfx942 --emit isa",
        "run --device cpu --target gfx942",
        "opt --convert-amdgpu-to-rocdl=chipset=gfx942",
        "opt --gpu-lower-to-rocdl-pipeline=chip=gfx942",
    ],
)
def test_every_way_in_names_the_line_and_the_chips(command):
    source = """func.func @main() { %c1 = arith.constant 1 : index %out = memref.alloc() : memref<vector<4xf8E4M3FN>>
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        %f = arith.constant 1.0 : f32
        %r = amdgpu.packed_trunc_2xfp8 %f, %f into undef[word 0] : f32 to vector<4xf8E4M3FN>
        memref.store %r, %out[] : memref<vector<4xf8E4M3FN>>
        gpu.terminator
      }
      return
    }"""
    errors = heddle(*command.split(), "-", stdin=source, status=1).stderr
    assert re.match(r"<stdin>:4:\d+: error: .* only on gfx950, gfx1201, gfx1250", errors), errors
