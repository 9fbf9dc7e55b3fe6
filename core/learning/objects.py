"""Learning the classes of objects from their measurements."""

import pandas as pd

from core.errors import InputError
from core.learning.model import Model
from core.learning.task import Task
from core.measurement.columns import feature_columns
from core.measurement.gates import Gate, apply_gates
from core.measurement.splits import plain_gates

_MIN_TO_SPLIT = 30


def classification_task(measurements: pd.DataFrame) -> Task:
    """Only classes that a person gave are answers. The objects of one image stay together."""
    table = measurements.assign(
        **{"class": measurements["class"].where(measurements["class from"] == "user")}
        if len(measurements)
        else {"class": ""}
    )
    known = table[table["class"].notna()]
    if known["class"].nunique() < 2:
        raise InputError(
            "Learning needs objects of at least two classes. Select some objects, and type a "
            "class under the list."
        )
    features = tuple(name for name in feature_columns(table.columns) if known[name].nunique() > 1)
    if len(known) < _MIN_TO_SPLIT:  # so few would let chance choose among the measurements
        features = _gated_on(plain_gates(measurements)) or features
    images = known["image"].nunique()
    can_split = len(known) >= _MIN_TO_SPLIT and images != 2
    split = "80/20/0" if can_split else "100/0/0"
    return Task(table, "Measurements", "class", features, split, "image" if images > 1 else None)


def equivalent_gates(model: Model, measurements: pd.DataFrame) -> list[Gate]:
    """If a model reads just what parts the examples plainly, the gates that do so.

    A model puts its boundary midway between a few examples. These lie in the valleys.
    """
    gates = plain_gates(measurements)
    names = {name for gate in gates for name in (gate.name, gate.otherwise) if name}
    is_same = set(_gated_on(gates)) == set(model.features) and names == set(model.classes)
    return gates if is_same else []


def _gated_on(gates: list[Gate]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(title for gate in gates for title in gate.where))


def predicted_classes(model: Model, measurements: pd.DataFrame) -> dict[int, str]:
    """By label, for the objects that no person has given a class."""
    if not model.classes:
        raise InputError("The model predicts numbers, not classes.")
    if absent := [name for name in model.features if name not in measurements.columns]:
        raise InputError(
            f"The model needs {absent[0]!r:.60}, which is not among this image's measurements. "
            "Train it on objects that were measured here, in the same unit."
        )
    if gates := equivalent_gates(model, measurements):
        rest = apply_gates(measurements, gates).query("`class from` != 'user'")
        return dict(zip(rest["label"].tolist(), rest["class"], strict=True))
    rest = measurements[measurements["class from"] != "user"]
    answers = pd.Series(model.decode(model.sums(rest)), rest["label"].to_numpy())
    if not answers.index.is_unique:  # an object in several frames takes its commonest class
        answers = answers.groupby(level=0).agg(lambda each: each.mode()[0])
    return {int(label): str(name) for label, name in answers.items()}
