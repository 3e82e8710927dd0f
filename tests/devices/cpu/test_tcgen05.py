"""Hand-written tcgen05 on the CPU device: results against NumPy, and what the sanitizer finds."""

import re

import heddle
import ml_dtypes
import numpy as np
import pytest
from devices.cpu.tensor_memory import (
    OF_B,
    OF_SCALES,
    ROW,
    Block,
    descriptor,
    in_cores,
    mma,
    numbers,
    product,
    program,
)
from ml_dtypes import bfloat16

E4M3, E5M2, E2M1 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn
E2M3, E3M2, E8M0 = ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn, ml_dtypes.float8_e8m0fnu
FORMATS = {np.float16: 0, bfloat16: 1, np.float32: 2, np.uint8: 0, np.int8: 1}
FORMATS |= {E4M3: 0, E5M2: 1, E2M3: 3, E3M2: 4, E2M1: 5}
same = np.testing.assert_array_equal


def packed(rows, padded=True):
    """Each 16 narrow values side by side, and if `padded` with room for 16 bytes."""
    bits = {E2M1: 4, E2M3: 6, E3M2: 6}.get(rows.dtype.type)
    if not bits:
        return rows
    codes = np.unpackbits(rows.view(np.uint8).reshape(-1, 16, 1), 2, bits, "little")
    units = np.packbits(codes.reshape(-1, 16 * bits), 1, "little")
    return np.pad(units, [(0, 0), (0, (16 - 2 * bits) * padded)]).reshape(len(rows), 32)


def with_operands(a, b, padded=True):
    block = Block()
    block.put(0, in_cores(packed(a, padded)))
    block.put(OF_B, in_cores(packed(b, padded)))
    return block


@pytest.mark.parametrize(
    ("kind", "of_a", "of_b"),
    [
        ("f16", np.float16, np.float16),
        ("f16", bfloat16, bfloat16),
        ("tf32", np.float32, np.float32),
        ("i8", np.uint8, np.int8),
        ("f8f6f4", E4M3, E5M2),
        ("f8f6f4", E2M3, E2M1),
        ("f8f6f4", E2M1, E3M2),
    ],
)
@pytest.mark.parametrize("source", ["shared", "tensor"])
def test_every_kind(kind, of_a, of_b, source):
    k = 32 // np.dtype(of_a).itemsize
    a, b = numbers((128, k), of_a), numbers((40, k), of_b, 1)
    block = with_operands(a, b)
    block.cells[0, :, 64:72] = (a.view(np.uint8) << 2 * (of_a == E2M1)).view(np.int32)
    word = descriptor(128, 40, FORMATS[of_a], FORMATS[of_b], 1 + (kind == "i8"))
    sums = block.run(program(by_one=mma(kind, "%d0" if source == "shared" else "%t64")), word)
    same((block.cells if kind == "i8" else sums)[0, :, :40], product(a, b))


def test_an_f16_sum_takes_the_low_half_of_a_cell():
    a, b = numbers((128, 16), np.float16), numbers((16, 16), np.float16, 1)
    block = with_operands(a, b)
    block.run(program(by_one=mma()), descriptor(128, 16, 0, 0, 0), target="sm_103a")
    same(block.cells[0].view(np.float16)[:, :32:2], product(a, b))


def test_64_rows_take_half_of_each_quarter():
    a, b = numbers((64, 16), bfloat16), numbers((8, 16), bfloat16, 1)
    sums = with_operands(a, b).run(program(by_one=mma()), descriptor(64, 8))[0].reshape(4, 32, -1)
    same(sums[:, :16, :8].reshape(64, 8), product(a, b))
    assert not sums[:, 16:].any()


def test_negating_scaling_and_masking():
    a, b = numbers((128, 16), bfloat16), numbers((16, 16), bfloat16, 1)
    block, before = with_operands(a, b), numbers((128, 16), np.float32, 2)
    block.cells[0, :, :16] = before.view(np.int32)
    issue = (
        "%by = arith.constant 2 : i64 %off = arith.constant dense<[0, 5, 0, 0]> : vector<4xi32>\n"
    )
    issue += mma(adds="%true", more="scale = %by mask = %off")
    sums = block.run(program(by_one=issue), descriptor(128, 16, more=1 << 13))[0, :, :16]
    wanted = before / 4 - product(a, b)
    wanted[[32, 34]] = before[[32, 34]]
    same(sums, wanted)


