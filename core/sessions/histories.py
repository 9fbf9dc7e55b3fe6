"""The undo history of the cases that were left, for when the user comes back to one."""

from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path

from core.document.change import Change
from core.document.document import UNDO_BUDGET, Document
from core.document.label_table import LabelTable
from core.formats.native.project import Stamp, stamp_of
from core.sessions.study import Study


@dataclass(frozen=True)
class _History:
    stamp: Stamp  # of the case's project, as these edits left it
    identities: dict[int, str]  # of its objects, whose numbers may since have changed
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
        self._kept[path] = _History(stamp_of(path), _identities(document), *stacks)
        while (
            sum(c.size for h in self._kept.values() for c in h.undoable + h.redoable) > UNDO_BUDGET
        ):
            del self._kept[next(iter(self._kept))]

    def restore(self, study: Study, name: str, document: Document) -> None:
        """Only into the same file."""
        path = study.project_path(name)
        kept = self._kept.pop(path, None)
        if kept and kept.stamp == stamp_of(path) and kept.identities == _identities(document):
            document.undoable = _own_edits(kept.undoable, document.table)
            document.redoable = _own_edits(kept.redoable, document.table)


def _identities(document: Document) -> dict[int, str]:
    return {number: info.identity for number, info in document.objects.items()}


def _own_edits(stack: list[Change], table: LabelTable) -> list[Change]:
    """The latest that still mean what they did under the study's table.

    The table and the pixel size are not taken back, since other cases may now rely on them.
    """

    def fits(change: Change) -> bool:
        infos = chain(change.objects_before.items(), change.objects_after.items())
        is_same = (table.applied(number, info) == info for number, info in infos if info)
        return "image" not in change.attributes and all(is_same)

    own = []
    for change in takewhile(fits, stack[::-1]):
        attributes = {name: pair for name, pair in change.attributes.items() if name != "table"}
        if change.objects_after or attributes:
            own.append(replace(change, attributes=attributes))
    return own[::-1]
