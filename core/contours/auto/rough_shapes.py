"""A shape that is not close around its object: a careless box, or an outline drawn within.

The network reads every shape twice, as a close one and as a rough one. A close one also tells the
object's size, which is all that there is to go by where its edge is faint. Where both readings
of a box are in doubt, it is read once more from further away.
"""

from dataclasses import replace

import numpy as np

from core.contours.auto.prompts import Bound, Prompt
from core.contours.auto.proposer import LogitMap, Proposer
from core.imaging.components import components_at, largest_components
from core.imaging.resampling import SamplingGrid

_LEAD = -0.01  # in expected IoU, by which a box's rough reading must beat its close one
_FAR_LEAD = 0.15  # and by which one from further away must beat both
_WITHIN = 1.05  # an object this many times an outline's area has that within it
_OUTWARDS = np.array([[-1], [1]])


def better_reading(
    proposer: Proposer, close: LogitMap, prompt: Prompt, shape: tuple[int, ...]
) -> tuple[LogitMap, Bound]:
    """The answer, and the bound that holds it. `close` answers the prompt as it is."""
    assert prompt.bound is not None
    drawn = replace(prompt.bound, is_rough=True)

    def read(view: SamplingGrid, shown: Bound = drawn) -> LogitMap:
        answer = proposer.predict(view, replace(prompt, bound=shown), augmentations=4)
        return _object_in(answer, drawn, shape)

    rough = read(close.view)
    if drawn.shape is None:
        # A box that clips its object may show only a part of it, which is no object to be sure of.
        if (to_beat := max(close.expected_iou, rough.expected_iou) + _FAR_LEAD) < 1:
            wider = Bound(close.view.low, close.view.high, is_rough=True)
            far = read(proposer.view_of_box(wider.low, wider.high), wider)
            rough = far if far.expected_iou > to_beat else rough
        is_better = rough.expected_iou > close.expected_iou + _LEAD
    elif is_better := rough.area > _WITHIN * int(drawn.shape.values.sum()):
        rough = read(proposer.view_of_box(*_hull(rough, drawn)))  # the object lies beyond it
    if not (is_better and rough.mask.any()):
        return close, prompt.bound
    return rough, _bound_of(rough, drawn, shape)


def _object_in(answer: LogitMap, drawn: Bound, shape: tuple[int, ...]) -> LogitMap:
    own = components_at(answer.mask, drawn.share(answer.grid, shape) > 0.5)
    return answer.keeping(largest_components(own, min_share=0.25))


def _hull(answer: LogitMap, drawn: Bound) -> np.ndarray:
    low, high = answer.grid.extent(answer.mask) if answer.mask.any() else (drawn.low, drawn.high)
    return np.array([np.minimum(low, drawn.low), np.maximum(high, drawn.high)])


def _bound_of(answer: LogitMap, drawn: Bound, shape: tuple[int, ...]) -> Bound:
    """A side of a box gives way only to an object that ends soon beyond it. Otherwise it cuts."""
    view, box, hull = answer.view, np.array([drawn.low, drawn.high]), _hull(answer, drawn)
    ends = hull + _OUTWARDS * np.maximum(view.step, 1)
    runs_on = _OUTWARDS * (ends - [view.low, view.high]) >= 0
    ends = np.where((hull == box) | (runs_on & (drawn.shape is None)), box, ends)
    ends = _OUTWARDS * (np.ceil(_OUTWARDS * ends - 0.5) + 0.5)  # on the borders of pixels
    low, high = ends.clip(-0.5, np.array(shape) - 0.5)
    return Bound(low, high, is_rough=True)
