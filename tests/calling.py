"""Calls a function of some MLIR text on NumPy arrays, through the C ABI."""

import ctypes as c
import functools

import ml_dtypes
import numpy as np
from harness import PREFIX

TYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
library = c.CDLL(str(PREFIX / "lib/libheddle.so"))


class Failure(Exception):
    """Its text is the message and then the code in brackets."""


class Value(c.Structure):
    _fields_ = [("kind", c.c_int), ("int", c.c_int64), ("real", c.c_double), ("array", c.c_void_p)]


def words(*fields):
    """A size-led struct of fields that take eight bytes each."""
    return (c.c_size_t * (len(fields) + 1))(8 * (len(fields) + 1), *fields)


def get(name, kind, *arguments):
    function = getattr(library, "heddle_" + name)
    function.restype = kind
    return function(*(c.c_size_t(x) if isinstance(x, int) else x for x in arguments))


def make(name, *arguments, kind=c.c_void_p):
    """For the functions that can fail, and return through their last parameter."""
    made = kind()
    if error := get(name, c.c_void_p, *arguments, c.byref(made)):
        message, code = (get(f"error_{part}", c.c_char_p, error) for part in ("message", "code"))
        raise Failure(f"{message.decode()} [{code.decode()}]")
    return made


@functools.cache
def session(device, target):
    names = [c.create_string_buffer(name.encode()) for name in (device, target)]
    return make("session_create", words(*map(c.addressof, names)))


def to_value(owner, given):
    if not isinstance(given, np.ndarray):
        return Value(0, given) if isinstance(given, int) else Value(1, 0, given)
    shape = (c.c_int64 * given.ndim)(*given.shape)
    array = make("array_create", owner, NAMES[given.dtype].encode(), given.ndim, shape)
    c.memmove(make("array_write", array), given.tobytes(), given.nbytes)
    return Value(2, array=array)


def take_array(array):
    dtype = np.dtype(TYPES[get("array_type", c.c_char_p, array).decode()])
    rank = get("array_rank", c.c_size_t, array)
    shape = get("array_shape", c.POINTER(c.c_int64), array)[:rank]
    data = c.string_at(make("array_read", array), int(np.prod(shape)) * dtype.itemsize)
    get("array_destroy", None, array)
    return np.frombuffer(data, dtype).reshape(shape)


def call(text, *arguments, name="f", device="cpu", target="", sanitize=False):
    """Returns the one result, or a list of them. Arrays that the function writes are updated."""
    owner, source = session(device, target), text.encode()
    module = make("module_parse", owner, source, len(source), b"test.mlir")
    function = make("function_create", module, name.encode(), words(sanitize))
    values = (Value * len(arguments))(*(to_value(owner, given) for given in arguments))
    results = make("function_call", function, words(c.addressof(values), len(values)))
    for given, value in zip(arguments, values, strict=True):
        if value.array:
            given[...] = take_array(value.array)
    count = get("results_count", c.c_size_t, results)
    found = [take_array(make("results_get", results, i, kind=Value).array) for i in range(count)]
    for kind, handle in ("results", results), ("function", function), ("module", module):
        get(f"{kind}_destroy", None, handle)
    return found[0] if count == 1 else found


def whole_numbers(shape, element="f32", seed=0, most=3):
    """Small, so that sums of their products are exact in any order."""
    random = np.random.default_rng([seed, *shape])
    return random.integers(-most, most + 1, shape).astype(TYPES[element])


def type_of(array, kind="tensor", dynamic=False):
    sizes = ["?" if dynamic else str(size) for size in array.shape]
    return f"{kind}<{'x'.join([*sizes, NAMES[array.dtype]])}>"


def on_tensors(op, inputs, output, attributes="", body="", function="", dynamic=False):
    """@f(inputs..., output) with one linalg op, which has to become a kernel."""
    *ins, out = (type_of(array, dynamic=dynamic) for array in (*inputs, output))
    parameters = ", ".join(f"%x{i}: {each}" for i, each in enumerate(ins))
    operands = ", ".join(f"%x{i}" for i in range(len(ins)))
    return f"""
func.func @f({parameters}, %out: {out}) -> {out} attributes {{heddle.run_on = "device"{function}}} {{
  %r = {op} {attributes} ins({operands} : {", ".join(ins)}) outs(%out : {out}) {body} -> {out}
  return %r : {out}
}}"""


def generic(maps, reductions="", extra=""):
    """The attributes of a linalg.generic, from maps such as "ik,kj->ij" or, with spaces, "i+k c,kc->i"."""
    operands = [
        each.split(" ") if " " in each else list(each)
        for each in maps.replace("->", ",").split(",")
    ]
    letters = "".join(operands[-1]) + reductions
    loops = ", ".join(letters)
    listed = ", ".join(f"affine_map<({loops}) -> ({', '.join(each)})>" for each in operands)
    kinds = ", ".join('"reduction"' if x in reductions else '"parallel"' for x in letters)
    return f"{{indexing_maps = [{listed}], iterator_types = [{kinds}]{extra}}}"
