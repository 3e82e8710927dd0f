"""Wraps the body of a kernel in a program, so that a test shows only what it is about.

The body has %t (its x), %b (its block's x), %in and %out, both memref<SIZExi32>, and a workgroup
buffer %s of type !s. %c7 is the index 7 and %i7 the i32. The program prints %out.
"""

import re
from dataclasses import dataclass

import numpy as np
from harness import heddle


def inputs(size):
    return (np.arange(size) * 7 + 3) % 101


@dataclass
class Kernel:
    body: str
    block: tuple | int = 64
    grid: int = 1
    size: int = 64
    shared: int = 64
    cluster: int = 0
    dynamic: int = 0
    target: str = ""
    # In the gpu.module, among the kernel's attributes, and in @main before the launch.
    beside: str = ""
    attributes: str = ""
    before: str = ""
    # A name and a type, for one more argument that `before` defines.
    argument: str = ""

    def text(self):
        x, y, z = (*self.block, 1)[:3] if isinstance(self.block, tuple) else (self.block, 1, 1)
        extra = f", {self.argument}" if self.argument else ""
        launch = f"clusters in (%c{self.cluster}, %c1, %c1)" if self.cluster else ""
        launch += f" blocks in (%c{self.grid}, %c1, %c1) threads in (%c{x}, %c{y}, %c{z})"
        main = f"""
    %in = gpu.alloc host_shared () : !g
    %out = gpu.alloc host_shared () : !g
    scf.for %i = %c0 to %c{self.size} step %c1 {{
      %position = arith.index_cast %i : index to i32
      %scaled = arith.muli %position, %i7 : i32
      %shifted = arith.addi %scaled, %i3 : i32
      %value = arith.remui %shifted, %i101 : i32
      memref.store %value, %in[%i] : !g
      memref.store %i0, %out[%i] : !g
    }}
    {self.before}
    gpu.launch_func @kernels::@kernel {launch}
        dynamic_shared_memory_size %i{self.dynamic} args(%in : !g, %out : !g{extra})
    scf.for %i = %c0 to %c{self.size} step %c1 {{
      %value = memref.load %out[%i] : !g
      vector.print %value : i32
    }}"""
        return f"""#shared = #gpu.address_space<workgroup>
!g = memref<{self.size}xi32>
!s = memref<{self.shared}xi32, #shared>
module attributes {{gpu.container_module}} {{
  gpu.module @kernels {{
    {self.beside}
    gpu.func @kernel(%in: !g, %out: !g{extra}) workgroup(%s: !s) kernel
        attributes {{{self.attributes}}} {{
      {constants(self.body)}
      %t = gpu.thread_id x
      %b = gpu.block_id x
      {self.body}
      gpu.return
    }}
  }}
  func.func @main() {{
    {constants(main)}
    {main}
    return
  }}
}}
"""

    def start(self, *flags, device="cpu", status=0, **options):
        flags += ("--target", self.target) if self.target else ()
        arguments = ("run", "-", "--device", device, *flags)
        return heddle(*arguments, stdin=self.text(), status=status, **options)

    def run(self, device="cpu"):
        """Returns %out. On the CPU, the sanitizer has to agree, and to find nothing."""
        printed = self.start(device=device).stdout
        if device == "cpu":
            assert self.start("--sanitize").stdout == printed
        return np.array(printed.split(), dtype=np.int64)

    def line_of(self, mark):
        """The number of the line that ends in the comment `// mark`."""
        lines = self.text().splitlines()
        return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))

    def expect(self, code, *marks, flags=("--sanitize",)):
        """Checks that all errors have this code and name the marked lines. Returns their text."""
        report = self.start(*flags, status=1).stderr
        assert set(re.findall(r": error: .* \[([a-z-]+)\]$", report, re.M)) == {code}, report
        for mark in marks:
            assert re.search(rf"^\S+:{self.line_of(mark)}:\d+: ", report, re.M), report
        return report


def constants(text):
    used = sorted(set(re.findall(r"%([ci])(-?\d+)\b", text)))
    types = {"c": "index", "i": "i32"}
    return "\n".join(f"%{kind}{n} = arith.constant {n} : {types[kind]}" for kind, n in used)
