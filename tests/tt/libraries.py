"""Runs operators of liger-kernel and fla-core, forwards and backwards, through Heddle and through
Triton's interpreter, and compares all that they give.

    python tests/tt/libraries.py [--sanitize] [--target T] [--device D] [NAME...]

On a GPU the reference is Triton's own compiled code.
"""

import argparse
import functools
import importlib
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import torch

#: Relative, in the 2-norm. The interpreter multiplies exactly where a GPU rounds to tf32.
TOLERANCE = 1e-2
BATCH, LENGTH, HEADS, WIDTH, MODEL, WORDS = 1, 80, 2, 32, 200, 300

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


#: The interpreter cannot run these, so their reference is another form of the same operator.
SAME_AS = {
    **{
        f"chunk_{name}": f"fused_recurrent_{name}"
        for name in (
            "delta_rule",
            "gla",
            "retention",
            "rwkv6",
            "dplr_delta_rule",
            "gated_delta_rule",
            "kda",
        )
    },
    "fused_chunk_linear_attn": "fused_recurrent_linear_attn",
}


#: These sum zero times a masked-off weight. That is undefined, so the sanitizer has to say so.
UNDEFINED = {"RMSNorm", "GroupNorm", "FusedRMSNormGated"}


def normal(*shape, dtype=torch.float32, scale=1.0):
    return (scale * torch.randn(shape)).to(dtype).requires_grad_()


def rows():
    return normal(7, MODEL)


def labels():
    return torch.tensor([3, 299, -100, 0, 17, 17, 150])


def log_chances():
    return torch.randn(7, WORDS).log_softmax(-1).requires_grad_()


def rotations(*leading):
    angles = torch.rand(*leading, 1, 9, WIDTH // 2).repeat_interleave(2, -1)
    return normal(1, 4, 9, WIDTH), normal(1, 2, 9, WIDTH), angles.cos(), angles.sin()


LIGER = {
    "cross_entropy": lambda: (normal(7, WORDS), labels()),
    "fused_linear_cross_entropy": lambda: (rows(), normal(WORDS, MODEL, scale=0.1), labels()),
    "fused_linear_jsd": lambda: (
        rows(),
        normal(WORDS, MODEL, scale=0.1),
        rows().detach(),
        torch.randn(WORDS, MODEL) / 9,
    ),
    "geglu": lambda: (rows(), rows()),
    "swiglu": lambda: (rows(), rows()),
    "group_norm": lambda: (normal(2, 6, 50), normal(6), normal(6), 6, 3, 1e-5),
    "jsd": lambda: (log_chances(), log_chances().detach()),
    "kl_div": lambda: (log_chances(), log_chances().detach().exp()),
    "tvd": lambda: (log_chances().detach().exp().requires_grad_(), log_chances().detach().exp()),
    "sparsemax": lambda: (rows(),),
    "softmax": lambda: (rows(),),
    "relu_squared": lambda: (rows(),),
    "multi_token_attention": lambda: (normal(1, 2, 20, 20), normal(2, 2, 1, 1)),
    "fused_neighborhood_attention": lambda: tuple(normal(1, 2, 40, WIDTH) for _ in range(3)),
    "layer_norm": lambda: (rows(), normal(MODEL), normal(MODEL), 1e-5),
    "rms_norm": lambda: (rows(), normal(MODEL), 1e-5),
    "poly_norm": lambda: (rows(), normal(3), normal(1)[0].detach().requires_grad_()),
    "fused_add_rms_norm": lambda: (rows(), rows(), normal(MODEL), 1e-5),
    "dyt": lambda: (rows(), normal(1), normal(MODEL), normal(MODEL)),
    "rope": rotations,
    "qwen2vl_mrope": lambda: (*rotations(3), [4, 6, 6]),
    "attn_res": lambda: (normal(3, 2, 5, 64), normal(64), normal(64)),
}

MODULES = {
    "RMSNorm": lambda: ((MODEL,), (rows(),)),
    "GroupNorm": lambda: ((4, MODEL), (rows(),)),
    "L2Norm": lambda: ((), (rows(),)),
    "FusedRMSNormGated": lambda: ((MODEL,), (rows(), rows())),
    "ShortConvolution": lambda: ((64, 4), (normal(2, 30, 64),)),
    "RotaryEmbedding": lambda: ((WIDTH,), (normal(1, 9, 2, WIDTH), normal(1, 9, 2, WIDTH))),
}


def fla_argument(operator, name):
    heads = (BATCH, LENGTH, HEADS)
    half = torch.float16
    if operator.endswith("hgrn"):
        return (
            normal(BATCH, LENGTH, 50)
            if name == "x"
            else (-torch.rand(BATCH, LENGTH, 50)).requires_grad_()
        )
    if name in ("g", "gk", "w"):
        is_by_channel = name != "g" or operator.endswith(("_gla", "kda"))
        return (-torch.rand(*heads, *[WIDTH] * is_by_channel) / 8).requires_grad_()
    if name == "beta":
        return torch.rand(heads).to(half).requires_grad_()
    return normal(*((HEADS,) if name == "u" else heads), WIDTH, dtype=half, scale=WIDTH**-0.5)


def transformer():
    """What torch.compile makes of a small model. Its reference is PyTorch's own result."""
    layers = [
        torch.nn.TransformerEncoderLayer(
            64, 4, 128, 0.0, "gelu", batch_first=True, norm_first=first
        )
        for first in (True, False)
    ]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(64, WORDS), torch.nn.LogSoftmax(-1))
    if "--write" in sys.argv:
        return model
    return torch.compile(
        model, options={"cpu_backend": "triton", "compile_threads": 1, "fx_graph_cache": False}
    )


