from docs.manual import blocks
from harness import EXAMPLES, PREFIX, ROOT
from programs import require_program, run


def cargo(*words, cwd=ROOT / "capi/bindings/rust", **more):
    env = {"HEDDLE_PREFIX": PREFIX.resolve(), "CARGO_TARGET_DIR": ROOT / "build/rust", **more}
    return run(require_program("cargo"), *words, cwd=cwd, env=env)


def test_the_crate_and_its_example():
    assert "5 passed" in cargo("test", "-q", "--offline", "--locked")
    assert cargo("run", "-q", "--example", "matmul") == "[58.0, 64.0, 139.0, 154.0]\n"


def test_a_crate_of_ones_own_as_the_manual_shows_it(tmp_path):
    shown = {each.language: each.text for each in blocks((ROOT / "docs/bindings.md").read_text())}
    package = '[package]\nname = "mine"\nversion = "0.1.0"\nedition = "2021"\n'
    dependency = shown["toml"].replace("HEDDLE_CHECKOUT", str(ROOT))
    (tmp_path / "Cargo.toml").write_text(package + dependency)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.rs").write_text(f"""fn main() -> heddle::Result<()> {{
        let text = include_str!("{EXAMPLES}/matmul.mlir");
        {shown["rust"]}
        Ok(println!("done"))
    }}""")
    assert cargo("run", "-q", "--offline", cwd=tmp_path, LD_LIBRARY_PATH=PREFIX / "lib") == "done\n"
