"""Agreement label by label, for one case and for many. Pooled figures cannot see swapped labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from core.document.label_table import folded
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Patch, union
from core.imaging.labels import as_labels
from core.imaging.layers import Layers, masks_in
from core.measurement.comparison import Agreement, agreement

if TYPE_CHECKING:
    import pandas as pd

POOLED = "all labels pooled"
_WHITE = 255


@dataclass(frozen=True)
class Comparison(Agreement):
    """Its own figures pool all labels into one mask."""

    labels: Mapping[int, Patch] = field(repr=False, compare=False)
    reference: Mapping[int, Patch] = field(repr=False, compare=False)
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
    try:
        first, second = as_labels(first), as_labels(second)
    except InputError:  # values that are no labels can still be pooled
        first, second = as_labels(first != 0), as_labels(second != 0)
    return compare_layers([first], [second], spacing)


def compare_layers(
    labels: Layers, reference: Layers, spacing: Sequence[float] | None
) -> Comparison:
    """As `compare`, with each object whole where they overlap."""
    ndim = labels[0].ndim
    spacing, ours, theirs = tuple(spacing or (1.0,) * ndim), masks_in(labels), masks_in(reference)
    first, second = (union([Patch.empty(ndim), *each.values()]) for each in (ours, theirs))
    pooled = agreement(first, second, spacing)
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
    reference: Layers, its_names: Mapping[int, str], our_names: Mapping[int, str]
) -> tuple[Layers, dict[int, str]]:
    """The reference with our numbers for the names that we share, and the names of both.

    An RTSTRUCT's or another reader's numbers follow the order of drawing, and mean nothing.
    """
    ours = {folded(name): number for number, name in our_names.items()}
    moves = {n: ours[folded(name)] for n, name in its_names.items() if folded(name) in ours}
    if len(ours) < len(our_names) or not moves:  # names that repeat are classes, not labels
        return reference, {**its_names, **our_names}
    free = count(max(*(int(layer.max()) for layer in reference), *our_names, *its_names) + 1)
    moves |= {n: next(free) for n in sorted(its_names.keys() & our_names.keys() - moves.keys())}
    names = {moves.get(n, n): name for n, name in its_names.items()} | dict(our_names)
    if all(old == new for old, new in moves.items()):
        return reference, names
    lookup = np.arange(next(free))
    lookup[list(moves)] = list(moves.values())
    return [as_labels(lookup)[layer] for layer in reference], names


def agreement_by_label(
    ours: Mapping[int, Patch],
    theirs: Mapping[int, Patch],
    spacing: Sequence[float],
    known: Mapping[int, Agreement] | None = None,
    progress: Progress = no_progress,
) -> dict[int, Agreement]:
    """A label that only one side has scores a Dice of 0, and has no distances.

    `known` has earlier scores, of labels that have not changed since.
    """
    if len(ours) == len(theirs) == 1 and _WHITE in (*ours, *theirs):
        # The white of a plain mask is no label's number.
        number = min(*ours, *theirs, key=lambda label: label == _WHITE)
        return {number: agreement(ours[min(ours)], theirs[min(theirs)], spacing)}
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
