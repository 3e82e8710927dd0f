"""What the generated programs leave out: contention, random numbers, printing, and costs."""

import heddle
import numpy as np
import pytest
from harness import heddle as command
from lowering.tile.kernels import blank, counting, on, same, source, whole


def test_each_ticket_is_drawn_once(run):
    bins = whole((6, 50), "i32", 0, 4)
    counts, tickets = np.zeros(5, np.int32), blank((6, 50), "i32")
    body = """
      %b = tile.load %bins[%bx, %c0] : !bins to tensor<50xi32>
      %ones = arith.constant dense<1> : tensor<50xi32>
      %t = tile.atomic addi %ones to %counts[%b] : tensor<50xi32> to !counts[tensor<50xi32>]
      tile.store %t to %tickets[%bx, %c0] : tensor<50xi32> to !tickets"""
    run(body, grid=6, bins=bins, counts=counts, tickets=tickets)
    same(counts, np.bincount(bins.ravel()))
    for number, count in enumerate(counts):
        assert sorted(tickets[bins == number]) == list(range(count))


def test_the_last_block_sees_what_the_others_released(run):
    x, parts, total = whole((5, 256)), blank((5, 256)), blank(256)
    body = """
      %t = tile.load %x[%bx, %c0] : !x to tensor<256xf32>
      tile.store %t to %parts[%bx, %c0] : tensor<256xf32> to !parts
      %one = arith.constant dense<1> : tensor<1xi32>
      %old = tile.atomic addi %one to %done[%c0] {order = "acq_rel"} : tensor<1xi32> to !done[index]
      %ticket = tile.reduce add %old along 0 : tensor<1xi32> to i32
      %four = arith.constant 4 : i32
      %is_last = arith.cmpi eq, %ticket, %four : i32
      scf.if %is_last {
        %all = tile.load %parts[%c0, %c0] : !parts to tensor<5x256xf32>
        %sum = tile.reduce add %all along 0 : tensor<5x256xf32> to tensor<256xf32>
        tile.store %sum to %total[%c0] : tensor<256xf32> to !total
      }"""
    run(body, grid=5, x=x, parts=parts, done=np.zeros(1, np.int32), total=total)
    same(total, x.sum(0))
    if run.target == "sm_80":  # On AMD every atomic acquires and releases.
        with pytest.raises(heddle.Error, match="race"):
            relaxed = body.replace("acq_rel", "relaxed")
            run(relaxed, grid=5, x=x, parts=parts, done=np.zeros(1, np.int32), total=total)


def test_welford_keeps_the_variance_of_numbers_far_from_zero(run):
    x, out = (whole((3, 1000)) + 30000).astype(np.float32), blank(3)
    body = """
      %t = tile.load %x[%c0, %c0] : !x to tensor<3x1000xf32>
      %zeros = arith.constant dense<0.0> : tensor<3x1000xf32>
      %ones = arith.constant dense<1.0> : tensor<3x1000xf32>
      %mean, %squares, %count = tile.reduce_with %t, %zeros, %ones along 1 {
      ^bb0(%m: f32, %s: f32, %n: f32, %m2: f32, %s2: f32, %n2: f32):
        %all = arith.addf %n, %n2 : f32
        %gap = arith.subf %m2, %m : f32
        %share = arith.divf %n2, %all : f32
        %shift = arith.mulf %gap, %share : f32
        %new = arith.addf %m, %shift : f32
        %weighted = arith.mulf %gap, %n : f32
        %more = arith.mulf %weighted, %shift : f32
        %both = arith.addf %s, %s2 : f32
        %sum = arith.addf %both, %more : f32
        tile.yield %new, %sum, %all : f32, f32, f32
      } : tensor<3x1000xf32>, tensor<3x1000xf32>, tensor<3x1000xf32> to tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
      %variance = arith.divf %squares, %count : tensor<3xf32>
      tile.store %variance to %out[%c0] : tensor<3xf32> to !out"""
    run(body, x=x, out=out)
    np.testing.assert_allclose(out, x.astype(np.float64).var(1), rtol=1e-3)


def philox(seed, counter):
    state, key = [counter % 2**32, counter >> 32, 0, 0], [seed % 2**32, seed >> 32]
    for _ in range(10):
        (a, b), (c, d) = divmod(state[0] * 0xD2511F53, 2**32), divmod(state[2] * 0xCD9E8D57, 2**32)
        state = [c ^ state[1] ^ key[0], d, a ^ state[3] ^ key[1], b]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return state[0]


@pytest.mark.parametrize(("element", "step"), [("i32", 1), ("i64", 2**31 + 5)])
def test_random_numbers_are_philox(run, element, step):
    assert philox(0, 0) == 0x6627E8D5  # Random123's own test vector.
    seed, counters = 0x123456789A, (counting(200, element) - 1) * step
    bits, uniform = blank(200, "i32"), blank(200)
    body = f"""
      %seed = arith.constant {seed} : i64
      %n = tile.load %counters[%c0] : !counters to tensor<200x{element}>
      %b = tile.random %seed, %n : tensor<200x{element}> to tensor<200xi32>
      %u = tile.random %seed, %n : tensor<200x{element}> to tensor<200xf32>
      tile.store %b to %bits[%c0] : tensor<200xi32> to !bits
      tile.store %u to %uniform[%c0] : tensor<200xf32> to !uniform"""
    run(body, counters=counters, bits=bits, uniform=uniform)
    expected = np.array([philox(seed, int(counter)) for counter in counters])
    same(bits.view(np.uint32), expected)
    same(uniform, (expected >> 8) / 2**24)


