"""Times contenders against each other on a GPU, in one process. It needs PyTorch.

Data is random, and every result is checked before it is timed. All contenders take turns in each
round, the L2 cache is flushed before every call, and times come from CUDA events.
"""

import math
import os
import statistics
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "capi/bindings/python"))
os.environ.setdefault("HEDDLE_PREFIX", str(ROOT / "build"))
# So that compile times are those of a kernel that nothing has seen.
os.environ["CUDA_CACHE_DISABLE"] = "1"
os.environ["TRITON_CACHE_DIR"] = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp()

import heddle  # noqa: E402
import torch  # noqa: E402

ROUNDS, CALLS = 5, 8
SMS = torch.cuda.get_device_properties(0).multi_processor_count
CACHE_FILLER = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")


def compiled(text, name, target=None):
    return heddle.default_session("cuda", target).compile(text).function(name)


def randn(*shape, dtype=torch.bfloat16, scale=1.0):
    return (scale * torch.randn(shape, device="cuda")).to(dtype)


def several(tensors):
    return [tensors] if torch.is_tensor(tensors) else tensors


def error_of(call, outputs, expected):
    """The largest of the results' relative errors. A call returns them, or writes `outputs`."""
    for output in several(outputs):
        output.fill_(math.nan)
    results = call()
    pairs = zip(several(outputs if results is None else results), several(expected), strict=True)
    errors = [(got.float().reshape(want.shape) - want).norm() / want.norm() for got, want in pairs]
    return torch.stack(errors).max().item()


def queue_timed(call):
    # The pause lets the host run ahead, so that no launch overhead falls between the events.
    torch.cuda._sleep(600_000)
    CACHE_FILLER.zero_()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    call()
    stop.record()
    return start, stop


def quartiles(contenders):
    """In microseconds."""
    events = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, call in contenders.items():
            events[name] += [queue_timed(call) for _ in range(CALLS)]
    torch.cuda.synchronize()
    return {
        name: statistics.quantiles(start.elapsed_time(stop) * 1e3 for start, stop in pairs)
        for name, pairs in events.items()
    }


def contest(title, contenders, outputs, expected, work, unit="TFLOPS", unchecked=()):
    """Times each contender against the first, and returns those ratios."""
    errors = {name: error_of(call, outputs, expected) for name, call in contenders.items()}
    for name, error in errors.items():
        assert name in unchecked or error < 1e-2, f"{title}: {name} is off by {error}"
    times = quartiles(contenders)
    first = next(iter(times.values()))[1]
    print(f"\n{title}")
    for name, (low, median, high) in times.items():
        rate = work / median / (1e6 if unit == "TFLOPS" else 1e3)
        error = "" if name in unchecked else f"  error {errors[name]:.1e}"
        print(
            f"  {name:34} {median:8.1f} us ({low:.1f} to {high:.1f}) {rate:6.0f} {unit}"
            f"  {first / median:.3f}x{error}"
        )
    return {name: first / median for name, (_, median, _) in times.items()}


def against_the_best(speeds):
    return speeds.pop("Heddle") / max(speeds.values())


def summarize(title, ratios):
    print(
        f"{title}: geometric mean {statistics.geometric_mean(ratios):.3f}x, least {min(ratios):.3f}x"
    )
