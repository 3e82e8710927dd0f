"""Functions of many tensor ops, as a framework exports them: for fusion, views and split sums."""

import math
import random
from dataclasses import dataclass

import numpy as np
from generators.runner import Program

#: In half of the programs, an axis of this size is dynamic.
OPEN = 7
SIZES = [1, 2, 3, 4, 6, OPEN, 8, 12, 16, 24, 40, 64]
JOINS = {
    "addf": (np.add, "0.0"),
    "maximumf": (np.maximum, "0xFF800000"),
    "minnumf": (np.minimum, "0x7F800000"),
}
BINARY = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "maximumf": np.maximum}


@dataclass
class Tensor:
    name: str
    values: np.ndarray

    @property
    def shape(self):
        return list(self.values.shape)


class Graph:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.is_dynamic = seed % 2 == 1
        self.lines, self.arguments = [], []
        self.argument([OPEN])
        self.lines += [
            "%c0 = arith.constant 0 : index",
            f"%n = tensor.dim %a0, %c0 : {self.type([OPEN])}",
        ]

    def is_open(self, size):
        return self.is_dynamic and size == OPEN

    def type(self, shape):
        shape = shape.shape if isinstance(shape, Tensor) else shape
        return f"tensor<{''.join('?x' if self.is_open(size) else f'{size}x' for size in shape)}f32>"

    def sizes(self, shape):
        return f"[{', '.join('%n' if self.is_open(size) else str(size) for size in shape)}]"

    def emit(self, text, values=None):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name if values is None else Tensor(name, np.asarray(values))

    def argument(self, shape):
        values = self.numbers.integers(-3, 4, shape).astype(np.float64)
        if (
            self.arguments
            and not (self.is_dynamic and OPEN in shape)
            and values.size < 200
            and self.random.random() < 0.3
        ):
            return self.emit(
                f"arith.constant dense<{values.tolist()}> : {self.type(shape)}", values
            )
        self.arguments.append(Tensor(f"%a{len(self.arguments)}", values))
        return self.arguments[-1]

    def empty(self, shape):
        sizes = ", ".join("%n" for size in shape if self.is_open(size))
        return self.emit(f"tensor.empty({sizes}) : {self.type(shape)}")

    def filled(self, shape, number):
        scalar, type = self.emit(f"arith.constant {number} : f32"), self.type(shape)
        return self.emit(
            f"linalg.fill ins({scalar} : f32) outs({self.empty(shape)} : {type}) -> {type}"
        )

    def ins(self, *tensors):
        return f"ins({', '.join(each.name for each in tensors)} : {', '.join(map(self.type, tensors))})"

    def outs(self, values, init=None):
        return f"outs({init or self.empty(values.shape)} : {self.type(values.shape)})"

    def generic(self, inputs, axes, body, values):
        loops = ", ".join(f"d{axis}" for axis in range(values.ndim))
        maps = ", ".join(
            f"affine_map<({loops}) -> ({', '.join(f'd{axis}' for axis in each)})>"
            for each in [*axes, range(values.ndim)]
        )
        kinds = ", ".join(['"parallel"'] * values.ndim)
        names = "".join(f"%x{position}: f32, " for position in range(len(inputs)))
        return self.emit(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {self.ins(*inputs)} "
            f"{self.outs(values)} {{ ^bb0({names}%out: f32): {body} linalg.yield %y : f32 }} -> {self.type(values.shape)}",
            values,
        )

    def axis(self, x, suits=lambda size: True):
        return self.random.choice(
            [axis for axis, size in enumerate(x.shape) if suits(size)] or [None]
        )

    def fixed_axis(self, x):
        return self.axis(x, lambda size: not self.is_open(size))

    def tame(self, x):
        body = (
            "%low = arith.constant -4.0 : f32 %high = arith.constant 4.0 : f32 "
            "%t = arith.maximumf %x0, %low : f32 %y = arith.minimumf %t, %high : f32"
        )
        return self.generic([x], [range(x.values.ndim)], body, np.clip(x.values, -4, 4))

    def binary(self, x, others):
        alike = [each for each in others if each.shape == x.shape]
        y = self.random.choice(alike) if self.random.random() < 0.7 else self.argument(x.shape)
        name = self.random.choice(list(BINARY))
        return self.tame(
            self.emit(
                f"arith.{name} {x.name}, {y.name} : {self.type(x)}",
                BINARY[name](x.values, y.values),
            )
        )

    def masked(self, x, _):
        axis, limit = self.axis(x), self.random.randrange(5)
        body = (
            f"%i = linalg.index {axis} : index %limit = arith.constant {limit} : index "
            "%in = arith.cmpi ugt, %i, %limit : index %t = arith.negf %x0 : f32 %y = arith.select %in, %x0, %t : f32"
        )
        values = np.where(np.indices(x.shape)[axis] > limit, x.values, -x.values)
        return self.generic([x], [range(x.values.ndim)], body, values)

    def transposed(self, x, _):
        order = self.random.sample(range(x.values.ndim), x.values.ndim)
        values = x.values.transpose(order)
        return self.emit(
            f"linalg.transpose {self.ins(x)} {self.outs(values)} permutation = {order}", values
        )

    def broadcast(self, x, axis, size):
        values = np.repeat(np.expand_dims(x.values, axis), size, axis)
        return self.emit(
            f"linalg.broadcast {self.ins(x)} {self.outs(values)} dimensions = [{axis}]", values
        )

    def widened(self, x, _):
        return self.broadcast(
            x, self.random.randint(0, x.values.ndim), self.random.choice(SIZES[:6])
        )

    def reshape(self, x, shape, axis):
        groups = [[each + (each > axis)] for each in range(min(len(shape), x.values.ndim))]
        groups[axis].append(axis + 1)
        kind, tail = (
            ("expand", f"output_shape {self.sizes(shape)}")
            if len(shape) > x.values.ndim
            else ("collapse", "")
        )
        return self.emit(
            f"tensor.{kind}_shape {x.name} {groups} {tail} : {self.type(x)} into {self.type(shape)}",
            x.values.reshape(shape),
        )

    def reshaped(self, x, _):
        if (axis := self.fixed_axis(x)) is None:
            return x
        shape, size = x.shape, x.shape[axis]
        if (
            axis + 1 < len(shape)
            and not self.is_open(shape[axis + 1])
            and self.random.random() < 0.5
        ):
            shape[axis : axis + 2] = [size * shape[axis + 1]]
        else:
            part = self.random.choice([each for each in range(1, size + 1) if size % each == 0])
            shape[axis : axis + 1] = [part, size // part]
        return (
            x
            if any(map(self.is_open, shape[axis : axis + 1 + (len(shape) > x.values.ndim)]))
            else self.reshape(x, shape, axis)
        )

    def reduce(self, x, axis):
        name = self.random.choice(list(JOINS))
        join, neutral = JOINS[name]
        values = np.asarray(join.reduce(x.values, axis))
        outs = self.outs(values, self.filled(values.shape, neutral))
        return self.emit(
            f"linalg.reduce {{ arith.{name} }} {self.ins(x)} {outs} dimensions = [{axis}]", values
        )

    def reduced(self, x, _):
        return self.tame(self.reduce(x, self.axis(x))) if x.values.ndim > 1 else x

    def normalised(self, x, _):
        axis = self.random.choice([x.values.ndim - 1, self.axis(x)])
        back = self.broadcast(self.tame(self.reduce(x, axis)), axis, x.shape[axis])
        return self.tame(
            self.emit(f"arith.subf {x.name}, {back.name} : {self.type(x)}", x.values - back.values)
        )

    def softmax(self, x, _):
        axis = self.axis(x)
        weights = np.exp(x.values)
        values = weights / weights.sum(axis, keepdims=True)
        return self.emit(
            f"linalg.softmax dimension({axis}) {self.ins(x)} {self.outs(values)} -> {self.type(x)}",
            values,
        )

    def product(self, x, _):
        if x.values.ndim not in (2, 3):
            return x
        y = self.argument([*x.shape[:-2], x.shape[-1], self.random.choice(SIZES)])
        values, name = x.values @ y.values, "batch_matmul" if x.values.ndim == 3 else "matmul"
        start = self.filled(values.shape, "0.0")
        if self.random.random() < 0.3:
            bias = self.broadcast(self.argument(list(values.shape[1:])), 0, values.shape[0])
            start, values = bias.name, values + bias.values
        outs = self.outs(values, start)
        return self.tame(
            self.emit(f"linalg.{name} {self.ins(x, y)} {outs} -> {self.type(values.shape)}", values)
        )

    def window(self, x):
        """A slice of one axis, as NumPy and as MLIR say it."""
        axis, index = self.fixed_axis(x), [slice(0, None, 1)] * x.values.ndim
        if axis is not None:
            part = slice(self.random.randrange(x.shape[axis]), None, self.random.choice([1, 1, 2]))
            index[axis] = index[axis] if self.is_open(len(range(x.shape[axis])[part])) else part
        shape = x.values[tuple(index)].shape
        return tuple(
            index
        ), f"{[each.start for each in index]} {self.sizes(shape)} {[each.step for each in index]}"

    def sliced(self, x, _):
        index, text = self.window(x)
        values = x.values[index]
        return self.emit(
            f"tensor.extract_slice {x.name}{text} : {self.type(x)} to {self.type(values.shape)}",
            values,
        )

    def inserted(self, x, _):
        (index, text), values = self.window(x), x.values.copy()
        part = self.masked(self.argument(values[index].shape), None)
        values[index] = part.values
        return self.emit(
            f"tensor.insert_slice {part.name} into {x.name}{text} : {self.type(part)} into {self.type(x)}",
            values,
        )

    def padded(self, x, _):
        edges = [(self.random.randrange(2), self.random.randrange(3)) for _ in x.shape]
        edges = [
            (0, 0) if self.is_open(size) or self.is_open(size + sum(edge)) else edge
            for size, edge in zip(x.shape, edges, strict=True)
        ]
        values, scalar = (
            np.pad(x.values, edges, constant_values=2),
            self.emit("arith.constant 2.0 : f32"),
        )
        low, high = map(list, zip(*edges, strict=True))
        names = ", ".join(f"%i{axis}: index" for axis in range(values.ndim))
        return self.emit(
            f"tensor.pad {x.name} low{low} high{high} {{ ^bb0({names}): tensor.yield {scalar} : f32 }} : {self.type(x)} to {self.type(values.shape)}",
            values,
        )

    def joined(self, x, others):
        if (axis := self.fixed_axis(x)) is None:
            return x
        y = self.random.choice([each for each in others if each.shape == x.shape])
        values = np.concatenate([x.values, y.values], axis)
        return self.emit(
            f"tensor.concat dim({axis}) {x.name}, {y.name} : ({self.type(x)}, {self.type(y)}) -> {self.type(values.shape)}",
            values,
        )

    def sorted(self, x, _):
        axis = self.axis(x)
        body = "^bb0(%p: f32, %q: f32): %less = arith.cmpf ole, %p, %q : f32 iree_linalg_ext.yield %less : i1"
        return self.emit(
            f"iree_linalg_ext.sort dimension({axis}) outs({x.name} : {self.type(x)}) {{ {body} }} -> {self.type(x)}",
            np.sort(x.values, axis),
        )

    def start(self):
        """One program in five begins with a sum that is long enough to be split."""
        kind = self.random.randrange(10)
        if kind == 0:
            return self.product(
                self.argument([self.random.choice([2, 24]), 4096 + 16 * self.random.randrange(64)]),
                None,
            )
        if kind == 1:
            shape, axis = self.random.choice([([3, 1 << 18], 1), ([8192, 40], 0)])
            return self.tame(self.reduce(self.argument(shape), axis))
        return self.argument(self.random.choices(SIZES, k=self.random.randint(1, 3)))


STEPS = [
    Graph.masked,
    Graph.widened,
    Graph.reduced,
    Graph.softmax,
    Graph.sliced,
    Graph.inserted,
    Graph.padded,
    Graph.joined,
    Graph.sorted,
]
STEPS += [
    Graph.binary,
    Graph.transposed,
    Graph.reshaped,
    Graph.reshaped,
    Graph.normalised,
    Graph.product,
] * 2


def generate(seed, large):
    graph = Graph(seed)
    tensors = [graph.start()]
    for _ in range(graph.random.randint(2, 12)):
        x = graph.random.choice(tensors[-1:] * 8 + tensors)
        step = graph.random.choice(STEPS)
        if step not in (Graph.widened, Graph.joined) or (
            math.prod(x.shape) < 20000 and len(x.shape) < 5
        ):
            tensors.append(step(graph, x, tensors))
    results = [tensors[-1], *graph.random.sample(tensors, graph.random.randrange(2))]
    types = ", ".join(map(graph.type, results))
    parameters = ", ".join(f"{each.name}: {graph.type(each)}" for each in graph.arguments)
    body = "\n  ".join(
        [*graph.lines, f"return {', '.join(each.name for each in results)} : {types}"]
    )
    text = f'func.func @f({parameters}) -> ({types}) attributes {{heddle.run_on = "device"}} {{\n  {body}\n}}\n'
    arguments = [each.values.astype(np.float32) for each in graph.arguments]
    expected = [(each, each.copy()) for each in arguments]
    return Program(
        text, arguments, expected, [each.values for each in results], 1e-3, needs_kernel=False
    )