def prepare(name):
    """The function and its arguments."""
    if name == "inductor":
        return transformer(), (normal(2, 17, 64),)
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


def results_of(name, device, stand_in=None):
    torch.manual_seed(zlib.crc32(name.encode()))
    function, leaves = prepare(name)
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


def write_references(names, device, folder):
    import triton.language as tl
    from triton.language.extra import libdevice
    from triton.runtime.autotuner import Autotuner

    if device == "cpu":
        libdevice.rsqrt = lambda x: tl.rsqrt(x)
        libdevice.tanh = lambda x: 2 / (1 + tl.exp(-2 * x)) - 1
    prune = Autotuner.prune_configs
    Autotuner.prune_configs = lambda self, named: prune(self, named)[:1]
    for name in names:
        try:
            results = results_of(name, device, SAME_AS.get(name) if device == "cpu" else None)
        except Exception as error:
            results = f"{type(error).__name__}: {error}"[:300]
        (folder / name).write_bytes(pickle.dumps(results))


def verdict(got, expected):
    if isinstance(got, Exception):
        return f"FAILS: {got}"
    if isinstance(expected, str):
        return f"has no reference: {expected}"
    # A reference may lack the backward pass.
    errors = [
        float((x - y).norm() / (y.norm() + 1e-6)) for x, y in zip(got, expected, strict=False)
    ]
    return (
        f"agrees to {max(errors):.1e}"
        if all(error < TOLERANCE for error in errors)
        else f"DIFFERS: {errors}"
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[*LIGER, *MODULES, *FLA, "inductor"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--target")
    parser.add_argument("--sanitize", action="store_true")
    parser.add_argument("--references", type=Path, help="where they are kept between runs")
    parser.add_argument("--write", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    # Its backward pass asks for the card's properties.
    options.names = [name for name in options.names if (name, options.device) != ("dyt", "cpu")]
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    folder = options.references or Path(tempfile.mkdtemp())
    if options.write:
        return write_references(options.names, options.device, folder)

    folder.mkdir(exist_ok=True)
    missing = [name for name in options.names if not (folder / name).exists()]
    command = [
        sys.executable,
        __file__,
        "--write",
        "--references",
        folder,
        "--device",
        options.device,
        *missing,
    ]
    environment = {**os.environ, "TRITON_INTERPRET": str(int(options.device == "cpu"))}
    reference = subprocess.Popen(command if missing else ["true"], env=environment)

    import heddle.triton
    import triton

    heddle.triton.use(options.device, options.target, sanitize=options.sanitize)
    launched, outcomes = {}, {}
    triton.knobs.runtime.launch_enter_hook = lambda launch: launched[name].add(launch.get()["name"])
    for name in options.names:
        launched[name] = set()
        try:
            outcomes[name] = results_of(name, options.device)
        except Exception as error:
            outcomes[name] = error
    reference.wait()
    verdicts = {
        name: verdict(got, pickle.loads((folder / name).read_bytes()))
        for name, got in outcomes.items()
    }
    for name in UNDEFINED & set(options.names) if options.sanitize else ():
        is_found = getattr(outcomes[name], "code", None) == "uninitialized"
        verdicts[name] = (
            "has its finding" if is_found else f"FAILS to be reported: {verdicts[name]}"
        )
    for name, text in verdicts.items():
        print(name, text)
    right = set().union(
        *(launched[name] for name, text in verdicts.items() if text.startswith("agrees"))
    )
    print(
        f"{len(right)} of {len(set().union(*launched.values()))} kernels are in operators that agree"
    )
    return any(text.startswith(("FAILS", "DIFFERS")) for text in verdicts.values())


if __name__ == "__main__":
    sys.exit(main())
