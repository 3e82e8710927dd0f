"""Chains of linalg ops on tensors or memrefs, each op taking the result of the one before it.

Results are exact. Elementwise ops round as IEEE 754 says, whatever their data. What goes into a sum
is first clamped to whole numbers so small that any order of the terms gives the same accumulator.
"""

import math
from dataclasses import replace

import numpy as np
from generators.linalg_arrays import FLOATS, INTEGERS, TYPES, Function, rounded, widened, width
from generators.runner import Program
from numpy.lib.stride_tricks import sliding_window_view

ELEMENTS = [*TYPES, "f32", "f32", "f16", "f16", "bf16", "bf16", "i32"]
SIZES = [1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 31, 32, 33, 48, 64, 65, 100, 128, 257, 700, 2100]
#: By whether the type is a float: ops that are exact for any operands.
BINARY = {
    True: {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "maximumf": np.maximum,
           "minimumf": np.minimum, "maxnumf": np.fmax, "minnumf": np.fmin},
    False: {"addi": np.add, "subi": np.subtract, "muli": np.multiply, "maxsi": np.maximum,
            "minsi": np.minimum, "xori": np.bitwise_xor, "ori": np.bitwise_or},
}  # fmt: skip
NAMED = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}
#: The loops in order, then the axes of the operands and of the output.
CONTRACTIONS = {
    "dot": "k k,k->",
    "matvec": "mk mk,k->m",
    "vecmat": "nk k,kn->n",
    "matmul": "mnk mk,kn->mn",
    "batch_matmul": "bmnk bmk,bkn->bmn",
    "batch_matvec": "bmk bmk,bk->bm",
    "batch_reduce_matmul": "bmnk bmk,bkn->mn",
    "mmt4d": "mnkpql mkpl,nkql->mnpq",
}
#: The image's axes Y and X are the output's y and x, plus the window's h and w.
WINDOWED = {
    "conv_1d": "yh Y,h->y",
    "conv_2d": "yxhw YX,hw->yx",
    "conv_1d_nwc_wcf": "nyfhc nYc,hcf->nyf",
    "conv_1d_ncw_fcw": "nfych ncY,fch->nfy",
    "conv_2d_nhwc_hwcf": "nyxfhwc nYXc,hwcf->nyxf",
    "conv_2d_nhwc_fhwc": "nyxfhwc nYXc,fhwc->nyxf",
    "conv_2d_nchw_fchw": "nfyxchw ncYX,fchw->nfyx",
    "depthwise_conv_2d_nhwc_hwc": "nyxchw nYXc,hwc->nyxc",
    "pooling_nwc_sum": "nych nYc,h->nyc",
    "pooling_ncw_max": "ncyh ncY,h->ncy",
    "pooling_nhwc_min": "nyxchw nYXc,hw->nyxc",
    "pooling_nchw_sum": "ncyxhw ncYX,hw->ncyx",
}


def parse(formula):
    loops, operands = formula.split()
    return loops, *operands.replace("->", ",").split(",")


def affine_maps(loops, operands):
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(axes)})>" for axes in operands)
    return f"indexing_maps = [{', '.join(maps)}]"


def spread(data, axes, loops):
    """With an axis for each loop, of length 1 where the array does not use it."""
    data = data.transpose([axes.index(loop) for loop in loops if loop in axes])
    return np.expand_dims(data, [i for i, loop in enumerate(loops) if loop not in axes])


def is_small(array, limit):
    """Whether its finite elements are whole numbers up to the limit."""
    data = array.data.astype(np.float64)
    return np.all(~np.isfinite(data) | (abs(data) <= limit) & (data == np.rint(data)))


