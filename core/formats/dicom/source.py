"""The series that a DICOM export is for. Its identity is read at that moment, and never kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pydicom
from pydicom import uid

from core.errors import InputError, Progress, share_of
from core.formats.dicom.frames import DicomFrame, stacked
from core.formats.dicom.series import frames_by_series, series_of
from core.formats.images.reading import ChoiceNeeded, Request, refusing
from core.formats.images.signatures import is_dicom
from core.formats.shapes.outlines import pages_of
from core.imaging.affine import affine_of
from core.imaging.image import Image

_PATIENT_GROUPS = (0x0010, 0x0012)  # the second says how the data were made anonymous
_REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime"),
    *("StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_OPTIONAL = ("StudyDescription", "PositionReferenceIndicator")


class SourceNeeded(ChoiceNeeded):
    """The series is not where the image was opened from. The user may know where it is now."""


@dataclass(frozen=True, eq=False)
class Source:
    image: Image  # as the files give it, whatever pixel size the user has set since
    frames: list[DicomFrame]  # one for each of its pages
    header: Any

    @property
    def series_uid(self) -> str:
        return self._uid("SeriesInstanceUID")

    @property
    def study_uid(self) -> str:
        return self._uid("StudyInstanceUID")

    @property
    def frame_of_reference(self) -> str:
        return self._uid("FrameOfReferenceUID")

    @cached_property
    def positions(self) -> np.ndarray:
        """Of each frame's first pixel, to the digit that its header gives."""
        stated = np.array([frame.position for frame in self.frames])
        if len(np.unique(stated, axis=0)) == len(stated):
            return stated
        # The slices of a SPECT or a dose share one stated position.
        affine = affine_of(self.image)
        return affine[:3, 3] + np.outer(
            [page.depth for page in pages_of(self.image)], affine[:3, 2]
        )

    def reference(self, index: int) -> pydicom.Dataset:
        """The item that points at one of the frames."""
        frame = self.frames[index]
        reference = item(
            ReferencedSOPClassUID=frame.get("SOPClassUID") or uid.SecondaryCaptureImageStorage,
            ReferencedSOPInstanceUID=frame.get("SOPInstanceUID") or uid.generate_uid(),
        )
        if frame.number("NumberOfFrames", 1) > 1:
            reference.ReferencedFrameNumber = frame.index + 1
        return reference

    def identify(self, data: pydicom.Dataset, names: Iterable[str]) -> None:
        """File a new instance, which holds these `names`, under the source's patient and study."""
        copied = [self.header[key] for key in (*_REQUIRED, *_OPTIONAL) if key in self.header]
        copied += [
            element for group in _PATIENT_GROUPS for element in self.header.group_dataset(group)
        ]
        data.update(item(**dict.fromkeys(_REQUIRED, "")))
        for element in copied:
            if element.tag.element:  # not the group's length
                data.add(element)
        data.StudyInstanceUID = self.study_uid
        now = datetime.now()
        data.InstanceCreationDate = data.SeriesDate = f"{now:%Y%m%d}"
        data.InstanceCreationTime = data.SeriesTime = f"{now:%H%M%S}"
        # Many planning systems read no UTF-8, so it is used only where it is needed.
        text = "".join([*names, *(str(element.value) for element in copied)])
        data.SpecificCharacterSet = "ISO_IR 100" if max(text, default="") <= "ÿ" else "ISO_IR 192"

    def _uid(self, keyword: str) -> str:
        """Where one was stripped, a stand-in that is the same in every export."""
        seed = [keyword, str(self.frames[0].get("SOPInstanceUID"))]
        return self.header.get(keyword) or uid.generate_uid(entropy_srcs=seed)


def find_source(like: Image, progress: Progress) -> Source:
    """The pixels are compared, so that labels are never filed under another patient."""
    path = like.source.path
    if path is None or not path.exists():
        raise SourceNeeded(
            "A DICOM export takes the patient and the study from the series that the image came "
            "from, and that series cannot be found.",
            "like",
        )
    with refusing(path):
        for frames in frames_by_series(path, share_of(progress, 0, 2)):
            series = series_of(frames)
            fits = like.shape in (series.shape, (series.times, *series.shape))
            if series.problem or not fits or (like.source.time or 0) >= series.times:
                continue
            image = series.load(Request(like.source.time, progress=share_of(progress, 1, 2)))
            if _same_pixels(image, like):
                header = pydicom.dcmread(frames[0].path, stop_before_pixels=True, force=True)
                header.decode()
                by_time = stacked(frames).frames
                shown = (
                    [one for (one,) in by_time] if image.frames else by_time[like.source.time or 0]
                )
                return Source(image, shown, header)
    raise SourceNeeded(f"{path.name} does not hold the series that this image came from.", "like")


def identity_of(like: Image) -> tuple[str | None, str | None]:
    """Its frame of reference and its series, as far as its files say."""
    if not (like.source.files and is_dicom(like.source.files[0])):
        return None, None
    header = pydicom.dcmread(like.source.files[0], stop_before_pixels=True, force=True)
    return header.get("FrameOfReferenceUID"), header.get("SeriesInstanceUID")


def names_series(like: Image, frames: Iterable[Any], series: Iterable[Any]) -> bool | None:
    """Whether a file that names these was drawn on the image's series, or None if that is unknown.

    Another scan's is refused: its coordinates mean nothing here, yet would give a plausible mask.
    """
    our_frame, ours = identity_of(like)
    frames, series = set(filter(None, frames)), set(filter(None, series))
    if our_frame and frames and our_frame not in frames and ours not in series:
        raise InputError("it was drawn on another scan: its frame of reference is not this one's.")
    if ours and series and ours not in series:
        return False
    return series == {ours} or None


def new_instance(kind: str) -> dict[str, Any]:
    """The attributes that tell a new export from all others, and what made it."""
    try:
        software = version("contourlab")
    except PackageNotFoundError:
        software = "unknown"
    return {
        "SeriesInstanceUID": uid.generate_uid(None),
        "SOPInstanceUID": uid.generate_uid(None),
        "SeriesNumber": 900,
        "InstanceNumber": 1,
        "SeriesDescription": f"ContourLab {kind}",
        "Manufacturer": "ContourLab",
        "ManufacturerModelName": "ContourLab",
        "SoftwareVersions": software,
    }


def item(**attributes: Any) -> pydicom.Dataset:
    data: Any = pydicom.Dataset()
    data.update(attributes)
    return data


def decimals(values: Any) -> list[str]:
    return [f"{float(value):.10g}" for value in values]


def long_string(text: str) -> str:
    """As much as DICOM's type of that name holds: 64 bytes, with no backslash or line break."""
    plain = "".join(letter if letter >= " " else " " for letter in text).replace("\\", "/")
    return plain.strip().encode()[:64].decode(errors="ignore")


def _same_pixels(fresh: Image, like: Image) -> bool:
    if fresh.shape != like.shape:
        return False
    name = like.channel_names[0]
    channel = fresh.channel_names.index(name) if name in fresh.channel_names else 0
    pairs = zip(fresh.by_channel[..., channel], like.by_channel[..., 0], strict=True)
    return all(
        np.array_equal(ours, theirs, equal_nan=ours.dtype.kind == "f")
        # Projects from before padding was marked hold the scanner's value there.
        or not ((ours != theirs) & (ours != fresh.padding)).any()
        for ours, theirs in pairs
    )
