"""The way into one heddle_session, which is for one thread at a time.

Python breaks that rule by itself, since any thread may collect garbage. And it runs signal handlers
only between bytecodes, so a main thread that is inside the library is deaf to Ctrl-C. A Channel
therefore holds a lock, puts off destructors until that is free, and has the main thread wait in
Python while a helper thread makes each call that may take long.
"""

import codecs
import contextlib
import ctypes
import functools
import os
import queue
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable
from typing import Any

from . import _abi
from ._diagnostics import DiagnosticWarning, Sources, produce, raise_if, read_diagnostic
from ._gpu_memory import GpuMemory
from ._library import PACKAGE, c_string, lib, quick_call

Action = Callable[[], object]
CFunction = Callable[..., Any]

# Asking the system would add a tenth to a quick call.
_process = os.getpid()
os.register_at_fork(after_in_child=lambda: globals().update(_process=os.getpid()))


@functools.cache
def _helper(process: int) -> "queue.SimpleQueue[Action]":
    """The queue of this process's helper thread."""
    jobs: queue.SimpleQueue[Action] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    threading.Thread(target=serve, name="heddle", daemon=True).start()
    return jobs


def _cache_folder() -> str:
    """That of the `heddle` program, so that the two share compiled kernels."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "heddle", "kernels")


def warn(warning: Warning) -> None:
    """Blames the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(f"{PACKAGE}{os.sep}"):
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


class _Inbox:
    """What the callbacks leave for the calling thread to do."""

    def __init__(self) -> None:
        # None only wakes the reader. The bound holds back a program that prints without end.
        self.actions: queue.Queue[Action | None] = queue.Queue(maxsize=256)
        self.is_read_elsewhere = False
        self.warnings: list[DiagnosticWarning] = []
        #: The codes of warnings to drop.
        self.unwanted: set[str] = set()
        self.sources: Sources = {}
        self.decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]
        # The thread that is running the caller's code for the library, and what that raised.
        self.callback_thread: int | None = None
        self.exception: BaseException | None = None

    def run_callers_code(self, action: Action) -> bool:
        """Whether it succeeded. An exception cannot cross the library, so it is raised later."""
        self.callback_thread = threading.get_ident()
        try:
            action()
        except BaseException as exception:
            self.exception = exception
        self.callback_thread = None
        return self.exception is None

    def on_output(self, context: int, stream: int, text: int, size: int) -> None:
        decoded = self.decoders[stream].decode(ctypes.string_at(text, size))
        file = sys.stderr if stream else sys.stdout
        write = functools.partial(print, decoded, end="", file=file, flush=True)
        if self.is_read_elsewhere:
            self.actions.put(write)
        else:
            write()

    def on_diagnostic(self, context: int, handle: int) -> None:
        diagnostic = read_diagnostic(handle, self.sources)
        if diagnostic.severity == "warning" and diagnostic.code not in self.unwanted:
            self.warnings.append(DiagnosticWarning(diagnostic))


