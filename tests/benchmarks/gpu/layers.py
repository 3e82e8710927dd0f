"""Measures twelve kernels of language models, in plain tile code, beside the best of their peers.

python3 tests/benchmarks/gpu/layers.py [NAME...]
"""

import itertools
import math
import sys
from dataclasses import dataclass
from functools import partial

import layer_kernels
import torch
import triton_layers
from contest import against_the_best, compiled, contest, randn, summarize
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

ATTENTION = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "FlashAttention": SDPBackend.FLASH_ATTENTION}


@dataclass
class Layer:
    #: The function in the kernel's file, and what it is called with.
    function: str
    arguments: list
    outputs: list
    expected: list
    peers: dict
    work: int
    unit: str = "TFLOPS"


def integers(values):
    return torch.as_tensor(values, dtype=torch.int32, device="cuda")


def swiglu():
    m, k, n = 4096, 4096, 14336
    x, out, both = randn(m, k), randn(m, n), randn(m, 2 * n)
    gate, up = (randn(k, n, scale=k**-0.5) for _ in range(2))
    joined = torch.cat([gate, up], 1)
    peers = {
        "cuBLAS, then Triton": lambda: triton_layers.gate(torch.mm(x, joined, out=both), out),
        "Triton": partial(triton_layers.swiglu, x, gate, up, out),
    }
    expected = functional.silu(x.float() @ gate.float()) * (x.float() @ up.float())
    return Layer("swiglu", [x, gate, up, out], [out], [expected], peers, 4 * m * n * k)


def grouped_gemm(gathers=False):
    k = n = 4096
    blocks = [9, 22, 13, 16, 31, 7, 18, 12]
    ends = [128 * end for end in itertools.accumulate(blocks)]
    spans = [slice(*span) for span in itertools.pairwise([0, *ends])]
    experts = integers([expert for expert, count in enumerate(blocks) for _ in range(count)])
    m, offsets = ends[-1], integers(ends)
    x, w, out = randn(m, k), randn(len(blocks), k, n, scale=k**-0.5), randn(m, n)
    by_column = w.mT.contiguous().mT
    tokens = integers(torch.randperm(m))

    def rows():
        return x.index_select(0, tokens) if gathers else x

    def each_expert():
        for span, weights in zip(spans, w, strict=True):
            torch.mm(x[span], weights, out=out[span])

    peers = {"torch._grouped_mm": lambda: torch._grouped_mm(rows(), by_column, offs=offsets)}
    if gathers:
        peers["Triton"] = partial(triton_layers.gathered_gemm, x, w, experts, tokens, out)
    else:
        peers["Triton"] = partial(triton_layers.grouped_gemm, x, w, experts, out)
        peers["cuBLAS for each expert"] = each_expert
    expected = torch.cat([rows()[span].float() @ w[at].float() for at, span in enumerate(spans)])
    arguments = [x, w, experts, *[tokens] * gathers, out]
    return Layer("grouped_gemm", arguments, [out], [expected], peers, 2 * m * n * k)


