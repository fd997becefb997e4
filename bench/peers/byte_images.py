"""3 x 3 filters from 8-bit pixels to 8-bit pixels, with a clamped border."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.harness.workload import DEVICE, Contender, Cost, Workload, mismatch_share, new_output


def _windows(image: Tensor) -> list[Tensor]:
    """Return the nine shifted images, row by row."""
    side = len(image)
    inside = torch.arange(-1, side + 1, device=image.device).clamp(0, side - 1)
    padded = image[inside][:, inside]
    return [padded[dy : dy + side, dx : dx + side] for dy in range(3) for dx in range(3)]


def _exact_sobel(image: Tensor) -> Tensor:
    at = _windows(image.short())
    across = at[2] + 2 * at[5] + at[8] - (at[0] + 2 * at[3] + at[6])
    down = at[6] + 2 * at[7] + at[8] - (at[0] + 2 * at[1] + at[2])
    return (across.abs() + down.abs()).clamp(max=255).to(torch.uint8)


def _exact_median(image: Tensor) -> Tensor:
    at = _windows(image)
    for end in range(8, 3, -1):
        for i in range(end):
            at[i], at[i + 1] = torch.minimum(at[i], at[i + 1]), torch.maximum(at[i], at[i + 1])
    return at[4]


def _cupy_sobel(image: Tensor) -> Tensor:
    import cupy  # Optional: only these contenders need it.
    from cupyx.scipy import ndimage

    across, down = (
        torch.from_dlpack(ndimage.sobel(cupy.asarray(image), axis, cupy.int16, mode="nearest"))
        for axis in (1, 0)
    )
    return across.abs_().add_(down.abs_()).clamp_(max=255).to(torch.uint8)


def _cupy_median(image: Tensor) -> Tensor:
    import cupy
    from cupyx.scipy import ndimage

    out = new_output(image.shape, image.dtype)
    ndimage.median_filter(cupy.asarray(image), 3, output=cupy.asarray(out), mode="nearest")
    return out


def _filter(name: str, side: int, exact: Callable[[Tensor], Tensor], cupy: Contender) -> Workload:
    return Workload(
        name=f"{name}_u8",
        # Steep edges saturate, which would hide faults.
        make_inputs=lambda: (
            torch.randint(96, 160, (side, side), dtype=torch.uint8, device=DEVICE),
        ),
        reference=exact,
        tolerance=0,
        cost=Cost(side**2, side**2),
        contenders={"cupy": cupy},
        error=mismatch_share,
    )


def workloads() -> list[Workload]:
    """Return this family at its benchmark sizes."""
    return [
        _filter("sobel", 8192, _exact_sobel, _cupy_sobel),
        _filter("median", 8192, _exact_median, _cupy_median),
    ]
