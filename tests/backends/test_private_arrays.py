"""Private arrays whose loaded values come back to them, on which LLVM's AMD back end faults."""

import numpy as np
import pytest
from calling import call
from harness import heddle


def launched(body):
    return f"""!row = memref<4xi32>
    func.func @f(%a: memref<?xi32>, %o: memref<?xi32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %c64 = arith.constant 64 : index
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {{
        %at = affine.apply affine_map<(b, t) -> (b * 256 + t * 4)>(%b, %t)
        {body}
        gpu.terminator
      }}
      return
    }}"""


# Each has what it gives for the rows of four of %a, whose elements are below 4.
BODIES = {
    "tile_at_an_odd_offset": (
        """%start = affine.apply affine_map<(b) -> (b * 256)>(%b)
        %next = arith.addi %start, %c1 : index
        %tile = tile.load %a[%next] : memref<?xi32> to tensor<256xi32>
        tile.store %tile to %o[%start] : tensor<256xi32> to memref<?xi32>""",
        lambda a: np.append(a.ravel()[1:], 0),
    ),
    "loaded_values_are_indices": (
        """%row = vector.load %a[%at] : memref<?xi32>, vector<4xi32>
        %links = memref.alloca() : !row
        %other = memref.alloca() : !row
        vector.store %row, %links[%c0] : !row, vector<4xi32>
        vector.store %row, %other[%c0] : !row, vector<4xi32>
        %i0 = arith.remui %t, %c4 : index
        %x1 = memref.load %links[%i0] : !row
        %i1 = arith.index_cast %x1 : i32 to index
        %x2 = memref.load %other[%i1] : !row
        %i2 = arith.index_cast %x2 : i32 to index
        %x3 = memref.load %links[%i2] : !row
        %all = vector.broadcast %x3 : i32 to vector<4xi32>
        vector.store %all, %o[%at] : memref<?xi32>, vector<4xi32>""",
        lambda a: np.repeat([row[row[row[t % 4]]] for t, row in enumerate(a)], 4),
    ),
}


@pytest.mark.parametrize("name", BODIES)
def test_result(name, device):
    body, reference = BODIES[name]
    a, out = np.random.default_rng(0).integers(0, 4, 512, np.int32), np.zeros(512, np.int32)
    call(launched(body), a, out, device=device, target="gfx1100" if device == "cpu" else "")
    np.testing.assert_array_equal(out, reference(a.reshape(-1, 4)))


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_they_stay_in_amds_registers(name, target):
    flags = "--target", target, "--emit", "isa"
    isa = heddle("compile", "-", *flags, stdin=launched(BODIES[name][0])).stdout
    assert ".amdhsa_private_segment_fixed_size 0" in isa


@pytest.mark.parametrize("name", BODIES)
def test_upstreams_pipeline_takes_them(name):
    flags = "--target", "gfx942", "--emit", "threads"
    threads = heddle("compile", "-", *flags, stdin=launched(BODIES[name][0])).stdout
    done = heddle("opt", "-", "--gpu-lower-to-rocdl-pipeline=chip=gfx942", stdin=threads)
    assert "\\7FELF" in done.stdout
