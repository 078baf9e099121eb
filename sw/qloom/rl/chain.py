"""Backpropagation through dense layers by hand, into memory that is used again.

At these sizes, autograd's bookkeeping and allocations take about as long as the arithmetic.
"""

import functools

import torch
from torch import nn

from qloom.rl.learner import Adam

_SLOPES = torch.ops.aten.threshold_backward.grad_input, torch.ops.aten.tanh_backward.grad_input


class Chain:
    """An `mlp`, which may end in tanh. Each result lasts until the next call."""

    def __init__(self, layers: nn.Module, adam: Adam | None = None) -> None:
        """`adam` is where the parameters' gradients go."""
        modules = list(layers.children())
        dense = [one for one in modules if isinstance(one, nn.Linear)]
        self._weights = [one.weight.detach() for one in dense]
        self._turned = [weight.T for weight in self._weights]
        self._biases = [one.bias.detach() for one in dense]
        self._kinds = [*map(type, modules[1::2]), None][: len(dense)]
        self._slots = [(adam.slot(one.weight), adam.slot(one.bias)) for one in dense if adam]
        self._room = functools.cache(self._allocate)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        self._inputs, outputs = rows, self._room(len(rows))[0]
        for bias, weight, kind, out in zip(
            self._biases, self._turned, self._kinds, outputs, strict=True
        ):
            rows = torch.addmm(bias, rows, weight, out=out)
            if kind:
                (rows.relu_ if kind is nn.ReLU else rows.tanh_)()
        return rows

    def back(self, gradient: torch.Tensor, inputs: slice | None = None) -> torch.Tensor:
        """From the gradient by the last result: give that by these inputs, or else fill in the
        parameters'.
        """
        outputs, slopes, ones = self._room(len(gradient))
        for n in reversed(range(len(outputs))):
            if self._kinds[n] is nn.ReLU:
                gradient = _SLOPES[0](gradient, outputs[n], 0, grad_input=slopes[n])
            elif self._kinds[n]:
                gradient = _SLOPES[1](gradient, outputs[n], grad_input=slopes[n])
            if not inputs:
                across = gradient.T
                torch.mm(across, outputs[n - 1] if n else self._inputs, out=self._slots[n][0])
                torch.mv(across, ones, out=self._slots[n][1])
            if n:
                gradient = torch.mm(gradient, self._weights[n], out=slopes[n - 1])
        return gradient @ self._weights[0][:, inputs] if inputs else gradient

    def _allocate(self, rows: int) -> tuple[list[torch.Tensor], list[torch.Tensor], torch.Tensor]:
        outputs = [bias.new_empty(rows, len(bias)) for bias in self._biases]
        return outputs, list(map(torch.empty_like, outputs)), self._biases[0].new_ones(rows)
