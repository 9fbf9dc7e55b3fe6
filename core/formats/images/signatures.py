"""Which format a file has, by its first bytes."""

import os
import re
import zlib
from pathlib import Path

from core.formats.images.reading import nifti_version

REGION_SUFFIX = ".region"
_ZARR_HEADERS = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
_NIFTI_SUFFIXES = (".nii", ".nii.gz")
_PAIR_SUFFIXES = (".hdr", ".img", ".hdr.gz", ".img.gz")
_STORAGE_CLASS = re.compile(rb"1\.2\.840\.10008\.5\.1\.4\.1\.1\.(\d+(?:\.\d)?)")
_STRUCTURES = (b"66.4", b"66.7", b"481.3")  # SEG, SEG as a label map, and RTSTRUCT
_SIGNATURES = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "pictures": (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"P2", b"P5"),
    "nrrd": (b"NRRD",),
    "czi": (b"ZISRAWFILE",),
    "nd2": (b"\xda\xce\xbe\x0a",),
    "lif": (b"\x70\0\0\0",),
    "metaimage": (b"ObjectType", b"NDims", b"Comment ="),
    # With no preamble, a DICOM file starts with the group number of its first field.
    "dicom": (b"\x02\0", b"\x08\0", b"\0\x08\0"),
}


def family_of(path: Path) -> str | None:
    """The reader for a file. Its first bytes decide, because names are often wrong or bare."""
    if path.exists() and not path.is_file():
        return "ome_zarr" if zarr_headers(path) else None
    if path.suffix.lower() == REGION_SUFFIX:
        return "region"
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


def zarr_headers(folder: Path) -> list[Path]:
    """Empty unless it is a Zarr."""
    return [folder / name for name in _ZARR_HEADERS if os.path.isfile(folder / name)]  # noqa: PTH113 (Path.is_file can raise)


def is_dicom(path: Path) -> bool:
    try:
        return family_of(path) == "dicom"
    except (OSError, EOFError, zlib.error):
        return False


def holds_structures(path: Path) -> bool:
    """Whether it is a DICOM SEG or RTSTRUCT, by the storage class that it names first."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            named = _STORAGE_CLASS.search(file.read(1024))
    except OSError:
        return False
    return named is not None and named[1] in _STRUCTURES and is_dicom(path)