def paged_decode(page=64):
    batch, longest = 64, 4096
    pages = batch * longest // page
    lengths = integers(torch.randint(longest // 2, longest + 1, (batch,)))
    table = integers(torch.randperm(pages).view(batch, -1))
    q, out = (randn(batch, 8, 4, 128) for _ in range(2))
    caches = [randn(pages, 8, page, 128) for _ in range(2)]

    def attend(at, length):
        k, v = (x[table[at]].transpose(0, 1).flatten(1, 2)[:, :length].float() for x in caches)
        return (q[at].float() @ k.mT / 128**0.5).softmax(-1) @ v

    arguments = [q, *caches, table, lengths, out]
    peers = {
        f"Triton, {stages} stages": partial(triton_layers.paged_decode, *arguments, stages)
        for stages in (3, 5)
    }
    expected = torch.stack(list(itertools.starmap(attend, enumerate(lengths.tolist()))))
    moved = lengths.sum().item() * 8 * 128 * 4
    return Layer("paged_decode", arguments, [out], [expected], peers, moved, "GB/s")


def causal_scores(q, k):
    hidden = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device="cuda").triu(1)
    return (q.float() @ k.float().mT / q.shape[-1] ** 0.5).masked_fill(hidden, -math.inf)


def attention_backward():
    shape = batch, heads, tokens, width = 4, 16, 4096, 128
    q, k, v, o, do, dq, dk, dv = (randn(*shape) for _ in range(8))
    log_sums = randn(*shape[:3], dtype=torch.float)
    expected = torch.empty(3, *shape, device="cuda")
    for at in itertools.product(range(batch), range(heads)):
        leaves = [x[at].float().requires_grad_() for x in (q, k, v)]
        scores = causal_scores(*leaves[:2])
        result = scores.softmax(-1) @ leaves[2]
        o[at], log_sums[at] = result.detach(), scores.detach().logsumexp(-1) / math.log(2)
        expected[:, *at] = torch.stack(torch.autograd.grad(result, leaves, do[at].float()))

    def backward_of(backend):
        leaves = [x.detach().requires_grad_() for x in (q, k, v)]
        with sdpa_kernel(backend):
            result = functional.scaled_dot_product_attention(*leaves, is_causal=True)
        return partial(torch.autograd.grad, result, leaves, do, retain_graph=True)

    peers = {name: backward_of(backend) for name, backend in ATTENTION.items()}
    arguments = [x.flatten(0, 1) for x in (do, q, k, v, o, log_sums, dq, dk, dv)]
    work = 5 * batch * heads * tokens**2 * width
    return Layer("backward", arguments, [dq, dk, dv], list(expected), peers, work)


def blockscaled_fp8():
    m, n, k = 4096, 4096, 7168
    a, b = (randn(rows, k, dtype=torch.float8_e4m3fn) for rows in (m, n))
    of_a = torch.rand(k // 128, m, device="cuda") + 0.5
    of_b = torch.rand(n // 128, k // 128, device="cuda") + 0.5
    arguments = [a, b, of_a, of_b, c := randn(m, n)]
    peers = {
        "cuBLASLt": partial(torch._scaled_mm, a, b.T, of_a.T, of_b.T, out_dtype=c.dtype),
        "Triton": partial(triton_layers.blockscaled, *arguments),
    }
    wide_a = a.float() * of_a.T.repeat_interleave(128, 1)
    wide_b = b.float() * of_b.repeat_interleave(128, 0).repeat_interleave(128, 1)
    return Layer("blockscaled_fp8", arguments, [c], [wide_a @ wide_b.T], peers, 2 * m * n * k)


def cross_entropy():
    rows, words = 4096, 128256
    x, labels = randn(rows, words, scale=3.0), integers(torch.randint(words, (rows,)))
    outputs = [randn(rows, dtype=torch.float), randn(rows, words)]
    leaf = x.float().requires_grad_()
    loss = functional.cross_entropy(leaf, labels.long(), reduction="none")
    expected = [loss.detach(), *torch.autograd.grad(loss.sum(), leaf)]
    arguments = [x, labels, *outputs]
    peers = {
        f"Triton, {warps} warps": partial(triton_layers.cross_entropy, *arguments, block, warps)
        for block, warps in [(32768, 32), (8192, 16)]
    }
    return Layer("cross_entropy", arguments, outputs, expected, peers, 2 * x.nbytes, "GB/s")


def layernorm_backward():
    rows, width = 32768, 4096
    x, dy, dx = (randn(rows, width) for _ in range(3))
    gain, bias = randn(width), randn(width)
    leaves = [each.float().requires_grad_() for each in (x, gain, bias)]
    normed = functional.layer_norm(leaves[0], [width], *leaves[1:])
    expected = torch.autograd.grad(normed, leaves, dy.float())
    mean, inverse = x.float().mean(1), (x.float().var(1, unbiased=False) + 1e-5).rsqrt()
    sums = randn(2, width, dtype=torch.float)
    arguments = [x, dy, gain, mean, inverse, dx, sums]
    statistics = mean[:, None], inverse[:, None]
    own = torch.ops.aten.native_layer_norm_backward
    peers = {
        "Triton": partial(triton_layers.layernorm_backward, *arguments),
        "PyTorch": partial(own, dy, x, [width], *statistics, gain, bias, [True] * 3),
    }
    return Layer(
        "layernorm_backward", arguments, [dx, *sums], expected, peers, 3 * x.nbytes, "GB/s"
    )


def attention(width=128, group=1, tokens_first=False):
    batch, heads, tokens = 4, 4096 // width, 4096
    counts = heads, heads // group, heads // group, heads
    if tokens_first:
        stored = [randn(batch, tokens, count, width) for count in counts]
        q, k, v, o = (x.transpose(1, 2) for x in stored)
    else:
        q, k, v, o = (randn(batch, count, tokens, width) for count in counts)
        stored = [x.flatten(0, 1) for x in (q, k, v, o)]
    expected = torch.empty(o.shape, device="cuda")
    for at, head in itertools.product(range(batch), range(heads)):
        weights = causal_scores(q[at, head], k[at, head // group]).softmax(-1)
        expected[at, head] = weights @ v[at, head // group].float()

    def forward(backend):
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(
                q, k, v, is_causal=True, enable_gqa=group > 1
            )

    peers = {name: partial(forward, backend) for name, backend in ATTENTION.items()}
    work = 2 * batch * heads * tokens**2 * width
    return Layer("attention", [*stored, 1], [o], [expected], peers, work)


LAYERS = {
    "swiglu": swiglu,
    "grouped_gemm": grouped_gemm,
    "grouped_gemm_gather": partial(grouped_gemm, gathers=True),
    "paged_decode": paged_decode,
    "paged_decode_page16": partial(paged_decode, page=16),
    "attention_backward": attention_backward,
    "blockscaled_fp8": blockscaled_fp8,
    "cross_entropy": cross_entropy,
    "layernorm_backward": layernorm_backward,
    "attention_d64": partial(attention, width=64),
    "attention_gqa": partial(attention, group=4),
    "attention_bshd_view": partial(attention, tokens_first=True),
}


def measure(name, texts):
    """The speeds of the peers, and of each of `texts`."""
    layer = LAYERS[name]()
    ours = {
        title: partial(compiled(text, layer.function), *layer.arguments)
        for title, text in texts.items()
    }
    return contest(name, layer.peers | ours, layer.outputs, layer.expected, layer.work, layer.unit)


def main(*names):
    speeds = [measure(name, {"Heddle": layer_kernels.text(name)}) for name in names or LAYERS]
    summarize("\nOf the best peer", list(map(against_the_best, speeds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
