"""Just enough ctypes to use the C ABI as a C program would, with no binding in between."""

import ctypes as c
import functools

from harness import PREFIX

POINTER, SIZE, TRIPLE = c.c_void_p, c.c_size_t, c.c_int64 * 3
DELETER = c.CFUNCTYPE(None, POINTER)
CUDA_MEMORY = 2


class Value(c.Structure):
    _fields_ = [("kind", c.c_int), ("integer", c.c_int64), ("real", c.c_double), ("array", POINTER)]


class Call(c.Structure):
    _fields_ = [
        ("size", SIZE), ("arguments", c.POINTER(Value)), ("count", SIZE),
        ("grid", TRIPLE), ("block", TRIPLE), ("cluster", TRIPLE),
        ("shared", c.c_int64), ("timeout", c.c_double), ("stream", POINTER),
    ]  # fmt: skip


class Tensor(c.Structure):
    """DLManagedTensor."""

    _fields_ = [
        ("data", POINTER), ("device_type", c.c_int), ("device_id", c.c_int), ("rank", c.c_int),
        ("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)), ("strides", c.POINTER(c.c_int64)), ("offset", c.c_uint64),
        ("context", POINTER), ("deleter", DELETER),
    ]  # fmt: skip


class VersionedTensor(c.Structure):
    _fields_ = [
        ("major", c.c_uint32), ("minor", c.c_uint32), ("context", POINTER), ("deleter", DELETER),
        ("flags", c.c_uint64), ("dl_tensor", c.c_char * Tensor.context.offset),
    ]  # fmt: skip


class Failure(Exception):
    pass


@functools.cache
def library():
    loaded = c.CDLL(str(PREFIX / "lib/libheddle.so"))
    loaded.heddle_error_message.restype = loaded.heddle_error_code.restype = c.c_char_p
    return loaded


def attempt(name, *arguments):
    function = library()["heddle_" + name]
    function.restype = POINTER
    if error := POINTER(function(*arguments)):
        text = b"%s [%s]" % (
            library().heddle_error_message(error),
            library().heddle_error_code(error),
        )
        library().heddle_error_destroy(error)
        raise Failure(text.decode())


def make(name, *arguments):
    handle = POINTER()
    attempt(name, *arguments, c.byref(handle))
    return handle


class Session:
    """Destroys what was made through it, in the order of making, which the ABI allows."""

    def __init__(self, device):
        class OldOptions(c.Structure):
            _fields_ = [("size", SIZE), ("device", c.c_char_p), ("beyond", POINTER * 8)]

        # What lies past `size` must not be read.
        options = OldOptions(OldOptions.beyond.offset, device.encode(), (POINTER * 8)(*[1] * 8))
        self.made = []
        self.handle = self.make("session_create", c.byref(options))

    def make(self, name, *arguments):
        self.made.append((name.partition("_")[0], make(name, *arguments)))
        return self.made[-1][1]

    def function(self, text, name):
        source = text.encode()
        module = self.make("module_parse", self.handle, source, SIZE(len(source)), None)
        return self.make("function_create", module, name.encode(), None)

    def borrow(self, tensor):
        self.tensors = [*getattr(self, "tensors", []), tensor]
        return self.make("array_from_dlpack", self.handle, c.byref(tensor))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for kind, handle in self.made:
            library()[f"heddle_{kind}_destroy"](handle)


def vector(address, count, device_type=1, **fields):
    return Tensor(address, device_type, 0, 1, 2, 32, 1, (c.c_int64 * 1)(count), **fields)


def call_of(*arguments, grid=0, block=0, stream=None):
    values = [Value(2, array=a) if isinstance(a, POINTER) else Value(1, real=a) for a in arguments]
    array = (Value * len(values))(*values)
    return Call(c.sizeof(Call), array, len(values), TRIPLE(grid), TRIPLE(block), stream=stream)


class Cuda:
    """The caller's side of a launch on its own memory: the driver, a context and a stream."""

    def __init__(self):
        self.driver = c.CDLL("libcuda.so.1")
        context, self.stream = POINTER(), POINTER()
        self("cuInit", 0)
        self("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        self("cuCtxSetCurrent", context)
        self("cuStreamCreate", c.byref(self.stream), 1)  # Not ordered with the default stream.

    def __call__(self, name, *arguments):
        assert self.driver[name](*arguments) == 0, name

    def allocate(self, size):
        address = POINTER()
        self("cuMemAlloc_v2", c.byref(address), SIZE(size))
        return address
