"""What the commands that save labels share: their flags, the early checks, and the saving."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.commands import flags
from core.errors import InputError, counted

if TYPE_CHECKING:
    from core.formats.images.masks import Mask
    from core.imaging.image import Image

_ENDINGS = ".png, .tif, .nii.gz or .nrrd; or .zip for ImageJ, .geojson for QuPath, .stl, .dcm"


def declare(parser: ArgumentParser) -> None:
    flags.declare_image(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="LABELS", help=_ENDINGS)
    add = parser.add_argument_group("outlines and DICOM").add_argument
    tip = "the kind of a .dcm (default: seg). Both carry the patient's and the study's identity"
    add("--dicom", choices=("seg", "rtstruct"), help=tip)
    repeated: dict[str, Any] = {"type": _numbered, "action": "append", "default": []}
    add("--name", metavar="N=NAME", help="the name of label N; repeat for more", **repeated)
    add("--colour", metavar="N=#RRGGBB", help="its colour", **repeated)
    add("--class", dest="classes", metavar="N=CLASS", help="its class or RTSTRUCT type", **repeated)


def _numbered(text: str) -> tuple[int, str]:
    number, equals, value = text.partition("=")
    if not (equals and number.strip().isdecimal()):
        raise ArgumentTypeError(f"{text!r} does not begin with a label's number and =")
    return int(number), value


def open_image(given: Namespace, *masks: Path) -> "Image":
    from core.formats.labels import check_export

    flags.check_output(given.out, *masks)
    image = flags.open_image(given)
    check_export(given.out, image, given.dicom)
    return image


def save(
    given: Namespace,
    image: "Image",
    labels: Any,
    mask: "Mask | None" = None,
    if_empty: str = "No pixel is marked, so no labels were saved.",
) -> None:
    import numpy as np

    count = len(np.unique(labels[labels != 0]))
    if not count:
        raise InputError(if_empty)
    write(given, image, [labels], mask)
    print(f"Saved {counted(count, 'object')} to {given.out}.")


def write(given: Namespace, image: "Image", layers: Any, mask: "Mask | None" = None) -> None:
    """`mask` is the file that the labels came from, whose names, colours and classes they keep."""
    from core.formats.labels import save_layers

    names = {**(mask.names if mask else {}), **dict(given.name)}
    colours = {**(mask.colours if mask else {}), **dict(given.colour)}
    classes = {**(mask.categories if mask else {}), **dict(given.classes)}
    looks: dict[str, Any] = {"names": names, "colours": colours, "classes": classes}
    save_layers(given.out, layers, image, dicom=given.dicom, **looks)
    if given.out.suffix.lower() == ".dcm":
        print(f"{given.out.name} carries the patient's and the study's identity.")
