"""Each way to install Heddle runs the matmul, away from the checkout and its build folder."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import EXAMPLES, ROOT
from programs import require_program, run

CONSUMER = Path(__file__).with_name("consumer")
MATMUL = (EXAMPLES / "matmul.mlir").read_text()
MATCHES = "matmul matches its reference\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HEDDLE_PREFIX", "LD_LIBRARY_PATH", "PYTHONPATH":
        monkeypatch.delenv(name, raising=False)
    yield
    shutil.rmtree(tmp_path)  # Each holds a copy of the library.


def assert_works(prefix):
    assert str(ROOT) not in run("ldd", *prefix.glob("bin/*"))
    example = prefix / "share/doc/heddle/examples/matmul.mlir"
    assert run(prefix / "bin/heddle", "run", example) == MATCHES
    assert (prefix / "share/man/man1/heddle.1").exists()


def build_consumer(*settings):
    flags = "-GNinja", "-DCMAKE_C_COMPILER=clang-22", *settings
    run("cmake", "-S", CONSUMER, "-B", "build", *flags)
    run("cmake", "--build", "build", "--target", "run_main", timeout=3600)
    return "build/run_main"


def test_a_moved_install_serves_cmake_and_pkg_config(tmp_path):
    run(require_program("cmake"), "--install", ROOT / "build", "--prefix", "first", "--strip")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    assert_works(prefix)
    greeting = 'func.func @main() { vector.print str "hello\\n" return }'
    assert run(build_consumer(f"-DCMAKE_PREFIX_PATH={prefix}"), input=greeting) == "hello\n"

    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = run(require_program("pkg-config"), "--cflags", "--libs", "heddle", env=search).split()
    run("clang-22", CONSUMER / "run_main.c", *flags)
    assert run("./a.out", input=greeting, env={"LD_LIBRARY_PATH": prefix / "lib"}) == "hello\n"


@pytest.mark.packages
def test_the_deb(tmp_path):
    require_program("dpkg-deb")
    run(ROOT / "dev", "package", "deb")
    deb = max((ROOT / "build/packages").glob("heddle_*.deb"), key=lambda path: path.stat().st_mtime)
    needs = run("dpkg-deb", "--field", deb, "Depends")
    assert "libstdc++6" in needs and "llvm" not in needs
    run("dpkg-deb", "--extract", deb, ".")
    assert_works(tmp_path / "usr")


@pytest.mark.packages
def test_the_bundle(tmp_path):
    run(ROOT / "dev", "bundle", timeout=3600)
    run("tar", "xf", ROOT / "build/heddle.tar.xz")
    assert_works(tmp_path / "heddle")


def install_with_pip(requirement):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-q", requirement, timeout=3600)
    program = "import heddle, sys; heddle.compile(sys.stdin.read()).main()"
    assert run("venv/bin/python", "-c", program, input=MATMUL) == MATCHES
    assert run("venv/bin/heddle", "run", "-", input=MATMUL) == MATCHES
    for program in "heddle-lsp", "heddle-dap":
        assert run(f"venv/bin/{program}", "--version").startswith(f"{program} ")


@pytest.mark.packages
def test_the_wheel():
    run(ROOT / "dev", "package", "wheel")
    install_with_pip(max((ROOT / "build/packages").glob("*.whl"), key=lambda p: p.stat().st_mtime))


@pytest.mark.packages
def test_pip_builds_from_git():
    install_with_pip(f"git+{ROOT.as_uri()}")


@pytest.mark.packages
def test_cmake_fetches_from_git():
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    source = f"-DHEDDLE_GIT_URL={ROOT.as_uri()}", f"-DHEDDLE_GIT_TAG={commit}"
    assert run(build_consumer("-DCMAKE_CXX_COMPILER=clang++-22", *source), input=MATMUL) == MATCHES
