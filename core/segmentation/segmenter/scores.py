"""How the segmenter did on cases that it had not trained on, and what that entitles it to."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

# The least mean and the least worst score. F1 is the stricter, as a near miss counts for nothing.
_BARS = {"Dice": (0.72, 0.5), "F1": (0.6, 0.4)}
_MIN_SPREAD = 0.08
_ENOUGH_OUTLINES = 6
_GOOD = 0.88  # about as far as two people's outlines agree


@dataclass(frozen=True)
class Score:
    """Mean Dice over a case's objects. None where it was not measured."""

    no_gesture: float | None = None  # for counted objects, F1 at an IoU of 0.5
    box: float | None = None
    click: float | None = None
    plain_box: float | None = None  # `auto` with no segmenter
    plain_click: float | None = None
    count_error: float | None = None  # as a share of the true count, up to 1
    by_label: tuple[float | None, ...] = ()  # Dice with no gesture, in the segmenter's order

    @staticmethod
    def mean(scores: Sequence["Score"]) -> "Score":
        wholes = [[getattr(score, each.name) for score in scores] for each in fields(Score)[:-1]]
        by_label = zip(*(score.by_label for score in scores if score.by_label), strict=True)
        return replace(Score(*map(_mean, wholes)), by_label=tuple(map(_mean, by_label)))


def _mean(values: Sequence[Any]) -> Any:
    measured = [value for value in values if value is not None]
    return float(np.mean(measured)) if measured else None


def distrust(scores: Sequence[Score], measure: str = "Dice") -> str:
    """Why it may not propose outlines, or nothing if it may."""
    dice = [score.no_gesture for score in scores if score.no_gesture is not None]
    if not dice:
        return "it has no score on a case that it did not train on"
    least_mean, least_worst = _BARS[measure]
    # A few cases may have been lucky ones, so the mean must clear the bar by its standard error.
    needed = least_mean + max(float(np.std(dice)), _MIN_SPREAD) / len(dice) ** 0.5
    if np.mean(dice) < needed:
        return (
            f"its {measure} on cases that it did not train on is {np.mean(dice):.2f}, "
            f"and it needs {needed:.2f}"
        )
    if (worst := np.quantile(dice, 0.15, method="lower")) < least_worst:
        return f"it failed on a case that it did not train on, where its {measure} is {worst:.2f}"
    return ""


def helps_gestures(scores: Sequence[Score], outlines: int) -> bool:
    """With few outlines it must beat plain `auto`. With more, it must not clearly lose."""
    mean = Score.mean(scores)
    if mean.box is None or mean.plain_box is None:
        return False
    margin = 0.02 if outlines >= _ENOUGH_OUTLINES and mean.click is not None else 0.0
    # A click's score varies far more from case to case than a box's.
    click_gain = (mean.click or 0) - (mean.plain_click or 0)
    return mean.box - mean.plain_box > -margin and click_gain >= -4 * margin


def advice(scores: Sequence[Score], fit: float) -> str:
    """What would help most. `fit` is its Dice on the cases that it trains on."""
    expected = Score.mean(scores).no_gesture
    if expected is None:
        return "Finish another case, so that it can be scored."
    if expected >= _GOOD:
        return ""
    if fit < _GOOD and fit - expected < _MIN_SPREAD:
        return "Training for longer would help most."
    return "More finished cases would help most."


def table(
    scores: Sequence[Score], measure: str, names: Sequence[str]
) -> list[tuple[str, float | None, float | None]]:
    """For each gesture that was tried, the segmenter's score and plain `auto`'s."""
    mean = Score.mean(scores)
    by_label = zip(names, mean.by_label, strict=False) if len(names) > 1 else ()
    rows = [
        (f"Draft, {measure}", mean.no_gesture, None),
        *((f"  {name}", dice, None) for name, dice in by_label),
        ("Count error", mean.count_error, None),
        ("One box, Dice", mean.box, mean.plain_box),
        ("One click, Dice", mean.click, mean.plain_click),
    ]
    return [row for row in rows if row[1] is not None]
