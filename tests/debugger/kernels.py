"""Wraps lines of kernel code into a function of %x and %y, which have 64 elements."""

import heddle
import numpy as np

HEAD = """!array = memref<64xf32>
!shared = memref<64xf32, #gpu.address_space<workgroup>>
!tile = tensor<64xf32>
func.func @f(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
"""


def launch(body, blocks="%c1", workgroup="workgroup(%buffer: !shared)"):
    return f"""gpu.launch blocks(%b, %by, %bz) in (%gx = {blocks}, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {workgroup} {{
      {body}
      gpu.terminator
    }}
    """


class Kernel:
    def __init__(self, host, target="sm_90a", sanitize=False):
        self.text = f"{HEAD}{host}\nreturn\n}}"
        self.x, self.y = np.arange(1, 65, dtype=np.float32), np.zeros(64, np.float32)
        self.module = heddle.compile(self.text, device="cpu", target=target)
        self.run = self.module.function("f", sanitize=sanitize).debug(self.x, self.y)

    def line(self, words="// here"):
        [number] = [n for n, line in enumerate(self.text.splitlines(), 1) if words in line]
        return number
