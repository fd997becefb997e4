"""Kernels as JAX's foreign functions, which `jax.jit` can hold."""

import ctypes
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from tile2cu._arguments import without_keywords
from tile2cu._cache import cache_folder, digest
from tile2cu._errors import BuildError
from tile2cu._native import Kernel

_HANDLER = Path(__file__).with_name("xla_handler.cpp")
# Each array is packed with an address that tells which it is.
_PLACE_BITS = 40


def _build_handler() -> Path:
    sources = [_HANDLER.read_text(), _HANDLER.with_name("library_format.h").read_text()]
    library = cache_folder() / f"xla_handler-{digest([jax.__version__, sources])}.so"
    if library.exists():
        return library
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tile2cu-", dir=library.parent) as scratch:
        partial = Path(scratch, library.name)
        command = [os.environ.get("CXX") or "c++", "-std=c++20", "-O1", "-shared", "-fPIC", "-w"]
        command += [f"-I{jax.ffi.include_dir()}", str(_HANDLER), "-o", str(partial)]
        try:
            subprocess.run(command, capture_output=True, text=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            reason = getattr(error, "stderr", error)
            raise BuildError(
                f"cannot compile the handler for JAX with {command[0]}: {reason}"
            ) from None
        partial.replace(library)
    return library


@cache
def _target(is_for_gpu: bool) -> str:
    name, platform = ("tile2cu_on_gpu", "CUDA") if is_for_gpu else ("tile2cu_on_cpu", "cpu")
    handler = getattr(ctypes.CDLL(str(_build_handler())), name)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler), platform=platform)
    return name


def _stand_in(array: Any, place: int) -> Any:
    """Return an array of that shape and type, whose elements must not be touched."""
    dtype = np.dtype(array.dtype)
    memory = {"data": ((place + 1) << _PLACE_BITS, False), "typestr": f"V{dtype.itemsize}"}
    described = SimpleNamespace(__array_interface__=memory | {"shape": array.shape, "version": 3})
    return np.asarray(described).view(dtype)


def call(kernel: Kernel, *values: Any, **named: Any) -> Any:
    """Return the arrays that the kernel writes, in the order of its parameters; one alone as it is.

    For a new array, pass a `jax.ShapeDtypeStruct`. An array that the kernel updates stays as it is,
    and its new values are returned. Numbers are fixed when the call is traced.
    """
    values, _ = without_keywords(kernel.description, values, named)
    leaves, tree = jax.tree.flatten(values)
    kinds = (jax.Array, jax.ShapeDtypeStruct, np.ndarray)
    stand_ins = [
        _stand_in(leaf, place) if isinstance(leaf, kinds) else leaf
        for place, leaf in enumerate(leaves)
    ]
    entry, is_for_gpu, grid, packed, regions = kernel.pack(jax.tree.unflatten(tree, stand_ins))
    uses = [
        (offset, leaves[round(begin / 2**_PLACE_BITS) - 1], is_written)
        for offset, begin, is_written in regions
    ]

    results: list[Any] = []
    inputs, aliases, places = [], {}, []
    for _, array, is_written in uses:
        if not isinstance(array, jax.ShapeDtypeStruct):
            inputs.append(array)
            if is_written:
                aliases[len(inputs) - 1] = len(results)
        elif not is_written:
            raise TypeError(
                f"{kernel.name}: a ShapeDtypeStruct is given for an array that it only reads"
            )
        if is_written:
            results.append(jax.ShapeDtypeStruct(array.shape, array.dtype))
        places.append(len(results if is_written else inputs) - 1)
    pointers = [
        (offset, place + len(inputs) * is_written)
        for (offset, _, is_written), place in zip(uses, places, strict=True)
    ]
    outputs = jax.ffi.ffi_call(
        _target(is_for_gpu), results, vmap_method="sequential", input_output_aliases=aliases
    )(
        *inputs,
        entry=np.uint64(entry),
        grid=np.array(grid, np.int64),
        packed=np.frombuffer(packed, np.uint8),
        pointers=np.array(pointers, np.int64).reshape(-1),
    )
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
