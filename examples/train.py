"""Trains a small transformer twice, with Heddle's attention and with PyTorch's own.

    python examples/train.py

It uses the GPU if PyTorch has one, and else the CPU device.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import heddle
import torch
from heddle.torch import custom_op
from torch import Tensor, nn
from torch.nn import functional

TOKENS, WORDS, HEADS, HEAD_SIZE = 160, 64, 2, 128
WIDTH = HEADS * HEAD_SIZE
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def heddle_attention(device: str) -> Attention:
    kernels = heddle.load(Path(__file__).with_name("attention_training.mlir"), device=device)
    gradients = custom_op(
        f"train::gradients_{device}",
        kernels.backward,
        outputs=lambda do, q, k, v, o, lse: tuple(x.new_empty(x.shape) for x in (q, k, v)),
    )

    def backward(do: Tensor, _: Tensor, *saved: Tensor) -> Any:
        return gradients(do.contiguous(), *saved)

    attend = custom_op(
        f"train::attention_{device}",
        kernels.forward,
        outputs=lambda q, k, v: (
            q.new_empty(q.shape),
            q.new_empty(q.shape[:2], dtype=torch.float32),
        ),
        backward=backward,
    )
    return lambda q, k, v: attend(q, k, v)[0]


def pytorch_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def block(layers: Any, x: Tensor, attention: Attention) -> Tensor:
    split = layers.qkv(functional.rms_norm(x, [WIDTH])).view(-1, TOKENS, 3, HEADS, HEAD_SIZE)
    q, k, v = split.permute(2, 0, 3, 1, 4).flatten(1, 2).bfloat16().contiguous()
    mixed = attention(q, k, v).float().view(-1, HEADS, TOKENS, HEAD_SIZE)
    x = x + layers.out(mixed.transpose(1, 2).flatten(2))
    return x + layers.down(functional.gelu(layers.up(functional.rms_norm(x, [WIDTH]))))


def train(attention: Attention, device: str, steps: int) -> list[float]:
    """Learns a random text by heart, and returns the loss of each step."""
    torch.manual_seed(0)
    sizes = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
    blocks = [
        nn.ModuleDict({name: nn.Linear(a * WIDTH, b * WIDTH) for name, (a, b) in sizes.items()})
        for _ in range(2)
    ]
    embed, unembed = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
    model = nn.ModuleList([embed, *blocks, unembed]).to(device)
    text = torch.randint(WORDS, (2, TOKENS + 1)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    losses = []
    for _ in range(steps):
        x = embed(text[:, :-1])
        for layers in blocks:
            x = block(layers, x, attention)
        loss = functional.cross_entropy(unembed(x).flatten(0, 1), text[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def compare(device: str, steps: int) -> tuple[list[float], list[float]]:
    return train(heddle_attention(device), device, steps), train(pytorch_attention, device, steps)


if __name__ == "__main__":
    ours, theirs = compare("cuda" if torch.cuda.is_available() else "cpu", steps=20)
    print("step  Heddle  PyTorch")
    for step, (own, other) in enumerate(zip(ours, theirs, strict=True)):
        print(f"{step:4}  {own:6.3f}  {other:7.3f}")
