"""Random chains of tile ops, carried out by one kind of team.

The work is a number of items, which the teams share out. Every value has the item as its first
axis, and so has every memref that is written, so that no two teams race. Since values are known as
the ops are written, an op is used only where its result does not depend on rounding or on order.
"""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from generators.tile_writer import FAR, NAMES, TYPES, Writer, listed, read, shared, tensor, write

ELEMENTS = ["f32", "f32", "f16", "bf16", "f64", "i8", "i16", "i32", "i32", "i64"]
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 16, 24, 31, 32, 32, 33, 48, 64, 100, 128, 257, 1000]
FLOAT_OPS = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "maxnumf": np.fmax}
FLOAT_OPS |= {"minimumf": np.minimum}
INTEGER_OPS = {"addi": np.add, "muli": np.multiply, "xori": np.bitwise_xor, "maxsi": np.maximum}
INTEGER_OPS |= {"remsi": np.fmod}
COMBINERS = {"add": np.add, "mul": np.multiply, "max": np.fmax, "min": np.fmin}


@dataclass
class Tile:
    name: str
    values: np.ndarray
    is_used: bool = False

    shape = property(lambda self: list(self.values.shape[1:]))
    element = property(lambda self: NAMES[self.values.dtype])
    is_float = property(lambda self: self.element[0] != "i")
    type = property(lambda self: tensor(self.shape, self.element))
    #: In a type in which NumPy computes as the kernel does, or more exactly.
    wide = property(lambda self: self.values.astype(np.float64 if self.is_float else np.int64))


def is_small(values, most):
    """Whether all are whole numbers up to that size, but for infinities and NaNs."""
    finite = values[np.isfinite(values)].astype(np.float64)
    return (finite == np.round(finite)).all() and (abs(finite) <= most).all()


def extremes(element):
    if element[0] == "i":
        limits = np.iinfo(TYPES[element])
        return [limits.min, limits.max, limits.max - 1, -1, 0, 1, 2]
    limits = ml_dtypes.finfo(TYPES[element])
    ends = [float(end) for end in (limits.max, limits.min, limits.smallest_subnormal)]
    return [*ends, np.inf, -np.inf, np.nan, -0.0, *range(-3, 4), *range(-3, 4)]


