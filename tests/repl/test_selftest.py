"""`heddle selftest`."""

import json
import os

import pytest
from capi.stand_in import FOLDER
from harness import has_device, heddle
from programs import assembled


def report(*flags, **options):
    return json.loads(heddle("selftest", "--format=json", *flags, timeout=1200, **options).stdout)


def on_stand_in(tmp_path, capability):
    if not FOLDER.exists():
        pytest.skip("the stand-in for NVIDIA's driver is not built")
    names = {"LD_LIBRARY_PATH": FOLDER, "CUDA_STAND_IN_PTX": tmp_path / "loaded.ptx"}
    names |= {"CUDA_STAND_IN_MAJOR": capability, "XDG_CACHE_HOME": tmp_path}
    return {"env": os.environ | {name: str(value) for name, value in names.items()}, "status": 1}


def test_the_gpu_agrees(gpu):
    groups = report("--device", gpu)["groups"]
    assert groups["examples"]["agree"] == 7 and groups["mma.sync"]["agree"]


@pytest.mark.parametrize(
    ("target", "only", "group", "count"),
    [
        ("sm_100a", "PAIR_NV", "tcgen05.mma", 2),
        ("sm_100a", "_X4", "tcgen05.st", 5),
        ("sm_120a", "x64_F4", "scaled mma.sync", 2),
        ("gfx950", "SCALE", "scaled MFMA", 2),
        ("sm_90a", "matmul", "examples", 4),
    ],
)
def test_the_cpu_device_runs_each_kind_of_case(target, only, group, count):
    assert (
        report("--device=cpu", "--target", target, "--only", only)["groups"][group]["agree"]
        == count
    )


@pytest.mark.parametrize("only", ["F32_256x256x16_F16", "NV_F32_128x256", "16x32bx2_X2"])
def test_a_card_that_computes_nothing_is_reported_and_was_given_valid_ptx(tmp_path, only):
    flags = "--device=cuda", "--target=sm_100a", "--only", only
    done = heddle("selftest", *flags, **on_stand_in(tmp_path, 10))
    assert "on Stand-in, as sm_100a" in done.stdout and "on the CPU device" in done.stdout
    assert "2 of 2 cases differ" in done.stderr
    assert "Used" in assembled((tmp_path / "loaded.ptx").read_text(), "sm_100a", tmp_path)


def test_a_real_blackwell_gets_tcgen05_only_by_name(tmp_path):
    done = heddle("selftest", "--device=cuda", "--only=attention", **on_stand_in(tmp_path, 10))
    assert "as sm_100," in done.stdout and "With --target sm_100a" in done.stdout
    assert "tcgen05" not in (tmp_path / "loaded.ptx").read_text()


def test_without_a_gpu():
    if has_device("cuda") or has_device("hip"):
        pytest.skip("there is a GPU")
    assert "there is no GPU to test" in heddle("selftest", status=1).stderr
