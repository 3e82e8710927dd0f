"""Arrays and their files, against NumPy."""

import json
import struct
import zlib

import ml_dtypes
import numpy as np
import pytest
from oversized import npy, safetensors
from repl.driving import error_of, lines, script

TYPES = {
    "i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
    "ui8": np.uint8, "ui16": np.uint16, "ui32": np.uint32, "ui64": np.uint64,
    "f16": np.float16, "f32": np.float32, "f64": np.float64,
}  # fmt: skip


def evaluate(tmp_path, expressions, before=""):
    saves = [f":save {index}.npy {text}" for index, text in enumerate(expressions)]
    script("\n".join([before, *saves]), cwd=tmp_path)
    return [np.load(tmp_path / f"{index}.npy") for index in range(len(saves))]


def test_slices_and_arithmetic_mean_what_they_do_in_numpy(tmp_path):
    a = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
    texts = ["a[1]", "a[:, -1]", "a[1:3, ::2, 4:]", "a[::-1, 3:0:-2]", "a[-9:9, 2:2]", "a[0, 0, -2::-3]",
             "(a - 7) * a / 2", "-a[2] + 1", "abs(a - 50)", "a[0, :, :4] @ a[:, 1] + 1"]  # fmt: skip
    for text, got in zip(texts, evaluate(tmp_path, texts, "a = iota(4, 5, 6, f32)"), strict=True):
        np.testing.assert_array_equal(got, eval(text, {"a": a}), err_msg=text, strict=True)


def test_products_are_wide_enough(tmp_path):
    before = "a = randint(301x7xi8, -99, 99)\nb = randint(7x299xi8, -99, 99)"
    a, b, product = evaluate(tmp_path, ["a", "b", "a @ b"], before)
    np.testing.assert_array_equal(product, a.astype(np.int64) @ b, strict=True)
    assert "not 301x7xi8 and 301x7xi8" in error_of(before + "\na @ a")


def test_an_underscore_is_the_last_value_printed():
    assert lines("6 * 7\nx = 1\n_ + x\n[_, _]") == ["42", "43", "[43, 43] : 2xi32"]


def test_generators(tmp_path):
    texts = ["transpose(reshape(iota(6xi16, 1, 2), 2x3))", "eye(2x3xf16)", "full(2xi64, -9007199254740993)",
             "randn(40000xf32, seed=5)", "randn(40000xf32, seed=5)", "randn(40000xf32)",
             "randint(9999xi8, -2, 3)", "rand(9999xf64)"]  # fmt: skip
    ramp, eye, full, normal, same, other, whole, uniform = evaluate(tmp_path, texts)
    np.testing.assert_array_equal(ramp, np.arange(1, 13, 2, np.int16).reshape(2, 3).T, strict=True)
    np.testing.assert_array_equal(eye, np.eye(2, 3, dtype=np.float16), strict=True)
    assert full.tolist() == [-9007199254740993] * 2
    assert (normal == same).all() and (normal != other).any()
    assert abs(normal.mean()) < 0.02 and abs(normal.std() - 1) < 0.02
    assert set(whole) == {-2, -1, 0, 1, 2}
    assert uniform.min() >= 0 and uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.02


def test_narrow_floats_round_as_ml_dtypes_does(tmp_path):
    values = np.random.default_rng(0).normal(size=500).astype(np.float32)
    np.save(tmp_path / "v.npy", values)
    types = {
        "bf16": ml_dtypes.bfloat16,
        "f8E4M3FN": ml_dtypes.float8_e4m3fn,
        "f4E2M1FN": ml_dtypes.float4_e2m1fn,
    }
    got = evaluate(tmp_path, [f"cast(v, {name})" for name in types], ":load v.npy")
    for array, dtype in zip(got, types.values(), strict=True):
        assert array.tobytes() == values.astype(dtype).tobytes()


def test_printing():
    assert lines("iota(2x3xf32, step=0.25)\niota(1001xi32)\n[1e-9, nan]\nzeros(0x3xi8)") == [
        "[[0.00, 0.25, 0.50],",
        " [0.75, 1.00, 1.25]] : 2x3xf32",
        "[   0,    1,    2, ...,  998,  999, 1000] : 1001xi32",
        "[1.00000e-09,         nan] : 2xf32",
        "[] : 0x3xi8",
    ]


def test_stats():
    stats = json.loads(script(":stats [0, 1, 5, nan, -inf] --json").stdout)
    assert (stats["min"], stats["max"], stats["zeros"], stats["nans"], stats["infinities"]) == (
        0,
        5,
        1,
        1,
        1,
    )
    assert (stats["mean"], stats["std"]) == pytest.approx((2, np.std([0, 1, 5])))


