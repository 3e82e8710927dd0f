"""Every name that a user's script may rely on. Run this to promise those that are new."""

import inspect
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROMISED = HERE / "names.txt"
sys.path += [str(HERE.parent), str(HERE.parents[1] / "capi/bindings/python")]

import heddle as package  # noqa: E402
from harness import EXAMPLES, ROOT, heddle  # noqa: E402

OPTION = r"(?<![\w-])--?[a-z][\w-]*"


def repl(*statements):
    return heddle("--device", "cpu", stdin="\n".join(statements), cwd=EXAMPLES).stdout


def as_json(*arguments, **options):
    return json.loads(heddle(*arguments, "--format", "json", status=None, **options).stdout)


def key_paths(value, path=""):
    if isinstance(value, list):
        return {each for item in value for each in key_paths(item, path)}
    if isinstance(value, dict):
        return {each for key, item in value.items() for each in key_paths(item, f"{path}/{key}")}
    return {path}


def programs():
    usage = heddle("--help").stdout
    for words in [[], *map(str.split, re.findall(r"^  heddle ([a-z]+)", usage, re.MULTILINE))]:
        flags = re.findall(f"^  ({OPTION})", heddle(*words, "--help").stdout, re.MULTILINE)
        yield " ".join(["heddle", *words]), flags
    commands = re.findall(r"^  :(\w+)", repl(":help"), re.MULTILINE)
    helps = repl(*(f":help {name}" for name in commands))
    for name in commands:
        yield f":{name}", [name, *re.findall(OPTION, re.search(rf"(?m)^:{name}\b.*", helps)[0])]
    yield "built in", re.findall(r"^  (\w+)\(", repl(":help arrays"), re.MULTILINE)
    for kind in "targets", "codes":
        yield kind, [each["name"] for each in as_json("list", kind)[kind]]
    definitions = "".join(path.read_text() for path in ROOT.glob("engine/dialects/tile/*.td"))
    yield "tile ops", re.findall(r'^def \w+\s*: \w*Op<"([\w.]+)"', definitions, re.MULTILINE)


def json_keys():
    for kind in "targets", "intrinsics", "codes", "passes", "variants", "devices":
        yield f"json of list {kind}", key_paths(as_json("list", kind))
    for thing in "h100", "MFMA_F32_32x32x8_F16", "NV_LDMATRIX_X4.D", "tile.mma":
        yield f"json of explain {thing}", key_paths(as_json("explain", thing))
    yield "json of check", key_paths(as_json("check", "-", stdin="func.func @f() { %x }"))
    yield "json of run", key_paths(as_json("run", EXAMPLES / "softmax.mlir", "--profile"))
    kernel = "gpu.func @k(%x: memref<4xf32>) kernel { gpu.return }", "a = ones(4xf32)"
    for command in ":time k<<<1, 1>>>(a) --repeats 3", ":compare a a", ":stats a":
        output = repl(*kernel, command + " --json")
        yield f"json of {command.split()[0]}", key_paths(json.loads(output))


def python():
    def members(name, value):
        yield name
        if inspect.isfunction(value):
            yield from (f"{name}({each})" for each in inspect.signature(value).parameters)

    for name in package.__all__:
        value = getattr(package, name)
        if inspect.isclass(value):
            inside = dict.fromkeys(inspect.get_annotations(value)) | vars(value)
        else:
            inside = vars(value) if inspect.ismodule(value) else {}
        found = [
            each
            for member, inner in inside.items()
            if member[0] != "_" and (inspect.isclass(value) or is_defined_in(value, inner))
            for each in members(member, inner)
            if not each.endswith("(self)")
        ]
        yield f"heddle.{name}", [*members(name, value), *found]


def is_defined_in(module, value):
    return getattr(value, "__module__", "") == module.__name__


def present():
    groups = (*programs(), *json_keys(), *python())
    return {(group, name) for group, names in groups for name in names}


def promised():
    lines = (line.split("\t") for line in PROMISED.read_text().splitlines())
    return {(group, name) for group, names in lines for name in names.split()}


if __name__ == "__main__":
    grouped = defaultdict(list)
    for group, name in sorted(promised() | present()):
        grouped[group].append(name)
    PROMISED.write_text("".join(f"{group}\t{' '.join(each)}\n" for group, each in grouped.items()))
