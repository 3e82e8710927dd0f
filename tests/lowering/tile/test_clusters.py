"""Tiles that are spread over the blocks of a cluster."""

import numpy as np
from lowering.tile.kernels import blank, counting, exact, on, same, whole

pytestmark = on("sm_90a", "cuda")


def test_reductions_and_conversions_reach_across_blocks(run):
    x, y, total = whole((32, 32)), blank((32, 32)), np.zeros(32, np.float32)
    body = """
      %t = tile.load by cluster %x : !x to tensor<32x32xf32>
      %columns = tile.reduce by cluster add %t along 0 : tensor<32x32xf32> to tensor<32xf32>
      tile.atomic_add by cluster %columns to %total : tensor<32xf32> to !total
      %turned = tile.transpose by cluster %t : tensor<32x32xf32> to tensor<32x32xf32>
      %u = arith.subf %t, %turned : tensor<32x32xf32>
      tile.store by cluster %u to %y : tensor<32x32xf32> to !y"""
    run(body, threads=64, grid=4, cluster=4, static=True, x=x, y=y, total=total)
    same(total, x.sum(0))
    same(y, x - x.T)


def test_each_block_gets_the_operands_and_makes_its_part_of_a_product(run):
    a, b, c = whole((64, 32), "f16"), whole((32, 64), "f16"), np.zeros((64, 64), np.float32)
    body = """
      %sa = tile.alloc : shared<64x32xf16>
      %sb = tile.alloc : shared<32x64xf16>
      tile.copy by cluster %a to %sa : !a to shared<64x32xf16>
      tile.copy by cluster %b to %sb : !b to shared<32x64xf16>
      %zero = arith.constant dense<0.0> : tensor<64x64xf32>
      %sum = tile.mma by cluster %sa, %sb, %zero : shared<64x32xf16>, shared<32x64xf16> -> tensor<64x64xf32>
      tile.atomic_add by cluster %sum to %c : tensor<64x64xf32> to !c"""
    run(body, grid=2, cluster=2, static=True, a=a, b=b, c=c)
    same(c, exact(a) @ exact(b))


def test_a_block_sees_what_the_others_wrote_to_global_memory(run):
    x, between, y = counting((16, 64)), blank((16, 64)), blank((2, 16, 64))
    body = """
      tile.copy by cluster %x to %between : !x to !between
      %t = tile.load %between : !between to tensor<16x64xf32>
      tile.store %t to %y[%bx, %c0, %c0] : tensor<16x64xf32> to !y
      %zero = arith.constant 0.0 : f32
      tile.fill by cluster %zero to %between : !between"""
    run(body, grid=2, cluster=2, static=True, x=x, between=between, y=y)
    same(y, [x, x])
    same(between, 0)
