"""The model as a surface over two features, and its projection onto the screen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.learning.plots.decision_boundary import responses
from core.learning.plots.plot_sample import PlotSample, SampleProbe, padded_range

_LINES, _MAX_POINTS = 15, 300


@dataclass(frozen=True, eq=False)
class RegressionPlane:
    """Places are (x, y, z), scaled so that the box runs from −1 to 1 along each axis."""

    sample: PlotSample
    ranges: list[tuple[float, float]]  # of the box, in the table's units
    shown: np.ndarray  # which of the sample's rows the points are
    points: np.ndarray
    feet: np.ndarray  # the model's prediction under or over each point
    mesh: np.ndarray  # (lines, lines, 3)


class PlaneProbe(SampleProbe):
    def __call__(self, run: Any) -> RegressionPlane | None:
        sample = self.sample(run)
        if len(sample.axes) < 2 or len(sample.data.classes) > 2:
            return None
        ranges = [*sample.ranges, padded_range(sample.targets, 0.2)]
        low, high = np.transpose(ranges)

        def boxed(*coordinates: np.ndarray) -> np.ndarray:
            return (2 * (np.stack(coordinates, -1) - low) / (high - low) - 1).clip(-1.25, 1.25)

        shown = np.flatnonzero(np.isfinite(sample.places).all(axis=1))
        shown = shown[:: len(shown) // _MAX_POINTS + 1]
        terms, ticks = sample.grid(_LINES)
        xs, ys = sample.places[shown].T
        with np.errstate(all="ignore"):
            heights = responses(run, terms).reshape(_LINES, _LINES)
            feet = boxed(xs, ys, responses(run, sample.terms[shown]))
        points, mesh = boxed(xs, ys, sample.targets[shown]), boxed(*np.meshgrid(*ticks), heights)
        return RegressionPlane(sample, ranges, shown, points, feet, mesh)


def project(places: np.ndarray, azimuth: float, elevation: float) -> np.ndarray:
    """(right, up, towards the eye), with no perspective. The angles are in degrees."""
    turn, tilt = np.radians([azimuth, elevation])
    right = [np.cos(turn), np.sin(turn), 0]
    eye = [np.sin(turn) * np.cos(tilt), -np.cos(turn) * np.cos(tilt), np.sin(tilt)]
    return np.asarray(places) @ np.transpose([right, np.cross(eye, right), eye])


def round_ticks(low: float, high: float) -> list[tuple[float, float]]:
    """A few round values in a range, each with its place from −1 to 1."""
    power = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(power * digit for digit in (1, 2, 5, 10) if (high - low) / (power * digit) <= 5.5)
    values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    return [(value, 2 * (value - low) / (high - low) - 1) for value in values.tolist()]
