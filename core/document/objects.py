"""What is known about an object besides its pixels."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass

from core.document.gestures import Seed
from core.imaging.boxes import Region

# First Okabe and Ito's colours, which colour-blind people can tell apart, then others far from
# them. Yellow is left for the contour that is still moving.
PALETTE = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00"),
    *("#9467f0", "#8fd744", "#e6194b", "#30e3d0", "#9a6324", "#f032e6"),
    *("#ffb3a7", "#4b4bff", "#7f8c1a", "#c9b8ff", "#a01c5a", "#aaffc3"),
)
_GOLDEN_RATIO = 0.618034


@dataclass(frozen=True)
class ObjectInfo:
    name: str
    colour: str
    region: Region  # holds all its pixels, and may be larger than they need
    category: str = ""  # its class
    visible: bool = True
    locked: bool = False
    predicted: bool = False  # a model gave it its class, so no model should learn from it
    parent: int = 0  # in a film, the label of the object that divided into this one
    is_mended: bool = False  # a person has put its track right, so linking afresh spares it
    # What ties it to a label in any table: that label's key, or, if it came from a mask and is not
    # listed yet, "number" or "colour".
    identity: str = ""
    layer: int = 0  # objects of one layer share out the pixels, and layers overlap
    is_found: bool = False  # a method made it, so a neighbour may win back what it leaked into
    gestures: tuple[Seed, ...] = ()  # that made it, with label 1 for it and 0 against it


def colour_of(label: int) -> str:
    if label <= len(PALETTE):
        return PALETTE[label - 1]
    hue = 0.22 + 0.88 * (label * _GOLDEN_RATIO % 1)  # from green round to orange
    levels = hsv_to_rgb(hue % 1, 0.9 - 0.2 * (label % 3), 1 - 0.2 * (label % 2))
    return "#" + bytes(round(255 * level) for level in levels).hex()


def default_name(label: int) -> str:
    return f"Object {label}"


def new_object(label: int, region: Region, layer: int = 0) -> ObjectInfo:
    return ObjectInfo(default_name(label), colour_of(label), region, layer=layer)
