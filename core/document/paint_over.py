"""Which accepted objects a new outline or the brush may take pixels from."""

from collections.abc import Collection

import numpy as np

from core.document.document import Document

# Or else the number of the one label that may be painted over.
AUTOMATIC, NOTHING, EVERYTHING = "automatic", "nothing", "all"
PaintOver = str | int
_INSIDE = 0.75  # the share of a gesture that lies on an object which it is inside


def under_brush(document: Document, choice: PaintOver) -> list[int]:
    """Locked and hidden objects are never among them."""
    if choice == NOTHING:
        return []
    return document.editable([choice] if isinstance(choice, int) else document.objects)


def under_outline(
    document: Document, choice: PaintOver, points: Collection[np.ndarray] = ()
) -> list[int]:
    """Left automatic, an outline enters only an object that it was begun inside.

    `points` holds a sample of the places that each gesture covers.
    """
    if choice != AUTOMATIC:
        return under_brush(document, choice)
    hosts = []
    for sample in points:
        places = np.clip(np.round(sample).astype(int), 0, np.array(document.labels.shape) - 1)
        counts = np.bincount(document.labels[tuple(places.T)])
        hosts += [int(counts.argmax())] * bool(counts.max() >= _INSIDE * len(places))
    return document.editable(hosts)
