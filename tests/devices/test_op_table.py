"""The op-by-device tables of docs/gpu-dialect.md say what the tests beside this one check."""

import re

from devices.kernel_cases import CASES
from devices.kernel_runs import program
from devices.sparse_programs import PROGRAMS as SPARSE_PROGRAMS
from devices.test_programs import PROGRAMS
from harness import ROOT

BACK_ENDS = {"CPU": "nvidia", "CUDA": "nvidia", "Vulkan": "vulkan", "AMD": "amd", "Xe": "xe"}


def documented():
    table, columns = {}, []
    page = (ROOT / "docs/gpu-dialect.md").read_text()
    for line in page.split("## Ops by device")[1].split("\n## ")[0].splitlines():
        first, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        if "CPU" in cells:
            columns = cells
        elif cells:
            for op in re.findall(r"`(\w+)`", first):
                table[op] = dict(zip(columns, cells, strict=True))
    return table


def ops_checked_on(column):
    runs = column not in ("AMD", "Xe")
    texts = [program([case.kernel for case in CASES if BACK_ENDS[column] not in case.refused])]
    texts += [path.read_text() for path in PROGRAMS if runs or path.stem == "ok_printf"]
    texts += [build().text() for build in SPARSE_PROGRAMS if runs]
    ops = set(re.findall(r"\bgpu\.(\w+)", re.sub("//.*", "", "\n".join(texts))))
    # test_binary_runs compiles its gpu.binary when it runs.
    return ops | {"binary"} if column == "CUDA" else ops


def test_each_cell_has_its_test():
    table = documented()
    assert len(table) == 68
    for column in BACK_ENDS:
        checked = ops_checked_on(column)
        success = "compiles" if column in ("AMD", "Xe") else "runs"
        for op, cells in table.items():
            if column in cells:
                assert cells[column] == (success if op in checked else "no"), (op, column)
