"""Operators of liger-kernel and fla-core, and a compiled model, with arguments for each."""

import functools
import importlib
import inspect
import zlib
from types import SimpleNamespace

import torch

#: Small and ragged, for the CPU device.
SIZES = SimpleNamespace(
    batch=1, length=80, heads=2, width=32, model=200, words=300, rows=7, tokens=9, channels=50
)


def use_sizes_of_models():
    vars(SIZES).update(batch=4, length=2048, heads=16, width=64, model=4096, words=32000)
    vars(SIZES).update(rows=2048 // 7 * 7, tokens=2048, channels=4096)


def use_first_configs():
    from triton.runtime.autotuner import Autotuner

    prune = Autotuner.prune_configs
    Autotuner.prune_configs = lambda self, named: prune(self, named)[:1]


FLA = [
    "parallel_attn",
    "parallel_based",
    "chunk_delta_rule",
    "fused_recurrent_delta_rule",
    "parallel_forgetting_attn",
    "chunk_gated_delta_rule",
    "chunk_dplr_delta_rule",
    "fused_recurrent_dplr_delta_rule",
    "fused_recurrent_iplr_delta_rule",
    "chunk_gla",
    "fused_recurrent_gla",
    "fused_recurrent_gsa",
    "fused_recurrent_hgrn",
    "chunk_kda",
    "fused_chunk_linear_attn",
    "chunk_retention",
    "parallel_retention",
    "chunk_rwkv6",
    "fused_recurrent_rwkv6",
    "fused_recurrent_simple_gla",
    "parallel_stickbreaking_attn",
]


def normal(*shape, dtype=torch.float32, scale=1.0):
    return (scale * torch.randn(shape)).to(dtype).requires_grad_()


def rows():
    return normal(SIZES.rows, SIZES.model)


def labels():
    return torch.tensor([3, 299, -100, 0, 17, 17, 150]).repeat(SIZES.rows // 7)


def log_chances():
    return torch.randn(SIZES.rows, SIZES.words).log_softmax(-1).requires_grad_()


def rotations(*leading):
    angles = torch.rand(*leading, 1, SIZES.tokens, SIZES.width // 2).repeat_interleave(2, -1)
    return (
        *(normal(1, heads, SIZES.tokens, SIZES.width) for heads in (2 * SIZES.heads, SIZES.heads)),
        angles.cos(),
        angles.sin(),
    )


LIGER = {
    "cross_entropy": lambda: (normal(SIZES.rows, SIZES.words), labels()),
    "fused_linear_cross_entropy": lambda: (
        rows(),
        normal(SIZES.words, SIZES.model, scale=0.1),
        labels(),
    ),
    "fused_linear_jsd": lambda: (
        rows(),
        normal(SIZES.words, SIZES.model, scale=0.1),
        rows().detach(),
        torch.randn(SIZES.words, SIZES.model) / 9,
    ),
    "geglu": lambda: (rows(), rows()),
    "swiglu": lambda: (rows(), rows()),
    "group_norm": lambda: (
        normal(2 * SIZES.batch**3, 6, SIZES.channels),
        normal(6),
        normal(6),
        6,
        3,
        1e-5,
    ),
    "jsd": lambda: (log_chances(), log_chances().detach()),
    "kl_div": lambda: (log_chances(), log_chances().detach().exp()),
    "tvd": lambda: (log_chances().detach().exp().requires_grad_(), log_chances().detach().exp()),
    "sparsemax": lambda: (rows(),),
    "softmax": lambda: (rows(),),
    "relu_squared": lambda: (rows(),),
    "multi_token_attention": lambda: (
        normal(SIZES.batch, 2, SIZES.length // 4, SIZES.length // 4),
        normal(2, 2, 1, 1),
    ),
    "fused_neighborhood_attention": lambda: tuple(
        normal(1, SIZES.heads, SIZES.length // 2, SIZES.width) for _ in range(3)
    ),
    "layer_norm": lambda: (rows(), normal(SIZES.model), normal(SIZES.model), 1e-5),
    "rms_norm": lambda: (rows(), normal(SIZES.model), 1e-5),
    "poly_norm": lambda: (rows(), normal(3), normal(1)[0].detach().requires_grad_()),
    "fused_add_rms_norm": lambda: (rows(), rows(), normal(SIZES.model), 1e-5),
    "dyt": lambda: (rows(), normal(1), normal(SIZES.model), normal(SIZES.model)),
    "rope": rotations,
    "qwen2vl_mrope": lambda: (*rotations(3), [SIZES.width * share // 16 for share in (2, 3, 3)]),
    "attn_res": lambda: (
        normal(3, 2, SIZES.tokens, SIZES.model),
        normal(SIZES.model),
        normal(SIZES.model),
    ),
}

MODULES = {
    "RMSNorm": lambda: ((SIZES.model,), (rows(),)),
    "GroupNorm": lambda: ((4, SIZES.model), (rows(),)),
    "L2Norm": lambda: ((), (rows(),)),
    "FusedRMSNormGated": lambda: ((SIZES.model,), (rows(), rows())),
    "ShortConvolution": lambda: ((SIZES.model, 4), (normal(2, SIZES.length, SIZES.model),)),
    "RotaryEmbedding": lambda: (
        (SIZES.width,),
        (*(normal(1, SIZES.tokens, SIZES.heads, SIZES.width) for _ in range(2)),),
    ),
}


def fla_argument(operator, name):
    heads = (SIZES.batch, SIZES.length, SIZES.heads)
    half = torch.float16
    if operator.endswith("hgrn"):
        return (
            normal(SIZES.batch, SIZES.length, SIZES.channels)
            if name == "x"
            else (-torch.rand(SIZES.batch, SIZES.length, SIZES.channels)).requires_grad_()
        )
    if name in ("g", "gk", "w"):
        is_by_channel = name != "g" or operator.endswith(("_gla", "kda"))
        return (-torch.rand(*heads, *[SIZES.width] * is_by_channel) / 8).requires_grad_()
    # Larger ones would let the state grow without bound.
    if name in ("a", "b"):
        return normal(*heads, SIZES.width, dtype=half, scale=SIZES.width**-0.5 / 4)
    if name == "beta":
        return torch.rand(heads).to(half).requires_grad_()
    return normal(
        *((SIZES.heads,) if name == "u" else heads),
        SIZES.width,
        dtype=half,
        scale=SIZES.width**-0.5,
    )


def transformer(is_reference):
    """What torch.compile makes of a small model. Its reference is PyTorch's own result."""
    layers = [
        torch.nn.TransformerEncoderLayer(
            64, 4, 128, 0.0, "gelu", batch_first=True, norm_first=first
        )
        for first in (True, False)
    ]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(64, SIZES.words), torch.nn.LogSoftmax(-1))
    if is_reference:
        return model
    return torch.compile(
        model, options={"cpu_backend": "triton", "compile_threads": 1, "fx_graph_cache": False}
    )


def prepare(name, is_reference):
    """The function and its arguments."""
    if name == "inductor":
        return transformer(is_reference), (normal(2, 17, 64),)
    if name in LIGER:
        functions = importlib.import_module("liger_kernel.transformers.functional")
        return getattr(functions, f"liger_{name}"), LIGER[name]()
    if name in MODULES:
        settings, arguments = MODULES[name]()
        return getattr(importlib.import_module("fla.modules"), name)(*settings), arguments
    function = getattr(importlib.import_module("fla.ops"), name)
    required = [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.name != "kwargs"
    ]
    return function, [fla_argument(name, each) for each in required]


def results_of(name, device, stand_in=None, is_reference=False):
    torch.manual_seed(zlib.crc32(name.encode()))
    function, leaves = prepare(name, is_reference)
    if stand_in:
        names = inspect.signature(function).parameters
        other = getattr(importlib.import_module("fla.ops"), stand_in)
        other = functools.partial(other, normalize=True) if "linear_attn" in name else other
        keys = ["gk" if (key, name) == ("g", "chunk_gla") else key for key in names]

        def function(*values):
            return other(**dict(zip(keys, values, strict=False)))

    if isinstance(function, torch.nn.Module):
        function.to(device)
    # Some operators work in place, which a leaf does not allow.
    outputs = function(
        *(each.to(device, copy=True) if torch.is_tensor(each) else each for each in leaves)
    )
    outputs = [
        each
        for each in (outputs if isinstance(outputs, tuple) else [outputs])
        if torch.is_tensor(each)
    ]
    results = [each.detach().clone() for each in outputs]
    try:
        sum((each * torch.randn(each.shape).to(device)).sum() for each in outputs).backward()
    except NotImplementedError:
        leaves = []
    return [
        each.float().cpu()
        for each in results
        + [each.grad for each in leaves if getattr(each, "grad", None) is not None]
    ]
