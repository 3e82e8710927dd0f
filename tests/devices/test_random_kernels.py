"""The CPU device against real ones. To see a kernel: program([random_kernel(seed)])."""

import numpy as np
import pytest
from devices.kernel_runs import flags_of, run_kernels
from devices.random_kernels import random_kernel


def differences(platform, kernels):
    flags_of(platform)
    runs = zip(kernels, run_kernels("cpu", kernels), run_kernels(platform, kernels), strict=True)
    return [
        f"{kernel.name} %{name}"
        for kernel, played, real in runs
        for name, values in played.items()
        # The bits of a NaN are each device's own.
        if not np.all((values == real[name]) | ((values != values) & (real[name] != real[name])))
    ]


@pytest.mark.parametrize("first_seed", range(0, 500, 50))
def test_gpu_agrees_with_cpu(gpu, first_seed):
    assert not differences(
        gpu, [random_kernel(seed) for seed in range(first_seed, first_seed + 50)]
    )


def test_vulkan_agrees_with_cpu():
    """Vulkan promises neither exact division nor subnormals, so these use only integers."""
    assert not differences("vulkan", [random_kernel(seed, floats=False) for seed in range(12)])
