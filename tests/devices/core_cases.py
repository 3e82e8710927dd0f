"""Kernels with the rarer ops of the core dialects, and their results as NumPy computes them."""

from functools import partial

import ml_dtypes
import numpy as np
from devices import kernel_cases
from devices.kernel_cases import SHARED

CASES = []
case = partial(kernel_cases.case, into=CASES)
GRID = np.arange(32, dtype=np.int32).reshape(4, 8)
ROW_AND_COLUMN = """%row = arith.remui %t, %c4 : index
    %column = arith.remui %t, %c7 : index
    """


@case(
    f"""%one = arith.constant 1.0 : f32
    %limit = arith.constant 100.0 : f32
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %sums[%t] : memref<128xf32, {SHARED}>
    memref.store %k3, %own[%t] : memref<128xi32, {SHARED}>
    gpu.barrier
    memref.generic_atomic_rmw %sums[%c0] : memref<128xf32, {SHARED}> {{
    ^bb0(%old : f32):
      %below = arith.cmpf olt, %old, %limit : f32
      %new = scf.if %below -> f32 {{
        %more = arith.addf %old, %one : f32
        scf.yield %more : f32
      }} else {{
        scf.yield %old : f32
      }}
      memref.atomic_yield %new : f32
    }}
    %before = memref.generic_atomic_rmw %own[%t] : memref<128xi32, {SHARED}> {{
    ^bb0(%old : i32):
      memref.atomic_yield %ti : i32
    }}
    %after = memref.generic_atomic_rmw %own[%t] : memref<128xi32, {SHARED}> {{
    ^bb0(%old : i32):
      memref.atomic_yield %old : i32
    }}
    gpu.barrier
    %capped = memref.load %sums[%c0] : memref<128xf32, {SHARED}>""",
    {"capped": "f32", "before": "i32", "after": "i32"},
    attributions=f"workgroup(%sums : memref<128xf32, {SHARED}>, %own : memref<128xi32, {SHARED}>)",
)
def atomic_regions(t, size):
    return [100, 3, t]


FLAGS = np.arange(136) % 3 == 0


@case(
    """%no = arith.constant false
    %v = vector.load %flags[%t] : memref<136xi1>, vector<8xi1>
    %bytes = vector.bitcast %v : vector<8xi1> to vector<1xi8>
    %loaded = vector.extract %bytes[0] : i8 from vector<1xi8>
    %late = arith.addi %t, %c4 : index
    %w = vector.transfer_read %flags[%late], %no : memref<136xi1>, vector<8xi1>
    %more = vector.bitcast %w : vector<8xi1> to vector<1xi8>
    %padded = vector.extract %more[0] : i8 from vector<1xi8>""",
    {"loaded": "i8", "padded": "i8"},
    inputs={"flags": FLAGS},
)
def vectors_of_flags(t, size):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(FLAGS, (0, 8)), 8)
    packed = np.packbits(windows, axis=1, bitorder="little").view(np.int8)[:, 0]
    return [packed[t], packed[t + 4]]


def stored_then_loaded(name, width):
    """The second of two stores is masked. One element is then read on its own."""
    return f"""%{name}_memory = memref.alloca() : memref<8xi{width}>
    %{name}_first = arith.trunci %steps : vector<8xi32> to vector<8xi{width}>
    %{name}_second = arith.addi %{name}_first, %{name}_first : vector<8xi{width}>
    vector.store %{name}_first, %{name}_memory[%c0] : memref<8xi{width}>, vector<8xi{width}>
    vector.maskedstore %{name}_memory[%c0], %mask, %{name}_second
        : memref<8xi{width}>, vector<8xi1>, vector<8xi{width}>
    %{name}_one = memref.load %{name}_memory[%column] : memref<8xi{width}>
    %{name} = arith.extui %{name}_one : i{width} to i32
    """


@case(
    ROW_AND_COLUMN
    + """%steps = vector.load %data[%c0, %c0] : memref<4x8xi32>, vector<8xi32>
    %mask = vector.create_mask %row : vector<8xi1>
    """
    + stored_then_loaded("nibble", 4)
    + stored_then_loaded("three_bytes", 24),
    {"nibble": "i32", "three_bytes": "i32"},
    ("vulkan", "xe"),
    inputs={"data": GRID},
)
def vectors_of_odd_widths(t, size):
    return [t % 7 * (1 + (t % 7 < t % 4))] * 2


