"""From labels to a table of classified objects: measure, gate, and apply a model."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from core.document.change import as_one
from core.document.classes import DERIVED, set_classes
from core.document.document import Change, Document
from core.document.edits import delete
from core.formats.native.model import model_from_json, model_to_json
from core.imaging.stains import DENSITIES, SIXTHS
from core.learning.model import Model
from core.learning.objects import equivalent_gates, predicted_classes
from core.measurement.analysis import Analysis
from core.measurement.columns import split_title
from core.measurement.gates import apply_gates, values_of, with_classes
from core.measurement.splits import learn_gates, plain_gates


def classified(table: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    table = apply_gates(table, analysis.gates)
    if analysis.model is None or table.empty:
        return table
    model = model_from_json(analysis.model, "The model")
    return _given(table, predicted_classes(model, _with_stains_of(model, table)))


def _with_stains_of(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """In the units that it was trained on. A stain with none is from before optical density."""
    stains = {name for name, unit in map(split_title, table.columns) if unit in DENSITIES}
    titles = {feature: split_title(feature) for feature in model.features}
    return table.assign(
        **{
            feature: values_of(table, f"{name} ({unit or SIXTHS})")
            for feature, (name, unit) in titles.items()
            if name in stains
        }
    )


def with_learnt_classifier(
    analysis: Analysis, table: pd.DataFrame, model: Model | None
) -> Analysis:
    """The model if it was trained on such objects, and otherwise gates from the examples."""
    if model is None or (not set(model.features) <= set(table.columns) and plain_gates(table)):
        return analysis.with_classifier(learn_gates(table), None)
    gates = equivalent_gates(model, table)
    return analysis.with_classifier(gates, None if gates else model_to_json(model))


def describe_analysis(
    document: Document,
    title: str,
    table: pd.DataFrame,
    earlier: Analysis,
    analysis: Analysis,
    drops: bool,
) -> Change:
    """The edit that gives an analysis's classes and, if asked, drops what it drops.

    Its attribute "gating" has the gates and the model before and after, for undo.
    """
    withdrawn = table["class"].isin(earlier.class_names)
    table = with_classes(table, table["class"].mask(withdrawn, "").to_numpy())
    after = classified(table, analysis if drops else analysis.without_drops())
    given = after[after["class from"] != "user"]
    classes = dict(zip(given["label"].tolist(), given["class"], strict=True))
    ranks = {name: rank for rank, name in enumerate(analysis.class_names)}
    in_order = dict(sorted(classes.items(), key=lambda pair: ranks.get(pair[1], 0)))
    naming = set_classes(document, in_order, predicted=True)
    dropping = delete(document, set(table["label"].tolist()) - set(after["label"].tolist()))
    gating = (earlier.gates, earlier.model), (analysis.gates, analysis.model)
    return as_one(title, [naming, dropping]).setting("gating", *gating)


def reclassified(document: Document, table: pd.DataFrame, analysis: Analysis) -> Change:
    """The classes that an analysis gives the objects as they now measure."""
    change = describe_analysis(document, DERIVED, table, analysis, analysis, drops=False)
    return replace(change, attributes={})


def _given(table: pd.DataFrame, classes: Mapping[int, str]) -> pd.DataFrame:
    return with_classes(table, [classes.get(label, "") for label in table["label"].tolist()])
