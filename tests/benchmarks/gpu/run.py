"""Measures Heddle beside cuBLAS, cuDNN and Triton on a Hopper GPU, in one process.

python3 tests/benchmarks/gpu/run.py [GROUP...]
"""

import itertools
import math
import statistics
import sys
import time
import traceback
from functools import partial

import model_shapes
import torch
import triton_kernels
import variations
from contest import SMS, compiled, contest, randn, summarize
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import gelu, rms_norm, scaled_dot_product_attention

# Rows, columns, depth, stages and threads.
LARGE = (128, 256, 64, 4, 256)
SMALL = (64, 128, 64, 8, 128)
MATMULS = {
    (1024, 1024, 1024): SMALL,
    (2048, 2048, 2048): LARGE,
    (4096, 4096, 4096): LARGE,
    (8192, 8192, 8192): LARGE,
    (4096, 14336, 4096): LARGE,
    (4096, 4096, 14336): LARGE,
    (4000, 4104, 4072): (256, 128, 64, 4, 256),
    (128, 8192, 8192): SMALL,
}


def matmul():
    ratios = []
    for (m, n, k), tile in MATMULS.items():
        a, b, c = randn(m, k), randn(k, n), randn(m, n)
        triton_tile = (128, 64 if tile == SMALL else 256)
        contenders = {
            "cuBLAS": partial(torch.mm, a, b, out=c),
            "Triton": partial(triton_kernels.matmul, a, b, c, triton_tile, SMS),
            "Heddle": partial(compiled(variations.matmul(*tile), "matmul"), a, b, c),
        }
        if m == n == k == 4096:
            without_hopper = compiled(variations.matmul(), "matmul", "sm_90")
            contenders["Heddle as sm_90, with mma.sync"] = partial(without_hopper, a, b, c)
        expected = a.float() @ b.float()
        ratios.append(
            contest(f"matmul {m}x{n}x{k}", contenders, c, expected, 2 * m * n * k)["Heddle"]
        )
    summarize("\nmatmul", ratios)


def variants():
    size = 4096
    a, b, c, bias = randn(size, size), randn(size, size), randn(size, size), randn(size)
    fused = compiled(variations.matmul_bias_gelu(), "matmul")
    contenders = {
        "cuBLASLt": partial(torch._addmm_activation, bias, a, b, use_gelu=True),
        "Heddle": partial(fused, a, b, c, bias.float()),
    }
    expected = gelu(a.float() @ b.float() + bias, approximate="tanh")
    contest("matmul 4096^3 with bias and GELU", contenders, c, expected, 2 * size**3)

    a, b, c = (randn(16, 2048, 2048) for _ in range(3))
    contenders = {
        "cuBLAS": partial(torch.bmm, a, b, out=c),
        "Heddle": partial(compiled(variations.matmul_batched(), "matmul"), a, b, c),
    }
    contest("16 matmuls of 2048^3", contenders, c, a.float() @ b.float(), 32 * 2048**3)


def awkward():
    kernel = compiled(variations.matmul(), "matmul")
    for m, n, k in (4096, 4100, 4096), (4097, 4097, 4097):
        a, b, c = randn(m, k), randn(k, n), randn(m, n)
        contenders = {"cuBLAS": partial(torch.mm, a, b, out=c), "Heddle": partial(kernel, a, b, c)}
        contest(f"matmul {m}x{n}x{k}", contenders, c, a.float() @ b.float(), 2 * m * n * k)
    a, b, c = (randn(4096, 4096, dtype=torch.float) for _ in range(3))
    text = model_shapes.matmul("", "", 4096, 4096, 4096, "NN").text.replace("bf16", "f32")
    contenders = {
        "cuBLAS": partial(torch.mm, a, b, out=c),
        "Heddle": partial(compiled(text, "f"), a, b, c),
    }
    contest("linalg.matmul 4096^3 in f32", contenders, c, a.double() @ b.double(), 2 * 4096**3)


def fp8():
    one = torch.ones((), device="cuda")

    def contenders(a, b, c, fast):
        peer = partial(torch._scaled_mm, a, b.t(), one, one, out_dtype=c.dtype, use_fast_accum=fast)
        kernel = compiled(variations.matmul_fp8(fast=fast), "matmul_fp8")
        return {"cuBLASLt": peer, "Heddle": partial(kernel, a, b, c)}

    for size, fast in itertools.product((4096, 8192), (False, True)):
        a, b = (randn(size, size, dtype=torch.float8_e4m3fn) for _ in range(2))
        c, title = randn(size, size), f"fp8 matmul {size}^3{', fast accumulation' * fast}"
        contest(title, contenders(a, b, c, fast), c, a.float() @ b.float().t(), 2 * size**3)
    # Rounding errors cancel on normal data, but not on this.
    for depth in 4096, 16384:
        a, b = torch.rand(2, 4096, depth, device="cuda").to(torch.float8_e4m3fn)
        c, title = randn(4096, 4096), f"fp8 matmul 4096x4096x{depth}, data in [0, 1)"
        contest(
            title, contenders(a, b, c, False), c, a.float() @ b.float().t(), 2 * 4096**2 * depth
        )