@pytest.mark.parametrize("m", [128, 256])
def test_a_pair_shares_one_product(m):
    a, b, block = numbers((m, 16), bfloat16), numbers((48, 16), bfloat16, 1), Block(2)
    for rank in 0, 1:
        block.put(0, in_cores(np.split(a, 2)[rank]), rank)
        block.put(OF_B, in_cores(np.split(b, 2)[rank]), rank)
    sums = block.run(program(by_one=mma(blocks=2), blocks=2), descriptor(m, 48))
    if m == 128:
        sums = np.concatenate([sums[:, :64, :24], sums[:, 64:, :24]], 2)
    same(sums[:, :, :48].reshape(m, 48), product(a, b))


@pytest.mark.parametrize(
    ("kind", "element", "scale", "size", "first"),
    [
        ("mxf8f6f4", E4M3, E8M0, 32, 3),
        ("mxf4", E2M1, E8M0, 32, 2),
        ("mxf4nvf4", E2M1, E8M0, 16, 0),
        ("mxf4nvf4", E2M1, E4M3, 16, 0),
    ],
)
def test_block_scales_copied_as_cutlass_stores_them(kind, element, scale, size, first):
    k = 32 if element == E4M3 else 64
    a, b = numbers((128, k), element), numbers((128, k), element, 1)
    block = with_operands(a, b, padded=False)
    scales = [(2.0 ** numbers((128, 4), int, seed)).astype(scale) for seed in (2, 3)]
    issue = ""
    for side, start in enumerate([OF_SCALES, OF_SCALES + 512]):
        block.put(start, scales[side].view(np.uint8).reshape(4, 32, 4).transpose(1, 0, 2).ravel())
        block.words[2 + side] = start // 16 | 8 << 32 | 1 << 46
        issue += f"""nvvm.tcgen05.cp %t{128 + 4 * side}, %d{2 + side}
          {{shape = #nvvm.tcgen05_cp_shape<shape_32x128b>, multicast = #nvvm.tcgen05_cp_multicast<warpx4>}}\n"""
    issue += f"""nvvm.tcgen05.mma.block_scale %t0, %d0, %d1, %idesc, %false, %t128, %t132
      {{kind = #nvvm.block_scale_kind<{kind}>, ctaGroup = #nvvm.cta_group<cta_1>,
       blockScale = #nvvm.tcgen05_mma_block_scale<block{size}>}} : (!tmem, i64, i64, i32, i1, !tmem, !tmem)"""
    form = int(k == 64)
    word = descriptor(128, 128, form, form, first, (scale == E8M0) << 23 | first << 29)
    a, b = (
        x.astype(float) * np.repeat(own.astype(float)[:, first : first + k // size], size, 1)
        for x, own in zip((a, b), scales, strict=True)
    )
    same(block.run(program(by_one=issue), word)[0, :, :128], product(a, b))


@pytest.mark.parametrize(
    ("shape", "multicast", "quarters"),
    [
        ("128x256b", "none", [0, 1, 2, 3]),
        ("64x128b", "warpx2_02_13", [0, 1, 0, 1]),
        ("64x128b", "warpx2_01_23", [0, 0, 1, 1]),
    ],
)
def test_copies_from_shared_memory(shape, multicast, quarters):
    rows, block = numbers((128, 8), np.int32), Block()
    block.put(0, in_cores(rows))
    copy = f"""nvvm.tcgen05.cp %t8, %d0 {{shape = #nvvm.tcgen05_cp_shape<shape_{shape}>,
      multicast = #nvvm.tcgen05_cp_multicast<{multicast}>}}"""
    block.run(program(by_one=copy))
    width = 8 if "256" in shape else 4
    same(
        block.cells[0, :, 8 : 8 + width],
        rows.reshape(4, 32, 8)[quarters].reshape(128, 8)[:, :width],
    )


def test_halves_are_packed_and_unpacked():
    block = Block()
    block.cells[0, :, :64] = before = numbers((128, 64), np.int32) * 0x10003
    halves = f"""%both = nvvm.tcgen05.ld %own0 pack {ROW}
      nvvm.tcgen05.st %own64, %both {ROW}
      nvvm.tcgen05.st %own96, %both unpack {ROW}
      nvvm.tcgen05.wait #nvvm.tcgen05_wait<store>"""
    block.run(program(halves))
    same(block.cells[0, :, 64:96].copy().view(np.int16), before.astype(np.int16))
    same(block.cells[0, :, 96:160].astype(np.int16), before.astype(np.int16))


GOOD = program(by_one=mma())


def without(text, *steps):
    for step in steps:
        text, count = re.subn(rf"(?m)^.*// {step}$", "", text)
        assert count == 1
    return text


def finding(text, word=None, sanitize=True):
    with pytest.raises(heddle.Error) as raised:
        Block().run(text, word or descriptor(128, 64), sanitize)
    return str(raised.value)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("wait for the MMA", "frees lane .* 'tcgen05.commit' and a wait on its mbarrier"),
        ("wait for stores", "'tcgen05.wait <store>'"),
        ("barrier before the MMA", "async-hazard"),
        ("barrier before dealloc", "frees lane|was freed"),
        ("barrier after alloc", "uninitialized"),
        ("proxy fence", "no proxy fence"),
        ("commit", "deadlock"),
        ("dealloc", "has not freed these 512 columns"),
    ],
)
def test_each_needed_step_is_missed(step, words):
    assert re.search(words, finding(without(GOOD, step)), re.S)


