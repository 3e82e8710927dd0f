"""Writes a function around one launch, and makes its memrefs: arguments, and views of them.

Each memref has a NumPy view of the same elements. A generator applies its ops to those as it
writes them, so at the end the arrays hold what the program has to leave in them.
"""

import random
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np
from generators.runner import Program

TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
#: Origins that wrap in 32 bits, as elements or as bytes.
FAR = [2**32, -(2**32), 2**31, 2**30, 2**40]


def listed(items, separator=", "):
    return separator.join("?" if item is None else str(item) for item in items)


def tensor(shape, element):
    return f"tensor<{listed([*shape, element], 'x')}>"


def shared(shape, element):
    return f"memref<{listed([*shape, element], 'x')}, #gpu.address_space<workgroup>>"


def times(x, y):
    """As MLIR multiplies sizes and strides, of which None is a dynamic one."""
    return 0 if 0 in (x, y) else None if None in (x, y) else x * y


def overlap(array, origin, shape):
    """The part of a window that is inside the array: as slices of the array, and of the window."""
    outer, inner = [], []
    for size, start, extent in zip(array.shape, origin, shape, strict=True):
        low, high = (min(max(end, 0), size) for end in (start, start + extent))
        outer.append(slice(low, high))
        inner.append(slice(low - start, high - start) if low < high else slice(0))
    return tuple(outer), tuple(inner)


def read(array, origin, shape, padding=0):
    outer, inner = overlap(array, origin, shape)
    window = np.full(shape, padding, array.dtype)
    window[inner] = array[outer]
    return window


def write(array, origin, window, add=False):
    outer, inner = overlap(array, origin, window.shape)
    array[outer] = array[outer] + window[inner] if add else window[inner]


@dataclass
class Memref:
    name: str
    array: np.ndarray
    #: As the type has them. Without strides it has the identity layout.
    sizes: list
    strides: list | None = None
    offset: int | None = 0
    is_in_kernel: bool = False

    @property
    def element(self):
        return NAMES[self.array.dtype]

    @property
    def type(self):
        offset = listed([self.offset])
        layout = f", strided<[{listed(self.strides)}], offset: {offset}>" if self.strides else ""
        return f"memref<{listed([*self.sizes, self.element], 'x')}{layout}>"

    def all_strides(self):
        strides = [1]
        for size in self.sizes[:0:-1]:
            strides.insert(0, times(strides[0], size))
        return self.strides or strides