@case(
    ROW_AND_COLUMN
    + """%all = vector.load %data[%c0, %c0] : memref<4x8xi32>, vector<4x8xi32>
    %picked = vector.extract %all[%row, %column] : i32 from vector<4x8xi32>
    %line = vector.extract %all[%row] : vector<8xi32> from vector<4x8xi32>
    %sum = vector.reduction <add>, %line : vector<8xi32> into i32
    %changed = vector.insert %k0, %all[%row, %column] : i32 into vector<4x8xi32>
    %rest = vector.multi_reduction <add>, %changed, %k0 [0, 1] : vector<4x8xi32> to i32
    %mask = vector.create_mask %row, %column : vector<4x8xi1>
    %ones = vector.broadcast %k1 : i32 to vector<4x8xi32>
    %corner = vector.maskedload %data[%c0, %c0], %mask, %ones
        : memref<4x8xi32>, vector<4x8xi1>, vector<4x8xi32> into vector<4x8xi32>
    %loaded = vector.multi_reduction <add>, %corner, %k0 [0, 1] : vector<4x8xi32> to i32
    %copy = memref.alloca() : memref<4x8xi32>
    vector.store %ones, %copy[%c0, %c0] : memref<4x8xi32>, vector<4x8xi32>
    vector.maskedstore %copy[%c0, %c0], %mask, %all
        : memref<4x8xi32>, vector<4x8xi1>, vector<4x8xi32>
    %stored = memref.load %copy[%c1, %c2] : memref<4x8xi32>""",
    dict.fromkeys(["picked", "sum", "rest", "loaded", "stored"], "i32"),
    inputs={"data": GRID},
)
def rows_of_vectors(t, size):
    row, column = t % 4, t % 7
    corners = [(GRID[:r, :c] - 1).sum() + 32 for r, c in zip(row, column, strict=True)]
    stored = np.where((row > 1) & (column > 2), GRID[1, 2], 1)
    return [GRID[row, column], GRID.sum(1)[row], GRID.sum() - GRID[row, column], corners, stored]


@case(
    """%byte = arith.trunci %ti : i32 to i8
    %bytes = vector.broadcast %byte : i8 to vector<1xi8>
    %mask = vector.bitcast %bytes : vector<1xi8> to vector<8xi1>
    %zeros = vector.broadcast %k0 : i32 to vector<8xi32>
    %spread = vector.expandload %data[%c1, %c0], %mask, %zeros
        : memref<4x8xi32>, vector<8xi1>, vector<8xi32> into vector<8xi32>
    %fifth = vector.extract %spread[4] : i32 from vector<8xi32>
    %line = vector.load %data[%c1, %c0] : memref<4x8xi32>, vector<8xi32>
    %copy = memref.alloca() : memref<8xi32>
    vector.store %zeros, %copy[%c0] : memref<8xi32>, vector<8xi32>
    vector.compressstore %copy[%c0], %mask, %line : memref<8xi32>, vector<8xi1>, vector<8xi32>
    %second = memref.load %copy[%c1] : memref<8xi32>
    %least = vector.mask %mask { vector.reduction <minsi>, %line : vector<8xi32> into i32 }
        : vector<8xi1> -> i32
    %sum = vector.mask %mask { vector.reduction <add>, %line, %ti : vector<8xi32> into i32 }
        : vector<8xi1> -> i32""",
    dict.fromkeys(["fifth", "second", "least", "sum"], "i32"),
    inputs={"data": GRID},
)
def sparse_masks(t, size):
    masks = (t[:, None] >> np.arange(8) & 1).astype(bool)
    kept = [GRID[1][mask] for mask in masks]
    return [
        masks[:, 4] * (8 + masks[:, :4].sum(1)),
        [[*values, 0, 0][1] for values in kept],
        [values.min(initial=2**31 - 1) for values in kept],
        t + masks @ GRID[1],
    ]


