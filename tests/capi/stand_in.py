"""Runs a test's body in a process whose NVIDIA driver is tests/devices/CudaStandIn.c."""

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT

FOLDER = ROOT / "build/tests/cuda"
STREAM = 77
EXCHANGE = b"dlpack_exchange_api"
_table = (ctypes.c_void_p * 7)()
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def with_stand_in(body):
    def test(tmp_path):
        if not FOLDER.exists():
            pytest.skip("the stand-in for NVIDIA's driver is not built")
        paths = [ROOT / "tests", ROOT / "capi/bindings/python", os.environ.get("PYTHONPATH", "")]
        environment = os.environ | {
            "LD_LIBRARY_PATH": str(FOLDER),
            "CUDA_STAND_IN_LOG": str(tmp_path / "calls"),
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
        }
        script = (
            f"import runpy; runpy.run_path({body.__code__.co_filename!r})[{body.__name__!r}].body()"
        )
        done = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    test.body = body
    return test


@functools.cache
def _log():
    path = Path(os.environ["CUDA_STAND_IN_LOG"])
    path.touch()
    return path.open()


def new_calls():
    """Since it was last asked: each call's process, its card, and its name with its arguments."""
    rows = [line.strip().split(" ", 2) for line in _log().readlines()]
    return [(int(process), int(card), call) for process, card, call in rows]


def new_names():
    return [call for _, _, call in new_calls()]


@contextlib.contextmanager
def capture():
    driver = ctypes.CDLL("libcuda.so.1")
    driver.standInBeginCapture(ctypes.c_void_p(STREAM))
    yield
    assert not driver.standInEndCapture(), "the capture was spoiled"


class OnCard:
    """An array of some library that speaks only DLPack."""

    def __init__(self, values, card=0):
        self.values, self.card = np.asarray(values), card

    def __dlpack_device__(self):
        return 2, self.card

    def __dlpack__(self, stream, max_version):
        capsule = self.values.__dlpack__(max_version=max_version)
        pointer = _pointer(capsule, b"dltensor_versioned")
        (ctypes.c_int * 2).from_address(pointer + 40)[:] = self.__dlpack_device__()
        return capsule


def torch_on_card(card=0):
    """PyTorch for CPUs, with every tensor claiming to be on the card."""
    import torch

    driver = ctypes.CDLL("libcuda.so.1")
    real = (ctypes.c_void_p * 7).from_address(
        _pointer(torch.Tensor.__dlpack_c_exchange_api__, EXCHANGE)
    )
    ctypes.c_void_p.in_dll(driver, "standInRealDescribe").value = real[5]
    ctypes.c_int.in_dll(driver, "standInCard").value = card
    own = (
        ctypes.cast(each, ctypes.c_void_p).value
        for each in (driver.standInDescribe, driver.standInStream)
    )
    _table[:] = *real[:5], *own
    torch.Tensor.__dlpack_c_exchange_api__ = _capsule(ctypes.addressof(_table), EXCHANGE, None)
    torch.Tensor.__dlpack_device__ = lambda tensor: (2, card)
    torch.Tensor.__dlpack__ = lambda tensor, **options: OnCard(tensor.numpy(), card).__dlpack__(
        **options
    )
    torch._C._cuda_getCurrentRawStream = lambda index: STREAM
    return torch
