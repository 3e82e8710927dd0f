"""Runs operators of liger-kernel and fla-core, forwards and backwards, through Heddle and through
Triton's interpreter, and compares all that they give.

    python tests/tt/libraries.py [--sanitize] [--target T] [--device D] [NAME...]

On a GPU the reference is Triton's own compiled code.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from operators import FLA, LIGER, MODULES, results_of, use_first_configs

#: Relative, in the 2-norm. The interpreter multiplies exactly where a GPU rounds to tf32.
TOLERANCE = 1e-2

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


def write_references(names, device, folder):
    import triton.language as tl
    from triton.language.extra import libdevice

    if device == "cpu":
        libdevice.rsqrt = lambda x: tl.rsqrt(x)
        libdevice.tanh = lambda x: 2 / (1 + tl.exp(-2 * x)) - 1
    use_first_configs()
    for name in names:
        try:
            stand_in = SAME_AS.get(name) if device == "cpu" else None
            results = results_of(name, device, stand_in, is_reference=True)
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
    if options.device != "cpu":
        use_first_configs()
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
