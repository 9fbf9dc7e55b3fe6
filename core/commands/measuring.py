"""The commands that turn labels, or whole folders, into numbers."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import core
from core.commands import flags
from core.errors import InputError, counted


def declare_measure(parser: ArgumentParser) -> None:
    flags.declare_image(parser)
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="a label image on the image's grid")
    tip = "more objects, which may lie within the others, as foci in nuclei; repeat for more"
    add("--layer", type=Path, action="append", default=[], metavar="LABELS", help=tip)
    add("--out", type=Path, required=True, metavar="TABLE", help=".csv, .tsv or .xlsx")
    tip = "one row for the image: counts and shares by class, and the means of the measurements"
    add("--summary", action="store_true", help=tip)
    add("--ring", type=float, default=0, metavar="PIXELS", help="also measure a ring this wide")
    add("--stains", action="store_true", help="also measure haematoxylin, eosin and DAB")
    tip = "drop and classify objects by a list of gates, or by those of a recipe"
    add("--gates", type=Path, metavar="GATES.json", help=tip)
    add("--model", type=Path, metavar="MODEL.json", help="classify the objects by this model")


def measure(given: Namespace) -> None:
    """Measure each object of a label image."""
    from core.formats.files import read_json
    from core.formats.native.recipe import analysis_in
    from core.sessions.classifying import classified

    stored = read_json(given.gates) if given.gates else []
    stored = stored if isinstance(stored, dict) and "where" not in stored else {"gates": stored}
    asked = {"ring": given.ring, "stains": given.stains}
    asked["model"] = given.model and read_json(given.model)
    analysis = analysis_in(stored | {key: value for key, value in asked.items() if value})
    image = flags.open_image(given)
    first, *others = flags.read_mask(given, given.labels, image, given.structures).layers
    others += [
        each for path in given.layer for each in flags.read_mask(given, path, image, None).layers
    ]
    table = classified(core.measure(image, first, layers=others, **analysis.options), analysis)
    core.save_table(given.out, core.summarise(table) if given.summary else table)
    print(
        f"Saved the measurements of {counted(table['label'].nunique(), 'object')} to {given.out}."
    )
    if not image.calibrated:
        print("The image is not calibrated, so sizes are in pixels. --spacing sets their size.")


def declare_batch(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", type=Path, metavar="RECIPE.json", help="as saved from the window")
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="images, or folders of them")
    add("--out", type=Path, required=True, metavar="FOLDER", help="the same one again resumes")
    add("--jobs", type=int, metavar="N", help="how many local processes to use")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


def batch(given: Namespace) -> None:
    """Run a recipe on many images."""
    report_batch(given.recipe, given.inputs, given.out, jobs=given.jobs, scheduler=given.scheduler)


def report_batch(*what: Any, **where: Any) -> None:
    def report(outcome: object, done: int, count: int) -> None:
        print(f"[{done}/{count}] {outcome}", flush=True)

    try:
        summary = core.run_batch(*what, **where, report=report)
    except KeyboardInterrupt:
        raise InputError("Stopped. Run the same command again to resume.") from None
    if summary.failed:
        raise InputError(str(summary))
    print(summary)
