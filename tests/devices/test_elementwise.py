"""The exact ops of arith, math and index, on the edges of each type, alone and in vectors."""

import itertools
import math
import operator as op
import re
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import pytest
from devices.kernel_runs import XE, Kernel, compile_binary, program, run_kernels

SHAPES = "", "3", "2x2"


@dataclass
class Table:
    """A kernel in which each thread takes a pair of operands, as %x and %y."""

    name: str
    element: str
    shape: str
    lines: list[str] = field(default_factory=list)
    # Each result is widened to this type. None stands for an undefined one.
    wide: dict[str, str] = field(default_factory=dict)
    expected: dict[str, list] = field(default_factory=dict)

    def shaped(self, element):
        return f"vector<{self.shape}x{element}>" if self.shape else element

    def last(self):
        return ", ".join(str(int(size) - 1) for size in self.shape.split("x"))

    def load(self, name, memory, narrowing):
        """Only the last element of a vector is the operand, so that no splat is folded."""
        stored = memory[memory.rindex("x") + 1 : -1]
        self.lines.append(f"%{name}_wide = memref.load %{name}s[%t] : {memory}")
        value = f"%{name}_wide"
        if self.shape:
            one = "1.0" if stored == "f32" else "1"
            self.lines += [
                f"%{name}_ones = arith.constant dense<{one}> : {self.shaped(stored)}",
                f"%{name}_all = vector.insert {value}, %{name}_ones[{self.last()}]"
                f" : {stored} into {self.shaped(stored)}",
            ]
            value = f"%{name}_all"
        types = f"{self.shaped(stored)} to {self.shaped(self.element)}"
        self.lines.append(f"%{name} = arith.{narrowing} {value} : {types}")

    def add(self, name, text, expected, element=None, results=1):
        """Of several results, the last one counts."""
        element = element or self.element
        self.lines.append(f"%{name}_all:{results} = {text}")
        value = f"%{name}_all#{results - 1}"
        if self.shape:
            types = f"{element} from {self.shaped(element)}"
            self.lines.append(f"%{name}_last = vector.extract {value}[{self.last()}] : {types}")
            value = f"%{name}_last"
        self.wide[name] = "f64" if "f" in element else "i64"
        widening = conversion(element, self.wide[name], "extf" if "f" in element else "extui")
        self.lines.append(f"%{name} = arith.{widening} {value} : {element} to {self.wide[name]}")
        self.expected[name] = list(expected)

    def kernel(self, xs, ys):
        body, block = "\n".join(self.lines), (len(xs), 1, 1)
        return Kernel(self.name, body, self.wide, block, inputs={"xs": xs, "ys": ys})


def conversion(source, result, usual):
    return "bitcast" if source == result else "index_cast" if "index" in (source, result) else usual


