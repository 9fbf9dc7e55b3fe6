"""What a user waits for in the window and on the command line."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL
from time import perf_counter

import numpy as np
import tifffile

import core
from core.contours.methods import METHODS
from core.measurement.comparison import dice
from gui.running.worker import FLAT_OUT
from gui.shell.app import load_the_rest
from tests.benchmarks.auto_cases import next_correction
from tests.benchmarks.bench_volumes import large_liver
from tests.benchmarks.harness import LABELLED, Row, timed
from tests.benchmarks.screen import Stopwatch, resident_mb, user_at_a_window
from tests.gui.user import LEFT, RIGHT
from tests.support.phantoms import ball, flower, photographed

ROOT = Path(__file__).parents[2]
_LAUNCH = """
import gc, os, main, gui.shell.system
gc.disable()
gui.shell.system.load_qt()
import gui.shell.app as app
def paint_and_leave(application):
    application.processEvents()
    os._exit(not any(window.isExposed() for window in application.topLevelWindows()))
app.QApplication.exec = paint_and_leave
main.main([])
"""
_FIRST_USE = """
import os, sys, tempfile
with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
    import core, core.samples
    box = {"kind": "box", "points": [[14, 303], [74, 367]]}
    core.segment(core.open_image(core.samples.sample_path("coins.png")), [box], sys.argv[1])
