"""Gradient descent in one dimension, where the whole landscape can be seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.solving.parameters import Integer, Number, Settings
from core.solving.solver import Series, Solver
from core.solving.stop import Stop, StopCode

_FAR = 1e6


@dataclass(frozen=True)
class Curve:
    title: str
    formula: str  # LaTeX
    height: Callable[[Any], Any]
    slope: Callable[[Any], Any]


CURVES = {
    "parabola": Curve("Descent on x²/2", r"x^2 / 2", lambda x: x * x / 2, lambda x: x),
    "several-minima": Curve(
        "Descent on a curve with several minima",
        r"x^2 / 10 + \sin 2x",
        lambda x: x * x / 10 + np.sin(2 * x),
        lambda x: x / 5 + 2 * np.cos(2 * x),
    ),
}


@dataclass
class CurveState:
    x: float
    before: float


class CurveDescent(Solver[CurveState]):
    """x ← x − η·f′(x), until x stops changing."""

    parameters = (
        Number(
            "start",
            "Start",
            4.0,
            "Where x begins.",
            minimum=-100,
            maximum=100,
            live=False,
            useful=(-5, 5),
        ),
        Number(
            "learning_rate",
            "Learning rate",
            0.2,
            "The step is this times the slope.",
            symbol="η",
            minimum=1e-6,
            maximum=100,
            useful=(0.01, 2),
        ),
        Integer(
            "steps", "Step limit", 200, "The most steps.", minimum=1, maximum=8000, useful=(1, 1000)
        ),
    )
    series = (Series("f(x)", "f(x)", "f(x)"), Series("x", "x", "x"), Series("slope", "slope"))

    def __init__(self, curve: Curve) -> None:
        self.curve = curve

    def start(self, settings: Settings) -> CurveState:
        return CurveState(settings["start"], settings["start"])

    def advance(self, state: CurveState, settings: Settings, count: int) -> tuple[int, Stop | None]:
        state.before = state.x
        state.x -= settings["learning_rate"] * float(self.curve.slope(state.x))
        is_still = abs(state.x - state.before) < 1e-4
        is_in_a_dip = self.curve.slope(state.x - 1e-3) < 0 < self.curve.slope(state.x + 1e-3)
        return 1, Stop(
            StopCode.CONVERGED, "converged: x stopped changing"
        ) if is_still and is_in_a_dip else None

    def measure(self, state: CurveState, settings: Settings) -> Sequence[float]:
        x = state.x if abs(state.x) < _FAR else np.nan
        return self.curve.height(x), x, self.curve.slope(x)

    def step_limit(self, settings: Settings) -> int:
        return settings["steps"]

    def divergence_reason(self, settings: Settings) -> str:
        return (
            f"diverged: the learning rate of {settings['learning_rate']:g} is too large. Lower it"
        )
