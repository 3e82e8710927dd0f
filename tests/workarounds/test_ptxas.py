"""When one of these fails, ptxas has mended an instruction that Heddle avoids."""

import pytest
from programs import llvm_tool, require_program, run


def assembled(body, folder):
    """The instructions of a kernel that computes %result from %word."""
    (folder / "k.ptx").write_text(f""".version 8.0
        .target sm_90
        .address_size 64
        .entry k(.param .u64 address) {{
          .reg .b64 %address;
          .reg .b32 %word, %pair, %result;
          .reg .b16 %low, %high;
          ld.param.u64 %address, [address];
          ld.global.b32 %word, [%address];
          {body}
          st.global.b32 [%address], %result;
          ret;
        }}""")
    ptxas = require_program("ptxas", "cuda-nvcc-tools")
    run(ptxas, "-arch=sm_90", folder / "k.ptx", "-o", folder / "k.cubin")
    run(llvm_tool("llvm-objcopy"), f"--dump-section=.text.k={folder}/code", folder / "k.cubin")
    code = (folder / "code").read_bytes()
    return [code[start : start + 16] for start in range(0, len(code), 16)]


def test_half_of_a_packed_sum_loses_its_constant(tmp_path):
    def adding(constant):
        return f"""mov.b32 %pair, {constant};
          add.s16x2 %pair, %word, %pair;
          mov.b32 {{%low, %high}}, %pair;
          cvt.u32.u16 %result, %high;"""

    assert assembled(adding(0x00030005), tmp_path) == assembled(adding(0x00070005), tmp_path)


@pytest.mark.parametrize("op", ["neg", "abs"])
def test_a_short_is_negated_as_a_word(op, tmp_path):
    """Right code has one more instruction, for -32768. At most an order of operands differs."""
    short = f"cvt.u16.u32 %low, %word; {op}.s16 %high, %low; cvt.s32.s16 %result, %high;"
    word = f"cvt.u16.u32 %low, %word; cvt.s32.s16 %pair, %low; {op}.s32 %result, %pair;"
    pairs = zip(assembled(short, tmp_path), assembled(word, tmp_path), strict=True)
    assert sum(ours != theirs for ours, theirs in pairs) <= 1
