import heddle.triton
import pytest
from harness import has_device

PLAYED = {"sm_90a": {}, "sm_80": {}, "gfx942": {}, "sanitized": {"sanitize": True}}


@pytest.fixture(autouse=True)
def private_triton_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "triton"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


def start(name):
    if name == "cuda":
        pytest.importorskip("torch")
        if not has_device("cuda"):
            pytest.skip("no cuda device")
        heddle.triton.use("cuda")
    else:
        heddle.triton.use("cpu", None if PLAYED[name] else name, **PLAYED[name])
    return name


@pytest.fixture(params=[*PLAYED, "cuda"])
def everywhere(request):
    """Makes Heddle the back end: as three targets, under the sanitizer, and on the GPU."""
    return start(request.param)


@pytest.fixture(params=["sm_90a", "cuda"])
def anywhere(request):
    return start(request.param)


@pytest.fixture
def sanitized():
    start("sanitized")
