"""Ladder orders and packing, from their closed forms."""

import numpy as np


def ladder(matrix, kind, is_b):
    """A of M by K, or B of N by K, as micro tiles of 16 rows by 32 bytes."""
    e = 4 // matrix.itemsize
    rows, depth = matrix.shape
    tiles = matrix.reshape(rows // 16, 16, depth // (8 * e), 8 * e).transpose(0, 2, 1, 3)
    t, slot = np.divmod(np.arange(128 * e), 4 * e)
    g, q = np.divmod(t, 4)
    row, k = {
        (1, False): (t // 2, 4 * e * (t % 2) + slot),
        (1, True): (t // 2, 4 * e * (t % 2) + slot),
        (2, False): (t % 16, 4 * e * (t // 16) + slot),
        (2, True): (8 * (t // 16) + t % 8, 4 * e * (t // 8 % 2) + slot),
        (3, False): (g + 8 * (slot // e % 2), e * q + slot % e + 4 * e * (slot // (2 * e))),
        (3, True): (g + 8 * (slot // (2 * e)), e * q + slot % e + 4 * e * (slot // e % 2)),
    }[kind, is_b]
    return np.ascontiguousarray(tiles[:, :, row, k]).reshape(tiles.shape)


def pack(values, bits, widened_bits=32):
    """Words along the last axes, in which neighbours lie `widened_bits` apart if that is under 32."""
    n, per_register = np.arange(32 // bits), 32 // widened_bits
    shifts = widened_bits * (n % per_register) + bits * (n // per_register)
    fields = values.astype(np.int64).reshape(-1, len(n)) % 2**bits
    words = (fields << shifts).sum(1).astype("<u4")
    return words.view(np.int8).reshape(*values.shape[:-1], -1)
