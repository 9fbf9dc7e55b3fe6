"""The undo history of the cases that were left, for when the user comes back to one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.document.change import Change
from core.document.document import UNDO_BUDGET, Document
from core.document.label_table import LabelTable
from core.document.objects import ObjectInfo
from core.formats.native.project import Stamp, stamp_of
from core.sessions.study import Study

# Other cases may now rely on the table and the gates, and the run has ended.
_OVER = ("table", "gating", "outlining")


@dataclass(frozen=True)
class _History:
    stamp: Stamp  # of the case's project, as these edits left it
    objects: Mapping[int, ObjectInfo]  # whose labels may since have changed
    undoable: list[Change]
    redoable: list[Change]


class CaseHistories:
    """Together they keep to the budget of one document, and the oldest go first."""

    def __init__(self) -> None:
        self._kept: dict[Path, _History] = {}

    def keep(self, study: Study, name: str, document: Document) -> None:
        """`document` has been saved as that case."""
        path = study.project_path(name)
        self._kept.pop(path, None)
        stacks = (_own_edits(s, document.table) for s in (document.undoable, document.redoable))
        self._kept[path] = _History(stamp_of(path), dict(document.objects), *stacks)
        while (
            sum(c.size for h in self._kept.values() for c in h.undoable + h.redoable) > UNDO_BUDGET
        ):
            del self._kept[next(iter(self._kept))]

    def restore(self, study: Study, name: str, document: Document) -> None:
        """Only into the same file."""
        path = study.project_path(name)
        kept = self._kept.pop(path, None)
        if not kept or kept.stamp != stamp_of(path):
            return
        numbers = _numbers(kept.objects, document.table)
        layers = {numbers.get(old): info.layer for old, info in kept.objects.items()}
        if layers == {number: info.layer for number, info in document.objects.items()}:
            document.undoable = _own_edits(kept.undoable, document.table)
            document.redoable = _own_edits(kept.redoable, document.table)


def _own_edits(stack: list[Change], table: LabelTable) -> list[Change]:
    """The latest edits that can be told in the numbers and names of the study's table."""
    own = []
    for change in stack[::-1]:
        if "image" in change.attributes or (told := _under(change, table)) is None:
            break
        is_drawn = change.deltas and "table" not in change.attributes
        if is_drawn or told.attributes or told.objects_before != told.objects_after:
            own.append(told)
    return own[::-1]


def _under(change: Change, table: LabelTable) -> Change | None:
    sides = [
        {number: info for number, info in side.items() if info}
        for side in (change.objects_before, change.objects_after)
    ]
    before, after = (_numbers(side, table) for side in sides)
    if len(before) + len(after) < sum(map(len, sides)):
        return None
    nothing = dict.fromkeys([*before.values(), *after.values()])
    earlier, later = (
        nothing | {new: table.applied(new, side[old]) for old, new in numbers.items()}
        for side, numbers in zip(sides, (before, after), strict=True)
    )
    deltas = tuple(
        replace(each, before=_renumbered(each.before, before), after=_renumbered(each.after, after))
        for each in change.deltas
    )
    attributes = {name: pair for name, pair in change.attributes.items() if name not in _OVER}
    return Change(change.title, deltas, earlier, later, attributes)


def _numbers(objects: Mapping[int, ObjectInfo], table: LabelTable) -> dict[int, int]:
    """Each object's number now, except for an unnamed one whose number a label has taken."""
    listed = {label.key: number for number, label in table.labels.items()}
    return {
        old: listed.get(info.identity, old)
        for old, info in objects.items()
        if info.identity in listed or old not in table.labels
    }


def _renumbered(values: np.ndarray, numbers: Mapping[int, int]) -> np.ndarray:
    lookup = np.arange(max([values.max(initial=0), *numbers]) + 1, dtype=np.uint16)
    lookup[list(numbers)] = list(numbers.values())
    return lookup[values]
