"""The search for the fastest config, on this machine or on any executor."""

import concurrent.futures
import ctypes
import dataclasses
import functools
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from . import _abi
from ._channel import CFunction
from ._library import c_string, int64, int64_array, lib, take_json, take_text
from ._session import Session, as_bytes

# How often a trial is sent out before it counts as failed. A worker may die of other causes.
ATTEMPTS = 3


class Executor(Protocol):
    """A concurrent.futures.Executor, such as Dask's `client.get_executor()`."""

    def submit(self, function: Any, /, *arguments: Any) -> "concurrent.futures.Future[Any]": ...


@dataclass(frozen=True)
class Trial:
    #: An #iree_codegen.compilation_info; empty for the op as it was written.
    candidate: str
    status: Literal["ok", "wrong", "failed"]
    seconds: float | None = None
    message: str = ""


@dataclass(frozen=True)
class TunedOp:
    op: str
    function: str
    #: The fastest first.
    trials: tuple[Trial, ...]
    #: What was written into the text. None if nothing beat the op as it was.
    winner: str | None


@dataclass(frozen=True)
class Tuning:
    #: With the winners written in, and all else as it was.
    text: str
    ops: tuple[TunedOp, ...]
    #: The seconds come from the CPU device's profile, not from a GPU.
    estimated: bool
    #: Ctrl-C ended the search.
    interrupted: bool


@dataclass(frozen=True)
class _Problem:
    """All that a worker on another machine needs."""

    text: bytes
    name: str
    device: str
    target: str | None
    extents: tuple[int, ...]

    def ask(self, session: Session, function: CFunction, *more: object, **options: Any) -> int:
        extents = int64_array(self.extents)
        given = _abi.TuneOptions(
            extents=ctypes.addressof(extents), extent_count=len(extents), **options
        )
        channel, source = session._channel, (self.text, len(self.text), c_string(self.name))
        return channel.produce(
            function,
            channel.handle,
            *source,
            ctypes.byref(given),
            *more,
            sources={self.name: self.text},
            ends_well=function is lib.tune,
        )


def _read_trial(trial: dict[str, Any]) -> Trial:
    message = trial.get("message", "")
    return Trial(trial["candidate"], trial["status"], trial.get("seconds"), message)


@functools.lru_cache(maxsize=16)
def _worker_session(process: int, thread: int, device: str, target: str | None) -> Session:
    return Session(device, target)


def _measure(problem: _Problem, op: int, candidate: str, attempt: int) -> Trial:
    """`attempt` keeps an executor that remembers its calls from repeating an old failure."""
    session = _worker_session(os.getpid(), threading.get_ident(), problem.device, problem.target)
    return _read_trial(take_json(problem.ask(session, lib.tune_measure, op, c_string(candidate))))


def _gather(
    executor: Executor, problem: _Problem, jobs: list[tuple[int, str]], deadline: float
) -> tuple[dict[tuple[int, str], Trial], bool]:
    """The trials that came back, and whether Ctrl-C ended the wait."""
    trials: dict[tuple[int, str], Trial] = {}
    pending: dict[concurrent.futures.Future[Trial], tuple[tuple[int, str], int]] = {}
    try:
        for job in jobs:
            pending[executor.submit(_measure, problem, *job, 1)] = job, 1
        while pending:
            # Without its baseline an op can have no winner, so those are waited for.
            lacks_baseline = any(not candidate for (_, candidate), _ in pending.values())
            left = None if lacks_baseline else deadline - time.monotonic()
            if left is not None and left <= 0:
                break
            done, _ = concurrent.futures.wait(pending, left, concurrent.futures.FIRST_COMPLETED)
            for future in done:
                job, attempt = pending.pop(future)
                try:
                    trials[job] = future.result()
                except Exception as error:
                    if attempt < ATTEMPTS:
                        pending[executor.submit(_measure, problem, *job, attempt + 1)] = (
                            job,
                            attempt + 1,
                        )
                    elif job[1]:
                        trials[job] = Trial(job[1], "failed", message=repr(error))
                    else:
                        raise
    except KeyboardInterrupt:
        return trials, True
    finally:
        for future in pending:
            future.cancel()
    return trials, False


def _tune_with(executor: Executor, problem: _Problem, budget: float, most: int | None) -> Tuning:
    deadline = time.monotonic() + budget
    session = Session(problem.device, problem.target)
    found = take_json(problem.ask(session, lib.tune_candidates))
    # The ops take turns, each with its most promising candidates first.
    ranked = [
        (rank, op["id"], candidate)
        for op in found["ops"]
        for rank, candidate in enumerate(op["candidates"][: most and most + 1])
    ]
    everywhere = dataclasses.replace(problem, target=found["target"])
    jobs = [(op, candidate) for _, op, candidate in sorted(ranked)]
    trials, interrupted = _gather(executor, everywhere, jobs, deadline)

    text, ops, channel = problem.text, [], session._channel
    for op in found["ops"]:
        own = [trials[job] for job in jobs if job[0] == op["id"] and job in trials]
        own.sort(key=lambda trial: trial.seconds if trial.seconds is not None else float("inf"))
        is_decided = (op["id"], "") in trials and own[0].status == "ok"
        winner = own[0].candidate if is_decided else ""
        if winner:
            arguments = text, len(text), c_string(problem.name), op["id"], c_string(winner)
            text = take_text(channel.produce(lib.tune_apply, channel.handle, *arguments)).encode()
        ops.append(TunedOp(op["op"], op["function"], tuple(own), winner or None))
    return Tuning(text.decode(), tuple(ops), found["estimated"], interrupted)


def tune(
    text: str | bytes,
    name: str = "<text>",
    *,
    device: str = "auto",
    target: str | None = None,
    executor: Executor | None = None,
    budget: float = 60,
    max_trials: int | None = None,
    extents: Sequence[int] = (),
) -> Tuning:
    """Finds the fastest config of each product, reduction and attention, within `budget` seconds.

    `extents` are the sizes of dynamic loops. Ctrl-C ends the search, and keeps the best so far.
    An executor's workers need this package, the same kind of device, and a GPU each to themselves.
    """
    if not budget > 0 or (max_trials is not None and max_trials < 1):
        raise ValueError("the budget and max_trials must be positive")
    problem = _Problem(as_bytes(text), name, device, target, tuple(extents))
    if executor is not None:
        return _tune_with(executor, problem, budget, max_trials)
    tuned = ctypes.c_void_p()
    limits = {"budget_seconds": budget, "max_trials": int64(max_trials or 0)}
    report = take_json(
        problem.ask(Session(device, target), lib.tune, ctypes.byref(tuned), **limits)
    )
    ops = tuple(
        TunedOp(op["op"], op["function"], tuple(map(_read_trial, op["trials"])), op["winner"])
        for op in report["ops"]
    )
    return Tuning(take_text(tuned.value or 0), ops, report["estimated"], report["interrupted"])
