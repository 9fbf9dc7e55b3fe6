"""Trees of plain JSON with arrays for leaves, stored as one text and a .npy for each array."""

import json
import math
import re
from collections.abc import Callable
from functools import cache
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from core.errors import InputError
from core.formats.files import MAX_JSON_BYTES

_KEY = "$array"
_ARRAY_NAME = re.compile(r"arrays/[0-9]+\.npy")
_PLAIN_KINDS = "buifUMm"  # numbers, text and times: nothing that needs a pickle


def array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def tree_to_text(tree: Any, store: Callable[[np.ndarray], str]) -> bytes:
    """`store` takes each array, and returns the name that it will be found under."""

    def plain(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray) and leaf.dtype.kind in _PLAIN_KINDS:
            return {_KEY: store(leaf)}
        if isinstance(leaf, np.ndarray | np.generic):
            return leaf.tolist()
        raise TypeError(f"A snapshot cannot hold a {type(leaf).__name__}.")

    # In pieces, because one call to `dumps` would keep the window's thread waiting.
    text = "".join(json.JSONEncoder(default=plain).iterencode(tree)).encode()
    if len(text) > MAX_JSON_BYTES:
        raise InputError(f"The work holds more than {MAX_JSON_BYTES // 2**20} MB of text.")
    return text


def tree_from_text(text: bytes, fetch: Callable[[str], np.ndarray]) -> Any:
    fetch = cache(fetch)

    def resolved(entry: dict[str, Any]) -> Any:
        name = entry.get(_KEY) if len(entry) == 1 else None
        return fetch(name) if isinstance(name, str) and _ARRAY_NAME.fullmatch(name) else entry

    return json.loads(text, object_hook=resolved)


def write_array(stream: IO[bytes], array: np.ndarray) -> None:
    npy.write_array(stream, array, (1, 0), allow_pickle=False)


def read_array(stream: IO[bytes], size: int) -> np.ndarray:
    """The array in a stream of `size` bytes. Its header is checked before memory is spent on it."""
    npy.read_magic(stream)
    shape, _, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in _PLAIN_KINDS or not dtype.itemsize:
        raise ValueError("an array holds neither numbers nor text")
    if stream.tell() + math.prod(shape) * dtype.itemsize != size:
        raise ValueError("an array has the wrong size")
    stream.seek(0)
    return np.asarray(npy.read_array(stream, allow_pickle=False), order="C")
