"""Heddle's functions as PyTorch's custom ops, for autograd and torch.compile."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from ._autograd import Parameter
from ._function import Function

__all__ = ["custom_op"]


def _declare(parameter: Parameter, position: int) -> str:
    if parameter.array:
        kind = f"Tensor(a{position}!)" if parameter.written else "Tensor"
    else:
        kind = "float" if parameter.element.startswith(("f", "bf", "tf")) else "SymInt"
    return f"{kind} argument{position}"


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, tuple | list) else (values,)


def _register_backward(op: Any, backward: Callable[..., Any]) -> None:
    def remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        values = (*inputs, *_as_tuple(output))
        ctx.numbers = [None if torch.is_tensor(each) else each for each in values]
        ctx.save_for_backward(*(each if torch.is_tensor(each) else None for each in values))

    def differentiate(ctx: Any, *gradients: Any) -> Any:
        pairs = zip(ctx.saved_tensors, ctx.numbers, strict=True)
        return backward(
            *gradients, *(number if tensor is None else tensor for tensor, number in pairs)
        )

    op.register_autograd(differentiate, setup_context=remember)


def custom_op(
    name: str,
    function: Function,
    *,
    outputs: Callable[..., Any] | None = None,
    backward: Callable[..., Any] | None = None,
) -> Any:
    """Registers the function as "namespace::name".

    `outputs(*inputs)` allocates its last arguments, which the op then returns. `backward` gets the
    outputs' gradients, the inputs and the outputs, and gives a gradient or None for each input.
    """
    parameters = function.parameters
    count = len(inspect.signature(outputs).parameters) if outputs else len(parameters)
    inputs, made = parameters[:count], parameters[count:]
    if outputs and not (made and all(each.array and each.written for each in made)):
        raise ValueError(
            f"`outputs` takes {count} inputs, so '{function.name}' has to write each argument after those"
        )

    def allocate(*given: Any) -> Any:
        return outputs(*given) if outputs else None

    def run(*given: Any) -> Any:
        results = allocate(*given)
        if function(*given, *(_as_tuple(results) if outputs else ())) is not None:
            raise TypeError(
                f"'{function.name}' returns values; have it write them to its last arguments"
            )
        return results

    returned = "Tensor" if len(made) == 1 else f"({', '.join(['Tensor'] * len(made))})"
    schema = f"({', '.join(map(_declare, inputs, range(count)))}) -> {returned}"
    written = [f"argument{position}" for position, each in enumerate(inputs) if each.written]
    op = torch.library.custom_op(name, run, mutates_args=written, schema=schema)
    op.register_fake(allocate)
    if backward:
        _register_backward(op, backward)
    return op
