"""The smoothed Heaviside function H, and its slope, the Dirac function δ, as curves to show."""

from dataclasses import dataclass

import numpy as np

from core.solving.equation import Equation, Term
from core.solving.parameters import Settings


@dataclass(frozen=True)
class SmoothedStep:
    epsilon: float
    is_compact: bool  # DRLSE's cosine, and not Chan and Vese's arctangent
    is_used: bool = True

    @classmethod
    def of(cls, settings: Settings) -> "SmoothedStep":
        """From the settings of DRLSE or of Chan–Vese."""
        if "epsilon" in settings:
            return cls(settings["epsilon"], True)
        return cls(1.0, False, not settings["narrow_band"])

    def heaviside(self, phi: np.ndarray) -> np.ndarray:
        x = phi / self.epsilon
        if self.is_compact:
            return ((1 + x + np.sin(np.pi * x) / np.pi) / 2).clip(0, 1)
        return 0.5 + np.arctan(x) / np.pi

    def dirac(self, phi: np.ndarray) -> np.ndarray:
        x = phi / self.epsilon
        if self.is_compact:
            return (abs(x) <= 1) * (1 + np.cos(np.pi * x)) / (2 * self.epsilon)
        return 1 / (np.pi * self.epsilon * (1 + x**2))

    def equations(self) -> tuple[Equation, ...]:
        if self.is_compact:
            step = r"\frac12\left(1+\frac\phi\epsilon+\frac1\pi\sin\frac{\pi\phi}\epsilon\right)"
            slope = r"\frac1{2\epsilon}\left(1+\cos\frac{\pi\phi}\epsilon\right)"
        else:
            step = r"\frac12+\frac1\pi\arctan\frac\phi\epsilon"
            slope = r"\frac\epsilon{\pi(\epsilon^2+\phi^2)}"
        peak = float(self.dirac(np.zeros(1))[0])
        return (
            Equation.of(Term(r"H_\epsilon", None, "outside"), "=", step),
            Equation.of(Term(r"\delta_\epsilon", None, "gradient"), "=", slope),
            Equation.of(
                Term(r"\epsilon", self.epsilon), r",\quad", Term(r"\delta_\epsilon(0)", peak)
            ),
        )

    @property
    def caption(self) -> str:
        if self.is_compact:
            return "For |φ| ≤ ε. Beyond, δ is 0, so the image acts only near the contour."
        if self.is_used:
            return "δ is nowhere 0, so the image acts on every pixel. ε is fixed at 1."
        return "With Narrow band on, the run uses |∇φ| in place of this δ."
