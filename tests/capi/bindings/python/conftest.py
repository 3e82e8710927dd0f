from pathlib import Path

import heddle
import pytest


@pytest.fixture
def kernels_file():
    return Path(__file__).parent.with_name("kernels.mlir")


@pytest.fixture
def kernels(kernels_file):
    return heddle.load(kernels_file, device="cpu")