class Channel:
    def __init__(self, device: str, target: str | None) -> None:
        self.handle = 0
        self.process = os.getpid()
        #: What the library may call for as long as the session lasts.
        self.callbacks: list[object] = []
        self._lock = threading.RLock()
        self._is_busy = False
        self._quick: tuple[Any, ...] | None = None
        self._garbage: deque[tuple[CFunction, int]] = deque()
        self.inbox = _Inbox()
        self.gpu_memory = GpuMemory(self.inbox.run_callers_code)
        self._options = _abi.SessionOptions(
            device=c_string(device),
            target=c_string(target),
            on_output=_abi.OnOutput(self.inbox.on_output),
            on_diagnostic=_abi.OnDiagnostic(self.inbox.on_diagnostic),
            cache_folder=os.fsencode(_cache_folder()),
        )
        self._destroy = lib.session_destroy
        self.handle = produce(lib.session_create, ctypes.byref(self._options))

    def __del__(self) -> None:
        if self.handle:
            self.release(self._destroy, self.handle)

    @property
    def lock(self) -> "threading.RLock":
        if self.inbox.callback_thread == threading.get_ident():
            raise RuntimeError("a variant cannot use the session that is compiling it")
        return self._lock

    def release(
        self, destroy: CFunction, handle: int, getpid: Callable[[], int] = os.getpid
    ) -> None:
        """Destroys a handle, now or after the call in progress. It may run as Python shuts down."""
        if self.process == getpid():
            self._garbage.append((destroy, handle))
            self._sweep()

    def call(
        self,
        function: CFunction,
        *arguments: Any,
        sources: Sources | None = None,
        brief: bool = False,
        ends_well: bool = False,
    ) -> None:
        """A `brief` call stays on this thread, where Ctrl-C has to wait for it. One that
        `ends_well` still gives a result when Ctrl-C stops it, and raises no KeyboardInterrupt."""
        if self.process != os.getpid():
            raise RuntimeError("a forked process cannot use its parent's Heddle session")
        with self.lock:
            if self._is_busy:
                raise RuntimeError("the Heddle session is in the middle of a call")
            self._is_busy = True
            self.inbox.sources, self.inbox.warnings = sources or {}, []
            found = self.inbox.warnings
            try:
                if brief or threading.current_thread() is not threading.main_thread():
                    error = function(*arguments)
                else:
                    error = self._call_on_helper(functools.partial(function, *arguments), ends_well)
            finally:
                self._is_busy = False
                raised, self.inbox.exception = self.inbox.exception, None
        self._conclude(error, raised, found, sources)

    def enqueue(
        self,
        function: int,
        call: bytes,
        arguments: tuple[Any, ...],
        written: list[int] | None,
        sources: Sources,
    ) -> Any:
        """A brief heddle_function_call on PyTorch's GPU tensors, where each microsecond counts.

        Autograd hears of the stores to the `written` ones. With None it does not, and views pass too.
        Returns its results if it has any, or NotImplemented if the arguments are others.
        """
        quick = self._quick or self._find_quick_call()
        inbox, memory = self.inbox, self.gpu_memory
        if not quick or self.process != _process or inbox.callback_thread:
            return NotImplemented
        enqueue, tensor_type, exchange, note_store = quick
        with self._lock:
            if self._is_busy:
                return NotImplemented
            self._is_busy, memory.arguments, inbox.sources = True, arguments, sources
            found: list[DiagnosticWarning] = []
            inbox.warnings = found
            try:
                outcome = enqueue(function, call, arguments, tensor_type, exchange, written is None)
            finally:
                self._is_busy, memory.arguments = False, ()
                raised, inbox.exception = inbox.exception, None
        if outcome is not NotImplemented:
            for position in written or ():
                # A call with too few arguments has failed, and says so below.
                if position < len(arguments):
                    note_store(arguments[position])
        if outcome is NotImplemented or not (outcome or found or self._garbage):
            return outcome
        error, results = outcome or (0, 0)
        self._conclude(error, raised, found, sources)
        return Owned(self, results, lib.results_destroy) if results else None

    def _find_quick_call(self) -> tuple[Any, ...] | None:
        if (torch := sys.modules.get("torch")) and (found := quick_call(torch.Tensor)):
            self._quick = found[0], torch.Tensor, found[1], torch.autograd.graph.increment_version
        return self._quick

    def _conclude(
        self,
        error: int | None,
        raised: BaseException | None,
        found: list[DiagnosticWarning],
        sources: Sources | None,
    ) -> None:
        self._sweep()
        if raised:
            lib.error_destroy(error)
            raise raised
        raise_if(error, sources)
        for warning in found:
            warn(warning)

    def produce(self, function: CFunction, *arguments: Any, **options: Any) -> int:
        """The same, and returns the pointer that the function writes last."""
        result = ctypes.c_void_p()
        self.call(function, *arguments, ctypes.byref(result), **options)
        return result.value or 0

    def _sweep(self) -> None:
        while self._garbage and self._lock.acquire(blocking=False):
            try:
                if self._is_busy or not self._garbage:
                    return
                self._is_busy = True
                destroy, handle = self._garbage.popleft()
                try:
                    destroy(handle)
                finally:
                    self._is_busy = False
            finally:
                self._lock.release()

    def _call_on_helper(self, function: Callable[[], int | None], ends_well: bool) -> int | None:
        inbox = self.inbox
        outcome: list[int | Exception | None] = []
        # Whoever takes this first decides whether the call is made at all.
        claim = threading.Lock()

        def job() -> None:
            if not claim.acquire(blocking=False):
                return
            inbox.is_read_elsewhere = True
            try:
                result: int | Exception | None = function()
            except Exception as error:
                result = error
            inbox.is_read_elsewhere = False
            outcome.append(result)
            with contextlib.suppress(queue.Full):
                inbox.actions.put_nowait(None)

        try:
            _helper(self.process).put(job)
            while not outcome or not inbox.actions.empty():
                with contextlib.suppress(queue.Empty):
                    # A signal that another thread receives does not end this wait.
                    if action := inbox.actions.get(timeout=0.1):
                        action()
        except BaseException as cause:
            if claim.acquire(blocking=False):
                raise
            self._abandon(outcome)
            if not ends_well or not isinstance(cause, KeyboardInterrupt) or outcome[0]:
                raise
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    def _abandon(self, outcome: list[int | Exception | None]) -> None:
        """Stops the helper's call and waits for it, since it uses the caller's memory."""
        while not outcome or not self.inbox.actions.empty():
            with contextlib.suppress(queue.Empty, KeyboardInterrupt):
                if not outcome:
                    lib.session_interrupt(self.handle)
                self.inbox.actions.get(timeout=0.02)
        if isinstance(outcome[0], int):
            lib.error_destroy(outcome[0])


class Owned:
    """A handle that was made from a session."""

    def __init__(self, channel: Channel, handle: int, destroy: CFunction) -> None:
        self.channel, self.handle, self._destroy = channel, handle, destroy

    def __del__(self) -> None:
        self.channel.release(self._destroy, self.handle)

    def __reduce__(self) -> Any:
        raise TypeError("what belongs to a Heddle session cannot be pickled or copied")
