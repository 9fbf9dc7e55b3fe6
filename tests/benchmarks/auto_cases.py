"""Labelled cases, the gestures drawn for them, and the corrections that a user would make."""

import json
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

import core
from core.imaging.boxes import Patch, grown
from core.measurement.comparison import dice


@dataclass
class Case:
    image: core.Image
    truth: np.ndarray
    box: list
    click: list
    slice_box: list | None = None
    around: list | None = None
    within: list | None = None

    @classmethod
    def drawn(cls, image, truth, rng):
        """A box 0 to 15% loose on each side, and a click in the object's inner half."""
        box = loose_box(truth, rng.uniform(0, 0.15, (2, truth.ndim)))
        near = grown(Patch((0,) * truth.ndim, truth).trimmed().region, 1, truth.shape)
        depth = _depth(truth[near])
        click = rng.choice(np.argwhere(depth >= depth.max() / 2)) + [s.start for s in near]
        return cls(image, truth, box, [click.tolist()])


def read_cases(folder):
    """The objects that a folder's cases.json lists."""
    folder = Path(folder)
    image_at = cache(lambda name: core.open_image(folder / name))
    truth_at = cache(lambda name, like: core.open_labels(folder / name, like=image_at(like)))
    return [
        Case(
            image_at(entry["image"]),
            truth_at(entry["truth"], entry["image"]) == entry["object"],
            entry["box"],
            entry["click"],
            *map(entry.get, ("slice_box", "around", "within")),
        )
        for entry in json.loads((folder / "cases.json").read_text(encoding="utf-8"))
    ]


def loose_box(truth, slack):
    region = Patch((0,) * truth.ndim, truth).trimmed().region
    corners = np.array([(span.start, span.stop) for span in region]).T - 0.5
    corners += slack * (corners[1] - corners[0]) * [[-1], [1]]
    return corners.clip(-0.5, np.array(truth.shape) - 0.5).tolist()


def next_correction(found, truth, aspect=None):
    """A click at the deepest point of the largest wrong region, or None if all is right."""
    wrong = Patch((0,) * truth.ndim, found != truth).trimmed()
    if not wrong.values.size:
        return None
    missed, count = ndimage.label(wrong.values & truth[wrong.region])
    extra, _ = ndimage.label(wrong.values & ~truth[wrong.region])
    pieces = np.where(extra, extra + count, missed)
    largest = Patch(wrong.origin, pieces == np.bincount(pieces[wrong.values]).argmax()).trimmed()
    point = np.add(ndimage.maximum_position(_depth(largest.values, aspect)), largest.origin)
    return {"kind": "click", "points": [point.tolist()], "label": int(truth[tuple(point)])}


def attempt(case, gesture, corrections=0):
    """The Dice of a gesture and its corrections, and the seconds that the gesture alone took."""
    slack = {"tight box": 0.0, "loose box": 0.2}
    if gesture == "click":
        seeds = [{"kind": "click", "points": case.click}]
    else:
        box = loose_box(case.truth, slack[gesture]) if gesture in slack else case.box
        seeds = [{"kind": "box", "points": box}]
    began = time.perf_counter()
    found = core.segment(case.image, seeds, "auto").labels
    seconds = time.perf_counter() - began
    for _ in range(corrections):
        if correction := next_correction(found > 0, case.truth):
            seeds.append(correction)
            found = core.segment(case.image, seeds, "auto").labels
    return dice(found, case.truth), seconds


def _depth(mask, aspect=None):
    return ndimage.distance_transform_edt(np.pad(mask, 1), aspect)[(slice(1, -1),) * mask.ndim]
