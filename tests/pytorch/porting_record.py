"""Collects what PyTorch gives for the rows of docs/porting.md, for porting.hpp to read.

The fixture is text. A row's first cell has a line of its own, and each of its arrays follows on an
indented line: `name sizes... = numbers...`. Call k of a case has the arguments `case/k/x0`,
`case/k/x1` and so on, the result `case/k/y`, and the gradients `case/k/dx0` and so on.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

INF = math.inf
NAN = math.nan

Argument = Tensor | nn.Module


def draw(*sizes: int) -> Tensor:
    """Numbers in [-2, 2] that are short as text, and exact in float too."""
    return torch.randint(-32, 33, sizes) / 16


def drawn[M: nn.Module](module: M) -> M:
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.copy_(draw(*parameter.shape) / 2)
    return module


def gradient_of(module: nn.Module) -> dict[str, Tensor]:
    """Zeros stand for buffers and frozen parameters, as in a gradient of ours."""
    tensors = module.state_dict(keep_vars=True).items()
    return {name: torch.zeros_like(t) if t.grad is None else t.grad for name, t in tensors}


class Record:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def row(self, first_cell: str) -> None:
        self.lines.append(first_cell)

    def put(self, name: str, value: object) -> None:
        """A number, a list, a tensor, a module or a dictionary of tensors."""
        if isinstance(value, nn.Module):
            value = value.state_dict()
        if isinstance(value, dict):
            for member, tensor in value.items():
                if not member.endswith("num_batches_tracked"):
                    self.put(f"{name}.{member}", tensor)
            return
        array = torch.as_tensor(value).detach().double()
        numbers = (f"{number:.13g}" for number in array.flatten().tolist())
        self.lines.append(" ".join(["", name, *map(str, array.shape), "=", *numbers]))

    def calls(self, name: str, f: Callable[..., Any], *calls: Sequence[Argument]) -> None:
        """The result of f on each set of arguments."""
        for k, arguments in enumerate(calls):
            for i, argument in enumerate(arguments):
                self.put(f"{name}/{k}/x{i}", argument)
            self.put(f"{name}/{k}/y", f(*arguments))

    def gradients(self, name: str, f: Callable[..., Tensor], *calls: Sequence[Argument]) -> None:
        """The same, with the gradients of a weighted sum of the result."""
        for k, given in enumerate(calls):
            arguments = [_without_gradient(argument) for argument in given]
            for i, argument in enumerate(arguments):
                self.put(f"{name}/{k}/x{i}", argument)
            y = f(*arguments)
            self.put(f"{name}/{k}/y", y)
            y.backward((0.5 + 7 * torch.arange(y.numel()) % 11 / 8).reshape(y.shape))
            for i, argument in enumerate(arguments):
                if isinstance(argument, nn.Module):
                    self.put(f"{name}/{k}/dx{i}", gradient_of(argument))
                elif argument.requires_grad:
                    self.put(f"{name}/{k}/dx{i}", argument.grad)


def _without_gradient(argument: Argument) -> Argument:
    if isinstance(argument, nn.Module):
        argument.zero_grad()
        return argument
    return argument.detach().clone().requires_grad_(argument.is_floating_point())