def attention():
    q, k, v, o = (randn(64, 4096, 128) for _ in range(4))
    batched = [x.view(4, 16, 4096, 128) for x in (q, k, v)]
    distance = torch.arange(4096, device="cuda")[:, None] - torch.arange(4096, device="cuda")

    def cudnn(**options):
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return scaled_dot_product_attention(*batched, **options)

    def reference(seen):
        heads = zip(q.float(), k.float(), v.float(), strict=True)
        scores = lambda q, k: (q @ k.t() / 128**0.5).masked_fill(~seen, -math.inf)  # noqa: E731
        return torch.stack([scores(q, k).softmax(-1) @ v for q, k, v in heads])

    kernel = compiled(variations.example("attention"), "attention")
    windowed = compiled(variations.attention_window(1024), "attention")
    window = (distance >= 0) & (distance < 1024)
    for title, seen, peer, ours in [
        ("plain", distance < 4096, cudnn, partial(kernel, q, k, v, o, 0)),
        ("causal", distance >= 0, partial(cudnn, is_causal=True), partial(kernel, q, k, v, o, 1)),
        (
            "window of 1024",
            window,
            partial(cudnn, attn_mask=window),
            partial(windowed, q, k, v, o, 1),
        ),
    ]:
        work = 4 * 64 * 128 * seen.sum().item()
        contest(
            f"attention 4x16x4096x128, {title}",
            {"cuDNN": peer, "Heddle": ours},
            o,
            reference(seen),
            work,
        )


def weights():
    m, n, k = 16, 16384, 8192
    a, c = randn(m, k, dtype=torch.half), randn(m, n, dtype=torch.half)
    w = torch.randint(-8, 8, (n, k), dtype=torch.int8)
    packed = torch.from_numpy(variations.ladder_packed(w.numpy())).cuda()
    scales = (torch.rand(k // 64, n, device="cuda") / 16).half()
    wide = w.cuda().float() * scales.float().repeat_interleave(64, 0).t()
    contenders = {"cuBLAS in bf16": partial(torch.mm, a.bfloat16(), wide.bfloat16().t())}
    kernel = compiled(variations.matmul_w4a16_thin(), "matmul_w4a16")
    contenders["Heddle"] = partial(kernel, a, packed, scales, c)
    contest(f"4-bit weights {m}x{n}x{k}", contenders, c, a.float() @ wide.t(), 2 * m * n * k)


def rows():
    x, y, gain = randn(32768, 4096), randn(32768, 4096), randn(4096)
    for name, peer, arguments in [
        ("softmax", lambda x: x.softmax(-1), (x, y)),
        ("rmsnorm", lambda x: rms_norm(x, (4096,), gain.to(x.dtype), 1e-6), (x, gain, y)),
    ]:
        contenders = {
            "copy": partial(y.copy_, x),
            "PyTorch": partial(peer, x),
            "Heddle": partial(compiled(variations.example(name), name), *arguments),
        }
        contest(
            f"{name} 32768x4096", contenders, y, peer(x.float()), 2 * x.nbytes, "GB/s", ["copy"]
        )


def edits():
    x, y, z = (randn(1 << 20, dtype=torch.float) for _ in range(3))
    a, b, c = (randn(1024, 1024) for _ in range(3))

    def edited_matmul(edit):
        return variations.edited(variations.matmul(), ("dense<0.0>", f"dense<{edit}.0e-9>"))

    print("\nfrom an edited kernel to its result")
    for title, *contenders in [
        (
            "vector add",
            lambda edit: triton_kernels.add(x, y, z, edit),
            lambda edit: compiled(variations.vector_add(edit), "add")(x, y, z),
        ),
        (
            "matmul",
            lambda edit: triton_kernels.matmul(a, b, c, (128, 256), SMS, edit),
            lambda edit: compiled(edited_matmul(edit), "matmul")(a, b, c),
        ),
    ]:
        times = [[], []]
        for edit in range(2, 8):
            for taken, run in zip(times, contenders, strict=True):
                start = time.perf_counter()
                run(edit)
                torch.cuda.synchronize()
                taken.append((time.perf_counter() - start) * 1e3)
        theirs, ours = (statistics.median(taken[1:]) for taken in times)
        print(
            f"  {title}: Triton {theirs:.0f} ms, Heddle {ours:.0f} ms, {ours / theirs:.2f} of its time"
        )


def main():
    groups = {
        group.__name__: group
        for group in (matmul, variants, awkward, fp8, attention, weights, rows, edits)
    }
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    failed = False
    for name in sys.argv[1:] or groups:
        try:
            groups[name]()
        except Exception:
            traceback.print_exc()
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
