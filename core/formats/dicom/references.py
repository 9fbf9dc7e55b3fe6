"""What DICOM headers say about which files belong together. None of it is ever stored."""

from dataclasses import dataclass
from pathlib import Path

import pydicom

from core.formats.dicom import rtstruct, seg
from core.formats.images.reading import refusing
from core.formats.images.signatures import holds_structures, is_dicom

_SERIES_TAGS = ["Modality", "SeriesInstanceUID", "FrameOfReferenceUID", "Rows", "PatientID"]


@dataclass(frozen=True)
class References:
    """Of a series, its own identifiers. Of a SEG or RTSTRUCT, those of what it was drawn on."""

    modality: str = ""
    frames: frozenset[str] = frozenset()  # of reference
    series: frozenset[str] = frozenset()
    labels: tuple[tuple[int, str, str], ...] = ()  # each one's number, name and colour
    patient: str = ""


def of_structures(path: Path) -> References:
    with refusing(path):
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        reader = seg if "SegmentSequence" in header else rtstruct
        frames, series = (frozenset(filter(None, ids)) for ids in reader.drawn_on(header))
        labels, patient = (*reader.labels_in(header),), str(header.get("PatientID") or "")
        return References(header.get("Modality", ""), frames, series, labels, patient)


def of_image(path: Path) -> References:
    """From a file, or from the first slice in a folder. Empty for any other format."""
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if is_dicom(file) and not holds_structures(file):
            with refusing(file):
                header = pydicom.dcmread(file, None, True, True, _SERIES_TAGS)  # type: ignore[arg-type]
                modality, series, frame, rows, patient = map(header.get, _SERIES_TAGS)
            if rows and modality != "RTDOSE":
                frames, own = (frozenset([str(one)] if one else ()) for one in (frame, series))
                return References(str(modality), frames, own, patient=str(patient or ""))
    return References()
