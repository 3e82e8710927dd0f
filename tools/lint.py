"""Runs the formatters, linters and type checker over the given files, or over all of them."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(sys.executable).parent
CLEAN_RESULTS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heddle-lint"
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = ["common", "engine", "capi/include", "build/generated", "tests", "."]
NODE_PROJECT = ROOT / "editors/vscode"
CRATE = ROOT / "capi/bindings/rust"


def passes(command: list[str | Path], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def project_files() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline().rstrip().endswith((b"env bash", b"/sh"))


def with_includes(path: Path, found: dict[Path, str]) -> dict[Path, str]:
    """The text of a file and of every project header that it reaches."""
    found[path] = path.read_text(errors="replace")
    for name in INCLUDE.findall(found[path]):
        for folder in [path.parent, *(ROOT / folder for folder in INCLUDE_FOLDERS)]:
            header = (folder / name).resolve()
            if header.is_file() and header not in found:
                with_includes(header, found)
    return found


def is_tidy(path: Path, command: str) -> bool:
    """clang-tidy takes seconds a file, so clean results are remembered by content."""
    flags = [word for word in shlex.split(command) if str(ROOT) not in word]
    settings = [folder / ".clang-tidy" for folder in path.parents if folder.is_relative_to(ROOT)]
    rules = [setting.read_text() for setting in settings if setting.exists()]
    inputs = [*rules, *flags, *with_includes(path, {}).values()]
    stamp = CLEAN_RESULTS / hashlib.sha256("\0".join(inputs).encode()).hexdigest()
    if stamp.exists():
        return True
    tidy = ["clang-tidy-22", "-p", "build", "--quiet", str(path)]
    done = subprocess.run(tidy, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout + done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def are_tidy(files: list[Path]) -> bool:
    database = json.loads((ROOT / "build/compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in database}
    compiled = [path for path in files if path in commands]
    CLEAN_RESULTS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda path: is_tidy(path, commands[path]), compiled)))


def scripts_pass(files: list[Path], *, rewrite: bool) -> bool:
    """JavaScript and TypeScript."""
    if not files:
        return True
    subprocess.run([ROOT / "dev", "install", "node"], check=True)
    tools = NODE_PROJECT / "node_modules/.bin"
    prettier: list[str | Path] = [tools / "prettier", "--log-level=warn", "--print-width=100"]
    if rewrite:
        return passes([*prettier, "--write"], files)
    results = [
        passes([*prettier, "--check"], files),
        passes([tools / "eslint", "--config", NODE_PROJECT / "eslint.config.mjs"], files),
        passes([tools / "tsc", "--project"], [NODE_PROJECT]),
    ]
    return all(results)


def rust_passes(files: list[Path], *, rewrite: bool) -> bool:
    if not files:
        return True
    subprocess.run([ROOT / "dev", "install", "rust"], check=True)
    manifest = [CRATE / "Cargo.toml"]
    if rewrite:
        return passes(["cargo", "fmt", "--manifest-path"], manifest)
    clippy = ["cargo", "clippy", "-q", "--all-targets", "--", "-Dwarnings"]
    environment = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "build/rust")}
    results = [
        passes(["cargo", "fmt", "--check", "--manifest-path"], manifest),
        subprocess.run(clippy, cwd=CRATE, env=environment).returncode == 0,
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--format", action="store_true", help="rewrite the files instead")
    options = parser.parse_args()
    wanted = [path.resolve() for path in options.files] or [ROOT]
    files = [path for path in project_files() if any(map(path.is_relative_to, wanted))]
    native = [path for path in files if path.suffix in (".c", ".cpp", ".h")]
    python = [path for path in files if path.suffix == ".py"]
    lua = [path for path in files if path.suffix == ".lua"]
    typed = [path for path in python if not path.is_relative_to(ROOT / "tests")]

    if options.format:
        results = [
            passes(["clang-format-22", "-i"], native),
            passes([TOOLS / "ruff", "check", "-q", "--fix-only"], python),
            passes([TOOLS / "ruff", "format", "-q"], python),
        ]
    else:
        results = [
            passes(["clang-format-22", "--dry-run", "-Werror"], native),
            passes([TOOLS / "ruff", "format", "-q", "--check"], python),
            passes([TOOLS / "ruff", "check", "-q"], python),
            passes([TOOLS / "mypy", "--no-error-summary"], typed),
            passes(["shellcheck"], [path for path in files if is_shell_script(path)]),
            passes(["luacheck", "-q", "--std=luajit", "--globals=vim", "--"], lua),
            are_tidy(native),
        ]
    scripts = [path for path in files if path.suffix in (".js", ".mjs", ".ts")]
    results += [
        scripts_pass(scripts, rewrite=options.format),
        rust_passes([path for path in files if path.suffix == ".rs"], rewrite=options.format),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
