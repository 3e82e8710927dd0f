"""Killed workers, full disks and a shared cache. Nothing may hang, and nothing saved may be lost."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import HEDDLE
from repl.driving import KERNELS, Terminal, children, script


def kill_workers(kills):
    """Returns how many statements were run, and how many of them a death made fail."""
    done, tried, failed = threading.Event(), [], []

    def kill(repl):
        left = kills
        while left and not done.wait(random.expovariate(1 / pace)):
            for worker in children(repl)[:1]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
                    left -= 1
        done.set()

    def insist(statement):
        while True:
            tried.append(statement)
            answer = terminal.type(statement)
            if "error:" not in answer:
                return answer
            assert "was killed from outside" in answer, f"{statement}\n{answer}"
            failed.append(statement)

    def work(number):
        insist(f"func.func @f() -> i32 {{ %n = arith.constant {number} : i32 return %n : i32 }}")
        insist(":pass canonicalize")
        # A kernel that is cut short leaves its array half written, so each try gets a copy.
        insist(f"scale<<<1, 4>>>(x * 1, {number})")
        assert insist("sum(x)").split() == ["6.0", "4"]
        insist(":undo")
        assert insist("f()").strip() == str(number)

    with Terminal() as terminal:
        insist(f":load {KERNELS}")
        insist("x = iota(4xf32)")
        start = time.monotonic()
        work(0)
        # About two deaths a round, however fast the machine is.
        pace, rounds = (time.monotonic() - start) / 2, 1
        killer = threading.Thread(target=kill, args=[terminal.child.pid])
        killer.start()
        try:
            while not done.is_set():
                work(rounds)
                rounds += 1
        finally:
            done.set()
            killer.join()
        assert insist(":history").count("defined f") == rounds
    return len(tried), len(failed)


SESSION = f""":load {KERNELS}
x = iota(4xf32)
y = x + 1
text = "{"long " * 2000}"
"""
# A statement or the arguments of `heddle`, the bytes that the disk still takes, and the files.
SAVES = {
    "session": (":save a.hd", 16, "a.hd a.hd.safetensors"),
    "session, with room for its arrays": (":save a.hd", 4096, "a.hd a.hd.safetensors"),
    "IR": (":save a.mlir", 16, "a.mlir"),
    "npy": (":save a.npy x", 16, "a.npy"),
    "safetensors": (":save a.safetensors", 16, "a.safetensors"),
    "listing": (":emit threads -o a.txt", 16, "a.txt"),
    "heat map": (":show x -o a.png", 16, "a.png"),
    "fmt": (["fmt", "--write", "a.mlir"], 16, "a.mlir"),
    "opt": (["opt", KERNELS, "-o", "a.mlir"], 16, "a.mlir"),
    "compile": (["compile", KERNELS, "--emit", "threads", "-o", "a.mlir"], 16, "a.mlir"),
    "explain": (["explain", "MFMA_F32_32x32x8_F16", "-o", "a.svg"], 16, "a.svg"),
    "tune": (["tune", "a.mlir", "--trials", "2", "--jobs", "1"], 16, "a.mlir"),
}
# What each file held before. `fmt` and `tune` both have something to change in it.
PRODUCT = """func.func @f(%a: tensor<64x64xf16>,  %c: tensor<64x64xf32>) -> tensor<64x64xf32> {
%0 = linalg.matmul ins(%a, %a : tensor<64x64xf16>, tensor<64x64xf16>) outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
return %0 : tensor<64x64xf32>
}"""


def limit_file_size(folder, process, room):
    resource.prlimit(process, resource.RLIMIT_FSIZE, (room, room))


def fill_file_system(folder, process, room):
    space = os.statvfs(folder)
    pages = space.f_bavail - room // space.f_bsize
    (folder.parent / "ballast").write_bytes(bytes(pages * space.f_bsize))


def fail_to_save(kind, folder, fill):
    action, room, names = SAVES[kind]
    for name in names.split():
        (folder / name).write_text(PRODUCT)
    is_statement = isinstance(action, str)
    with subprocess.Popen(
        [HEDDLE, *([] if is_statement else action), "--device", "cpu"],
        cwd=folder,
        text=True,
        preexec_fn=None if is_statement else lambda: fill(folder, 0, room),
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    ) as process:
        # A limit on files also holds for arrays, so it comes once those are made.
        if is_statement:
            print(SESSION + "1", file=process.stdin, flush=True)
            assert process.stdout.readline() == "1\n"
            fill(folder, process.pid, room)
        _, errors = process.communicate(action if is_statement else "", timeout=120)
    assert process.returncode == 1 and "error: cannot write 'a." in errors, f"{kind}: {errors}"
    left = {path.name: path.read_text(errors="replace") for path in folder.iterdir()}
    assert left == dict.fromkeys(names.split(), PRODUCT), kind


def scale(factor, cache):
    """Each factor is another program, and so another entry of the cache."""
    text = f"""gpu.func @k(%x: memref<4xf32>) kernel {{
      %i = gpu.thread_id x
      %value = arith.constant {factor}.0 : f32
      memref.store %value, %x[%i] : memref<4xf32>
      gpu.return
    }}
    x = zeros(4xf32)
    k<<<1, 4>>>(x)
    x[3]"""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    done = script(text, env=environment)
    assert (done.stdout, done.stderr) == (f"{factor}.0\n", "")


def share_cache(cache, runs, programs):
    """Eight processes at a time, some on the same entry, while entries are cut short or removed."""

    def run(number):
        scale(number % programs, cache)
        for entry in cache.glob("heddle/kernels/llvmcache-*") if number % 5 == 4 else []:
            with contextlib.suppress(FileNotFoundError):
                random.choice([os.unlink, lambda path: os.truncate(path, 100), os.stat])(entry)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(runs)))
    assert not list(cache.glob("heddle/kernels/llvmcache-*.*")), "no draft is left"


def on_a_small_disk(disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", disk], check=True)
    for kind in SAVES:
        (disk / "files").mkdir()
        fail_to_save(kind, disk / "files", fill_file_system)
        shutil.rmtree(disk / "files")
        (disk / "ballast").unlink()
    (disk / "files").mkdir()
    fill_file_system(disk / "files", 0, 0)
    scale(1, disk / "files")
    with Terminal(XDG_STATE_HOME=str(disk / "files")) as terminal:
        assert terminal.type("1 + 1").strip() == "2"
    print(f"faults: {len(SAVES)} kinds of save, the cache and the history on a full disk")


def run():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = os.environ["XDG_CACHE_HOME"] = folder
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
        print(
            "faults: 200 workers killed in {} statements, of which {} failed".format(
                *kill_workers(200)
            )
        )
        share_cache(Path(folder) / "shared", runs=96, programs=12)
        print("faults: 96 runs on one cache, eight at a time", flush=True)
        (disk := Path(folder) / "disk").mkdir()
        # The mount is seen by this namespace alone, and ends with it.
        subprocess.run(
            ["unshare", "--mount", "--map-root-user", sys.executable, __file__, disk], check=True
        )


if __name__ == "__main__":
    on_a_small_disk(Path(sys.argv[1]))
