"""What PyTorch's tensors need beyond DLPack: which ones hold their numbers, and autograd."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from tile2cu._adapters import Adapter, Exported, Streams
from tile2cu._tensor_fields import find_fields

# For the native module, which cannot afford the wrapper of the last.
FIELDS = find_fields()
is_grad_enabled = torch.is_grad_enabled
increment_versions = torch._C._increment_version

try:
    increment_versions(())
except (TypeError, RuntimeError):  # Before PyTorch 2.5 it takes one tensor.

    def increment_versions(tensors: Sequence[torch.Tensor]) -> None:
        for tensor in tensors:
            if not tensor.is_inference():
                torch._C._increment_version(tensor)


def _export(tensor: torch.Tensor, _: int | None) -> Exported:
    return Exported(torch.utils.dlpack.to_dlpack(tensor))


def _wait(tensor: torch.Tensor, stream: int) -> None:
    cuda, device = torch.cuda, tensor.device
    waiting = cuda.ExternalStream(stream, device) if stream else cuda.default_stream(device)
    waiting.wait_stream(cuda.current_stream(device))


_STREAMS = Streams(torch.cuda.current_stream, "cuda_stream", _wait)


def adapter_for(kind: Any) -> Adapter:
    is_special = kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return Adapter(
        _export, _STREAMS, reads_through_c=True, is_tensor=True, may_be_wrapper=is_special
    )


def _lacks_memory(tensor: torch.Tensor) -> bool:
    try:
        storage = tensor.untyped_storage()
        if storage.device.type == "meta":
            return True
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        last = tensor.storage_offset() + sum((length - 1) * stride for length, stride in steps)
        is_short = storage.nbytes() <= last * tensor.element_size()
        return tensor.numel() > 0 and (is_short or storage.data_ptr() == 0)
    except RuntimeError:
        return True


def complaint_about(tensor: torch.Tensor) -> str | None:
    """Return why a kernel would not find the tensor's numbers at its address, if it would not."""
    if tensor.is_nested:
        return "is a nested tensor; pass its values and its offsets"
    if tensor.layout != torch.strided:
        return f"has the layout {tensor.layout}; pass tensor.to_dense(), or its parts"
    if tensor.is_quantized:
        return "is quantized; pass tensor.int_repr() or tensor.dequantize()"
    if _lacks_memory(tensor):
        return (
            "has no memory for its elements: it is a meta or fake tensor, wraps others, or its "
            "storage was freed; pass the tensor that holds them, or use tile2cu.torch.operator"
        )
    if tensor.is_conj():
        return "is conjugated lazily, so its memory has other signs; pass tensor.resolve_conj()"
    if tensor.is_neg():
        return "is negated lazily, so its memory has other signs; pass tensor.resolve_neg()"
    return None


def _no_gradient(kernel: str) -> RuntimeError:
    return RuntimeError(
        f"{kernel}: a kernel has no gradient; call it in a torch.autograd.Function that gives one, "
        "or detach its arguments"
    )


# An operator, so that a compiled backward pass raises when it runs, and not when it is traced.
@torch.library.custom_op(
    "tile2cu::missing_gradient", mutates_args=(), schema="(Tensor gradient, str kernel) -> Tensor"
)
def _missing_gradient(gradient: torch.Tensor, kernel: str) -> torch.Tensor:
    raise _no_gradient(kernel)


_missing_gradient.register_fake(lambda gradient, _: gradient.new_empty(()))


class _WrittenByKernel(torch.autograd.Function):  # type: ignore[misc]
    """Makes a tensor depend on the kernel's arguments, by a step that cannot be differentiated."""

    @staticmethod
    def forward(context: Any, written: torch.Tensor, kernel: str, *others: torch.Tensor) -> Any:
        context.kernel = kernel
        context.shapes = [tensor.shape for tensor in (written, *others)]
        context.options = [(tensor.device, tensor.dtype) for tensor in (written, *others)]
        context.mark_dirty(written)
        return written

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> Any:
        missing = _missing_gradient(gradient, context.kernel)
        first, *others = (
            missing.to(*options).expand(shape)
            for shape, options in zip(context.shapes, context.options, strict=True)
        )
        return first, None, *others


def _is_parameter(tensor: torch.Tensor) -> bool:
    whole = tensor if tensor._base is None else tensor._base
    return any(each.requires_grad and each.is_leaf for each in (tensor, whole))


def record_writes(
    kernel: str, written: Sequence[torch.Tensor], read: Sequence[torch.Tensor]
) -> None:
    """Make a backward pass through what the kernel writes raise."""
    tangents = (forward_ad.unpack_dual(tensor).tangent for tensor in (*written, *read))
    if written and forward_ad._current_level >= 0 and any(each is not None for each in tangents):
        raise _no_gradient(kernel)
    if not torch.is_grad_enabled():
        return
    sources = [tensor for tensor in (*written, *read) if tensor.requires_grad]
    # A leaf has no history. Its new values are a fresh start, unless they need a gradient.
    inputs = [tensor for tensor in sources if all(tensor is not each for each in written)]
    if inputs and any(map(_is_parameter, written)):
        raise RuntimeError(
            f"{kernel}: a leaf that requires grad is written from a tensor that requires grad; "
            "call the kernel under torch.no_grad(), or declare the leaf's elements const"
        )
    for tensor in written if sources else ():
        if (tensor.is_floating_point() or tensor.is_complex()) and not _is_parameter(tensor):
            others = (source for source in sources if source is not tensor)
            _WrittenByKernel.apply(tensor, kernel, *others)
