"""Where each frame of a DICOM file lies, and how frames stack into volumes and films."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.formats.dicom.regridding import Regridding, regular_grid
from core.imaging.affine import affine_from, placed_by, shown_unit, sized_by

# What may tell apart frames at one position, in the order to try.
_TIME_KEYWORDS = (
    *("TemporalPositionIdentifier", "TemporalPositionIndex", "TriggerTime"),
    *("NominalCardiacTriggerDelayTime", "EchoNumbers", "EffectiveEchoTime"),
    *("DiffusionBValue", "AcquisitionNumber"),
)
KEYWORDS = (
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "ImagerPixelSpacing"),
    *("SliceThickness", "SpacingBetweenSlices", "GridFrameOffsetVector", "FrameIncrementPointer"),
    *("RescaleSlope", "RescaleIntercept", "RescaleType", "DoseGridScaling", "DoseUnits", "Units"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "NumberOfSlices"),
    *("SequenceOfUltrasoundRegions", "InstanceNumber", "ImageType", *_TIME_KEYWORDS),
    *("DetectorInformationSequence", "SliceVector", "PixelAspectRatio"),
    *("EstimatedRadiographicMagnificationFactor", "DistanceSourceToDetector"),
    *("DistanceSourceToPatient", "WindowCenter", "WindowWidth", "VOILUTSequence"),
    *("PixelPaddingValue", "PixelPaddingRangeLimit", "PixelRepresentation"),
)
_SPECT_TYPES = ("RECON TOMO", "RECON GATED TOMO")
_CENTIMETRES = 3  # as an ultrasound region's unit
_SAME_PLACE = 1e-3  # millimetres
_MAX_FRAMES = 100_000


@dataclass(frozen=True, eq=False)
class DicomFrame:
    path: Path
    index: int
    sources: tuple[Any, ...]  # the data sets that describe it, the most particular first
    tile: tuple[slice, ...] = ()  # its part of the stored picture, if that is a mosaic

    def get(self, keyword: str) -> Any:
        values = (source.get(keyword) for source in self.sources)
        return next((value for value in values if value is not None and value != ""), None)

    def numbers(self, keyword: str, count: int) -> np.ndarray | None:
        try:
            values = np.array(self.get(keyword), float).ravel()
        except (ValueError, TypeError):
            return None
        return values if len(values) == count and np.isfinite(values).all() else None

    def number(self, keyword: str, default: float) -> float:
        return default if (values := self.numbers(keyword, 1)) is None else float(values[0])

    def lengths(self, keyword: str) -> np.ndarray | None:
        pair = self.numbers(keyword, 2)
        return pair if pair is not None and (pair > 0).all() else None

    @property
    def magnification(self) -> float:
        """How much larger an X-ray shows things on the detector than they are in the patient."""
        to_patient = self.number("DistanceSourceToPatient", 0)
        ratio = self.number("DistanceSourceToDetector", 0) / to_patient if to_patient else 1
        stated = self.number("EstimatedRadiographicMagnificationFactor", 0)
        return max(stated or ratio, 1)

    @property
    def axes(self) -> np.ndarray | None:
        """The directions along a row and down a column, and the normal."""
        given = self.numbers("ImageOrientationPatient", 6)
        if given is None or np.linalg.norm(np.cross(given[:3], given[3:])) < 0.5:
            return None
        axes = np.array([given[:3], given[3:], np.cross(given[:3], given[3:])])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    @property
    def position(self) -> np.ndarray | None:
        return self.numbers("ImagePositionPatient", 3)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """Between rows, then between columns, in millimetres."""
        if (lengths := self.lengths("PixelSpacing")) is not None:
            return tuple(lengths.tolist())
        if (lengths := self.lengths("ImagerPixelSpacing")) is not None:
            return tuple((lengths / self.magnification).tolist())
        regions = {
            (abs(10 * region.get("PhysicalDeltaY", 0)), abs(10 * region.get("PhysicalDeltaX", 0)))
            for region in self.get("SequenceOfUltrasoundRegions") or ()
            if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
            and region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        }
        # Regions at different scales leave the picture with no one pixel size.
        return regions.pop() if len(regions) == 1 and all(min(regions)) else None


@dataclass(frozen=True, eq=False)
class FrameStack:
    """Frames as `[time][slice]`, and the step from each slice to the next."""

    frames: list[list[DicomFrame]]
    step: np.ndarray | float | None = None  # a bare distance where there are no positions
    regridding: Regridding | None = None

    def geometry(self, time: int, is_cine: bool) -> dict[str, Any]:
        """The fields of the `Image` for one time point, or for a film of them all."""
        first = self.frames[time][0]
        spacing, axes, position = first.spacing, first.axes, first.position
        ndim = 3 if is_cine or len(self.frames[time]) > 1 else 2
        if spacing is None:
            ratio = first.lengths("PixelAspectRatio")
            if ratio is None or ratio[0] == ratio[1]:
                return {}
            return {"spacing": (1.0, *(ratio / ratio.min()).tolist())[-ndim:], "unit": "px"}
        unit = shown_unit(min(spacing) * 10)
        step = self.step
        if step is None:
            thickness = first.number("SpacingBetweenSlices", first.number("SliceThickness", 0))
            step = min(spacing) if is_cine else abs(thickness) or min(spacing)
        if axes is None or position is None:
            return sized_by([float(np.linalg.norm(step)), *spacing][-ndim:], unit)
        through = step if isinstance(step, np.ndarray) else axes[2] * step
        steps = [axes[0] * spacing[1], axes[1] * spacing[0], through]
        if self.regridding is not None:
            position = position - self.regridding.places[0, ::-1] @ np.array(steps)
        return placed_by(affine_from(steps, position), ndim, unit)

    def source_slices(self, shown: Sequence[DicomFrame]) -> tuple[tuple[float, ...], ...]:
        """ImageJ and QuPath stack a series by image number, whichever way that runs in space."""
        pictures = {_picture(frame) for volume in self.frames for frame in volume}
        places = {picture: place for place, picture in enumerate(sorted(pictures))}
        if self.regridding is not None:
            pairs = zip(shown, self.regridding.places.tolist(), strict=True)
            return tuple((z, places[_picture(frame)], y, x) for frame, (z, y, x) in pairs)
        return tuple(
            (index, places[_picture(frame)], *([-span.start for span in frame.tile] or (0, 0)))
            for index, frame in enumerate(shown if len(places) > 1 or len(shown) > 1 else ())
        )


def frames_of(path: Path, header: Any) -> list[DicomFrame]:
    count = max(int(DicomFrame(path, 0, (header,)).number("NumberOfFrames", 1)), 1)
    if count > _MAX_FRAMES:
        raise InputError(f"{count:,} frames are more than the limit of {_MAX_FRAMES:,}.")
    shared = [_groups(item) for item in header.get("SharedFunctionalGroupsSequence") or ()]
    common = (*(shared[0] if shared else ()), header)
    if _is_spect(header):  # whose place is filed under its detector
        common += tuple(header.get("DetectorInformationSequence") or ())[:1]
    own = header.get("PerFrameFunctionalGroupsSequence") or ()
    return [
        DicomFrame(path, n, (*(_groups(own[n]) if n < len(own) else ()), *common))
        for n in range(count)
    ]


def stacked(frames: Sequence[DicomFrame]) -> FrameStack:
    """Frames of one size and orientation in order, or a refusal if they make no volume."""
    first = frames[0]
    if len(frames) == 1:
        return FrameStack([[first]])
    positions = [frame.position for frame in frames]
    is_one_file = all(frame.path == first.path for frame in frames)
    has_own_places = first.get("PerFrameFunctionalGroupsSequence") or first.tile or not is_one_file
    if first.axes is None or any(at is None for at in positions) or not has_own_places:
        return _stacked_in_file_order(frames)
    if len({None if (s := frame.spacing) is None else _rounded(s) for frame in frames}) > 1:
        raise InputError("the slices of the series differ in pixel size.")
    places, normal = np.array(positions), first.axes[2]
    order = np.argsort(places @ normal, kind="stable")
    starts = np.flatnonzero(np.diff(places[order] @ normal) > _SAME_PLACE) + 1
    groups = np.split(order, starts)
    by_slice = _in_time_order([[frames[n] for n in group] for group in groups])
    by_time = [list(volume) for volume in zip(*by_slice, strict=True)]
    if len(groups) == 1:
        return FrameStack(by_time)
    local = places[[group[0] for group in groups]] @ first.axes[::-1].T
    gap, regridding = regular_grid(local[:, 0], local[:, 1:], first.spacing or (1.0, 1.0))
    return FrameStack(by_time, normal * gap, regridding)


def _groups(item: Any) -> list[Any]:
    """The functional groups of an enhanced image: each is a sequence of one data set."""
    elements = (item[tag] for tag in item.keys() if not tag.is_private)  # noqa: SIM118
    return [element.value[0] for element in elements if element.VR == "SQ" and element.value]


def _is_spect(header: Any) -> bool:
    return any(kind in (header.get("ImageType") or ()) for kind in _SPECT_TYPES)


def _picture(frame: DicomFrame) -> tuple[float, Path, int]:
    return frame.number("InstanceNumber", 0), frame.path, frame.index


def _rounded(lengths: Sequence[float]) -> tuple[str, ...]:
    return tuple(f"{length:.4g}" for length in lengths)


def _stacked_in_file_order(frames: Sequence[DicomFrame]) -> FrameStack:
    first = frames[0]
    offsets = first.numbers("GridFrameOffsetVector", len(frames))
    if offsets is not None:
        return FrameStack(
            [list(frames)], *regular_grid(offsets, np.zeros((len(frames), 2)), (1, 1))
        )
    gap = first.number("SpacingBetweenSlices", 0)
    if _is_spect(first):
        gap = gap or first.number("SliceThickness", 0)
        slices = first.numbers("SliceVector", len(frames))
        if gap and slices is not None:  # a gated scan passes through the slices once a time slot
            groups = [
                [frames[n] for n in np.flatnonzero(slices == s).tolist()] for s in np.unique(slices)
            ]
            return FrameStack([list(volume) for volume in zip(*groups, strict=True)], gap)
    if gap and first.number("NumberOfSlices", len(frames)) == len(frames):
        return FrameStack([list(frames)], gap)
    return FrameStack([[frame] for frame in frames])


def _in_time_order(by_slice: list[list[DicomFrame]]) -> list[list[DicomFrame]]:
    counts = {len(frames) for frames in by_slice}
    if counts == {1}:
        return by_slice
    for keyword in (*_TIME_KEYWORDS, "InstanceNumber") if len(counts) == 1 else ():
        values = np.array([[frame.number(keyword, 0) for frame in frames] for frames in by_slice])
        steps = np.diff(np.sort(values))
        # Image numbers show the order only if they run alike at every position.
        if steps.all() and (keyword != "InstanceNumber" or (steps == steps[0]).all()):
            return [sorted(frames, key=lambda f: f.number(keyword, 0)) for frames in by_slice]
    if len(by_slice) == 1 and len({frame.path for frame in by_slice[0]}) == 1:
        return by_slice
    raise InputError(
        "the series has repeated positions: some slices lie in the same place, "
        "and do not make whole time points."
    )
