"""How each library hands over its arrays and names its stream. None of them is imported here."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

# NumPy's DLPack lacks the types of ml_dtypes, which are passed as integers.
_NARROW_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")
# The kernel goes on the array's own stream, so there is nothing to wait for.
_NO_SYNCHRONISATION = -1


@dataclass(frozen=True)
class Adapter:
    """`export` gives a DLPack capsule, or one and the name of its real element type."""

    export: Callable[[Any], object]
    find_stream: Callable[[int], object] | None = None
    stream_attribute: str = ""
    reads_through_c: bool = True
    """Whether DLPack's C functions are used instead, if the type has them."""
    has_cupy_fields: bool = False
    """Whether a contiguous array's address can be read from its attributes."""


def _export_versioned(array: Any) -> object:
    """The producer orders its work before the default stream, where the kernel will go."""
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return array.__dlpack__()


def _export_numpy(array: Any) -> object:
    if array.dtype.name in _NARROW_FLOATS:
        return _export_versioned(array.view(f"u{array.itemsize}")), array.dtype.name
    return _export_versioned(array)


def _is_from(kind: type, module: str, name: str) -> bool:
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


def adapter_for(kind: type) -> Adapter:
    """Return the adapter for a type that has `__dlpack__`."""
    if _is_from(kind, "torch", "Tensor"):
        torch = sys.modules["torch"]
        return Adapter(torch.utils.dlpack.to_dlpack, torch.cuda.current_stream, "cuda_stream")
    if _is_from(kind, "cupy", "ndarray"):
        export = methodcaller("__dlpack__", stream=_NO_SYNCHRONISATION)
        find_stream = sys.modules["cupy"].cuda.get_current_stream
        return Adapter(export, find_stream, "ptr", has_cupy_fields=hasattr(kind, "_c_contiguous"))
    # Only a capsule says that an array is read-only.
    if _is_from(kind, "numpy", "ndarray"):
        return Adapter(_export_numpy, reads_through_c=False)
    return Adapter(_export_versioned, reads_through_c=False)


def stream_handle(stream: Any) -> int:
    """Return the cudaStream_t of a library's stream object."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
