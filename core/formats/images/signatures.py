"""Which format a file has, by its first bytes."""

import zlib
from pathlib import Path

from core.formats.images.reading import nifti_version

_NIFTI_SUFFIXES = (".nii", ".nii.gz")
_PAIR_SUFFIXES = (".hdr", ".img", ".hdr.gz", ".img.gz")
_SIGNATURES = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "pictures": (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"P2", b"P5"),
    "nrrd": (b"NRRD",),
    "metaimage": (b"ObjectType", b"NDims", b"Comment ="),
    # With no preamble, a DICOM file starts with the group number of its first field.
    "dicom": (b"\x02\0", b"\x08\0", b"\0\x08\0"),
}


def family_of(path: Path) -> str | None:
    """The reader for a file. Its first bytes decide, because names are often wrong or bare."""
    if path.exists() and not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(132)
    if start[128:] == b"DICM":
        return "dicom"
    if start and path.name.lower().endswith(_PAIR_SUFFIXES):
        return "nifti"  # raw pixels may begin with anything
    if start.startswith(b"<") and path.suffix.lower() == ".ome":
        return "tiff"
    if family := next((key for key, marks in _SIGNATURES.items() if start.startswith(marks)), None):
        return family
    is_named = start and path.name.lower().endswith(_NIFTI_SUFFIXES)
    return "nifti" if is_named or nifti_version(path) else None


def is_dicom(path: Path) -> bool:
    try:
        return family_of(path) == "dicom"
    except (OSError, EOFError, zlib.error):
        return False