class Body:
    """The region of a generic. A value is its name, its type and its data at each point."""

    def __init__(self, arguments):
        self.arguments = [(f"%in{i}", *each) for i, each in enumerate(arguments)]
        self.lines = []

    def op(self, text, element, exact):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}", element, rounded(exact, element)

    def constant(self, number, element):
        literal = float(number) if element in FLOATS else number
        return self.op(f"arith.constant {literal} : {element}", element, number)

    def apply(self, name, reference, *operands):
        names, (element, *_), data = zip(*operands, strict=True)
        return self.op(
            f"{name} {', '.join(names)} : {element}", element, reference(*map(widened, data))
        )

    def binary(self, name, x, y):
        return self.apply("arith." + name, BINARY[x[1] in FLOATS][name], x, y)

    def clamp(self, x, low, high):
        above, below = ("maxnumf", "minnumf") if x[1] in FLOATS else ("maxsi", "minsi")
        x = self.binary(above, x, self.constant(low, x[1]))
        x = self.binary(below, x, self.constant(high, x[1]))
        return self.apply("math.floor", np.floor, x) if x[1] in FLOATS else x

    def cast(self, x, to):
        if x[1] == to:
            return x
        if x[1] in FLOATS and to in FLOATS and width(x[1]) == width(to):
            x = self.cast(x, "f32")
        if x[1] in FLOATS and to in INTEGERS:
            name, x = "fptosi", self.clamp(x, -96, 96)
        elif x[1] in INTEGERS and to in FLOATS:
            name = "sitofp"
        else:
            names = ("truncf", "extf") if to in FLOATS else ("trunci", "extsi")
            name = names[width(to) > width(x[1])]
        return self.op(f"arith.{name} {x[0]} : {x[1]} to {to}", to, widened(x[2]))

    def index(self, loop, data):
        name = self.op(f"linalg.index {loop} : index", "i64", data)[0]
        return self.op(f"arith.index_cast {name} : index to i32", "i32", data)

    def select_less(self, x, y, then, otherwise):
        compare = "cmpf olt" if x[1] in FLOATS else "cmpi slt"
        name, _, less = self.op(
            f"arith.{compare}, {x[0]}, {y[0]} : {x[1]}", "i8", widened(x[2]) < widened(y[2])
        )
        chosen = np.where(less, widened(then[2]), widened(otherwise[2]))
        return self.op(
            f"arith.select {name}, {then[0]}, {otherwise[0]} : {then[1]}", then[1], chosen
        )

    def divide(self, x, y):
        y = self.clamp(y, 1, 96)
        if x[1] in FLOATS:
            return self.apply("arith.divf", np.divide, x, y)
        return self.apply("arith.divsi", lambda a, b: (a - np.fmod(a, b)) // b, x, y)

    def text(self, result):
        arguments = ", ".join(f"{name}: {element}" for name, element, _ in self.arguments)
        lines = [f"^bb0({arguments}):", *self.lines, f"linalg.yield {result[0]} : {result[1]}"]
        return "{\n    " + "\n    ".join(lines) + "\n  }"


class Generator(Function):
    def __init__(self, seed, large):
        super().__init__(seed)
        self.large, self.pipelined = large, self.chance(0.3)
        self.place = "device" if self.pipelined else self.pick(*["device"] * 4, "mixed", "default")
        self.configured = self.pick(0, 0, 0.6)
        self.empty = 0 if self.pipelined else self.pick(*[0] * 7, 0.3)
        #: The most elements in an array, roughly.
        self.budget = 1 << 22 if large else 6000
        self.target, self.tolerance = None, 0.0

    def size(self, room):
        if self.chance(self.empty):
            return 0
        return self.pick(
            *[size for size in SIZES if size <= max(room, 1)][-14 if self.large else 0 :]
        )

    def config(self, loops, written, factors=None):
        """`factors` is the type of a plain matrix product's operands, if its sums are f32."""
        if not loops or not self.chance(self.configured):
            return []
        tiled = self.random.sample(written, min(len(written), self.pick(1, 2, 2, 3)))
        tiles = dict(
            zip(tiled, (self.pick(8, 16, 32, 12), self.pick(2, 4, 16, 3), 2), strict=False)
        )

        def entry(key, parallel, reduction=0):
            return f"{key} = {[parallel(x) if x in written else reduction for x in loops]}"

        entries = [entry("workgroup", lambda x: tiles.get(x, 1))]
        thread = entry("thread", lambda x: math.gcd(tiles.get(x, 1), self.pick(1, 2, 4)))
        step = entry("reduction", lambda _: 0, self.pick(1, 4, 16))
        pipeline, threads, options = "TileAndFuse", self.pick(64, 128), ""
        if factors in ("f16", "bf16") and self.chance(0.5):
            self.target, threads = "sm_90a", 128
            depth, stages = self.pick(1, 2, 4), self.pick(1, 2, 3)
            options = f", {{gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = {stages}>}}"
            entries = [
                f"mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_{factors.upper()}>",
                f"workgroup = [32, 64, 0], subgroup = [1, 4, 0], reduction = [0, 0, {depth}]",
                f"padding = [32, 64, {16 * depth}], promote_operands = {self.pick([0, 1], [0, 1, 2], [1])}",
            ]
        elif self.chance(0.3):
            pipeline, entries = self.pick("Distribute", "Vectorize", pipeline), [*entries, thread]
        else:
            entries += [step, *self.pick([], ["promote_operands = [0]"])]
        return [
            "compilation_info = #iree_codegen.compilation_info<\n"
            f"      lowering_config = #iree_gpu.lowering_config<{{{', '.join(entries)}}}>,\n"
            f"      translation_info = #iree_codegen.translation_info<pipeline = LLVMGPU{pipeline} "
            f"workgroup_size = [{threads}, 1, 1]{options}>>"
        ]

    def emit(self, form, inputs, out, exact, attributes=()):
        """`form` is the op's syntax, with $ for its attributes, @ for its operands and ~ for `-> type`."""
        if self.place == "mixed":
            attributes = [*attributes, f'heddle.run_on = "{self.pick("host", "device")}"']
        names, types = zip(
            *(x if isinstance(x, tuple) else (x.name, x.type) for x in inputs), strict=True
        )
        operands = f"ins({', '.join(names)} : {', '.join(types)}) outs({out.name} : {out.type})"
        text = "linalg." + form.replace("@", operands).replace("$", f"{{{', '.join(attributes)}}}")
        if self.kind == "tensor":
            name = self.define(text.replace("~", f"-> {out.type}"))
            out = replace(out, name=name, data=np.empty(out.shape, out.data.dtype))
        else:
            self.lines.append(text.replace("~", ""))
        out.data[...] = rounded(exact, out.element)
        self.arrays.append(out)
        return out

    def generic(self, loops, axes, inputs, out, body, result, exact=None):
        kinds = ", ".join('"parallel"' if x in axes[-1] else '"reduction"' for x in loops)
        attributes = [
            affine_maps(loops, axes),
            f"iterator_types = [{kinds}]",
            *self.config(loops, axes[-1]),
        ]
        if exact is None:
            exact = widened(result[2])
        return self.emit(f"generic $ @ {body.text(result)} ~", inputs, out, exact, attributes)

    def fill(self, out):
        number = self.pick(0, 0, 1, -2)
        number = float(number) if out.element in FLOATS else number
        if out.element in ("f32", "i32") and self.chance(0.3):
            scalar = self.parameter(out.element, number)
        else:
            scalar = self.define(f"arith.constant {number} : {out.element}")
        return self.emit("fill $ @ ~", [(scalar, out.element)], out, number)

    def output(self, shape, element, inputs, is_read=False, limit=None, in_place=None):
        if in_place and in_place.element == element and self.chance(0.3):
            out, inputs = in_place, [x for x in inputs if x is not in_place]
        else:
            out = self.operand(shape, element, limit) if self.chance(0.6) else None
        if (
            out
            and self.kind == "memref"
            and any(np.shares_memory(out.data, x.data) for x in inputs)
        ):
            out = None
        if not out:
            out = self.temporary(shape, element)
            return self.fill(out) if is_read else out
        needs_fill = (
            is_read
            and out is not in_place
            and (self.chance(0.3) or limit and not is_small(out, limit))
        )
        return self.fill(out) if needs_fill else out

    def pointwise(self, x, element, compute):
        """Into a temporary, so that it changes no other array."""
        loops = "abcdef"[: x.data.ndim]
        body = Body([(x.element, x.data), (element, None)])
        result = compute(body, body.arguments[0])
        return self.generic(loops, [loops] * 2, [x], self.temporary(x.shape, element), body, result)

    def small(self, x, limit):
        if is_small(x, limit):
            return x
        limit = min(limit, 64)
        return self.pointwise(x, x.element, lambda body, value: body.clamp(value, -limit, limit))

    def factor_limit(self, element, terms):
        if element in INTEGERS:
            return 1 << 15
        # Hopper's fp8 instructions keep fewer bits than f32 has.
        return min(1 << (23 - terms.bit_length()) // 2, 4 if width(element) == 1 else 256)

    def sum_type(self, element):
        family = FLOATS if element in FLOATS else INTEGERS
        wider = [each for each in family if width(each) > width(element)]
        return self.pick(
            element, self.pick(element, *wider), *(each for each in wider if width(each) == 4)
        )

    # The steps of a chain. Each takes an array and gives one, or None if it does not suit it.

    def elementwise(self, x):
        loops = "abcdef"[: x.data.ndim]
        own = "".join(self.random.sample(loops, len(loops))) if self.chance(0.3) else loops
        extents = dict(zip(own, x.shape, strict=True))
        inputs, axes = [x], [own]
        for _ in range(self.pick(0, 1, 1, 2)):
            some = "".join(self.random.sample(loops, self.random.randint(0, len(loops))))
            axes.append(self.pick(loops, loops[-1:], some))
            element = self.pick(x.element, x.element, self.pick(*ELEMENTS))
            inputs.append(self.operand([extents[loop] for loop in axes[-1]], element))
        element, is_read = self.pick(x.element, self.pick(*ELEMENTS)), self.chance(0.25)
        shape = [extents[loop] for loop in loops]
        out = self.output(shape, element, inputs, is_read, in_place=x if own == loops else None)
        axes.append(loops)
        body = Body(
            [
                (a.element, spread(a.data, b, loops))
                for a, b in zip([*inputs, out], axes, strict=True)
            ]
        )
        value, *others = body.arguments[: len(inputs) + is_read]
        if loops and self.chance(0.2):
            loop = self.pick(*loops)
            others.append(
                body.index(loops.index(loop), spread(np.arange(extents[loop]), loop, loops))
            )
        for other in others or [body.constant(3, x.element)]:
            other, name = (
                body.cast(other, value[1]),
                self.pick(*BINARY[x.element in FLOATS], "divide", "select"),
            )
            if name == "select":
                value = body.select_less(value, other, body.constant(2, value[1]), value)
            else:
                value = (
                    body.divide(value, other)
                    if name == "divide"
                    else body.binary(name, value, other)
                )
        return self.generic(loops, axes, inputs, out, body, body.cast(value, element))

    def named(self, x):
        name, y = self.pick(*NAMED), self.operand(x.shape, x.element)
        out = self.output(x.shape, x.element, [x, y], in_place=x)
        loops = "abcdef"[: x.data.ndim]
        exact = NAMED[name](widened(x.data), widened(y.data))
        return self.emit(f"{name} $ @ ~", [x, y], out, exact, self.config(loops, loops))

    def move(self, x):
        how, rank = self.pick("copy", "transpose", "transpose", "broadcast"), x.data.ndim
        if how == "transpose" and rank:
            order = self.random.sample(range(rank), rank)
            form, exact = f"transpose @ permutation = {order} $", x.data.transpose(order)
            sizes = [x.sizes[axis] for axis in order]
        elif how == "broadcast" and rank < 4:
            axis, size = self.random.randint(0, rank), self.size(self.budget // max(x.data.size, 1))
            form = f"broadcast @ dimensions = [{axis}] $"
            exact = np.repeat(np.expand_dims(x.data, axis), size, axis)
            sizes = [*x.sizes[:axis], *self.hide([size]), *x.sizes[axis:]]
        else:
            form, exact, sizes = "copy $ @ ~", x.data, self.hide(x.shape)
        out = self.cast(self.output(exact.shape, x.element, [x]), sizes)
        return self.emit(form, [x], out, widened(exact))

    def gather(self, x):
        if x.data.ndim != 2 or not x.data.size:
            return None
        rows = self.operand([self.size(self.budget // x.shape[1])], "i32")
        out = self.output((*rows.shape, x.shape[1]), x.element, [x, rows])
        body = Body([("i32", rows.data), (x.element, None)])
        name, _, picked = body.clamp(body.arguments[0], 0, x.shape[0] - 1)
        body.lines += [
            f"%row = arith.index_cast {name} : i32 to index",
            "%column = linalg.index 1 : index",
        ]
        load = "tensor.extract" if self.kind == "tensor" else "memref.load"
        value = body.op(
            f"{load} {x.name}[%row, %column] : {x.type}", x.element, widened(x.data)[picked]
        )
        return self.generic("ab", ["a", "ab"], [rows], out, body, value)

    def reduce(self, x):
        loops = "abcdef"[: x.data.ndim]
        if not loops:
            return None
        gone = tuple(
            sorted(
                self.random.sample(
                    range(len(loops)), self.pick(1, 1, self.random.randint(1, len(loops)))
                )
            )
        )
        kept = "".join(loop for axis, loop in enumerate(loops) if axis not in gone)
        joins = BINARY[x.element in FLOATS]
        name = self.pick(*(each for each in joins if each[:3] != "sub"), *[next(iter(joins))] * 5)
        limit, element = None, x.element
        if name in ("addf", "mulf"):
            terms = math.prod(x.shape[axis] for axis in gone)
            limit = 1 if name == "mulf" else self.factor_limit("f32", terms)
            x = self.small(x, limit)
        if name[:3] == "add":
            element = self.sum_type(element)
        out = self.output([x.shape[loops.index(loop)] for loop in kept], element, [x], True, limit)
        body = Body([(x.element, x.data), (element, np.zeros((), TYPES[element]))])
        term, terms = body.cast(body.arguments[0], element), widened(x.data)
        if name[:3] == "add" and self.chance(0.3):
            term, terms = body.binary("mul" + name[3], term, term), terms * terms
        result = body.binary(name, *self.random.sample([term, body.arguments[1]], 2))
        exact = widened(out.data)
        if x.data.size:
            exact = joins[name](exact, joins[name].reduce(terms, gone))
        if len(body.lines) == 1 and self.chance(0.5):
            form = f"reduce {{ arith.{name} }} @ dimensions = {list(gone)} $"
            out = self.cast(out, [x.sizes[loops.index(loop)] for loop in kept])
            return self.emit(form, [x], out, exact, self.config(loops, kept))
        return self.generic(loops, [loops, kept], [x], out, body, result, exact)

    def factors(self, x, shape, terms, written):
        limit = self.factor_limit(x.element, terms)
        x, y = self.small(x, limit), self.small(self.operand(shape, x.element, limit), limit)
        return x, y, self.output(written, self.sum_type(x.element), [x, y], True, limit)

    def accumulate(self, formula, x, y, out):
        """Sums of products, of which `factor_limit` keeps f64 exact."""
        sums = np.einsum(formula, x.astype(np.float64), y.astype(np.float64), optimize=True)
        return widened(out.data) + (
            sums if out.element in FLOATS else np.asarray(sums).astype(np.int64)
        )

    def contract(self, x, name=None, extents=None):
        suited = [
            name for name, formula in CONTRACTIONS.items() if len(parse(formula)[1]) == x.data.ndim
        ]
        if not suited:
            return None
        name = name or self.pick(
            *suited, *suited[-2:], *(["matmul"] * 3 if "matmul" in suited else [])
        )
        loops, left, right, written = parse(CONTRACTIONS[name])
        spelling = self.pick("named", "named", "contract", "generic")
        if spelling != "named" and not extents:
            left, right, written = (
                "".join(self.random.sample(each, len(each))) for each in (left, right, written)
            )
        elif extents and (spelling != "named" or width(x.element) == 1):
            spelling, right = self.pick("contract", "generic"), right[:-2] + "nk"
        extents = dict(zip(left, x.shape, strict=True)) | (extents or {})
        for loop in loops:
            if loop not in extents:
                known = (
                    math.prod(extents.get(each) or 1 for each in axes) for axes in (right, written)
                )
                extents[loop] = self.size(min(self.budget // max(known), 300))
        terms = math.prod(extents[loop] for loop in loops if loop not in written)
        x, y, out = self.factors(
            x, [extents[i] for i in right], terms, [extents[i] for i in written]
        )
        formula, axes = f"{left},{right}->{written}", [left, right, written]
        if spelling == "generic":
            body = Body([(each.element, np.zeros((), each.data.dtype)) for each in (x, y, out)])
            a, b, start = body.arguments
            first = widened(x.data)
            if self.chance(0.3):
                # A factor that is computed, and that is not zero where the operand is padded.
                a = body.binary(
                    "maxnumf" if x.element in FLOATS else "maxsi", a, body.constant(1, x.element)
                )
                first = np.fmax(first, 1)
            letter = "f" if x.element in FLOATS else "i"
            product = body.binary(
                "mul" + letter, body.cast(a, out.element), body.cast(b, out.element)
            )
            result = body.binary("add" + letter, start, product)
            return self.generic(
                loops, axes, [x, y], out, body, result, self.accumulate(formula, first, y.data, out)
            )
        form = f"contract {affine_maps(loops, axes)}" if spelling == "contract" else name
        is_plain = name == "matmul" and spelling == "named" and out.element == "f32"
        config = self.config(loops, written, x.element if is_plain else None)
        return self.emit(
            f"{form} $ @ ~", [x, y], out, self.accumulate(formula, x.data, y.data, out), config
        )

    def slide(self, x, name=None, filters=None):
        suited = [
            name for name, formula in WINDOWED.items() if len(parse(formula)[1]) == x.data.ndim
        ]
        if not suited:
            return None
        name = name or self.pick(*suited)
        loops, image, weights, written = parse(WINDOWED[name])
        extents, data_axes = dict(zip(image.lower(), x.shape, strict=True)), image.lower()
        is_strided = name not in ("conv_1d", "conv_2d")
        strides, dilations, sliding = [], [], [pair for pair in ("yh", "xw") if pair[0] in written]
        if any(extents[along] == 0 for along, _ in sliding):
            return None
        for along, within in sliding:
            strides.append(self.pick(1, 1, 2, 3) if is_strided and not filters else 1)
            dilations.append(self.pick(1, 1, 2) if is_strided else 1)
            extents[within] = min(
                self.pick(1, 2, 3, 3, 5), (extents[along] - 1) // dilations[-1] + 1
            )
            extents[along] = (
                extents[along] - (extents[within] - 1) * dilations[-1] - 1
            ) // strides[-1] + 1
        pixels = math.prod(extents[loop] or 1 for loop in written if loop not in "cf")
        extents["f"] = filters or self.size(min(self.budget // pixels, 40))
        terms = math.prod(extents[loop] for loop in loops if loop not in written)
        shapes = [[extents[loop] for loop in axes] for axes in (weights, written)]
        join = {"max": np.maximum, "min": np.minimum}.get(name[-3:])
        if join:
            y = self.operand(shapes[0], x.element)
            out = self.output(shapes[1], x.element, [x, y], True)
        else:
            x, y, out = self.factors(x, shapes[0], terms, shapes[1])
        windows = widened(x.data)
        for (along, within), stride, dilation in zip(sliding, strides, dilations, strict=True):
            axis = data_axes.index(along)
            windows = sliding_window_view(windows, (extents[within] - 1) * dilation + 1, axis)
            windows = windows[
                (slice(None),) * axis
                + (slice(None, None, stride), ..., slice(None, None, dilation))
            ]
            data_axes += within
        if join:
            exact = join(
                widened(out.data), join.reduce(windows, tuple(range(x.data.ndim, windows.ndim)))
            )
        else:
            factor = np.ones(y.shape) if name.startswith("pooling") else y.data
            exact = self.accumulate(f"{data_axes},{weights}->{written}", windows, factor, out)
        attributes = [
            f"{key} = dense<{values}> : tensor<{len(values)}xi64>"
            for key, values in (("strides", strides), ("dilations", dilations))
            if is_strided
        ]
        return self.emit(
            f"{name} $ @ ~", [x, y], out, exact, attributes + self.config(loops, written)
        )

    def softmax(self, x, is_last=False):
        if x.element in INTEGERS or not x.data.ndim:
            return None
        if is_last and width(x.element) >= 4:
            self.tolerance = 2e-6
        else:
            # So far apart that each exponential is 0 or 1.
            gap = 1024 if x.element == "f64" else 128
            x = self.pointwise(
                x,
                x.element,
                lambda body, value: body.binary(
                    "mulf", body.clamp(value, -1, 1), body.constant(gap, x.element)
                ),
            )
        axis, out = (
            self.random.randrange(x.data.ndim),
            self.output(x.shape, x.element, [x], in_place=x),
        )
        data = widened(x.data)
        weights = np.exp(data - data.max(axis, keepdims=True, initial=-np.inf))
        exact = weights / weights.sum(axis, keepdims=True)
        exact = exact if x.element == "f64" else exact.astype(np.float32)
        return self.emit(f"softmax $ dimension({axis}) @ ~", [x], out, exact)

    def first(self):
        if not self.pipelined:
            shape = []
            for _ in range(self.pick(1, 2, 2, 2, 3, 3, 4)):
                shape.append(self.size(self.budget // max(math.prod(shape), 1)))
            self.random.shuffle(shape)
            return self.operand(shape, self.pick(*ELEMENTS), self.pick(None, 4))
        # A product whose rows are aligned as TMA needs them, in Heddle's own schedule.
        element = self.pick("f16", "f16", "bf16", "bf16", "f8E4M3FN", "i8")
        name = self.pick("matmul", "matmul", "batch_matmul", "conv_2d_nhwc_fhwc")
        m, n, k = self.pick(64, 72, 130, 200), self.pick(64, 80, 144), self.pick(64, 208, 336)
        if self.large:
            m, n = m + self.pick(1920, 2560), n + self.pick(2048, 2304)
        saved, self.configured, self.viewed = (self.configured, self.viewed), 0, self.viewed / 2
        if name == "conv_2d_nhwc_fhwc":
            shape = (8, 40, 130, 64) if self.large else (1, 3, 66, 64)
            result = self.slide(
                self.operand(shape, element, 4), name, filters=128 if self.large else 64
            )
        else:
            shape = (m, k) if name == "matmul" else (2, m // 2 + 32, k)
            result = self.contract(self.operand(shape, element, 4), name, {"n": n})
        self.configured, self.viewed = saved
        return result

    def program(self):
        chain = [self.first()]
        steps = [self.elementwise] * 4 + [self.reduce, self.contract, self.slide] * 2
        steps += [self.named, self.move, self.softmax, self.gather]
        length = 1 + (self.pick(0, 1, 1, 2) if self.pipelined else self.pick(1, 2, 3, 4))
        while len(chain) < length:
            x = self.view(chain[-1]) if self.chance(self.viewed / 2) else chain[-1]
            step = self.pick(*steps, *[self.elementwise, self.named] * (5 if self.pipelined else 0))
            result = self.softmax(x, len(chain) + 1 == length) if step == self.softmax else step(x)
            chain += [result] if result else []
        results = [each for each in chain[:-1] if self.chance(0.3)] + chain[-1:]
        if self.kind == "memref":
            for each in results:
                if not any(np.may_share_memory(each.data, data) for _, data in self.memories):
                    self.viewed = 0
                    self.emit(
                        "copy $ @ ~",
                        [each],
                        self.argument(each.shape, each.element),
                        widened(each.data),
                    )
            self.lines += [f"memref.dealloc {each.name} : {each.type}" for each in self.allocations]
            results = []
        types = ", ".join(each.type for each in results)
        self.lines.append(
            f"return {', '.join(each.name for each in results)} : {types}" if results else "return"
        )
        place = ' attributes {heddle.run_on = "device"}' if self.place == "device" else ""
        head = f"func.func @f({', '.join(self.parameters)}) -> ({types}){place} {{"
        text = "\n  ".join([head, *self.lines]) + "\n}\n"
        on_host = text.replace('run_on = "device"', 'run_on = "host"')
        return Program(
            text,
            self.arguments,
            self.memories,
            [each.data for each in results],
            self.tolerance,
            self.pipelined,
            self.target,
            other_texts=[f'module attributes {{heddle.run_on = "host"}} {{\n{on_host}}}\n'],
            needs_kernel=self.place == "device" and not self.empty,
        )


def generate(seed, large=False):
    with np.errstate(all="ignore"):
        return Generator(seed, large).program()