def test_an_mma_may_not_overwrite_what_a_load_still_reads():
    load = f"%early = nvvm.tcgen05.ld %own0 {ROW}\n"
    assert "'tcgen05.wait <load>'" in finding(program(load, mma()))
    wait = "nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>"
    Block().run(program(load + wait, mma()), descriptor(128, 64))


def test_shared_memory_is_not_refilled_under_an_mma():
    store = "\n%byte = arith.constant 1 : i8 memref.store %byte, %shared[%c0] : !shared"
    assert "before the wait that completes an asynchronous read" in finding(
        program("", mma() + store)
    )


def test_adding_to_what_nothing_wrote():
    text = without(program(by_one=mma(adds="%true"), columns=64), "store")
    assert "of tensor memory, which nothing has written" in finding(text)
    Block().run(text.replace("%idesc, %true", "%idesc, %false"), descriptor(128, 64))


@pytest.mark.parametrize("sanitize", [False, True])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (program(f"%x = nvvm.tcgen05.ld %t0 {ROW}"), "but warp 1 reaches only lanes 32-63"),
        (program(by_one=mma(), columns=32), "column 32 of tensor memory, which its block has not"),
        (GOOD.replace("// end", f"gpu.barrier %x = nvvm.tcgen05.ld %own {ROW}"), "which was freed"),
        (program(columns=48), "a power of two from 32 to 512"),
        (program(by_one=mma(blocks=2)), "another cta_group"),
        (program(by_one="nvvm.tcgen05.shift %t0"), "nvvm.tcgen05.shift"),
    ],
    ids=range(6),
)
def test_what_no_card_would_run(text, words, sanitize):
    assert words in finding(text, sanitize=sanitize)


def test_a_wrong_descriptor_is_named():
    assert "for 32x64 of bf16" in finding(GOOD, descriptor(32, 64))
    assert "whose type of A is none of kind f16" in finding(GOOD, descriptor(128, 64, a=5))


def test_a_target_without_tcgen05_says_so():
    with pytest.raises(heddle.Error, match="sm_100 cannot express .* it has no tcgen05"):
        Block().run(GOOD, target="sm_100")


def test_the_debugger_shows_tensor_memory_at_each_moment():
    a, b = numbers((128, 16), bfloat16), numbers((64, 16), bfloat16, 1)
    block, lines = with_operands(a, b), GOOD.splitlines()
    kernel = block.compile(GOOD).function("kernel").launch(1, 128, cluster=1)
    run = kernel.debug(*block.arguments(descriptor(128, 64)))
    for step in "barrier before the MMA", "barrier before dealloc":
        run.break_at(next(n for n, line in enumerate(lines, 1) if line.endswith(step)))
    assert run.resume().types["%tensor_memory"] == "128x512xf32"
    assert not run["%tensor_memory"].any()
    run.resume()
    same(run["%tensor_memory"][:, :64], product(a, b))


def test_the_debugger_shows_tensor_memory():
    a, b = numbers((128, 16), bfloat16), numbers((64, 16), bfloat16, 1)
    block = with_operands(a, b)
    block.cells.view(np.float32)[:] = 7
    kernel = block.compile(GOOD).kernel.launch(1, 128)
    run = kernel.debug(*block.arguments(descriptor(128, 64)))
    line_of = {text.rpartition("// ")[2]: n for n, text in enumerate(GOOD.splitlines(), 1)}
    run.break_at(line_of["barrier before dealloc"])
    run.resume()
    same(run["%tensor_memory"][:, :64], product(a, b))
    same(run["%tensor_memory"][:, 64:], 7)
    run.break_at(line_of["wait for stores"])
    run.reverse()
    same(run["%tensor_memory"][:32, :64], 7)