"""


def run(full):
    with user_at_a_window() as user, tempfile.TemporaryDirectory() as folder:
        yield from _starting(Path(folder))
        yield from _switching(user)
        for size in (256, 1024, 4096) + (8192,) * full:
            yield from _gestures(user, size)
        yield from _long_run(user)
        yield from _volume(user, Path(folder), 500 if full else 300)
        if LABELLED.exists():
            yield from liver(user)
        yield _many_runs(user, 600 if full else 100)


def _python(*words):
    return lambda: subprocess.run([sys.executable, *words], cwd=ROOT, check=True, stdout=DEVNULL)


def _starting(folder):
    yield Row("`contourlab --help`", "", timed(_python("main.py", "--help"))[0], "command line")
    yield Row("launch to a painted window", "", timed(_python("-c", _LAUNCH))[0], "window")
    tifffile.imwrite(folder / "image.tif", photographed(flower(1024)))
    (folder / "seeds.json").write_text(json.dumps([{"kind": "box", "points": _box(1024)}]))
    files = [folder / "image.tif", "--seeds", folder / "seeds.json", "--out", folder / "out.png"]
    for method in METHODS:
        seconds, _ = timed(_python("main.py", "segment", *files, "--method", method), 2)
        yield Row(f"`segment`, {method}", "1024²", seconds, "command line")
        seconds, _ = timed(_python("-c", _FIRST_USE, method), 1)
        yield Row(f"first use with an empty cache, {method}", "303×384", seconds, "core")


def _switching(user):
    """After the idle seconds that follow a launch."""
    with Stopwatch(user) as idle:
        load_the_rest(user.window)
        end = perf_counter() + 3
        user.wait_until(lambda: perf_counter() > end)
    yield Row("idle after the launch", "", idle.seconds, "window", accuracy=idle.stall)
    keys = {"open Learn": "Ctrl+2", "present": "F11", "stop it": "F11", "open Segment": "Ctrl+1"}
    for what, key in keys.items():
        with Stopwatch(user) as watch:
            user.key(key)
        yield Row(what, "", watch.seconds, "window", accuracy=watch.stall)


def _box(size):
    return [[0.15 * size] * 2, [0.85 * size] * 2]


def _gestures(user, size):
    truth = flower(size)
    image = core.Image(photographed(truth))
    user.segment.player.set_speed(FLAT_OUT)
    for method in METHODS if size <= 1024 else ("auto", "chan-vese"):
        user.show(image, method)
        watch = _best_of_two(user, _box(size))
        user.key("Return")
        user.settle()
        notes = f"Dice {dice(truth, user.session.document.labels):.3f}; {watch.stall}"
        yield Row(f"box to outline, {method}", f"{size}²", watch.seconds, "window", accuracy=notes)


def _outline(user, corners):
    user.session.set_seeds(())
    with Stopwatch(user) as watch:
        user.drag(corners)
    return watch


def _long_run(user):
    """The slowest form of Chan–Vese, so that the run outlasts many frames."""
    image, player = core.Image(photographed(flower(1024))), user.segment.player
    settings = {
        "narrow_band": False,
        "coarse_to_fine": False,
        "tolerance": 0,
        "max_iterations": 300,
    }
    user.session.settings["chan-vese"] = settings
    user.show(image, "chan-vese")
    watch = _best_of_two(user, _box(1024))
    alone, _ = timed(lambda: core.segment(image, user.session.seeds, "chan-vese", **settings), 2)
    what = f"textbook Chan–Vese, {player.frame.step} steps"
    yield Row(what, "1024²", watch.seconds, "window", None, watch.stall, "no window", alone)
    last = player.frame.step
    moves = {
        "step back": [player.step_back] * 20,
        "step": [player.step] * 20,
        "scrub": [lambda n=n: player.seek(n * 37 % last) for n in range(1, 21)],
    }
    for name, calls in moves.items():
        yield _slowest(user, f"{name}, slowest of 20", "1024²", calls)
    del user.session.settings["chan-vese"]


def _slowest(user, what, size, calls):
    seconds = []
    for call in calls:
        with Stopwatch(user) as watch:
            call()
        seconds.append(watch.seconds)
    return Row(what, size, max(seconds), "window")


def _volume(user, folder, depth):
    shape, size = (depth, 512, 512), f"512×512×{depth}"
    organ = ball(shape, (depth // 2, 256, 256), 80, (1.5, 1, 1))
    noise = np.random.default_rng(0).integers(-25, 25, shape, np.int16)
    tifffile.imwrite(folder / "ct.tif", organ * np.int16(80) + noise, metadata={"axes": "ZYX"})
    with Stopwatch(user) as watch:
        user.segment.mark_saved()
        user.segment.files.open(folder / "ct.tif", spacing=(1.5, 1, 1))
    yield Row("open", size, watch.seconds, "window", accuracy=watch.stall)
    for method in ("auto", "chan-vese", "geodesic"):
        user.choose_method(method)
        user.settle()
        watch = _best_of_two(user, [(168, 168), (344, 344)])
        with Stopwatch(user) as accepting:
            user.key("Return")
        notes = f"Dice {dice(organ, user.session.document.labels):.3f}; {watch.stall}"
        yield Row(f"box to organ, {method}", size, watch.seconds, "window", accuracy=notes)
        if method != "geodesic":
            user.key("Ctrl+Z")
    yield Row("accept the organ", size, accepting.seconds, "window", accuracy=accepting.stall)
    canvas = user.segment.canvas
    for view in canvas.views:
        calls = [lambda view=view: canvas.step_slice(view, 1)] * 20
        yield _slowest(user, f"slice change on axis {view.plane.axis}, slowest of 20", size, calls)


def liver(user, corrections=8):
    """From a box in one slice, and then from each click on the largest error."""
    case, canvas, size = large_liver(), user.segment.canvas, "512×512×300"
    user.show(case.image, "auto")
    canvas.go_to(np.mean(case.slice_box, axis=0))
    watch, seconds = _best_of_two(user, np.array(case.slice_box)[:, 1:]), []
    notes = f"Dice {dice(case.truth, user.session.document.labels):.3f}; {watch.stall}"
    yield Row("box to liver", size, watch.seconds, "window", accuracy=notes)
    for _ in range(corrections):
        click = next_correction(user.session.document.labels > 0, case.truth, case.image.aspect)
        canvas.go_to(point := np.array(click["points"][0]))
        with Stopwatch(user) as watch:
            user.click(point[1:], LEFT if click["label"] else RIGHT)
        seconds.append(watch.seconds)
    notes = f"Dice {dice(case.truth, user.session.document.labels):.3f}; {np.round(seconds, 2)}"
    yield Row("a correction, the median", size, np.median(seconds), "window", accuracy=notes)


def _best_of_two(user, corners):
    return min((_outline(user, corners) for _ in range(2)), key=lambda watch: watch.seconds)


def _many_runs(user, count):
    user.show(core.Image(photographed(flower(512))), "chan-vese")

    def outline_and_undo(times):
        for _ in range(times):
            _outline(user, _box(512))
            user.key("Return")
            user.settle()
            user.key("Ctrl+Z")
        return resident_mb()

    before, began = outline_and_undo(30), perf_counter()
    growth = f"memory grew by {outline_and_undo(count) - before:.1f} MB"
    return Row(f"{count} runs, accepted", "512²", perf_counter() - began, "window", None, growth)
