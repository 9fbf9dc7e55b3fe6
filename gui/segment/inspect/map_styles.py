"""The title and the colours of each map."""

from functools import cache

import numpy as np
import pyqtgraph as pg

TITLES = {
    "blurred": "Blurred image",
    "energy": "External energy",
    "edges": "Edge indicator g",
    "balloon": "Pressure",
    "fitted": "Fitted image",
    "probability": "Probability of object",
    "phi": "Level set function φ",
}
_GREYS = ("#000000", "#ffffff")
_BLUES = ("#06122b", "#17509b", "#5b9bd5", "#c3d9ee")  # with no yellow, which is the contour's
_SIGNED = ("#2166ac", "#e4e6ea", "#c4501b")
_COLOUR_MAPS = {"energy": _BLUES, "probability": _BLUES, "phi": _SIGNED, "balloon": _SIGNED}


@cache
def colour_table(name: str) -> np.ndarray:
    """(256, 3) bytes."""
    table = pg.ColorMap(None, _COLOUR_MAPS.get(name, _GREYS)).getLookupTable(nPts=256)
    return np.ascontiguousarray(table[:, :3])
