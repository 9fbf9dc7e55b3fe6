"""What the axes of a stored array are, as one letter for each."""

from collections.abc import Sequence
from itertools import permutations

from core.errors import InputError

AXIS_NAMES = {"T": "time", "Z": "slices", "C": "channels", "S": "colour", "Y": "y", "X": "x"}
_FEW = 4  # an unnamed axis this short is more likely channels than slices
_MAX_TRAILING_CHANNELS = 64


def guess_axes(shape: Sequence[int], samples_at: int | None = None) -> str:
    """For an array saved with no names. `samples_at` is the axis that was stored as colour."""
    *leading, rows, columns = shape
    if leading:
        side = min(leading[-1], rows)
        is_short = columns <= _FEW < side or 4 * columns <= min(side, 4 * _MAX_TRAILING_CHANNELS)
        if samples_at == len(shape) - 1 or is_short:
            return "TZ".rjust(len(shape), "T")[len(shape) - len(leading) + 1 :] + "YXC"
    letters = list("TZ".rjust(len(shape), "T")[2:]) if leading else []
    if samples_at is not None and shape[samples_at] <= _FEW:
        channel = samples_at
    elif len(leading) > 1 and min(leading[-2:]) <= _FEW:
        channel = len(leading) - (1 if leading[-1] <= leading[-2] else 2)
    else:
        return "".join(letters) + "YX"
    return "".join([*letters[1:][:channel], "C", *letters[1:][channel:]]) + "YX"


def checked_axes(given: object, shape: Sequence[int]) -> str:
    axes = given.strip().upper() if isinstance(given, str) else ""
    is_known = set("YX") <= set(axes) <= set(AXIS_NAMES)
    if not is_known or not len(set(axes)) == len(axes) == len(shape):
        raise InputError(
            f"its array has shape {tuple(shape)}, so the axes must be {len(shape)} different "
            f"letters of T, Z, C, S, Y and X, such as {'TZCYX'[-len(shape) :]}, not {given!r:.40}."
        )
    if "S" in axes and shape[axes.index("S")] not in (3, 4):
        raise InputError(f"a colour axis (S) has 3 or 4 values, not {shape[axes.index('S')]}.")
    return axes


def plausible_axes(shape: Sequence[int]) -> list[str]:
    """The readings to offer a user."""
    count = len(shape) - 2
    readings = ["".join(first) + "YX" for first in permutations("ZCT", count)]
    if count and shape[-1] <= max(_MAX_TRAILING_CHANNELS, min(shape)):
        for last in "CZT":
            others = permutations("ZCT".replace(last, ""), count - 1)
            readings += ["".join(first) + "YX" + last for first in others]
    colour = [axes for axes in readings if "C" in axes and shape[axes.index("C")] == 3]
    return readings + [axes.replace("C", "S") for axes in colour]


def describe_axes(axes: str, shape: Sequence[int]) -> str:
    sizes = dict(zip(axes, shape, strict=True))
    nouns = {"T": "time points", "Z": "slices", "C": "channels"}
    parts = [
        "RGB colour" if axis == "S" else f"{size} {nouns[axis]}"
        for axis, size in sizes.items()
        if axis not in "YX"
    ]
    return ", ".join([*parts, f"{sizes['Y']} × {sizes['X']} pixels"])
