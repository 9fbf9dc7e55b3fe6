"""Slices with uneven gaps or a gantry tilt, resampled on a regular grid that is square to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.errors import InputError, Progress

_MAX_SLICES_PER_SLICE = 8
_MAX_GAP_RATIO = 8  # to the gaps beside it; more is a hole, which interpolation would hide
_MAX_TILT = 45  # degrees; gantries stop at 30
_SAME_PIXEL = 0.25


@dataclass(frozen=True, eq=False)
class Regridding:
    places: np.ndarray  # of each slice's first pixel on the new grid, as (z, y, x)
    cause: str

    def shape(self, plane: Sequence[int]) -> tuple[int, ...]:
        return tuple((self.places.max(axis=0).round().astype(int) + np.r_[1, plane]).tolist())

    def apply(
        self, pixels: np.ndarray, outside: float, as_labels: bool, progress: Progress
    ) -> np.ndarray:
        """Linear in each direction, or the nearest value for labels."""
        places, plane = self.places, pixels.shape[1:3]
        result = np.empty((*self.shape(plane), *pixels.shape[3:]), pixels.dtype)
        precision = np.result_type(pixels, np.float32)

        @lru_cache(2)
        def shifted(index: int) -> np.ndarray:
            values, start = pixels[index].astype(precision), places[index, 1:].round()
            for axis, share in enumerate(() if as_labels else start - places[index, 1:]):
                if abs(share) > 1e-3:
                    beside = np.arange(plane[axis]) + int(np.sign(share))
                    values += (values.take(beside, axis, mode="clip") - values) * float(abs(share))
            moved = np.full(result.shape[1:], outside, precision)
            top, left = start.astype(int)
            moved[top : top + plane[0], left : left + plane[1]] = values
            return moved

        sources = np.interp(np.arange(len(result)), places[:, 0], np.arange(len(places)))
        for z, source in enumerate(sources.round(0 if as_labels else 3).tolist()):
            progress(z / len(result))
            values = shifted(int(source))
            if source % 1:
                values = values + (shifted(int(source) + 1) - values) * (source % 1)
            result[z] = values if pixels.dtype.kind == "f" else values.round()
        return result


def regular_grid(
    depths: np.ndarray, sideways: np.ndarray, spacing: Sequence[float]
) -> tuple[float, Regridding | None]:
    """The gap between slices, and how to resample them if they need it.

    `depths` run along the normal, and `sideways` down a column and along a row, in millimetres.
    """
    gaps, span, causes = np.diff(depths), float(depths[-1] - depths[0]), []
    if not ((gaps > 0).all() or (gaps < 0).all()):
        raise InputError("its slice positions repeat or are out of order.")
    gap, places = span / len(gaps), np.zeros((len(depths), 3))
    places[:, 0] = np.arange(len(depths))
    # Positions are often written to a tenth or a hundredth of a millimetre.
    slack = min(0.01 * abs(gap) + 0.1, 0.17 * abs(gap))
    if np.abs(depths - depths[0] - gap * places[:, 0]).max() > slack:
        gaps = np.abs(gaps)
        _check_for_holes(gaps)
        count = min(round(abs(span) / gaps.min()), _MAX_SLICES_PER_SLICE * len(gaps))
        gap = span / count
        places[:, 0] = (depths - depths[0]) / gap
        causes.append(f"uneven gaps of {gaps.min():.3g} to {gaps.max():.3g} mm")
    shifts = (sideways - sideways[0]) / spacing
    if np.abs(shifts).max() > _SAME_PIXEL:
        tilt = math.degrees(math.atan2(np.linalg.norm(shifts * spacing, axis=1).max(), abs(span)))
        if tilt > _MAX_TILT:
            raise InputError("its slices lie side by side, and make no volume.")
        places[:, 1:] = shifts - shifts.min(axis=0).round()
        causes.append(f"a gantry tilt of {tilt:.1f}°")
    return gap, Regridding(places.round(4), " and ".join(causes)) if causes else None


def _check_for_holes(gaps: np.ndarray) -> None:
    around = np.pad(gaps, 1)
    if (holes := gaps[gaps > _MAX_GAP_RATIO * np.maximum(around[:-2], around[2:])]).size:
        raise InputError(
            f"it has a gap of {holes[0]:.4g} mm among slices {np.median(gaps):.4g} mm apart. "
            "Some slices are missing."
        )
