import zlib

import pytest
from harness import has_device
from lowering.tile.kernels import Machine, reseed


def machine(name):
    """Either a target for the CPU device, "cuda", or "cuda-TARGET"."""
    device, _, target = name.partition("-") if name.startswith("cuda") else ("cpu", "", name)
    if device != "cpu" and not has_device(device):
        pytest.skip(f"no {device} device")
    return Machine(device, target or None)


@pytest.fixture(params=["sm_80", "gfx942", "cuda"])
def run(request):
    """Subgroups of both widths, and the GPU. Parametrize it indirectly for other machines."""
    return machine(request.param)


@pytest.fixture(autouse=True)
def same_numbers_every_time(request):
    reseed(zlib.crc32(request.node.name.encode()))
