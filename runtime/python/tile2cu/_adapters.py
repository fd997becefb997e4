"""How each library hands over its arrays and names its stream. None of them is imported here."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tile2cu import _gpu

# NumPy's DLPack lacks the types of ml_dtypes, which are passed as integers.
_NARROW_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn")
# Their capsules do not say so.
_IMMUTABLE = (("jax", "Array"), ("tensorflow", "Tensor"), ("pyarrow", "Array"))
# DLPack's numbers for two streams, and for the memory that has streams: device and managed.
_NO_SYNCHRONISATION, _DEFAULT_STREAM = -1, 1
_CUDA_DEVICES = (2, 13)


class Exported(NamedTuple):
    capsule: object
    number: str | None = None
    """The element type, if it is not the capsule's."""
    is_read_only: bool = False


@dataclass(frozen=True)
class Streams:
    """Of a library that has a current stream."""

    find: Callable[[int], object]
    """Takes a device."""
    attribute: str
    """Of a stream, for its handle."""
    wait: Callable[[Any, int], object]
    """Makes a stream wait for the current one of an array's device."""

    def order(self, array: Any, current: int, stream: int) -> None:
        # Work inside a graph and work outside it cannot wait for each other.
        if not _gpu.is_capturing(current) and not _gpu.is_capturing(stream):
            self.wait(array, stream)


@dataclass(frozen=True)
class Adapter:
    export: Callable[[Any, int | None], Exported]
    """Takes an array, and the kernel's stream if it runs on a GPU."""
    streams: Streams | None = None
    """Without them, `export` puts the array's pending work before that stream."""
    reads_through_c: bool = False
    """Whether DLPack's C functions are used instead, if the type has them."""
    has_cupy_fields: bool = False
    """Whether a contiguous array's address can be read from its attributes."""
    is_tensor: bool = False
    may_be_wrapper: bool = False
    """Whether the tensor has operations of its own, and so perhaps no memory."""


def _is_from(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _is_immutable(array: Any) -> bool:
    if any(_is_from(type(array), *named) for named in _IMMUTABLE):
        return True
    interfaces = ("__cuda_array_interface__", "__array_interface__")
    memories = (getattr(array, name, {}).get("data") for name in interfaces)
    return any(isinstance(memory, tuple) and memory[1] for memory in memories)


def _export_any(array: Any, stream: int | None) -> Exported:
    has_stream = stream is not None and array.__dlpack_device__()[0] in _CUDA_DEVICES
    named = {"stream": stream or _DEFAULT_STREAM} if has_stream else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **named)
    except TypeError:
        capsule = array.__dlpack__(**named)
    return Exported(capsule, is_read_only=_is_immutable(array))


def _export_numpy(array: Any, _: int | None) -> Exported:
    number = array.dtype.name if array.dtype.name in _NARROW_FLOATS else None
    plain = array.view(f"u{array.itemsize}") if number else array
    try:
        return Exported(plain.__dlpack__(max_version=(1, 0)), number)
    except TypeError:
        return Exported(plain.__dlpack__(), number)


def _export_cupy(array: Any, _: int | None) -> Exported:
    return Exported(array.__dlpack__(stream=_NO_SYNCHRONISATION))


def _wait_for_cupy(array: Any, stream: int) -> None:
    with array.device:
        array.__dlpack__(stream=stream or _DEFAULT_STREAM)


def adapter_for(kind: type) -> Adapter:
    """Return the adapter for a type that has `__dlpack__`."""
    if _is_from(kind, "torch", "Tensor"):
        from tile2cu import _tensors

        return _tensors.adapter_for(kind)
    if _is_from(kind, "cupy", "ndarray"):
        streams = Streams(sys.modules["cupy"].cuda.get_current_stream, "ptr", _wait_for_cupy)
        return Adapter(_export_cupy, streams, has_cupy_fields=hasattr(kind, "_c_contiguous"))
    return Adapter(_export_numpy if _is_from(kind, "numpy", "ndarray") else _export_any)


def stream_handle(stream: Any) -> int:
    """Return the cudaStream_t of a library's stream object."""
    if type(handle := plain_number(stream)) is int and handle >= 0:
        return handle
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")


def plain_number(value: Any) -> Any:
    """Return Python's own number for NumPy's or ml_dtypes', and anything else as it is."""
    # This way torch.compile need not look further.
    if isinstance(value, (int, float)):
        return value
    numpy = sys.modules.get("numpy")
    return value.item() if numpy and isinstance(value, numpy.generic) else value
