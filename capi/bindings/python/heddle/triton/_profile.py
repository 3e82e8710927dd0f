"""The counts of all launches, beside the Python lines that they belong to."""

import linecache
from collections import Counter, defaultdict
from typing import Any, TextIO

_HEADINGS = "conflicts", "sectors/needed", "global B", "shared B", "ops", "line"


def _cells(counts: Counter[str], line: int) -> list[str]:
    def number(key: str) -> str:
        return f"{counts[key]:,}" if counts[key] else ""

    sectors = (
        number("sectors_fetched") and f"{number('sectors_fetched')}/{number('sectors_needed')}"
    )
    return [
        number("bank_conflicts"),
        sectors,
        *map(number, ("global_bytes", "shared_bytes", "operations")),
        str(line),
    ]


class Counts:
    def __init__(self) -> None:
        self._launches: Counter[str] = Counter()
        self._lines: dict[str, dict[tuple[str, int], Counter[str]]] = defaultdict(
            lambda: defaultdict(Counter)
        )

    def add(self, kernels: list[dict[str, Any]]) -> None:
        for kernel in kernels:
            title = f"{kernel['kernel']} as {kernel['target']}"
            self._launches[title] += kernel["launches"]
            for line in kernel["lines"]:
                self._lines[title][line.pop("file"), line.pop("line")].update(line)

    def write(self, out: TextIO) -> None:
        for title, launches in self._launches.items():
            print(f"{title}: {launches} launch{'es' if launches > 1 else ''}", file=out)
            rows, last_file = [], None
            for (file, line), counts in sorted(self._lines[title].items()):
                if not any((cells := _cells(counts, line))[:-1]):
                    continue
                if file != last_file:
                    rows.append(([*_HEADINGS], last_file := file))
                rows.append((cells, linecache.getline(file, line).strip()))
            widths = [
                max(map(len, column)) + 2
                for column in zip(*(cells for cells, _ in rows), strict=True)
            ]
            for cells, text in rows:
                print("".join(map(str.rjust, cells, widths)), "|", text, file=out)
