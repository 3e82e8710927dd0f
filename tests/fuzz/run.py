"""`./dev fuzz`: runs one fuzzer for a time, going on after each finding, and sums the findings up.

Corpora and findings stay in build/fuzz/NAME. A fault inside MLIR's own parser or verifier is listed
as upstream's and fails nothing, since the product turns it into an error.
"""

import collections
import hashlib
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import faults
import scheduling
import seeds
from harness import ROOT

FOLDER = ROOT / "build/fuzz"
LONGEST_INPUT = {"source": 2500, "dialects": 3000, "statements": 400, "arrays": 600}
SANITIZERS = {
    # LLVM's allocator poisons memory in instrumented code, which its archives would never undo.
    "ASAN_OPTIONS": "allow_user_poisoning=0:handle_abort=1:handle_sigill=1:quarantine_size_mb=64"
    # For speed. Running the fuzzer on a finding shows where memory came from.
    ":malloc_context_size=2:detect_stack_use_after_return=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}
# MLIR leaks on some errors, and a worker is replaced often enough for that.
LEAKY = {"source", "dialects"}
FRAME = re.compile(r"^ +#\d+ 0x\w+ +(?:in )?(.*)", re.M)
OUR_PLACE = re.compile(r"/((?:engine|repl|lsp|generated)/[\w/.]+:\d+)")
HANDS_OVER = re.compile(
    r"mlir::(parseAsmSourceFile|parseSource|detail::Parser::parse|verify\(|Operation::print)"
)


def plant(name, corpus):
    corpus.mkdir(parents=True)
    for seed in getattr(seeds, name)():
        data = seed.encode(errors="replace") if isinstance(seed, str) else seed
        if 0 < len(data) <= LONGEST_INPUT.get(name, 4096):
            (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)


def describe(log):
    """Whose fault it is, and a line that is the same for all inputs with this fault."""
    if broken := re.search("broken property: .*", log):
        return "ours", broken[0]
    frames = FRAME.findall(re.split(r"\n\n(?=\S)", log[log.find("    #0 ") :])[0])
    ours = next((n for n, frame in enumerate(frames) if OUR_PLACE.search(frame)), len(frames))
    summary = re.search(r"SUMMARY: \w+: ([\w-]+)", log)
    kind = summary[1] if summary else "exit"
    handed_over = any(map(HANDS_OVER.search, frames[:ours]))
    if handed_over or ours == len(frames):
        inner = next((frame for frame in frames if "mlir::" in frame), "an unknown place")
        return "upstream" if "mlir::" in inner else "ours", f"{kind} in {inner.split('(')[0][:100]}"
    return "ours", f"{kind} at {OUR_PLACE.search(frames[ours])[1]}"


def run_once(name, seconds):
    flags = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT.get(name, 4096),
        "timeout": 20,
        "detect_leaks": int(name not in LEAKY),
        "close_fd_mask": 1,
        "print_final_stats": 1,
        "verbosity": 0,
    }
    environment = os.environ | SANITIZERS
    environment["ASAN_OPTIONS"] += f":detect_leaks={flags['detect_leaks']}"
    command = [FOLDER / f"fuzz-{name}", "corpus", *(f"-{k}={v}" for k, v in flags.items())]
    return subprocess.run(
        command, cwd=FOLDER / name, env=environment, capture_output=True, errors="replace"
    )


def fuzz(name, seconds):
    corpus = FOLDER / name / "corpus"
    if not corpus.exists():
        plant(name, corpus)
    findings, runs, deadline = collections.defaultdict(list), 0, time.monotonic() + seconds
    while (left := int(deadline - time.monotonic())) > 0:
        done = run_once(name, left)
        runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", done.stderr)))
        if done.returncode == 0:
            break
        written = re.search(r"Test unit written to (\S+)", done.stderr)
        if not written:
            sys.exit(done.stderr)
        path = FOLDER / name / written[1]
        path.with_suffix(".log").write_text(done.stderr)
        findings[describe(done.stderr)].append(path)
        # An input of the corpus would stop every later start as well.
        (corpus / path.name.partition("-")[2]).unlink(missing_ok=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{name}: {runs} runs in {seconds} s, {used.ru_utime + used.ru_stime:.0f} s of CPU time")
    for (owner, what), paths in sorted(findings.items()):
        smallest = min(paths, key=lambda path: path.stat().st_size)
        print(f"  {owner}: {what}, {len(paths)} times, as on {smallest.relative_to(ROOT)}")
    return all(owner == "upstream" for owner, _ in findings)


if __name__ == "__main__":
    name, seconds = sys.argv[1], int(sys.argv[2])
    if name == "faults":
        faults.run()
    elif name == "scheduling":
        scheduling.run(FOLDER / "fuzz-scheduling", seconds)
    else:
        sys.exit(0 if fuzz(name, seconds) else 1)
