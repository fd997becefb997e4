"""The transformer's layers and optimiser twice: in plain PyTorch, and as tile kernels."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, empty_like
from torch.nn import functional

import tile2cu
from tile2cu.torch import function

SOURCE = Path(__file__).with_name("kernels.cu")
EXPORTS = [
    *("attention", "attention_backward", "feed_forward", "feed_forward_backward"),
    *("add_and_norm", "add_and_norm_backward", "cross_entropy", "cross_entropy_backward", "adamw"),
]
DECAY = 0.01
# As in kernels.cu.
_NORM_ROWS, _PIECE, _LIST = 4, 4096, 16
_BLOCKS = 528


class Plain:
    def __init__(self, head: int) -> None:
        self._head = head

    def attention(self, qkv: Tensor) -> Tensor:
        q, k, v = qkv.unflatten(-1, (3, -1, self._head)).permute(2, 0, 3, 1, 4)
        out = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return out.transpose(1, 2).flatten(2)

    def feed_forward(self, x: Tensor, up: Tensor, down: Tensor) -> Tensor:
        return functional.gelu(x @ up.T, approximate="tanh") @ down.T

    def add_and_norm(self, x: Tensor, update: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
        total = x + update
        return total, functional.rms_norm(total.float(), gain.shape, gain, 1e-5).bfloat16()

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits.float(), targets, reduction="none")

    def optimiser(self, weights: Iterable[Tensor], rate: float) -> Any:
        return torch.optim.AdamW(weights, rate, weight_decay=DECAY, fused=True)


def _rows(x: Tensor) -> int:
    return int(x.numel() // x.shape[-1])


def _attention(kernels: tile2cu.Library, head: int) -> Any:
    def forward(qkv: Tensor) -> dict[str, Any]:
        batch, length, width = qkv.shape[0], qkv.shape[1], qkv.shape[2] // 3
        out, log_totals = (
            qkv.new_empty(batch, length, width),
            qkv.new_empty(batch, width // head, length, dtype=torch.float32),
        )
        return dict(out=out, log_totals=log_totals, batch=batch, length=length)

    def backward(qkv: Tensor, out: Tensor, log_totals: Tensor, grad_out: Tensor) -> dict[str, Any]:
        return dict(
            deltas=empty_like(log_totals),
            grad_qkv=empty_like(qkv),
            batch=qkv.shape[0],
            length=qkv.shape[1],
        )

    operator = function(kernels.attention, "transformer::attention", forward, ["out", "log_totals"])
    operator.backward(kernels.attention_backward, backward, {"qkv": "grad_qkv"})
    return operator


def _feed_forward(kernels: tile2cu.Library) -> Any:
    def forward(x: Tensor, up: Tensor, down: Tensor) -> dict[str, Any]:
        hidden = x.new_empty(_rows(x), len(up))
        return dict(y=empty_like(x), hidden=hidden, slopes=empty_like(hidden), rows=_rows(x))

    def backward(
        x: Tensor, up: Tensor, down: Tensor, hidden: Tensor, slopes: Tensor, grad_y: Tensor
    ) -> dict[str, Any]:
        gradients = dict(grad_x=empty_like(x), grad_up=empty_like(up), grad_down=empty_like(down))
        return dict(gradients, grad_sums=empty_like(hidden), rows=_rows(x))

    operator = function(
        kernels.feed_forward, "transformer::feed_forward", forward, ["y", "hidden", "slopes"]
    )
    operator.backward(
        kernels.feed_forward_backward,
        backward,
        {"x": "grad_x", "up": "grad_up", "down": "grad_down"},
    )
    return operator


def _add_and_norm(kernels: tile2cu.Library) -> Any:
    def forward(x: Tensor, update: Tensor, gain: Tensor) -> dict[str, Any]:
        return dict(
            grid=tile2cu.blocks(_rows(x), _NORM_ROWS),
            total=empty_like(x),
            normed=empty_like(x),
            rows=_rows(x),
        )

    def backward(
        total: Tensor, gain: Tensor, grad_total: Tensor, grad_normed: Tensor
    ) -> dict[str, Any]:
        grid = min(tile2cu.blocks(_rows(total), _NORM_ROWS), _BLOCKS)
        return dict(
            grid=grid, grad_x=empty_like(total), grad_gain=torch.zeros_like(gain), rows=_rows(total)
        )

    operator = function(
        kernels.add_and_norm, "transformer::add_and_norm", forward, ["total", "normed"]
    )
    operator.backward(
        kernels.add_and_norm_backward,
        backward,
        {"x": "grad_x", "update": "grad_x", "gain": "grad_gain"},
    )
    return operator


def _cross_entropy(kernels: tile2cu.Library) -> Any:
    def forward(logits: Tensor, targets: Tensor) -> dict[str, Any]:
        rows, classes = logits.shape
        losses = logits.new_empty(rows, dtype=torch.float32)
        return dict(grid=rows, losses=losses, log_totals=empty_like(losses), classes=classes)

    def backward(
        logits: Tensor, targets: Tensor, log_totals: Tensor, grad_losses: Tensor
    ) -> dict[str, Any]:
        rows, classes = logits.shape
        return dict(
            grid=(rows, tile2cu.blocks(classes, _PIECE)),
            grad_logits=empty_like(logits),
            classes=classes,
        )

    operator = function(
        kernels.cross_entropy, "transformer::cross_entropy", forward, ["losses", "log_totals"]
    )
    operator.backward(kernels.cross_entropy_backward, backward, {"logits": "grad_logits"})
    return operator


def _adamw(kernels: tile2cu.Library) -> Any:
    def arguments(
        weights: list[Tensor],
        gradients: list[Tensor],
        means: list[Tensor],
        squares: list[Tensor],
        rate: float,
        step: int,
    ) -> dict[str, Any]:
        sizes = [each.numel() for each in weights]
        grid = min(tile2cu.blocks(max(sizes), 2048), _BLOCKS), len(weights)
        return dict(grid=grid, sizes=sizes + [0] * (_LIST - len(sizes)), decay=DECAY)

    return function(kernels.adamw, "transformer::adamw", arguments)


class _AdamW:
    def __init__(self, update: Any, weights: Iterable[Tensor], rate: float) -> None:
        self._rate = rate
        self._update, self._weights, self._steps = update, list(weights), 0
        self._means, self._squares = (
            [torch.zeros_like(each) for each in self._weights] for _ in range(2)
        )

    def step(self) -> None:
        self._steps += 1
        lists = self._weights, [each.grad for each in self._weights], self._means, self._squares
        with torch.no_grad():
            for first in range(0, len(self._weights), _LIST):
                self._update(
                    *(each[first : first + _LIST] for each in lists),
                    rate=self._rate,
                    step=self._steps,
                )

    def zero_grad(self) -> None:
        for each in self._weights:
            each.grad = None


class Tiles:
    def __init__(self, kernels: tile2cu.Library, head: int) -> None:
        self._attention, self._feed_forward = _attention(kernels, head), _feed_forward(kernels)
        self.add_and_norm, self._cross_entropy = _add_and_norm(kernels), _cross_entropy(kernels)
        self._adamw = _adamw(kernels)

    def attention(self, qkv: Tensor) -> Tensor:
        return self._attention(qkv)[0]

    def feed_forward(self, x: Tensor, up: Tensor, down: Tensor) -> Tensor:
        return self._feed_forward(x, up, down)[0]

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self._cross_entropy(logits, targets)[0]

    def optimiser(self, weights: Iterable[Tensor], rate: float) -> Any:
        return _AdamW(self._adamw, weights, rate)