def test_npy_of_every_version_order_and_endianness(tmp_path):
    arrays = []
    for number, dtype in enumerate(TYPES.values()):
        for order, endian in ["C<", "F>"]:
            array = (
                np.arange(24)
                .reshape(2, 3, 4)
                .astype(np.dtype(dtype).newbyteorder(endian), order=order)
            )
            with open(tmp_path / f"in{len(arrays)}.npy", "wb") as file:
                np.lib.format.write_array(file, array, version=(number % 3 + 1, 0))
            arrays.append(array.astype(dtype))
    got = evaluate(tmp_path, [f'load("in{index}.npy")' for index in range(len(arrays))])
    for array, expected in zip(got, arrays, strict=True):
        np.testing.assert_array_equal(array, expected, strict=True)


def test_npy_as_other_writers_spell_it(tmp_path):
    for name, descr, data in [("a", "float32", struct.pack("<2f", 1.5, 2)), ("b", "?", b"\2\0")]:
        (tmp_path / f"{name}.npy").write_bytes(npy((2,), descr, data))
    got = evaluate(tmp_path, ['load("a.npy")', 'cast(load("b.npy"), i32)'])
    assert [array.tolist() for array in got] == [
        np.load(tmp_path / f"{n}.npy").tolist() for n in "ab"
    ]


def bytes_at(begin, end):
    return {"dtype": "U8", "shape": [end - begin], "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("name", "contents", "expected"),
    [
        ("a.npy", b"", "is not a .npy file"),
        ("a.npy", npy((4,)).replace(b"fortran", b"pascal_"), "damaged header"),
        ("a.npy", npy((4,)).replace(b"\1\0", b"\1\1", 1), "version 1.1"),
        ("a.npy", npy((5,)), "only 16 B"),
        ("a.npy", npy((1,), "|O"), "holds |O"),
        ("a.npz", b"PK\3\4", "is a zip archive"),
        ("a.safetensors", safetensors({"v": bytes_at(0, 9), "w": bytes_at(8, 16)}), "overlaps"),
        ("a.safetensors", safetensors({"w": bytes_at(0, 1) | {"shape": [1.5]}}), "damaged shape"),
        ("a.safetensors", b"\xff" * 9, "cut short"),
        ("a.safetensors", safetensors([1]), "damaged header"),
        ("a.safetensors", safetensors({"w": {"dtype": "F32", "shape": [8], "data_offsets": [0, 32]}}), "outside"),
        ("a.safetensors", safetensors({"w": {"dtype": "F32", "shape": [8], "data_offsets": [0, 16]}}), "16 bytes"),
    ],
    ids=range(12),
)  # fmt: skip
def test_bad_files(name, contents, expected, tmp_path):
    (tmp_path / name).write_bytes(contents)
    assert expected in error_of(f":load {name}", cwd=tmp_path)


def test_safetensors(tmp_path):
    weights = np.array([[1.5, -2], [3, 4]], ml_dtypes.bfloat16).tobytes()
    entry = {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]}
    (tmp_path / "in.safetensors").write_bytes(
        safetensors({"layer.0/w": entry, "__metadata__": {}}, weights)
    )
    text = ":load in.safetensors\nn = [-8, 7] : i4\n:save out.safetensors\n:drop n\n:load out.safetensors\nn"
    assert lines(text, cwd=tmp_path) == ["[-8,  7] : 2xi4"]
    saved = (tmp_path / "out.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", saved)
    assert json.loads(saved[8 : 8 + size])["layer.0/w"] == entry
    assert size % 8 == 0 and saved[8 + size :][:8] == weights


def write_tensors(path, values, dtype="U8", **metadata):
    header = {name: bytes_at(at, at + 1) | {"dtype": dtype} for at, name in enumerate(values)}
    path.write_bytes(safetensors(header | {"__metadata__": metadata}, bytes(values.values())))


def read_tensors(path):
    """The one byte of each tensor, the types, and the metadata."""
    saved = path.read_bytes()
    (size,) = struct.unpack_from("<Q", saved)
    header = json.loads(saved[8 : 8 + size])
    metadata = header.pop("__metadata__", {})
    values = {name: saved[8 + size + entry["data_offsets"][0]] for name, entry in header.items()}
    return values, {entry["dtype"] for entry in header.values()}, metadata


