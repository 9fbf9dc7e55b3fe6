"""A plate from a recipe that is made in the window, and tracking."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import core
from core.measurement.lineage import infer_parents
from tests.benchmarks.harness import LABELLED, Row, peak_mb, timed
from tests.support.films import blurred, film, filmed, marked_film, scrambled, tracking_scores
from tests.support.plates import write_plate


def run(full):
    yield from plate()
    yield from films()
    yield from real_films()
    yield from long_films(full)


def plate():
    from tests.benchmarks.screen import user_at_a_window
    from tests.gui.plates import recipe_in_the_window, run_in_the_dialog

    with TemporaryDirectory() as name, user_at_a_window() as user:
        folder = Path(name)
        truth = write_plate(folder / "plate", np.roll(np.linspace(0, 1, 24), 12), count=150)
        dialog = recipe_in_the_window(user, folder / "plate" / "A01.tif", count=150)
        seconds, _ = timed(lambda: run_in_the_dialog(user, dialog, folder / "window"), 1)
        summary = core.open_table(folder / "window" / "summary.csv").set_index("image")
        worst = max(abs(summary["share positive (%)"][well] - truth[well]) for well in truth)
        size = "24 wells of 150"
        yield Row(
            "Plate", size, seconds, "window", accuracy=f"worst share off by {worst:.1f} points"
        )
        from core.formats.native.recipe import save_recipe

        save_recipe(folder / "recipe.json", dialog.chosen())
        words = ["batch", folder / "recipe.json", folder / "plate", "--out", folder / "command"]
        command = [sys.executable, Path(__file__).parents[2] / "main.py", *words]
        seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True), 1)
        is_same = all(
            (folder / "window" / table).read_bytes() == (folder / "command" / table).read_bytes()
            for table in ("summary.csv", "measurements.csv")
        )
        yield Row("Plate", size, seconds, "command line", accuracy=f"same tables: {is_same}")


def films():
    kinds = {"gliding": {}, "crowded": {"room": 3.5}, "jumping": {"speed": 5, "persistence": 0}}
    blurs = {"small and blurred": 1.5, "small and very blurred": 2}
    kinds |= {kind: {"radius": 5, "speed": 1.4} for kind in blurs}
    for seed, (kind, look) in enumerate(kinds.items(), 10):
        truth, parents = film(20, 50, seed, dividing=0.02, **look)
        pixels = blurred(truth, blurs[kind]) if kind in blurs else filmed(truth)
        image, examples = core.Image(pixels, frames=True), np.zeros_like(truth)
        examples[0] = truth[0] * (truth[0] <= 3)
        seconds, labels = timed(lambda: core.find_rest(image, examples), 1)  # noqa: B023
        accuracy = scores(truth, parents, labels)
        yield Row(f"Find and track, {kind}", "20 frames from 50", seconds, accuracy=accuracy)


def real_films():
    for path in sorted((LABELLED.parent / "films").glob("*.tif")):
        truth, parents = marked_film(path)
        image, found = core.Image(truth, frames=True), scrambled(truth)
        seconds, labels = timed(lambda: core.track(image, found), 1)  # noqa: B023
        accuracy = scores(truth, parents, labels)
        yield Row(f"Track, {path.stem}", f"{len(truth)} frames", seconds, accuracy=accuracy)


def scores(truth, parents, labels):
    links, divisions, false = tracking_scores(truth, parents, labels, infer_parents(labels))
    return f"{links:.1%} of links, {divisions:.0%} of {len(parents) // 2} divisions, {false} false"


def long_films(full):
    truth, _ = film(200 if full else 50, 500, radius=4, speed=1.2, dividing=0, room=5)
    found = scrambled(truth, missed=0.01)
    for frames in (len(truth) // 4, len(truth) // 2, len(truth)):
        image, size = core.Image(truth[:frames], frames=True), f"{frames} frames of 500"
        began = time.process_time()
        tracked = core.track(image, found[:frames])
        middle = time.process_time()
        core.measure(image, tracked)
        seconds = time.process_time() - middle
        memory = peak_mb(lambda: core.track(image, found[:frames]))  # noqa: B023
        yield Row(
            "Track (CPU)", size, middle - began, peak_mb=memory, accuracy=f"{tracked.max()} tracks"
        )
        yield Row("Measure tracks (CPU)", size, seconds)
