import pytest
from harness import has_device
from ssh_host import lab, ssh_server  # noqa: F401


def require(name):
    if name != "cpu" and not has_device(name):
        pytest.skip(f"no {name} device")
    return name


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs a test on the CPU device and on the GPU. `-k cuda` selects the GPU runs."""
    return require(request.param)


@pytest.fixture(params=["cuda"])
def gpu(request):
    return require(request.param)


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Keeps the tests away from the user's history and caches."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
