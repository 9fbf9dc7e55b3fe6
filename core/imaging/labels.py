"""What counts as a label image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.errors import InputError

MAX_OBJECTS = 65_535


def as_labels(
    given: Any, shape: Sequence[int] | None = None, limit: float = MAX_OBJECTS
) -> np.ndarray:
    """Unsigned whole numbers up to `limit`, with 0 for the background. Not always a copy."""
    try:
        labels = np.asarray(given)
    except ValueError:
        raise InputError("Labels must form a regular array.") from None
    if labels.dtype.kind not in "buif" or labels.size == 0:
        raise InputError("Labels must be an array of whole numbers.")
    if shape is not None and labels.shape != tuple(shape):
        raise InputError(f"The labels have shape {labels.shape}, and the image {tuple(shape)}.")
    if labels.dtype in (bool, np.uint8, np.uint16):
        return labels.view(np.uint8) if labels.dtype == bool else labels
    low, high = labels.min(), labels.max()
    if not 0 <= low <= high <= limit:
        allowed = f"whole numbers from 0 to {limit:,}"
        raise InputError(f"Labels must be {allowed}, not {low:g} to {high:g}.")
    whole = labels.astype(np.uint16 if high <= MAX_OBJECTS else np.int64)
    if labels.dtype.kind == "f" and (whole != labels).any():
        raise InputError("Labels must be whole numbers, and these have fractions.")
    return whole