def launched(body, device, status=0):
    text = f"{source(body, {})}\nkernel<<<1, 128>>>()"
    return command("--device", device, stdin=text, status=status)


def test_printing_is_in_order_and_the_label_is_text(device):
    body = """%t = arith.constant dense<[[1.5, -2.0], [0.25, 8.0]]> : tensor<2x2xf16>
      tile.print "100%s", %t : tensor<2x2xf16>
      %i = arith.constant dense<[-3, 7]> : tensor<2xi8>
      tile.print "i", %i : tensor<2xi8>"""
    halves = ["[0, 0] = 1.5", "[0, 1] = -2", "[1, 0] = 0.25", "[1, 1] = 8"]
    expected = [f"100%s{line}" for line in halves] + ["i[0] = -3", "i[1] = 7"]
    assert launched(body, device).stdout.splitlines() == expected


@pytest.mark.parametrize(("limit", "status"), [(1001, 0), (1000, 1)])
def test_an_assertion_sees_every_element_and_no_padding(device, limit, status):
    body = f"""%i = tile.iota along 0 : tensor<1001xi32>
      %limit = arith.constant dense<{limit}> : tensor<1001xi32>
      %fits = arith.cmpi slt, %i, %limit : tensor<1001xi32>
      tile.assert %fits, "too far" : tensor<1001xi1>"""
    assert ("too far" in launched(body, device, status).stderr) == bool(status)


@on("sm_80", "gfx942")
def test_swapping_halves_moves_nothing_between_threads(run):
    x, y = counting((64, 32)), blank((64, 32))
    body = """
      %t = tile.load %x : !x to tensor<64x32xf32>
      %top = tile.slice %t[0, 0] : tensor<64x32xf32> to tensor<32x32xf32>
      %bottom = tile.slice %t[32, 0] : tensor<64x32xf32> to tensor<32x32xf32>
      %u = tile.concat %bottom, %top along 0 : tensor<32x32xf32>, tensor<32x32xf32> to tensor<64x32xf32>
      tile.store %u to %y : tensor<64x32xf32> to !y"""
    run(body, static=True, x=x, y=y)
    same(y, np.roll(x, 32, 0))
    assert run.count("workgroup") == run.count("shuffle") == 0


@on("sm_80", "sm_90a", "gfx942", "cuda")
def test_pages_are_pipelined_and_their_unused_tail_stays_out(run):
    length, table = 150, np.random.default_rng(0).permutation(12).astype(np.int32)
    pages, weights, out = whole((12, 16, 64), "f16"), whole((64, 192), "f16"), blank((64, 64))
    rows = pages[table].reshape(-1, 64)[:length].astype(np.float64)
    pages[table[length // 16], length % 16 :] = np.nan
    body = f"""
      %v = tile.alloc : shared<64x64xf16>
      %w = tile.alloc : shared<64x64xf16>
      %zero = arith.constant dense<0.0> : tensor<64x64xf32>
      %sum = scf.for %k = %c0 to %c{length} step %c64 iter_args(%acc = %zero) -> tensor<64x64xf32> {{
        %first = tensor.splat %k : tensor<64xindex>
        %size = tensor.splat %c16 : tensor<64xindex>
        %end = tensor.splat %c{length} : tensor<64xindex>
        %steps = tile.iota along 0 : tensor<64xindex>
        %token = arith.addi %first, %steps : tensor<64xindex>
        %entry = arith.divui %token, %size : tensor<64xindex>
        %row = arith.remui %token, %size : tensor<64xindex>
        %is_used = arith.cmpi ult, %token, %end : tensor<64xindex>
        %page = tile.gather %table[%entry] : !table[tensor<64xindex>] to tensor<64xi32>
        tile.gather_copy %pages[%page, %row, %c0] if %is_used to %v
            : !pages[tensor<64xi32>, tensor<64xindex>, index] if tensor<64xi1> to shared<64x64xf16>
        tile.copy %weights[%c0, %k] to %w : !weights to shared<64x64xf16>
        %next = tile.mma %w, %v, %acc : shared<64x64xf16>, shared<64x64xf16> -> tensor<64x64xf32>
        scf.yield %next : tensor<64x64xf32>
      }} {{tile.stages = 3}}
      tile.store %sum to %out[%c0, %c0] : tensor<64x64xf32> to !out"""
    run(body, table=table, pages=pages, weights=weights, out=out)
    same(out, weights[:, :length] @ rows)
    if run.target in ("sm_80", "sm_90a"):
        assert "nvgpu.device_async_copy %arg1" in run.emit("threads")
