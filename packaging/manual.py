"""Writes the man pages and the shell completions from what the programs' --help says.

usage: manual.py BIN_FOLDER SHARE_FOLDER
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# An indented term, two or more spaces, and what it means.
ENTRY = re.compile(r"^  (\S.*?)  +(\S.*)$", re.MULTILINE)
# Such as "text or json", and "auto, cpu, cuda[:N] or ssh://HOST[/DEVICE]".
CHOICES = re.compile(r"(?:\S+, )*\S+ or \S+")


@dataclass
class Values:
    """What a shell offers: fixed words, the first column of `heddle list` of these kinds, or files."""

    words: list[str]
    listed: list[str]

    def shell_words(self) -> str:
        """Empty for files. It suits bash, zsh, and fish from 3.4 on."""
        lists = [f"$(heddle list {kind} 2>/dev/null | sed '1d; s/ .*//')" for kind in self.listed]
        return " ".join(self.words + lists)


def values_of(placeholder: str, meaning: str) -> Values:
    listed = {"TARGET": ["targets"], "THING": ["intrinsics", "targets", "passes", "codes"]}
    words = re.split(", | or ", meaning) if CHOICES.fullmatch(meaning) else []
    return Values([re.sub(r"\[.*|HOST.*", "", word) for word in words], listed.get(placeholder, []))


@dataclass
class Flag:
    name: str
    placeholder: str
    meaning: str

    @property
    def words(self) -> str:
        return values_of(self.placeholder, self.meaning).shell_words()

    @property
    def takes_file(self) -> bool:
        return self.placeholder in ("FILE", "OUT")


@dataclass
class Command:
    #: Empty for the REPL.
    name: str
    synopsis: str
    summary: str
    flags: list[Flag]

    @property
    def words(self) -> str:
        """For its operands."""
        if "FILE" in self.synopsis:
            return ""
        return values_of(self.synopsis.split()[-1], self.summary).shell_words()


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def read_flags(help: str) -> list[Flag]:
    entries = [(term.partition(" "), meaning) for term, meaning in ENTRY.findall(help)]
    return [Flag(name, value, meaning) for (name, _, value), meaning in entries if name[0] == "-"]


def read_commands(heddle: Path) -> list[Command]:
    commands = []
    for synopsis, summary in ENTRY.findall(output(heddle, "--help")):
        if found := re.match(r"heddle\b ?([a-z]*)", synopsis):
            flags = read_flags(output(heddle, *found[1].split(), "--help"))
            commands.append(Command(found[1], synopsis, summary, flags))
    return commands


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("`", "")


def roff_flags(flags: list[Flag]) -> str:
    return "".join(
        f".TP\n\\fB{roff(flag.name)}\\fR \\fI{roff(flag.placeholder)}\\fR\n{roff(flag.meaning)}\n"
        for flag in flags
    )


def man_page(commands: list[Command]) -> dict[str, str]:
    common = [flag for flag in commands[0].flags if all(flag in each.flags for each in commands)]
    sections = []
    for command in commands:
        own = roff_flags([flag for flag in command.flags if flag not in common])
        sections.append(f".TP\n.B {roff(command.synopsis)}\n{roff(command.summary)}\n")
        sections.append(f".RS\n{own}.RE\n" if own else "")
    return {"COMMANDS": "".join(sections), "FLAGS": roff_flags(common)}


def bash(commands: list[Command]) -> dict[str, str]:
    def offer(words: str) -> str:
        return f'words="{words}" files='

    cases = []
    for command in commands:
        for flag in command.flags:
            if flag.placeholder:
                action = "" if flag.takes_file else offer(flag.words)
                cases.append(f"  {command.name}:{flag.name}:*) {action} ;;")
        names = " ".join(flag.name for flag in command.flags)
        cases.append(f"  {command.name}:*:-*) {offer(names)} ;;")
        if command.words:
            cases.append(f"  {command.name}:*) {offer(command.words)} ;;")
    names = " ".join(command.name for command in commands if command.name)
    return {"CASES": "\n".join(cases), "SUBCOMMANDS": names}


def zsh(commands: list[Command]) -> dict[str, str]:
    def action(words: str) -> str:
        return "{compadd -- " + words + "}"

    def spec(flag: Flag) -> str:
        meaning = re.sub(r"[\[\]]", r"\\\g<0>", flag.meaning)
        if not flag.placeholder:
            return f"{flag.name}[{meaning}]"
        offered = "_files" if flag.takes_file else action(flag.words)
        equals = "=" if flag.name.startswith("--") else ""
        return f"{flag.name}{equals}[{meaning}]:{flag.placeholder.replace(':', ' ')}:{offered}"

    cases = []
    for command in sorted(commands, key=lambda command: not command.name):
        operands = action(command.words) if command.words else "_files"
        specs = [*map(spec, command.flags), f"*:operand:{operands if command.name else '->first'}"]
        cases.append(f"{command.name or '*'}) _arguments {shlex.join(specs)} ;;")
    named = [f"{command.name}:{command.summary}" for command in commands if command.name]
    return {"CASES": "\n".join(cases), "SUBCOMMANDS": shlex.join(named)}


def fish(commands: list[Command]) -> dict[str, str]:
    names = " ".join(command.name for command in commands if command.name)
    at_start = f"not __fish_seen_subcommand_from {names}"
    lines = []
    for command in commands:
        condition = f"__fish_seen_subcommand_from {command.name}" if command.name else at_start
        if command.name:
            lines.append([at_start, "-a", command.name, "-d", command.summary])
        if command.words:
            lines.append([condition, "-f", "-a", command.words])
        for flag in command.flags:
            name = ["-l" if flag.name.startswith("--") else "-s", flag.name.lstrip("-")]
            value = ["-r"] if flag.takes_file else ["-x", "-a", flag.words]
            lines.append(
                [condition, *name, *(value if flag.placeholder else []), "-d", flag.meaning]
            )
    return {"RULES": "\n".join("complete -c heddle -n " + shlex.join(line) for line in lines)}


def main() -> None:
    programs, share = map(Path, sys.argv[1:])
    commands = read_commands(programs / "heddle")
    release = {"RELEASE": output(programs / "heddle", "--version").strip()}
    server_flags = {"FLAGS": roff_flags(read_flags(output(programs / "heddle-lsp", "--help")))}
    for template, destination, values in [
        ("heddle.1", "man/man1/heddle.1", man_page(commands) | release),
        ("heddle-lsp.1", "man/man1/heddle-lsp.1", server_flags | release),
        ("heddle.bash", "bash-completion/completions/heddle", bash(commands)),
        ("heddle.zsh", "zsh/vendor-completions/_heddle", zsh(commands)),
        ("heddle.fish", "fish/vendor_completions.d/heddle.fish", fish(commands)),
    ]:
        text = (Path(__file__).with_name("templates") / template).read_text()
        for name, value in values.items():
            text = text.replace(f"@{name}@", value.rstrip("\n"))
        (share / destination).parent.mkdir(parents=True, exist_ok=True)
        (share / destination).write_text(text)


if __name__ == "__main__":
    main()
