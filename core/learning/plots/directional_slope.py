"""The directional derivative: the slope of the loss surface along a direction u is ∇J · u."""

from dataclasses import dataclass

import numpy as np

from core.learning.notation import number
from core.learning.plots.loss_surface import LossSurface
from core.solving.equation import Equation, Term

_REACH = 0.18  # of the surface's focus, to each side of the point


@dataclass(frozen=True, eq=False)
class DirectionalSlope:
    """Where the run stands on a loss surface. Vectors are (across, up), as on that surface."""

    place: np.ndarray
    direction: np.ndarray  # u, of length 1
    gradient: np.ndarray
    reach: float  # how far along u the cut goes
    cut: np.ndarray  # (distance along u, J), with the place in its middle
    span: tuple[float, float]  # of J within that reach, whichever way u points

    @property
    def slope(self) -> float:
        return float(self.gradient @ self.direction)

    @property
    def steepest(self) -> float:
        return float(np.hypot(*self.gradient))

    @property
    def tangent(self) -> np.ndarray:
        """Its two ends, in the cut's coordinates."""
        return self.cut[len(self.cut) // 2] + np.outer([-self.reach, self.reach], [1, self.slope])


def directional_slope(surface: LossSurface, degrees: float) -> DirectionalSlope | None:
    """u is this far anticlockwise from the axis across. None where J has no gradient."""
    heights, place = surface.grid.heights, surface.path[-1]
    if not surface.is_smooth:
        return None
    # Differences of the surface as it is drawn, so that the gradient is square to its rings.
    reach = _REACH * surface.grid.focus[2]
    nudge = 1e-5 * reach
    with np.errstate(all="ignore"):
        rise = heights(place + nudge * np.eye(2)) - heights(place - nudge * np.eye(2))
        direction, distances = _unit(degrees), np.linspace(-reach, reach, 41)
        cut = np.column_stack([distances, heights(place + np.outer(distances, direction))])
        around = heights(np.vstack([place, place + reach * _unit(np.arange(0, 360, 15))]))
    if not 0 < np.ptp(around) < 1e300:
        return None
    is_level = np.abs(rise) < 1e-12 * np.abs(around).max()  # only rounding is left
    gradient = np.where(is_level, 0, rise / (2 * nudge))
    return DirectionalSlope(place, direction, gradient, reach, cut, (around.min(), around.max()))


def degrees_towards(start: np.ndarray, end: tuple[float, float]) -> int:
    across, up = np.subtract(end, start)
    return round(np.degrees(np.arctan2(up, across))) % 360


def equations(found: DirectionalSlope) -> list[Equation]:
    """The slope as a dot product, and as a share of the steepest."""
    slope = Term(r"\mathrm{slope}", number(found.slope, 3))
    gradient = Term(r"\nabla J", _pair(found.gradient), "gradient")
    direction = Term("u", _pair(found.direction.round(12)), "data")
    product = Equation.of(slope, "=", gradient, r"\cdot", direction)
    if not found.steepest:
        return [product]
    cosine = np.clip(found.slope / found.steepest, -1, 1)
    length = Term(r"|\nabla J|", number(found.steepest, 3), "gradient")
    share = Term(r"\cos\theta", number(cosine, 3))
    note = f"u is θ = {np.degrees(np.arccos(cosine)):.0f}° from ∇J"
    return [product, Equation.of(slope, "=", length, r"\cdot", share, caption=note)]


def _unit(degrees: float | np.ndarray) -> np.ndarray:
    angle = np.radians(degrees)
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def _pair(vector: np.ndarray) -> str:
    return f"({number(vector[0], 3)}, {number(vector[1], 3)})"
