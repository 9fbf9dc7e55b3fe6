"""Edits, measurements and views with many objects, and batches."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from skimage.measure import regionprops_table

import core
from core.document.document import Document
from core.formats.native.recipe import Recipe
from core.imaging.boxes import Patch
from gui.running.worker import FLAT_OUT
from tests.benchmarks.harness import Row, peak_mb, timed
from tests.benchmarks.screen import Stopwatch, user_at_a_window
from tests.support.phantoms import ball, flower, photographed

_PEER_COLUMNS = (
    "area",
    "perimeter",
    "feret_diameter_max",
    "axis_major_length",
    "centroid",
    "solidity",
    "intensity_mean",
    "intensity_std",
)
_CELL = 56


def run(full):
    for count in (1, 500, 5000):
        image, labels = _slide(count)
        job = partial(core.measure, image, labels)
        peer, _ = timed(partial(regionprops_table, labels, image.pixels, _PEER_COLUMNS), 1)
        yield Row(
            "measure",
            f"{count:,} objects",
            timed(job, 2)[0],
            "core",
            peak_mb(job),
            "",
            "regionprops",
            peer,
        )
    with user_at_a_window() as user:
        yield from _editing(user)
        yield from _inspecting(user)
    yield _batch(100 if full else 20)


def _slide(count):
    """Discs in the first cells of a 4096² image."""
    across, labels = 4096 // _CELL, np.zeros((4096, 4096), np.uint16)
    disc = ball((_CELL, _CELL), (28, 28), 18)
    for label in range(1, count + 1):
        row, column = (_CELL * at for at in divmod(label - 1, across))
        labels[row : row + _CELL, column : column + _CELL] = disc * label
    shown = labels > 0
    shown[-_CELL:, -_CELL:] = disc
    return core.Image(photographed(shown, 0.05)), labels


def _median(user, what, act, after=lambda: None, before=lambda: None):
    watches = []
    for _ in range(7):
        before()
        with Stopwatch(user) as watch:
            act()
        watches.append(watch)
        after()
    watch = sorted(watches, key=lambda watch: watch.seconds)[3]
    return Row(what, "2,000 objects, 4096²", watch.seconds, "window", accuracy=watch.stall)


def _editing(user):
    image, labels = _slide(2000)
    document = Document(image)
    document.add_objects("Accept", Patch((0, 0), labels))
    user.segment.set_document(document, "slide")
    user.segment.player.set_speed(FLAT_OUT)
    user.key("D")
    stroke = partial(user.drag, [(28, 28), (60, 90), (90, 150)])
    yield _median(user, "brush stroke", stroke, document.undo)
    yield _median(user, "undo", partial(user.key, "Ctrl+Z"), before=stroke)
    user.key("B")
    box = partial(user.drag, [(4042, 4042), (4094, 4094)])
    yield _median(user, "box to object", box, document.undo)
    for name in ("Fill holes", "Smooth", "Grow", "Shrink", "Merge", "Delete"):
        select = partial(user.session.select, [1, 2])
        yield _median(
            user,
            f"{name.lower()}, two objects",
            partial(user.command, name),
            before=select,
            after=document.undo if name != "Fill holes" else lambda: None,
        )
    for name in ("Select all", "Grow", "Measure"):
        with Stopwatch(user) as watch:
            user.command(name)
        yield Row(
            f"{name.lower()}, every object",
            "2,000 objects, 4096²",
            watch.seconds,
            "window",
            accuracy=watch.stall,
        )


def _inspecting(user):
    inspector = user.segment.features["gui.segment.inspect"]
    user.show(core.Image(photographed(flower(1024))), "geodesic")
    user.drag([(150, 150), (870, 870)])
    inspector.action.setChecked(True)
    views = {name: partial(user.choose, inspector.map_choice, name) for name in ("edges", "phi")}
    views |= {name.lower(): inspector.switches[name].click for name in ("Forces", "Trail")}
    for name, show in views.items():
        with Stopwatch(user) as watch:
            show()
        yield Row(
            f"show the view of {name}", "1024²", watch.seconds, "window", accuracy=watch.stall
        )


def _batch(count):
    with tempfile.TemporaryDirectory() as name:
        for seed in range(count):
            tifffile.imwrite(Path(name, f"{seed}.tif"), photographed(flower(512), seed=seed))
        recipe = Recipe({"seeds": [{"kind": "box", "points": [[75, 75], [437, 437]]}]})
        seconds, _ = timed(lambda: core.run_batch(recipe, name, Path(name, "out")), 1)
    return Row(f"a batch of {count} images", "512²", seconds)
