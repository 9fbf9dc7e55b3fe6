"""How each slice is turned on the screen: radiological convention, whatever the file's order."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from core.imaging.boxes import Plane
from core.imaging.image import Image

# The letters at the low and high end of each patient axis.
_LETTERS = ("RL", "AP", "IS")
# For each normal: the title, and the patient axes that run across and down, with their signs.
_ANATOMICAL = {
    2: ("Axial", (0, 1), (1, 1)),
    1: ("Coronal", (0, 1), (2, -1)),
    0: ("Sagittal", (1, 1), (2, -1)),
}


@dataclass(frozen=True)
class ViewOrientation:
    axis: int | None = None  # the array axis that is sliced
    title: str = ""
    transposed: bool = False  # the plane's rows run across the screen
    across: int = 1  # -1 where the index falls towards the right
    down: int = 1
    letters: str = ""  # left, right, top, bottom


def view_orientations(image: Image) -> list[ViewOrientation]:
    """One for each view of an image. The first is the plane in which it was acquired."""
    if image.direction is not None and not image.frames:
        return _anatomical(np.array(image.direction))
    if image.ndim == 2:
        return [ViewOrientation()]
    if image.frames:
        return [ViewOrientation(0, "Frame")]
    return [ViewOrientation(0, "XY"), ViewOrientation(1, "XZ"), ViewOrientation(2, "YZ")]


def nearest_patient_axes(direction: np.ndarray) -> tuple[int, ...]:
    """For each array axis, the patient's axis that it most nearly follows."""
    ndim = len(direction)
    return max(
        permutations(range(3), ndim), key=lambda order: abs(direction[range(ndim), order]).sum()
    )


def _anatomical(direction: np.ndarray) -> list[ViewOrientation]:
    ndim = len(direction)
    nearest = nearest_patient_axes(direction)
    found = []
    for axis in range(3) if ndim == 3 else [None]:
        in_plane = Plane(axis).project(range(ndim))
        by_patient_axis = {nearest[index]: index for index in in_plane}
        (normal,) = {0, 1, 2} - set(by_patient_axis)
        title, *ways = _ANATOMICAL[normal]
        across, down = (
            sign * (1 if direction[by_patient_axis[way], way] >= 0 else -1) for way, sign in ways
        )
        letters = "".join(_LETTERS[way][::sign] for way, sign in ways)
        transposed = by_patient_axis[ways[0][0]] == in_plane[0]
        found.append(ViewOrientation(axis, title, transposed, across, down, letters))
    return found
