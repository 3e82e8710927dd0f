"""Chains of tile ops that also gather, scatter, update, scan, sort and rearrange."""

import math

import numpy as np
from generators.tile_dataflow import Dataflow, Tile, is_small
from generators.tile_writer import FAR, TYPES, listed, tensor

UPDATES = {"addi": np.add, "maxs": np.maximum, "mins": np.minimum, "xori": np.bitwise_xor}
UPDATES |= {"ori": np.bitwise_or, "andi": np.bitwise_and, "assign": lambda _, new: new}
FLOAT_UPDATES = {"addf": np.add, "maxnumf": np.fmax, "minimumf": np.minimum}


class Indexed(Dataflow):
    def steps(self):
        steps = [self.gather, self.scatter, self.atomic, self.argmax, self.scan, self.constants]
        if self.team != "cluster":
            steps += [self.slice, self.concat, self.take, self.sort, self.gather_loop]
        return [*steps, self.elementwise, self.transpose, self.product, self.registers]

    def exactly(self, values, element):
        """A tile of these values, read from memory. Memory holds no i1 and no index."""
        stored = "i32" if element in ("i1", "index") else element
        memref = self.memref(values.shape, stored, first=1)
        memref.array[...] = values
        for root, initial in self.roots:
            if np.may_share_memory(root, memref.array):
                initial[...] = root
        zeros = listed([self.constant(0)] * (values.ndim - 1))
        text = f"tile.load{self.by} {memref.name}[%item, {zeros}] : {memref.type} to"
        tile = self.tile(text, memref.array.copy())
        if stored == element:
            return tile.name, tile.type
        op, type = {"i1": "trunci", "index": "index_cast"}[element], tensor(tile.shape, element)
        return self.emit(f"arith.{op} {tile.name} : {tile.type} to {type}"), type

    def integers(self, values):
        elements = ["i32", "i64", "index"] if abs(values).max() < 2**31 else ["i64"]
        return self.exactly(values, self.choose(elements))

    def places(self, shape, element, distinct=False):
        """A memref of rows, the operands' text and types, each element's place, and which count."""
        whole, by_rows = [self.items, *shape], len(shape) > 1 and self.chance(0.6)
        count = math.prod(shape[:-1] if by_rows else shape)
        width = max(shape[-1] + self.choose([0, 0, 8, -1]), 1) if by_rows else self.choose([1, 3])
        memref = self.around([count + 2, width], element)
        drawn = [
            self.numbers.permutation(count + 4)[:count] if distinct
            else self.numbers.integers(0, count + 4, count)
            for _ in range(self.items)
        ]  # fmt: skip
        rows = np.reshape(drawn, whole[:-1] if by_rows else whole) - 1
        if self.chance(0.1):
            rows.flat[0] = self.choose(FAR)
        operands = [("%item", "index"), self.integers(rows)]
        if by_rows:
            start = self.choose([0, 0, 0, 8, 1, -4])
            operands.append((self.index(start), "index"))
            rows, columns = rows[..., None], start + np.arange(shape[-1])
        else:
            columns = self.numbers.integers(0, width + 1, whole)
            operands.append(self.integers(columns))
        items = np.arange(self.items).reshape(-1, *[1] * len(shape))
        place = np.broadcast_arrays(items, rows, columns)
        inside = [
            (index >= 0) & (index < size)
            for index, size in zip(place, memref.array.shape, strict=True)
        ]
        active = np.all(inside, 0)
        names, types = (listed(each) for each in zip(*operands, strict=True))
        text, type = f"{memref.name}[{names}]", f"{memref.type}[{types}]"
        if self.chance(0.5):
            of_rows = len(shape) > 1 and self.chance(0.5)
            mask = self.numbers.random(whole[:-1] if of_rows else whole) < 0.7
            name, mask_type = self.exactly(mask, "i1")
            text, type = f"{text} if {name}", f"{type} if {mask_type}"
            active &= mask[..., None] if of_rows else mask
        return memref, text, type, tuple(index[active] for index in place), active

    def gather(self, tile):
        memref, text, type, place, active = self.places(tile.shape, tile.element)
        padding, name = self.scalar(tile.element) if self.chance(0.5) else (0, None)
        values = np.full_like(tile.values, padding)
        values[active] = memref.array[place]
        text = f"tile.gather{self.by} {text}{f' else {name}' if name else ''} : {type} to"
        return self.select(tile, self.tile(text, values))

    def gather_loop(self, tile):
        """Takes the largest of the tile and a few gathered ones, which come through stages."""
        trips, carried = self.choose([0, 1, 2, 5]), self.fresh()
        before = len(self.body)
        memref, text, type, place, active = self.places(tile.shape, tile.element)
        # The indices are loaded before the loop, or in it.
        inside = self.body[before:] if self.chance(0.5) else []
        del self.body[len(self.body) - len(inside) :]
        result = self.emit(
            f"scf.for {self.fresh()} = {self.constant(0)} to {self.index(trips)} "
            f"step {self.constant(1)} iter_args({carried} = {tile.name}) -> {tile.type} {{"
        )
        self.body += inside
        stage, buffer = self.buffer(tile.shape, tile.element)
        self.body.append(f"tile.gather_copy{self.by} {text} to {stage} : {type} to {buffer}")
        loaded = self.emit(f"tile.load{self.by} {stage} : {buffer} to {tile.type}")
        op = "maxnumf" if tile.is_float else "maxsi"
        larger = self.emit(f"arith.{op} {carried}, {loaded} : {tile.type}")
        stages = self.choose([1, 2, 3])
        self.body += [f"scf.yield {larger} : {tile.type}", f"}} {{tile.stages = {stages}}}"]
        values = np.zeros_like(tile.values)
        values[active] = memref.array[place]
        return Tile(result, np.fmax(tile.values, values) if trips else tile.values)

    def scatter(self, tile):
        memref, text, type, place, active = self.places(tile.shape, tile.element, distinct=True)
        self.body.append(f"tile.scatter{self.by} {tile.name} to {text} : {tile.type} to {type}")
        memref.array[place] = tile.values[active]
        return (
            self.load(memref.array.shape[1:], tile.element, memref)
            if self.is_modest(memref)
            else self.select(tile)
        )

    def is_modest(self, memref):
        return memref.array[0].size <= self.largest

    def atomic(self, tile):
        # A GPU's atomic add flushes subnormals, and floats that compare equal may differ in bits.
        if tile.element == "i8" or (tile.is_float and not is_small(tile.wide, 99)):
            return None
        memref, text, type, place, active = self.places(tile.shape, tile.element, distinct=True)
        old = np.zeros_like(tile.values)
        old[active] = memref.array[place]
        order = self.choose(["relaxed", "relaxed", "acquire", "release", "acq_rel"])
        rest = f'to {text} {{order = "{order}"}} : {tile.type} to {type}'
        if not tile.is_float and self.chance(0.3):
            expected = self.partner(tile)
            new = np.where(old == expected.values, tile.values, old)
            name = self.emit(f"tile.atomic_cas{self.by} {expected.name}, {tile.name} {rest}")
        else:
            kind, function = self.choose([*(FLOAT_UPDATES if tile.is_float else UPDATES).items()])
            new = function(old, tile.values)
            name = self.emit(f"tile.atomic{self.by} {kind} {tile.name} {rest}")
        memref.array[place] = new[active]
        return Tile(name, old)

    def combine(self, op, tiles, axis, options, body, results):
        """`body` combines %a0, %a1 with %b0, %b1. Returns the results' names."""
        arguments = [f"%{side}{n}: {tile.element}" for side in "ab" for n, tile in enumerate(tiles)]
        name = self.fresh()
        self.body += [
            f"{name}:{len(tiles)} = tile.{op}{self.by} {listed(tile.name for tile in tiles)} "
            f"along {axis}{options} {{",
            f"^bb0({listed(arguments)}):",
            *body,
            f"}} : {listed(tile.type for tile in tiles)} to {listed(results)}",
        ]
        return [f"{name}#{n}" for n in range(len(tiles))]

    def iota(self, tile, axis):
        places = np.indices(tile.values.shape, np.int32)[axis + 1]
        return self.tile(f"tile.iota{self.by} along {axis} :", places)

    def argmax(self, tile):
        if np.isnan(tile.wide).any():
            return None
        axis = self.random.randrange(len(tile.shape))
        more, same = ("cmpf ogt", "cmpf oeq") if tile.is_float else ("cmpi sgt", "cmpi eq")
        body = [
            f"%more = arith.{more}, %b0, %a0 : {tile.element}",
            f"%same = arith.{same}, %b0, %a0 : {tile.element}",
            "%sooner = arith.cmpi slt, %b1, %a1 : i32",
            "%wins = arith.select %same, %sooner, %more : i1",
            f"%best = arith.select %wins, %b0, %a0 : {tile.element}",
            "%at = arith.select %wins, %b1, %a1 : i32",
            f"tile.yield %best, %at : {tile.element}, i32",
        ]
        rest = tile.shape[:axis] + tile.shape[axis + 1 :]
        types = [tensor(rest, each) if rest else each for each in (tile.element, "i32")]
        names = self.combine("reduce_with", [tile, self.iota(tile, axis)], axis, "", body, types)
        results = (
            tile.wide.max(axis + 1).astype(tile.values.dtype),
            tile.wide.argmax(axis + 1).astype(np.int32),
        )
        best, at = (
            Tile(name, values) if rest
            else self.tile(f"tensor.splat {name} :", np.repeat(values[:, None], 5, 1))
            for name, values in zip(names, results, strict=True)
        )  # fmt: skip
        self.store(best)
        return at

    def scan(self, tile):
        """x = x * a + b, whose steps do not commute, in integers that wrap."""
        if tile.is_float:
            tile = self.load(tile.shape, "i32")
        factors = self.partner(tile)
        axis, reverse = self.random.randrange(len(tile.shape)), self.chance(0.4)
        body = [
            f"%factor = arith.muli %a0, %b0 : {tile.element}",
            f"%scaled = arith.muli %a1, %b0 : {tile.element}",
            f"%sum = arith.addi %scaled, %b1 : {tile.element}",
            f"tile.yield %factor, %sum : {tile.element}, {tile.element}",
        ]
        options = " attributes {reverse}" * reverse
        names = self.combine("scan", [factors, tile], axis, options, body, [tile.type] * 2)
        values = tile.values.copy()
        x, a = (
            np.moveaxis(each, axis + 1, 0)[:: -1 if reverse else 1]
            for each in (values, factors.values)
        )
        for step in range(1, len(x)):
            x[step] += x[step - 1] * a[step]
        return Tile(names[1], values)

    def constants(self, tile):
        values = self.data(tile.shape, tile.element)
        literal = values.astype(np.float64 if tile.is_float else np.int64).tolist()
        every = np.broadcast_to(values, tile.values.shape)
        return self.select(tile, self.tile(f"arith.constant dense<{literal}> :", every))

    def slice(self, tile):
        cuts = []
        for extent in tile.shape:
            size = self.choose([extent, max(extent // 2, 1), self.random.randint(1, extent)])
            start = self.choose([0, extent - size, self.random.randint(0, extent - size)])
            cuts.append(slice(start, start + size))
        offsets = f"[{listed(cut.start for cut in cuts)}]"
        return self.derive("slice", tile, tile.values[(..., *cuts)], offsets)

    def concat(self, tile):
        if 3 * math.prod(tile.shape) > self.largest:
            return None
        axis = self.random.randrange(len(tile.shape))
        parts = [tile]
        for _ in range(self.choose([1, 1, 2])):
            shape = tile.shape
            shape[axis] = self.choose([shape[axis]] * 3 + [self.random.randint(1, shape[axis])])
            parts.append(
                self.partner(tile) if shape == tile.shape else self.load(shape, tile.element)
            )
        return self.tile(
            f"tile.concat{self.by} {listed(part.name for part in parts)} along {axis} "
            f": {listed(part.type for part in parts)} to",
            np.concatenate([part.values for part in parts], axis + 1),
        )

    def take(self, tile):
        axis, shape = self.random.randrange(len(tile.shape)), tile.shape
        extent, shape[axis] = shape[axis], self.random.randint(1, shape[axis])
        positions = self.numbers.integers(-1, extent + 1, [self.items, *shape])
        name, type = self.integers(positions)
        values = np.take_along_axis(tile.values, positions % extent, axis + 1)
        values[(positions < 0) | (positions == extent)] = 0
        text = f"tile.take{self.by} {tile.name}[{name}] along {axis} : {tile.type}[{type}] to"
        return self.tile(text, values)

    def sort(self, tile):
        axis, descending = self.random.randrange(len(tile.shape)), self.chance(0.5)
        if tile.shape[axis] > 300:
            return None
        ranks = np.unique(tile.wide, return_inverse=True)[1].reshape(tile.values.shape)
        order = np.argsort(-ranks if descending else ranks, axis + 1, kind="stable")
        name = self.fresh()
        self.body.append(
            f"{name}:2 = tile.sort{self.by} {tile.name} along {axis}{' {descending}' * descending} "
            f": {tile.type} to {tile.type}, {tensor(tile.shape, 'i32')}"
        )
        if self.chance(0.7):
            self.store(Tile(f"{name}#1", order.astype(TYPES["i32"])))
        return Tile(f"{name}#0", np.take_along_axis(tile.values, order, axis + 1))


def generate(seed, large):
    return Indexed(seed).program()
