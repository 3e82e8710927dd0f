"""One op in bf16, of a shape that gets a schedule of its own: thin, deep, short, odd or wide."""

import random

import numpy as np
from benchmarks.gpu import model_shapes
from generators.runner import Program
from ml_dtypes import bfloat16

#: The ranges of the rows, columns and depth.
PRODUCTS = {
    "thin": [(1, 20), (4096, 4500), (1024, 1200)],
    "deep": [(8, 130), (8, 130), (4096, 9000)],
    "short": [(300, 1500), (200, 700), (8, 140)],
    "square": [(380, 520)] * 3,
}


def whole(numbers, shapes):
    return [numbers.integers(-2, 3, shape).astype(bfloat16) for shape in shapes]


def product(choose, numbers, scale):
    kind = choose.choice(list(PRODUCTS))
    m, n, k = (choose.randint(*span) for span in PRODUCTS[kind])
    m, n, k = (
        size + -size % choose.choice([1, 1, 2, 8, 512 if kind == "deep" else 8])
        for size in (m, n, k)
    )
    transposes = choose.choice(["NN", "NT", "TN", "TT"])
    case = model_shapes.matmul(
        "", "", m * (1 if kind == "thin" else scale), n * scale, k, transposes
    )
    arrays = whole(numbers, case.shapes)
    a, b = (x.T if flag == "T" else x for x, flag in zip(arrays, transposes, strict=False))
    return case, arrays, a.astype("f4") @ b.astype("f4"), 0


def convolution(choose, numbers, scale):
    images, side = choose.randint(1, 6) * scale**2, choose.randint(3, 18)
    channels, filters = choose.choice([8, 64, 72, 200]), choose.choice([24, 64, 136])
    size, stride = choose.choice([1, 3, 3]), choose.choice([1, 1, 2])
    case = model_shapes.convolution(images, side, channels, filters, size, stride)
    x, w, _ = arrays = whole(numbers, case.shapes)
    windows = np.lib.stride_tricks.sliding_window_view(x.astype("f4"), (size, size), (1, 2))
    sums = np.tensordot(windows[:, ::stride, ::stride], w.astype("f4"), ([4, 5, 3], [1, 2, 3]))
    return case, arrays, sums, 0


def rows(choose, numbers, scale):
    width = int(2 ** choose.uniform(5, 17))
    width += -width % choose.choice([1, 2, 8, 256])
    shape = (choose.randint(2, 3 + 2**17 // width) * scale**2, width)
    case = model_shapes.rms_norm(*shape)
    x, gain, _ = arrays = whole(numbers, case.shapes)
    wide = x.astype("f8")
    return case, arrays, wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-6) * gain, 2**-7


def generate(seed, large):
    choose = random.Random(seed)
    make = choose.choice([product, product, convolution, rows])
    case, arrays, result, tolerance = make(choose, np.random.default_rng(seed), 4 if large else 1)
    expected = [(x, x.copy()) for x in arrays[:-1]] + [(arrays[-1], result.astype(bfloat16))]
    return Program(
        case.text, arrays, expected, tolerance=tolerance, pipelined=True, needs_kernel=False
    )
