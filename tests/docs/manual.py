"""Reads the code blocks of a page. docs/contributing.md says what each kind of fence means."""

import re
import textwrap
from dataclasses import dataclass

FENCED = re.compile(r"^( *)```(.*)\n([\s\S]*?)^\1```$", re.MULTILINE)
DURATION = r"\d[\d.]* (?:ns|us|ms|s)\b"


@dataclass
class Block:
    line: int
    language: str
    options: dict
    text: str


def blocks(page):
    for found in FENCED.finditer(page):
        language, *options = found[2].split() or [""]
        line = page.count("\n", 0, found.start()) + 1
        settings = dict(option.partition("=")[::2] for option in options)
        yield Block(line, language, settings, textwrap.dedent(found[3]))


def prose(page):
    return FENCED.sub("", page)


def first_missing(shown, actual):
    """The first line of `shown` that `actual` lacks. Both may have more, but the order holds."""
    rest = iter(actual.splitlines())
    for line in filter(None, map(str.strip, shown.splitlines())):
        parts = re.split(rf"(\.\.\.|{DURATION})", line)
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = [".*" if part == "..." else DURATION for part in parts[1::2]]
        if line != "..." and not any(re.fullmatch("".join(parts), each.strip()) for each in rest):
            return line
    return None
