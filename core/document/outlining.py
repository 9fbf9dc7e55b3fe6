"""The objects that a contour is outlining now."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from core.document.gestures import Seed
from core.document.objects import ObjectInfo
from core.imaging.boxes import Patch, Plane


@dataclass(frozen=True, eq=False)
class Held:
    """An object as it was when the run took it up."""

    info: ObjectInfo | None  # None if the run makes it
    mask: Patch
    spared: Patch  # the part of its mask that the run is not about

    @property
    def nbytes(self) -> int:
        return self.mask.values.nbytes + self.spared.values.nbytes


@dataclass(frozen=True, eq=False)
class Outlining:
    """The objects are in the document like any other. This is what their run needs to go on."""

    seeds: tuple[Seed, ...] = ()  # each has the label of its object, or 0 for the background
    plane: Plane = Plane()  # the slice that they were last drawn in
    layer: int = 0
    held: Mapping[int, Held] = field(default_factory=dict)
    rivals: Mapping[int, Held] = field(default_factory=dict)  # neighbours that lost pixels to them
    is_written: bool = True  # the objects' masks have followed the last gesture
    step: int | None = None  # at which they did, if that was short of the run's end
