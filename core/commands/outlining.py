"""The commands that make labels from an image."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import core
from core.commands import flags, label_output
from core.contours.methods import DEFAULT_METHOD, METHODS
from core.errors import InputError

_NOTHING_ENCLOSED = "The contour encloses nothing, so no labels were saved. Try another seed."


def declare_segment(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    add = parser.add_argument
    add("--seeds", type=Path, required=True, metavar="SEEDS.json", help="a list of seeds")
    flags.declare_method(parser, METHODS, DEFAULT_METHOD)
    flags.declare_plan_options(parser)
    add("--keep", type=Path, metavar="LABELS", help="objects that the contour must leave alone")
    tip = "train network (the default) or logistic on the seeds, to drive the contour"
    add("--teach", nargs="?", const="network", metavar="LEARNER", help=tip)
    add("--history", type=Path, metavar="TABLE", help="save the numbers of every step")
    add = parser.add_argument_group("working in one slice of a volume").add_argument
    add("--slice", type=int, metavar="N", help="which, from 0 (default: that of the seeds)")
    add("--axis", type=int, metavar="N", help="the axis that it cuts (default: 0)")
    tip = "carry the outline on: through all slices, or as far as one or two"
    add("--through", type=_slices, metavar="all|N[,N]", help=tip)


def segment(given: Namespace) -> None:
    """Outline the objects that seeds mark."""
    choices = flags.plan_keywords(given)
    entries, masks = _read_seeds(given.seeds)
    image = label_output.open_image(given, *masks)
    if given.keep is not None:
        choices["keep"] = flags.open_labels(given, given.keep, image)
    if (given.slice, given.axis, given.through) != (None, None, None):
        if given.teach or given.history:
            raise InputError("--teach and --history are for a whole image, not for one slice.")
        place = {"axis": given.axis or 0, "index": given.slice, "through": given.through}
        labels = core.segment_slice(image, entries, given.method, **place, **choices)
        label_output.save(given, image, labels, if_empty=_NOTHING_ENCLOSED)
        return
    result = core.segment(image, entries, given.method, teach=given.teach, **choices)
    print(f"Stopped at step {result.iterations:,}: {result.stop_reason}.")
    if given.history is not None:
        core.save_table(given.history, result.history)
    label_output.save(given, image, result.labels, if_empty=_NOTHING_ENCLOSED)


def declare_interpolate(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="objects that are outlined on some slices")
    add("--axis", type=int, metavar="N", help="the axis to fill along (default: from the labels)")
    add("--no-refine", dest="refine", action="store_false", help="ignore the image")


def interpolate(given: Namespace) -> None:
    """Fill in the slices between outlines."""
    image = label_output.open_image(given)
    mask = flags.read_mask(given, given.labels, image, given.structures)
    filled = core.interpolate(image, mask.values, axis=given.axis, refine=given.refine)
    label_output.save(given, image, filled, mask)


def declare_complete(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="objects that are outlined on some slices")
    tip = "a slice that is right; repeat it for each (default: each label's lone outlines)"
    add("--slice", type=flags.list_of(int), action="append", metavar="AXIS,N", help=tip)
    tip = "see only these values, as --window=-160,240"
    add("--window", type=flags.list_of(float), metavar="LOW,HIGH", help=tip)
    add("--suggest", action="store_true", help="print the slice that is least sure, as AXIS,N")


def complete(given: Namespace) -> None:
    """Make whole objects from their outlines on a few slices, in any planes."""
    image = label_output.open_image(given)
    mask = flags.read_mask(given, given.labels, image, given.structures)
    whole = core.complete(image, mask.values, given.slice, window=given.window)
    label_output.save(given, image, whole, mask)
    if given.suggest and (
        uncertain := core.least_sure_slice(image, whole, given.slice or (), window=given.window)
    ):
        print("Check this slice next: {},{}".format(*uncertain))


def declare_convert(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    tip = "a label image, a DICOM SEG or RTSTRUCT, ImageJ ROIs or GeoJSON"
    parser.add_argument("labels", type=Path, metavar="LABELS", help=tip)


def convert(given: Namespace) -> None:
    """Save labels in another format, such as DICOM SEG or RTSTRUCT."""
    from core.formats.labels import is_flat

    image = label_output.open_image(given)
    mask = flags.read_mask(given, given.labels, image, given.structures)
    if is_flat(given.out) or len(mask.layers) == 1:
        label_output.save(given, image, mask.values, mask)
    else:
        label_output.write(given, image, mask.layers, mask)
        print(f"Saved the objects of {len(mask.layers)} layers to {given.out}.")


def declare_find(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    parser.add_argument("examples", type=Path, metavar="LABELS", help="a few outlined objects")


def find(given: Namespace) -> None:
    """Find all the objects that are like a few examples."""
    image = label_output.open_image(given)
    label_output.save(
        given, image, core.find_rest(image, flags.open_labels(given, given.examples, image))
    )


def declare_track(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="the objects of each frame, in any numbering")
    add("--distance", type=float, metavar="PIXELS", help="the longest step from frame to frame")
    add("--split", action="store_true", help="part an object that several tracks run into")


def track(given: Namespace) -> None:
    """Link the objects of a film, so that each track has one label."""
    image = label_output.open_image(given)
    labels = flags.open_labels(given, given.labels, image)
    label_output.save(
        given, image, core.track(image, labels, distance=given.distance, split=given.split)
    )


def declare_teach(parser: ArgumentParser) -> None:
    label_output.declare(parser)
    add = parser.add_argument
    tip = "strokes, whose labels are the classes; 0 is the background"
    add("--seeds", type=Path, required=True, metavar="SEEDS.json", help=tip)
    add("--names", default="", metavar="NAME,...", help="of the classes, from label 1")
    add("--method", default="network", metavar="LEARNER", help="network (the default) or logistic")
    tip = "save each piece of at least this size as an object, in place of the map of classes"
    add("--min-size", type=int, metavar="PIXELS", help=tip)


def teach(given: Namespace) -> None:
    """Classify every pixel from a few strokes, and print each class's share of the area."""
    entries, masks = _read_seeds(given.seeds)
    image, names = (
        label_output.open_image(given, *masks),
        dict(enumerate(given.names.split(","), 1)),
    )
    classifier = core.train_classifier(image, entries, given.method, names=names)
    for name, share in classifier.area_shares(image).items():
        print(f"{name}: {share:.2f}% of the area")
    if given.min_size is None:
        label_output.write(given, image, [classifier.classify(image)])
        print(f"Saved the map of classes to {given.out}.")
    else:
        label_output.save(given, image, core.taught_objects(image, classifier, given.min_size)[0])


def _read_seeds(path: Path) -> tuple[Any, list[Path]]:
    """The entries of a seeds file, and the mask files that they name."""
    from core.formats.files import read_json

    entries, masks = read_json(path), []
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict) and isinstance(entry.get("mask"), str):
            entry["mask"] = path.parent / entry["mask"]
            masks.append(entry["mask"])
    return entries, masks


def _slices(text: str) -> Any:
    return text if text == "all" else flags.list_of(int)(text)
