import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import heddle
import ml_dtypes
import numpy as np
import pytest
from harness import EXAMPLES, ROOT


def floats(*values):
    return np.array(values, np.float32)


def python(program, *arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "capi/bindings/python")} | environment
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


class OnlyDlpack:
    """Hides that an array is NumPy's, as PyTorch's or JAX's would be."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_matmul(device):
    random = np.random.default_rng(0)
    a, b = (
        random.integers(-4, 5, shape).astype(ml_dtypes.bfloat16) for shape in [(40, 24), (24, 56)]
    )
    c = np.zeros((40, 56), ml_dtypes.bfloat16)
    module = heddle.load(EXAMPLES / "matmul.mlir", device=device)
    module.matmul(a, b, c)
    expected = (a.astype(np.float32) @ b.astype(np.float32)).astype(ml_dtypes.bfloat16)
    assert np.array_equal(c, expected)
    assert np.array_equal(module.matmul_reference(a, b), expected)


def test_arrays_stay_on_the_device_between_launches(device, kernels_file):
    module = heddle.load(kernels_file, device=device)
    x = module.session.array(range(8), "f32")
    module.scale[2, 4](x, 2.0)
    module["kernels::scale"].launch((1, 1), 4)(x, 10)
    assert x.numpy().tolist() == [0, 20, 40, 60, 8, 10, 12, 14]
    assert repr(x) == "<heddle.Array 8xf32>"


def test_scalars(kernels):
    assert kernels.echo(-(2**63), np.float32(1.5), True) == (-(2**63), 1.5, True)
    assert kernels.echo(2**64 - 1, ml_dtypes.bfloat16(3), np.False_) == (-1, 3.0, False)
    with pytest.raises(OverflowError):
        kernels.echo(2**64, 0.0, True)


@pytest.mark.parametrize(
    ("type", "dtype"),
    [
        ("i1", np.bool_),
        ("i8", np.int8),
        ("index", np.int64),
        ("f16", np.float16),
        ("f64", np.float64),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("f4E2M1FN", ml_dtypes.float4_e2m1fn),
    ],
)
def test_element_types_mean_the_same_on_both_sides(type, dtype):
    widen = {"i1": "uitofp", "i8": "sitofp", "index": "index_cast"}.get(type, "extf")
    wide = "i32" if type == "index" else "f64"
    convert = "bitcast" if type == "f64" else widen
    module = heddle.compile(
        f"""func.func @last(%x: memref<2x{type}>) -> ({wide}, memref<2x{type}>) {{
          %c1 = arith.constant 1 : index
          %v = memref.load %x[%c1] : memref<2x{type}>
          %w = arith.{convert} %v : {type} to {wide}
          return %w, %x : {wide}, memref<2x{type}>
        }}""",
        device="cpu",
    )
    x = np.array([0, -1.5]).astype(dtype)
    value, same = module.last(x)
    assert value == float(x[1])
    assert same.dtype == dtype and np.array_equal(same, x)


def test_strided_swapped_and_read_only_arrays(kernels):
    out = np.zeros(6, np.float32)
    kernels.add(floats(1, 2, 3).astype(">f4")[::-1], np.broadcast_to(floats(10), 3), out[::2])
    assert out.tolist() == [13, 0, 12, 0, 11, 0]
    out.flags.writeable = False
    with pytest.raises(ValueError, match="argument 3 is read-only"):
        kernels.add(floats(1), floats(1), out[:1])


def test_an_input_that_overlaps_the_output_does_not_undo_it(kernels):
    x = floats(1, 2, 3)
    kernels.add(x[:], x[:], x[:])
    assert x.tolist() == [2, 4, 6]
    kernels.scale[1, 1](x[:1], 5)
    kernels.add(x[:2], x[:2], x[1:2])
    assert x.tolist() == [10, 20, 6]


def test_dlpack_in_and_out(kernels):
    x = floats(1, 2)
    references = sys.getrefcount(x)
    kernels.scale[1, 2](OnlyDlpack(x), 3)
    assert x.tolist() == [3, 6]
    with pytest.raises(heddle.Error, match="DLPack type"):
        kernels.scale[1, 1](OnlyDlpack(x.view(np.complex64)), 3)
    gc.collect()
    assert sys.getrefcount(x) == references

    array = kernels.session.array(x)
    array.__dlpack__()  # Never consumed, so it has to free itself.
    shared, copied = np.from_dlpack(array), np.from_dlpack(array, copy=True)
    kernels.scale[1, 2](array, 2)
    with pytest.raises(BufferError, match="no streams"):
        array.__dlpack__(stream=1)
    del array
    assert (shared.tolist(), copied.tolist()) == ([6, 12], [3, 6])
    with pytest.raises(BufferError, match="no unpacked i4"):
        np.from_dlpack(kernels.session.zeros((2,), "i4"))


def test_dlpack_says_what_may_be_written(kernels):
    array = kernels.session.array(floats(1, 2))
    array.__dlpack__(max_version=(1, 0))  # Never consumed.
    np.from_dlpack(array)[0] = 5
    kernels.scale[1, 2](array, 2)
    assert array.numpy().tolist() == [10, 4]

    frozen, total = floats(1, 2), floats(0, 0)
    frozen.flags.writeable = False
    references = sys.getrefcount(frozen)
    kernels.add(OnlyDlpack(frozen), OnlyDlpack(frozen), total)
    assert total.tolist() == [2, 4]
    with pytest.raises(heddle.Error, match="argument 1 is read-only"):
        kernels.scale[1, 2](OnlyDlpack(frozen), 3)
    gc.collect()
    assert sys.getrefcount(frozen) == references
    assert frozen.tolist() == [1, 2]


def test_empty_and_zero_dimensional_arrays(kernels):
    assert kernels.session.zeros((0, 3)).numpy().shape == (0, 3)
    assert kernels.session.array(np.float32(7)).numpy() == 7


def test_a_syntax_error_quotes_its_line():
    with pytest.raises(heddle.Error) as caught:
        heddle.compile("func.func @f() {\n  %x = arith.addi %y : i32\n}", "f.mlir")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.range.file, error.range.line) == ("syntax", "f.mlir", 2)
    first, line, caret = str(error).splitlines()[:3]
    assert first == f"f.mlir:2:{error.range.column}: error: {error.message} [syntax]"
    assert (line, caret) == ("  %x = arith.addi %y : i32", "^".rjust(error.range.column))


def test_wrong_calls(kernels):
    with pytest.raises(heddle.Error, match=r"argument 1 of 'add' must be memref<\?xf32>"):
        kernels.add(np.zeros(1), floats(1), floats(1))
    with pytest.raises(TypeError, match="argument 2 must be a number or an array, not list"):
        kernels.scale[1, 1](floats(1), [1])
    with pytest.raises(TypeError, match="no arrays of complex64"):
        kernels.scale[1, 1](np.zeros(1, np.complex64), 1)
    with pytest.raises(heddle.Error, match="needs a grid"):
        kernels.scale(floats(1), 1)
    with pytest.raises(ValueError, match="grid must be one to three positive sizes"):
        kernels.scale[(1, 0), 1]
    with pytest.raises(AttributeError, match="no function 'scal'"):
        _ = kernels.scal
    with pytest.raises(heddle.Error, match="another session"):
        kernels.scale[1, 1](heddle.Session("cpu").zeros(1), 1)
    with pytest.raises(TypeError, match="load"):
        heddle.compile(EXAMPLES / "matmul.mlir")


def test_a_race_names_its_line(kernels, kernels_file):
    with pytest.raises(heddle.Error) as caught:
        kernels.function("racy", sanitize=True)[1, 64](np.arange(64, dtype=np.float32))
    assert caught.value.code == "race"
    assert "memref." in kernels_file.read_text().splitlines()[caught.value.range.line - 1]
    assert caught.value.diagnostics[0].notes


def test_output_goes_to_pythons_stream(kernels, capsys):
    kernels.greet()
    assert capsys.readouterr().out == "hello\n"


def test_the_session_outlives_a_timeout(kernels):
    with pytest.raises(heddle.Error) as caught:
        kernels.spin(timeout=0.2)
    assert caught.value.code == "timeout"
    assert kernels.echo(1, 2, False) == (1, 2.0, False)


def test_ctrl_c_stops_a_call(kernels_file):
    done = python(
        """if True:
        import os, signal, sys, heddle
        class InterruptOnOutput:
            def write(self, text):
                sys.stdout = sys.__stdout__
                os.kill(os.getpid(), signal.SIGINT)
            def flush(self): pass
        signal.signal(signal.SIGINT, signal.default_int_handler)
        module = heddle.load(sys.argv[1], device="cpu")
        sys.stdout = InterruptOnOutput()
        try:
            module.spin()
        except KeyboardInterrupt:
            module.greet()
        """,
        kernels_file,
    )
    assert (done.stdout, done.stderr, done.returncode) == ("hello\n", "", 0)


def test_threads_share_a_session(kernels):
    def scaled(factor):
        x = floats(1, 2)
        kernels.scale[1, 2](x, factor)
        return x.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scaled, range(32))) == [[n, 2 * n] for n in range(32)]


def test_a_forked_child_leaves_its_parents_session_alone(kernels_file):
    done = python(
        """if True:
        import os, sys, heddle
        module = heddle.load(sys.argv[1], device="cpu")
        greet, x = module.greet, module.session.array([5.0])
        if os.fork() == 0:
            try:
                greet()
            except RuntimeError:
                heddle.load(sys.argv[1], device="cpu").greet()
            sys.exit()
        os.wait()
        greet()
        print(x.numpy())
        """,
        kernels_file,
    )
    assert done.stdout == "hello\nhello\n[5.]\n", done.stderr


def test_transformations_leave_the_module_as_it_was(kernels):
    outlined = kernels.run_passes("gpu-kernel-outlining")
    assert "gpu.launch_func" in str(outlined) and "gpu.launch_func" not in str(kernels)
    assert "gpu.launch " not in str(kernels.lower("threads"))
    more = kernels.define("func.func @one() -> i32 { %1 = arith.constant 1 : i32 return %1 : i32 }")
    assert more.one() == 1 and "one" in dir(more) and "one" not in dir(kernels)


def test_emit(kernels_file):
    assert ".entry scale" in heddle.load(kernels_file, device="cpu", target="sm_80").emit("ptx")
    assert heddle.load(kernels_file, device="cpu", target="gfx942").emit("hsaco")[:4] == b"\x7fELF"


def test_timing_leaves_the_arrays_as_one_call_does(device, kernels_file):
    x = floats(1, 2)
    timing = heddle.load(kernels_file, device=device).scale[1, 2].time(x, 2, repeats=5)
    assert x.tolist() == [2, 4]
    assert timing.repeats == 5 and timing.min_seconds <= timing.median_seconds <= timing.max_seconds


def test_a_missing_library_says_what_to_do(tmp_path):
    done = python("import heddle; heddle.targets()", HEDDLE_PREFIX=str(tmp_path))
    assert str(tmp_path) in done.stderr and "set HEDDLE_PREFIX" in done.stderr
