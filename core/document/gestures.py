"""What the user draws. A gesture seeds a contour, and its object keeps it afterwards."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.imaging.boxes import Patch, Plane

MARKS = ("click", "stroke")
CHOICES = 3  # the outlines that a click offers
# Kinds that objects keep, and that no contour starts from.
BRUSH = "brush"  # a path of the brush, the eraser or the lasso
SCISSORS = "scissors"  # the eye of the 3D view, and then a loop that it saw a cut through
SLICE = "slice"  # a slice that has been outlined by itself, or put right


@dataclass(frozen=True, eq=False)
class Seed:
    """One gesture. Seeds with one label make one object, and label 0 marks background."""

    kind: str
    points: np.ndarray  # (count, axes); empty for a mask
    label: int = 1
    radius: float | None = None  # of a click or stroke, in pixels of the finest axis
    mask: Patch | None = None
    # With "depth": "auto", the axis of the one slice that it is drawn in. It stands for the whole.
    axis: int | None = None
    refine: bool = True  # False: a shape is kept as drawn. So is a mask by `auto`, but for marks
    choice: int = 0  # which of the outlines that a click offers, the likeliest first

    def to_json(self, keep_arrays: bool = False) -> dict[str, Any]:
        entry: dict[str, Any] = {"kind": self.kind, "label": self.label}
        if self.mask is None:
            entry["points"] = self.points.tolist()
        else:
            entry["origin"] = list(self.mask.origin)
            values = self.mask.values
            entry["mask"] = values if keep_arrays else values.view(np.uint8).tolist()
        if self.axis is not None:
            entry |= {"depth": "auto", "axis": self.axis}
        if not self.refine:
            entry["refine"] = False
        if self.choice:
            entry["choice"] = self.choice
        return entry if self.radius is None else {**entry, "radius": self.radius}

    @property
    def plane(self) -> Plane:
        """The slice that a seed with automatic depth is drawn in."""
        if self.axis is None:
            return Plane()
        corner = self.points.mean(axis=0) if self.mask is None else self.mask.origin
        return Plane(self.axis, round(corner[self.axis]))

    def section(self, plane: Plane) -> "Seed | None":
        """The 2D seed that this one makes in a slice, if it touches the slice."""
        if plane.axis is None:
            return self
        if self.mask is not None:
            cut = self.mask.section(plane)
            return (
                replace(mask_seed(cut, self.label), refine=self.refine)
                if cut.values.any()
                else None
            )
        depths = self.points[:, plane.axis]
        if not depths.min() - 0.5 <= plane.index <= depths.max() + 0.5:
            return None
        return replace(self, points=np.delete(self.points, plane.axis, axis=1), axis=None)


def mask_seed(mask: Patch, label: int = 1) -> Seed:
    trimmed = mask.trimmed()
    inside = Patch(trimmed.origin, trimmed.values != 0)
    return Seed("mask", np.empty((0, len(mask.origin))), label, mask=inside)


def slice_gesture(plane: Plane) -> Seed:
    return Seed(SLICE, plane.lift(np.zeros((1, 2))), axis=plane.axis)


def settled_slices(gestures: Iterable[Seed]) -> list[Plane]:
    """Those in which a person has said exactly where the object is."""
    exact = (g for g in gestures if g.axis is not None and g.kind in (SLICE, "polygon"))
    return list(dict.fromkeys(gesture.plane for gesture in exact))
