"""What is known about an object besides its pixels."""

from dataclasses import dataclass

from core.imaging.boxes import Region

# Okabe and Ito's colours, which colour-blind people can tell apart. Their yellow is left for the
# contour that is still moving.
PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00")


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


def new_object(label: int, region: Region) -> ObjectInfo:
    return ObjectInfo(f"Object {label}", PALETTE[(label - 1) % len(PALETTE)], region)
