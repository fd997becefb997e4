"""Cross-entropy and its gradient for a chunk of 1024 tokens with a vocabulary of 128256."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def _cross_entropy(
    x: tl.tensor,
    targets: tl.tensor,
    losses: tl.tensor,
    dx: tl.tensor,
    n: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    source, target = x + row * n, tl.load(targets + row).to(tl.int32)
    peak, total = -float("inf"), 0.0
    for first in range(0, n, WIDTH):
        column = first + tl.arange(0, WIDTH)
        piece = tl.load(
            source + column, column < n, -float("inf"), eviction_policy="evict_last"
        ).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(piece) * 1.442695041)
        total = total * tl.exp2(peak - new_peak) + tl.sum(tl.exp2(piece * 1.442695041 - new_peak))
        peak = new_peak
    log_total = peak + tl.log2(total)
    tl.store(losses + row, log_total * 0.6931471806 - tl.load(source + target).to(tl.float32))
    for first in range(0, n, WIDTH):
        column = first + tl.arange(0, WIDTH)
        p = tl.exp2(
            tl.load(source + column, column < n, eviction_policy="evict_first").to(tl.float32)
            * 1.442695041
            - log_total
        )
        tl.store(
            dx + row * n + column,
            tl.where(column == target, p - 1, p),
            column < n,
            eviction_policy="evict_first",
        )


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    rows, n = (1024, 128256) if device == "cuda" else (3, 17008)
    x, targets = (
        torch.randn(rows, n, device=device, dtype=torch.bfloat16).mul_(4),
        torch.randint(n, (rows,), device=device),
    )
    gradient = x.softmax(1, dtype=torch.float32)
    own = torch.arange(rows, device=device), targets
    loss = -gradient[own].log()
    gradient[own] -= 1
    losses, dx, in_place = torch.empty_like(loss), torch.empty_like(x), x.clone()

    def liger() -> list[Tensor]:
        """Launch the kernel alone, as its wrapper waits for the device. It overwrites its input."""
        from liger_kernel.ops.cross_entropy import liger_cross_entropy_kernel

        liger_cross_entropy_kernel[(rows,)](
            X_ptr=in_place,
            X_stride=n,
            Y_ptr=targets,
            Y_stride=1,
            weight_ptr=None,
            loss_ptr=losses,
            z_loss_ptr=None,
            loss_stride=1,
            token_accuracy_ptr=None,
            token_accuracy_stride=0,
            predicted_tokens_ptr=None,
            predicted_tokens_stride=0,
            n_cols=n,
            n_non_ignore=rows,
            sum_non_ignore_weight=rows,
            ignore_index=-100,
            weight_sum=0.0,
            lse_square_scale=0.0,
            label_smoothing=0.0,
            reduction="none",
            softcap=None,
            RETURN_Z_LOSS=False,
            RETURN_TOKEN_ACCURACY=False,
            RETURN_PREDICTED_TOKENS=False,
            BLOCK_SIZE=32768,
            HAS_WEIGHT=False,
            HAS_SOFTCAPPING=False,
            HAS_GRADIENTS=True,
            num_warps=32,
        )
        return [losses, in_place]

    def with_triton(width: int, warps: int) -> list[Tensor]:
        _cross_entropy[(rows,)](x, targets, losses, dx, n, width, num_warps=warps)
        return [losses, dx]

    peers = {
        f"triton/{i}": partial(with_triton, *s)
        for i, s in enumerate([(32768, 32), (16384, 32), (32768, 16)])
    }
    return Case(
        arguments=[x, targets, losses, dx, rows, n],
        outputs=[losses, dx],
        expected=[loss, gradient.bfloat16()],
        tolerance=5e-3,
        least_bytes=2 * x.nbytes,
        peers={"liger": liger, **peers},
    )
