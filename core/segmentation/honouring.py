"""Holding a corrected object to the gestures that were made on it before, whatever the method."""

from collections.abc import Sequence

import numpy as np

from core.contours.seed_editing import brush_mask
from core.contours.seed_masks import rasterise_stroke
from core.document.gestures import BRUSH, MARKS, SCISSORS, SLICE, Seed, settled_slices
from core.imaging.boxes import Patch, Plane, enclosing, intersection, origin_of, shape_of, union
from core.imaging.components import components_at
from core.imaging.image import Image
from core.imaging.sight_lines import seen_through


def honoured(
    mask: Patch, before: Patch, earlier: Sequence[Seed], later: Sequence[Seed], image: Image
) -> Patch:
    """A new mask, less the changes from `before` that an earlier gesture forbids.

    What was painted, erased or cut stays so, and so does a slice that was drawn. A piece that would
    be gained or lost stays as it was if an earlier click lies in it. A later gesture has the last
    word on the slice that it is drawn in, and on the strokes and pieces that it touches, but not on
    another slice's clicks.
    """
    region = enclosing(each.region for each in (mask, before) if each.values.size)
    if not region:
        return mask
    new, old = mask.over(region), before.over(region)
    asked = marked_by(later, image)
    fixed = Patch(origin_of(region), np.zeros(shape_of(region), bool))
    for plane in set(settled_slices(earlier)) - {gesture.plane for gesture in later}:
        fixed.section(plane).values[...] = True
    strokes = [brush_mask(gesture, image) for gesture in earlier if gesture.kind == BRUSH]
    at_stake = union([Patch(fixed.origin, new & ~old), asked])
    cuts = (gesture.points for gesture in earlier if gesture.kind == SCISSORS)
    strokes += [seen_through(at_stake, points[0], points[1:]) for points in cuts]
    painted = [stroke for stroke in strokes if not intersection(asked, stroke).values.size]
    undone = (new != old) & union([fixed, *painted]).over(region)
    marks, wanted = marked_by(earlier, image).over(region), asked.over(region)
    clicked_in = {gesture.plane for gesture in earlier if gesture.kind in MARKS} - {Plane()}
    clicked_in -= {gesture.plane for gesture in later}
    for changed in (new & ~old, old & ~new):
        if (changed & marks).any():
            undone |= components_at(changed, marks) & ~components_at(changed, wanted)
            undone |= changed & marks & ~wanted
            for plane in clicked_in:  # in a volume, a piece may run on into the later mark's slice
                gone, cut, at = (
                    Patch(fixed.origin, each).section(plane).values
                    for each in (undone, changed, marks)
                )
                if at.any():
                    gone |= components_at(cut, at)
    for gesture in later:
        if gesture.kind not in (*MARKS, SLICE):
            Patch(fixed.origin, undone).section(gesture.plane).values[...] = False
    if undone.any():  # a new piece that lies apart was not there to be drawn or left out
        undone &= components_at(new | old, old)
    return Patch(fixed.origin, new ^ undone)


def marked_by(gestures: Sequence[Seed], image: Image) -> Patch:
    """The pixels under the paths of clicks and strokes."""
    paths = [rasterise_stroke(each.points, 0, image) for each in gestures if each.kind in MARKS]
    return union(paths or [Patch.empty(image.ndim)])
