"""The flags that several commands share, and what they stand for."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import core
from core.contours.methods import METHODS
from core.errors import InputError
from core.solving.catalogue import Method, find_method
from core.solving.parameters import checked

if TYPE_CHECKING:
    from core.formats.images.masks import Mask
    from core.imaging.image import Image


def list_of(kind: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    def read(text: str) -> tuple[Any, ...]:
        try:
            return tuple(kind(item) for item in text.split(","))
        except ValueError:
            raise ArgumentTypeError(f"{text!r} is not numbers with commas between") from None

    return read


def declare_image(parser: ArgumentParser) -> None:
    parser.add_argument(
        "image", type=Path, metavar="IMAGE", help="a file, or a folder of DICOM files or pictures"
    )
    add = parser.add_argument_group("opening the image").add_argument
    tip = "another image of the case, as a further channel; repeat for more"
    add("--add", type=Path, action="append", default=[], metavar="IMAGE", help=tip)
    tip = "which series, from 0, if there are several; a list makes a channel of each"
    add("--series", type=list_of(int), metavar="N,...", help=tip)
    add("--time", type=int, metavar="N", help="which time point, from 0")
    add("--axes", metavar="ZCYX", help="what the stored axes are, from T, Z, C, S (RGB), Y, X")
    tip = "read only this part of a slide, in pixels of its finest level"
    add("--region", type=corners, metavar="TOP,LEFT,BOTTOM,RIGHT", help=tip)
    add("--level", type=int, metavar="N", help="which resolution of a slide; 0 is the finest")
    add("--spacing", type=list_of(float), metavar="[Z,]Y,X", help="the size of a pixel")
    add("--interval", type=float, metavar="SECONDS", help="the time between a film's frames")
    add("--unit", default="", help="that of --spacing: nm, um, mm (the default), cm or m")
    tip = "take haematoxylin, eosin and DAB for the channels of a colour picture"
    add("--separate-stains", action="store_true", help=tip)
    add("--channels", type=list_of(int), metavar="N,...", help="use only these, from 0")
    add("--resample", action="store_true", help="lay a mask from another grid on the image's")
    tip = "how a mask lies on a picture that EXIF turns"
    add("--orientation", choices=("stored", "upright"), help=tip)
    tip = "take what covers most of a mask's border for its background"
    add("--invert", action="store_const", const=True, help=tip)
    tip = 'which of a mask\'s overlapping structures to take, later ones on top, or "all"'
    add("--structures", type=structures, metavar="NAME,...", help=tip)


def corners(text: str) -> tuple[tuple[int, ...], ...]:
    ends = list_of(int)(text)
    return ends[:2], ends[2:]


def structures(text: str) -> str | list[str]:
    return text if text == "all" else text.split(",")


def read_mask(given: Namespace, path: Path, image: "Image", chosen: Any) -> "Mask":
    from core.formats import labels

    choices = {"orientation": given.orientation, "resample": given.resample, "invert": given.invert}
    mask = labels.read_mask(path, image, structures=chosen, **choices)
    if mask.caution:
        print(f"{path.name}: {mask.caution}")
    return mask


def open_labels(given: Namespace, path: Path, image: "Image") -> Any:
    return read_mask(given, path, image, given.structures).values


def open_image(given: Namespace) -> "Image":
    if given.unit and given.spacing is None:
        raise InputError("--unit is the unit of --spacing, which is missing.")
    names = ("time", "axes", "spacing", "unit", "interval", "region", "level")
    choices = {name: getattr(given, name) for name in names}
    series = given.series[0] if given.series and len(given.series) == 1 else given.series
    image = core.open_image([given.image, *given.add], series=series, **choices)
    if image.caution:
        print(image.caution)
    image = core.separate_stains(image) if given.separate_stains else image
    return image.with_channels(given.channels)


def declare_method(
    parser: ArgumentParser, methods: Mapping[str, Method], default: str | None
) -> None:
    known = ", ".join(methods) + (f" (default: {default})" if default else "")
    parser.add_argument("--method", default=default, metavar="M", help=known)
    tip = "a parameter of the method; repeat for more"
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=tip)


def settings(given: Namespace, methods: Mapping[str, Method], method: str) -> dict[str, Any]:
    """The parameters that --set names, checked."""
    typed = {}
    for entry in given.set:
        name, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {entry!r}.")
        typed[name.strip().replace("-", "_")] = value
    return checked(find_method(methods, method).parameters, typed)


def check_output(path: Path, *inputs: Path | None) -> None:
    """Refuse, before any long work, a path that cannot be written or that is an input."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path.name} is also an input. Choose another name.")


def declare_plan_options(parser: ArgumentParser) -> None:
    """A flag for each option of a plan that has help."""
    tip = "a segmenter whose study the gestures should know"
    parser.add_argument("--segmenter", type=Path, metavar="FILE.segmenter", help=tip)
    for name, tip in _plan_flags().items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=_numbers_or_text, help=tip)


def plan_keywords(given: Namespace) -> dict[str, Any]:
    """The keywords of `core.segment` that --set and the plan's flags stand for."""
    options = {name: getattr(given, name) for name in _plan_flags()}
    options["segmenter"] = given.segmenter and core.open_segmenter(given.segmenter)
    return settings(given, METHODS, given.method) | options


def _plan_flags() -> dict[str, str]:
    from core.segmentation.plan import OPTIONS

    return {name: tip for name, option in OPTIONS.items() if (tip := option.metadata["help"])}


def _numbers_or_text(text: str) -> Any:
    try:
        numbers = list_of(float)(text)
    except ArgumentTypeError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]