class Dataflow(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.team = self.choose(["cta"] * 6 + ["warp", "warp", "thread", "warpgroup", "cluster"])
        self.by = "" if self.team == "cta" else f" by {self.team}"
        self.threads = self.choose([64, 128, 128, 192, 256])
        if self.team == "warpgroup":
            self.threads = 256
        self.cluster = 2 if self.team == "cluster" else 1
        self.target = "sm_90a" if self.team in ("warpgroup", "cluster") else None
        self.largest = {"thread": 12, "warp": 600}.get(self.team, 2500)
        self.blocks, self.items = self.choose([1, 2]), self.choose([1, 2, 3, 5])
        if self.team == "thread":
            self.threads, self.items = 64, 70
        self.values = self.choose([range(-3, 4), range(1, 8), range(-7, 0)])
        self.is_extreme = self.chance(0.25)
        self.tiles, self.memrefs = [], []

    def program(self):
        size = {"thread": 1, "warpgroup": 128}.get(self.team, self.threads)
        size = "gpu.subgroup_size" if self.team == "warp" else f"arith.constant {size}"
        self.body += [
            f"%size = {size} : index",
            "%team = arith.divui %tx, %size : index",
            "%teams = arith.divui %sx, %size : index",
            f"%block = arith.divui %bx, {self.constant(self.cluster)} : index",
            "%before = arith.muli %block, %teams : index",
            "%first = arith.addi %before, %team : index",
            f"%all = arith.muli %teams, {self.constant(self.blocks)} : index",
        ]
        if self.team in ("cta", "cluster") and self.chance(0.6):
            self.items, end = self.blocks, []
            self.body[-3:] = [f"%item = arith.addi %block, {self.constant(0)} : index"]
        else:
            self.body.append(f"scf.for %item = %first to {self.index(self.items)} step %all {{")
            end = ["}"]
        self.tiles.append(self.load(self.any_shape(), self.choose(ELEMENTS)))
        length = self.choose([3, 4, 5, 7])
        with np.errstate(all="ignore"):
            while len(self.tiles) < length:
                tile = self.tiles[-1] if self.chance(0.7) else self.choose(self.tiles)
                if result := self.choose(self.steps())(tile):
                    tile.is_used = True
                    self.tiles.append(result)
            for tile in self.tiles:
                if not tile.is_used or self.chance(0.2):
                    self.store(tile)
        self.body += end
        grid = self.blocks * self.cluster, 1
        return self.finish(grid, self.threads, self.cluster, target=self.target)

    def steps(self):
        steps = [self.elementwise, self.reduce, self.reshape, self.through_memory] * 2
        steps += [self.select, self.convert, self.broadcast, self.transpose, self.product]
        steps += [self.through_buffer, self.unpack, self.loop, self.branch, self.registers]
        return steps

    def any_shape(self):
        while True:
            shape = [self.choose(EXTENTS) for _ in range(self.choose([1, 2, 2, 2, 3]))]
            if math.prod(shape) <= self.largest:
                return shape

    def tile(self, text, values):
        """`text` lacks the result's type."""
        result = Tile("", values)
        result.name = self.emit(f"{text} {result.type}")
        return result

    def derive(self, op, source, values, options=""):
        return self.tile(f"tile.{op}{self.by} {source.name}{options} : {source.type} to", values)

    def scalar(self, element):
        number = self.choose([-2, 1, 5])
        literal = number if element[0] == "i" else float(number)
        return number, self.emit(f"arith.constant {literal} : {element}")

    # Memory

    def around(self, shape, element, values=None):
        """A new memref that a tile of this shape about fills, for each item."""
        sizes = [max(extent + self.choose([0, 0, 0, 4, 1, -1, -4]), 1) for extent in shape]
        self.memrefs.append(self.memref([self.items, *sizes], element, values, first=1))
        return self.memrefs[-1]

    def origin(self, shape):
        starts = [self.choose([0] * 6 + [1, -1, 4, -4]) if extent > 4 else 0 for extent in shape]
        if self.chance(0.03):
            starts[self.random.randrange(len(shape))] = self.choose(FAR)
        return starts, [self.index(start) for start in starts]

    def input(self, shape, element):
        return self.around(shape, element, extremes(element) if self.is_extreme else None)

    def load(self, shape, element, memref=None):
        memref = memref or self.input(shape, element)
        starts, names = self.origin(shape)
        padding, name = self.scalar(element) if self.chance(0.4) else (0, None)
        return self.tile(
            f"tile.load{self.by} {memref.name}[%item, {listed(names)}]"
            f"{f' else {name}' if name else ''} : {memref.type} to",
            read(memref.array, [0, *starts], [self.items, *shape], padding),
        )

    def store(self, tile):
        """To a new memref, or over one that was read or written before."""
        known = [
            memref
            for memref in self.memrefs
            if (memref.element, memref.array.ndim) == (tile.element, tile.values.ndim)
        ]
        if known and self.chance(0.4):
            memref = self.alias(self.choose(known), first=1)
        else:
            memref = self.around(tile.shape, tile.element)
        starts, names = self.origin(tile.shape)
        # A GPU's atomic add flushes subnormals.
        is_exact = not tile.is_float or (is_small(tile.wide, 99) and is_small(memref.array, 99))
        adds = tile.element != "i8" and is_exact and self.chance(0.25)
        self.body.append(
            f"tile.{'atomic_add' if adds else 'store'}{self.by} {tile.name} to "
            f"{memref.name}[%item, {listed(names)}] : {tile.type} to {memref.type}"
        )
        write(memref.array, [0, *starts], tile.values, adds)
        return memref

    def through_memory(self, tile):
        return self.load(tile.shape, tile.element, self.alias(self.store(tile), first=1))

    def buffer(self, shape, element):
        """The team's own."""
        type = shared(shape, element)
        if self.team in ("cta", "cluster"):
            return self.emit(f"tile.alloc : {type}"), type
        teams = self.threads // {"thread": 1, "warp": 32, "warpgroup": 128}[self.team]
        ring = shared([teams, *shape], element)
        name = self.emit(f"tile.alloc : {ring}")
        return self.emit(f"tile.slot {name}[%team] : {ring} to {type}"), type

    def copy_in(self, shape, element, values=None):
        memref, (starts, names) = self.around(shape, element, values), self.origin(shape)
        name, type = self.buffer(shape, element)
        is_async = self.chance(0.3)
        self.body.append(
            f"tile.copy{self.by}{' async' * is_async} {memref.name}[%item, {listed(names)}] "
            f"to {name} : {memref.type} to {type}"
        )
        self.body += ["tile.commit", "tile.wait 0"] * is_async
        return name, type, read(memref.array, [0, *starts], [self.items, *shape])

    def through_buffer(self, tile):
        """Stores the tile over a part of a buffer, which is then loaded, and may be copied out."""
        if self.team == "cluster":
            return None
        if self.chance(0.5):
            name, type, held = self.copy_in(tile.shape, tile.element)
        else:
            (name, type), (number, value) = (
                self.buffer(tile.shape, tile.element),
                self.scalar(tile.element),
            )
            self.body.append(f"tile.fill{self.by} {value} to {name} : {type}")
            held = np.full_like(tile.values, number)
        starts, names = self.origin(tile.shape)
        self.body.append(
            f"tile.store{self.by} {tile.name} to {name}[{listed(names)}] : {tile.type} to {type}"
        )
        write(held, [0, *starts], tile.values)
        if self.chance(0.5):
            out, (starts, names) = self.around(tile.shape, tile.element), self.origin(tile.shape)
            self.body.append(
                f"tile.copy{self.by} {name} to {out.name}[%item, {listed(names)}] "
                f": {type} to {out.type}"
            )
            write(out.array, [0, *starts], held)
        starts, names = self.origin(tile.shape)
        text = f"tile.load{self.by} {name}[{listed(names)}] : {type} to"
        return self.tile(text, read(held, [0, *starts], held.shape))

    # Registers. Each step gives a new tile, or None if it does not suit this one.

    def partner(self, tile):
        """Another tile of the same type."""
        others = [each for each in self.tiles if each.type == tile.type and each is not tile]
        match self.choose(["load", "load", "other", "other", "splat", "iota"]):
            case "other" if others:
                return self.choose(others)
            case "splat":
                number, name = self.scalar(tile.element)
                return self.tile(f"tensor.splat {name} :", np.full_like(tile.values, number))
            case "iota":
                axis = self.random.randrange(len(tile.shape))
                places = np.indices(tile.values.shape, np.int32)[axis + 1]
                iota = self.tile(f"tile.iota{self.by} along {axis} :", places)
                return self.convert(iota, tile.element)
        return self.load(tile.shape, tile.element)

    def elementwise(self, tile):
        other = self.partner(tile)
        op, function = self.choose(list((FLOAT_OPS if tile.is_float else INTEGER_OPS).items()))
        exact = function(tile.wide, other.wide)
        values = exact.astype(tile.values.dtype)
        # A product that rounds could be fused with a later sum.
        rounds = op == "mulf" and not (is_small(tile.wide, 2**20) and is_small(other.wide, 2**20))
        rounds |= op == "mulf" and not np.array_equal(values, exact, equal_nan=True)
        if rounds or (op == "remsi" and np.isin(other.values, [0, -1]).any()):
            return self.select(tile, other)
        return self.tile(f"arith.{op} {tile.name}, {other.name} :", values)

    def select(self, tile, other=None):
        other, flags = other or self.partner(tile), tensor(tile.shape, "i1")
        compare = "cmpf olt" if tile.is_float else "cmpi slt"
        less = self.emit(f"arith.{compare}, {tile.name}, {other.name} : {tile.type}")
        values = np.where(tile.wide < other.wide, other.values, tile.values)
        return self.tile(f"arith.select {less}, {other.name}, {tile.name} : {flags},", values)

    def convert(self, tile, element=None):
        element = element or self.choose(ELEMENTS)
        if element == tile.element:
            return tile
        size, to_float = np.dtype(TYPES[element]).itemsize, element[0] != "i"
        grows = size > tile.values.itemsize
        if tile.is_float and to_float:
            if size == tile.values.itemsize:
                return self.convert(self.convert(tile, "f32"), element)
            op = "extf" if grows else "truncf"
        elif tile.is_float:
            if not (np.isfinite(tile.wide).all() and is_small(tile.wide, 127)):
                return None
            op = "fptosi"
        else:
            op = "sitofp" if to_float else "extsi" if grows else "trunci"
        values = tile.wide.astype(TYPES[element])
        return self.tile(f"arith.{op} {tile.name} : {tile.type} to", values)

    def reduce(self, tile):
        axis, name = self.random.randrange(len(tile.shape)), self.choose([*COMBINERS, "add"])
        if tile.is_float and name in ("add", "mul"):
            sizes = np.where(np.isfinite(tile.wide), np.maximum(abs(tile.wide), 1), 1)
            bound = COMBINERS[name].reduce(sizes, axis + 1).max()
            if not is_small(tile.wide, 2**24) or bound > 2**24:
                return None
        values = COMBINERS[name].reduce(tile.wide, axis + 1).astype(tile.values.dtype)
        text = f"tile.reduce{self.by} {name} {tile.name} along {axis} : {tile.type} to"
        if len(tile.shape) > 1:
            return self.tile(text, values)
        scalar = self.emit(f"{text} {tile.element}")
        return self.tile(f"tensor.splat {scalar} :", np.repeat(values[:, None], 5, 1))

    def broadcast(self, tile):
        axis, extent = self.random.randrange(len(tile.shape) + 1), self.choose(EXTENTS)
        if math.prod(tile.shape) * extent > self.largest or len(tile.shape) > 2:
            return None
        values = np.repeat(np.expand_dims(tile.values, axis + 1), extent, axis + 1)
        return self.derive("broadcast", tile, values, f" along {axis}")

    def transpose(self, tile):
        if len(tile.shape) != 2:
            return None
        turned = self.derive("transpose", tile, tile.values.swapaxes(1, 2))
        # The two layouts of a square tile then disagree.
        return self.select(turned, tile) if turned.shape == tile.shape else turned

    def reshape(self, tile):
        shape = [math.prod(tile.shape)]
        for _ in range(self.choose([0, 1, 1, 2])):
            part = self.choose([n for n in range(1, shape[-1] + 1) if shape[-1] % n == 0])
            shape[-1:] = [part, shape[-1] // part]
        return self.derive("reshape", tile, tile.values.reshape(self.items, *shape))

    def unpack(self, tile):
        bits, axis = self.choose([4, 4, 2, 1]), self.random.randrange(len(tile.shape))
        if math.prod(tile.shape) * 8 // bits > self.largest or tile.is_float:
            return None
        tile, is_signed = self.convert(tile, "i8"), self.chance(0.5)
        fields = [tile.wide >> shift & 2**bits - 1 for shift in range(0, 8, bits)]
        values = np.stack(fields, axis + 2)
        values -= is_signed * (values >> bits - 1 << bits)
        values = values.reshape(*values.shape[: axis + 1], -1, *values.shape[axis + 3 :])
        element = self.choose(["f16", "bf16", "f32", "i8", "i16", "i32"])
        options = f" along {axis}" + " {zero_extend}" * (not is_signed)
        return self.derive("unpack", tile, values.astype(TYPES[element]), options)

    def registers(self, tile):
        """Doubles the tile in per-thread code, which takes a layout that is known."""
        type, count = tile.type, math.prod(tile.shape)
        name = self.derive("convert_layout", tile, tile.values).name
        if self.team == "warpgroup":
            count = -(-tile.shape[0] // 128)
            inner = [f"{extent}:d{dim + 1}" for dim, extent in enumerate(tile.shape[1:])]
            shape = [128 * count, *tile.shape[1:]]
            registers = listed([*inner, f"{count}:d0*128"])
            layout = f'"{listed(shape, "x")} register[{registers}] lane[32:d0] warp[4:d0*32]"'
            type = f"{type[:-1]}, #tile.layout<{layout}{', padded' * (shape != tile.shape)}>>"
            if (count := math.prod(shape) // 128) <= 64:
                name = self.emit(f"tile.convert_layout{self.by} {name} : {tile.type} to {type}")
        if self.team not in ("thread", "warpgroup") or count > 64:
            return Tile(name, tile.values)
        vector = f"vector<{count}x{tile.element}>"
        name = self.emit(f"tile.to_registers{self.by} {name} : {type} to {vector}")
        name = self.emit(f"arith.add{'if'[tile.is_float]} {name}, {name} : {vector}")
        name = self.emit(f"tile.from_registers{self.by} {name} : {vector} to {type}")
        return self.tile(f"tile.convert_layout{self.by} {name} : {type} to", tile.values * 2)

    def product(self, tile):
        is_finite = np.isfinite(tile.wide).all() and is_small(tile.wide, 127)
        if len(tile.shape) != 2 or not is_finite or max(tile.shape) > 128:
            return None
        turned = self.chance(0.3), self.chance(0.5)
        (m, k), n = tile.shape[:: -1 if turned[0] else 1], self.choose([2, 7, 16, 16, 31, 32])
        if max(m, k) * n > self.largest:
            return None
        element = self.choose(["f16", "bf16", "f32", "i8", "f64"])
        total = {"i8": "i32", "f64": "f64"}.get(element, "f32")
        left, shape = self.convert(tile, element), [n, k] if turned[1] else [k, n]
        # A cluster cannot hand its registers to a product that reads memory.
        if self.team == "cluster":
            left = Tile(*self.copy_in(left.shape, element)[::2])
        name, type, right = self.copy_in(shape, element)
        if self.team != "cluster" and self.chance(0.4):
            name = self.tile(f"tile.load{self.by} {name} : {type} to", right).name
            type = tensor(shape, element)
        initial = self.load([m, n], total, self.around([m, n], total))
        a, b = (
            values.swapaxes(1, 2) if is_turned else values
            for values, is_turned in zip((left.wide, right.astype(np.float64)), turned, strict=True)
        )
        left_type = shared(left.shape, element) if self.team == "cluster" else left.type
        return self.tile(
            f"tile.mma{self.by} {'transposed ' * turned[0]}{left.name}, "
            f"{'transposed ' * turned[1]}{name}, {initial.name} : {left_type}, {type} ->",
            (a @ b + initial.wide).astype(TYPES[total]),
        )

    # Control flow

    def loop(self, tile):
        """Takes the largest of the tile and a few more, which come through stages."""
        trips, step = self.choose([0, 1, 2, 3, 5]), tile.shape[0]
        memref = self.input([max(trips, 1) * step, *tile.shape[1:]], tile.element)
        (starts, names), (counter, carried) = self.origin(tile.shape), (self.fresh(), self.fresh())
        result = self.emit(
            f"scf.for {counter} = {names[0]} to {self.index(starts[0] + trips * step)} "
            f"step {self.constant(step)} iter_args({carried} = {tile.name}) -> {tile.type} {{"
        )
        stage, type = self.buffer(tile.shape, tile.element)
        self.body.append(
            f"tile.copy{self.by} {memref.name}[%item, {listed([counter, *names[1:]])}] to {stage} "
            f": {memref.type} to {type}"
        )
        loaded = self.emit(f"tile.load{self.by} {stage} : {type} to {tile.type}")
        op = "maxnumf" if tile.is_float else "maxsi"
        larger = self.emit(f"arith.{op} {carried}, {loaded} : {tile.type}")
        stages = self.choose([1, 2, 3, 4])
        self.body += [f"scf.yield {larger} : {tile.type}", f"}} {{tile.stages = {stages}}}"]
        values = tile.values
        for trip in range(trips):
            at = [0, starts[0] + trip * step, *starts[1:]]
            values = np.fmax(values, read(memref.array, at, values.shape))
        return Tile(result, values)

    def branch(self, tile):
        """The first item loads another tile."""
        is_first = self.emit(f"arith.cmpi eq, %item, {self.constant(0)} : index")
        result = self.emit(f"scf.if {is_first} -> {tile.type} {{")
        other = self.load(tile.shape, tile.element)
        self.body += [f"scf.yield {other.name} : {tile.type}", "} else {"]
        self.body += [f"scf.yield {tile.name} : {tile.type}", "}"]
        return Tile(result, np.concatenate([other.values[:1], tile.values[1:]]))
