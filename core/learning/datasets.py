"""The built-in tables: classroom examples, generated ones, and two from scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from core.learning.curves import CURVES


@dataclass(frozen=True)
class BuiltInTable:
    title: str
    make: Callable[[], pd.DataFrame]  # its last column is the target
    method: str
    split: str = "70/20/10"
    settings: dict[str, Any] = field(default_factory=dict)


def _random() -> np.random.RandomState:
    return np.random.RandomState(0)  # its stream never changes


def _gate(rule: Callable[[int, int], int]) -> Callable[[], pd.DataFrame]:
    rows = [(a, b, 1 if rule(a, b) else -1) for a, b in ((0, 1), (1, 0), (1, 1), (0, 0))]
    return lambda: pd.DataFrame(rows, columns=["x1", "x2", "target"])


def _bright_or_dark() -> pd.DataFrame:
    images = sorted(product((0, 1), repeat=4), key=lambda pixels: pixels != (1, 0, 0, 0))
    rows = [(*pixels, 1 if sum(pixels) >= 2 else -1) for pixels in images]
    return pd.DataFrame(rows, columns=["x1", "x2", "x3", "x4", "target"])


def _two_classes(first: np.ndarray, second: np.ndarray, noise: float) -> pd.DataFrame:
    """Each class is a path of complex numbers."""
    places = np.concatenate([first, second])
    points = np.column_stack([places.real, places.imag])
    points = (points + _random().normal(0, noise, points.shape)).round(3)
    classes = np.repeat(["A", "B"], [len(first), len(second)])
    return pd.DataFrame({"x1": points[:, 0], "x2": points[:, 1], "class": classes})


_ALONG = np.linspace(0, 1, 100)
_ARC, _RING = np.exp(1j * np.pi * _ALONG), np.exp(2j * np.pi * _ALONG)
_ARM = (0.15 + _ALONG) * np.exp(3j * np.pi * _ALONG)


def _noisy_curve() -> pd.DataFrame:
    random = _random()
    x = np.sort(random.uniform(0, 1, 30))
    y = np.sin(2 * np.pi * x) + random.normal(0, 0.3, len(x))
    return pd.DataFrame({"x": 2 * x - 1, "y": y}).round(3)


def _house_prices() -> pd.DataFrame:
    random, count = _random(), 300
    area = random.gamma(9, 13, count).round() + 25
    age, district = random.randint(0, 80, count), random.randint(0, 3, count)
    price = 40_000 + 1500 * area - 600 * age + np.array([45_000, 0, -20_000])[district]
    return pd.DataFrame(
        {
            "id": np.arange(1, count + 1),
            "area (m²)": area,
            "rooms": (area / 30 + random.normal(0, 0.7, count)).round().clip(1).astype(int),
            "age (years)": age,
            "district": np.array(["centre", "suburb", "village"])[district],
            "price": (price + random.normal(0, 18_000, count)).round(-2),
        }
    )


def _radii() -> pd.DataFrame:
    random = _random()
    benign, malignant = random.uniform(8, 12.7, 20), random.uniform(13.3, 18, 20)
    radius = np.concatenate([benign, malignant, random.uniform(38, 46, 6)]).round(1)
    return pd.DataFrame({"mean radius": radius, "malignant": np.repeat([0, 1], [20, 26])})


def _breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    found = load_breast_cancer(as_frame=True)
    return found.data.assign(diagnosis=found.target_names[found.target])


def _diabetes() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    found = load_diabetes(as_frame=True, scaled=False)
    return found.data.assign(progression=found.target)


_ALL = "100/0/0"
DATASETS = {
    "and": BuiltInTable("AND", _gate(lambda a, b: a & b), "perceptron", _ALL),
    "or": BuiltInTable("OR", _gate(lambda a, b: a | b), "perceptron", _ALL),
    "xor": BuiltInTable("XOR", _gate(lambda a, b: a ^ b), "network", _ALL),
    "bright-or-dark": BuiltInTable(
        "Bright or dark 2×2 pixels", _bright_or_dark, "perceptron", _ALL
    ),
    "blobs": BuiltInTable(
        "Blobs", lambda: _two_classes(0 * _ARC - 1, 0 * _ARC + 1 + 1j, 0.6), "logistic"
    ),
    "moons": BuiltInTable("Moons", lambda: _two_classes(_ARC, 1 + 0.5j - _ARC, 0.15), "network"),
    "circles": BuiltInTable("Circles", lambda: _two_classes(_RING, 0.45 * _RING, 0.09), "network"),
    "spirals": BuiltInTable(
        "Spirals",
        lambda: _two_classes(_ARM, -_ARM, 0.03),
        "network",
        settings={"hidden": (12, 12), "ridge": 0.0},
    ),
    "noisy-curve": BuiltInTable("Noisy curve", _noisy_curve, "linear", "80/20/0", {"degree": 3}),
    "house-prices": BuiltInTable("House prices (generated)", _house_prices, "linear"),
    "radii": BuiltInTable("Radii of nuclei (generated)", _radii, "logistic", _ALL),
    "breast-cancer": BuiltInTable("Breast cancer (scikit-learn)", _breast_cancer, "logistic"),
    "diabetes": BuiltInTable("Diabetes (scikit-learn)", _diabetes, "linear"),
}
TITLES = {name: each.title for name, each in (DATASETS | CURVES).items()}
