"""The undo history of the cases that were left, for when the user comes back to one."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from core.document.change import Change
from core.document.document import UNDO_BUDGET, Document
from core.document.label_table import LabelTable
from core.formats.native.project import Stamp, stamp_of
from core.sessions.study import Study


@dataclass(frozen=True)
class _History:
    stamp: Stamp  # of the case's project, as these edits left it
    table: LabelTable
    undoable: list[Change]
    redoable: list[Change]


class CaseHistories:
    """Together they keep to the budget of one document, and the oldest go first."""

    def __init__(self) -> None:
        self._kept: dict[Path, _History] = {}

    def keep(self, study: Study, name: str, document: Document) -> None:
        """`document` has been saved as that case."""
        path = study.project_path(name)
        stacks = (_own_edits(stack) for stack in (document.undoable, document.redoable))
        self._kept.pop(path, None)
        self._kept[path] = _History(stamp_of(path), document.table, *stacks)
        while (
            sum(c.size for h in self._kept.values() for c in h.undoable + h.redoable) > UNDO_BUDGET
        ):
            del self._kept[next(iter(self._kept))]

    def restore(self, study: Study, name: str, document: Document) -> None:
        """Only if the edits still mean what they did: in the same file, with the same labels."""
        path = study.project_path(name)
        kept = self._kept.pop(path, None)
        if kept and (kept.stamp, kept.table.labels) == (stamp_of(path), document.table.labels):
            document.undoable, document.redoable = kept.undoable, kept.redoable


def _own_edits(stack: list[Change]) -> list[Change]:
    """The latest, as far as one to the image or the table, on which other cases may now rely."""
    own = takewhile(
        lambda change: change.attributes.keys().isdisjoint({"image", "table"}), stack[::-1]
    )
    return list(own)[::-1]