class Writer:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.choose = self.random.choice
        self.parameters, self.arguments, self.roots = [], [], []
        self.host, self.views, self.body = [], [], []
        self.count = 0
        #: What arrays are filled from.
        self.values = range(-3, 4)
        #: Memrefs start and step on multiples of this, with contiguous rows, if it is over 1.
        self.alignment = 1

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text, lines=None):
        name = self.fresh()
        (self.body if lines is None else lines).append(f"{name} = {text}")
        return name

    def parameter(self, type, argument):
        name = self.fresh()
        self.parameters.append(f"{name}: {type}")
        self.arguments.append(argument)
        return name

    def constant(self, number):
        return self.emit(f"arith.constant {number} : index", self.host)

    def index(self, number):
        """A constant, or one that only the call knows."""
        return self.parameter("index", number) if self.chance(0.25) else self.constant(number)

    def data(self, shape, element, values=None):
        table = np.array(self.values if values is None else values).astype(TYPES[element])
        return table[self.numbers.integers(0, len(table), shape, np.uint8)]

    def memref(self, shape, element, values=None, first=0, dense=False, depth=None):
        """A new memref, at the end of a chain of views that leave the axes before `first` alone."""
        depth = self.choose([0, 0, 1, 1, 2, 3]) if depth is None else depth
        shape = list(shape)

        def source(shape, dense=dense):
            return self.memref(shape, element, values, first, dense, depth - 1)

        axis = self.random.randrange(first, len(shape))
        match depth and self.choose(["cast", "collapse", "expand"] + ["subview"] * 3 * (not dense)):
            case "cast":
                return self.cast(source(shape), dense)
            case "collapse":
                part = self.choose([n for n in range(1, 9) if shape[axis] % n == 0])
                split = [*shape[:axis], shape[axis] // part, part, *shape[axis + 1 :]]
                return self.regroup(source(split, dense=True), shape, axis)
            case "expand" if axis + 1 < len(shape):
                joined = [*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :]]
                return self.regroup(source(joined, dense=True), shape, axis)
            case "subview":
                outer, cuts = self.cuts(shape, first)
                return self.subview(source(outer), cuts)
        return self.new_argument(shape, element, values, first, dense)

    def cuts(self, shape, first):
        """A larger shape, and the slices of it that have this one."""
        outer, cuts = shape[:first], [slice(0, size, 1) for size in shape[:first]]
        for size in shape[first:]:
            start, slack = (self.alignment * self.choose([0, 0, 1, 3, 4]) for _ in range(2))
            step = self.choose([1, 1, 1, 1, 2]) if self.alignment == 1 else 1
            outer.append(start + size * step + slack)
            cuts.append(slice(start, start + size * step, step))
        return outer, cuts

    def new_argument(self, shape, element, values, first, dense):
        is_strided = not dense and self.chance(0.3)
        outer, cuts = self.cuts(shape, first) if is_strided else (shape, [...])
        is_turned = is_strided and self.alignment == 1 and self.chance(0.25)
        root = self.data(outer[::-1] if is_turned else outer, element, values)
        self.roots.append((root, root.copy()))
        return self.argument((root.T if is_turned else root)[tuple(cuts)], is_strided)

    def argument(self, array, is_strided):
        memref = Memref("", array, self.choose([list(array.shape), [None] * array.ndim]))
        if is_strided:
            has_rows = array.strides[-1] == array.itemsize
            last = 1 if has_rows and (self.alignment > 1 or self.chance(0.7)) else None
            memref.strides, memref.offset = [None] * (array.ndim - 1) + [last], None
        memref.name = self.parameter(memref.type, array)
        return memref

    def view(self, source, text, **changes):
        """Made outside the launch or inside it. `text` lacks the result's type."""
        inside = source.is_in_kernel or (self.alignment == 1 and self.chance(0.4))
        result = replace(source, is_in_kernel=inside, **changes)
        result.name = self.emit(f"{text} {result.type}", self.views if inside else self.host)
        return result

    def cast(self, source, dense=False):
        changes = {"sizes": [self.choose([size, None]) for size in source.array.shape]}
        if not dense and self.chance(0.5):
            *outer, last = source.all_strides()
            last = last if self.alignment > 1 else self.choose([last, None])
            changes |= {"strides": [None] * len(outer) + [last], "offset": None}
        return self.view(source, f"memref.cast {source.name} : {source.type} to", **changes)

    def regroup(self, source, shape, axis):
        """Joins `axis` with the next one, or splits it in two."""
        source = self.view(
            source,
            f"memref.cast {source.name} : {source.type} to",
            sizes=list(source.array.shape),
        )
        rank = min(len(shape), source.array.ndim)
        groups = [[n, n + 1] if n == axis else [n + (n > axis)] for n in range(rank)]
        text = f"memref.collapse_shape {source.name} {groups}"
        if len(shape) > rank:
            text = f"memref.expand_shape {source.name} {groups} output_shape {shape}"
        array = source.array.reshape(shape)
        return self.view(source, f"{text} : {source.type} into", array=array, sizes=shape)

    def subview(self, source, cuts):
        array = source.array[tuple(cuts)]
        starts = [self.choose([cut.start, cut.start, None]) for cut in cuts]
        sizes = [self.choose([size, size, None]) for size in array.shape]
        strides = source.all_strides()
        terms = [source.offset, *map(times, starts, strides)]

        def operands(known, actual):
            pairs = zip(known, actual, strict=True)
            return listed(self.index(n) if static is None else n for static, n in pairs)

        steps = [cut.step for cut in cuts]
        at = operands(starts, [cut.start for cut in cuts])
        return self.view(
            source,
            f"memref.subview {source.name}[{at}] [{operands(sizes, array.shape)}] {steps} "
            f": {source.type} to",
            array=array,
            sizes=sizes,
            strides=list(map(times, strides, steps)),
            offset=None if None in terms else sum(terms),
        )

    def alias(self, memref, first=0, shifts=True):
        """Another way to the same elements, or to most of them: a view, or one more argument."""
        cuts = [
            slice(self.choose([0, 1, 2]) % size if shifts and axis >= first else 0, size, 1)
            for axis, size in enumerate(memref.array.shape)
        ]
        match self.choose(["itself", "cast", "subview", "argument"]):
            case "cast":
                return self.cast(memref)
            case "subview":
                return self.subview(memref, cuts)
            case "argument":
                array = memref.array[tuple(cuts)]
                return self.argument(array, not array.flags.c_contiguous or self.chance(0.3))
        return memref

    def finish(self, grid, threads, cluster=1, **options):
        one = self.constant(1)
        rows, columns = map(self.index, grid)
        clusters = ""
        if cluster > 1:
            size = self.constant(cluster)
            clusters = f"clusters(%cx, %cy, %cz) in (%nx = {size}, %ny = {one}, %nz = {one}) "
        launch = (
            f"gpu.launch {clusters}blocks(%bx, %by, %bz) in (%gx = {rows}, %gy = {columns}, %gz = {one}) "
            f"threads(%tx, %ty, %tz) in (%sx = {self.constant(threads)}, %sy = {one}, %sz = {one}) {{"
        )
        kernel = [f"  {line}" for line in [*self.views, *self.body, "gpu.terminator"]]
        lines = [f"  {line}" for line in [*self.host, launch, *kernel, "}", "return"]]
        text = "\n".join([f"func.func @f({', '.join(self.parameters)}) {{", *lines, "}\n"])
        expected = [(root, root.copy()) for root, _ in self.roots]
        for root, initial in self.roots:
            root[...] = initial
        return Program(text, self.arguments, expected, **options)
