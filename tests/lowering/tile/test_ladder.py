"""The offline weight permutation, through the REPL, against its closed forms."""

import numpy as np
import pytest
from harness import heddle
from lowering.tile.kernels import counting, whole
from lowering.tile.ladder import ladder, pack


def permuted(tmp_path, matrix, *calls):
    np.save(tmp_path / "w.npy", matrix)
    script = 'w = load("w.npy")\n' + "".join(
        f"p = ladder(w, {call})\n:save {number}.npy p\n" for number, call in enumerate(calls)
    )
    heddle("--device", "cpu", stdin=script, cwd=tmp_path)
    return [np.load(tmp_path / f"{number}.npy") for number in range(len(calls))]


@pytest.mark.parametrize("element", ["i8", "i16", "f32"])
def test_every_kind_of_both_operands(tmp_path, element):
    w = counting((32, 64), element)
    cases = [(kind, is_a) for kind in (1, 2, 3) for is_a in (0, 1)]
    plain, *others = permuted(tmp_path, w, "0", *(f"{kind}, is_a={is_a}" for kind, is_a in cases))
    np.testing.assert_array_equal(plain, w, strict=True)
    for got, (kind, is_a) in zip(others, cases, strict=True):
        np.testing.assert_array_equal(got, ladder(w, kind, is_b=not is_a), strict=True)


def test_packing(tmp_path):
    w = whole((32, 128), "i8", -8, 7)
    calls = (
        "0, packed_bits=4",
        "3, operand_bits=16, packed_bits=4, interleave=1",
        "2, operand_bits=4",
    )
    plain, for_f16, for_int4 = permuted(tmp_path, w, *calls)
    np.testing.assert_array_equal(plain, pack(w, 4), strict=True)
    expected = pack(ladder(w.astype(np.float16), 3, is_b=True), 4, 16).reshape(2, 8, 128)
    np.testing.assert_array_equal(for_f16, expected, strict=True)
    np.testing.assert_array_equal(for_int4, ladder(pack(w, 4), 2, is_b=True), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("zeros(16x16xf16), 4", "kind is 0, 1, 2 or 3"),
        ("zeros(24x16xf16), 1", "does not divide into tiles of 16x16"),
        ("zeros(16xf16), 1", "is not a matrix"),
        ("zeros(16x16xf16), 3, packed_bits=4", "only integers can be packed"),
        ("zeros(16x16xi8), 3, operand_bits=16", "cannot be stored in 16 bits"),
        ("zeros(16x32xi8), 2, packed_bits=4", "to the wrong lanes"),
        ("full(16x32xi8, 16), 3, packed_bits=4", "is 16, which does not fit in 4 bits"),
    ],
)
def test_what_cannot_be_permuted(call, message):
    assert message in heddle("--device", "cpu", stdin=f"ladder({call})\n", status=1).stderr
