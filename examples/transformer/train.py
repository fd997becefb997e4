"""Trains a small transformer with tile kernels and with plain PyTorch, and compares the losses.

python3 -m examples.transformer.train
torchrun --nproc-per-node 2 -m examples.transformer.train

Without a GPU the model is tiny, and the kernels run on the emulator.
"""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn

import tile2cu
from examples.transformer.layers import EXPORTS, SOURCE, Plain, Tiles

# Relative, of a loss and of the norm of a weight's gradient. Both models round to bf16.
TOLERANCE, GRADIENT_TOLERANCE = 0.01, 0.03


@dataclass(frozen=True)
class Size:
    width: int = 1024
    head: int = 128
    depth: int = 4
    classes: int = 32768
    batch: int = 16
    length: int = 1024
    rate: float = 1e-4


TINY = Size(width=64, head=32, depth=1, classes=40, batch=2, length=24, rate=1e-3)


def _weight(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * 0.02)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.out = _weight(3 * width, width), _weight(width, width)
        self.up, self.down = _weight(4 * width, width), _weight(width, 4 * width)
        self.gains = nn.ParameterList(torch.ones(width) for _ in range(2))

    def forward(self, layers: Plain | Tiles, x: Tensor, update: Tensor) -> tuple[Tensor, Tensor]:
        """The weights are floats, and all else is bf16."""
        x, normed = layers.add_and_norm(x, update, self.gains[0])
        update = layers.attention(normed @ self.qkv.bfloat16().T) @ self.out.bfloat16().T
        x, normed = layers.add_and_norm(x, update, self.gains[1])
        return x, layers.feed_forward(normed, self.up.bfloat16(), self.down.bfloat16())


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: Plain | Tiles, size: Size) -> None:
        super().__init__()
        self.layers = layers
        self.words, self.places = (
            _weight(size.classes, size.width),
            _weight(size.length, size.width),
        )
        self.blocks = nn.ModuleList(Block(size.width) for _ in range(size.depth))
        self.gain, self.classes = (
            nn.Parameter(torch.ones(size.width)),
            _weight(size.classes, size.width),
        )

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = nn.functional.embedding(tokens, self.words).bfloat16()
        update = self.places.bfloat16().expand_as(x)
        for block in self.blocks:
            x, update = block(self.layers, x, update)
        _, normed = self.layers.add_and_norm(x, update, self.gain)
        logits = normed.flatten(0, 1) @ self.classes.bfloat16().T
        return self.layers.losses(logits, targets.flatten()).mean()


def _model(layers: Plain | Tiles, size: Size, device: str) -> Transformer:
    torch.manual_seed(0)
    with torch.device(device):
        return Transformer(layers, size)


def gradient_error(ours: Tiles, plain: Plain, size: Size, device: str) -> float:
    """Return the largest relative difference between the two models' first gradients."""
    models = [_model(layers, size, device) for layers in (ours, plain)]
    tokens, targets = torch.randint(size.classes, (2, size.batch, size.length), device=device)
    gradients = [torch.autograd.grad(each(tokens, targets), each.parameters()) for each in models]
    errors = [(own - other).norm() / other.norm() for own, other in zip(*gradients, strict=True)]
    return float(torch.stack(errors).max())


def trainer(
    layers: Plain | Tiles, size: Size, device: str, backend: str = "inductor"
) -> Callable[[], Tensor]:
    """Return a function that takes one step, and gives its loss. The model learns to count."""
    model = _model(layers, size, device)
    optimiser = layers.optimiser(model.parameters(), size.rate)
    compiled = torch.compile(model, backend=backend, fullgraph=True)
    rank = 0
    if distributed.is_initialized():
        compiled, rank = nn.parallel.DistributedDataParallel(compiled), distributed.get_rank()
    generator = torch.Generator(device).manual_seed(rank)
    places = torch.arange(size.length, device=device)

    def step() -> Tensor:
        starts = torch.randint(size.classes, (size.batch, 1), generator=generator, device=device)
        loss = compiled((starts + places) % size.classes, (starts + places + 1) % size.classes)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.detach()

    return step


def main() -> int:
    """Return 1 if the two models disagree, or the loss does not fall."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    options = parser.parse_args()
    has_gpu = torch.cuda.is_available()
    size, device = (Size(), "cuda") if has_gpu else (TINY, "cpu")
    rank = int(os.environ.get("RANK", "0"))
    if "RANK" in os.environ:
        if has_gpu:
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if has_gpu else "gloo")
        # The others then find the library in the cache.
        if rank > 0:
            distributed.barrier()
    kernels = tile2cu.load(SOURCE, EXPORTS, defines={"WIDTH": size.width, "HEAD": size.head})
    if distributed.is_initialized() and rank == 0:
        distributed.barrier()

    kinds = Tiles(kernels, size.head), Plain(size.head)
    error = gradient_error(*kinds, size, device)
    steps = [trainer(layers, size, device, options.backend) for layers in kinds]
    losses = torch.stack([torch.stack([step() for step in steps]) for _ in range(options.steps)])
    if distributed.is_initialized():
        distributed.all_reduce(losses)
        losses /= distributed.get_world_size()
        distributed.destroy_process_group()
    ours, plain = losses.cpu().T
    is_right = torch.allclose(ours, plain, rtol=TOLERANCE, atol=0) and ours[-1] < ours[0]
    is_right = is_right and error <= GRADIENT_TOLERANCE
    if rank == 0:
        print(f"the first gradients differ by up to {error:.2%}")
        for number, (own, other) in enumerate(losses.tolist(), 1):
            print(f"step {number:3}: loss {own:.4f} with tile kernels, {other:.4f} with PyTorch")
        print("PASS" if is_right else "FAIL", "transformer")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