def toward_zero(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


# In arith's names. Python's integers do not overflow, so each result is cut to its width.
SIGNED = {
    "addi": op.add,
    "subi": op.sub,
    "muli": op.mul,
    "andi": op.and_,
    "ori": op.or_,
    "xori": op.xor,
    "maxsi": max,
    "minsi": min,
    "divsi": toward_zero,
    "remsi": lambda x, y: x - y * toward_zero(x, y),
    "floordivsi": op.floordiv,
    "ceildivsi": lambda x, y: -(-x // y),
    "shrsi": op.rshift,
}
UNSIGNED = {
    "maxui": max,
    "minui": min,
    "divui": op.floordiv,
    "remui": op.mod,
    "ceildivui": lambda x, y: -(-x // y),
    "shli": op.lshift,
    "shrui": op.rshift,
}
ORDERS = {"lt": op.lt, "le": op.le, "gt": op.gt, "ge": op.ge}


def integer_table(element, shape):
    width = 64 if element == "index" else int(element[1:])
    least, size = -(2 ** (width - 1)), 2**width
    edges = [least, least + 1, -7, -2, -1, 0, 1, 3, 5, -least - 1]
    signed = list(itertools.product([(x - least) % size + least for x in edges], repeat=2))
    unsigned = [(x % size, y % size) for x, y in signed]
    table = Table(f"{element}_{shape}", element, shape)
    t = table.shaped(element)
    for name in "xy":
        table.load(name, f"memref<{len(signed)}xi64>", conversion("i64", element, "trunci"))

    def constant(value):
        return f"arith.constant dense<{value}> : {t}" if shape else f"arith.constant {value} : {t}"

    # Dividing by 0 or -1 and shifting too far may trap, so those operands are replaced.
    table.lines += [
        f"%one = {constant(1)}",
        f"%two = {constant(2)}",
        f"%farthest = {constant(width - 1)}",
        f"%next = arith.addi %y, %one : {t}",
        f"%traps = arith.cmpi ule, %next, %one : {t}",
        f"%divisor = arith.select %traps, %two, %y : {table.shaped('i1')}, {t}",
        f"%distance = arith.minui %y, %farthest : {t}",
    ]
    for functions, pairs in (SIGNED, signed), (UNSIGNED, unsigned):
        for name, function in functions.items():
            right, operands = "%y", pairs
            if "div" in name or "rem" in name:
                right, operands = (
                    "%divisor",
                    [(x, y if (y + 1) % size > 1 else 2) for x, y in pairs],
                )
            elif name.startswith("sh"):
                right, operands = "%distance", [(x, min(y % size, width - 1)) for x, y in pairs]
            text = f"arith.{name} %x, {right} : {t}"
            if t == "index":
                text = f"index.{name[:-1]} %x, {right}"
            table.add(name, text, (function(*pair) % size for pair in operands))
        for order, holds in ORDERS.items():
            name = "su"[pairs is unsigned] + order
            text = (
                f"index.cmp {name}(%x, %y)" if t == "index" else f"arith.cmpi {name}, %x, %y : {t}"
            )
            table.add(name, text, itertools.starmap(holds, pairs), "i1")
    if element != "index":
        add_bit_ops(table, width, signed, unsigned)
    return table, table.kernel(*np.array(signed, np.int64).T.copy())


def add_bit_ops(table, width, signed, unsigned):
    t, size = table.shaped(table.element), 2**width
    counts = {
        "ctpop": int.bit_count,
        "ctlz": lambda x: width - x.bit_length(),
        "cttz": lambda x: ((x | size) & -(x | size)).bit_length() - 1,
    }
    for name, count in counts.items():
        table.add(name, f"math.{name} %x : {t}", (count(x) for x, _ in unsigned))
    table.add("absi", f"math.absi %x : {t}", (abs(x) for x, _ in signed))
    if width < 32:
        add_widened_results(table, size, signed)
    for sign, pairs in ("s", signed), ("u", unsigned):
        high = ((x * y >> width) % size for x, y in pairs)
        table.add(f"high_{sign}", f"arith.mul{sign}i_extended %x, %y : {t}", high, results=2)
        text = f"arith.{sign}itofp %x : {t} to {table.shaped('f32')}"
        table.add(f"real_{sign}", text, (np.float32(x) for x, _ in pairs), "f32")
    text = f"arith.addui_extended %x, %y : {t}, {table.shaped('i1')}"
    table.add("carry", text, (x + y >= size for x, y in unsigned), "i1", results=2)


def add_widened_results(table, size, signed):
    """A wider register must not keep what overflowed."""
    t, word = table.shaped(table.element), table.shaped("i32")
    table.lines += [f"%zero = arith.subi %x, %x : {t}", f"%negated = arith.subi %zero, %x : {t}"]
    for name, value, function in ("neg", "%negated", op.neg), ("abs", "%absi_all", abs):
        pairs = [((function(x) + size // 2) % size - size // 2, y) for x, y in signed]
        text = f"arith.extsi {value} : {t} to {word}"
        table.add(f"wide_{name}", text, (x % 2**32 for x, _ in pairs), "i32")
        text = f"arith.sitofp {value} : {t} to {table.shaped('f32')}"
        table.add(f"real_{name}", text, (np.float32(x) for x, _ in pairs), "f32")
        text = f"arith.cmpi slt, {value}, %y : {t}"
        table.add(f"less_{name}", text, (x < y for x, y in pairs), "i1")
        text = f"arith.maxsi {value}, %y : {t}"
        table.add(f"max_{name}", text, (max(pair) % size for pair in pairs))
        text = f"arith.shrsi {value}, %one : {t}"
        table.add(f"half_{name}", text, ((x >> 1) % size for x, _ in pairs))
        text = f"arith.mulsi_extended {value}, %y : {t}"
        table.add(f"high_{name}", text, (x * y // size % size for x, y in pairs), results=2)


FLOATS = {
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
FLOAT_FUNCTIONS = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.negf": np.negative,
    "math.copysign": np.copysign,
    "math.absf": np.abs,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
}
CLASSES = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}


def float_table(element, shape):
    edges = [-math.inf, -2.5, -0.75, -0.0, 0, 0.5, 1.5, 3.5, 96, math.inf, math.nan]
    x, y = np.array(list(itertools.product(edges, repeat=2))).T
    table = Table(f"{element}_{shape}", element, shape)
    t = table.shaped(element)
    for name in "xy":
        narrowing = conversion("f32", element, "extf" if element == "f64" else "truncf")
        table.load(name, f"memref<{len(x)}xf32>", narrowing)
    for name, function in FLOAT_FUNCTIONS.items():
        with np.errstate(invalid="ignore"):
            expected = function(*(x, y)[: function.nin]).astype(FLOATS[element]).astype(float)
        if function is np.copysign:
            expected = np.where(np.isnan(y), None, expected)
        operands = ", ".join(["%x", "%y"][: function.nin])
        table.add(name.replace(".", "_"), f"{name} {operands} : {t}", expected)
    for name, function in CLASSES.items():
        table.add(name, f"math.{name} %x : {t}", function(x), "i1")
    unordered = np.isnan(x) | np.isnan(y)
    predicates = {"false": x < x, "true": ~(x < x), "ord": ~unordered, "uno": unordered}
    for name, holds in (ORDERS | {"eq": op.eq, "ne": op.ne}).items():
        predicates |= {f"o{name}": holds(x, y) & ~unordered, f"u{name}": holds(x, y) | unordered}
    for name, expected in predicates.items():
        table.add(f"is_{name}", f"arith.cmpf {name}, %x, %y : {t}", expected, "i1")
    for name, expected in ("oeq", ~np.isnan(x)), ("une", np.isnan(x)), ("ogt", x < x):
        table.add(f"{name}_itself", f"arith.cmpf {name}, %x, %x : {t}", expected, "i1")
    return table, table.kernel(x.astype(np.float32), y.astype(np.float32))


def tables(has_odd_widths):
    integers = ["i8", "i16", "i32", "i64", "index"] + ["i4", "i24"] * has_odd_widths
    return [
        *itertools.starmap(integer_table, itertools.product(integers, SHAPES)),
        *itertools.starmap(float_table, itertools.product(FLOATS, SHAPES)),
    ]


@pytest.mark.parametrize("platform", ["cpu", "cuda", "vulkan", XE])
def test_results(platform):
    cases, kernels = zip(*tables(platform not in ("vulkan", "xe")), strict=True)
    wrong = []
    for table, kernel, outcome in zip(cases, kernels, run_kernels(platform, kernels), strict=True):
        for name, results in outcome.items():
            actual = results.view(np.uint64) if results.dtype == np.int64 else results
            rows = zip(*kernel.inputs.values(), actual.tolist(), table.expected[name], strict=True)
            wrong += [
                f"{table.name} {name}({x}, {y}) is {found}, not {wanted}"
                for x, y, found, wanted in rows
                if wanted is not None
                and found != wanted
                and not (math.isnan(found) and math.isnan(wanted))
            ][:1]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("target", "form"), [("gfx942", "hsaco"), ("vulkan", "spirv"), ("xe", "spirv")]
)
def test_compiles(target, form, tmp_path):
    kernels = [kernel for _, kernel in tables(form != "spirv")]
    binary = compile_binary(program(kernels), target, form, tmp_path)
    assert all(kernel.name.encode() in binary for kernel in kernels)


def test_ptx_avoids_what_ptxas_gets_wrong(tmp_path):
    kernels = [integer_table("i16", shape)[1] for shape in SHAPES]
    ptx = compile_binary(program(kernels), "sm_90", "ptx", tmp_path)
    assert b"%half" in ptx and b"%word" in ptx
    assert not re.search(rb"add\.[su]16x2|(neg|abs)\.s16", ptx)
