"""Small random kernels whose results are fully defined, so that all devices must agree on them."""

import random

from devices.kernel_runs import WIDTHS, Kernel

SHARED = "#gpu.address_space<workgroup>"
INTEGERS = ["i8", "i16", "i32", "i64"]
FLOATS = ["f16", "bf16", "f32", "f64"]
INTEGER_OPS = ["addi", "subi", "muli", "xori", "andi", "ori", "minsi", "maxui"]
FLOAT_OPS = ["addf", "subf", "mulf", "divf", "maximumf", "minimumf"]
ATOMICS = ["addi", "maxs", "minu", "ori", "andi"]


class Generator:
    def __init__(self, seed, floats):
        self.rng = random.Random(seed)
        self.types = INTEGERS + FLOATS * floats
        self.threads = self.rng.choice([32, 64, 96, 45, 128])
        self.lines = []
        self.values = [("%ti", "i32")]
        self.buffers = []
        self.count = 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def define(self, text, type_name=None):
        """With a type, later code may use the value."""
        name = self.name()
        self.lines.append(f"{name} = {text}")
        if type_name:
            self.values.append((name, type_name))
        return name

    def constant(self, value, type_name):
        return self.define(f"arith.constant {value} : {type_name}")

    def convert(self, value, source, target):
        if source == target:
            return value
        if source in FLOATS and target in FLOATS:
            if "f32" not in (source, target):
                return self.convert(self.convert(value, source, "f32"), "f32", target)
            op = "extf" if WIDTHS[source] < WIDTHS[target] else "truncf"
        elif source in FLOATS:
            # Within the range of every integer, and never NaN.
            for op, bound in ("minnumf", "100.0"), ("maxnumf", "-100.0"):
                value = self.define(
                    f"arith.{op} {value}, {self.constant(bound, source)} : {source}"
                )
            op = "fptosi"
        elif target in FLOATS:
            value, source, op = self.convert(value, source, "i8"), "i8", "sitofp"
        else:
            wider = WIDTHS[source] < WIDTHS[target]
            op = self.rng.choice(["extsi", "extui"]) if wider else "trunci"
        return self.define(f"arith.{op} {value} : {source} to {target}")

    def pick(self, type_name):
        value, source = self.rng.choice(self.values[-8:] + self.values[:1])
        return self.convert(value, source, type_name)

    def condition(self):
        t = self.rng.choice(self.types)
        compare = self.rng.choice(
            ["cmpf olt", "cmpf uge"] if t in FLOATS else ["cmpi slt", "cmpi ugt"]
        )
        return self.define(f"arith.{compare}, {self.pick(t)}, {self.pick(t)} : {t}")

    def arithmetic(self, t):
        left, right = self.pick(t), self.pick(t)
        if self.rng.random() < 0.4:
            number = self.rng.randint(-99, 99)
            right = self.constant(f"{number / 8:.3f}" if t in FLOATS else number, t)
        op = self.rng.choice(FLOAT_OPS if t in FLOATS else [*INTEGER_OPS, "shli", "shrsi", "remui"])
        if op.startswith("sh"):
            right = self.define(f"arith.andi {right}, {self.constant(WIDTHS[t] - 1, t)} : {t}")
        if op == "remui":
            right = self.define(f"arith.ori {right}, {self.constant(1, t)} : {t}")
        self.define(f"arith.{op} {left}, {right} : {t}", t)

    def region(self, t, together, depth, arguments=()):
        outer = list(self.values)
        self.values += arguments
        for _ in range(self.rng.randint(1, 3)):
            self.statement(together, depth + 1)
        self.lines.append(f"scf.yield {self.pick(t)} : {t}")
        self.values = outer

    def branch(self, t, depth):
        result = self.define(f"scf.if {self.condition()} -> {t} {{")
        self.region(t, False, depth)
        self.lines.append("} else {")
        self.region(t, False, depth)
        self.lines.append("}")
        self.values.append((result, t))

    def loop(self, t, together, depth):
        end = f"%k{self.rng.randint(0, 3)}"
        if self.rng.random() < 0.5:
            end, together = self.define(f"arith.andi {self.pick('i32')}, %k3 : i32"), False
        counter, carried = self.name(), self.name()
        header = f"scf.for {counter} = %k0 to {end} step %k1 iter_args({carried} = {self.pick(t)})"
        result = self.define(f"{header} -> {t} : i32 {{")
        self.region(t, together, depth, [(counter, "i32"), (carried, t)])
        self.lines.append("}")
        self.values.append((result, t))

    def shuffle(self, t):
        if self.threads % 32:
            return self.reduce(t)
        mode, offset = self.rng.choice(["xor", "up", "down", "idx"]), self.rng.randint(0, 31)
        own, other, valid = self.pick(t), self.name(), self.name()
        self.lines.append(f"{other}, {valid} = gpu.shuffle {mode} {own}, %k{offset}, %k32 : {t}")
        return self.define(f"arith.select {valid}, {other}, {own} : {t}", t)

    def reduce(self, t):
        op = self.rng.choice(["add", "maximumf"] if t in FLOATS else ["add", "xor", "minsi"])
        form = self.rng.choice(
            [
                "all_reduce {} {} {{}}",
                "subgroup_reduce {} {}",
                "subgroup_reduce {} {} cluster(size = 8)",
            ]
        )
        return self.define(f"gpu.{form.format(op, self.pick(t))} : ({t}) -> {t}", t)

    def new_buffer(self, t):
        buffer = self.name(), f"memref<{self.threads}x{t}, {SHARED}>"
        self.buffers.append(buffer)
        self.lines.append(f"memref.store {self.pick(t)}, {buffer[0]}[%_thread_id_x] : {buffer[1]}")
        self.lines.append("gpu.barrier")
        return buffer

    def any_thread(self):
        count = self.constant(self.threads, "i32")
        number = self.define(f"arith.remui {self.pick('i32')}, {count} : i32")
        return self.define(f"arith.index_cast {number} : i32 to index")

    def exchange(self, t):
        buffer, buffer_type = self.new_buffer(t)
        self.define(f"memref.load {buffer}[{self.any_thread()}] : {buffer_type}", t)
        self.lines.append("gpu.barrier")

    def atomic(self, _):
        """The order of the updates is free, so only the final contents are used."""
        buffer, buffer_type = self.new_buffer("i32")
        update = f"{self.rng.choice(ATOMICS)} {self.pick('i32')}, {buffer}[{self.any_thread()}]"
        self.define(f"memref.atomic_rmw {update} : (i32, {buffer_type}) -> i32")
        self.lines.append("gpu.barrier")
        self.define(f"memref.load {buffer}[%_thread_id_x] : {buffer_type}", "i32")
        self.lines.append("gpu.barrier")

    def statement(self, together, depth):
        t, roll = self.rng.choice(self.types), self.rng.random()
        if roll < 0.1 and depth < 2:
            self.branch(t, depth)
        elif roll < 0.2 and depth < 2:
            self.loop(t, together, depth)
        elif roll < 0.5 and together:
            self.rng.choice([self.shuffle, self.reduce, self.exchange, self.atomic])(t)
        else:
            self.arithmetic(t)


def random_kernel(seed, floats=True):
    generator = Generator(seed, floats)
    for _ in range(12):
        generator.statement(together=True, depth=0)
    buffers = ", ".join(f"{name} : {type_name}" for name, type_name in generator.buffers)
    return Kernel(
        f"random_{seed}",
        "\n".join(generator.lines),
        {name[1:]: type_name for name, type_name in generator.values[-6:]},
        block=(generator.threads, 1, 1),
        grid=(2, 1, 1),
        attributions=f"workgroup({buffers})" if buffers else "",
    )
