"""Bodies and operands of linalg.generic products, for the tests of several folders."""

import numpy as np
from calling import TYPES, whole_numbers

MULTIPLY_ADD = """{
  ^bb0(%x: f16, %y: f16, %sum: f32):
    %wide_x = arith.extf %x : f16 to f32
    %wide_y = arith.extf %y : f16 to f32
    %product = arith.mulf %wide_y, %wide_x : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  }"""
SCALED_MAPS = "ikl,jkl,ik,jk->ij"
SCALED_BODY = """{
  ^bb0(%x: f4E2M1FN, %y: f4E2M1FN, %p: f8E8M0FNU, %q: f8E8M0FNU, %sum: f32):
    %left = arith.scaling_extf %x, %p : f4E2M1FN, f8E8M0FNU to f32
    %right = arith.scaling_extf %y, %q : f4E2M1FN, f8E8M0FNU to f32
    %product = arith.mulf %left, %right : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  }"""


def scaled_operands(rows, columns, blocks):
    """A, B, their scales and C, and then what C becomes."""
    factors = [whole_numbers((n, blocks, 32), "f4E2M1FN") for n in (rows, columns)]
    factors += [
        (2 ** whole_numbers((n, blocks), most=2)).astype(TYPES["f8E8M0FNU"])
        for n in (rows, columns)
    ]
    c = whole_numbers((rows, columns))
    return [*factors, c], c + np.einsum(SCALED_MAPS, *(x.astype(float) for x in factors))
