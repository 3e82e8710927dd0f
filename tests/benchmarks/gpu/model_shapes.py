"""Ops of public models as bare linalg in bf16, for models.py. Each is a function @f of memrefs."""

from collections.abc import Callable
from dataclasses import dataclass

#: A linear layer's tokens, inputs and outputs.
LAYERS = {
    "Llama-3-8B up": (8192, 4096, 14336),
    "Llama-3-8B down": (2048, 14336, 4096),
    "Qwen2.5-7B qkv": (16384, 3584, 4608),
    "Qwen2.5-32B out": (777, 5120, 5120),
    "GPT-2 qkv": (8192, 768, 2304),
    "GPT-2 logits": (1024, 768, 50257),
    "ViT-B/16 mlp": (12608, 768, 3072),
    "U-Net attention": (8192, 320, 320),
    "adapter": (131072, 256, 256),
}
DECODING = [(rows, 4096, columns) for rows in (1, 4, 16, 64) for columns in (6144, 14336)]
#: Batch, rows, columns and depth.
BATCHED = [
    (96, 1024, 1024, 64),
    (96, 1024, 64, 1024),
    (768, 197, 197, 64),
    (32, 2048, 2048, 128),
    (8, 512, 14336, 4096),
]
#: Images, the output's side, channels, filters, the filter's side and the stride.
CONVOLUTIONS = [
    (64, 112, 3, 64, 7, 2),
    (64, 56, 64, 64, 3, 1),
    (64, 56, 64, 256, 1, 1),
    (64, 28, 128, 128, 3, 2),
    (64, 16, 256, 256, 3, 1),
    (64, 7, 512, 512, 3, 1),
    (2, 64, 320, 320, 3, 1),
    (2, 16, 1280, 1280, 3, 1),
]
ROWS = [
    (1 << 18, 64),
    (1 << 17, 128),
    (151296, 197),
    (16384, 768),
    (16384, 4096),
    (8192, 5120),
    (2048, 16384),
    (1024, 50257),
    (256, 131072),
]


@dataclass
class Case:
    family: str
    title: str
    #: Of the arguments. The last is the output.
    shapes: list
    #: In terms of %x0 and so on, and their types !x0.
    body: str
    #: The same in PyTorch: a function of the inputs, or an expression of x0 and so on.
    peer: Callable | str

    @property
    def text(self):
        aliases = "".join(
            f"!x{at} = memref<{'x'.join(map(str, shape))}xbf16>\n"
            for at, shape in enumerate(self.shapes)
        )
        parameters = ", ".join(f"%x{at}: !x{at}" for at in range(len(self.shapes)))
        return f"{aliases}func.func @f({parameters}) {{\n{self.body}\n  return\n}}\n"


def accumulating(op):
    return f"""%zero = arith.constant 0.0 : bf16
  linalg.fill ins(%zero : bf16) outs(%x2 : !x2)
  linalg.{op} ins(%x0, %x1 : !x0, !x1) outs(%x2 : !x2)"""


def matmul(family, title, m, n, k, transposes):
    sizes = {"m": m, "n": n, "k": k}
    axes = ["km" if transposes[0] == "T" else "mk", "nk" if transposes[1] == "T" else "kn", "mn"]
    maps = ", ".join(f"affine_map<(m, n, k) -> ({', '.join(each)})>" for each in axes)
    peer = " @ ".join(f"x{at}{'.T' * (flag == 'T')}" for at, flag in enumerate(transposes))
    shapes = [[sizes[axis] for axis in each] for each in axes]
    return Case(
        family,
        f"{title} {m}x{n}x{k} {transposes}",
        shapes,
        accumulating(f"matmul indexing_maps = [{maps}]"),
        peer,
    )


def convolution(images, side, channels, filters, size, stride):
    padded = (side - 1) * stride + size
    shapes = [
        (images, padded, padded, channels),
        (filters, size, size, channels),
        (images, side, side, filters),
    ]
    op = f"conv_2d_nhwc_fhwc {{strides = dense<{stride}> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}}"
    peer = f"functional.conv2d(x0.permute(0, 3, 1, 2), x1.permute(0, 3, 1, 2), stride={stride}).permute(0, 2, 3, 1)"
    return Case(
        "convolution",
        f"{size}x{size} of {images}x{side}x{side}x{channels} to {filters}",
        shapes,
        accumulating(op),
        peer,
    )


def rms_norm(rows, width):
    whole, row, column = (f"affine_map<(i, j) -> ({each})>" for each in ("i, j", "i", "j"))
    body = f"""%zero = arith.constant 0.0 : f32
  %share = arith.constant {1 / width:e} : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %sums = memref.alloc() : memref<{rows}xf32>
  linalg.fill ins(%zero : f32) outs(%sums : memref<{rows}xf32>)
  linalg.generic {{indexing_maps = [{whole}, {row}], iterator_types = ["parallel", "reduction"]}}
      ins(%x0 : !x0) outs(%sums : memref<{rows}xf32>) {{
  ^bb0(%x: bf16, %sum: f32):
    %wide = arith.extf %x : bf16 to f32
    %square = arith.mulf %wide, %wide : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  }}
  linalg.generic {{indexing_maps = [{whole}, {column}, {row}, {whole}], iterator_types = ["parallel", "parallel"]}}
      ins(%x0, %x1, %sums : !x0, !x1, memref<{rows}xf32>) outs(%x2 : !x2) {{
  ^bb0(%x: bf16, %weight: bf16, %sum: f32, %out: bf16):
    %mean = math.fma %sum, %share, %epsilon : f32
    %scale = math.rsqrt %mean : f32
    %wide = arith.extf %x : bf16 to f32
    %normed = arith.mulf %wide, %scale : f32
    %narrow = arith.truncf %normed : f32 to bf16
    %y = arith.mulf %narrow, %weight : bf16
    linalg.yield %y : bf16
  }}
  memref.dealloc %sums : memref<{rows}xf32>"""
    return Case(
        "norm",
        f"RMS norm {rows}x{width}",
        [(rows, width), (width,), (rows, width)],
        body,
        "functional.rms_norm(x0, x1.shape, x1, 1e-6)",
    )


def cases():
    for title, (tokens, inputs, outputs) in LAYERS.items():
        yield matmul("forward", title, tokens, outputs, inputs, "NT")
        yield matmul("input gradient", title, tokens, inputs, outputs, "NN")
        yield matmul("weight gradient", title, outputs, inputs, tokens, "TN")
    yield matmul("forward", "transposed activations", 4096, 4096, 14336, "TT")
    for rows, inputs, outputs in DECODING:
        yield matmul("decoding", "Llama-3-8B", rows, outputs, inputs, "NT")
    for batch, m, n, k in BATCHED:
        shapes = [(batch, m, k), (batch, k, n), (batch, m, n)]
        yield Case(
            "batched", f"{batch} of {m}x{n}x{k}", shapes, accumulating("batch_matmul"), "x0 @ x1"
        )
    for sizes in CONVOLUTIONS:
        yield convolution(*sizes)
    for shape in ROWS:
        body = "linalg.softmax dimension(1) ins(%x0 : !x0) outs(%x1 : !x1)"
        yield Case("softmax", "softmax {}x{}".format(*shape), [shape, shape], body, "x0.softmax(1)")
        yield rms_norm(*shape)
