"""No line of an example, half typed or with a slip in it, takes the analysis down."""

import re

from editing import start
from harness import EXAMPLES

TOKEN = re.compile(r'"[^"]*"|[%#!@^][\w.]+|\d+|[a-zA-Z_][\w.]*|->|\S')
NAME = re.compile(r"\b[a-z_]+\.[a-z_.]+|^[!#]\w+")


def slips(line):
    for token in TOKEN.finditer(line):
        before, word, after = line[: token.start()], token[0], line[token.end() :]
        yield before
        yield before + after
        if word.isdigit():
            yield before + "0" + after
        elif re.fullmatch(r"!\w+|(bf|f|i)\d+", word):
            yield before + "index" + after


def test_slips_in_each_kind_of_line():
    seen = set()
    with start() as client:
        for path in sorted(EXAMPLES.rglob("*.mlir")):
            uri, text = f"untitled:{path.name}", path.read_text()
            client.open(uri, text)
            client.wait_for_diagnostics(uri)
            workers = set(client.workers())
            for number, line in enumerate(text.splitlines()):
                kind = frozenset(NAME.findall(line.partition("//")[0]))
                if kind in seen:
                    continue
                seen.add(kind)
                current = line
                for edited in [*slips(line), line]:
                    client.change(uri, edited, (number, 0), (number, len(current)))
                    codes = {found["code"] for found in client.wait_for_diagnostics(uri)}
                    assert not codes & {"crash", "internal"}, f"{path}:{number + 1}: {edited}"
                    current = edited
                    workers.update(client.workers()[:1])
            # The first slip that crashes MLIR retires a worker, and the others do not.
            assert len(workers) <= 2, path
    assert len(seen) > 50
