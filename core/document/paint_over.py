"""Which accepted objects a new outline or the brush may take pixels from."""

from collections.abc import Collection

import numpy as np

from core.document.document import Document
from core.imaging.boxes import origin_of, shape_of

# Or else the number of the one label that may be painted over.
AUTOMATIC, NOTHING, EVERYTHING = "automatic", "nothing", "all"
PaintOver = str | int
_INSIDE = 0.6  # the share of a gesture's middle that lies on the object which it is inside
_SURROUNDED = 0.8  # the share of an object that lies within a gesture which goes round it
_SAMPLES_ACROSS = 48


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
    return document.editable(_host(document, sample) for sample in points)


def _host(document: Document, sample: np.ndarray) -> int:
    """The object under a gesture's middle, unless the gesture goes round it, as for a ring."""
    places = np.clip(np.round(sample).astype(int), 0, np.array(document.labels.shape) - 1)
    low, high = places.min(axis=0), places.max(axis=0)
    middle = places[(np.abs(places - (low + high) / 2) <= (high - low) / 4 + 1).all(axis=1)]
    counts = np.bincount(document.labels[tuple((middle if len(middle) else places).T)])
    label = int(counts.argmax())
    if not label or counts[label] < _INSIDE * counts.sum():
        return 0
    drawn = low != high  # a gesture in a slice goes round all that lies before and behind it
    region = document.objects[label].region
    steps = np.ceil(np.divide(shape_of(region), _SAMPLES_ACROSS)).astype(int)
    sparse = document.labels[region][tuple(slice(None, None, step) for step in steps)]
    own = np.argwhere(sparse == label) * steps + origin_of(region)
    within = ((own >= low) & (own <= high))[:, drawn].all(axis=1)
    return 0 if drawn.any() and within.sum() >= _SURROUNDED * len(own) else label