@case(
    ROW_AND_COLUMN
    + """%turned = memref.transpose %data (i, j) -> (j, i)
        : memref<4x8xi32> to memref<8x4xi32, strided<[1, 8]>>
    %across = memref.load %turned[%column, %row] : memref<8x4xi32, strided<[1, 8]>>
    %cells = memref.alloca() : memref<4xi32>
    %source, %copy = memref.distinct_objects %data, %cells : memref<4x8xi32>, memref<4xi32>
    memref.prefetch %source[%row, %c0], read, locality<3>, data : memref<4x8xi32>
    scf.forall (%i) in (4) {
      %x = memref.load %source[%i, %column] : memref<4x8xi32>
      memref.store %x, %copy[%i] : memref<4xi32>
    }
    %copied = memref.load %copy[%row] : memref<4xi32>
    %sum = scf.parallel (%i, %j) = (%c0, %c0) to (%row, %c8) step (%c1, %c2) init (%ti) -> i32 {
      %x = memref.load %source[%i, %j] : memref<4x8xi32>
      scf.reduce(%x : i32) {
      ^bb0(%left : i32, %right : i32):
        %both = arith.addi %left, %right : i32
        scf.reduce.return %both : i32
      }
    }""",
    dict.fromkeys(["across", "copied", "sum"], "i32"),
    inputs={"data": GRID},
)
def views_and_unmapped_loops(t, size):
    return [GRID[t % 4, t % 7]] * 2 + [t + [GRID[:row, ::2].sum() for row in t % 4]]


@case(
    """%real = arith.sitofp %ti : i32 to f32
    %three = arith.constant 3.0 : f32
    %zero = arith.constant 0.0 : f32
    %z = complex.create %real, %three : complex<f32>
    %conjugate = complex.conj %z : complex<f32>
    %product = complex.mul %z, %conjugate : complex<f32>
    %norm = complex.re %product : complex<f32>
    %square = complex.powi %z, %k2 : complex<f32>, i32
    %exponent = complex.create %three, %zero : complex<f32>
    %cube = complex.pow %z, %exponent : complex<f32>
    %quotient = complex.div %cube, %square : complex<f32>
    %imaginary = complex.im %quotient : complex<f32>
    %rounded = math.roundeven %imaginary : f32""",
    {"norm": "f32", "rounded": "f32"},
    ("vulkan",),
)
def complex_numbers(t, size):
    return [t * t + 9, 3]


EDGES = np.array([0, -0.0, 2**-20, -(2**-14), 2**-7, -(2**-6), 448, np.inf, np.nan], np.float32)


@case(
    """%x = memref.load %data[%t] : memref<9xf32>
    %half = arith.truncf %x : f32 to f16
    %small = arith.truncf %x : f32 to f8E4M3FN
    %as_f32 = math.isnormal %x : f32
    %as_f16 = math.isnormal %half : f16
    %as_f8 = math.isnormal %small : f8E4M3FN""",
    dict.fromkeys(["as_f32", "as_f16", "as_f8"], "i1"),
    block=(9, 1, 1),
    inputs={"data": EDGES},
)
def normal_numbers(t, size):
    formats = np.float32, np.float16, ml_dtypes.float8_e4m3fn
    return [np.isfinite(EDGES) & (abs(EDGES) >= float(ml_dtypes.finfo(f).tiny)) for f in formats]


@case(
    ROW_AND_COLUMN
    + """%line = memref.subview %data[0, %column] [4, 1] [1, 1]
        : memref<4x8xi32> to memref<4xi32, strided<[8], offset: ?>>
    %order = arith.constant dense<[3, 0, 2, 1]> : vector<4xi32>
    %mask = vector.create_mask %row : vector<4xi1>
    %ones = vector.broadcast %k1 : i32 to vector<4xi32>
    %found = vector.gather %line[%c0] [%order], %mask, %ones
        : memref<4xi32, strided<[8], offset: ?>>, vector<4xi32>, vector<4xi1>, vector<4xi32>
        into vector<4xi32>
    %gathered = vector.reduction <add>, %found : vector<4xi32> into i32
    %places = vector.shape_cast %order : vector<4xi32> to vector<2x2xi32>
    %square = vector.shape_cast %found : vector<4xi32> to vector<2x2xi32>
    %upper = vector.constant_mask [1, 2] : vector<2x2xi1>
    %copy = memref.alloca() {alignment = 16} : memref<4xi32>
    %whole = vector.type_cast %copy : memref<4xi32> to memref<vector<4xi32>>
    memref.store %ones, %whole[] : memref<vector<4xi32>>
    vector.scatter %copy[%c0] [%places], %upper, %square
        : memref<4xi32>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32>
    %scattered = memref.load %copy[%c3] : memref<4xi32>
    %skipped = memref.load %copy[%c2] : memref<4xi32>""",
    dict.fromkeys(["gathered", "scattered", "skipped"], "i32"),
    inputs={"data": GRID},
)
def gather_and_scatter(t, size):
    found = np.where(np.arange(4) < t[:, None] % 4, GRID[[3, 0, 2, 1]].T[t % 7], 1)
    return [found.sum(1), found[:, 0], 1]


