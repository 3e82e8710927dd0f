"""PTX is stamped with the oldest version that ptxas takes it as."""

import re
import subprocess

import pytest
from devices.test_programs import in_kernel
from harness import EXAMPLES, heddle
from programs import require_program

NEWER = {
    "sm_90a": [
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [a], a, [a];",
        "red.global.add.v4.f32 [p], {f, f, f, f};",
        "cvt.rn.satfinite.f16.f32 h, f;",
        "cvt.rn.satfinite.e4m3x2.f32 h, f, f;",
        "ld.mmio.relaxed.sys.global.b32 a, [p];",
        "ld.relaxed.gpu.global.b128 q, [p];",
        "ld.relaxed.sys.global.b128 q, [p];",
        "fence.proxy.tensormap::generic.release.gpu;",
        "fence.mbarrier_init.release.cluster;",
        "fence.acq_rel.gpu;",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [a], [p], 16, [a];",
        "mov.u32 a, %aggr_smem_size;",
    ],
    "sm_89": [
        "cvt.rn.satfinite.e4m3x2.f32 h, f, f;",
        "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {f,f,f,f}, {a,a,a,a}, {a,a}, {f,f,f,f};",
        "mma.sync.aligned.m16n8k16.row.col.f32.e4m3.e4m3.f32 {f,f,f,f}, {a,a}, {a}, {f,f,f,f};",
    ],
}


def assembles(ptx, target, folder):
    (folder / "k.ptx").write_text(ptx)
    command = [require_program("ptxas", "cuda-nvcc-tools"), f"-arch={target}", "-O0", "k.ptx"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


@pytest.mark.parametrize("name", ["matmul", "matmul_fp8", "attention", "softmax"])
def test_the_examples_need_only_cuda_12_0(name, tmp_path):
    ptx = heddle("compile", EXAMPLES / f"{name}.mlir", "--target=sm_90a", "--emit=ptx").stdout
    assert set(re.findall(r"\.version (\S+)", ptx)) == {"8.0"}
    for module in ptx.split(".version")[1:]:
        assert assembles(".version" + module, "sm_90a", tmp_path)


@pytest.mark.parametrize("target, instruction", [(a, b) for a in NEWER for b in NEWER[a]])
def test_an_instruction_brings_its_version(target, instruction, tmp_path):
    registers = ".reg .b16 h; .reg .b32 a; .reg .f32 f; .reg .b64 p;" + " .reg .b128 q;" * (
        " q," in instruction
    )
    assembly = f'llvm.inline_asm has_side_effects "{{ {registers} {instruction} }}", "" : () -> ()'
    ptx = heddle(
        "compile", "-", f"--target={target}", "--emit=ptx", stdin=in_kernel(assembly)
    ).stdout
    minor = int(re.search(r"\.version 8\.(\d)", ptx)[1])
    assert assembles(ptx, target, tmp_path)
    older = ptx.replace(f".version 8.{minor}", f".version 8.{minor - 1}")
    assert minor == 0 or not assembles(older, target, tmp_path)
