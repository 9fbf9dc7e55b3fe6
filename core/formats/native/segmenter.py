"""A trained segmenter as one JSON file."""

from os import PathLike
from pathlib import Path

from core.errors import InputError, check_format
from core.formats.files import read_json, write_json
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.stored import segmenter_from_json, segmenter_to_json

VERSION = 2
SUFFIX = ".segmenter"


def save_segmenter(path: str | PathLike[str], segmenter: Segmenter) -> None:
    header = {"format": "contourlab-segmenter", "version": VERSION}
    write_json(Path(path), header | segmenter_to_json(segmenter))


def open_segmenter(path: str | PathLike[str]) -> Segmenter:
    name, content = Path(path).name, read_json(Path(path))
    check_format(content, "segmenter", VERSION, name)
    try:
        return segmenter_from_json(content)
    except InputError as refusal:
        raise InputError(f"{name}: {refusal}") from None
