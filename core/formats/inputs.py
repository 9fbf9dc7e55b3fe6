"""Knowing an input file again without keeping its name, which often names a patient."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from glob import escape
from pathlib import Path

import numpy as np

from core.document.document import Document
from core.errors import InputError
from core.formats.files import read_json, write_json
from core.formats.images.regions import read_region
from core.formats.images.signatures import REGION_SUFFIX, zarr_headers
from core.home import home_folder
from core.imaging.image import Image

_DETACHED_HEADERS = (".hdr", ".nhdr", ".mhd")


def fingerprint(path: Path) -> str:
    """The size of a file and a hash of its content."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha1(usedforsecurity=False))
        return f"{file.tell()}:{digest.hexdigest()[:20]}"


def fingerprints(paths: Iterable[Path]) -> set[str]:
    found = set()
    for path in paths:
        with suppress(OSError):
            found.add(fingerprint(path))
    return found


def is_among(path: Path, known: Collection[str]) -> bool:
    """Whether a file has one of these fingerprints. Only a file of the right size is read."""
    try:
        size = f"{path.stat().st_size}:"
        return any(each.startswith(size) for each in known) and fingerprint(path) in known
    except OSError:
        return False


def files_of(source: Path) -> list[Path]:
    """The files that an image at this path may be read from."""
    if source.suffix.lower() == REGION_SUFFIX:
        with suppress(InputError):
            return [source, read_region(source).slide]
    if source.is_dir():
        return zarr_headers(source) or sorted(
            each for each in source.glob("[!.]*") if each.is_file()
        )
    if source.suffix.lower() in _DETACHED_HEADERS:
        return sorted(source.parent.glob(f"{escape(source.stem)}.*"))
    return [source]


def source_stamp(source: Path) -> str:
    """Changes when the image's files do, but not when they are renamed. Empty if they are gone."""
    try:
        states = sorted((s.st_size, s.st_mtime_ns) for s in map(Path.stat, files_of(source)))
    except OSError:
        return ""
    return _digest(states)


def new_document(image: Image) -> Document:
    """A document that knows the files which its image has just been read from."""
    document = Document(image)
    if image.source.path is not None:
        document.source_stamp = source_stamp(image.source.path)
        document.inputs = fingerprints({image.source.path, *image.source.files})
    return document


def remember_source(document: Document) -> None:
    """Where a project's image lies is kept in the user's own folder, and not in the project."""
    if document.image.source.path is not None and document.source_stamp:
        with suppress(OSError, InputError):
            _index_entry(document).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_json(_index_entry(document), str(document.image.source.path))


def recall_source(document: Document) -> None:
    """Give a stored document its source again, if that is still in its place and unchanged."""
    with suppress(InputError):
        source = Path(str(read_json(_index_entry(document))))
        if source_stamp(source) == document.source_stamp:
            document.image = document.image.with_source(path=source)


def _index_entry(document: Document) -> Path:
    key = _digest([document.source_stamp, *sorted(document.inputs)])
    return home_folder() / "sources" / f"{key}.json"


def _digest(value: object) -> str:
    return hashlib.sha1(repr(value).encode(), usedforsecurity=False).hexdigest()[:20]


def protect_inputs(path: Path, document: Document) -> None:
    """Refuse to write over a file that the work was read from, in this sitting or an earlier."""
    if is_among(path, document.inputs) or (
        not document.source_stamp and path.is_file() and holds_pixels_of(path, document.image)
    ):
        raise InputError(f"{path.name} is an input of this work. Choose another name.")


def holds_pixels_of(path: Path, image: Image) -> bool:
    """How the source is known in projects of version 1, which have no fingerprints."""
    from core.formats.images.opening import open_image

    try:
        return same_pixels(
            open_image(path, series=image.source.series, time=image.source.time), image
        )
    except InputError:
        return False


def same_pixels(fresh: Image, saved: Image) -> bool:
    """Padding does not count: projects of version 1 hold the scanner's own value there."""
    if saved.rgb and fresh.source.was_rgb:  # as earlier releases opened it
        fresh = fresh.in_colour()
    ours, theirs = fresh.pixels, saved.pixels
    if fresh.padding is not None and ours.shape == theirs.shape:
        return not ((ours != theirs) & (ours != fresh.padding)).any()
    return np.array_equal(ours, theirs, equal_nan=ours.dtype.kind == "f")
