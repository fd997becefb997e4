"""Finds two fields of PyTorch's tensors in memory, by comparing some with what they report.

Asking a tensor through Python takes a tenth of a microsecond for each question, which a call cannot
afford. The fields are only read, and only to learn that there is nothing to ask.
"""

import ctypes
from collections.abc import Iterator
from operator import indexOf
from typing import NamedTuple

import torch

_WORD_BYTES = 8
# Of a TensorImpl.
_MOST_BYTES = 256


class Fields(NamedTuple):
    implementation: int
    """The offset of the pointer to the TensorImpl, in the Python object."""
    keys: int
    """That of the dispatch keys, in the TensorImpl."""
    autograd: int
    """That of a pointer which is null unless autograd knows the tensor."""
    lazy_signs: int
    """The keys of a tensor that is conjugated or negated."""


def _words(address: int, size: int) -> Iterator[int]:
    """Each is read only when it is asked for, so a search ends within its object."""
    return (
        ctypes.c_uint64.from_address(at).value for at in range(address, address + size, _WORD_BYTES)
    )


def _keys(tensor: torch.Tensor) -> int:
    return torch._C._dispatch_keys(tensor).raw_repr()


def _locate() -> Fields | None:
    plain = torch.empty(1, dtype=torch.complex64, device="cpu")
    signed = torch._neg_view(plain.conj()).detach()
    implementation = indexOf(_words(id(plain), torch.Tensor.__basicsize__), plain._cdata)
    pairs = zip(*(_words(each._cdata, _MOST_BYTES) for each in (plain, signed)), strict=True)
    keys = indexOf(pairs, (_keys(plain), _keys(signed)))
    before = list(_words(plain._cdata, keys * _WORD_BYTES))
    after = list(_words(plain.requires_grad_()._cdata, keys * _WORD_BYTES))
    [autograd] = [index for index, word in enumerate(before) if word == 0 and after[index] != 0]
    signs = _keys(plain) ^ _keys(signed)
    offsets = (index * _WORD_BYTES for index in (implementation, keys, autograd))
    return Fields._make((*offsets, signs)) if signs.bit_count() == 2 else None


def find_fields() -> Fields | None:
    """Return None for a PyTorch that is laid out otherwise. Every call then asks."""
    try:
        with (
            torch._C.DisableTorchFunction(),
            torch._C._DisableTorchDispatch(),
            torch._C._DisableFuncTorch(),
            torch.inference_mode(False),
        ):
            return _locate()
    except (AttributeError, RuntimeError, ValueError):
        return None
