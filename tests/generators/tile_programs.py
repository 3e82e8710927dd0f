"""Whole tile programs: two in five are pipelined products, and the others are in tile_dataflow.py.

The data are whole numbers whose sums are exact in any order, so every result has to be exact.
"""

import numpy as np
from generators.tile_dataflow import Dataflow
from generators.tile_writer import FAR, TYPES, Writer, listed, read, shared, tensor, write

OPERANDS = [
    ("f16", "f16"),
    ("bf16", "bf16"),
    ("f8E4M3FN", "f8E4M3FN"),
    ("f8E5M2", "f8E4M3FN"),
    ("i8", "i8"),
    ("f32", "f32"),
]


def generate(seed, large=False):
    return (Pipeline(seed, large) if seed % 5 < 2 else Dataflow(seed)).program()


class Pipeline(Writer):
    """C = A x B in a loop with tile.stages, whose stages may be read by loads too."""

    def __init__(self, seed, large):
        super().__init__(seed)
        choose, chance = self.choose, self.chance
        self.elements = choose(OPERANDS)
        self.sum = "i32" if self.elements[0] == "i8" else "f32"
        size = np.dtype(TYPES[self.elements[0]]).itemsize
        # Most keep to what TMA needs.
        self.alignment = 16 if chance(0.8) else 1
        self.m, self.n = choose([64, 64, 128]), choose([32, 64, 64, 96, 128])
        self.k = choose([64, 128]) // size
        self.threads = choose([128, 256]) if self.m == 128 else 128
        self.transposed = chance(0.25), chance(0.5)
        if self.alignment > 1 and size != 2:
            self.transposed = False, True
        if self.alignment == 1 and chance(0.4):
            self.m, self.n, self.k = choose([24, 31, 50]), choose([17, 40, 100]), choose([5, 24])
        self.stages = choose([2, 3, 4, 6])
        self.values = choose([range(-3, 4), range(8)])
        if self.sum == "i32":
            self.values = choose([range(-128, 128), [127], [-128, 127]])
        grid = choose([(1, 1), (2, 1), (1, 2), (2, 2), (3, 1)]), choose([(20, 14), (17, 17)])
        self.grid, self.trips = grid[large], (choose([0, 1, 2, 3, 5, 7]), choose([13, 16]))[large]

    def start(self, is_last):
        """Where the first tile lies along an axis. Only a constant shows that it is aligned."""
        unit = self.alignment if is_last else 1
        start = self.choose([0] * 12 + [unit, -unit, 3 * unit, -5 * unit] * 2 + [self.choose(FAR)])
        return start, self.constant(start) if unit > 1 else self.index(start)

    def ragged(self, size):
        return max(size - self.alignment * self.choose([0, 0, 1, 3]), self.alignment)

    def operand(self, which, other=None):
        """Writes the copy into a stage. Gives the stage, its type, and all that passes through."""
        steps, counts = ["%i", "%k", "%j"], [self.grid[0], self.trips, self.grid[1]]
        axes = [which, which + 1][:: -1 if self.transposed[which] else 1]
        tile = [(self.m, self.k, self.n)[axis] for axis in axes]
        whole = [extent * counts[axis] for extent, axis in zip(tile, axes, strict=True)]
        element = self.elements[which]
        if other and other.element == element and self.chance(0.2):
            memref = self.alias(other, shifts=self.alignment == 1)
        else:
            memref = self.memref(map(self.ragged, whole), element)
        starts, names = zip(self.start(False), self.start(True), strict=True)
        at = [
            self.emit(f"arith.addi {steps[axis]}, {name} : index") if start else steps[axis]
            for axis, start, name in zip(axes, starts, names, strict=True)
        ]
        type = shared(tile, element)
        stage = self.emit(f"tile.alloc : {type}", self.choose([self.views, self.body]))
        self.body.append(
            f"tile.copy {memref.name}[{listed(at)}] to {stage} : {memref.type} to {type}"
        )
        # Sums of i8 products pass 2^24.
        exact = np.float64 if self.sum == "i32" else np.float32
        return memref, stage, tile, read(memref.array, starts, whole).astype(exact)

    def load(self, stage, tile, element):
        return self.emit(f"tile.load {stage} : {shared(tile, element)} to {tensor(tile, element)}")

    def add_lines(self, which, stage, tile):
        """Adds up the stage along K, through a load."""
        element, wide = self.elements[which], tensor(tile, self.sum)
        value, axis = self.load(stage, tile, element), int(which == self.transposed[which])
        if element != self.sum:
            widen = "extsi" if self.sum == "i32" else "extf"
            value = self.emit(f"arith.{widen} {value} : {tensor(tile, element)} to {wide}")
        line = tensor([tile[1 - axis]], self.sum)
        value = self.emit(f"tile.reduce add {value} along {axis} : {wide} to {line}")
        self.body.append(f"%more = arith.add{self.sum[0]} %lines, {value} : {line}")

    def program(self):
        body, zero = self.body, "0" if self.sum == "i32" else "0.0"
        summed = self.choose([0, 0, 1, None])
        result = tensor([self.m, self.n], self.sum)
        line = tensor([self.n if summed else self.m], self.sum)
        first, step = self.constant(0), self.constant(self.k)
        body += [
            f"%i = arith.muli %bx, {self.constant(self.m)} : index",
            f"%j = arith.muli %by, {self.constant(self.n)} : index",
            f"%zeros = arith.constant dense<{zero}> : {result}",
            f"%none = arith.constant dense<{zero}> : {line}",
            f"%all:2 = scf.for %k = {first} to {self.index(self.trips * self.k)} step {step} "
            f"iter_args(%sum = %zeros, %lines = %none) -> ({result}, {line}) {{",
        ]
        operands = [self.operand(0)]
        operands.append(self.operand(1, operands[0][0]))
        uses, types, matrices = [], [], []
        for which, (_, stage, tile, values) in enumerate(operands):
            element, is_loaded = self.elements[which], self.chance([0.3, 0.1][which])
            use = self.load(stage, tile, element) if is_loaded else stage
            uses.append("transposed " * self.transposed[which] + use)
            types.append((tensor if is_loaded else shared)(tile, element))
            matrices.append(values.T if self.transposed[which] else values)
        is_read_last = self.chance(0.6)
        if summed is not None and not is_read_last:
            self.add_lines(summed, *operands[summed][1:3])
        options = " {tf32}" * (self.elements[0] == "f32")
        body.append(f"%next = tile.mma {listed(uses)}, %sum{options} : {listed(types)} -> {result}")
        if summed is not None and is_read_last:
            self.add_lines(summed, *operands[summed][1:3])
        body += [
            f"scf.yield %next, {'%lines' if summed is None else '%more'} : {result}, {line}",
            f"}} {{tile.stages = {self.stages}}}",
        ]

        self.store_product(matrices[0] @ matrices[1])
        if summed is not None:
            lines = np.tile(matrices[summed].sum(1 - summed), (self.grid[1 - summed], 1))
            out, at = self.memref(lines.shape, self.sum), ["%by, %i", "%bx, %j"][summed]
            body.append(f"tile.store %all#1 to {out.name}[{at}] : {line} to {out.type}")
            out.array[...] = lines
        return self.finish(self.grid, self.threads, pipelined=True)

    def store_product(self, product):
        how = self.choose(["store", "store", "narrow", "atomic_add", "in place"])
        is_narrow = how == "narrow" and self.sum == "f32"
        element = self.choose(["f16", "bf16"]) if is_narrow else self.sum
        value, type = "%all#0", tensor([self.m, self.n], element)
        out = self.memref(map(self.ragged, product.shape), element)
        starts, names = zip(self.start(False), self.start(True), strict=True)
        at = listed(
            self.emit(f"arith.addi {base}, {name} : index") if start else base
            for base, start, name in zip(["%i", "%j"], starts, names, strict=True)
        )
        if is_narrow:
            value = self.emit(f"arith.truncf {value} : {tensor([self.m, self.n], 'f32')} to {type}")
        if how == "in place":
            twin = self.alias(out, shifts=False)
            old = self.emit(f"tile.load {twin.name}[{at}] : {twin.type} to {type}")
            value = self.emit(f"arith.add{self.sum[0]} {value}, {old} : {type}")
        op = how if how == "atomic_add" else "store"
        self.body.append(f"tile.{op} {value} to {out.name}[{at}] : {type} to {out.type}")
        with np.errstate(over="ignore"):
            product = product.astype(TYPES[element])
        write(out.array, starts, product, add=how in ("atomic_add", "in place"))