def test_every_tensor_is_saved_under_its_own_name(tmp_path):
    values = {"a/b": 1, "a_b": 2, "a.b": 3, "a b": 4, "a_b_2": 5, "0": 6, '\u00e9"': 7, "": 8}
    write_tensors(tmp_path / "in.safetensors", values, format="pt")
    text = """:load in.safetensors
              :load in.safetensors
              a_b_4 = a_b_4 + 10
              _0 = full(1xui8, 16)
              :save out.safetensors
              :save one.safetensors a_b_3
              :save session.hd"""
    script(text, cwd=tmp_path)
    script(":load session.hd\n:load session.hd\n:save again.safetensors", cwd=tmp_path)
    changed = values | {"a/b": 11, "0": 16}
    for name, expected in {"out": changed, "again": changed, "one": {"a b": 4}}.items():
        assert read_tensors(tmp_path / f"{name}.safetensors") == (
            expected,
            {"U8"},
            {"format": "pt"},
        )


@pytest.mark.parametrize("order", ["012", "210", "102"])
def test_tensors_of_several_files_do_not_replace_each_other(order, tmp_path):
    values = {"a/b": 1, "a_b": 2, "a-b": 3}
    for number, name in enumerate(values):
        write_tensors(tmp_path / f"{number}.safetensors", {name: values[name]})
    loads = "".join(f":load {number}.safetensors\n" for number in order)
    assert lines(loads + ":save out.safetensors\na_b", cwd=tmp_path) == ["[2] : 1xui8"]
    assert read_tensors(tmp_path / "out.safetensors")[0] == values


@pytest.mark.parametrize("bits", ["E4M3", "E5M2"])
def test_safetensors_of_fnuz_types(bits, tmp_path):
    write_tensors(tmp_path / "in.safetensors", {"w": 0xC5}, f"F8_{bits}FNUZ")
    text = ":load in.safetensors\n:save out.safetensors\nw[0]"
    wanted = np.uint8(0xC5).view(getattr(ml_dtypes, f"float8_{bits.lower()}fnuz"))
    assert float(lines(text, cwd=tmp_path)[0]) == float(wanted)
    assert read_tensors(tmp_path / "out.safetensors") == ({"w": 0xC5}, {f"F8_{bits}FNUZ"}, {})


def test_npy_is_converted_to_the_type_asked_for(tmp_path):
    values = np.array([1.5, -3, 96])
    for name, dtype in {"f16": ">f2", "f32": "f4", "i32": "i4", "raw": ml_dtypes.bfloat16}.items():
        np.save(tmp_path / f"{name}.npy", values.astype(dtype))
    np.save(tmp_path / "view.npy", values.astype(ml_dtypes.bfloat16).view(np.uint16))
    loads = ['"f16.npy", bf16', '"f32.npy", f8E4M3FN', '"raw.npy", bf16', '"view.npy", bits=bf16']
    got = evaluate(tmp_path, [f"cast(load({text}), f64)" for text in loads])
    assert [array.tolist() for array in got] == [values.tolist()] * len(loads)
    got = evaluate(tmp_path, ['load("i32.npy", f32)', 'load("i32.npy", i8)'])
    for array, dtype in zip(got, [np.float32, np.int8], strict=True):
        np.testing.assert_array_equal(array, np.array([1, -3, 96], dtype), strict=True)
    for text, expected in [
        ('"view.npy", bf16', "numbers or the bits of bf16"),
        ('"f32.npy", i32', "element [0] does not fit i32"),
        ('"i32.npy", ui32', "element [1] does not fit ui32"),
    ]:
        assert expected in error_of(f"load({text})", cwd=tmp_path)


def test_a_file_may_have_the_longest_name(tmp_path):
    path = tmp_path / ("a" * 251 + ".npy")
    assert lines(f':save {path} [7]\nload("{path}")') == ["[7] : 1xi32"]


def test_heat_maps_keep_a_single_outlier(tmp_path):
    output = lines(
        "a = zeros(512x512xf32)\na[100, 300] = 9\n:show a\n:show a -o a.png", cwd=tmp_path
    )
    assert [
        (line.split()[0], line.split()[1].index("@")) for line in output[:-1] if "@" in line
    ] == [("96", 37)]
    png = (tmp_path / "a.png").read_bytes()
    assert png[:8] == b"\x89PNG\r\n\x1a\n" and struct.unpack_from(">II", png, 16) == (512, 512)
    (size,) = struct.unpack_from(">I", png, 33)
    assert struct.unpack_from(">I", png, 41 + size) == (zlib.crc32(png[37 : 41 + size]),)
    rows = np.frombuffer(zlib.decompress(png[41 : 41 + size]), np.uint8).reshape(512, -1)
    pixels = rows[:, 1:].reshape(512, 512, 3)
    assert np.argwhere((pixels != pixels[0, 0]).any(axis=2)).tolist() == [[100, 300]]
