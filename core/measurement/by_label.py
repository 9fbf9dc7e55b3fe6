"""Agreement label by label, for one case and for many. Pooled figures cannot see swapped labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from core.document.label_table import folded
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Patch
from core.imaging.labels import as_labels
from core.imaging.meshes import objects_in
from core.measurement.comparison import Agreement, agreement

if TYPE_CHECKING:
    import pandas as pd

POOLED = "all labels pooled"
_WHITE = 255


@dataclass(frozen=True)
class Comparison(Agreement):
    """Its own figures pool all labels into one mask."""

    labels: Patch = field(repr=False, compare=False)
    reference: Patch = field(repr=False, compare=False)
    spacing: Sequence[float] = field(repr=False, compare=False)

    @cached_property
    def by_label(self) -> dict[int, Agreement]:
        """Each label of either image, against the other's label of the same number."""
        return agreement_by_label(self.labels, self.reference, self.spacing)

    def table(self, names: Mapping[int, str] | None = None, unit: str = "") -> "pd.DataFrame":
        """A row for each label, and a last one for the pooled figures."""
        return agreement_table(self.by_label, self, names or {}, unit)


def compare(labels: Any, reference: Any, spacing: Sequence[float] | None = None) -> Comparison:
    """Dice and surface distances of all that is not zero, and of each label in `by_label`."""
    first, second = np.asarray(labels), np.asarray(reference)
    if first.shape != second.shape:
        raise InputError(f"The labels have shape {first.shape}, the reference {second.shape}.")
    spacing = tuple(spacing or (1.0,) * first.ndim)
    boxes = (Patch((0,) * each.ndim, each).trimmed() for each in (first, second))
    ours, theirs = (Patch(box.origin, box.values.copy()) for box in boxes)
    pooled = agreement(ours, theirs, spacing)
    return Comparison(pooled.dice, pooled.mean_distance, pooled.distance_95, ours, theirs, spacing)


def agreement_table(
    by_label: Mapping[int, Agreement], pooled: Agreement, names: Mapping[int, str], unit: str
) -> "pd.DataFrame":
    import pandas as pd

    rows = [
        *((n, names.get(n, ""), score) for n, score in by_label.items()),
        (None, POOLED, pooled),
    ]
    suffix = f" ({unit})" if unit else ""
    table = pd.DataFrame(
        [(n, name, s.dice, s.mean_distance, s.distance_95) for n, name, s in rows],
        columns=["label", "name", "Dice", f"mean distance{suffix}", f"95% distance{suffix}"],
    )
    return table.astype({"label": "Int64", **dict.fromkeys(table.columns[2:], float)})


def matched_by_name(
    reference: np.ndarray, its_names: Mapping[int, str], our_names: Mapping[int, str]
) -> tuple[np.ndarray, dict[int, str]]:
    """The reference with our numbers for the names that we share, and the names of both.

    An RTSTRUCT's or another reader's numbers follow the order of drawing, and mean nothing.
    """
    ours = {folded(name): number for number, name in our_names.items()}
    moves = {n: ours[folded(name)] for n, name in its_names.items() if folded(name) in ours}
    if len(ours) < len(our_names) or not moves:  # names that repeat are classes, not labels
        return reference, {**its_names, **our_names}
    free = count(max(int(reference.max()), *our_names, *its_names) + 1)
    moves |= {n: next(free) for n in sorted(its_names.keys() & our_names.keys() - moves.keys())}
    names = {moves.get(n, n): name for n, name in its_names.items()} | dict(our_names)
    if all(old == new for old, new in moves.items()):
        return reference, names
    lookup = np.arange(next(free))
    lookup[list(moves)] = list(moves.values())
    return as_labels(lookup)[reference], names


def agreement_by_label(
    labels: Patch,
    reference: Patch,
    spacing: Sequence[float],
    known: Mapping[int, Agreement] | None = None,
    progress: Progress = no_progress,
) -> dict[int, Agreement]:
    """A label that only one side has scores a Dice of 0, and has no distances.

    `known` has earlier scores, of labels that have not changed since.
    """
    ours, theirs = _masks(labels), _masks(reference)
    if len(ours) == len(theirs) == 1 and _WHITE in (*ours, *theirs):
        # The white of a plain mask is no label's number.
        number = min(*ours, *theirs, key=lambda label: label == _WHITE)
        return {number: agreement(labels, reference, spacing)}
    numbers, scores = sorted({*ours, *theirs}), {}
    for done, number in enumerate(numbers):
        progress(done / len(numbers))
        in_both = number in ours and number in theirs
        scores[number] = (known or {}).get(number) or (
            agreement(ours[number], theirs[number], spacing)
            if in_both
            else Agreement(0.0, None, None)
        )
    return scores


def summarise_cases(cases: "pd.DataFrame") -> "pd.DataFrame":
    """Each label's means over the rows of several cases' tables, and its worst case."""
    import pandas as pd

    rows = []
    for label, group in cases.groupby("label", dropna=False):
        dice, worst = group["Dice"], group.loc[group["Dice"].idxmin()]
        distances = group.filter(like="distance")
        rows.append(
            {
                "label": label,
                "name": next(filter(None, group["name"]), ""),
                "cases": len(group),
                "missed": int((distances.isna().all(axis=1) & (dice == 0)).sum()),
                "Dice": dice.mean(),
                "Dice SD": dice.std(),
                **distances.mean(),
                "worst Dice": worst["Dice"],
                "worst case": worst["case"],
            }
        )
    return pd.DataFrame(rows).astype({"label": "Int64"})


def _masks(labels: Patch) -> dict[int, Patch]:
    found = objects_in(as_labels(labels.values)) if labels.values.size else ()
    return {n: Patch(tuple(np.add(m.origin, labels.origin).tolist()), m.values) for n, m in found}
