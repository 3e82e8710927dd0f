"""Compares heddle.h with the ABI that was promised, capi/heddle.abi, or records a new one.

libabigail reads debug information, which the library is built without. So it is given a stand-in:
the header, with an empty body for each function. A test holds the real exports to the same list.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "capi/include"
BASELINE = ROOT / "capi/heddle.abi"
# Structs that only the library makes. These, and those that start with their size, may grow.
LIBRARY_MADE = {"heddle_item", "heddle_tune_progress"}


def preprocessed(include: Path) -> str:
    command: list[str | Path] = ["clang-22", "-E", "-P", "-x", "c", include / "heddle/heddle.h"]
    return subprocess.check_output(command, text=True)


def declarations(header: str) -> list[str]:
    return re.findall(r'visibility\("default"\)\)\)\s+([^;]+);', header)


def describe(include: Path) -> str:
    """The header's ABI, in libabigail's XML."""
    header = preprocessed(include)
    lines = [header, *(f"{declaration} {{}}" for declaration in declarations(header))]
    # An enum of flags is part of the promise, though no function takes one.
    lines += [f"{name} any_{name};" for name in re.findall(r"typedef enum (\w+)", header)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "heddle.c").write_text("\n".join(lines))
        compiler = ["clang-22", "-w", "-gdwarf-4", "-shared", "-nostdlib", "heddle.c"]
        subprocess.run([*compiler, "-o", "libheddle.so"], cwd=folder, check=True)
        omitted = ["corpus-path", "comp-dir-path", "show-locs", "architecture", "parameter-names"]
        reader = ["abidw", "--type-id-style", "hash", *(f"--no-{each}" for each in omitted)]
        return subprocess.check_output([*reader, "libheddle.so"], cwd=folder, text=True)


def bits_of(corpus: ElementTree.Element, type_id: str) -> int:
    """Typedefs and qualifiers have no size of their own."""
    declared = corpus.findall(f".//*[@id='{type_id}']")[0].attrib
    return int(declared.get("size-in-bits") or bits_of(corpus, declared["type-id"]))


def cut_appended_fields(new: ElementTree.Element, old: ElementTree.Element) -> None:
    """libabigail can be told to allow them, but then overlooks other changes to the same struct.

    Padding holds anything, so new fields may neither lie in old padding nor leave any.
    """
    for before in old.iterfind(".//class-decl[data-member]"):
        name, old_bits = before.attrib["name"], before.attrib["size-in-bits"]
        if name in LIBRARY_MADE or before[0][0].get("name") == "size":
            for after in new.iterfind(f".//class-decl[@name='{name}']"):
                added = after[len(before) :]
                bits = sum(bits_of(new, field[0].attrib["type-id"]) for field in added)
                starts = [field.attrib["layout-offset-in-bits"] for field in added[:1]]
                if starts == [old_bits] and int(old_bits) + bits == int(
                    after.attrib["size-in-bits"]
                ):
                    del after[len(before) :]
                    after.set("size-in-bits", old_bits)


def breaks(baseline: Path, include: Path) -> str:
    """What old programs would trip over. Empty if the header has only grown."""
    current = ElementTree.fromstring(describe(include))
    cut_appended_fields(current, ElementTree.parse(baseline).getroot())
    with tempfile.NamedTemporaryFile() as file:
        ElementTree.ElementTree(current).write(file.name)
        command = ["abidiff", "--no-added-syms", str(baseline), file.name]
        done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="make the header the new baseline")
    if parser.parse_args().record:
        BASELINE.write_text(describe(INCLUDE))
    elif report := breaks(BASELINE, INCLUDE):
        sys.exit(report)


if __name__ == "__main__":
    main()
