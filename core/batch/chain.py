"""From labels to a table of classified objects: measure, gate, and apply a model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from core.formats.native.model import model_from_json
from core.imaging.image import Image
from core.learning.objects import predicted_classes
from core.measurement.analysis import Analysis
from core.measurement.gates import apply_gates, with_classes
from core.measurement.table import measure


def analyse(
    image: Image, labels: np.ndarray, analysis: Analysis, classes: Mapping[int, str] | None = None
) -> pd.DataFrame:
    """`classes` are those that the objects were found with."""
    table = measure(image, labels, **analysis.options)
    return classified(_given(table, classes) if classes else table, analysis)


def classified(table: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    table = apply_gates(table, analysis.gates)
    if analysis.model is None or table.empty:
        return table
    return _given(table, predicted_classes(model_from_json(analysis.model, "The model"), table))


def _given(table: pd.DataFrame, classes: Mapping[int, str]) -> pd.DataFrame:
    return with_classes(table, [classes.get(label, "") for label in table["label"].tolist()])
