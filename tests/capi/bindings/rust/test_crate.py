from harness import PREFIX, ROOT
from programs import require_program, run


def test_the_crate_and_its_example():
    def cargo(*words):
        env = {"HEDDLE_PREFIX": PREFIX.resolve(), "CARGO_TARGET_DIR": ROOT / "build/rust"}
        return run(require_program("cargo"), *words, cwd=ROOT / "capi/bindings/rust", env=env)

    assert "4 passed" in cargo("test", "-q", "--offline", "--locked")
    assert cargo("run", "-q", "--example", "matmul") == "[58.0, 64.0, 139.0, 154.0]\n"
