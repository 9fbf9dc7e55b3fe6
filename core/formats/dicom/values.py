"""What a DICOM frame's stored numbers mean: real values, their unit, the window and padding."""

import math
from typing import Any

import numpy as np
from pydicom.pixels import apply_color_lut, apply_modality_lut

from core.formats.dicom.frames import DicomFrame
from core.formats.images.reading import rescaled

_VALUE_UNITS = {"HU": "HU", "GY": "Gy", "BQML": "Bq/ml"}


def real_values(stored: np.ndarray, frame: DicomFrame, data: Any) -> np.ndarray:
    if frame.get("PhotometricInterpretation") == "PALETTE COLOR":
        return apply_color_lut(stored, data)[..., :3]
    if stored.ndim == 3:
        return stored
    if data.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, data)
    return rescaled(stored, _slope(frame), frame.number("RescaleIntercept", 0))


def value_unit(frame: DicomFrame) -> str:
    is_ct = frame.get("Modality") == "CT" and frame.get("RescaleIntercept") is not None
    stated = frame.get("DoseUnits") or frame.get("Units") or frame.get("RescaleType")
    return _VALUE_UNITS.get(str(stated or ("HU" if is_ct else "")).upper(), "")


def window_of(frame: DicomFrame, pixels: np.ndarray) -> tuple[float, float] | None:
    """The header's first window, unless it would show nothing of these `(z, y, x)` pixels."""
    try:
        if tables := frame.get("WindowWidth") is None and frame.get("VOILUTSequence"):
            count, low, _ = tables[0].LUTDescriptor
            high = low + (count or 2**16)
        else:
            centre, width = (
                float(np.ravel(frame.get(f"Window{k}"))[0]) for k in ("Center", "Width")
            )
            low, high = centre - width / 2, centre + width / 2
    except (TypeError, ValueError, LookupError, AttributeError):
        return None
    if pixels.ndim != 3 or not -math.inf < low < high < math.inf:
        return None
    sample = pixels[:: max(len(pixels) // 16, 1)]
    return (float(low), float(high)) if ((low < sample) & (sample < high)).any() else None


class Padding:
    """Finds the pixels outside the field of view, frame by frame.

    Scanners fill them with a value such as −3024 HU, whose rim would be the strongest edge in the
    image. They get the value next to the darkest real one instead, which still marks them.
    """

    def __init__(self) -> None:
        self._masks: list[np.ndarray | None] = []  # one bit a pixel
        self._low, self._high, self._step = math.inf, -math.inf, 0.0
        self._stated: set[float] = set()

    def add(self, stored: np.ndarray, values: np.ndarray, frame: DicomFrame) -> None:
        outside = _padding_in(stored, frame) if values.ndim == 2 else None
        self._masks.append(None if outside is None else np.packbits(outside))
        inside = values if outside is None else values[~outside]
        if inside.size:
            self._low = min(self._low, float(inside.min()))
            self._high = max(self._high, float(inside.max()))
        if outside is not None:
            self._stated.add(float(values.flat[outside.argmax()]))
            self._step = max(self._step, abs(_slope(frame)))

    def filled(self, pixels: np.ndarray, inverted: bool) -> tuple[np.ndarray, float | None]:
        """The pixels and their padding value."""
        # A stated value among the real ones, such as that of air, cannot be told from them.
        margin = 1.5 * self._step
        is_apart = all(not self._low - margin < v < self._high + margin for v in self._stated)
        if not (self._stated and is_apart and self._low <= self._high):
            return pixels, None
        pixels, value = _holding(
            pixels, self._high + self._step if inverted else self._low - self._step, inverted
        )
        for plane, mask in zip(pixels, self._masks, strict=True):
            if mask is not None:
                plane[np.unpackbits(mask, count=plane.size).view(bool).reshape(plane.shape)] = value
        return pixels, value


def spare_value(pixels: np.ndarray, inverted: bool) -> tuple[np.ndarray, float]:
    """A padding value for pixels that have none, and the pixels in a type that holds it."""
    low, high = float(np.nanmin(pixels)), float(np.nanmax(pixels))
    step = (high - low) / 1000 or 1 if pixels.dtype.kind == "f" else 1
    return _holding(pixels, high + step if inverted else low - step, inverted)


def _holding(pixels: np.ndarray, value: float, upwards: bool) -> tuple[np.ndarray, float]:
    if pixels.dtype.kind != "f":
        value = math.ceil(value) if upwards else math.floor(value)
        if not np.iinfo(pixels.dtype).min <= value <= np.iinfo(pixels.dtype).max:
            pixels = pixels.astype(np.promote_types(pixels.dtype, np.min_scalar_type(value)))
    return pixels, float(pixels.dtype.type(value))


def _padding_in(stored: np.ndarray, frame: DicomFrame) -> np.ndarray | None:
    first = frame.numbers("PixelPaddingValue", 1)
    if first is None or stored.dtype.kind == "f":
        return None
    ends = np.array([first[0], frame.number("PixelPaddingRangeLimit", first[0])], np.int64)
    # The cast mends −2000 written as 63536, and the reverse.
    low, high = np.sort(ends.astype(stored.dtype))
    outside = (stored >= low) & (stored <= high)
    return outside if outside.any() else None


def _slope(frame: DicomFrame) -> float:
    return frame.number("RescaleSlope", frame.number("DoseGridScaling", 1)) or 1
