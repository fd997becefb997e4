"""The 7 x 7 depthwise convolution of a ConvNeXt block."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def convolve(images: Tensor, filters: Tensor) -> Tensor:
    """Return the NHWC result, for filters in PyTorch's order."""
    return torch.conv2d(
        images.permute(0, 3, 1, 2), filters, padding=3, groups=len(filters)
    ).permute(0, 2, 3, 1)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch, height, width, channels = (128, 56, 56, 128) if device == "cuda" else (2, 11, 13, 72)
    images = torch.randn(batch, height, width, channels, device=device).half()
    filters = (torch.randn(7, 7, channels, device=device) / 7).half()
    reordered = filters.permute(2, 0, 1)[:, None].contiguous(memory_format=torch.channels_last)
    out = torch.empty_like(images)

    def by_hand() -> Tensor:
        launch(
            PEER,
            "depthwise",
            (width // 14, height // 4, batch),
            (128,),
            images,
            filters,
            out,
            height,
            width,
        )
        return out

    return Case(
        arguments=[images, filters, out, batch, height, width, channels],
        outputs=[out],
        expected=[convolve(images.float(), reordered.float())],
        tolerance=1e-3,
        least_bytes=2 * images.nbytes,
        operations=98 * images.numel(),
        peers={"cuda": by_hand, "cudnn": lambda: convolve(images, reordered)},
    )
