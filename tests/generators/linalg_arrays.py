"""The arrays of a generated linalg function: its arguments, temporaries and views.

Each is written as MLIR and kept as a NumPy array, which the generator updates op by op.
"""

import math
import random
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
FLOATS = {
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
TYPES = INTEGERS | FLOATS


def width(element):
    return np.dtype(TYPES[element]).itemsize


def rounded(exact, element):
    """Integers wrap, and floats round to nearest."""
    exact = np.asarray(exact)
    if element in INTEGERS:
        return exact.astype(np.int64).astype(TYPES[element])
    if width(element) < 4:
        # NumPy goes through f32. Rounding to odd there keeps that from rounding twice.
        exact = exact.astype(np.float64)
        near = exact.astype(np.float32)
        bits = (near.view(np.int32) - (abs(near) > abs(exact))) | (near != exact)
        exact = np.asarray(bits).view(np.float32)
    return exact.astype(TYPES[element])


def widened(data):
    return data.astype(np.int64 if data.dtype.kind == "i" else np.float64)


def spell(size):
    return "?" if size is None else str(size)


def times(a, b):
    """Of numbers in a type, where None is dynamic."""
    return 0 if 0 in (a, b) else None if None in (a, b) else a * b


@dataclass(eq=False)
class Array:
    name: str
    kind: str
    element: str
    #: As the type has them, with None for `?`.
    sizes: list
    data: np.ndarray
    #: The strides and then the offset, unless the layout is the identity.
    layout: list | None = None

    @property
    def shape(self):
        return self.data.shape

    @property
    def type(self):
        text = "x".join([*map(spell, self.sizes), self.element])
        if self.layout:
            *strides, offset = map(spell, self.layout)
            text += f", strided<[{', '.join(strides)}], offset: {offset}>"
        return f"{self.kind}<{text}>"

    def strides_and_offset(self):
        strides = [1]
        for size in self.sizes[:0:-1]:
            strides.insert(0, times(strides[0], size or None))
        return self.layout or [*strides, 0]


class Function:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.kind = self.pick("tensor", "memref")
        self.dynamic = self.pick(0, 0, 0.4, 1)
        self.viewed = self.pick(0, 0.3, 0.6)
        self.flavour = self.pick("signed", "positive", "extreme")
        self.lines, self.parameters, self.arguments, self.allocations = [], [], [], []
        #: Those that are initialized, and that an op may take.
        self.arrays = []
        #: Pairs of flat arrays: what arguments are views of, and the reference's copy of it.
        self.memories = []

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def define(self, text):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def parameter(self, type, argument):
        name = f"%arg{len(self.arguments)}"
        self.parameters.append(f"{name}: {type}")
        self.arguments.append(argument)
        return name

    def hide(self, sizes):
        return [None if self.chance(self.dynamic) else size for size in sizes]

    def index(self, number):
        if self.chance(0.2):
            return self.define(f"arith.constant {number} : index")
        return self.parameter("index", number)

    def values(self, count, element, limit):
        """With a limit, whole numbers up to it, and perhaps a few infinities and NaNs."""
        most = min(limit or 100, self.pick(3, 100))
        data = self.numbers.integers(
            0 if self.flavour == "positive" else -most, most + 1, count, "i1"
        )
        data = data.astype(TYPES[element])
        if self.flavour != "extreme" or not count:
            return data
        if element in INTEGERS:
            info = np.iinfo(data.dtype)
            ends = [max(info.min, -(limit or math.inf)), min(info.max, limit or math.inf)]
        elif limit:
            ends = [-limit, self.pick(limit, limit, np.inf, -np.inf, np.nan)]
        else:
            info = ml_dtypes.finfo(data.dtype)
            ends = [info.min, info.max, info.smallest_subnormal, info.eps, np.inf, -np.inf, np.nan]
        places = self.numbers.integers(
            0, count, 2 if limit and element in FLOATS else count // 8 + 1
        )
        data[places] = self.numbers.choice(np.array(ends), len(places)).astype(data.dtype)
        return data

    def window(self, shape):
        """Slices that give this shape, and the shape of an array that has room for them."""
        slices, around = [], []
        for axis, size in enumerate(shape):
            # Most windows keep the alignment of the rows, so that they stay on the fast paths.
            unit = self.pick(1, 16, 16) if axis == len(shape) - 1 else 1
            start, step = unit * self.pick(0, 0, 1, 3), self.pick(1, 1, 1, 2) if unit == 1 else 1
            slices.append(slice(start, start + size * step, step))
            around.append(start + max(size, 1) * step + unit * self.pick(0, 1))
        return tuple(slices), around

    def argument(self, shape, element, limit=None):
        """May be strided, and may share memory with earlier arguments."""
        slices, around, layout = (...,), shape, None
        if shape and self.kind == "memref" and self.chance(self.viewed):
            slices, around = self.window(shape)
            layout = [None] * (len(shape) + 1)
            if slices[-1].step == 1 and self.chance(0.7):
                layout[-2] = 1
        count = math.prod(around)
        roomy = [x for x in self.memories if x[0].dtype == TYPES[element] and x[0].size >= count]
        if roomy and self.chance(self.viewed):
            memory = self.pick(*roomy)
            start = min(self.pick(0, 0, 1, 16, count // 2, count), memory[0].size - count)
        else:
            given = self.values(count + self.pick(0, 16, min(count, 1 << 16)), element, limit)
            self.memories.append(memory := (given, given.copy()))
            start = 0
        given, data = (x[start : start + count].reshape(around)[slices] for x in memory)
        array = Array("", self.kind, element, self.hide(shape), data, layout)
        array.name = self.parameter(array.type, given)
        self.arrays.append(array)
        return array

    def temporary(self, shape, element):
        """Uninitialized."""
        array = Array("", self.kind, element, self.hide(shape), np.zeros(shape, TYPES[element]))
        sizes = [self.index(n) for n, size in zip(shape, array.sizes, strict=True) if size is None]
        op = "tensor.empty" if self.kind == "tensor" else "memref.alloc"
        array.name = self.define(f"{op}({', '.join(sizes)}) : {array.type}")
        if self.kind == "memref":
            self.allocations.append(array)
        return array

    def slice(self, source, slices):
        data = source.data[slices]
        numbers = [each.start for each in slices], data.shape, [each.step for each in slices]
        starts, sizes, steps = known = self.hide(numbers[0]), self.hide(numbers[1]), numbers[2]
        lists = " ".join(
            f"[{', '.join(self.index(n) if k is None else str(n) for n, k in zip(*pair, strict=True))}]"
            for pair in zip(numbers, known, strict=True)
        )
        view = Array("", self.kind, source.element, sizes, data)
        if self.kind == "memref":
            *strides, offset = source.strides_and_offset()
            terms = [offset, *map(times, starts, strides)]
            view.layout = [*map(times, strides, steps), None if None in terms else sum(terms)]
        op = "tensor.extract_slice" if self.kind == "tensor" else "memref.subview"
        view.name = self.define(f"{op} {source.name}{lists} : {source.type} to {view.type}")
        return view

    def cast(self, source, sizes):
        if sizes == source.sizes:
            return source
        view = replace(source, sizes=sizes)
        view.name = self.define(f"{self.kind}.cast {source.name} : {source.type} to {view.type}")
        return view

    def view(self, source):
        """A part of the array, or all of it in another order or type."""
        rank, how = source.data.ndim, self.pick("slice", "slice", "cast", "transpose", "collapse")
        if not rank or not source.data.size:
            return source
        if how == "cast":
            return self.cast(source, [None] * rank)
        if how == "transpose" and self.kind == "memref":
            *strides, offset = source.strides_and_offset()
            view = replace(source, sizes=source.sizes[::-1], data=source.data.T)
            view.layout = [*strides[::-1], offset]
            loops = [f"d{axis}" for axis in range(rank)]
            order = f"({', '.join(loops)}) -> ({', '.join(loops[::-1])})"
            text = f"memref.transpose {source.name} {order} : {source.type} to {view.type}"
        elif how == "collapse" and rank > 1 and not source.layout:
            first, second, *rest = source.sizes
            merged = None if None in (first, second) else first * second
            view = replace(
                source, sizes=[merged, *rest], data=source.data.reshape(-1, *source.shape[2:])
            )
            groups = [[0, 1], *([axis] for axis in range(2, rank))]
            text = f"{self.kind}.collapse_shape {source.name} {groups} : {source.type} into {view.type}"
        else:
            cuts = (slice(self.pick(0, 1) % n, n, self.pick(1, 1, 2)) for n in source.shape)
            return self.slice(source, tuple(cuts))
        view.name = self.define(text)
        return view

    def operand(self, shape, element, limit=None):
        """An initialized array: an earlier one, a part of one, or a new argument."""
        shape = tuple(shape)
        alike = [x for x in self.arrays if x.element == element and x.data.ndim == len(shape)]
        same = [x for x in alike if x.shape == shape]
        larger = [
            x for x in alike if x.data.size and shape and np.all(np.less_equal(shape, x.shape))
        ]
        if same and self.chance(0.4):
            return self.pick(*same)
        if larger and self.chance(self.viewed):
            source = self.pick(*larger)
            starts = [
                self.random.randint(0, n - max(m, 1))
                for n, m in zip(source.shape, shape, strict=True)
            ]
            return self.slice(
                source, tuple(slice(i, i + n, 1) for i, n in zip(starts, shape, strict=True))
            )
        if shape and self.chance(self.viewed / 2):
            slices, around = self.window(shape)
            return self.slice(self.argument(around, element, limit), slices)
        return self.argument(shape, element, limit)
