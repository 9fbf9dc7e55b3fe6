"""The commands that make labels from a range of values, and that sort out their pieces."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import core
from core.commands import flags, label_output
from core.errors import InputError

if TYPE_CHECKING:
    from core.imaging.image import Image


def declare_threshold(parser: ArgumentParser) -> None:
    _declare_shared(parser, required=False)
    add = parser.add_argument
    add("--low", type=float, default=-math.inf, metavar="VALUE", help="the lowest value to take")
    add("--high", type=float, default=math.inf, metavar="VALUE", help="the highest")


def threshold(given: Namespace) -> None:
    """Make an object of the pixels in a range of values."""
    if (given.low, given.high) == (-math.inf, math.inf):
        raise InputError("Give --low, --high or both.")
    image = label_output.open_image(given)
    if image.channels:
        raise InputError(
            f"The image has {image.channel_count} channels. Choose one with --channels."
        )
    _save(given, image, core.threshold(image, given.low, given.high))


def declare_pieces(parser: ArgumentParser) -> None:
    _declare_shared(parser, required=True)
    parser.add_argument("labels", type=Path, metavar="LABELS", help="labels on the image's grid")


def pieces(given: Namespace) -> None:
    """Keep each object's largest piece, or make each piece an object."""
    image = label_output.open_image(given)
    _save(given, image, flags.open_labels(given, given.labels, image))


def _declare_shared(parser: ArgumentParser, required: bool) -> None:
    label_output.declare(parser)
    add = parser.add_mutually_exclusive_group(required=required).add_argument
    add("--keep-largest", action="store_true", help="keep only the largest connected piece")
    add("--split", action="store_true", help="make each connected piece an object")


def _save(given: Namespace, image: "Image", labels: Any) -> None:
    if given.keep_largest or given.split:
        labels = (core.split_pieces if given.split else core.keep_largest)(labels)
    label_output.save(given, image, labels)
