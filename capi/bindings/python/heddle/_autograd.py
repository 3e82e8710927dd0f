"""PyTorch's tensors as arguments. PyTorch itself is imported only by those who have one."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._channel import warn
from ._diagnostics import Diagnostic, DiagnosticWarning


@dataclass(frozen=True)
class Parameter:
    type: str
    element: str
    array: bool
    #: Whether the function may store to it.
    written: bool
    #: Those that the type fixes. None if it is dense and row-major.
    strides: list[int | None] | None


def _describes(parameter: Parameter, tensor: Any) -> bool:
    if parameter.strides is None:
        return bool(tensor.is_contiguous())
    axes = zip(tensor.shape, tensor.stride(), parameter.strides, strict=False)
    return all(size < 2 or wanted in (None, given) for size, given, wanted in axes)


def is_torch_on_gpu(value: Any) -> bool:
    return bool(
        (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor) and value.is_cuda
    )


def _note_store(tensor: Any) -> None:
    """Lets autograd see it, so that it refuses a gradient from changed values."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def on_stream(tensor: Any, stream: int) -> Any:
    """Makes a raw stream current, after the work on the present one."""
    cuda, device = sys.modules["torch"].cuda, tensor.device
    own = cuda.ExternalStream(stream, device) if stream else cuda.default_stream(device)
    own.wait_stream(cuda.current_stream(device))
    return cuda.stream(own)


class TorchArguments:
    """Takes tensors out of autograd, and copies those whose strides do not suit."""

    def __init__(self, given: Sequence[Any], parameters: Callable[[], Sequence[Parameter]]) -> None:
        self.values = list(given)
        self._torch = sys.modules.get("torch")
        self._written: list[tuple[Any, Any]] = []
        if not self._torch:
            return
        tensors = {
            at: each for at, each in enumerate(given) if isinstance(each, self._torch.Tensor)
        }
        known = dict(enumerate(parameters())) if tensors else {}
        for position, tensor in tensors.items():
            self.values[position] = passed = tensor.detach().resolve_neg()
            parameter = known.get(position)
            if (
                parameter
                and not _describes(parameter, tensor)
                and not self._is_shared(position, tensors, known)
            ):
                self.values[position] = passed = passed.contiguous()
                message = (
                    f"argument {position + 1} has strides that {parameter.type} cannot describe, so each call "
                    f"copies its {tensor.nbytes:,} bytes{' there and back' * parameter.written}"
                )
                warn(DiagnosticWarning(Diagnostic("warning", "copied", message)))
            if not parameter or parameter.written:
                self._written.append((tensor, passed))

    @staticmethod
    def _is_shared(position: int, tensors: dict[int, Any], known: dict[int, Parameter]) -> bool:
        """Copying one back could undo the stores to another, so those are left to the engine."""
        own = tensors[position].untyped_storage().data_ptr()
        others = (
            each
            for at, each in tensors.items()
            if at != position and at in known and known[at].written
        )
        return known[position].written and any(
            each.untyped_storage().data_ptr() == own for each in others
        )

    def finish(self) -> None:
        for tensor, passed in self._written:
            if passed.data_ptr() != tensor.data_ptr():
                tensor.detach().copy_(passed)
            else:
                _note_store(tensor)