@case(
    ROW_AND_COLUMN
    + """%all = vector.load %data[%c0, %c0] : memref<4x8xi32>, vector<4x8xi32>
    %shift = vector.broadcast %ti : i32 to vector<4x8xi32>
    %left = arith.subi %all, %shift : vector<4x8xi32>
    %least = arith.constant dense<-1000> : vector<4x4xi32>
    %largest = vector.contract {
        indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
                         affine_map<(i, j, k) -> (i, j)>],
        iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<maxsi>}
        %left, %all, %least : vector<4x8xi32>, vector<4x8xi32> into vector<4x4xi32>
    %product = vector.extract %largest[%row, 2] : i32 from vector<4x4xi32>""",
    {"product": "i32"},
    inputs={"data": GRID},
)
def contraction_to_the_largest(t, size):
    return [((GRID[t % 4] - t[:, None]) * GRID[2]).max(1, initial=-1000)]


@case(
    """%steps = vector.step : vector<7xindex>
    %shift = vector.broadcast %t : index to vector<7xindex>
    %case = arith.remui %t, %c3 : index
    %chosen = scf.index_switch %case -> vector<7xindex>
    case 0 {
      scf.yield %steps : vector<7xindex>
    }
    case 1 {
      scf.yield %shift : vector<7xindex>
    }
    default {
      %doubled = scf.for %i = %c0 to %c3 step %c1 iter_args(%v = %shift) -> vector<7xindex> {
        %more = func.call @add_sevens(%v, %steps)
            : (vector<7xindex>, vector<7xindex>) -> vector<7xindex>
        scf.yield %more : vector<7xindex>
      }
      scf.yield %doubled : vector<7xindex>
    }
    %sum = vector.reduction <add>, %chosen : vector<7xindex> into index
    %odd = arith.trunci %ti : i32 to i1
    %signed = arith.sitofp %odd : i1 to f32
    %back = arith.fptosi %signed : f32 to i1""",
    {"sum": "index", "signed": "f32", "back": "i1"},
    definitions="""func.func @add_sevens(%a : vector<7xindex>, %b : vector<7xindex>)
        -> vector<7xindex> {
      %sum = arith.addi %a, %b : vector<7xindex>
      return %sum : vector<7xindex>
    }""",
)
def vectors_through_control_flow(t, size):
    return [np.choose(t % 3, [21, 7 * t, 7 * t + 63]), -(t % 2), t % 2]


@case(
    """%x = memref.load %data[%t] : memref<3xf64>
    %rounded = arith.truncf %x : f64 to bf16""",
    {"rounded": "bf16"},
    block=(3, 1, 1),
    inputs={"data": 1 + 2**-8 + np.array([-(2**-40), 0, 2**-40])},
)
def doubles_are_rounded_once(t, size):
    return [np.array([1, 1, 1 + 2**-7], ml_dtypes.bfloat16)]


PAIRS = np.array([[0, -0.0], [-0.0, 0], [1, np.nan], [np.nan, 1], [-2, 3]], np.float32)


@case(
    """%pair = vector.load %data[%t, %c0] : memref<5x2xf32>, vector<2xf32>
    %most = vector.reduction <maximumf>, %pair : vector<2xf32> into f32
    %narrow = arith.truncf %pair : vector<2xf32> to vector<2xbf16>
    %least = vector.reduction <minimumf>, %narrow : vector<2xbf16> into bf16
    %most_is_nan = math.isnan %most : f32
    %least_is_nan = math.isnan %least : bf16
    %most_bits = arith.bitcast %most : f32 to i32
    %least_bits = arith.bitcast %least : bf16 to i16""",
    {"most_is_nan": "i1", "least_is_nan": "i1", "most_bits": "i32", "least_bits": "i16"},
    block=(5, 1, 1),
    inputs={"data": PAIRS},
)
def extremes_keep_nans_and_order_zeros(t, size):
    is_nan = np.isnan(PAIRS).any(1)
    most = np.array([0, 0, 0, 0, 3], np.float32).view(np.int32)
    least = np.array([-0.0, -0.0, 0, 0, -2], ml_dtypes.bfloat16).view(np.int16)
    return [is_nan, is_nan, np.ma.array(most, mask=is_nan), np.ma.array(least, mask=is_nan)]
