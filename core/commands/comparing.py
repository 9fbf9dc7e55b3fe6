"""The commands that score labels against a reference, for one image or a whole study."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import core
from core.commands import flags

if TYPE_CHECKING:
    import pandas as pd

_MAX_PRINTED = 120


def declare_compare(parser: ArgumentParser) -> None:
    flags.declare_image(parser)
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="the labels to score")
    add("reference", type=Path, metavar="REFERENCE", help="the true ones")
    tip = "as --structures, for the reference"
    add("--reference-structures", type=flags.structures, metavar="NAME,...", help=tip)
    add("--out", type=Path, metavar="TABLE", help="save the figures of each label")


def compare(given: Namespace) -> None:
    """Score labels against a reference mask, label by label and pooled."""
    from core.measurement.by_label import compare_layers, matched_by_name

    image = flags.open_image(given)
    ours = flags.read_mask(given, given.labels, image, given.structures)
    theirs = flags.read_mask(given, given.reference, image, given.reference_structures)
    reference, names = matched_by_name(theirs.layers, theirs.names, ours.names)
    score = compare_layers(ours.layers, reference, image.spacing)
    table = score.table(names, image.unit)
    if len(score.by_label) > 1:
        _print(table.iloc[:-1])
        print("\nWith all labels pooled into one mask:")
    print(f"Dice: {score.dice:.4f}")
    if score.mean_distance is not None:
        print(f"Mean surface distance: {score.mean_distance:.4g} {image.unit}")
        print(f"95th percentile of the distance: {score.distance_95:.4g} {image.unit}")
    if given.out:
        core.save_table(given.out, table)


def declare_compare_study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="a folder of cases")
    add("--reference", metavar="FOLDER", help="the true masks (default: the cases' own)")
    add("--labels", metavar="FOLDER", help="the masks to score (default: the saved work)")
    add("--structures", type=flags.structures, metavar="NAME,...", help='as for compare, or "all"')
    add("--resample", action="store_true", help="lay masks from another grid on the image's")
    add("--out", type=Path, metavar="TABLE", help="save a row for each label of each case")
    add("--summary", action="store_true", help="save a row for each label instead")


def compare_study(given: Namespace) -> None:
    """Score every case of a study against reference masks, label by label."""
    choices = {name: getattr(given, name) for name in ("labels", "structures", "resample")}
    result = core.compare_study(given.folder, given.reference, **choices)
    _print(result.summary)
    for note in result.notes:
        print(note)
    if given.out:
        core.save_table(given.out, result.summary if given.summary else result.cases)


def _print(table: "pd.DataFrame") -> None:
    shown = table.astype({"label": "string"}).fillna({"label": ""})
    digits = "{:.4g}".format
    print(shown.to_string(index=False, na_rep="-", float_format=digits, max_rows=_MAX_PRINTED))
